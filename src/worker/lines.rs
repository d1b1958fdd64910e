//! Bytes to JSON messages, one a line.

use crate::{Json, limits};

/// Room for an output of the largest size, with its escapes.
const LINE_BYTES: usize = 2 * limits::OUTPUT_BYTES;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

pub struct TooLong;

impl Lines {
    /// Takes a piece that holds no newline, except at its end. Gives the line, if that completes one.
    pub fn push(&mut self, piece: &[u8]) -> Result<Option<Vec<u8>>, TooLong> {
        if self.partial.len() + piece.len() > LINE_BYTES {
            self.partial = Vec::new();
            return Err(TooLong);
        }
        self.partial.extend_from_slice(piece);
        Ok(piece.ends_with(b"\n").then(|| std::mem::take(&mut self.partial)))
    }
}

pub fn too_large(worker: &str) -> String {
    format!("{worker}'s output is past the limit of {} MiB", limits::OUTPUT_BYTES >> 20)
}

pub fn parse(mut line: Vec<u8>) -> Option<Json> {
    mend_surrogates(&mut line);
    serde_json::from_str(&String::from_utf8_lossy(&line)).ok()
}

/// JavaScript writes half a surrogate pair as an escape, which no Rust string can hold.
fn mend_surrogates(line: &mut [u8]) {
    let half = |line: &[u8], at: usize| match line.get(at..at + 6)? {
        [b'\\', b'u', b'd' | b'D', digit, ..] => char::from(*digit).to_digit(16).filter(|&n| n >= 8).map(|n| n < 12),
        _ => None,
    };
    let mut at = 0;
    while let Some(offset) = line.get(at..).and_then(|rest| rest.iter().position(|&byte| byte == b'\\')) {
        at += offset;
        match (half(line, at), half(line, at + 6)) {
            (Some(true), Some(false)) => at += 6,
            (Some(_), _) => line[at..at + 6].copy_from_slice(b"\\ufffd"),
            (None, _) => {}
        }
        at += 2;
    }
}

pub fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Json) -> &[Json] {
    value.as_array().map_or(&[], Vec::as_slice)
}
