//! The jobs that worker steps turn into, and reflexion.

use loop_core::host::RunStatus;
use loop_core::host::worker::{Ending, Role, WorkerJob};
use loop_core::plan::tools::STRICT_DEFAULT;
use loop_core::run::Cause;
use serde_json::json;

use crate::{Ran, Test};

const DRAFT_AND_CHECK: &str =
    "## draft\naction: claudeCli\nprompt: write\n## check\naction: verify\nassert: '{{draft}} is good'";

fn scripted(script: &'static [(Ending, &'static str)]) -> Test {
    let mut test = Test::default();
    test.host.worker = Some(Box::new(|_, before| (script[before].0, script[before].1.into())));
    test
}

fn jobs<T>(ran: &Ran, part: impl Fn(&WorkerJob) -> T) -> Vec<T> {
    ran.host.jobs.borrow().iter().map(part).collect()
}

fn job(front: &str, step: &str) -> WorkerJob {
    Test::default().run(front, &format!("## s\n{step}")).host.jobs.borrow()[0].clone()
}

#[test]
fn a_rejection_gives_the_step_before_one_more_try() {
    let script = &[(Ending::Ok, "v1"), (Ending::Rejected, "too short"), (Ending::Ok, "v2"), (Ending::Ok, "")];
    let ran = scripted(script).run("", DRAFT_AND_CHECK);
    let prompts = jobs(&ran, |job| job.prompt.clone());
    assert!(prompts[2].starts_with("write\n") && prompts[2].contains("v1") && prompts[2].contains("too short"));
    assert_eq!((prompts[1].as_str(), prompts[3].as_str()), ("v1 is good", "v2 is good"));
    assert_eq!((ran.output("draft"), ran.shared.ledger.usage().cost_usd), (json!("v2"), 4.0));
}

#[test]
fn a_second_rejection_fails_the_step() {
    let script = &[(Ending::Ok, "v1"), (Ending::Rejected, "no"), (Ending::Ok, "v2"), (Ending::Rejected, "still no")];
    assert_eq!(scripted(script).run("", DRAFT_AND_CHECK).error(), "still no");
}

#[test]
fn reflexion_can_be_turned_off() {
    let script = &[(Ending::Ok, "v1"), (Ending::Rejected, "no")];
    assert_eq!(scripted(script).run("reflexion: false", DRAFT_AND_CHECK).error(), "no");
}

#[test]
fn a_repair_must_meet_the_contract_of_its_step() {
    let script = &[(Ending::Ok, "[]"), (Ending::Rejected, "empty"), (Ending::Ok, "prose")];
    let ran = scripted(script).run("", &DRAFT_AND_CHECK.replace("prompt: write", "prompt: write\nexpect: json"));
    assert!(ran.error().contains("output contract failed"), "{}", ran.error());
    assert_eq!(ran.report.outputs, [("draft".into(), json!("[]"))]);
}

#[test]
fn a_judge_that_crashes_is_retried_without_reflexion() {
    let script = &[(Ending::Ok, "v1"), (Ending::Failed, "crash"), (Ending::Failed, "crash"), (Ending::Ok, "")];
    let ran = scripted(script).run("", &format!("{DRAFT_AND_CHECK}\nretries: 2"));
    assert_eq!(ran.report.status, RunStatus::Completed);
    assert_eq!(jobs(&ran, |job| job.role), [Role::Worker, Role::TextJudge, Role::TextJudge, Role::TextJudge]);
}

#[test]
fn a_turn_limit_is_told_apart_and_still_charged() {
    let ran = scripted(&[(Ending::Limit, "out of turns")]).run("", "## s\naction: claudeCli\nprompt: x");
    assert_eq!((ran.report.failure.as_ref().unwrap().cause, ran.shared.ledger.usage().cost_usd), (Cause::Limit, 1.0));
}

#[test]
fn a_judge_gets_tools_only_if_it_has_something_to_look_at() {
    let role = |front: &str, fields: &str| job(front, &format!("action: verify\n{fields}")).role;
    assert_eq!(role("", "assert: It has 3/5 items, e.g. cats and/or dogs. Version 1.2."), Role::TextJudge);
    assert_eq!(role("mode: strict\nvars: {v: src/a.ts}", "assert: '{{v}} is short'"), Role::TextJudge);
    for assertion in ["src/a.ts compiles", "README.md is short.", "https://example.com is up", "localhost:3000 is up"] {
        assert_eq!(role("", &format!("assert: {assertion}")), Role::Judge, "{assertion}");
    }
    for setting in ["workdir: .", "tools: [Read]", "mcp: [docs]"] {
        assert_eq!(role(setting, "assert: fine"), Role::Judge, "{setting}");
        assert_eq!(role("", &format!("assert: fine\n{setting}")), Role::Judge, "{setting}");
    }
}

