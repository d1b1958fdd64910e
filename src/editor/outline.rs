use serde::Serialize;
use tsify::Tsify;

use super::Editor;
use crate::plan::written::Written;
use crate::syntax::lines::TextRange;
use crate::syntax::span::Span;
use crate::syntax::tree::Node;

#[derive(Debug, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct OutlineItem<'a> {
    pub name: &'a str,
    /// Empty if the step cannot be read.
    pub action: &'a str,
    pub range: TextRange,
    pub name_range: TextRange,
    pub children: Vec<OutlineItem<'a>>,
}

impl<'a> Editor<'a> {
    pub fn outline(&self) -> Vec<OutlineItem<'a>> {
        self.items(&self.files.entry().steps, 0)
    }

    fn items(&self, nodes: &'a [Node<'a>], depth: usize) -> Vec<OutlineItem<'a>> {
        let steps = nodes.iter().map(|node| Written::new(node, depth, self.custom_actions));
        let item = |step: Written<'a>| {
            let (name, body) = (step.span_of("name"), step.node.span);
            let start = if name.start < body.start {
                self.lines.line(self.lines.position(name.start).line).start
            } else {
                body.start
            };
            let end = body.start + body.text(self.files.entry().source).trim_end().len() as u32;
            OutlineItem {
                name: step.name(),
                action: step.node.text_of("action").unwrap_or_default(),
                range: self.lines.range(Span { start, end: end.max(name.end) }),
                name_range: self.lines.range(name),
                children: step.lists().flat_map(|list| self.items(list, depth + 1)).collect(),
            }
        };
        steps.filter(|step| !step.name().is_empty()).map(item).collect()
    }
}
