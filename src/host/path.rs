use std::fmt;

use serde::{Serialize, Serializer};

/// A step's address in a run, such as `review[17]/check`.
#[derive(Clone, Copy)]
pub struct Path<'a> {
    parent: Option<&'a Path<'a>>,
    last: Segment<'a>,
    /// How many steps it names.
    depth: usize,
}

#[derive(Clone, Copy)]
enum Segment<'a> {
    Step(&'a str),
    Item(usize),
}

impl<'a> Path<'a> {
    pub fn root(prefix: &'a str, depth: usize) -> Self {
        Self { parent: None, last: Segment::Step(prefix), depth }
    }

    pub fn step(&'a self, name: &'a str) -> Self {
        if name.is_empty() {
            return *self;
        }
        Self { parent: (self.depth > 0).then_some(self), last: Segment::Step(name), depth: self.depth + 1 }
    }

    /// Another step of the same list.
    pub fn sibling(&self, name: &'a str) -> Self {
        Self { last: Segment::Step(name), ..*self }
    }

    /// The path of the list that this step is in.
    pub fn list(&self) -> Self {
        self.parent.copied().unwrap_or(Self::root("", 0))
    }

    pub fn item(&'a self, index: usize) -> Self {
        Self { parent: Some(self), last: Segment::Item(index), depth: self.depth }
    }

    /// `review/check` for `review[17]/check`.
    pub fn without_indexes(&self) -> String {
        let parent = self.parent.map(Self::without_indexes);
        match (parent, self.last) {
            (Some(parent), Segment::Step(name)) => format!("{parent}/{name}"),
            (parent, Segment::Item(_)) => parent.unwrap_or_default(),
            // The root is the whole path of the JS step that called the scheduler.
            (None, Segment::Step(name)) => name.split(['[', ']']).step_by(2).collect(),
        }
    }

    pub fn depth(&self) -> usize {
        self.depth
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.parent, self.last) {
            (Some(parent), Segment::Step(name)) => write!(f, "{parent}/{name}"),
            (Some(parent), Segment::Item(index)) => write!(f, "{parent}[{index}]"),
            (None, Segment::Step(name)) => f.write_str(name),
            (None, Segment::Item(index)) => write!(f, "[{index}]"),
        }
    }
}

impl Serialize for Path<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
