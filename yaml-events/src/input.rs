//! The parser's input, with one change: a comment needs no space after a quote, a bracket or a comma.
//!
//! The YAML spec refuses `value: "hi"# note`, and js-yaml reads it. The parser has no option for this, but it asks its
//! input whether there was a space.

use granit_parser::input::{SkipTabs, WhitespaceResult};
use granit_parser::{BorrowedInput, Input, StrInput};

pub struct LenientInput<'a> {
    text: &'a str,
    inner: StrInput<'a>,
}

impl<'a> LenientInput<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, inner: StrInput::new(text) }
    }
}

macro_rules! forward {
    (&self: $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(#[inline(always)] fn $name(&self, $($argument: $type),*) -> $result { self.inner.$name($($argument),*) })*
    };
    (&mut self: $(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {
        $(#[inline(always)] fn $name(&mut self, $($argument: $type),*) -> $result { self.inner.$name($($argument),*) })*
    };
}

impl Input for LenientInput<'_> {
    fn skip_ws_to_eol_blanks(&mut self, skip_tabs: SkipTabs) -> (usize, WhitespaceResult) {
        let (count, found) = self.inner.skip_ws_to_eol_blanks(skip_tabs);
        let before = || &self.text.as_bytes()[..self.inner.byte_offset().unwrap_or_default()];
        let is_comment = count == 0
            && self.inner.peek() == '#'
            && matches!(before().last(), Some(b'"' | b'\'' | b'[' | b']' | b'{' | b'}' | b','));
        (count, if is_comment { WhitespaceResult::new(false, true) } else { found })
    }

    // All else that `StrInput` defines and the parser calls. The trait's defaults give the same results, slowly.
    forward! { &self:
        fn buflen() -> usize;
        fn bufmaxlen() -> usize;
        fn peek() -> char;
        fn peek_nth(n: usize) -> char;
        fn byte_offset() -> Option<usize>;
        fn slice_bytes(start: usize, end: usize) -> Option<&str>;
        fn next_2_are(a: char, b: char) -> bool;
        fn next_3_are(a: char, b: char, c: char) -> bool;
        fn next_is_document_indicator() -> bool;
        fn next_is_document_start() -> bool;
        fn next_is_document_end() -> bool;
        fn next_is_blank_or_break() -> bool;
        fn next_is_blank_or_breakz() -> bool;
        fn next_is_blank() -> bool;
        fn next_is_break() -> bool;
        fn next_is_breakz() -> bool;
        fn next_is_z() -> bool;
        fn next_is_flow() -> bool;
        fn next_is_digit() -> bool;
        fn next_is_alpha() -> bool;
    }
    forward! { &mut self:
        fn lookahead(count: usize) -> ();
        fn raw_read_ch() -> char;
        fn raw_read_non_breakz_ch() -> Option<char>;
        fn skip() -> ();
        fn skip_n(count: usize) -> ();
        fn skip_while_non_breakz() -> usize;
        fn skip_while_blank() -> usize;
        fn fetch_while_is_alpha(out: &mut String) -> usize;
        fn fetch_while_is_yaml_non_space(out: &mut String) -> usize;
        fn fetch_block_scalar_line(out: &mut String) -> usize;
        fn take_quoted_scalar_ascii_chunk(single: bool) -> &str;
        fn take_quoted_scalar_chunk(single: bool) -> (&str, usize);
        fn fetch_plain_scalar_chunk(out: &mut String, count: usize, in_flow: bool) -> (bool, usize);
        fn skip_plain_scalar_chunk(count: usize, in_flow: bool) -> (bool, usize);
    }
}

impl<'a> BorrowedInput<'a> for LenientInput<'a> {
    #[inline(always)]
    fn slice_borrowed(&self, start: usize, end: usize) -> Option<&'a str> {
        self.inner.slice_borrowed(start, end)
    }
}
