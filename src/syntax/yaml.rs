//! YAML to a [`Node`]. granit-parser gives the events; anchors, merge keys, duplicate keys and limits are here.

use rustc_hash::FxHashSet;
use yaml_events::{ErrorKind, Event, Events, ScalarStyle, ScanError, Tag};

use super::bytes::{self, same};
use super::lines::{self, BREAKS, Line};
use super::problem::{Problem, paste_help, quote};
use super::scalar::{self, Kind};
use super::span::Span;
use super::tree::{Entry, Node, Value};
use crate::limits;

/// Text counts towards the alias limit as one node per this many bytes.
const BYTES_PER_NODE: usize = 64;

type Read<T> = Result<T, Box<Problem>>;

/// Reads the parts of one file, which share one alias limit but no anchors.
pub struct Reader<'a> {
    source: &'a str,
    part: Span,
    /// By anchor id. None while the anchored collection is still open.
    anchors: Vec<Option<Anchored<'a>>>,
    /// The nodes so far, and how many of them aliases stand for.
    nodes: usize,
    aliased: usize,
    deepest: usize,
    /// The entries of every open map, so that each map is allocated once, at its full size.
    entries: Vec<Entry<'a>>,
    /// The part that was read last has a `|` or `>` block with no text.
    pub has_empty_block: bool,
}

