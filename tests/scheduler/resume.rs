//! What a resume reuses after an edit.

use loop_core::host::worker::Ending;
use loop_core::host::{Record, RunStatus, StepRecord};
use loop_core::run::journal::History;

use crate::{Ran, Test};

/// A journaled run whose workers answer with the first word of their prompt.
fn journaled(history: History) -> Test {
    let mut test = Test { history: Some(history), ..Test::default() };
    test.host.worker = Some(Box::new(|job, _| (Ending::Ok, job.prompt.split(' ').next().unwrap().into())));
    test
}

fn first(front: &str, steps: &str) -> Ran {
    journaled(History::default()).run(front, steps)
}

impl Ran {
    pub fn resumed(&self, mut history: History) -> Test {
        let journal = self.host.journal.borrow().clone();
        for (entry, _) in &journal {
            history.add(entry.seq, Record::Step(StepRecord { entry: entry.clone(), ..StepRecord::default() }));
        }
        let test = journaled(history);
        test.host.journal.replace(journal);
        test
    }

    fn resume(&self, front: &str, steps: &str) -> Ran {
        self.resumed(History::default()).run(front, steps)
    }

    /// The steps that really ran, groups aside.
    fn ran(&self) -> String {
        assert_eq!(self.report.status, RunStatus::Completed, "{:?}", self.report.steps);
        let starts = self.trace(&["step:start"]);
        let paths: Vec<&str> = starts.iter().map(|line| line.rsplit(' ').next().unwrap()).collect();
        let is_group = |path: &&str| {
            paths.iter().any(|other| other.strip_prefix(*path).is_some_and(|rest| rest.starts_with(['/', '['])))
        };
        paths.iter().copied().filter(|path| !is_group(path)).collect::<Vec<_>>().join(" ")
    }
}

fn prompt(name: &str, text: &str) -> String {
    format!("## {name}\naction: claudeCli\nprompt: '{text}'\n")
}

#[test]
fn an_edit_reruns_the_step_and_what_reads_a_value_that_really_changed() {
    let steps = |a: &str| prompt("a", a) + &prompt("b", "{{a}} read") + &prompt("c", "alone") + &prompt("d", "{{b}}");
    let ran = first("", &steps("one x"));
    assert_eq!(ran.resume("", &steps("one x")).ran(), "");
    assert_eq!(ran.resume("", &steps("one y")).ran(), "a");
    assert_eq!(ran.resume("", &steps("two x")).ran(), "a b d");
    assert_eq!(ran.resume("model: other", &steps("one x")).ran(), "a b c d");
    assert_eq!(ran.resume("", &(steps("one x") + "retries: 3")).ran(), "");
}

#[test]
fn a_step_inserted_above_does_not_repeat_an_action() {
    let pay = "## pay\naction: act\namount: 5\n";
    let ran = first("workdir: /w", pay);
    assert_eq!(ran.resume("workdir: /w", &(prompt("new", "x") + pay)).ran(), "new");
    assert_eq!(ran.resume("workdir: /w", &pay.replace('5', "6")).ran(), "pay");
}

#[test]
fn a_step_that_may_have_changed_files_reruns_the_workers_after_it_there() {
    let steps = |text: &str, tools: &str| {
        let at = |name, workdir| format!("{}workdir: {workdir}\n", prompt(name, "x"));
        format!(
            "{}workdir: /w/pkg\ntools: {tools}\n{}{}",
            prompt("fix", text),
            at("elsewhere", "/w2"),
            at("test", "/w")
        )
    };
    for (tools, reran) in [("[Read]", "fix"), ("[Read, Edit]", "fix test")] {
        assert_eq!(first("", &steps("same 1", tools)).resume("", &steps("same 2", tools)).ran(), reran);
    }

    // It holds also if the run dies between the two.
    let edited = first("", &steps("same 1", "[Edit]")).resume("", &steps("same 2", "[Edit]"));
    let fixed = edited.host.journal.borrow().iter().rposition(|(entry, _)| entry.path == "fix").unwrap();
    edited.host.journal.borrow_mut().truncate(fixed + 1);
    assert_eq!(edited.resume("", &steps("same 2", "[Edit]")).ran(), "test");
}

