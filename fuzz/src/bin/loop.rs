//! A `.loop` file through the checks, the fixes, `describe` and the editor's answers.

#![no_main]

use loop_core::plan;
use loop_core::editor::{self, Editor};
use loop_core::plan::files::Files;
use loop_fuzz::{OPTIONS, check_and_fix, describe};

/// The text stands for `b.loop` too, so that it can call a file, and that file itself.
fn files(text: &str) -> Files<'_> {
    Files::follow("a.loop", plan::parse(text), &[], &|path, _| match path {
        "b.loop" => Ok(plan::parse(text)),
        _ => Err("no such file".into()),
    })
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let all = files(text);
    check_and_fix(&all);
    let loads = loop_core::check::load(text, &OPTIONS).is_ok();
    match loop_core::check::parse(text) {
        Ok(document) => describe(&Files::single("a.loop", document)),
        Err(_) => assert!(!loads),
    }

    editor::highlight(text);
    let editor = Editor::new(&all, &[]);
    editor.outline();
    // The cursor is at the end, and at a place that moves with every edit.
    for offset in [text.len(), text.bytes().map(usize::from).sum::<usize>() % (text.len() + 1)] {
        let at = editor.lines.byte(offset);
        let _ = (editor.hover(at), editor.definition(at), editor.rename(at, "renamed"));
        editor::complete(text, at, &[], &|text, then| then(&files(text)), &mut |_| {});
    }
});
