//! Codex's arguments, and the decoding of what `codex exec --json` prints.

use loop_core::host::worker::{Ending, Usage, WorkerJob, WorkerOutcome};
use loop_core::plan::worker::Worker;
use loop_core::worker::protocol::{Exit, LaunchContext, Protocol, Started, Stop};
use loop_core::{Json, limits};
use serde_json::json;

use crate::claude::{feed, job, launch};
use crate::table::denying;

fn start(tools: &[&str], context: &LaunchContext) -> Started {
    launch(&WorkerJob { worker: Worker::Codex, model: Some("gpt-5".into()), ..job(tools) }, context)
}

/// With an MCP server whose token is `abcdefghij`.
fn running() -> Box<dyn Protocol> {
    let mcp_servers = json!({"a": {"url": "http://host/", "headers": {"Authorization": "Bearer abcdefghij"}}});
    let mut protocol = start(&["Bash"], &LaunchContext { mcp_servers, ..LaunchContext::default() }).unwrap().0;
    protocol.read(b"");
    protocol
}

fn item(stage: &str, item: Json) -> Json {
    json!({"type": format!("item.{stage}"), "item": item})
}

fn says(text: &str) -> Json {
    item("completed", json!({"type": "agent_message", "text": text}))
}

fn completed() -> Json {
    let usage =
        json!({"input_tokens": 100, "cached_input_tokens": 60, "cache_write_input_tokens": 10, "output_tokens": 7});
    json!({"type": "turn.completed", "usage": usage})
}

fn ending(events: &[Json], exit: Exit) -> (Ending, String) {
    let mut protocol = running();
    events.iter().for_each(|event| drop(feed(&mut protocol, event.clone())));
    let WorkerOutcome { ending, text, .. } = protocol.finish(&exit);
    (ending, text)
}

#[test]
fn the_prompt_goes_on_stdin_once() {
    let (mut protocol, launch) = start(&["Bash"], &LaunchContext::default()).unwrap();
    let first = protocol.read(b"");
    assert_eq!((&*first.input, first.close_input, first.activities.len()), ("Do it", true, 0));
    assert!(protocol.read(b"").input.is_empty() && !launch.args.concat().contains("Do it"));
}

#[test]
fn a_completed_turn_gives_the_answer_and_usage_and_ends_the_process() {
    let mut protocol = running();
    assert!(!feed(&mut protocol, says("Four\nRESULT: ok")).stop);
    assert!(feed(&mut protocol, completed()).stop);
    let usage = Usage {
        input_tokens: 30.0,
        output_tokens: 7.0,
        cache_read_tokens: 60.0,
        cache_creation_tokens: 10.0,
        model: Some("gpt-5".into()),
        ..Usage::default()
    };
    // We killed it, and a cancel came as well.
    let exit = Exit { signal: Some("SIGINT".into()), stop: Some(Stop::Abort), ..Exit::default() };
    assert_eq!(
        protocol.finish(&exit),
        WorkerOutcome { usage: Some(usage), ..WorkerOutcome::new(Ending::Ok, "Four".into()) }
    );
}

