//! Retries, skips, concurrency and cancellation.

use loop_core::host::{Host, RunStatus, StepStatus};
use serde_json::json;

use crate::{Test, run};

#[test]
fn backoff_spaces_the_retries() {
    for (backoff, hours) in [("flat", [0, 1, 2, 3]), ("linear", [0, 1, 3, 6]), ("exponential", [0, 1, 3, 7])] {
        let ran =
            run(&format!("## a\naction: act\nfail: 3\ngive: x\nretries: 3\nretryDelay: 1h\nretryBackoff: {backoff}"));
        assert_eq!(ran.trace(&["act"]), hours.map(|hour| format!("{} act a", hour * 3_600_000)));
        assert_eq!(ran.output("a"), "x");
    }
}

#[test]
fn a_failure_stops_the_run_and_names_the_innermost_step() {
    let ran = run(
        "## outer\naction: each\nitems: [a, b, c]\nsteps: [{name: inner, action: act, failOn: b}]\n## next\naction: act",
    );
    assert_eq!(ran.error(), "outer[1]/inner broke");
    assert_eq!(ran.report.failure.as_ref().unwrap().path.as_deref(), Some("outer[1]/inner"));
    assert_eq!(ran.trace(&["act"]), ["0 act outer[0]/inner", "0 act outer[1]/inner"]);
    assert_eq!(ran.report.steps.len(), 1);
}

#[test]
fn retries_and_skips_hold_at_every_depth() {
    let inner = "steps:\n  - {name: flaky, action: act, fail: 2, retries: 2}\n  - {name: broken, action: act, fail: 9, onError: skip}";
    for group in ["subloop", "parallel", "each\nitems: [x]", "each\nitems: [x]\nconcurrency: 2"] {
        let ran = run(&format!("## group\naction: {group}\n{inner}"));
        assert_eq!(ran.report.status, RunStatus::Completed, "{group}");
        assert_eq!(ran.trace(&["step:retry"]).len(), 2, "{group}");
        assert_eq!(ran.trace(&["step:skip"]).len(), 1, "{group}");
    }
}

#[test]
fn a_failed_branch_aborts_and_awaits_the_others_before_the_retry() {
    let ran = run(
        "## p\naction: parallel\nretries: 1\nsteps:\n  - {name: slow, action: act, ms: 50, give: s}\n  - {name: bad, action: act, ms: 10, fail: 1}",
    );
    assert_eq!(
        ran.trace(&["act", "aborted", "step:retry"]),
        ["0 act p/slow", "0 act p/bad", "10 aborted p/slow", "10 step:retry p", "10 act p/slow", "10 act p/bad"]
    );
    assert_eq!(ran.output("slow"), "s");
}

#[test]
fn an_aborted_branch_is_neither_retried_nor_skipped() {
    let ran = run(
        "## p\naction: parallel\nsteps:\n  - {name: slow, action: act, ms: 50, retries: 5, onError: skip}\n  - {name: bad, action: act, ms: 10, fail: 1}",
    );
    assert_eq!(ran.error(), "p/bad broke");
    assert_eq!(ran.trace(&["step:retry", "step:skip"]), [""; 0]);
}

#[test]
fn lanes_take_the_next_item_as_they_free_up_and_results_keep_their_order() {
    let ran = run(
        "## e\naction: each\nitems: [30, 10, 10, 5]\nconcurrency: 2\nsteps:\n  - {name: w, action: wait, ms: '{{item}}'}\n  - {name: v, action: set-variable, key: k, value: '{{_index}}/{{_total}}'}",
    );
    assert_eq!(
        ran.trace(&["item:complete"]),
        ["10 item:complete e[1]", "20 item:complete e[2]", "25 item:complete e[3]", "30 item:complete e[0]"]
    );
    assert_eq!(ran.output("e"), json!(["0/4", "1/4", "2/4", "3/4"]));
}

#[test]
fn failed_items_are_null_and_counted() {
    let ran = run(
        "## e\naction: each\nitems: [a, b, c]\ncontinueOnError: true\nsteps: [{name: s, action: act, failOn: b, give: y}]",
    );
    assert_eq!(ran.output("e"), json!(["y", null, "y"]));
    assert_eq!(ran.shared.failed_items.count(), 1);
}

#[test]
fn a_cancel_stops_everything_at_once_whatever_would_recover() {
    for steps in [
        "action: wait\nms: 30d\nonError: skip",
        "action: claudeCli\nprompt: x\nretries: 3",
        "action: act\nfail: 9\nretries: 3\nretryDelay: 1h\nonError: skip",
        "action: each\nitems: [1, 2, 3]\ncontinueOnError: true\nsteps: [{name: s, action: act, ms: 400}]",
        "action: each\nitems: [1, 2, 3]\nconcurrency: 2\ncontinueOnError: true\nsteps: [{name: s, action: act, ms: 900}]",
    ] {
        let mut test = Test::default();
        test.host.cancel_at = Some(500.0);
        let ran = test.run("", &format!("## a\n{steps}\n## after\naction: log\nmessage: reached"));
        assert_eq!((ran.report.status, ran.host.now()), (RunStatus::Cancelled, 500.0), "{steps}");
        assert_eq!((ran.logs().len(), ran.shared.failed_items.count()), (0, 0), "{steps}");
        assert_eq!(ran.report.steps[0].status, StepStatus::Error);
    }
}

#[test]
fn waits_last_as_written() {
    for (ms, expected) in [("0", 0.0), ("5s", 5e3), ("'{{n}}'", 7.0), ("30d", 2_592e6)] {
        assert_eq!(Test::default().run("vars: {n: 7}", &format!("## w\naction: wait\nms: {ms}")).host.now(), expected);
    }
    assert_eq!(run("## w\naction: wait").host.now(), 1000.0);
    let ran = Test::default().run("vars: {n: soon}", "## w\naction: wait\nms: '{{n}}'");
    assert!(ran.error().starts_with("\"ms\" must be milliseconds"), "{}", ran.error());
}

#[test]
fn files_are_relative_to_the_file_that_names_them() {
    let ran = Test::default()
        .with_file("/lib/a.loop", "", "## b\naction: sub\nloop: ./b.loop")
        .with_file("/lib/b.loop", "", "## v\naction: act\ngive: deep")
        .run("", "## a\naction: subloop\nloop: lib/a.loop");
    assert_eq!(ran.output("a"), "deep");
}

#[test]
fn cycles_and_runaway_depth_fail_the_step() {
    let call = |to: &str| format!("## s\naction: subloop\nloop: {to}.loop");
    let ran = Test::default().with_file("/a.loop", "", &call("./main")).run("", &call("a"));
    assert_eq!(ran.error(), "subloop cycle detected: /main.loop → /a.loop → /main.loop");

    let chain = |length: usize| {
        let links = (1..length)
            .fold(Test::default(), |test, n| test.with_file(&format!("/{n}.loop"), "", &call(&(n + 1).to_string())));
        links.with_file(&format!("/{length}.loop"), "", "## end\naction: act\ngive: end").run("", &call("1"))
    };
    assert_eq!(chain(50).output("s"), "end");
    assert_eq!(chain(51).error(), "max subloop depth (50) exceeded");
}
