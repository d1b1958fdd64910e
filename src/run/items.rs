//! What an `each` iterates over.

use super::frame::{Fallible, Frame};
use super::render;
use crate::Json;
use crate::extract::{self, Items, List, excerpt};
use crate::host::{Host, Kind};
use crate::limits::EACH_ITEMS;

/// A list's items; or else the value is read as text, in which a list is looked for.
/// In a flow, commas part the items.
pub async fn of<H: Host>(frame: Frame<'_, H>, given: &H::Value) -> Fallible<Vec<H::Value>, H> {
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
    let List { items, dropped } = extract::list(&text, frame.run.shared.origins.of(&text))
        .map_err(|problem| format!("\"items\" is not a list: {problem}"))?;
    let dropped: Vec<String> = dropped.into_iter().map(str::trim).filter(|it| !it.is_empty()).map(excerpt).collect();
    if !dropped.is_empty() {
        Box::pin(frame.log(&format!("{}: left out of the items: {}", frame.path, dropped.join(" and ")))).await;
    }
    match items {
        Items::Json(items) => {
            within_limit(items.len())?;
            items.into_iter().map(|item| render::parse(frame, item)).collect()
        }
        Items::Texts(items) => {
            within_limit(items.len())?;
            Ok(items.iter().map(|item| host.text(item)).collect())
        }
        Items::Lines(text) => {
            let separator = if frame.file.plan.is_flow { ',' } else { '\n' };
            let lines = || text.split(separator).map(str::trim).filter(|line| !line.is_empty());
            within_limit(lines().count())?;
            Ok(lines().map(|line| host.text(line)).collect())
        }
    }
}
