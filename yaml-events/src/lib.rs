//! granit-parser is generic over its input, so it is compiled with the settings of whichever crate names that input.
//! This crate does, and is compiled for speed, while the rest of the engine is compiled for size.

mod input;

use granit_parser::Parser;
pub use granit_parser::{ErrorKind, Event, ScalarStyle, ScanError, Tag};
use input::LenientInput;

pub struct Events<'a>(Box<Parser<'a, LenientInput<'a>>>);

impl<'a> Events<'a> {
    #[inline(never)]
    pub fn new(text: &'a str) -> Self {
        Self(Box::new(Parser::new(LenientInput::new(text))))
    }
}

impl<'a> Iterator for Events<'a> {
    /// With the bytes that the event covers.
    type Item = Result<(Event<'a>, std::ops::Range<usize>), Box<ScanError>>;

    #[inline(never)]
    fn next(&mut self) -> Option<Self::Item> {
        Some(match self.0.next_event()? {
            Ok((event, span)) => Ok((event, span.byte_range().unwrap_or_default())),
            Err(error) => Err(error.into()),
        })
    }
}
