//! A `.loop` file: front matter between `---` lines, then one `## name` section of YAML per step.

use super::lines::{self, BREAKS, Line};
use super::problem::{Problem, paste_help, quote};
use super::scalar::Kind;
use super::span::Span;
use super::tree::{Entry, Node, Value};
use super::unindented;
use super::yaml::Reader;
use crate::limits;

/// A loop as written, before any check.
#[derive(Debug)]
pub struct Document<'a> {
    /// Empty for a hand-built loop.
    pub source: &'a str,
    pub meta: Node<'a>,
    /// A section's heading is its `name` field, so that a step looks the same at every depth.
    pub steps: Vec<Node<'a>>,
    /// Each `word` that starts a line `word: …` between the front matter and the first step.
    pub stray_keys: Vec<Span>,
    /// Why parts of it are [`Value::Unread`].
    pub problems: Vec<Problem>,
    /// Then all of it is in `meta`.
    pub is_flow: bool,
}

/// The names of the format's actions and fields, which tell a step's fields from prose that was pasted among them.
pub struct Vocabulary {
    pub is_action: fn(&str) -> bool,
    pub step_fields: fn() -> Vec<&'static str>,
    /// The fields that set a limit.
    pub limits: fn() -> Vec<&'static str>,
}

impl<'a> Document<'a> {
    /// Reads all that can be read. A section with a problem does not stop the ones after it.
    pub fn parse(source: &'a str, words: &Vocabulary) -> Self {
        let meta = Node::detached(Value::Unread);
        let mut document =
            Self { source, meta, steps: Vec::new(), stray_keys: Vec::new(), problems: Vec::new(), is_flow: false };
        match front_matter(source) {
            Ok((part, after)) => document.read(part, after, words),
            Err(problem) => document.problems.push(*problem),
        }
        document
    }

    pub fn parse_flow(source: &'a str) -> Self {
        let (meta, problems) = super::jsonc::read(source);
        Self { source, meta, steps: Vec::new(), stray_keys: Vec::new(), problems, is_flow: true }
    }

    /// A loop from a `{meta, steps}` object.
    pub fn from_schema(schema: &Node<'a>) -> Self {
        let meta = schema.get("meta").cloned().unwrap_or(Node::detached(Value::Map([].into())));
        let steps = schema.get("steps").map_or(&[][..], Node::items).to_vec();
        Self { source: "", meta, steps, stray_keys: Vec::new(), problems: Vec::new(), is_flow: false }
    }

    pub fn name(&self) -> Option<&str> {
        self.meta.text_of("name").filter(|name| !name.trim().is_empty())
    }

    fn read(&mut self, front_matter: Span, after: usize, words: &Vocabulary) {
        let mut reader = Reader::new(self.source);
        match reader.read(front_matter, &[]) {
            Ok(meta) => self.meta = meta.unwrap_or(Node::detached(Value::Map([].into()))),
            Err(problem) => {
                match unindented::find(&self.source[..front_matter.end as usize], front_matter.start as usize, words) {
                    Some(found) => self.problems.extend(found.problems),
                    None => self.problems.push(*problem),
                }
            }
        }
        let mut lines = lines::from(self.source, after);
        let mut heading = self.skip_prose(&mut lines);
        // The heading of the last step, if nothing seemed wrong with it.
        let mut above = None;
        while let Some(line) = heading {
            heading = lines.find(|line| line.heading().is_some());
            let body = Span::new(line.next, heading.map_or(self.source.len(), |next| next.start));
            let step = self.step(&mut reader, line.heading().unwrap_or_default(), without_rule(body, self.source));
            let is_sound = !reader.has_empty_block && step.as_ref().is_ok_and(|step| step.get("action").is_some());
            if !is_sound && let Some(end) = self.unindented_text(above.take(), line, words) {
                lines = lines::from(self.source, end);
                heading = lines.next();
                continue;
            }
            above = is_sound.then_some(line);
            match step {
                Ok(step) => self.steps.push(step),
                Err(problem) => self.add_unread(line, [*problem]),
            }
        }
    }

    /// Reports text that was pasted under a `|`, in the step at `heading` or from the one `above` into it. Gives where the
    /// next step starts, since the text's own headings start none.
    fn unindented_text(&mut self, above: Option<Line>, heading: Line, words: &Vocabulary) -> Option<usize> {
        let find =
            |line: Line| unindented::find(self.source, line.next, words).filter(|found| found.end > heading.start);
        let (heading, found) = match above.and_then(|above| Some((above, find(above)?))) {
            Some(found) => self.steps.pop().map(|_| found)?,
            None => (heading, find(heading)?),
        };
        self.add_unread(heading, found.problems);
        Some(found.end)
    }

