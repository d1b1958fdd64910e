/// A range of bytes in a file. Empty at 0 for things that no file holds, such as a step built in JS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: u32,
    pub end: u32,
}