#[test]
fn each_kind_of_item_is_reported_under_the_name_that_an_allowlist_uses() {
    let mcp = json!({"type": "mcp_tool_call", "server": "a", "tool": "echo", "arguments": {"n": 1}});
    let changes = json!([{"path": "a.txt"}, {"path": "b.txt"}]);
    let used = |tool, detail| json!([{"kind": "tool_use", "tool": tool, "detail": detail}]);
    let ended = |detail, is_error| json!([{"kind": "tool_result", "detail": detail, "isError": is_error}]);
    let command = |output, status| json!({"type": "command_execution", "aggregated_output": output, "status": status});
    let mut protocol = running();
    for (event, activities) in [
        (json!({"type": "thread.started"}), json!([{"kind": "init", "detail": "gpt-5"}])),
        (says("Hello"), json!([{"kind": "text", "text": "Hello"}])),
        (item("started", json!({"type": "command_execution", "command": "ls\n-l"})), used("Bash", "ls -l")),
        (item("completed", command("a\u{1b}b\n", "completed")), ended("a b", false)),
        (item("completed", command("no", "declined")), ended("no", true)),
        (item("started", json!({"type": "file_change", "changes": changes})), used("Edit", "a.txt, b.txt")),
        (item("started", json!({"type": "web_search", "query": "rust"})), used("WebSearch", "rust")),
        (item("started", mcp), used("mcp__a__echo", r#"{"n":1}"#)),
        (
            item("completed", json!({"type": "mcp_tool_call", "result": {"content": [{"text": "1"}]}})),
            ended("1", false),
        ),
        (
            item("completed", json!({"type": "mcp_tool_call", "status": "failed", "error": {"message": "gone"}})),
            ended("gone", true),
        ),
        (
            item("completed", json!({"type": "error", "message": "bad abcdefghij"})),
            json!([{"kind": "text", "text": "bad …", "isError": true}]),
        ),
        (item("completed", json!({"type": "reasoning", "text": "RESULT: ok"})), json!([])),
        (json!({"type": "not.yet.invented"}), json!([])),
    ] {
        assert_eq!(json!(feed(&mut protocol, event.clone()).activities), activities, "{event}");
    }
}

#[test]
fn an_error_event_explains_an_exit_but_does_not_fail_a_turn_that_completes() {
    let error = json!({"type": "error", "message": "Reconnecting with abcdefghij"});
    assert_eq!(ending(&[error.clone(), says("Done"), completed()], Exit::default()), (Ending::Ok, "Done".into()));
    let exit = Exit { code: Some(1), stderr: "other".into(), ..Exit::default() };
    let why = "codex exited with code 1 and gave no result: Reconnecting with …";
    assert_eq!(ending(&[error], exit), (Ending::Failed, why.into()));
}

#[test]
fn a_failed_turn_fails_whatever_comes_before_or_after() {
    let failed = |message| json!({"type": "turn.failed", "error": {"message": message}});
    let events = [says("RESULT: ok"), failed("overloaded"), completed()];
    assert_eq!(ending(&events, Exit::default()), (Ending::Failed, "codex failed: overloaded".into()));
    let why = "codex failed: 401 for …. Run `codex login`, or check its API key.";
    assert_eq!(ending(&[failed("401 for abcdefghij")], Exit::default()).1, why);
}

#[test]
fn an_ok_verdict_counts_only_once_the_turn_has_completed() {
    for (exit, expected, why) in [
        (Exit { code: Some(0), ..Exit::default() }, Ending::Failed, "codex exited with code 0 and gave no result"),
        (
            Exit { signal: Some("SIGKILL".into()), stderr: " abcdefghij \n".into(), ..Exit::default() },
            Ending::Failed,
            "codex was ended by SIGKILL and gave no result: …",
        ),
        (Exit { stop: Some(Stop::TimeLimit), ..Exit::default() }, Ending::Failed, "codex timed out after 30 min"),
        (Exit { stop: Some(Stop::Abort), ..Exit::default() }, Ending::Cancelled, "codex was cancelled"),
    ] {
        assert_eq!(ending(&[says("RESULT: ok")], exit), (expected, why.into()));
    }
}

#[test]
fn the_stream_may_be_cut_anywhere_hold_noise_and_lack_its_last_newline() {
    let stream = format!("noise\n[1]\n{}\r\n{}", says("日 😀"), completed());
    for size in 1..=stream.len() {
        let mut protocol = running();
        stream.as_bytes().chunks(size).for_each(|chunk| drop(protocol.read(chunk)));
        let outcome = protocol.finish(&Exit::default());
        assert_eq!((outcome.ending, &*outcome.text), (Ending::Ok, "日 😀"), "{size}");
    }
}

#[test]
fn a_line_past_the_limit_ends_the_process() {
    let mut protocol = running();
    assert!(protocol.read(&vec![b'a'; 2 * limits::OUTPUT_BYTES + 1]).stop);
    assert_eq!(protocol.finish(&Exit::default()).text, "codex's output is past the limit of 64 MiB");
}

#[test]
fn an_allowlist_sets_the_sandbox_and_the_switches() {
    let has = |tools: &[&str], context: &LaunchContext| {
        let args = start(tools, context).unwrap().1.args.join(" ");
        ["--sandbox workspace-write", "--sandbox read-only", "shell_tool=false"].map(|part| args.contains(part))
    };
    assert_eq!(has(&["Edit", "Bash"], &LaunchContext::default()), [true, false, false]);
    assert_eq!(has(&["Bash"], &LaunchContext::default()), [false, true, false]);
    assert_eq!(has(&[], &LaunchContext::default()), [false, true, true]);
    assert_eq!(has(&["Edit", "Bash"], &denying(&["Bash"])), [true, false, true]);
}

#[test]
fn what_codex_cannot_do_is_said_before_it_starts() {
    let why = "codex cannot enforce the rule \"Bash(ls:*)\". Allow the whole tool, or use claudeCli";
    assert_eq!(start(&["Read", "Bash(ls:*)"], &LaunchContext::default()).err().unwrap(), why);
    let warnings = start(&["Read"], &LaunchContext::default()).unwrap().0.read(b"").activities;
    assert!(warnings[0].text.as_ref().unwrap().contains("add Bash"));
    let long = WorkerJob { worker: Worker::Codex, prompt: "é".repeat((1 << 20) + 1), ..job(&[]) };
    assert!(launch(&long, &LaunchContext::default()).err().unwrap().contains("over codex's limit"));
}
