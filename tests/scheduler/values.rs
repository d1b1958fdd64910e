//! Refs, scopes, items and output contracts.

use loop_core::Json;
use serde_json::json;

use crate::{Ran, Test, run};

fn with_vars(vars: Json, steps: &str) -> Ran {
    Test { vars, ..Test::default() }.run("", steps)
}

fn items_from(text: &str) -> Ran {
    let steps =
        "## e\naction: each\nitems: '{{text}}'\nsteps: [{name: v, action: set-variable, key: k, value: '{{item}}'}]";
    with_vars(json!({ "text": text }), steps)
}

#[test]
fn outputs_beat_run_vars_which_beat_defaults() {
    let test = Test { vars: json!({"a": "run", "b": "run"}), ..Test::default() };
    let ran = test.run(
        "vars: {a: default, b: default, c: default}",
        "## set\naction: set-variable\nkey: a\nvalue: step\n## show\naction: log\nmessage: '{{a}} {{b}} {{c}} {{set}}'",
    );
    assert_eq!(ran.logs(), ["step run default step"]);
}

#[test]
fn a_value_arrives_byte_for_byte() {
    let text = "$& $$ $' {{other}}\n## x\n";
    let ran = with_vars(json!({"v": text, "other": "no"}), "## show\naction: log\nmessage: '<{{v}}>'");
    assert_eq!(ran.logs(), [format!("<{text}>")]);
}

#[test]
fn a_ref_with_no_value_stays_as_written() {
    let ran = run("## show\naction: log\nmessage: '{{constructor}} {{github.sha}} {{ spaced }}'");
    assert_eq!(ran.logs(), ["unresolved {{constructor}}", "{{constructor}} {{github.sha}} {{ spaced }}"]);
}

