//! The one reader that finds a JSON value or a list in a step's output, for `expect`, `items` and paths.
//!
//! A model wraps its answer in prose, so a reply is searched. Where two things in it could be meant, that is an
//! error, since a guess would do the wrong work in silence.

mod candidates;
pub mod json_text;

use candidates::{Candidate, Content, Search};

use crate::Json;
use crate::syntax::markdown;

/// Where some text came from, which decides how far it is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A worker. The value or list may be anywhere in its prose.
    Reply,
    /// A command. Its lines are items as they are, even if they hold a code block, as a diff may.
    Command,
    /// A var, a custom action or the file itself. JSON may be in one code block, with prose around it.
    Other,
}

#[derive(Debug, PartialEq)]
pub enum Items<'a> {
    /// The items of a JSON array, each as written.
    Json(Vec<&'a str>),
    Texts(Vec<String>),
    /// Text with an item on each line.
    Lines(&'a str),
}

#[derive(Debug, PartialEq)]
pub struct List<'a> {
    pub items: Items<'a>,
    /// The text before the list and after it.
    pub dropped: [&'a str; 2],
}

/// The JSON value in `text`, as written, if there is one.
pub fn json(text: &str, origin: Origin) -> Result<Option<&str>, String> {
    if let Some(json) = bare_json(text) {
        return Ok(Some(json));
    }
    let mut found =
        candidates::of(text, if origin == Origin::Reply { Search::JsonInProse } else { Search::CodeBlocks });
    found.retain(|it| matches!(it.content, Content::Json | Content::Broken(_)));
    Ok(only(found, "JSON value")?.map(|it| it.text))
}

pub fn list(text: &str, origin: Origin) -> Result<List<'_>, String> {
    let lines = List { items: Items::Lines(text), dropped: [""; 2] };
    let not_an_array = || "it is JSON, but not an array".to_string();
    if let Some(json) = bare_json(text) {
        return match json_text::items(json) {
            Some(items) => Ok(List { items: Items::Json(items), dropped: [&text[..text.len() - json.len()], ""] }),
            None if json.trim_start().starts_with('{') => Err(not_an_array()),
            None => Ok(lines),
        };
    }
    if text.lines().all(|line| line.trim().is_empty() || json_text::problem(line).is_none()) {
        return Ok(lines);
    }
    // `[draft] title` is a line, but `["a", "b"` is an array that was cut short.
    let inside = after_banner(text).trim_start().strip_prefix('[').map(str::trim_start);
    if origin != Origin::Reply && inside.is_some_and(|rest| rest.starts_with(['"', '{'])) {
        let problem = json_text::problem(after_banner(text)).unwrap_or_default();
        return Err(format!("it starts as a JSON array, but is not valid JSON ({problem})"));
    }

    let found = match origin {
        Origin::Reply => lists_in_reply(text),
        Origin::Command | Origin::Other => {
            let mut found = candidates::of(text, Search::CodeBlocks);
            found.retain(|it| it.content != Content::Lines && (origin == Origin::Other || it.around(text) == [""; 2]));
            found
        }
    };
    let Some(found) = only(found, "list")? else {
        return Ok(if origin == Origin::Reply { List { items: plain_lines(text), ..lines } } else { lines });
    };
    let items = match found.content {
        Content::Json => Items::Json(json_text::items(found.text).ok_or_else(not_an_array)?),
        _ if found.text.lines().next().and_then(markdown::list_item).is_some() => Items::Texts(unmarked(found.text)),
        _ => plain_lines(found.text),
    };
    Ok(List { items, dropped: found.around(text) })
}

/// All of `text` if it is JSON, or all that follows npm's banner.
fn bare_json(text: &str) -> Option<&str> {
    let rest = after_banner(text);
    let may_follow = rest.len() == text.len() || rest.trim_start().starts_with(['[', '{']);
    (may_follow && json_text::problem(rest).is_none()).then_some(rest)
}

/// `npm run` starts by printing the script's name and command, each after `> `.
fn after_banner(text: &str) -> &str {
    if !text.trim_start().starts_with("> ") {
        return text;
    }
    let banner = text.split_inclusive('\n').take_while(|line| line.starts_with("> ") || line.trim().is_empty());
    &text[banner.map(str::len).sum()..]
}

