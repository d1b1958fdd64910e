//! When an `agent` step stops, and how it ends.

use loop_core::host::worker::{Ending, Share, Usage, WorkerJob, WorkerOutcome};
use loop_core::worker::agent::{AgentEnd, AgentLimits, AgentSetup};
use loop_core::worker::protocol::Stop;

use crate::claude::job;

const LIMITS: AgentLimits =
    AgentLimits { max_turns: 3, share: Share { usd: Some(1.0), tokens: Some(100.0) }, time_limit_ms: 1000.0 };

fn used(tokens: f64) -> Option<Usage> {
    Some(Usage { output_tokens: tokens, cache_read_tokens: 1000.0, ..Usage::default() })
}

fn returned(texts: &[&str], finish_reason: &str, calls_tool: bool, tokens: f64) -> AgentEnd {
    let texts = texts.iter().map(|&text| text.into()).collect();
    AgentEnd::Returned { texts, finish_reason: finish_reason.into(), calls_tool, usage: used(tokens) }
}

#[test]
fn the_schema_follows_the_system_prompt_and_turns_have_a_default() {
    let plain = AgentSetup::of(&WorkerJob { system: Some(String::new()), ..job(&[]) });
    assert_eq!((plain.system, plain.limits.max_turns), (None, 50));
    let job = WorkerJob { system: Some("Be brief".into()), schema: Some("{}".into()), max_turns: Some(2), ..job(&[]) };
    let AgentSetup { system, limits } = AgentSetup::of(&job);
    assert_eq!(system.unwrap(), "Be brief\n\nAnswer with only JSON that meets this JSON Schema: {}");
    assert_eq!(limits.max_turns, 2);
}

#[test]
fn another_turn_needs_turns_tokens_and_dollars_left() {
    assert!(LIMITS.allow_another_turn(2, used(99.0).as_ref()) && LIMITS.allow_another_turn(0, None));
    assert!(!LIMITS.allow_another_turn(3, None));
    assert!(!LIMITS.allow_another_turn(1, used(100.0).as_ref()));
    assert!(!LIMITS.allow_another_turn(1, Some(&Usage { cost_usd: 1.0, ..Usage::default() })));
}

#[test]
fn only_a_whole_answer_is_success() {
    for (texts, reason, calls_tool, tokens, ending, text) in [
        (&["Let me look", "Four"][..], "stop", false, 1.0, Ending::Ok, "Four"),
        (&["Four", ""], "stop", false, 1.0, Ending::Ok, "Four"),
        (&["RESULT: failed"], "stop", false, 1.0, Ending::Ok, "RESULT: failed"),
        (&["", "", "Four"], "stop", false, 500.0, Ending::Ok, "Four"),
        (&["", "", ""], "stop", true, 1.0, Ending::Limit, "step limit (maxSteps: 3) before it had finished"),
        (&["Half"], "stop", true, 1.0, Ending::Failed, "before it had finished (stop)"),
        (&["Half"], "length", false, 1.0, Ending::Failed, "before it had finished (length)"),
        (&["Half"], "content-filter", false, 1.0, Ending::Failed, "before it had finished (content-filter)"),
        (&["Half"], "tool-calls", true, 100.0, Ending::OverShare, "before it had finished (tool-calls)"),
    ] {
        let outcome = LIMITS.conclude(returned(texts, reason, calls_tool, tokens), None);
        assert_eq!((outcome.ending, &outcome.usage), (ending, &used(tokens)), "{outcome:?}");
        assert!(if ending == Ending::Ok { outcome.text == text } else { outcome.text.ends_with(text) }, "{outcome:?}");
    }
}

#[test]
fn a_stop_explains_a_failure_keeps_its_usage_and_leaves_an_answer_alone() {
    let threw = || AgentEnd::Threw { message: "aborted".into(), usage: used(5.0) };
    let charged = |ending, text: &str| WorkerOutcome { usage: used(5.0), ..WorkerOutcome::new(ending, text.into()) };
    assert_eq!(LIMITS.conclude(threw(), None), charged(Ending::Failed, "aborted"));
    assert_eq!(LIMITS.conclude(threw(), Some(Stop::Abort)), charged(Ending::Cancelled, "the agent was cancelled"));
    let killed = AgentEnd::ProgramExited { outcome: charged(Ending::Cancelled, "claude was cancelled") };
    assert_eq!(
        LIMITS.conclude(killed, Some(Stop::TimeLimit)),
        charged(Ending::Failed, "the agent timed out after 1 s")
    );
    let answered = returned(&["Four"], "stop", false, 5.0);
    assert_eq!(LIMITS.conclude(answered, Some(Stop::TimeLimit)), charged(Ending::Ok, "Four"));
}
