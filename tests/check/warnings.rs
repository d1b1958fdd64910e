//! Warnings: each where it is deserved, and not in the nearest case where it is not.

use loop_core::check::fix;
use loop_core::plan;

use super::*;

pub fn codes(meta: &str, steps: &str) -> Vec<&'static str> {
    result(&[("t.loop", &file(meta, steps))], None).diagnostics.iter().map(|it| it.code).collect()
}

pub fn fixed(meta: &str, steps: &str) -> String {
    fix::all(&Files::single("", plan::parse(&file(meta, steps))), &OPTIONS, None).text
}

const LOG: &str = "## say\naction: log\nmessage: ";

#[test]
fn a_var_is_used_by_any_ref_condition_or_callee() {
    assert_eq!(
        validate("vars: {a: 1, b: null, c: 1, d: 1}\nmodel: '{{c}}'", &format!("{LOG}x\nif: d > 1")),
        [
            r#"Warning the var "a" is never used — use it as {{a}}, or remove it"#,
            r#"Warning the var "b" is never used — use it as {{b}}, or remove it"#
        ]
    );
    let call = "## s\naction: subloop\nloop: c.loop\nvars: {who: me, extra: 1}";
    let child = file("vars: {who: you}", &format!("{LOG}'{{{{who}}}} {{{{a}}}}'"));
    let found = lines(result(&[("t.loop", &file("vars: {a: 1}", call)), ("c.loop", &child)], None));
    assert_eq!(found, [r#"Warning the var "extra" is never used — use it as {{extra}}, or remove it"#]);
    assert_eq!(codes("vars: {a: 1}", call), ["unreadable-loop"]);
    assert_eq!(codes("vars: {a: 1}", &format!("{LOG}[")), ["syntax"]);
}

#[test]
fn a_misspelt_tool_is_mended_where_it_stands() {
    assert_eq!(codes("tools: [Read, mcp__x, 'Bash(npm test:*)', Task]", ASK), NONE);
    let tools = |list| format!("{ASK}\ntools: {list}");
    assert_eq!(
        fixed("", &tools("ReadMcpResourceTool, Red shell(ls:*)")),
        file("", &tools("ReadMcpResourceTool, Read Bash(ls:*)"))
    );
    assert_eq!(
        validate("tools: [Browse]", ASK),
        [
            r#"Warning unknown tool "Browse" — the usual tools are Read, Grep, Glob, Edit, Write, Bash, WebFetch, WebSearch"#
        ]
    );
}

#[test]
fn yaml_that_changes_text_is_pointed_out() {
    for text in ["Do these\n  - one\n  - two", "\"Do\n  1. one\"", ">\n  Do\n  - one", r#""in C:\new""#, r#""\bword""#]
    {
        assert_eq!(codes("", &format!("{LOG}{text}")), ["changed-text"], "{text}");
    }
    for text in [
        "|\n  Do\n  - one",
        "|-\n  \"\\b\n  - a",
        ">\n  Do\n    - one",
        "One\n  long line",
        r#""a\nb\\begin""#,
        r"'C:\new'",
        "Do\n\n  - one",
    ] {
        assert_eq!(codes("", &format!("{LOG}{text}")), NONE, "{text}");
    }
    assert_eq!(
        fixed("", &format!("{LOG}Do\n  - one\n\n  - two")),
        file("", &format!("{LOG}|\n  Do\n  - one\n\n  - two"))
    );
    let run = |script| codes("", &format!("## s\naction: shell\nrun: {script}"));
    assert_eq!(run("npm ci\n  npm test"), ["changed-text"]);
    assert_eq!([run("npm ci &&\n  npm test"), run("npm test\n  --silent"), run(">\n  git add\n  file")], [NONE; 3]);
}

#[test]
fn curly_quotes_around_a_value_are_pointed_out() {
    let of = |text| codes("", &format!("{LOG}{text}"));
    assert_eq!([of("“hello”"), of("‘hello’")], [["changed-text"]; 2]);
    assert_eq!([of("'“hello”'"), of("say “hello”"), of("|-\n  “hello”")], [NONE; 3]);
}

#[test]
fn a_judge_is_told_when_reflexion_cannot_reach() {
    let judge = "## v\naction: verify\nassert: '{{a}} is right'";
    let apart = format!("{ASK}\n{LOG}x\n{judge}");
    assert_eq!(
        validate("", &apart),
        [r#"Warning step "v": a rejection will not give "a" a second try — add "target: a""#]
    );
    assert_eq!(fixed("", &apart), file("", &apart.replace("action: verify", "target: a\naction: verify")));
    let nested = format!("{ASK}\n## p\naction: parallel\nsteps:\n- {{name: v, action: verify, assert: '{{{{a}}}}'}}");
    assert_eq!(codes("", &nested), ["unreachable-reflexion"]);
    assert_eq!(codes("", &format!("{ASK}\n{judge}")), NONE);
    assert_eq!(codes("reflexion: false", &apart), NONE);
    assert_eq!(codes("", &format!("{apart}\nreflexion: false")), NONE);
    assert_eq!(codes("", "## v\naction: verify\nassert: the sky is blue"), NONE);
}

#[test]
fn a_command_and_a_worker_in_different_directories_are_one_warning() {
    let test = "## test\naction: shell\nrun: npm test";
    assert_eq!(codes("", &format!("{ASK}\n{test}\n## again\naction: shell\nrun: ls")), ["split-directories"]);
    assert_eq!(codes("", &format!("{test}\n{ASK}\nworkdir: repo")), ["split-directories"]);
    for (meta, more) in [("workdir: repo", ""), ("worktree: true", ""), ("", "tools: []"), ("", "workdir: .")] {
        assert_eq!(codes(meta, &format!("{test}\n{ASK}\n{more}")), NONE, "{meta}{more}");
    }
    assert_eq!(codes("", &format!("{test}\n## v\naction: verify\nassert: '{{{{test}}}} is green'")), NONE);
}

#[test]
fn a_secret_is_found_and_never_shown() {
    let key = ["ghp", "_a1B2c3D4e5F6g7H8i9J0k1L2m3"].concat();
    let server = |value: &str| format!("mcp: {{x: {{url: u, headers: {{Authorization: '{value}'}}}}}}\ncolor: red");
    for (meta, secret) in [(server(&format!("Bearer {key}")), &key[4..]), (server("hunter2hunter2"), "nter2hunter2")] {
        let found = result(&[("t.loop", &file(&meta, ASK))], None);
        assert_eq!(found.diagnostics.iter().map(|it| it.code).collect::<Vec<_>>(), ["secret", "unknown-field"]);
        assert!(found.report.contains("****") && !format!("{found:?}").contains(secret), "{}", found.report);
    }
    assert_eq!(codes("", &format!("{LOG}|\n  -----BEGIN PRIVATE {}-----\n  {}", "KEY", "MIIE".repeat(9))), ["secret"]);
    for before in 0..45 {
        assert_eq!(codes("", &format!("{LOG}é{} {key} x{key}", "a".repeat(before))), ["secret"]);
    }
    let typo = result(&[("t.loop", &file("", &format!("{LOG}use #{key}")))], None);
    assert!(typo.diagnostics.len() == 2 && !typo.report.contains(&key[4..]), "{}", typo.report);
    for value in ["${TOKEN}", "Bearer {{token}}", "your-token-here", "sk-learn-pipeline-settings"] {
        assert_eq!(codes(&server(value), ASK), ["unknown-field"], "{value}");
    }
}

#[test]
fn web_content_is_followed_to_an_unconfined_worker() {
    let read = "## read\naction: claudeCli\ntools: [WebFetch]\nprompt: p";
    let act =
        "## all\naction: each\nitems: '{{kept}}'\nsteps:\n- {name: act, action: claudeCli, prompt: 'Do {{item}}'}";
    let keep = "## keep\naction: set-variable\nkey: kept\nvalue: ['{{read}}']";
    assert_eq!(
        validate("", &format!("{read}\n{keep}\n{act}")),
        [
            r#"Warning step "act" has no allowlist, and {{item}} holds what "read" read on the web — give it a "tools" list with only what it needs"#
        ]
    );
    assert_eq!(codes("", &format!("{read}\n{keep}\n{act}\ntools: [Edit]")), NONE);
    assert_eq!(codes("mode: strict", &format!("{read}\n{keep}\n{act}")), NONE);
    assert_eq!(codes("", &format!("{read}\n{}\n{act}", keep.replace("{{read}}", "x"))), NONE);
    assert_eq!(codes("", &format!("{read}\n## v\naction: verify\nassert: '{{{{read}}}} is short'")), NONE);
    assert_eq!(
        codes("workdir: .", &format!("## read\naction: shell\nrun: gh issue view 1\n{keep}\n{act}")),
        ["untrusted-input"]
    );
    assert_eq!(codes("session: browser", &format!("{ASK}\n## b\naction: codexCli\nprompt: p")), ["untrusted-input"]);

    let (main, child) =
        (file("", &format!("{read}\n## s\naction: subloop\nloop: c.loop")), file("", &format!("{ASK} {{{{read}}}}")));
    let found = result(&[("t.loop", &main), ("c.loop", &child)], None).diagnostics;
    assert_eq!(found.iter().map(|it| (&*it.file, it.code)).collect::<Vec<_>>(), [("c.loop", "untrusted-input")]);
}

#[test]
fn a_comment_silences_warnings_in_its_section_and_no_error() {
    let (hush, bad) = (
        "# loop-sdk: ignore unknown-field, unknown-ref because we can",
        "action: log\nmessage: '{{nope}}'\ncolor: red",
    );
    assert_eq!(codes(hush, &format!("## a\n{bad}\n## b\n{bad}")), NONE);
    for steps in [
        format!("## a\n{bad} {hush}\n## b\n{bad}"),
        format!("{hush}\n## a\n{bad}\n## b\n{bad}"),
        format!("## b\n{bad}\n\n{hush}\n## a\n{bad}"),
    ] {
        let found = validate("", &steps);
        assert!(found.len() == 2 && found[1].contains("step \"b\""), "{steps}: {found:?}");
    }
    assert_eq!(run(hush, &format!("## a\n{bad}"), &[]).len(), 1);
    assert_eq!(
        validate("# loop-sdk: ignore unused-vars", ASK),
        [r#"Warning no warning has the code "unused-vars" — did you mean "unused-var"?"#]
    );
}

#[test]
fn a_ref_is_mended_only_to_a_name_in_scope_that_is_no_mere_sibling_of_it() {
    let steps =
        |name| format!("## gather\naction: shell\nrun: ls\n{LOG}'{{{{{name}}}}}'\n## later\naction: shell\nrun: ls");
    assert_eq!(fixed("", &steps("gahter")), file("", &steps("gather")));
    for name in ["latre", "gathers", "gather2"] {
        assert_eq!(fixed("", &steps(name)), file("", &steps(name)));
    }
}

#[test]
fn a_fix_that_could_do_harm_is_not_offered() {
    let shell = |rest| format!("## s\naction: shell\nrun: {rest}");
    for (meta, steps) in [
        ("", shell("npm test\nonError: stop")),
        ("tools: [Git, Push, Test, ssh]", ASK.into()),
        ("", "## s\naction: tag\nmessage: v1".into()),
        ("vars: {report: r}", format!("{LOG}'{{{{report}}}} {{{{repo}}}}'")),
        ("", shell("git clean -fd\n  build/")),
        ("model: haiku #cheap", ASK.into()),
        ("", format!("{ASK}\nprompt2: more")),
        ("", format!("{ASK}\nexpect: {{contains: a, contain: b}}")),
        ("budget: {calls: 1, call: 2}", ASK.into()),
        ("", format!("{LOG}Review: this\n  and that")),
        ("", format!("{LOG}Review: this # for now")),
        ("vars: {build: x}", "## Build!\naction: shell\nrun: make {{build}}".into()),
        ("", format!("## Run Tests\naction: shell\nrun: make\n{LOG}'{{{{Run Tests}}}}'")),
    ] {
        assert_ne!(codes(meta, &steps), NONE, "{meta} {steps}");
        assert_eq!(fixed(meta, &steps), file(meta, &steps));
    }
    for (before, after) in [("Fix #12", "\"Fix #12\""), ("Note: this\nretries: 1", "\"Note: this\"\nretries: 1")] {
        assert_eq!(fixed("", &format!("{LOG}{before}")), file("", &format!("{LOG}{after}")));
    }
}

#[test]
fn web_content_is_followed_through_branches_rounds_and_the_last_result() {
    let act = |name| format!("{{name: act, action: claudeCli, prompt: 'Do {{{{{name}}}}}'}}");
    let page = |run| format!("{{name: page, action: shell, run: '{run}'}}");
    let (fetch, local, obey) = (page("curl example.com"), page("cat a.md"), act("page"));
    let found = |group: &str, steps: &[&str]| {
        let steps = format!("## all\naction: {group}\nsteps: [{}]\n{LOG}'{{{{page}}}}'", steps.join(", "));
        codes("workdir: .\nvars: {page: none}", &steps)
    };
    let branches = format!("{{name: pick, action: if, condition: page, then: [{fetch}], else: [{local}]}}");
    let reader = "{name: page, action: claudeCli, prompt: p, tools: ['Bash(gh issue view:*)']}";
    for steps in [[&*fetch, &act("lastResult.output")], [&branches, &obey], [reader, &obey]] {
        assert_eq!(found("subloop", &steps), ["untrusted-input"], "{steps:?}");
    }
    assert_eq!(found("while\nuntil: page\nmaxIterations: 2", &[&obey, &fetch]), ["untrusted-input"]);
    assert_eq!(found("while\nuntil: page\nmaxIterations: 2", &[&fetch, &obey]), ["untrusted-input"]);
    for steps in [[&*obey, &fetch], [&fetch, &act("lastResult.success")], [&page("gh pr create --fill"), &obey]] {
        assert_eq!(found("subloop", &steps), NONE, "{steps:?}");
    }
}

#[test]
fn a_pipeline_that_is_likely_to_surprise_is_pointed_out() {
    let step = |script: &str| format!("## s\naction: shell\nrun: |\n  {}", script.replace('\n', "\n  "));
    for script in [
        "grep TODO a | wc -l",
        "n=$(git grep x | wc -l)",
        "if diff a b | grep x; then :; fi",
        "git log | head -1",
        "npm test | grep -iq pass",
    ] {
        assert_eq!(codes("", &step(script)), ["fragile-pipe"], "{script}");
    }
    for script in [
        "ls | grep x",
        "grep a b | grep -v c",
        "grep a b | wc -l || true",
        "git diff | wc -l",
        "echo \"$x\" | grep -q y",
        "echo 'grep a | head' # grep a | head",
        "case a in grep|head) ;; esac",
        "set +o pipefail\ngrep a b | wc -l",
        "#!/bin/sh\ngrep a b | head",
    ] {
        assert_eq!(codes("", &step(script)), NONE, "{script}");
    }
    let vars = "vars: {v: 1}";
    assert_eq!(
        fixed(vars, &step("grep {{v}} a\ngrep {{v}} a | sort | head -1")),
        file(vars, &step("grep {{v}} a\n(grep {{v}} a || test $? = 1) | sort | head -1"))
    );
}