#[test]
fn a_step_falls_back_on_the_front_matter() {
    let front = "model: m-{{n}}\nworkdir: /w\ntools: [Read]\nvars: {n: 1}";
    let settings = |job: WorkerJob| json!([job.model, job.workdir, job.tools]);
    assert_eq!(settings(job(front, "action: claudeCli\nprompt: x")), json!(["m-1", "/w", ["Read"]]));
    let own = "action: claudeCli\nprompt: x\nmodel: own\nworkdir: /own\ntools: [Bash]";
    assert_eq!(settings(job(front, own)), json!(["own", "/own", ["Bash"]]));
    assert_eq!(job("", "action: claudeCli\nprompt: x").tools, None);
    assert_eq!(json!(job("mode: strict", "action: claudeCli\nprompt: x").tools), json!(STRICT_DEFAULT));
}

#[test]
fn a_child_file_never_has_more_than_its_parent() {
    let child = |parent: &str, call: &str, front: &str, own: &str| {
        let ran = Test::default()
            .with_file("/mid.loop", "mode: explore", "## m\naction: each\nitems: [x]\nloop: child.loop")
            .with_file("/child.loop", front, &format!("## s\naction: claudeCli\nprompt: x\n{own}"))
            .run(parent, &format!("## call\naction: subloop\nloop: mid.loop\n{call}"));
        jobs(&ran, |job| json!([job.tools, job.mcp, job.model])).remove(0)
    };
    assert_eq!(child("tools: [Read]\nmodel: big", "", "mode: explore", ""), json!([["Read"], null, null]));
    assert_eq!(child("tools: [Read]", "", "", "tools: [Bash]"), json!([[], null, null]));
    assert_eq!(child("", "tools: ['Bash(ls)']", "tools: [Bash, Write]", ""), json!([["Bash(ls)"], null, null]));
    assert_eq!(child("mode: strict", "", "", ""), json!([STRICT_DEFAULT, null, null]));
    assert_eq!(child("tools: [mcp__a]", "", "mcp: [a, b]", ""), json!([["mcp__a"], ["a"], null]));
    assert_eq!(child("", "", "", ""), json!([null, null, null]));
}

#[test]
fn the_turn_cap_binds_every_worker_at_every_depth() {
    let steps = "## a\naction: claudeCli\nprompt: x\nmaxSteps: 3\n## b\naction: verify\nassert: x\n## c\naction: sub\nloop: c.loop";
    for (max_turns_cap, turns) in [(None, [Some(3), Some(10), None]), (Some(5), [Some(3), Some(5), Some(5)])] {
        let test =
            Test { max_turns_cap, ..Test::default() }.with_file("/c.loop", "", "## s\naction: claudeCli\nprompt: x");
        assert_eq!(jobs(&test.run("", steps), |job| job.max_turns), turns);
    }
}

#[test]
fn a_job_says_which_commands_and_mentions_are_the_authors() {
    let authored = |prompt: &str| {
        let job = job("vars: {c: /context, m: '@../secret'}", &format!("action: claudeCli\nprompt: '{prompt}'"));
        (job.authored_start, job.authored_mentions)
    };
    assert_eq!(authored("/review @a.ts {{c}}"), (true, true));
    assert_eq!(authored("{{c}}"), (false, true));
    assert_eq!(authored(" {{c}} {{m}}"), (false, false));
}

#[test]
fn a_broken_contract_gets_one_more_try_with_the_reason() {
    let step = "## s\naction: codexCli\nprompt: list\nexpect: {schema: {type: object}}";
    let ran = scripted(&[(Ending::Ok, "[1]"), (Ending::Ok, "{}")]).run("", step);
    assert_eq!(
        (ran.output("s"), jobs(&ran, |job| job.schema.clone().unwrap())[0].as_str()),
        (json!("{}"), r#"{"type":"object"}"#)
    );
    assert!(jobs(&ran, |job| job.prompt.clone())[1].contains("does not meet the schema: it must be object"));
    assert!(scripted(&[(Ending::Ok, "1"), (Ending::Ok, "2")]).run("", step).error().contains("output contract failed"));
    assert!(scripted(&[(Ending::Ok, "1")]).run("reflexion: false", step).error().contains("output contract failed"));
}

#[test]
fn a_target_says_which_step_reflexion_retries() {
    let steps =
        DRAFT_AND_CHECK.replace("## check", "## other\naction: claudeCli\nprompt: other\n## check") + "\ntarget: draft";
    let script =
        &[(Ending::Ok, "v1"), (Ending::Ok, "o"), (Ending::Rejected, "no"), (Ending::Ok, "v2"), (Ending::Ok, "")];
    let ran = scripted(script).run("", &steps);
    assert_eq!((ran.output("draft"), ran.output("other")), (json!("v2"), json!("o")));

    let tested =
        scripted(script).run("", &steps.replace("## check", "## test\naction: shell\nrun: test {{draft}}\n## check"));
    assert_eq!(tested.output("test"), "test v2");
}
