//! Files as people write them, read into the tree.

use loop_core::Json;
use loop_core::plan;
use loop_core::syntax::document::Document;
use loop_core::syntax::file_path::resolve;
use loop_core::syntax::lines::{Lines, Position};
use loop_core::syntax::span::Span;
use loop_core::syntax::template::{Part, Template};
use serde_json::json;

fn data(text: &str) -> Json {
    let document = plan::parse(text);
    assert_eq!(document.problems, [], "{text}");
    json!([document.meta.to_json(), document.steps.iter().map(|step| step.to_json()).collect::<Json>()])
}

fn value(yaml: &str) -> Json {
    data(&format!("---\nname: t\n---\n## s\n{yaml}\n"))[1][0]["v"].take()
}

fn problems(text: &str) -> Vec<String> {
    let lines = Lines::new(text);
    let located = |problem: &loop_core::syntax::problem::Problem| {
        let Position { line, column, .. } = lines.position(problem.span.start);
        format!("{line}:{column} {problem}")
    };
    plan::parse(text).problems.iter().map(located).collect()
}

#[test]
fn untidy_files_read_as_the_clean_one() {
    let clean = "---\nname: t\n---\n## a\naction: log\nmessage: hi\n## b\naction: log\nmessage: |\n  x\n  y\n";
    let prose = "# Title\n\nNote: some prose.\n<!--\n## old\naction: log\n-->\n```\n## example\n```\n## a";
    for untidy in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replacen('\n', "\r", 5),
        format!("\n \n{}", clean.replace("---\n", " ---  \n\n")),
        clean.replace("## a", prose),
        clean.replace("## b", "\n---\n\n## b") + "---\n",
        clean.replace("## b", "  ---\n##  b \t"),
        clean.trim_end().into(),
    ] {
        assert_eq!(data(&untidy), data(clean), "{untidy}");
    }
}

#[test]
fn rules_and_headings_inside_a_block_scalar_are_text() {
    let file = "---\nname: t\nd: |\n  ---\n---\n## a\nv: |\n  ## b\n  ---\n";
    assert_eq!(data(file), json!([{"name": "t", "d": "---\n"}, [{"name": "a", "v": "## b\n---\n"}]]));
}

#[test]
fn values_are_those_of_js_yaml() {
    assert_eq!(
        value("v: [no, True, ~, 007, 0x1f, 0o17, 1e3, 1_000, '1', !!str 2, -.5]"),
        json!(["no", true, null, 7, 31, 15, 1000, "1_000", "1", "2", "-.5"])
    );
    assert_eq!(value("v: \"one\ntwo\""), json!("one two"));
    assert_eq!(value("v: [a,\nb]"), json!(["a", "b"]));
    assert_eq!(
        value("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nv: {x: 0, <<: [*a, *b]}"),
        json!({"x": 0, "y": 1, "z": 2})
    );
}

#[test]
fn a_comment_needs_no_space_after_a_quote_or_a_bracket() {
    for (yaml, expected) in [
        ("v: \"hi\"# note", json!("hi")),
        ("v: 'hi'#note", json!("hi")),
        ("v: [a]# note", json!(["a"])),
        ("v: {a: 1}#note", json!({"a": 1})),
        ("v: [#one\n  a,#two\n  \"b\"#three\n]", json!(["a", "b"])),
        ("v:\n  - \"a\"# note\n  - b", json!(["a", "b"])),
        ("v: {{x}}# note", json!("{{x}}")),
        ("v: a\"b\"#c [d]#e", json!("a\"b\"#c [d]#e")),
        ("v: |\n  \"a\"# text", json!("\"a\"# text\n")),
    ] {
        assert_eq!(value(yaml), expected, "{yaml}");
    }
    let refusal = |yaml: &str| problems(&format!("---\nname: t\n---\n## a\n{yaml}\n")).concat();
    assert!(refusal("v: {{url}}#top").ends_with("put the text in quotes: \"{{url}}#top\""));
    assert!(refusal("v: |# Title\n  text").contains("invalid YAML"));
}

#[test]
fn an_unquoted_ref_is_the_ref() {
    assert_eq!(value("v: {{x}}"), json!("{{x}}"));
    assert_eq!(value("v: {{a.b}} # why"), json!("{{a.b}}"));
    assert_eq!(value("v: [{{x}}, {k: {{y}}}]"), json!(["{{x}}", {"k": "{{y}}"}]));
}

