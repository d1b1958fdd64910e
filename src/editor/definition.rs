use serde::Serialize;
use tsify::Tsify;

use super::names::{Giver, Kind};
use super::{Editor, field_at};
use crate::syntax::lines::{Lines, TextRange};
use crate::syntax::span::Span;

#[derive(Debug, Serialize, Tsify)]
pub struct Location {
    pub file: String,
    pub range: TextRange,
}

impl<'a> Editor<'a> {
    pub fn definition(&self, offset: u32) -> Option<Location> {
        let (file, span) = match self.name_at(offset) {
            Some((name, span)) => self.giver(name, span).map(|giver| (giver.file, giver.span))?,
            None => {
                let (path, span) = field_at(self.files, self.custom_actions, offset)?.0?.file()?;
                let link = self.files.list[0].links.get(path).filter(|_| span.touches(offset))?;
                (*link.as_ref().ok()?, Span::default())
            }
        };
        let file = &self.files.list[file];
        Some(Location { file: file.path.clone(), range: Lines::new(file.document.source).range(span) })
    }

    /// What most likely gives the name that stands at `span`: the nearest giver above, else one below or elsewhere.
    pub(super) fn giver(&self, name: &str, span: Span) -> Option<&Giver<'a>> {
        let (holder, field) = field_at(self.files, self.custom_actions, span.start)?;
        // These are read after the steps inside have run, wherever they are written.
        let is_late =
            matches!(&*field.key, "until" | "output") || field.key == "condition" && holder?.field("until").is_some();
        let at = holder.filter(|_| is_late).map_or(span.start, |step| step.node.span.end);
        let rank = |giver: &&Giver| match giver.kind {
            _ if giver.file > 0 => (1, 0),
            _ if giver.span == span => (4, 0),
            Kind::Bound(step) if step.node.span.touches(span.start) => (3, step.node.span.start),
            Kind::Bound(_) => (0, 0),
            Kind::Step(step) | Kind::Key(step) if step.node.span.touches(span.start) => (2, 0),
            _ if giver.span.start < at => (3, giver.span.start),
            _ => (2, 0),
        };
        self.givers.iter().filter(|giver| giver.name == name).max_by_key(rank)
    }
}