fn lists_in_reply(reply: &str) -> Vec<Candidate<'_>> {
    let mut found = candidates::of(reply, Search::MarkdownLists);
    // Among lines that may be items, JSON in the middle of a sentence is part of its line.
    // One long line may hold many candidates, so each line is looked at once.
    let (mut line_end, mut is_paragraph) = (0, false);
    let mut is_array = |it: &Candidate| {
        if it.place.start >= line_end {
            line_end = reply[it.place.end..].find('\n').map_or(reply.len(), |at| it.place.end + at);
            is_paragraph = it.is_in_own_paragraph(reply);
        }
        it.text.starts_with('[') && (it.ends_line(reply) || is_paragraph)
    };
    found.retain(|it| it.stands_out || it.content == Content::Lines || is_array(it));
    if found.iter().any(|it| it.stands_out && !it.text.starts_with('{')) {
        found.retain(|it| it.content != Content::Json || !it.text.starts_with('{'));
    }
    // Bullets before or after a block that holds an array are an account of the work. A block among them may be an example.
    let is_bullets = |it: &Candidate| markdown::list_item(&reply[it.place.clone()]).is_some();
    let is_block = |it: &Candidate| {
        it.content == Content::Json && it.text.starts_with('[') && reply[it.place.start..].starts_with("```")
    };
    let mut prominent = found.iter().filter(|it| it.stands_out);
    if [prominent.next(), prominent.next_back()].into_iter().flatten().any(is_block) {
        found.retain(|it| !is_bullets(it));
    }
    // With an array in a sentence beside them, either could be meant.
    if found.iter().all(|it| it.content == Content::Lines || !it.stands_out)
        && found.iter().any(|it| it.stands_out && is_bullets(it))
    {
        found.iter_mut().for_each(|it| it.stands_out |= it.content == Content::Json);
    }
    match found.as_slice() {
        [] => found.extend(candidates::paths_in_prose(reply).or_else(|| candidates::introduced_lines(reply))),
        [list] if list.content == Content::Lines => {
            let others = candidates::unmarked_items(reply, list);
            found.iter_mut().for_each(|list| list.stands_out = true);
            found.extend(others);
        }
        [array] if array.content == Content::Json && !array.stands_out && !array.is_in_own_paragraph(reply) => {
            found.push(Candidate { stands_out: false, ..Candidate::rival(reply.trim()) });
        }
        _ => {}
    }
    found
}

/// The one candidate. Those that stand out from the prose are preferred, and one that is repeated counts once.
fn only<'a>(mut found: Vec<Candidate<'a>>, noun: &str) -> Result<Option<Candidate<'a>>, String> {
    const SHOWN: usize = 4;
    if found.iter().any(|it| it.stands_out) {
        found.retain(|it| it.stands_out);
    }
    found.dedup_by_key(|it| it.text);
    match found.as_slice() {
        [Candidate { content: Content::Broken(problem), text, .. }] => {
            Err(format!("{} is not valid JSON ({problem})", excerpt(text)))
        }
        [] | [_] => Ok(found.pop()),
        all => {
            let mut shown: Vec<String> = all.iter().take(SHOWN).map(|it| excerpt(it.text)).collect();
            shown.extend((all.len() > SHOWN).then(|| format!("{} more", all.len() - SHOWN)));
            Err(format!("there is more than one {noun}: {}", shown.join(" and ")))
        }
    }
}

/// The lines of a reply, without their backticks if every one is in them.
fn plain_lines(text: &str) -> Items<'_> {
    let lines = || text.lines().map(str::trim).filter(|line| !line.is_empty());
    match lines().all(|line| line.starts_with('`') && markdown::plain(line) != line) {
        true => Items::Texts(lines().map(|line| markdown::plain(line).into()).collect()),
        false => Items::Lines(text),
    }
}

/// The items of a Markdown list. What is indented under an item is part of it.
fn unmarked(list: &str) -> Vec<String> {
    let indent = list.lines().next().map_or(0, markdown::indent);
    let mut items: Vec<String> = Vec::new();
    for line in list.lines().filter(|line| !line.trim().is_empty()) {
        match items.last_mut().filter(|_| markdown::indent(line) > indent + 1) {
            Some(item) => item.extend(["\n", line.trim_end()]),
            None => items.push(markdown::plain(markdown::list_item(line).unwrap_or(line.trim())).into()),
        }
    }
    items
}

/// The start of some text, in quotes and on one line.
pub fn excerpt(text: &str) -> String {
    let start: String = text.chars().take(80).collect();
    format!("{}{}", Json::from(start.as_str()), if start.len() < text.len() { "…" } else { "" })
}