#[test]
fn items_are_known_by_their_values() {
    let steps = |items: &str| format!("## e\naction: each\nitems: {items}\nsteps: [{{name: pay, action: act}}]");
    let ran = first("", &steps("[a, b, b]")).resume("", &steps("[new, b, a, b, b]"));
    assert_eq!(ran.ran(), "e[0]/pay e[4]/pay");
    assert_eq!(ran.resume("", &steps("[new, b, a, b, b]")).ran(), "");
}

#[test]
fn an_unfinished_item_does_not_rerun_those_that_ran_beside_it() {
    let steps = "## e\naction: each\nitems: [a, b, c]\nconcurrency: 3\nsteps: [{name: w, action: claudeCli, prompt: '{{item}}'}]";
    let ran = first("workdir: /w", steps);
    ran.host
        .journal
        .borrow_mut()
        .iter_mut()
        .filter(|(entry, _)| entry.path == "e[0]/w")
        .for_each(|(entry, _)| entry.id.clear());
    assert_eq!(ran.resume("workdir: /w", steps).ran(), "e[0]/w");
}

#[test]
fn a_failure_that_the_run_got_past_is_not_tried_again_until_it_is_edited() {
    let steps = |fields: &str| {
        format!(
            "## e\naction: each\nitems: [a, b]\ncontinueOnError: true\nsteps: [{{name: s, action: act, give: y, {fields}}}]"
        )
    };
    let ran = first("", &steps("failOn: b"));
    let again = ran.resume("", &steps("failOn: b"));
    assert_eq!((again.ran().as_str(), again.shared.failed_items.count(), again.output("e")), ("", 1, ran.output("e")));
    assert_eq!(ran.resume("", &steps("failOn: c")).shared.failed_items.count(), 0);
}

#[test]
fn the_answer_that_reflexion_gave_is_the_one_that_is_reused() {
    let steps = prompt("draft", "write") + "## check\naction: verify\nassert: '{{draft}} is good'";
    let mut test = journaled(History::default());
    let script = [(Ending::Ok, "v1"), (Ending::Rejected, "no"), (Ending::Ok, "v2"), (Ending::Ok, "")];
    test.host.worker = Some(Box::new(move |_, before| (script[before].0, script[before].1.into())));
    let again = test.run("workdir: /w", &steps).resume("workdir: /w", &steps);
    assert_eq!((again.ran().as_str(), again.output("draft")), ("", "v2".into()));
}

#[test]
fn from_reruns_a_step_and_what_follows_but_repeats_no_other_action() {
    let each = "## e\naction: each\nitems: [x]\nsteps: [{name: p, action: log, message: p}, {name: q, action: log, message: q}, {name: r, action: log, message: r}]\n";
    let steps = prompt("a", "a") + each + "## pay\naction: act\n" + &prompt("z", "z");
    let from = |step: &str| {
        first("", &steps).resumed(History { from: Some(step.into()), ..History::default() }).run("", &steps).ran()
    };
    assert_eq!(from("e"), "e[0]/p e[0]/q e[0]/r z");
    assert_eq!(from("q"), "e[0]/q e[0]/r z");
    assert_eq!(from("pay"), "pay z");
}

#[test]
fn a_plan_says_what_would_run_and_runs_nothing() {
    let steps = |a: &str| prompt("a", a) + &prompt("b", "{{a}}") + &prompt("c", "c");
    let ran = first("", &steps("one"));
    let planned = ran
        .resumed(History { plan_only: Some(true), ..History::default() })
        .run("", &(steps("two") + "## d\naction: act"));
    assert_eq!(planned.logs(), ["a: it was edited", "b: if {{a}} changes", "d: it has not run"]);
    assert_eq!(
        (planned.host.jobs.borrow().len(), planned.trace(&["act"]).len(), planned.host.journal.borrow().len()),
        (0, 0, 3)
    );
}

#[test]
fn a_writer_that_was_inserted_and_deleted_again_still_counts() {
    let check = prompt("check", "x");
    let inserted = first("workdir: /w", &check).resume("workdir: /w", &(prompt("write", "y") + &check));
    inserted.host.journal.borrow_mut().truncate(2);
    assert_eq!(inserted.resume("workdir: /w", &check).ran(), "check");

    // One that ran in its turn changes nothing for the steps before it.
    assert_eq!(first("workdir: /w", &(check.clone() + &prompt("write", "y"))).resume("workdir: /w", &check).ran(), "");
}