    fn add_unread(&mut self, heading: Line, problems: impl IntoIterator<Item = Problem>) {
        let span = heading.heading().unwrap_or_default();
        let action = Entry { key: "action".into(), key_span: span, node: Node { span, value: Value::Unread } };
        self.steps.push(Node { span, value: Value::Map([self.name_field(span), action].into()) });
        self.problems.extend(problems);
    }

    fn name_field(&self, span: Span) -> Entry<'a> {
        let value = Value::Scalar(span.text(self.source).into(), Kind::Text);
        Entry { key: "name".into(), key_span: span, node: Node { span, value } }
    }

    /// Gives the first heading that is outside comments and code blocks.
    fn skip_prose(&mut self, lines: &mut dyn Iterator<Item = Line<'a>>) -> Option<Line<'a>> {
        let mut closer = None;
        for line in lines {
            let text = line.text.trim();
            if let Some(end) = closer {
                closer = closer.filter(|_| !text.contains(end));
            } else if line.heading().is_some() {
                return Some(line);
            } else if let Some((open, end)) = [("<!--", "-->"), ("```", "```")].iter().find(|it| text.starts_with(it.0))
            {
                closer = Some(*end).filter(|end| !text[open.len()..].contains(end));
            } else if let Some((key, rest)) = text.split_once(':')
                && super::template::is_name(key)
                && rest.chars().next().is_none_or(char::is_whitespace)
            {
                let start = line.end() - line.text.trim_start().len();
                self.stray_keys.push(Span::new(start, start + key.len()));
            }
        }
        None
    }

    fn step(&self, reader: &mut Reader<'a>, heading: Span, body: Span) -> Result<Node<'a>, Box<Problem>> {
        let title = || quote(heading.text(self.source));
        Err(Box::new(match reader.read(body, &[self.name_field(heading)])? {
            Some(node) if node.is_map() => return Ok(node),
            None => Problem::new(heading, format!("Step {} has no configuration", title())),
            Some(node) => Problem::new(node.span, format!("Step {} must have an \"action\" field", title()))
                .help("write a step as YAML fields, such as \"action: log\""),
        }))
    }
}

impl Line<'_> {
    pub(super) fn heading(self) -> Option<Span> {
        heading(self.text, self.start)
    }

    pub(super) fn is_rule(self) -> bool {
        self.text.trim() == "---"
    }
}

/// The name, if the line at `start` is `## name`.
pub fn heading(line: &str, start: usize) -> Option<Span> {
    let [b'#', b'#', ..] = line.as_bytes() else { return None };
    let name = line[2..].trim_start();
    let start = start + line.len() - name.len();
    (!name.is_empty() && name.len() + 2 < line.len()).then(|| Span::new(start, start + name.trim_end().len()))
}

/// The YAML between the `---` lines, and the offset after the second.
fn front_matter(source: &str) -> Result<(Span, usize), Box<Problem>> {
    if source.len() > limits::FILE_BYTES {
        let message = format!("the file is larger than the limit of {} MiB", limits::FILE_BYTES >> 20);
        return Err(Problem::new(Span::default(), message).into());
    }
    let start = source.len() - source.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}').len();
    let missing = |help: &str| {
        let span = Line::at(source, start).span();
        Box::new(Problem::new(span, "a .loop file must begin with a YAML front-matter block").help(help))
    };
    let mut lines = lines::from(source, start);
    let open = lines.next().filter(|line| line.is_rule());
    let how_to_start = "start with a line \"---\", then \"name: my-loop\", then \"---\"";
    let open = open.ok_or_else(|| missing(paste_help(source, start).as_deref().unwrap_or(how_to_start)))?;
    // An indented `---` may be text in a block scalar, so it closes the block only if no other does before the steps.
    let mut close = None;
    for line in lines {
        if line.is_rule() && line.text.starts_with('-') {
            close = Some(line);
            break;
        } else if line.is_rule() {
            close = Some(line);
        } else if close.is_some() && line.heading().is_some() {
            break;
        }
    }
    let close = close.ok_or_else(|| missing("close this one with a line \"---\""))?;
    Ok((Span::new(open.next, close.start), close.next))
}

/// Drops an indented `---` that ends a section, which YAML would join to the value above. In a block scalar it is text.
fn without_rule(body: Span, source: &str) -> Span {
    let Some(before) = body.text(source).trim_end().strip_suffix("---") else { return body };
    let before = before.trim_end_matches([' ', '\t']);
    let opens_block =
        |line: &str| line.split_whitespace().skip(1).any(|word| word.len() <= 3 && word.starts_with(['|', '>']));
    let is_rule = before.ends_with(BREAKS) && !lines::texts(before).any(opens_block);
    if is_rule { Span { end: body.start + before.len() as u32, ..body } } else { body }
}
