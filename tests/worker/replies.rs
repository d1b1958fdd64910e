//! A verdict and an answer come from the whole conversation. The shapes are those of the real programs.

use loop_core::Json;
use loop_core::host::worker::{Ending, WorkerJob, WorkerOutcome};
use loop_core::plan::worker::Worker;
use loop_core::worker::protocol::{Exit, LaunchContext};
use serde_json::json;

use crate::claude::{job, launch, outcome, result};

/// In a script, this stands for a tool call.
const TOOL: &str = "<tool>";

fn says(id: usize, block: Json) -> Json {
    json!({"type": "assistant", "message": {"id": id, "content": [block]}, "parent_tool_use_id": null})
}

fn text(id: usize, text: &str) -> Json {
    says(id, json!({"type": "text", "text": text}))
}

fn calls(id: usize, name: &str, input: Json) -> Json {
    says(id, json!({"type": "tool_use", "name": name, "input": input}))
}

fn prompts(text: &str) -> Json {
    json!({"type": "user", "isSynthetic": true, "message": {"content": [{"type": "text", "text": text}]}})
}

fn with(mut message: Json, fields: Json) -> Json {
    message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    message
}

fn claude(messages: Vec<Json>) -> (Ending, String) {
    let WorkerOutcome { ending, text, .. } = outcome(messages, Exit::default());
    (ending, text)
}

/// What claude and Codex make of the same script, which must be the same.
fn both(script: &[&str]) -> WorkerOutcome {
    let line =
        |(at, said): (usize, &&str)| if *said == TOOL { calls(at - 1, "Read", json!({})) } else { text(at, said) };
    let lines = script.iter().enumerate().map(line).chain([result(script.last().unwrap())]);
    let from_claude = WorkerOutcome { usage: None, ..outcome(lines.collect(), Exit::default()) };

    let mut protocol = launch(&WorkerJob { worker: Worker::Codex, ..job(&[]) }, &LaunchContext::default()).unwrap().0;
    for said in script {
        let event = match *said {
            TOOL => json!({"type": "item.started", "item": {"type": "command_execution", "command": "ls"}}),
            text => json!({"type": "item.completed", "item": {"type": "agent_message", "text": text}}),
        };
        protocol.read(format!("{event}\n").as_bytes());
    }
    protocol.read(b"{\"type\":\"turn.completed\"}\n");
    let from_codex = WorkerOutcome { usage: None, ..protocol.finish(&Exit::default()) };
    assert_eq!(format!("{from_codex:?}").replace("codex", "claude"), format!("{from_claude:?}"));
    from_claude
}

#[test]
fn a_verdict_stands_until_a_later_one_replaces_it() {
    for (script, ending, text) in [
        (&["RESULT: failed — no disk", TOOL, "That is all."][..], Ending::Rejected, "claude reported: no disk"),
        (&["No disk.", TOOL, "RESULT: failed"], Ending::Rejected, "claude reported: No disk."),
        (&["42\nRESULT: ok", TOOL, "RESULT: failed — wrong"], Ending::Rejected, "claude reported: wrong"),
        (&["Stuck.\nRESULT: failed", TOOL, "42\nRESULT: ok"], Ending::Ok, "42"),
        (&["Stuck.\nRESULT: failed", TOOL, "RESULT: ok"], Ending::Ok, ""),
        (&["RESULT: failed — x", TOOL, "Lint.\n**Result:** OK", TOOL, "Bye."], Ending::Rejected, "claude reported: x"),
        (&["```\nRESULT: ok", TOOL, "RESULT: failed — x"], Ending::Rejected, "claude reported: x"),
    ] {
        let outcome = both(script);
        assert_eq!((outcome.ending, &*outcome.text), (ending, text), "{script:?}");
    }
}

#[test]
fn the_answer_is_not_lost_to_what_follows_it() {
    for (script, answer) in [
        (&["Looking.", TOOL, "42", TOOL, "RESULT: ok"][..], "42"),
        (&["42", TOOL, ""], "42"),
        (&["Looking.", TOOL, "42"], "42"),
        (&["Looking.", TOOL, "RESULT: ok", TOOL, "It is done."], "It is done."),
        (&["42\nRESULT: ok", TOOL, "Done. That is all."], "42"),
        (&["41\nRESULT: ok", TOOL, "42\nRESULT: ok"], "42"),
        (&["41\nRESULT: ok", TOOL, "No, it is 42."], "41\n\nNo, it is 42."),
        (&["Yes.\nRESULT: ok", TOOL, "No.\nRESULT: ok"], "Yes.\n\nNo."),
        (&["Paris.\nRESULT: ok", TOOL, "Paris.\nRESULT: ok"], "Paris."),
        (&["Lint.\nResult: OK", TOOL, "Paris.\nResult: OK"], "Paris."),
    ] {
        let outcome = both(script);
        assert_eq!((outcome.ending, &*outcome.text), (Ending::Ok, answer), "{script:?}");
    }
}

