//! A `run` template as a shell script. A ref's value is never put in the script: the script reads it from a variable,
//! quoted to suit its place. Where no quoting would keep it plain text, the ref is refused.

use super::problem::Problem;
use super::template::{Part, Template};

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// At the top, or in `( )` or `$( )`.
    Command,
    Double,
    Single,
    Comment,
    /// The body of a heredoc, in which `$` works.
    Heredoc,
    /// Where a ref cannot go, with what ends the place and what to call it.
    Closed(&'static str, &'static str),
}

/// Stands for a ref while the script is scanned. No script can hold one.
const REF: char = '\0';

/// The variable that holds the value of the ref with this number.
pub fn variable(number: usize) -> String {
    format!("LOOP_REF_{number}")
}

/// The error completes a sentence that starts with the field's name.
pub fn of(template: &Template) -> Result<String, Box<Problem>> {
    let mut text = String::new();
    let mut refs = Vec::new();
    for part in &template.parts {
        match part {
            Part::Text(literal) => text.push_str(&literal.replace(REF, "")),
            Part::Ref(reference) => {
                text.push(REF);
                refs.push(reference);
            }
        }
    }
    let mut scanner =
        Scanner { rest: &text, script: String::new(), places: Vec::new(), pending: Vec::new(), body: None, refs: 0 };
    match scanner.scan() {
        Ok(()) => Ok(scanner.script),
        Err(place) => {
            let reference = refs[scanner.refs];
            let problem =
                Problem::new(reference.span, format!("has {reference} {place}, where it could not stay plain text"));
            Err(problem.help("give it a name under \"env\", or pass it as \"stdin\"").into())
        }
    }
}

struct Heredoc {
    end: String,
    is_quoted: bool,
    strips_tabs: bool,
}

struct Scanner<'a> {
    rest: &'a str,
    script: String,
    places: Vec<Place>,
    /// Heredocs whose bodies start on the next line, and the one whose body this is.
    pending: Vec<Heredoc>,
    body: Option<(Heredoc, usize)>,
    refs: usize,
}

