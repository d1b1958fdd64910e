//! What counts as a secret, for the shims that mask them.

use wasm_bindgen::prelude::*;

use crate::secret::{self, Naming};

/// Whether any value under this name could be a secret.
#[wasm_bindgen(js_name = mayNameSecret)]
pub fn may_name_secret(name: &str) -> bool {
    secret::naming(name) != Naming::Plain
}

/// With `must_look_real`, the value must not be a plain word or a sentence.
#[wasm_bindgen(js_name = secretByName)]
pub fn secret_by_name(name: &str, value: &str, must_look_real: bool) -> Option<String> {
    secret::by_name(name, value).filter(|found| !must_look_real || secret::looks_real(found)).map(String::from)
}

/// The start and end of each in turn, in UTF-16 code units. They may overlap.
#[wasm_bindgen(js_name = secretsInText)]
pub fn secrets_in_text(text: &str) -> Vec<u32> {
    let mut offsets = Vec::new();
    for spans in [secret::shapes(text), secret::labelled(text)] {
        let (mut byte, mut unit) = (0, 0);
        for next in spans.iter().flat_map(|span| [span.start as usize, span.end as usize]) {
            unit += text[byte..next].encode_utf16().count() as u32;
            byte = next;
            offsets.push(unit);
        }
    }
    offsets
}
