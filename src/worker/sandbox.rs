//! A run that must stay in its workers' own sandboxes.

use super::protocol::LaunchContext;
use crate::Json;
use crate::plan::tools::{Rule, STRICT_DEFAULT, narrow};

/// They write from claude's own process, which is outside its sandbox.
const WRITERS: [&str; 3] = ["Edit", "Write", "NotebookEdit"];

/// Without an allowlist, a project's hooks and settings would run, and could switch the sandbox off.
pub fn allowlist(rules: Option<Vec<String>>) -> Vec<String> {
    rules.unwrap_or_else(|| STRICT_DEFAULT.map(String::from).to_vec())
}

/// The rules, with those that write files held to the working directory.
pub fn within_workdir(rules: &[String]) -> Vec<String> {
    let held = |text: &String| match Rule::parse(text).filter(|rule| WRITERS.contains(&rule.tool)) {
        Some(rule) => narrow(std::slice::from_ref(text), &[format!("{}(./**)", rule.tool)]),
        None => vec![text.clone()],
    };
    rules.iter().flat_map(held).collect()
}

/// Deny rules, and a member of claude's settings. The server's token would let a worker start a loop that has no
/// sandbox, and so would a change to the schedule or to a journal.
pub fn for_claude(context: &LaunchContext) -> ([String; 2], String) {
    let (tokens, state) = (format!("{}/.loopdeloop/servers", context.home), format!("{}/.loop", context.cwd));
    let deny = [format!("Read(/{tokens}/**)"), format!("Edit(/{state}/**)")];
    let (tokens, unwritable) = (Json::from(tokens), Json::from([&[state], &context.runs_folders[..]].concat()));
    let member = format!(
        r#""sandbox":{{"enabled":true,"failIfUnavailable":true,"allowUnsandboxedCommands":false,"autoAllowBashIfSandboxed":false,"filesystem":{{"denyRead":[{tokens}],"denyWrite":{unwritable}}}}}"#
    );
    (deny, member)
}