#[test]
fn yaml_errors_are_located_in_the_file_and_later_sections_are_read() {
    let file = "---\nname: t\n---\n## a\nprompt: {{x}} and more\n## b\nprompt: 😀 Do: this\n## c\nk: 1\nk: 2\n## d\n## e\nv: &a [*a]\n";
    assert_eq!(
        problems(file),
        [
            "5:15 invalid YAML: while parsing a block mapping, did not find expected key — put the text in quotes: \"{{x}} and more\"",
            "7:14 invalid YAML: mapping values are not allowed in this context — put the text in quotes: \"😀 Do: this\"",
            "10:1 duplicate key \"k\"",
            "11:4 Step \"d\" has no configuration",
            "13:8 an alias cannot stand inside its own anchor",
        ]
    );
}

#[test]
fn nothing_is_silently_cut_off() {
    assert_eq!(problems("---\nname: t\n---\n## a\nv: 1\0\ntools: []"), ["5:5 a NUL character is not allowed"]);
    assert_eq!(
        problems("---\nname: t\n---\n## a\nv: 1\n---\ntools: []"),
        ["7:1 a \"## name\" heading must come before this"]
    );
}

#[test]
fn an_invisible_cause_is_named() {
    assert!(problems("---\nname: t\n---\n## a\nk: 1\nv:\u{a0}x\n")[0].contains("no-break space"));
    let help = |yaml: &str| problems(&format!("---\nname: t\n---\n## a\n{yaml}\n")).concat();
    assert!(help("k:\u{a0}1\n\nv: x").contains("the line above has a no-break space"));
    assert!(help("k: 1\nv:\u{3000}x").contains("this line has an unusual space (U+3000)"));
}

#[test]
fn a_code_fence_from_a_chat_is_named() {
    let step = "---\nname: t\n---\n## a\naction: log\nmessage: |\n  hi\n";
    for fenced in
        [format!("```yaml\n{step}```\n"), format!("{step}```\n"), step.replace("## a", "## a\n```yaml") + "```"]
    {
        assert!(matches!(&problems(&fenced)[..], [one] if one.contains("Markdown code fence")), "{fenced}");
    }
    assert!(Document::parse_flow("```json\n{}\n```").problems[0].to_string().contains("Markdown code fence"));
}

#[test]
fn limits_are_named() {
    let refusal = |yaml: String| problems(&format!("---\nname: t\n---\n## a\n{yaml}")).concat();
    let nest = |depth: usize, inner: &str| format!("{}{inner}{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(refusal(format!("v: {}", nest(127, "x"))), "");
    for yaml in [
        format!("v: {}", nest(128, "x")),
        format!("v: {}", nest(100_000, "x")),
        format!("a: &a {}\nb: {}", nest(100, "x"), nest(100, "*a")),
    ] {
        assert!(refusal(yaml).ends_with("nested past the limit of 128 levels"));
    }
    let doubling: String = (1..40).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let long_text = format!("a: &a {}\nb: [{}]", "x".repeat(1 << 20), "*a, ".repeat(100));
    for yaml in [format!("a0: &a0 x\n{doubling}"), long_text] {
        assert!(refusal(yaml).ends_with("past the limit of 1000000 nodes"));
    }
    assert!(refusal("#".repeat(16 << 20)).ends_with("larger than the limit of 16 MiB"));
}

#[test]
fn templates_split_once_and_point_into_the_file() {
    let source = "\"\\t{{'{{a}}'}} {{a}} {{ a }} {{{b.0}}} {{a..b}} {{\"";
    let text = "\t{{'{{a}}'}} {{a}} {{ a }} {{{b.0}}} {{a..b}} {{";
    let shown = |part: &Part| match part {
        Part::Text(text) => text.to_string(),
        Part::Ref(it) => format!("{it} at {:?}", it.span.range()),
    };
    let parts: Vec<_> = Template::parse(text, Span::new(0, source.len()), source).parts.iter().map(shown).collect();
    assert_eq!(parts, ["\t{{a}} ", "{{a}} at 15..20", " {{ a }} {", "{{b.0}} at 30..37", "} {{a..b}} {{"]);
}

#[test]
fn loop_paths_are_relative_to_the_file_that_names_them() {
    for (from, relative, expected) in [
        ("a.loop", "./b.loop", "b.loop"),
        ("x/a.loop", "../../b.loop", "../b.loop"),
        ("/x/a.loop", "../../y//b.loop", "/y/b.loop"),
        ("x/a.loop", "/b.loop", "/b.loop"),
        ("C:\\x\\a.loop", "..\\y\\b.loop", "C:/y/b.loop"),
        ("\\\\host\\share\\a.loop", "b.loop", "//host/share/b.loop"),
    ] {
        assert_eq!(resolve(from, relative), expected);
    }
}
