//! What claude's messages show of its work.

use crate::Json;
use crate::host::worker::{Activity, ActivityKind};
use crate::worker::activity::{of, short};
use crate::worker::lines::{items, text};

/// The fields that say most about a call, best first.
const TELLING: [&str; 7] = ["command", "file_path", "pattern", "url", "query", "description", "skill"];

/// The activity in one content block of an `assistant` or `user` message.
pub fn activity(role: &str, block: &Json) -> Option<Activity> {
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
