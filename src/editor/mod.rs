//! What an editor asks, answered once for every editor. Offsets are in bytes.
//!
//! Completion and highlighting go by the text's lines, as it is seldom valid YAML while someone types. The rest go by
//! the tree: make an [`Editor`] and ask it.

mod complete;
mod definition;
mod highlight;
mod hover;
mod names;
mod outline;
mod rename;
mod skim;

pub use complete::{Completion, complete};
pub use highlight::highlight;

use crate::plan::files::Files;
use crate::plan::scope::{self, Summary, Watch};
use crate::plan::written::{Written, walk};
use crate::syntax::lines::Lines;
use crate::syntax::span::Span;
use crate::syntax::tree::Entry;
use names::Giver;

pub struct Editor<'a> {
    files: &'a Files<'a>,
    custom_actions: &'a [String],
    pub lines: Lines<'a>,
    summaries: Vec<Summary<'a>>,
    givers: Vec<Giver<'a>>,
}

impl<'a> Editor<'a> {
    pub fn new(files: &'a Files<'a>, custom_actions: &'a [String]) -> Self {
        let mut summaries = scope::summarize(files, custom_actions, Watch { mentions: true, ..Watch::default() });
        let entry = files.entry();
        walk(&entry.steps, 0, custom_actions, &mut |step| {
            for node in ["target", "output"].into_iter().filter_map(|key| step.get(key)) {
                summaries[0].mentions.extend(node.text().map(|name| (name, node.span.narrow(name, entry.source))));
            }
        });
        let givers = names::givers(files, custom_actions);
        Self { files, custom_actions, lines: Lines::new(entry.source), summaries, givers }
    }

    /// Every place in the entry file where a name is given or read.
    fn places(&self) -> impl Iterator<Item = (&'a str, Span)> {
        let given = self.givers.iter().filter(|giver| giver.file == 0 && giver.is_written);
        given.map(|giver| (giver.name, giver.span)).chain(self.summaries[0].mentions.iter().copied())
    }

    pub fn name_at(&self, offset: u32) -> Option<(&'a str, Span)> {
        self.places().find(|(name, span)| span.touches(offset) && span.range().len() == name.len())
    }
}

/// The field of the front matter or of a step whose key is the last to start by `offset`.
fn field_at<'a>(
    files: &'a Files<'a>,
    custom_actions: &[String],
    offset: u32,
) -> Option<(Option<Written<'a>>, &'a Entry<'a>)> {
    let entry = files.entry();
    let mut found: Option<(Option<Written>, &Entry)> = None;
    let mut look = |step, entries: &'a [Entry<'a>]| {
        for field in entries.iter().filter(|field| field.key_span.start <= offset) {
            if found.is_none_or(|(_, best)| best.key_span.start < field.key_span.start) {
                found = Some((step, field));
            }
        }
    };
    look(None, entry.meta.entries());
    walk(&entry.steps, 0, custom_actions, &mut |step| look(Some(step), step.node.entries()));
    found
}
