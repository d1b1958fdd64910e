//! A text from JS, with the other files that it may reach.

use js_sys::Function;
use rustc_hash::FxHashMap;
use typed_arena::Arena;
use wasm_bindgen::prelude::*;

use super::files::{JsResult, message_of, thrown};
use super::tree;
use crate::check;
use crate::plan;
use crate::plan::files::Files;
use crate::syntax::document::Document;
use crate::syntax::file_path;

#[wasm_bindgen(typescript_custom_section)]
const SOURCE: &str = "
export interface Source {
  path: string;
  text: string;
  files: Record<string, string> | ((path: string) => string) | undefined;
  customActions: string[];
  vars: string[] | undefined;
  newVars: string[];
  isFlow: boolean;
  isDistributed: boolean;
}
";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Source")]
    pub type Source;
    #[wasm_bindgen(method, getter)]
    fn path(this: &Source) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn text(this: &Source) -> String;
    #[wasm_bindgen(method, getter)]
    fn files(this: &Source) -> JsValue;
    #[wasm_bindgen(method, getter = customActions)]
    fn custom_actions(this: &Source) -> Vec<String>;
    #[wasm_bindgen(method, getter)]
    pub fn vars(this: &Source) -> Option<Vec<String>>;
    #[wasm_bindgen(method, getter = newVars)]
    pub fn new_vars(this: &Source) -> Vec<String>;
    #[wasm_bindgen(method, getter = isFlow)]
    pub fn is_flow(this: &Source) -> bool;
    #[wasm_bindgen(method, getter = isDistributed)]
    pub fn is_distributed(this: &Source) -> bool;
}

pub struct Reader {
    path: String,
    is_flow: bool,
    pub custom_actions: Vec<String>,
    others: Others,
    texts: Arena<String>,
}

enum Others {
    Unknown,
    Read(Function),
    /// By path, made plain.
    Given(FxHashMap<String, String>),
}

impl Source {
    pub fn reader(&self) -> Result<Reader, JsValue> {
        let others = match self.files().dyn_into::<Function>() {
            Ok(read) => Others::Read(read),
            Err(none) if none.is_null_or_undefined() => Others::Unknown,
            Err(texts) => {
                let texts = tree::from_js(&texts).map_err(thrown)?;
                let texts = texts.entries().iter();
                Others::Given(
                    texts.filter_map(|it| Some((file_path::resolve("", &it.key), it.node.text()?.into()))).collect(),
                )
            }
        };
        let (path, is_flow, custom_actions) = (self.path(), self.is_flow(), self.custom_actions());
        Ok(Reader { path, is_flow, custom_actions, others, texts: Arena::with_capacity(0) })
    }

    /// Throws unless the text has the outline of a loop. A file that it reaches and that lacks one is passed over.
    pub fn with_outline(&self, then: &dyn Fn(&Files, &[String]) -> JsResult) -> JsResult {
        let (text, reader) = (self.text(), self.reader()?);
        let entry = if reader.is_flow { check::flow::parse(&text) } else { check::parse(&text) };
        then(&reader.sound_files(entry.map_err(thrown)?), &reader.custom_actions)
    }
}

impl Reader {
    pub fn files<'a>(&'a self, text: &'a str) -> Files<'a> {
        let entry = if self.is_flow { Document::parse_flow(text) } else { plan::parse(text) };
        match self.others {
            Others::Unknown => Files::single(&self.path, entry),
            _ => Files::follow(&self.path, entry, &self.custom_actions, &|path, written| self.open(path, written)),
        }
    }

    pub fn sound_files<'a>(&'a self, entry: Document<'a>) -> Files<'a> {
        Files::follow(&self.path, entry, &self.custom_actions, &|path, written| {
            let is_sound = |it: &Document| it.problems.is_empty() && it.name().is_some() && !it.steps.is_empty();
            self.open(path, written).ok().filter(is_sound).ok_or_else(String::new)
        })
    }

    fn open(&self, path: &str, written: &str) -> Result<Document<'_>, String> {
        let text = match &self.others {
            Others::Unknown => None,
            Others::Given(texts) => texts.get(path).or_else(|| texts.get(&file_path::resolve("", written))),
            Others::Read(read) => {
                let text = read.call1(&JsValue::NULL, &JsValue::from_str(path)).map_err(message_of)?;
                text.as_string().map(|text| &*self.texts.alloc(text))
            }
        };
        Ok(plan::parse(text.ok_or_else(|| format!("cannot read {path}: no such file"))?))
    }
}
