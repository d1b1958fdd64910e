//! Editor answers, for JS. Offsets are in UTF-16 code units on that side, and in bytes on this.

use wasm_bindgen::prelude::*;

use super::files::{JsResult, plain, thrown};
use super::source::Source;
use crate::editor::{self, Completion, Editor};
use crate::syntax::lines::Lines;

fn ask(source: &Source, offset: f64, question: &dyn Fn(&Editor, u32) -> JsResult) -> JsResult {
    let (text, reader) = (source.text(), source.reader()?);
    let files = reader.files(&text);
    let editor = Editor::new(&files, &reader.custom_actions);
    question(&editor, editor.lines.byte(offset as usize))
}

/// It crosses as a number, which saves decoding it.
#[wasm_bindgen]
pub enum CompletionKind {
    Action = "action",
    Field = "field",
    Value = "value",
    Ref = "ref",
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(
        typescript_type = "{ add(label: string, kind: Completion['kind'], help: string, text?: string): void }"
    )]
    pub type Items;
    #[wasm_bindgen(method)]
    fn add(this: &Items, label: &str, kind: Option<CompletionKind>, help: &str, text: Option<&str>);
}

/// There can be an item for every step, and serialising them would take as long as the checks do.
#[wasm_bindgen(unchecked_return_type = "TextRange")]
pub fn complete(source: &Source, offset: f64, items: &Items) -> JsResult {
    let (text, reader) = (if source.is_flow() { String::new() } else { source.text() }, source.reader()?);
    let cursor = Lines::new(&text).byte(offset as usize);
    let offer = &mut |Completion { label, kind, help, text }: Completion| {
        items.add(label, CompletionKind::from_str(kind), help, Some(text).filter(|text| *text != label));
    };
    plain(&editor::complete(&text, cursor, &reader.custom_actions, &|text, then| then(&reader.files(text)), offer))
}

#[wasm_bindgen(unchecked_return_type = "Hover | null")]
pub fn hover(source: &Source, offset: f64) -> JsResult {
    ask(source, offset, &|editor, at| plain(&editor.hover(at)))
}

#[wasm_bindgen(unchecked_return_type = "Location | null")]
pub fn definition(source: &Source, offset: f64) -> JsResult {
    ask(source, offset, &|editor, at| plain(&editor.definition(at)))
}

#[wasm_bindgen(js_name = renameTarget, unchecked_return_type = "TextRange | null")]
pub fn rename_target(source: &Source, offset: f64) -> JsResult {
    ask(source, offset, &|editor, at| plain(&editor.name_at(at).map(|(_, span)| editor.lines.range(span))))
}

#[wasm_bindgen(unchecked_return_type = "TextEdit[]")]
pub fn rename(source: &Source, offset: f64, name: &str) -> JsResult {
    ask(source, offset, &|editor, at| plain(&editor.rename(at, name).map_err(thrown)?))
}

#[wasm_bindgen(unchecked_return_type = "OutlineItem[]")]
pub fn outline(source: &Source) -> JsResult {
    ask(source, 0.0, &|editor, _| plain(&editor.outline()))
}

#[wasm_bindgen(unchecked_return_type = "Token[]")]
pub fn highlight(text: &str) -> JsResult {
    plain(&editor::highlight(text))
}
