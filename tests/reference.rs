//! The generated parts of the manual are current. `UPDATE_DOCS=1 cargo test --test reference` rewrites them.

use loop_core::check::rules;
use loop_core::plan::reference;

const START: &str = "<!-- generated: UPDATE_DOCS=1 cargo test --test reference -->\n\n";
const END: &str = "\n<!-- end of generated -->";

fn assert_current(page: &str, generated: &str) {
    let path = format!("{}/docs/{page}", env!("CARGO_MANIFEST_DIR"));
    let text = std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n");
    let (before, rest) = text.split_once(START).unwrap();
    let (written, after) = rest.split_once(END).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(path, [before, START, generated, END, after].concat()).unwrap();
    } else {
        assert!(written == generated, "docs/{page} is out of date");
    }
}

#[test]
fn the_format_page_lists_every_field() {
    assert_current("format.md", &reference::markdown());
}

#[test]
fn the_diagnostics_page_lists_every_code() {
    let entries: Vec<_> = rules::ALL.iter().map(|rule| format!("## `{}`\n\n{}\n", rule.code, rule.about)).collect();
    assert_current("diagnostics.md", &entries.join("\n"));
}
