//! The rules, each with an inline file and its exact diagnostics.

mod names;
mod pasted;
mod warnings;

use loop_core::check::render::{self, CheckResult};
use loop_core::check::{self, Options};
use loop_core::plan;
use loop_core::plan::files::Files;

const OPTIONS: Options = Options {
    custom_actions: &[],
    is_distributed: false,
    compile: &|_, pattern| (pattern == "(").then(|| "unterminated".into()),
};

/// The first file is the entry. `vars` is given for a run.
fn result(texts: &[(&str, &str)], vars: Option<&[String]>) -> CheckResult {
    let files = Files::follow(texts[0].0, plan::parse(texts[0].1), &[], &|path, _| {
        texts.iter().find(|(name, _)| *name == path).map(|(_, text)| plan::parse(text)).ok_or("missing".into())
    });
    render::result(&files, &check::check(&files, &OPTIONS, vars), false)
}

fn lines(result: CheckResult) -> Vec<String> {
    result.diagnostics.iter().map(|it| format!("{:?} {}", it.severity, it.message)).collect()
}

fn file(meta: &str, steps: &str) -> String {
    format!("---\nname: t\n{meta}\n---\n{steps}\n")
}

fn validate(meta: &str, steps: &str) -> Vec<String> {
    lines(result(&[("t.loop", &file(meta, steps))], None))
}

fn run(meta: &str, steps: &str, vars: &[String]) -> Vec<String> {
    lines(result(&[("t.loop", &file(meta, steps))], Some(vars)))
}

const NONE: [&str; 0] = [];
const ASK: &str = "## a\naction: claudeCli\nprompt: p";

#[test]
fn loading_lists_every_error_with_its_place() {
    let steps = "## My Step\naction: Verfy\n## b\naction: verify\n## b\naction: agent\nprompt: p\nretries: two\n## c\naction: each\nitems: x\noutput: tpyo\nsteps:\n- {name: typo, action: log}\n- {action: wait}\n## d\nms: 1";
    assert_eq!(
        check::load(&file("", steps), &OPTIONS).unwrap_err(),
        r#"Invalid .loop file (t):
  - step "My Step": name is not referenceable — use kebab-case, such as "my-step" (line 5, column 4)
  - step "My Step": unknown action "Verfy" — did you mean "verify"? (line 6, column 9)
  - step "b": action "verify" requires "assert" or "prompt" (line 8, column 9)
  - duplicate step name "b" (line 9, column 4)
  - step "b": agent requires a "model", on the step or in the front matter (line 10, column 9)
  - step "b": "retries" must be a whole number, not "two" (line 12, column 10)
  - step "c": "output" names no step or key "tpyo" — did you mean "typo"? (line 16, column 9)
  - step > inline step "typo": action "log" requires "message" or "prompt" (line 18, column 24)
  - step > inline step: must have a "name" field (line 19, column 3)
  - Step "d" must have an "action" field (line 20, column 4)"#
    );
}

