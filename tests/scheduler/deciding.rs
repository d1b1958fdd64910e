//! Conditions, `if`, `while`, commands and time limits.

use loop_core::host::{Host, RunStatus, StepStatus};
use loop_core::run::Cause;
use serde_json::json;

use crate::{Ran, Test, run};

fn decide(condition: &str) -> Ran {
    let vars = json!({
        "ten": "10", "n": 9, "id": "1234567890123456789", "no": "false", "zero": 0, "empty": "", "none": [], "list": ["a", 2],
        "text": "an error\n", "code": "x or true", "json": "{\"a\": {\"b\": null, \"c\": 1.50}}",
    });
    Test { vars, ..Test::default() }.run("", &format!("## s\naction: log\nmessage: held\nif: {}", json!(condition)))
}

#[test]
fn conditions_read_values_as_data() {
    let holding = [
        "ten > n",
        "ten == 10.0",
        "n <= 9 && n >= 9",
        "id != 1234567890123456788",
        "list contains 2",
        "text contains 'error'",
        "text matches \"error\"",
        "not no and !zero and not empty and not none",
        "json.a.b == null",
        "json.a.c == 1.5",
        "no == false",
        "n == 1 or n == 9 and ten == 10",
        "code == 'x or true'",
        "true or json.missing",
        "not (n < 3)",
        "'it\\'s' contains \"'\"",
    ];
    for condition in holding {
        assert_eq!(decide(condition).logs(), ["held"], "{condition}");
    }
    for condition in
        ["ten < n", "list contains 'b'", "(n == 1 or n == 9) and ten == 11", "null", "empty == null", "'1e3' == '1000'"]
    {
        assert_eq!(decide(condition).report.steps[0].status, StepStatus::Skipped, "{condition}");
    }
    assert_eq!(decide("typo").logs(), ["unresolved {{typo}}"]);
    assert_eq!(decide("text > 3").error(), r#"cannot tell which is larger, "an error\n" or "3": both must be numbers"#);
}

const UNTIL_GREEN: &str = "## green
action: while
until: steps.test.ok
maxIterations: 3
steps:
  - {name: test, action: shell, run: 'below {{needed}}', allowFailure: true}
  - {name: fix, if: not steps.test.ok, action: claudeCli, prompt: '{{_index}} {{steps.test.exitCode}} {{steps.test.stderr}}'}
  - {name: say, action: log, message: '<{{fix}}>'}";

#[test]
fn a_while_succeeds_on_its_last_round_and_fails_past_it() {
    let ran = Test::default().run("vars: {needed: 3}", UNTIL_GREEN);
    let prompts: Vec<String> = ran.host.jobs.borrow().iter().map(|job| job.prompt.clone()).collect();
    assert_eq!((ran.report.status, prompts), (RunStatus::Completed, vec!["0 2 call 1".into(), "1 2 call 2".into()]));
    assert_eq!(ran.logs(), ["<done>", "<done>", "<>"]);
    let ran = Test::default().run("vars: {needed: 4}", UNTIL_GREEN);
    assert_eq!(ran.error(), "it used up maxIterations (3), and the condition still asks for more");
}

#[test]
fn a_condition_is_checked_before_each_round() {
    let rounds = |condition: &str| {
        run(&format!(
            "## w\naction: while\ncondition: {condition}\nmaxIterations: 2\nsteps: [{{name: s, action: shell, run: below 2, allowFailure: true}}]"
        ))
    };
    assert_eq!((rounds("false").output("w"), rounds("false").output("s")), (json!(""), json!("")));
    assert_eq!(rounds("not steps.s.ok").host.now(), 2000.0);
    assert_eq!(rounds("_index < 3").report.status, RunStatus::Failed);
}

#[test]
fn a_branch_that_is_not_taken_leaves_nothing_from_an_earlier_item() {
    let ran = run("## e
action: each
items: [a, b]
steps:
  - name: pick
    action: if
    condition: item == 'a'
    then: [{name: first, action: act, give: 1}]
    else: [{name: second, action: act, give: 2}]
  - {name: say, action: log, message: '{{pick}}|{{first}}|{{second}}|{{steps.first.ok}}'}");
    assert_eq!(ran.logs(), ["1|1||true", "2||2|false"]);
}

#[test]
fn later_steps_can_tell_how_a_step_ended() {
    let say = "\n## say\naction: log\nmessage: '{{lastResult.success}} {{steps.s.ok}} {{steps.s.error}} <{{lastResult.output}}>'";
    for (step, said) in [
        ("action: act", "true true  <>"),
        ("action: act\nfail: 1\nonError: skip", "false false s broke <>"),
        (
            "action: shell\nrun: below 9\nallowFailure: true",
            "false false the command exited with code 2\nstdout: below 9\nstderr: call 1 <below 9>",
        ),
        ("action: shell\nrun: below 2\nretries: 1", "true true  <below 2>"),
    ] {
        assert_eq!(run(&format!("## s\n{step}{say}")).logs(), [said]);
    }
    assert_eq!(
        run("## s\naction: shell\nrun: below 9").error(),
        "the command exited with code 2\nstdout: below 9\nstderr: call 1"
    );
}

#[test]
fn a_time_limit_stops_each_try_of_any_step() {
    for step in [
        "action: act\nms: 5000",
        "action: shell\nrun: x\nallowFailure: true",
        "action: claudeCli\nprompt: x",
        "action: each\nitems: [1, 2]\ncontinueOnError: true\nsteps: [{name: w, action: wait, ms: 400}]",
    ] {
        let ran = run(&format!("## s\n{step}\ntimeout: 500\nretries: 1"));
        assert_eq!(
            (ran.error().lines().next(), ran.host.now()),
            (Some("the step timed out after 500 ms"), 1000.0),
            "{step}"
        );
    }
    assert_eq!(run("## s\naction: wait\nms: 10\ntimeout: 1h").host.now(), 10.0);
}

#[test]
fn nothing_gets_past_the_time_limit_of_the_loop() {
    let ran = Test::default()
        .run("timeout: 1m", "## s\naction: wait\nms: 1h\nretries: 9\nonError: skip\n## next\naction: log\nmessage: x");
    assert_eq!((ran.error(), ran.host.now(), ran.logs().len()), ("the loop timed out after 1 min", 60e3, 0));
    assert_eq!(ran.report.failure.unwrap().cause, Cause::Budget);
}

#[test]
fn each_item_starts_its_while_afresh() {
    let ran = run("## e
action: each
items: [a, b, c]
steps: [{name: w, action: while, condition: not steps.s.ok and not s, maxIterations: 2, steps: [{name: s, action: shell, run: '{{item}}'}]}]");
    assert_eq!(ran.output("e"), json!(["a", "b", "c"]));
}

#[test]
fn a_group_that_failed_is_the_last_result() {
    let group =
        "## g\naction: subloop\nonError: skip\nsteps: [{name: a, action: act}, {name: b, action: act, fail: 1}]";
    assert_eq!(run(&format!("{group}\n## say\naction: log\nmessage: '{{{{lastResult.success}}}}'")).logs(), ["false"]);
}
