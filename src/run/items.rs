//! What an `each` iterates over.

use super::frame::{Attempt, Frame};
use super::{json_text, render};
use crate::Json;
use crate::host::{Host, Kind};
use crate::limits::EACH_ITEMS;

/// A list's items; or else the value is read as text, which is a JSON array or one item a line.
/// In a flow, commas part the items.
pub fn of<H: Host>(frame: Frame<'_, H>, given: &H::Value) -> Attempt<Vec<H::Value>, H> {
    let host = frame.host();
    let within_limit = |count: usize| match count {
        0..=EACH_ITEMS => Ok(()),
        _ => Err(format!("\"items\" has {count} items, over the limit of {EACH_ITEMS}")),
    };
    if host.kind(given) == Kind::List {
        let count = host.size(given);
        within_limit(count)?;
        let item = |index| frame.catch(host.field(given, &host.number(index as f64)));
        return (0..count)
            .map(|index| item(index).map(|item| item.unwrap_or_else(|| host.data(&Json::Null))))
            .collect();
    }

    let text = frame.catch(host.read(given))?;
    let not_a_list = |problem: String| format!("\"items\" is not a list: {problem}");
    let json = json_text::find(&text).map_err(not_a_list)?;
    if let Some(items) = json.and_then(json_text::items) {
        within_limit(items.len())?;
        return items.into_iter().map(|item| render::parse(frame, item)).collect();
    }
    if json.is_some_and(|json| json.len() < text.len() || json.trim_start().starts_with('{')) {
        return Err(not_a_list("it is JSON, but not an array".into()).into());
    }
    // `[draft] title` is a line, but `["a", "b"` is an array that was cut short.
    let inside = text.trim_start().strip_prefix('[').map(str::trim_start);
    if let Some(problem) = inside.filter(|rest| rest.starts_with(['"', '{'])).and_then(|_| json_text::problem(&text)) {
        return Err(not_a_list(format!("it starts as a JSON array, but is not valid JSON ({problem})")).into());
    }
    let separator = if frame.file.plan.is_flow { ',' } else { '\n' };
    let lines = || text.split(separator).map(str::trim).filter(|line| !line.is_empty());
    within_limit(lines().count())?;
    Ok(lines().map(|line| host.text(line)).collect())
}
