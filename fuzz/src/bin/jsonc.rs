//! JSONC as a flow and as a project's settings.

#![no_main]

use loop_core::check::flow;
use loop_core::flow::Skills;
use loop_core::plan::files::Files;
use loop_core::settings::ProjectSettings;
use loop_core::syntax::document::Document;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let _ = ProjectSettings::read("settings.json", text);
    let files = Files::single("a.jsonc", Document::parse_flow(text));
    loop_fuzz::check_and_fix(&files);
    if flow::load(text, Skills::Confined).is_ok() {
        loop_fuzz::describe(&files);
    }
});