#[test]
fn a_closing_question_with_no_verdict_is_a_warning() {
    let warning = |reply| both(&[reply]).warning.map(|it| it.split_once(": ").unwrap().1.to_string());
    for reply in [
        "I see two ways. Which do you prefer?",
        "**Which do you prefer?**\n\n1. Fast\n2. Safe\n",
        "Two ways:\n- Fast\n- Safe\n\nWhich do you prefer? Let me know.",
    ] {
        assert_eq!(warning(reply).as_deref(), Some("Which do you prefer?"), "{reply:?}");
    }
    for reply in ["Which?\nRESULT: ok", "Why? It was slow.\n\nNow it is fast.", "See /a?b=1", "Ask:\n1. Why?"] {
        assert_eq!(warning(reply), None, "{reply:?}");
    }
}

#[test]
fn a_stop_hook_changes_neither_the_verdict_nor_the_answer() {
    let hook = with(prompts("Stop hook feedback:\nmore"), json!({"hook_feedback": {"event": "Stop"}}));
    let run = |first| claude(vec![text(0, first), hook.clone(), text(1, "That is all."), result("That is all.")]);
    assert_eq!(run("RESULT: failed — x"), (Ending::Rejected, "claude reported: x".into()));
    assert_eq!(run("42\nRESULT: ok"), (Ending::Ok, "42".into()));
    assert_eq!(run("42"), (Ending::Ok, "42".into()));
}

#[test]
fn the_pieces_of_a_long_reply_are_joined() {
    let more = prompts("Output token limit hit. Resume directly.");
    let run =
        |[a, b, c]: [&str; 3]| claude(vec![text(0, a), more.clone(), text(1, b), more.clone(), text(2, c), result(c)]);
    assert_eq!(run(["one tw", "o three\nRES", "ULT: ok"]), (Ending::Ok, "one two three".into()));
    assert_eq!(run(["one", " two", "RESULT: failed — x"]), (Ending::Rejected, "claude reported: x".into()));
}

#[test]
fn a_subagents_verdict_is_not_the_workers() {
    let inner = with(text(1, "RESULT: failed"), json!({"parent_tool_use_id": "toolu_0"}));
    let messages = vec![calls(0, "Agent", json!({})), inner, text(2, "Done"), result("Done")];
    assert_eq!(claude(messages), (Ending::Ok, "Done".into()));
}

#[test]
fn data_given_after_a_failure_is_no_answer() {
    let data = json!({"a": 1});
    let ended = with(result("{\"a\":1}"), json!({"structured_output": data, "stop_reason": "tool_use"}));
    let run = |first| claude(vec![text(0, first), calls(1, "StructuredOutput", data.clone()), ended.clone()]);
    assert_eq!(run("RESULT: failed — no access"), (Ending::Rejected, "claude reported: no access".into()));
    assert_eq!(run("Here it is."), (Ending::Ok, "{\"a\":1}".into()));
}

#[test]
fn an_answer_that_passes_the_budget_counts_and_work_that_is_cut_off_does_not() {
    let over = |stop: Json| json!({"type": "result", "subtype": "error_max_budget_usd", "is_error": true, "stop_reason": stop});
    assert_eq!(claude(vec![text(0, "42\nRESULT: ok"), over("end_turn".into())]), (Ending::Ok, "42".into()));
    assert_eq!(claude(vec![text(0, "RESULT: failed"), over("end_turn".into())]).0, Ending::Rejected);
    assert_eq!(claude(vec![calls(0, "StructuredOutput", json!({})), over(Json::Null)]), (Ending::Ok, "{}".into()));
    assert_eq!(claude(vec![text(0, "one tw"), over("max_tokens".into())]).0, Ending::OverShare);
    // Here the turn that ended is a subagent's.
    assert_eq!(
        claude(vec![text(0, "Asking."), calls(0, "Agent", json!({})), over("end_turn".into())]).0,
        Ending::OverShare
    );
}