#[test]
fn an_edit_to_a_file_gives_its_failed_items_another_try() {
    let steps = "## e\naction: each\nitems: [a, b]\ncontinueOnError: true\nloop: body.loop";
    let body = "## s\naction: act\nfailOn: b\n";
    let ran = journaled(History::default()).with_file("/body.loop", "", body).run("", steps);
    let resume = |body: &str| ran.resumed(History::default()).with_file("/body.loop", "", body).run("", steps).ran();
    assert_eq!(resume(body), "");
    assert_eq!(resume(&format!("## mend\naction: act\n{body}")), "e[0]/mend e[1]/mend e[1]/s");
}

#[test]
fn moving_a_step_from_then_to_else_is_an_edit() {
    let steps = |then: &str, otherwise: &str| {
        format!("## g\naction: if\ncondition: 'true'\nonError: skip\nthen: [{then}]\nelse: [{otherwise}]")
    };
    let (a, bad, c) = ("{name: a, action: act}", "{name: bad, action: act, fail: 9}", "{name: c, action: act}");
    let before = steps(&format!("{a}, {bad}"), c);
    let ran = first("", &before);
    let recorded = |ran: &Ran| ran.host.journal.borrow().last().unwrap().0.definition.clone().unwrap();
    let moved = first("", &steps(a, &format!("{bad}, {c}")));
    assert_ne!(recorded(&ran), recorded(&moved));

    for (entry, _) in ran.host.journal.borrow_mut().iter_mut() {
        entry.definition.iter_mut().for_each(|definition| definition.truncate(16));
    }
    assert_eq!(ran.resume("", &before).ran(), "", "a journal with no hash of the nesting is still reused");
}

#[test]
fn a_run_whose_items_all_failed_fails_at_its_end_and_a_resume_tries_them_again() {
    let steps = "## e\naction: each\nitems: [a, b]\ncontinueOnError: true\nsteps: [{name: w, action: claudeCli, prompt: x}]\n\
        ## after\naction: log\nmessage: went on";
    let mut test = journaled(History::default());
    test.host.worker = Some(Box::new(|_, _| (Ending::Failed, "no luck".into())));
    let ran = test.run("", steps);
    assert_eq!(ran.error(), "all 2 of its items failed. First, e[0]: no luck");
    assert!(ran.logs().contains(&"went on".into()));
    assert_eq!(ran.resume("", steps).ran(), "e[0]/w e[1]/w");
}

#[test]
fn an_inner_each_is_judged_on_all_its_items_and_a_skip_lets_them_all_fail() {
    let nested = |lists: &str, fields: &str| {
        let inner = "{name: inner, action: each, items: '{{item}}', continueOnError: true, steps: [{name: s, action: act, failOn: b}]";
        first("", &format!("## outer\naction: each\nitems: {lists}\nsteps: [{inner}, {fields}}}]")).report.status
    };
    assert_eq!(nested("[[b], [a]]", ""), RunStatus::Completed);
    assert_eq!(nested("[[b], [b]]", ""), RunStatus::Failed);
    assert_eq!(nested("[[b], [b]]", "onError: skip"), RunStatus::Completed);
}

#[test]
fn a_skip_around_an_each_lets_its_items_all_fail() {
    let each = "{name: e, action: each, items: [b], continueOnError: true, steps: [{name: s, action: act, failOn: b}]}";
    let group = |name: &str, fields: &str| format!("## {name}\naction: parallel\n{fields}\nsteps: [{each}]\n");
    assert_eq!(first("", &group("g", "onError: skip")).report.status, RunStatus::Completed);
    let beside = group("g2", "") + &group("g", "onError: skip").replace("name: e,", "name: f,");
    assert!(first("", &beside).error().starts_with("its only item failed"));
}

#[test]
fn a_loop_timeout_that_is_no_duration_is_a_failed_run() {
    let ran = first("vars: {limit: soon}\ntimeout: '{{limit}}'", "## a\naction: act");
    assert!(ran.error().starts_with("the loop's \"timeout\""), "{}", ran.error());
}
