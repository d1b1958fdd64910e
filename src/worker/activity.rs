//! Reporting what a worker does.

use crate::host::worker::{Activity, ActivityKind};

const DETAIL_CHARS: usize = 200;

pub fn of(kind: ActivityKind) -> Activity {
    Activity { kind, text: None, tool: None, detail: None, is_error: None }
}

/// Something that the user should know, which the model did not say.
pub fn warning(text: String) -> Activity {
    Activity { text: Some(text), is_error: Some(true), ..of(ActivityKind::Text) }
}

/// One short line, with nothing that a terminal would act on.
pub fn short(text: &str) -> String {
    let mut chars = text.trim().chars().map(|c| if c.is_control() { ' ' } else { c });
    let mut line: String = chars.by_ref().take(DETAIL_CHARS).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
