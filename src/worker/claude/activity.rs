//! What claude's messages show of its work.

use super::{items, text};
use crate::Json;
use crate::worker::job::{Activity, ActivityKind};

/// The fields that say most about a call, best first.
const TELLING: [&str; 7] = ["command", "file_path", "pattern", "url", "query", "description", "skill"];
const DETAIL_CHARS: usize = 200;

pub fn of(kind: ActivityKind) -> Activity {
    Activity { kind, text: None, tool: None, detail: None, is_error: None }
}

/// Something that the user should know, which the model did not say.
pub fn warning(text: String) -> Activity {
    Activity { text: Some(text), is_error: Some(true), ..of(ActivityKind::Text) }
}

/// The activity in one content block of an `assistant` or `user` message.
pub fn in_block(role: &str, block: &Json) -> Option<Activity> {
    Some(match (role, text(&block["type"])) {
        ("assistant", "text") => Activity { text: Some(text(&block["text"]).into()), ..of(ActivityKind::Text) },
        ("assistant", "tool_use") => {
            let input = &block["input"];
            let telling = TELLING.iter().find_map(|&field| input[field].as_str());
            let detail = telling.map_or_else(|| short(&input.to_string()), short);
            Activity { tool: Some(text(&block["name"]).into()), detail: Some(detail), ..of(ActivityKind::ToolUse) }
        }
        ("user", "tool_result") => {
            let content = &block["content"];
            let first = content.as_str().or_else(|| items(content).iter().find_map(|part| part["text"].as_str()));
            let is_error = Some(block["is_error"] == true);
            Activity { detail: first.map(short), is_error, ..of(ActivityKind::ToolResult) }
        }
        _ => return None,
    })
}

/// One short line, with nothing that a terminal would act on.
fn short(text: &str) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(DETAIL_CHARS).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
