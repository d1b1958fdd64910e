//! A template, read alone and rendered as a prompt and as a command.

#![no_main]

use loop_core::syntax::{script::Script, span::Span, template::Template};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let template = Template::parse(text, Span::new(0, text.len()), text);
    assert!(template.refs().all(|it| text.get(it.span.range()).is_some()));
    let _ = Script::parse(&template, Span::default(), None).map(|script| script.launch());
    loop_fuzz::run_with("action: claudeCli\nprompt:", text);
    loop_fuzz::run_with("action: shell\nrun:", text);
});