#[test]
fn bad_values_are_errors() {
    for (field, message) in [
        ("expect: {contain: z}", r#""expect" has no check named "contain" — did you mean "contains"?"#),
        (
            "expect: [json]",
            r#""expect" must be json, non-empty, or a map of json, nonEmpty, contains, matches or schema, not a list"#,
        ),
        (
            "expect: jsno",
            r#""expect" must be json, non-empty, or a map of json, nonEmpty, contains, matches or schema, not "jsno" — did you mean "json"?"#,
        ),
        ("expect: {matches: '('}", r#""expect" check "matches" is not a valid regular expression (unterminated)"#),
        ("tools:", r#""tools" must be a list of tools, not empty — write [] to allow none"#),
        ("tools: ''", r#""tools" must be a list of tools, not "" — write [] to allow none"#),
        (
            "tools: [Bash(a, b)]",
            r#""tools" has unmatched parentheses in "Bash(a" — in a [list], put a rule that holds a comma in quotes"#,
        ),
        ("maxSteps: 0", r#""maxSteps" must be a whole number from 1, not "0""#),
        ("screenshot: yes", r#""screenshot" must be true or false, not "yes""#),
    ] {
        assert_eq!(validate("", &format!("{ASK}\n{field}")), [format!("Error step \"a\": {message}")]);
    }
    assert_eq!(
        validate("mode: stict", ASK),
        [r#"Error front matter: "mode" must be explore or strict, not "stict" — did you mean "strict"?"#]
    );
}

#[test]
fn a_typo_never_lifts_a_limit_and_other_unknown_fields_warn() {
    for (typo, meant) in [
        ("tool", "tools"),
        ("Tools", "tools"),
        ("allowed-tools", "tools"),
        ("maxStep", "maxSteps"),
        ("max_turns", "maxSteps"),
        ("expects", "expect"),
    ] {
        let expected = format!("Error step \"a\": unknown field \"{typo}\" — did you mean \"{meant}\"?");
        assert_eq!(validate("", &format!("{ASK}\n{typo}: 1")), [expected]);
    }
    for (typo, meant) in [("Mode", "mode"), ("worktre", "worktree")] {
        let expected = format!("Error front matter: unknown field \"{typo}\" — did you mean \"{meant}\"?");
        assert_eq!(validate(&format!("{typo}: x"), ASK), [expected]);
    }
    assert_eq!(
        validate("code: x", &format!("{ASK}\nid: 1\nretrys: 1\nmode: strict")),
        [
            r#"Warning front matter: unknown field "code""#,
            r#"Warning step "a": unknown field "id""#,
            r#"Warning step "a": unknown field "retrys" — did you mean "retries"?"#,
            r#"Warning step "a": unknown field "mode" — it has no effect here; set it in the front matter"#,
        ]
    );
    assert_eq!(
        validate("", &format!("Note: prose\ntools: [Read]\n{ASK}")),
        [
            r###"Error field "tools" comes before the first step — move it into the front matter, or under a "## name" heading"###
        ]
    );
}

#[test]
fn a_ref_with_no_source_warns_until_a_run_lacks_it() {
    let step = "## a\naction: log\nmessage: '{{constructor}} {{github.sha}} {{ other }}'";
    let message = r#"nothing is named "constructor" — declare it under "vars", or pass --var constructor=…"#;
    assert_eq!(validate("", step), [format!("Warning {message}")]);
    assert_eq!(run("", step, &[]), [format!("Error {message}")]);
    assert_eq!(run("", step, &["constructor".into()]), NONE);
    assert_eq!(validate("vars: {constructor: }", step), NONE);
    assert_eq!(
        run("vars: {constructor: }", step, &[]),
        [r#"Error "constructor" has no default — pass --var constructor=…"#]
    );
}

#[test]
fn refs_respect_order_and_scope() {
    let steps = r#"
## early
action: log
message: "{{fan}}"
## both
action: parallel
steps:
  - {name: left, action: set-variable, key: l, value: 1}
  - {name: right, action: log, message: "{{left}}"}
## rows
action: each
items: "{{l}} {{left}}"
as: row
steps: [{name: shared, action: set-variable, key: k, value: "{{row}} {{_index}} {{_total}}"}]
## fan
action: each
items: [a]
concurrency: 2
steps: [{name: lane, action: set-variable, key: item, value: "{{item}}!"}]
## inner
action: subloop
vars: {who: me}
steps: [{name: __proto__, action: set-variable, key: k, value: "{{who}} {{shared}}"}]
## last
action: log
message: "{{__proto__}} {{k.0}} {{row}} {{lane}} {{ rows }} {{early}}""#;
    assert_eq!(
        run("", steps, &[]),
        [
            r#"Error "fan" is not set until later — use it after the step that sets it"#,
            r#"Error "left" is set by another branch of the same parallel — use it after the parallel step"#,
            r#"Error "row" is out of scope here — it is known only inside its each or subloop"#,
            r#"Error "lane" is set inside a concurrent each — use the each step's own output"#,
            r#"Warning the spaces keep "rows" from being filled in — write {{rows}}"#,
            r#"Warning "early" is a step with no output — the ref stays as written"#,
        ]
    );
}

#[test]
fn a_child_file_sees_its_callers_names_and_leaves_its_own() {
    let call = |name: &str, path: &str| format!("## {name}\naction: subloop\nloop: {path}\n");
    let parent = file(
        "vars: {topic: x}",
        &(call("a", "./in/c.loop") + &call("b", "gone.loop") + "## z\naction: log\nmessage: {{made}}"),
    );
    let steps = "## made\naction: set-variable\nkey: k\nvalue: '{{topic}} {{own}} {{nowhere}}'\n";
    let child = file("vars: {own: y}", &(steps.to_owned() + &call("back", "../p.loop")));
    let found = result(&[("p.loop", &parent), ("in/c.loop", &child)], Some(&[])).diagnostics;
    assert_eq!(
        found
            .iter()
            .map(|it| format!("{}:{} {:?} {}", it.file, it.range.start.line, it.severity, it.code))
            .collect::<Vec<_>>(),
        ["p.loop:10 Warning unreadable-loop", "in/c.loop:8 Error unknown-ref", "in/c.loop:11 Warning unreadable-loop"]
    );
}

#[test]
fn a_comment_that_eats_text_warns() {
    let step = |prompt: &str| validate("", &format!("## a\naction: claudeCli\nprompt: {prompt}"));
    assert_eq!(
        step("Fix issue #12 now"),
        [r##"Warning YAML drops "#12 now" as a comment — put the text in quotes: "Fix issue #12 now""##]
    );
    assert!(step("\"Use \"#fff\" here\"")[0].starts_with(r##"Warning YAML drops "#fff\" here\"" as a comment"##));
    for fine in ["Fix it # a comment", "'Fix it' #note", "'Fix it'#note", "|\n  Fix issue #12\n #note"] {
        assert_eq!(step(fine), NONE);
    }
}

#[test]
fn a_server_that_the_allowlist_shuts_out_warns() {
    let warning = [r#"Warning step "a": no rule allows the MCP server "git" — add "mcp__git" to "tools""#];
    assert_eq!(validate("mcp: [git]\nmode: strict", ASK), warning);
    assert_eq!(validate("mcp: [git]", &format!("{ASK}\ntools: mcp__github")), warning);
    assert_eq!(validate("mcp: [git]", &format!("{ASK}\ntools: mcp__git__log")), NONE);
    assert_eq!(validate("mcp: [git]", ASK), NONE);
}

#[test]
fn only_a_run_is_refused_for_what_it_lacks() {
    let step = "## go\naction: navigate\nurl: x";
    assert_eq!(validate("", step), NONE);
    assert_eq!(run("session: browser", step, &[]), NONE);
    assert_eq!(
        run("", step, &[])[0],
        r#"Error step "go": action "navigate" needs a browser — add "session: browser" to the front matter"#
    );
}

#[test]
fn the_report_points_at_the_problem() {
    let text =
        file("", "## gather\naction: claudeCli\nprompt: p\n## b\naction: verify\nassert: \"日 {{gahter}} has five\"");
    assert_eq!(
        result(&[("research.loop", &text.replace('\n', "\r\n"))], Some(&[])).report,
        r#"error[unknown-ref]: nothing is named "gahter"
  --> research.loop:10:14
   |
10 | assert: "日 {{gahter}} has five"
   |               ^^^^^^ did you mean "gather"?
"#
    );
}

#[test]
fn the_report_windows_long_lines_and_hides_control_characters() {
    let filler = "x".repeat(5000);
    let text = file("", &format!("## a\naction: log\nmessage: '{filler}\u{9b}2J {{{{nope}}}} {filler}'"));
    let report = result(&[("\x1b.loop", &text)], None).report;
    assert!(report.len() < 500 && report.contains("x\u{fffd}2J {{nope}} x"), "{report}");
    assert!(!report.contains(['\x1b', '\u{9b}']));
}

#[test]
fn conditions_commands_and_budgets_are_checked_before_the_run() {
    let log = |field: &str| format!("## a\naction: log\nmessage: x\n{field}");
    let shell = |run: &str| format!("## a\naction: shell\nrun: {}", serde_json::json!(run));
    for (front, steps, problem) in [
        ("", log("if: v = 1"), "\"if\" needs \"and\", \"or\" or a comparison here, not \"=\" — compare with =="),
        ("", log("if: '{{v}}'"), "write names without braces"),
        ("", log("if: v matches '('"), "invalid regular expression"),
        ("", log("if:"), "\"if\" must be text"),
        ("", log("if: steps.tset.ok"), "nothing is named \"tset\""),
        ("", log("if: typo.field"), "nothing is named \"typo\""),
        ("", log("timout: 5s"), "did you mean \"timeout\""),
        ("", "## a\naction: while\nuntil: v\nmaxIterations: 0\nloop: b.loop".into(), "must be a whole number from 1"),
        ("", "## a\naction: verify\nassert: x\ntarget: a".into(), "no earlier prompt step is named \"a\""),
        ("", shell("echo $(( {{v}} + 1 ))"), "has {{v}} in arithmetic"),
        ("", shell("cat <<'E'\n{{v}}\nE"), "has {{v}} in a quoted heredoc"),
        ("", shell("echo \"$(case x in x) echo {{v}};; esac)\""), "in a case within parentheses"),
        ("", shell("a[{{v}}]=1"), "has {{v}} in an array subscript"),
        ("", shell("export {{v}}=1"), "has {{v}} in the name of a variable"),
        ("", shell("echo $'{{v}}'"), "has {{v}} inside $' '"),
        ("", shell("print('{{v}}')") + "\nshell: python3", "has {{v}} in a script for \"python3\""),
        ("", shell("#!/usr/bin/env zsh\necho {{v}}"), "has {{v}} in a script for \"zsh\""),
        ("", shell("#!/bin/{{v}}\nls"), "has a #! line that cannot hold a ref"),
        ("", shell("#!/bin/bash\nls") + "\nshell: sh", "has a #! line for \"bash\", but \"shell\" is \"sh\""),
        ("", shell("ls") + "\nshell: '{{v}}'", "\"shell\" cannot hold a ref"),
        ("", shell("ls") + "\nshell: ''", "\"shell\" names no program"),
        ("", shell("echo `echo {{v}}`"), "has {{v}} in backticks"),
        ("budget: {used: 1}", log(""), "did you mean \"usd\""),
        ("budget: 5", log(""), "must be a map of usd, tokens or calls"),
        ("budget: {usd: 1}", "## a\naction: codexCli\nprompt: x".into(), "it reports no cost"),
        ("onSuccess: pr", log(""), "has no worktree to act on"),
    ] {
        let found = run(&format!("vars: {{v: 1}}\n{front}"), &steps, &[]);
        assert!(found.iter().any(|it| it.starts_with("Error") && it.contains(problem)), "{steps}: {found:?}");
    }
}
