//! A condition, read alone and evaluated.

#![no_main]

use loop_core::syntax::{condition::Condition, span::Span};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if Condition::parse(text, Span::new(0, text.len()), text).is_ok() {
        loop_fuzz::run_with("action: log\nmessage: a\nwhen:", text);
    }
});
