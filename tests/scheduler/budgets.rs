//! Budgets. Each of the fake host's workers costs a dollar.

use loop_core::host::worker::Ending;
use loop_core::host::{Host, RunStatus};
use loop_core::run::Cause;

use crate::{Ran, Test};

const ASK: &str = "{name: ask, action: claudeCli, prompt: x, retries: 3, onError: skip}";

fn each(items: usize, lanes: usize) -> String {
    format!(
        "## e\naction: each\nitems: {:?}\nconcurrency: {lanes}\ncontinueOnError: true\nsteps: [{ASK}]",
        Vec::from_iter(0..items)
    )
}

fn shares(ran: &Ran) -> Vec<f64> {
    ran.host.jobs.borrow().iter().map(|job| job.share.usd.unwrap()).collect()
}

#[test]
fn no_retry_or_skip_gets_past_a_spent_budget() {
    for (budget, spent) in [("usd: 3", "$3"), ("calls: 3", "3 calls")] {
        let ran = Test::default().run(&format!("budget: {{{budget}}}"), &each(9, 1));
        assert_eq!((ran.error(), ran.host.jobs.borrow().len()), (&*format!("the budget of {spent} is spent"), 3));
        assert_eq!((ran.report.failure.unwrap().cause, ran.shared.failed_items.count()), (Cause::Budget, 0));
    }
    assert_eq!(Test::default().run("budget: {usd: 3, calls: 3}", &each(3, 1)).report.status, RunStatus::Completed);
}

#[test]
fn running_workers_never_hold_more_than_is_left() {
    assert_eq!(shares(&Test::default().run("budget: {usd: 3}", &each(3, 1))), [3.0, 2.0, 1.0]);
    assert_eq!(shares(&Test::default().run("budget: {usd: 9, calls: 3}", &each(3, 1))), [4.5, 4.0, 7.0]);
    let ran = Test::default().run("budget: {usd: 128}", &each(200, 64));
    assert_eq!(shares(&ran)[..64], [2.0; 64]);
    assert_eq!((ran.error(), ran.shared.ledger.usage().cost_usd), ("the budget of $128 is spent", 128.0));
}

#[test]
fn a_worker_that_is_running_when_the_budget_is_spent_is_stopped() {
    let late = format!("{{name: late, action: subloop, steps: [{{name: w, action: wait, ms: 500}}, {ASK}]}}");
    let ran = Test::default().run("budget: {usd: 0.5}", &format!("## p\naction: parallel\nsteps: [{ASK}, {late}]"));
    assert_eq!((ran.error(), ran.host.now(), ran.host.jobs.borrow().len()), ("the budget of $0.5 is spent", 1000.0, 2));
}

#[test]
fn a_worker_that_dies_without_reporting_is_charged_its_share() {
    let mut test = Test::default();
    test.host.worker = Some(Box::new(|_, _| (Ending::Failed, "died".into())));
    let ran = test.run("budget: {usd: 5}", &each(2, 1));
    assert_eq!(
        (ran.error(), shares(&ran)),
        ("the budget of $5 is spent, counting the share of a worker that died without reporting", vec![5.0])
    );
}

#[test]
fn a_subloop_file_cannot_have_a_tighter_budget_than_the_run() {
    let call = |parent: &str| {
        let test = Test::default().with_file("/child.loop", "budget: {usd: 2}", &each(9, 1));
        test.run(parent, "## call\naction: subloop\nloop: child.loop")
    };
    assert!(call("").error().contains("has a tighter budget than the run"));
    assert_eq!(call("budget: {usd: 1}").error(), "the budget of $1 is spent");
}

#[test]
fn dollars_alone_do_not_admit_a_worker_that_reports_no_cost() {
    let step = "## s\naction: agent\nmodel: '{{m}}'\nprompt: x";
    let status = |front: &str| Test::default().run(front, step).report.status;
    assert_eq!(status("budget: {usd: 1}\nvars: {m: 'openai:gpt'}"), RunStatus::Failed);
    assert_eq!(status("budget: {usd: 1, calls: 1}\nvars: {m: 'openai:gpt'}"), RunStatus::Completed);
    assert_eq!(status("budget: {usd: 1}\nvars: {m: sonnet}"), RunStatus::Completed);
}