impl Scanner<'_> {
    /// The error says where the next ref stands.
    fn scan(&mut self) -> Result<(), &'static str> {
        while let Some(c) = self.rest.chars().next() {
            let place = self.places.last().copied().unwrap_or(Place::Command);
            if c == REF {
                self.reference(place)?;
            } else if c == '\n' {
                self.copy(1);
                self.newline(place);
            } else {
                self.token(c, place)?;
            }
        }
        Ok(())
    }

    fn reference(&mut self, place: Place) -> Result<(), &'static str> {
        if let Some(Place::Closed(_, name)) = self.places.iter().rfind(|place| matches!(place, Place::Closed(..))) {
            return Err(name);
        }
        let name = variable(self.refs);
        self.script += &match place {
            Place::Single => format!("'\"${{{name}}}\"'"),
            Place::Command => format!("\"${{{name}}}\""),
            _ => format!("${{{name}}}"),
        };
        self.refs += 1;
        self.rest = &self.rest[1..];
        Ok(())
    }

    fn token(&mut self, c: char, place: Place) -> Result<(), &'static str> {
        let next = self.rest[c.len_utf8()..].chars().next();
        let starts = |token: &str| self.rest.starts_with(token);
        let (length, opens) = match (place, c) {
            (Place::Single, '\'') | (Place::Double, '"') | (Place::Command, ')') => return self.close(1),
            (Place::Closed(end, _), _) if !end.is_empty() && starts(end) => return self.close(end.len()),
            (Place::Single | Place::Comment | Place::Closed("", _), _) => (c.len_utf8(), None),
            (_, '\\') if next == Some(REF) => return Err("after a backslash"),
            (_, '\\') => (1 + next.map_or(0, char::len_utf8), None),
            (Place::Closed("'", _), _) => (c.len_utf8(), None),
            (_, '$') if next == Some(REF) => return Err("after a $"),
            (_, '$') if starts("$((") => (3, Some(Place::Closed("))", "in arithmetic"))),
            (_, '$') if starts("$[") => (2, Some(Place::Closed("]", "in arithmetic"))),
            (_, '$') if starts("${") => (2, Some(Place::Closed("}", "inside ${ }"))),
            (_, '`') => (1, Some(Place::Closed("`", "in backticks"))),
            (Place::Closed("))" | ")", name), '(') => (1, Some(Place::Closed(")", name))),
            (_, '$') if starts("$(") => (2, Some(Place::Command)),
            (Place::Command, '$') if starts("$'") => (2, Some(Place::Closed("'", "inside $' '"))),
            (Place::Command, '(') if starts("((") => (2, Some(Place::Closed("))", "in arithmetic"))),
            (Place::Command, '[') if starts("[[ ") => (2, Some(Place::Closed("]]", "inside [[ ]]"))),
            // A pattern's `)` would be taken for the end of what is around it.
            (Place::Command, 'c') if starts("case ") && !self.places.is_empty() && self.script.ends_with(ends_word) => {
                (5, Some(Place::Closed("esac", "in a case within parentheses")))
            }
            (Place::Command, '(') => (1, Some(Place::Command)),
            (Place::Command, '\'') => (1, Some(Place::Single)),
            (Place::Command, '"') => (1, Some(Place::Double)),
            (Place::Command, '#') if self.script.chars().next_back().is_none_or(ends_word) => (1, Some(Place::Comment)),
            (Place::Command, '<') if starts("<<<") => (3, None),
            (Place::Command, '<') if starts("<<") => (self.heredoc()?, None),
            _ => (c.len_utf8(), None),
        };
        self.places.extend(opens);
        self.copy(length);
        Ok(())
    }

    fn close(&mut self, length: usize) -> Result<(), &'static str> {
        self.places.pop();
        self.copy(length);
        Ok(())
    }

    /// Notes the heredoc that starts here, and gives the length of its opening.
    fn heredoc(&mut self) -> Result<usize, &'static str> {
        let after = &self.rest[2..];
        let word = after.strip_prefix('-').unwrap_or(after).trim_start_matches([' ', '\t']);
        let mut quote = None;
        let is_over = |c: char| {
            quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "'\"".contains(*c))) };
            quote.is_none() && ends_word(c)
        };
        let written = &word[..word.find(is_over).unwrap_or(word.len())];
        if written.contains(REF) {
            return Err("in a heredoc's end marker");
        }
        let end = written.replace(['\'', '"', '\\'], "");
        self.pending.push(Heredoc { is_quoted: end != written, end, strips_tabs: after.starts_with('-') });
        Ok(self.rest.len() - word.len() + written.len())
    }

    fn newline(&mut self, place: Place) {
        if place == Place::Comment {
            self.places.pop();
        }
        let mut may_start = matches!(place, Place::Command | Place::Comment);
        loop {
            if self.body.is_none() && may_start && !self.pending.is_empty() {
                let heredoc = self.pending.remove(0);
                let inside = if heredoc.is_quoted { Place::Closed("", "in a quoted heredoc") } else { Place::Heredoc };
                self.body = Some((heredoc, self.places.len()));
                self.places.push(inside);
            }
            let Some((heredoc, depth)) = &self.body else { return };
            let whole = self.rest.split_inclusive('\n').next().unwrap_or_default();
            let line = whole.strip_suffix('\n').unwrap_or(whole);
            if heredoc.end != if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line } {
                return;
            }
            self.places.truncate(*depth);
            (self.body, may_start) = (None, true);
            self.copy(whole.len());
        }
    }

    fn copy(&mut self, length: usize) {
        self.script.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
    }
}

fn ends_word(c: char) -> bool {
    c.is_ascii_whitespace() || ";&|()<>".contains(c)
}
