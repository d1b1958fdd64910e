//! What a loop needs, worked out without running it.

use serde::Serialize;
use tsify::Tsify;

use crate::Json;
use crate::plan::files::Files;
use crate::plan::scope::{self, Origin, Watch};
use crate::plan::{Mode, read};
use crate::syntax::template::Form;
use crate::syntax::tree::Node;

const DEFAULT_CDP_URL: &str = "http://localhost:9222";

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopNeeds {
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

pub fn of(files: &Files) -> LoopNeeds {
    let entry = files.entry();
    let first = |key| files.list.iter().find_map(|file| file.document.meta.text_of(key));
    let browser_mode = match first("browserMode").map(str::to_ascii_lowercase).as_deref() {
        Some("chrome" | "cdp") => "cdp",
        Some("extension") => "extension",
        _ => "launch",
    };
    let (vars, steps) = match entry.is_flow {
        true => ("variables", entry.meta.get("steps").map_or(&[][..], Node::items)),
        false => ("vars", &entry.steps[..]),
    };
    let vars = entry.meta.get(vars).map_or(&[][..], Node::entries);
    LoopNeeds {
        name: entry.name().unwrap_or_default().into(),
        mode: if entry.is_flow { Mode::Strict } else { Mode::of(&entry.meta) },
        needs_browser: needs_browser(files),
        browser_mode,
        browser_profile: first("browserProfile").map(String::from),
        cdp_url: first("cdpUrl").or((browser_mode == "cdp").then_some(DEFAULT_CDP_URL)).map(String::from),
        mcp: entry.meta.get("mcp").map(Node::to_json),
        inputs: Json::Object(vars.iter().map(|var| (var.key.to_string(), as_text(&var.node).into())).collect()),
        step_names: steps.iter().filter_map(|step| step.text_of("name")).map(String::from).collect(),
        referenced_vars: referenced_vars(files),
        reachable_deps: files.list[1..].iter().map(|file| file.path.clone()).collect(),
    }
}

pub fn needs_browser(files: &Files) -> bool {
    files.list.iter().any(|file| read::is(&file.document.meta, "session", "browser"))
}

fn as_text(node: &Node) -> String {
    match node.to_json_as_written() {
        Json::Null => String::new(),
        Json::String(text) => text,
        other => other.to_string(),
    }
}

fn referenced_vars(files: &Files) -> Vec<String> {
    let summary = &scope::summarize(files, &[], Watch::default())[0];
    let tags = summary.free.iter().filter(|used| used.file == 0).map(|used| &used.tag);
    let names = tags.filter(|tag| tag.form == Form::Ref && tag.inner == tag.name()).map(|tag| tag.inner);
    let is_declared = |name: &str| matches!(summary.origins.get(name), Some(Origin::RequiredInput | Origin::Silent));
    let mut names: Vec<&str> = names.filter(|name| !is_declared(name)).collect();
    crate::sort::by(&mut names, Ord::cmp);
    names.dedup();
    names.into_iter().map(String::from).collect()
}
