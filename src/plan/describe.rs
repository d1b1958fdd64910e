//! What a loop needs, worked out without running it.

use serde::Serialize;
use tsify::Tsify;

use super::files::Files;
use super::scope::{self, Origin};
use super::{Mode, read};
use crate::Json;
use crate::syntax::document::Document;
use crate::syntax::file_path;
use crate::syntax::template::Form;
use crate::syntax::tree::Node;

const DEFAULT_CDP_URL: &str = "http://localhost:9222";

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopDescription {
    pub name: String,
    pub mode: Mode,
    /// Whether the loop, or a file that it reaches, has `session: browser`.
    pub needs_browser: bool,
    #[tsify(type = "'launch' | 'cdp' | 'extension'")]
    pub browser_mode: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cdp_url: Option<String>,
    /// As the front matter has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[tsify(type = "string[] | Record<string, Record<string, unknown>>")]
    pub mcp: Option<Json>,
    /// The front matter's `vars`, as text.
    #[tsify(type = "Record<string, string>")]
    pub inputs: Json,
    pub step_names: Vec<String>,
    /// The names that the entry file uses and a run must supply, sorted.
    pub referenced_vars: Vec<String>,
    pub reachable_deps: Vec<String>,
}

/// `deps` maps the paths of other files to their texts. One that is absent or cannot be read is passed over.
pub fn describe<'a>(entry: Document<'a>, deps: &'a Node) -> LoopDescription {
    let texts: rustc_hash::FxHashMap<String, &str> =
        deps.entries().iter().filter_map(|dep| Some((file_path::resolve("", &dep.key), dep.node.text()?))).collect();
    let files = Files::follow("", entry, &[], &|path, written| {
        let text = texts.get(path).or_else(|| texts.get(&file_path::resolve("", written)));
        let document = text.map(|text| Document::parse(text));
        document
            .filter(|it| it.problems.is_empty() && it.name().is_some() && !it.steps.is_empty())
            .ok_or_else(String::new)
    });
    of_files(&files)
}

pub fn of_files(files: &Files) -> LoopDescription {
    let entry = files.entry();
    let first = |key| files.list.iter().find_map(|file| file.document.meta.text_of(key));
    let browser_mode = match first("browserMode").map(str::to_ascii_lowercase).as_deref() {
        Some("chrome" | "cdp") => "cdp",
        Some("extension") => "extension",
        _ => "launch",
    };
    let vars = entry.meta.get("vars").map_or(&[][..], Node::entries);
    LoopDescription {
        name: entry.name().unwrap_or_default().into(),
        mode: Mode::of(&entry.meta),
        needs_browser: needs_browser(files),
        browser_mode,
        browser_profile: first("browserProfile").map(String::from),
        cdp_url: first("cdpUrl").or((browser_mode == "cdp").then_some(DEFAULT_CDP_URL)).map(String::from),
        mcp: entry.meta.get("mcp").map(Node::to_json),
        inputs: Json::Object(vars.iter().map(|var| (var.key.to_string(), as_text(&var.node).into())).collect()),
        step_names: step_names(entry),
        referenced_vars: referenced_vars(files),
        reachable_deps: files.list[1..].iter().map(|file| file.path.clone()).collect(),
    }
}

pub fn needs_browser(files: &Files) -> bool {
    files.list.iter().any(|file| read::is(&file.document.meta, "session", "browser"))
}

pub fn step_names(document: &Document) -> Vec<String> {
    document.steps.iter().filter_map(|step| step.text_of("name")).map(String::from).collect()
}

fn as_text(node: &Node) -> String {
    match node.to_json_as_written() {
        Json::Null => String::new(),
        Json::String(text) => text,
        other => other.to_string(),
    }
}

fn referenced_vars(files: &Files) -> Vec<String> {
    let summary = &scope::summarize(files, &[])[0];
    let tags = summary.free.iter().filter(|used| used.file == 0).map(|used| &used.tag);
    let names = tags.filter(|tag| tag.form == Form::Ref && tag.inner == tag.name()).map(|tag| tag.inner);
    let is_declared = |name: &str| matches!(summary.origins.get(name), Some(Origin::RequiredInput | Origin::Silent));
    let mut names: Vec<&str> = names.filter(|name| !is_declared(name)).collect();
    names.sort_unstable();
    names.dedup();
    names.into_iter().map(String::from).collect()
}
