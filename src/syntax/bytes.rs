//! Comparing and searching short texts. Compiled for size, `==` and `str::find` make several calls before they look at
//! a byte, and a check does little else.

#[inline(always)]
pub fn same(a: &str, b: &str) -> bool {
    a.len() == b.len() && starts_with(a.as_bytes(), b.as_bytes())
}

fn starts_with(text: &[u8], start: &[u8]) -> bool {
    let mut at = 0;
    while at < start.len() && at < text.len() && text[at] == start[at] {
        at += 1;
    }
    at == start.len()
}

/// The offset of the first `wanted` from `at` on.
pub fn find(text: &str, at: usize, wanted: u8) -> Option<usize> {
    find_either(text, at, wanted, wanted)
}

/// The offset of the first CR or LF from `at` on.
pub fn find_line_break(text: &str, at: usize) -> Option<usize> {
    find_either(text, at, b'\n', b'\r')
}

#[inline(always)]
fn find_either(text: &str, mut at: usize, one: u8, other: u8) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    while let Some(word) = text.as_bytes().get(at..).and_then(<[u8]>::first_chunk) {
        // The bytes that are wanted are now zero, and the lowest of those sets the lowest of these bits.
        let word = u64::from_le_bytes(*word);
        let (a, b) = (word ^ (ONES * u64::from(one)), word ^ (ONES * u64::from(other)));
        let zeros = (a.wrapping_sub(ONES) & !a | b.wrapping_sub(ONES) & !b) & (ONES << 7);
        if zeros != 0 {
            return Some(at + zeros.trailing_zeros() as usize / 8);
        }
        at += 8;
    }
    let at = skip(text, at, |byte| byte != one && byte != other);
    (at < text.len()).then_some(at)
}

/// The offset of the first byte from `at` on that does not pass, or the end.
#[inline(always)]
pub fn skip(text: &str, mut at: usize, passes: impl Fn(u8) -> bool) -> usize {
    while at < text.len() && passes(text.as_bytes()[at]) {
        at += 1;
    }
    at
}
