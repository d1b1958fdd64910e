//! What a worker gets, by where its step stands. The scheduler and `describe` both go by this.

use super::tool_policy::ToolPolicy;
use super::tools::covers;
use super::{File, Prompt};
use crate::Json;
use crate::syntax::template::{Part, Template};

/// The fields of the same names in a [`crate::host::worker::WorkerJob`].
pub struct Access {
    pub tools: Option<Vec<String>>,
    pub mcp: Option<Json>,
    pub browser: bool,
}

impl Access {
    pub fn of(file: &File, policy: &ToolPolicy, prompt: &Prompt) -> Self {
        let tools = policy.tools(prompt.settings.tools.as_deref());
        let mut mcp = prompt.settings.mcp.as_ref().or(file.plan.workers.mcp.as_ref()).cloned();
        if let (Some(mcp), Some(tools)) = (&mut mcp, &tools)
            && (tools.is_empty() || policy.has_ceiling())
        {
            keep_allowed_servers(mcp, tools);
        }
        Self { browser: tools.as_ref().is_none_or(|tools| !tools.is_empty()), tools, mcp }
    }
}

/// The step's own, or else the front matter's if its worker takes that.
pub fn model<'a>(file: &'a File, prompt: &'a Prompt) -> Option<&'a Template> {
    prompt.settings.model.as_ref().or(file
        .plan
        .workers
        .model
        .as_ref()
        .filter(|_| prompt.worker.spec().takes_loop_model))
}

/// A file that names no directory works in its caller's worktree, if there is one.
pub fn workdir<'a>(file: &'a File, own: Option<&'a Template>) -> Option<&'a Template> {
    let files = [Some(file), file.worktree()].into_iter().flatten();
    own.into_iter().chain(files.filter_map(|file| file.plan.workers.workdir.as_ref())).next()
}

/// Whether a judge with no workdir and no MCP server still has something to look at besides its assertion.
pub fn has_subject(file: &File, policy: &ToolPolicy, assertion: &Prompt) -> bool {
    file.worktree().is_some()
        || assertion.screenshot
        || assertion.settings.tools.is_some()
        || policy.declared
        || assertion.text.parts.iter().any(|part| matches!(part, Part::Text(text) if names_a_place(text)))
}

/// Whether text holds something like a URL, a path or a file name. A false alarm only costs a larger request.
fn names_a_place(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        let word = word.trim_start_matches(['(', '[', '"', '\'', '`', '<']);
        let word = word.trim_end_matches([')', ']', '"', '\'', '`', '>', '.', ',', ':', ';', '!', '?']);
        let is_prose = matches!(word, "and/or" | "e.g" | "i.e") || !word.contains(char::is_alphabetic);
        let has_extension = word.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let has_port = word.rsplit_once(':').is_some_and(|(_, end)| end.parse::<u16>().is_ok());
        !is_prose && (word.contains(['/', '\\']) || has_extension || has_port)
    })
}

/// Starting a server runs its command, so a file gets no server whose tools its caller does not allow.
fn keep_allowed_servers(mcp: &mut Json, tools: &[String]) {
    let allowed = |name: &str| tools.iter().any(|rule| covers(&format!("mcp__{name}"), rule));
    match mcp {
        Json::Array(names) => names.retain(|name| name.as_str().is_some_and(allowed)),
        Json::Object(servers) => servers.retain(|name, _| allowed(name)),
        _ => {}
    }
}