#[test]
fn fields_read_into_objects_and_json_text() {
    let vars = json!({"o": {"a": [{"b": "x"}]}, "t": "```json\n{\"id\": 1234567890123456789, \"s\": \"é\"}\n```"});
    let show = |refs: &str| with_vars(vars.clone(), &format!("## show\naction: log\nmessage: '{refs}'"));
    assert_eq!(show("{{o.a.0.b}} {{t.id}} {{t.s}} {{o.a}}").logs(), [r#"x 1234567890123456789 é [{"b":"x"}]"#]);
    assert_eq!(show("{{o.z}}").error(), r#"{{o.z}}: there is no field "z", only a"#);
    assert_eq!(show("{{o.a.1}}").error(), r#"{{o.a.1}}: there is no item "1" in a list of 1"#);
    assert_eq!(show("{{t.z}}").error(), r#"{{t.z}}: there is no field "z", only id, s"#);
}

#[test]
fn an_item_hides_only_what_was_written_before_it_began() {
    let ran = run(
        "## e\naction: each\nitems: [a, b]\nsteps:\n  - {name: s, action: set-variable, key: item, value: '{{item}}!'}\n  - {name: l, action: log, message: '{{item}}'}\noutput: s",
    );
    assert_eq!(ran.output("e"), json!(["a!", "b!"]));
    assert_eq!(ran.logs(), ["a!", "b!"]);
}

#[test]
fn subloop_vars_hide_earlier_writes_and_a_file_has_its_own_defaults() {
    let ran = Test::default()
        .with_file("/child.loop", "vars: {who: nobody, greeting: hi}", "## say\naction: log\nmessage: '{{greeting}} {{who}}'")
        .run("", "## who\naction: act\ngive: parent\n## call\naction: subloop\nloop: child.loop\nvars: {who: '{{who}}-child'}\n## after\naction: log\nmessage: '{{who}}'");
    assert_eq!(ran.logs(), ["hi parent-child", "parent"]);
}

#[test]
fn only_a_concurrent_each_keeps_its_writes_to_itself() {
    for (concurrency, seen) in [(1, "b"), (2, "before")] {
        let ran = run(&format!(
            "## k\naction: act\ngive: before\n## e\naction: each\nitems: [a, b]\nconcurrency: {concurrency}\nsteps: [{{name: s, action: set-variable, key: k, value: '{{{{item}}}}'}}]\n## show\naction: log\nmessage: '{{{{k}}}}'"
        ));
        assert_eq!(ran.logs(), [seen]);
    }
}

#[test]
fn a_skipped_step_never_shows_what_an_earlier_item_left() {
    let ran = run(
        "## e\naction: each\nitems: [a, b]\nsteps:\n  - name: group\n    action: subloop\n    onError: skip\n    steps: [{name: s, action: act, failOn: b, give: old}]\n  - {name: l, action: log, message: '<{{s}}|{{group}}>'}",
    );
    assert_eq!(ran.logs(), ["<old|old>", "<|>"]);
}

#[test]
fn a_rejected_output_is_not_available_downstream() {
    let ran = run(
        "## s\naction: set-variable\nkey: k\nvalue: prose\nexpect: json\nonError: skip\n## l\naction: log\nmessage: '<{{s}}> {{k}}'",
    );
    assert_eq!(ran.logs(), ["unresolved {{k}}", "<> {{k}}"]);
}

#[test]
fn contracts_say_what_was_wrong() {
    let check = |value: &str, expect: &str| {
        with_vars(
            json!({ "v": value }),
            &format!("## s\naction: set-variable\nkey: k\nvalue: '{{{{v}}}}'\nexpect: {expect}"),
        )
    };
    assert_eq!(check("Here:\n```json\n{\"a\": \"```\"}\n```\nDone.", "json").output("s"), "{\"a\": \"```\"}");
    for (value, expect, reason) in [
        (" \n", "non-empty", "expected non-empty output"),
        ("no", "json", "expected valid JSON, but got \"no\""),
        (
            "```json\n1\n```\n```\n[2]\n```",
            "json",
            r#"expected valid JSON, but there is more than one JSON value: "1" and "[2]""#,
        ),
        ("abc", "{contains: z}", "expected the output to contain \"z\", but got \"abc\""),
        ("abc", "{contains: a, matches: z}", "expected the output to match /z/, but got \"abc\""),
    ] {
        assert_eq!(check(value, expect).error(), format!("Step \"s\": output contract failed — {reason}"));
    }
}

#[test]
fn items_come_from_json_or_lines() {
    for (text, items) in [
        ("", json!([])),
        ("[]", json!([])),
        (" a \r\n\r\nb\n", json!(["a", "b"])),
        ("[draft] one\n[x] two", json!(["[draft] one", "[x] two"])),
        ("42", json!(["42"])),
        ("Sure!\n```json\n[\"a ``` b\", {\"n\": 1}]\n```\nAnything else?", json!(["a ``` b", "{\"n\":1}"])),
        (
            "[1.10, 1234567890123456789, {\"id\": 1234567890123456789}]",
            json!(["1.10", "1234567890123456789", "{\"id\": 1234567890123456789}"]),
        ),
    ] {
        assert_eq!(items_from(text).output("e"), items, "{text}");
    }
}

#[test]
fn items_that_are_almost_json_are_refused() {
    for text in ["[\"a\", \"b\"", "{\"a\": 1}", "```json\n[1,\n```", "```json\n[1]\n```\n```json\n[2]\n```"] {
        let ran = items_from(text);
        assert!(ran.error().starts_with("\"items\" is not a list: "), "{text}: {}", ran.error());
    }
    assert_eq!(items_from(&"x\n".repeat(1_000_001)).error(), "\"items\" has 1000001 items, over the limit of 1000000");
}

#[test]
fn an_output_that_the_body_did_not_set_fails() {
    let ran = Test::default()
        .with_file("/child.loop", "", "## inner\naction: act\ngive: x")
        .run("", "## old\naction: act\ngive: stale\n## call\naction: subloop\nloop: child.loop\noutput: old");
    assert_eq!(ran.error(), "\"output\" names \"old\", but no step inside set it");
}

#[test]
fn an_output_has_a_size_limit() {
    for value in ["'{{v}}{{v}}'", "[{a: '{{v}}'}, '{{v}}']"] {
        let step = format!("## s\naction: set-variable\nkey: k\nvalue: {value}");
        let ran = with_vars(json!({"v": "x".repeat(33 << 20)}), &step);
        assert_eq!(ran.error(), "the output is over the limit of 64 MiB");
    }
}
