//! All steps, keys and vars of one name share one value, so they are renamed together, with every ref to them.

use serde::Serialize;
use tsify::Tsify;

use super::Editor;
use super::names::Kind;
use crate::check::fix;
use crate::plan;
use crate::plan::files::Files;
use crate::syntax::lines::TextRange;
use crate::syntax::problem::{Fix, quote};
use crate::syntax::scalar;
use crate::syntax::template::{Form, is_name};

/// They mean something else in a condition or a ref, or get their values from the engine.
const RESERVED: [&str; 10] =
    ["and", "or", "not", "contains", "matches", "steps", "lastResult", "item", "_index", "_total"];

#[derive(Debug, Serialize, Tsify)]
pub struct TextEdit {
    pub range: TextRange,
    pub text: String,
}

impl Editor<'_> {
    /// The error says why the loop might mean something else afterwards.
    pub fn rename(&self, offset: u32, new: &str) -> Result<Vec<TextEdit>, String> {
        let (old, _) = self.name_at(offset).ok_or("there is no step, key or var here")?;
        if old == new {
            return Ok(Vec::new());
        }
        self.may_give_up(old).map_err(|why| format!("{} cannot be renamed: {why}", quote(old)))?;
        self.may_take(new).map_err(|why| format!("{} cannot be the name: {why}", quote(new)))?;

        let mut spans: Vec<_> = self.places().filter(|(name, _)| *name == old).map(|(_, span)| span).collect();
        let count = spans.len();
        crate::sort::by(&mut spans, Ord::cmp);
        spans.dedup();
        let fixes: Vec<_> = spans.iter().map(|&span| Fix { span, text: new.into() }).collect();
        // YAML's escapes can hide where a name stands, so the result is read again.
        let source = self.files.entry().source;
        let text = fix::apply(source, &mut fixes.iter());
        let files = Files::single("", plan::parse(&text));
        let renamed = Editor::new(&files, self.custom_actions).places().filter(|(name, _)| *name == new).count();
        if renamed != count || spans.iter().any(|span| span.text(source) != old) {
            return Err(format!("{} cannot be renamed: escapes or line breaks hide one of its uses", quote(old)));
        }
        Ok(spans.into_iter().map(|span| TextEdit { range: self.lines.range(span), text: new.into() }).collect())
    }

    fn may_give_up(&self, name: &str) -> Result<(), String> {
        let line = |at| self.lines.position(at).line;
        let givers = || self.givers.iter().filter(|giver| giver.name == name);
        let is_input = |kind| matches!(kind, Kind::Input(_));
        let is_required = givers().any(|giver| matches!(giver.kind, Kind::Input(default) if default.is_null()));
        let mut free = self.summaries[0].free.iter().filter(|used| used.is_read && used.tag.form == Form::Ref);
        if let Some(problem) = self.files.entry().problems.first() {
            Err(format!("line {} cannot be read, and may use it", line(problem.span.start)))
        } else if let Some(file) = self.shared_with(name) {
            Err(format!("{file} has that name too"))
        } else if givers().any(|giver| !giver.is_written) {
            Err("the engine gives it. Name an item with \"as\"".into())
        } else if givers().any(|giver| is_input(giver.kind)) && givers().any(|giver| !is_input(giver.kind)) {
            Err("a var that runs can set has that name too".into())
        } else if let Some(used) = free.find(|used| used.tag.name() == name && !is_required) {
            Err(format!("line {} uses it where it has no value", line(used.tag.span.start)))
        } else if givers().next().is_none() {
            Err("nothing in this file gives it".into())
        } else {
            Ok(())
        }
    }

    fn may_take(&self, name: &str) -> Result<(), String> {
        if !is_name(name) || name.starts_with('-') {
            Err("use ASCII letters, digits, \"-\" and \"_\"".into())
        } else if RESERVED.contains(&name) || scalar::kind(name) != scalar::Kind::Text {
            Err("it means something else in a loop".into())
        } else if let Some(file) = self.shared_with(name) {
            Err(format!("{file} has that name"))
        } else if let Some((_, span)) = self.places().find(|(other, _)| *other == name) {
            Err(format!("line {} has that name", self.lines.position(span.start).line))
        } else {
            Ok(())
        }
    }

    /// A file that this one runs and that gives or reads the name. They share one state.
    fn shared_with(&self, name: &str) -> Option<&str> {
        let has_it = |index: &usize| {
            let summary = &self.summaries[*index];
            summary.origins.contains_key(name) || summary.mentions.iter().any(|(other, _)| *other == name)
        };
        (1..self.summaries.len()).find(has_it).map(|index| &*self.files.list[index].path)
    }
}