struct Anchored<'a> {
    node: Node<'a>,
    nodes: usize,
    height: usize,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a str) -> Self {
        let (anchors, entries) = (Vec::new(), Vec::new());
        Self {
            source,
            part: Span::default(),
            anchors,
            nodes: 0,
            aliased: 0,
            deepest: 0,
            entries,
            has_empty_block: false,
        }
    }

    /// Reads one part of the source. None if it holds only blanks and comments. If it is a map, `defaults` are the
    /// entries that it starts with unless it has its own.
    pub fn read(&mut self, part: Span, defaults: &[Entry<'a>]) -> Read<Option<Node<'a>>> {
        let text = part.text(self.source);
        if let Some(at) = bytes::find(text, 0, 0) {
            let at = part.start as usize + at;
            return fail(Span::new(at, at + 1), "a NUL character is not allowed".into());
        }
        (self.part, self.has_empty_block) = (part, false);
        self.anchors.clear();
        self.entries.clear();
        let events = &mut Events::new(text);
        let mut root = None;
        loop {
            match self.next(events)? {
                (Event::StreamEnd { .. }, _) => return Ok(root),
                (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
                (event, span) => match self.node(events, event, span, 0, defaults)? {
                    node if node.is_null() => {}
                    _ if root.is_some() => return fail(span, "a \"## name\" heading must come before this".into()),
                    node => root = Some(node),
                },
            }
        }
    }

    #[inline(always)]
    fn next(&self, events: &mut Events<'a>) -> Read<(Event<'a>, Span)> {
        match events.next() {
            Some(Ok((event, range))) => {
                let base = self.part.start as usize;
                Ok((event, Span::new(base + range.start, base + range.end)))
            }
            Some(Err(error)) => Err(self.explain(&error).into()),
            None => fail(self.part, "the YAML ends too soon".into()),
        }
    }

    fn node(
        &mut self,
        events: &mut Events<'a>,
        event: Event<'a>,
        mut span: Span,
        depth: usize,
        defaults: &[Entry<'a>],
    ) -> Read<Node<'a>> {
        let anchor = event.anchor_id();
        let (nodes_before, deepest_before) = (self.nodes, std::mem::replace(&mut self.deepest, 0));
        self.reach(depth, 1, span)?;
        let tag = event.tag().map(|tag| forces_text(tag, span)).transpose()?;
        let value = match event {
            Event::Scalar { value, style, .. } => {
                self.nodes += value.len() / BYTES_PER_NODE;
                if matches!(style, ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }) {
                    self.has_empty_block |= bytes::skip(&value, 0, |byte| byte == b'\n') == value.len();
                }
                match (style, tag) {
                    (ScalarStyle::Plain { implicit: true, .. }, _) => {
                        Value::Scalar("".into(), if tag == Some(true) { Kind::Text } else { Kind::Null })
                    }
                    (ScalarStyle::Plain { .. }, None) | (_, Some(false)) => {
                        let kind = scalar::kind(&value);
                        Value::Scalar(value, kind)
                    }
                    _ => Value::Scalar(value, Kind::Text),
                }
            }
            Event::SequenceStart { .. } => {
                let mut items = Vec::new();
                while let Some(item) = self.child(events, &mut span, depth)? {
                    items.push(item);
                }
                Value::List(items.into())
            }
            Event::MappingStart { .. } => self.map(events, &mut span, depth, defaults)?,
            Event::Alias { anchor_id, .. } => {
                let Some(Some(Anchored { node, nodes, height })) = self.anchors.get(anchor_id) else {
                    return fail(span, "an alias cannot stand inside its own anchor".into());
                };
                let (node, nodes, height) = (node.clone(), *nodes, *height);
                self.aliased = self.aliased.saturating_add(nodes);
                if self.aliased > limits::ALIAS_NODES {
                    return fail(span, format!("aliases expand past the limit of {} nodes", limits::ALIAS_NODES));
                }
                self.reach(depth + height, nodes, span)?;
                span = node.span;
                node.value
            }
            _ => return fail(span, "expected a value".into()),
        };
        let node = Node { span, value };
        if let Some(id) = anchor {
            self.anchors.resize_with(self.anchors.len().max(id + 1), || None);
            let (nodes, height) = (self.nodes - nodes_before, self.deepest - depth);
            self.anchors[id] = Some(Anchored { node: node.clone(), nodes, height });
        }
        self.deepest = self.deepest.max(deepest_before);
        Ok(node)
    }

    fn reach(&mut self, depth: usize, nodes: usize, span: Span) -> Read<()> {
        self.nodes += nodes;
        self.deepest = self.deepest.max(depth);
        if depth > limits::YAML_DEPTH { fail(span, too_deep()) } else { Ok(()) }
    }

    /// The next node of the collection at `parent`, whose span grows to hold it. None at the collection's end.
    fn child(&mut self, events: &mut Events<'a>, parent: &mut Span, depth: usize) -> Read<Option<Node<'a>>> {
        match self.next(events)? {
            (Event::SequenceEnd { .. } | Event::MappingEnd { .. }, end) => {
                if end.start < end.end {
                    parent.end = end.end;
                }
                Ok(None)
            }
            (event, span) => {
                let node = self.node(events, event, span, depth + 1, &[])?;
                parent.end = parent.end.max(span.end).max(node.span.end);
                Ok(Some(node))
            }
        }
    }

    fn map(
        &mut self,
        events: &mut Events<'a>,
        span: &mut Span,
        depth: usize,
        defaults: &[Entry<'a>],
    ) -> Read<Value<'a>> {
        let first = self.entries.len();
        let mut merges = false;
        let mut odd_key = None;
        while let Some(key) = self.child(events, span, depth)? {
            let Some(mut node) = self.child(events, span, depth)? else { break };
            if node.span.start == node.span.end {
                node.span = key.span;
            }
            match key.value {
                Value::Scalar(text, _) => {
                    merges |= same(&text, "<<");
                    self.entries.push(Entry { key: text, key_span: key.span, node });
                }
                _ => odd_key = Some(key.span),
            }
        }
        if let Some(key) = odd_key {
            // To YAML, an unquoted `{{name}}` is a map whose key is a map.
            let text = span.text(self.source);
            let is_ref = self.entries.len() == first && text.starts_with("{{") && text.ends_with("}}");
            if !is_ref {
                return fail(key, "a key must be text".into());
            }
            // `{{url}}#top` is one text, of which YAML would drop the end.
            let after = self.source[span.end as usize..].strip_prefix('#');
            if after.is_some_and(|after| after.starts_with(|c: char| !c.is_whitespace())) {
                let line = Line::at(self.source, span.start as usize);
                let whole = Span::new(line.start, line.start + line.text.trim_end().len());
                let problem = Problem::new(whole, "YAML takes the \"#\" after this ref for the start of a comment");
                return Err(problem
                    .suggest_quotes(whole, self.source)
                    .fixable_unless(line.text.contains(" # "))
                    .into());
            }
            return Ok(Value::Scalar(text.into(), Kind::Text));
        }
        if let Some(entry) = repeated(&self.entries[first..]) {
            return fail(entry.key_span, format!("duplicate key {}", quote(&entry.key)));
        }
        if merges {
            let merged = merge(&self.entries.split_off(first), self.source)?;
            self.entries.extend(merged);
        }
        for default in defaults.iter().rev() {
            if self.entries[first..].iter().all(|own| !same(own.key(), default.key()) || own.node.is_null()) {
                self.entries.retain(|own| !same(own.key(), default.key()));
                self.entries.insert(first, default.clone());
            }
        }
        Ok(Value::Map(self.entries.drain(first..).collect()))
    }

    fn explain(&self, error: &ScanError) -> Problem {
        let text = self.part.text(self.source);
        let mut at = text.floor_char_boundary(error.marker().byte_offset().unwrap_or(0));
        if text[at..].trim().is_empty() {
            at = text.trim_end().len();
        }
        let base = self.part.start as usize;
        let here = Span::new(base + at, base + text.ceil_char_boundary(at + 1));
        if *error.kind() == ErrorKind::RecursionLimitExceeded {
            return Problem::new(here, too_deep());
        }
        let problem = Problem::new(here, format!("invalid YAML: {}", error.info()));
        let start = text[..at].rfind(BREAKS).map_or(0, |newline| newline + 1);
        let line = Line::at(text, start).text.trim_end();
        match needs_quotes(line).map(|value| start + line.len() - value.len()) {
            Some(value) if value <= at => {
                // Quotes would take in a comment, or leave out the rest of a text of several lines.
                let next =
                    lines::texts(&text[start..]).skip(1).find(|next| !next.trim().is_empty()).unwrap_or_default();
                let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
                let goes_on = next.len() - next.trim_start().len() > indent(line);
                problem
                    .suggest_quotes(Span::new(base + value, base + start + line.len()), self.source)
                    .fixable_unless(goes_on || line.contains(" # "))
            }
            _ => Problem { help: paste_help(text, at), ..problem },
        }
    }
}

fn fail<T>(span: Span, message: String) -> Read<T> {
    Err(Problem::new(span, message).into())
}

fn too_deep() -> String {
    format!("YAML is nested past the limit of {} levels", limits::YAML_DEPTH)
}

/// Whether a tag makes its scalar text, rather than leaving it to be read as if unquoted.
fn forces_text(tag: &Tag, span: Span) -> Read<bool> {
    match tag.core_suffix() {
        Some(suffix) => Ok(suffix == "str"),
        None if tag.original() == "!" => Ok(true),
        None => {
            let problem = Problem::new(span, format!("unknown YAML tag {}", quote(&tag.original())));
            Err(problem.help("put text that starts with \"!\" in quotes").into())
        }
    }
}

/// The value on a line, if it reads as prose that YAML takes for something else.
fn needs_quotes(line: &str) -> Option<&str> {
    let item = line.trim_start().strip_prefix("- ").map(str::trim_start);
    let value = match item.filter(|item| item.starts_with("{{")) {
        Some(item) => item,
        None => line.split_once(": ")?.1.trim_start(),
    };
    let is_structure = value.starts_with(['"', '\'', '[', '{', '|', '>']);
    let misleads = value.contains(": ") || value.ends_with(':') || value.starts_with(['@', '`', '%', '*']);
    (value.starts_with("{{") || (misleads && !is_structure)).then_some(value)
}

/// The first entry whose key an earlier one has.
fn repeated<'e, 'a>(entries: &'e [Entry<'a>]) -> Option<&'e Entry<'a>> {
    const FEW: usize = 16;
    if entries.len() <= FEW {
        let is_repeat =
            |(index, entry): &(usize, &Entry)| entries[..*index].iter().any(|other| same(other.key(), entry.key()));
        return entries.iter().enumerate().find(is_repeat).map(|(_, entry)| entry);
    }
    let mut seen = FxHashSet::<&str>::default();
    entries.iter().find(|entry| !seen.insert(&entry.key))
}

/// Replaces `<<` with the entries of the maps that it names. The map's own keys win, then those of earlier maps.
fn merge<'a>(entries: &[Entry<'a>], source: &str) -> Read<Vec<Entry<'a>>> {
    let mut taken: FxHashSet<&str> = entries.iter().map(|entry| &*entry.key).collect();
    let mut merged = Vec::new();
    for entry in entries {
        if entry.key_span.text(source) != "<<" {
            merged.push(entry.clone());
            continue;
        }
        for map in if entry.node.is_list() { entry.node.items() } else { std::slice::from_ref(&entry.node) } {
            if !map.is_map() {
                return fail(entry.key_span, format!("\"<<\" merges maps, not {}", map.shown()));
            }
            merged.extend(map.entries().iter().filter(|it| taken.insert(&it.key)).cloned());
        }
    }
    Ok(merged)
}
