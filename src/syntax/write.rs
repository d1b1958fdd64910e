//! Writing YAML and `.loop` files. What is written here, [`super::yaml`] reads back exactly.
//!
//! serde_yaml chooses each scalar's style by YAML 1.1's rules and has no option to override it. It does put a string
//! that holds a NUL in double quotes, with escapes. So a scalar that we would misread gets a NUL at its end, and that
//! mark is removed from the output.

use serde::{Serialize, Serializer};

use super::scalar::{self, Kind, print_number};
use crate::Json;

/// How the output ends a marked text and a marked number.
const TEXT_END: &str = "\\0\"";
const NUMBER_END: &str = "\\0#\"";

pub fn yaml(data: &Json) -> Result<String, String> {
    let marked = serde_yaml::to_string(&Marked(data)).map_err(|error| format!("cannot write YAML: {error}"))?;
    let mut written = String::with_capacity(marked.len());
    for piece in marked.split_inclusive(NUMBER_END) {
        match piece.strip_suffix(NUMBER_END).and_then(|piece| piece.rsplit_once('"')) {
            Some((before, number)) => written.extend([before, number]),
            None => written.push_str(piece),
        }
    }
    Ok(written.replace(TEXT_END, "\""))
}

/// Each step is a map whose `name`, which becomes its heading, is one line with no space at either end.
pub fn loop_file(front_matter: &Json, steps: Vec<Json>) -> Result<String, String> {
    let mut file = format!("---\n{}---\n", yaml(front_matter)?);
    for mut step in steps {
        let name = step.as_object_mut().and_then(|fields| fields.shift_remove("name")).unwrap_or_default();
        // After a `|+` block, another blank line would be part of its text.
        if !file.ends_with("\n\n") {
            file.push('\n');
        }
        file.extend(["## ", name.as_str().unwrap_or_default(), "\n", &yaml(&step)?]);
    }
    Ok(file)
}

/// A map of the fields that are not null.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    fields.into_iter().filter(|(_, value)| !value.is_null()).collect()
}

struct Marked<'a>(&'a Json);

impl Serialize for Marked<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Json::Null => to.serialize_unit(),
            Json::Bool(flag) => to.serialize_bool(*flag),
            Json::Number(number) => match number.as_i64() {
                Some(whole) => to.serialize_i64(whole),
                // It stays a number only if it is written as JS prints it: `1e+21`, where serde_yaml has `1e21`.
                None => to.serialize_str(&(print_number(number.as_f64().unwrap_or_default()) + "\0#")),
            },
            Json::String(text) => to.serialize_str(&marked(text)),
            Json::Array(items) => to.collect_seq(items.iter().map(Marked)),
            Json::Object(map) => to.collect_map(map.iter().map(|(key, value)| (marked(key), Marked(value)))),
        }
    }
}

fn marked(text: &str) -> String {
    let needs_quotes = scalar::kind(text) != Kind::Text
        || text == "<<"
        // Other tools read these as booleans.
        || ["yes", "no", "on", "off"].iter().any(|word| word.eq_ignore_ascii_case(text))
        // To serde_yaml these are line breaks, so it would indent what follows them.
        || text.contains(['\u{85}', '\u{2028}', '\u{2029}'])
        // Unmarked, these could be taken for a mark.
        || text.contains('\0')
        || text.contains("\\0");
    [text, if needs_quotes { "\0" } else { "" }].concat()
}
