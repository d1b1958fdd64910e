//! Markdown pasted under `prompt: |` with no indentation.

use super::warnings::{codes, fixed};
use super::*;

const TEXTS: [&str; 8] = [
    "# Task\n\nReview it: all of it.\n\n## Steps\n\n1. Read\n   - this\n2. Write\n\n## Output format\n\n- a\n- b\n\nOutput: JSON only",
    "## Context\nWe ship.\n\n## notes\nBe brief.\n\n---\n\n| a | b |\n|---|---|\n> quoted",
    "Write a loop like:\n\n```yaml\n## build\naction: shell\ntools: [Bash]\n```\n\nThen stop.",
    "~~~\nname: x\n~~~",
    "Goal: speed\nContext: none",
    "# Title\n\n## Rules\nTone: formal\n\n## Example\ninput: a\nnote: b",
    "An open fence:\n```sh\nls",
    "- one\n- two: 2\n\t- tabbed",
];

const NEXT: &str = "\n\n---\n\n# A note\n## Check\naction: verify\nassert: |\n  {{ask}} is good";

fn indented(text: &str, spaces: usize) -> String {
    let line = |line: &str| if line.is_empty() { String::new() } else { " ".repeat(spaces) + line };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn it_is_one_error_and_the_fix_indents_the_text_alone() {
    let top = "## ask\naction: claudeCli\nprompt: |\n";
    let nested = "## ask\naction: subloop\nsteps:\n  - name: in\n    action: claudeCli\n    prompt: |-\n";
    for text in TEXTS {
        for (head, spaces, tail) in [
            (top, 2, String::new()),
            (top, 2, NEXT.to_owned()),
            (top, 2, format!("\ntools:\n- Read\nretries: 1{NEXT}")),
            (nested, 6, "\n    tools: []\n  - name: more\n    action: log\n    message: |\n      hi".into()),
        ] {
            let whole = |text: &str| format!("{head}{text}{tail}");
            let right = whole(&indented(text, spaces));
            assert_eq!(codes("", &right), NONE, "{right}");
            // An editor indents the first line of a paste, and no other.
            let first_only = (!text.starts_with(['G', '~'])).then(|| " ".repeat(spaces) + text);
            for wrong in first_only.iter().map(|text| whole(text)).chain([whole(text)]) {
                let found = validate("", &wrong);
                assert!(matches!(&found[..], [one] if one.contains("is not indented")), "{wrong}\n{found:#?}");
                assert_eq!(fixed("", &wrong), file("", &right), "{wrong}");
            }
        }
    }
}

#[test]
fn the_error_says_which_lines() {
    let text = file("", "## ask\naction: claudeCli\nprompt: |\n\n# Task\n\n## Steps\n- a\n\n## b\naction: lgo");
    let found = result(&[("t.loop", &text)], None).diagnostics;
    assert_eq!(
        (found[0].range.start.line, &*found[0].message, &*found[0].fix.as_ref().unwrap().title),
        (
            9,
            r#"the text under "prompt: |" is not indented — indent the 4 lines from here on, so that YAML reads all of it as text"#,
            "Indent it"
        )
    );
    assert_eq!(found.iter().map(|it| it.code).collect::<Vec<_>>(), ["syntax", "unknown-action"]);
}

#[test]
fn each_block_gets_its_own_error() {
    let steps = |a: &str, b: &str| format!("## ask\naction: agent\nmodel: m\nsystem: |\n{a}\nprompt: |\n{b}{NEXT}");
    let meta = |text: &str| format!("description: |\n{text}\nmode: strict");
    let [a, b, c] = [TEXTS[0], TEXTS[2], TEXTS[7]];
    assert_eq!(codes(&meta(c), &steps(a, b)), ["syntax"; 3]);
    assert_eq!(fixed(&meta(c), &steps(a, b)), file(&meta(&indented(c, 2)), &steps(&indented(a, 2), &indented(b, 2))));
}

#[test]
fn other_slips_after_a_block_keep_their_own_errors() {
    for rest in [
        "## b",
        "## b\nsome words",
        "## Other\nms: 1\nacton: wait\n## c\naction: lgo",
        "  more\n## Notes\nSome words.",
        "Retries: 3\nmodel: a: b",
        "retries: 1\nsome words",
    ] {
        let found = validate("", &format!("## a\naction: claudeCli\nprompt: |\n  text\n{rest}"));
        assert!(!found.is_empty() && !found.concat().contains("not indented"), "{rest}: {found:?}");
    }
    assert_eq!(validate("", "## a\naction: log\nmessage: |\n# none\nretries: 1"), NONE);
}

#[test]
fn no_fix_turns_a_limit_into_text() {
    for rest in ["tools [Read]", "tools:[Read]", "Tools: [Read]", "tools: [Read]\n\n## Notes\nSome words."] {
        let steps = format!("## a\naction: claudeCli\nprompt: |\nDo it.\n{rest}");
        assert_eq!(codes("", &steps), ["syntax"]);
        assert_eq!(fixed("", &steps), file("", &steps));
    }
}

/// Each block once searched all that followed it, which took minutes here.
#[test]
fn many_blocks_are_searched_once() {
    let steps = format!("## a\naction: claudeCli\n{}", "Notes: |\n  a: b\n".repeat(50_000));
    assert_eq!(plan::parse(&file("", &steps)).problems[0].message, r#"duplicate key "Notes""#);
}
