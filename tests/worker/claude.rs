use loop_core::Json;
use loop_core::host::worker::{Ending, Role, WorkerJob, WorkerOutcome};
use loop_core::plan::tools::Lookup;
use loop_core::plan::worker::Worker;
use loop_core::worker;
use loop_core::worker::mcp::Servers;
use loop_core::worker::protocol::{Exit, LaunchContext, Protocol, ProtocolOutput, Started, Stop};
use serde_json::json;

pub fn job(tools: &[&str]) -> WorkerJob {
    WorkerJob {
        worker: Worker::Claude,
        system: None,
        worktree: None,
        share: Default::default(),
        schema: None,
        role: Role::Worker,
        prompt: "Do it".into(),
        authored_start: true,
        authored_mentions: true,
        mentions: Vec::new(),
        attached: None,
        model: None,
        workdir: None,
        tools: Some(tools.iter().map(|&rule| rule.into()).collect()),
        mcp: None,
        browser: false,
        screenshot: false,
        max_turns: None,
        time_limit_ms: 1_800_000.0,
    }
}

/// On a machine where no path exists.
pub fn launch(job: &WorkerJob, context: &LaunchContext) -> Started {
    worker::start(job, context, Box::new(|_| Lookup::Absent))
}

fn start(tools: &[&str], mcp_servers: Json) -> Box<dyn Protocol> {
    launch(&job(tools), &LaunchContext { mcp_servers, ..LaunchContext::default() }).unwrap().0
}

pub fn feed(protocol: &mut Box<dyn Protocol>, message: Json) -> ProtocolOutput {
    protocol.read(format!("{message}\n").as_bytes())
}

pub fn written(output: &ProtocolOutput) -> Json {
    serde_json::from_str(&output.input).unwrap()
}

pub fn answer(id: &str, body: Json) -> Json {
    json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": body}})
}

pub fn result(text: &str) -> Json {
    json!({"type": "result", "subtype": "success", "result": text, "num_turns": 1, "total_cost_usd": 0.5})
}

fn state(state: &str) -> Json {
    json!({"type": "system", "subtype": "session_state_changed", "state": state})
}

pub fn outcome(messages: Vec<Json>, exit: Exit) -> WorkerOutcome {
    let mut protocol = start(&["Read"], Json::Null);
    for message in messages {
        feed(&mut protocol, message);
    }
    protocol.finish(&exit)
}

#[test]
fn the_prompt_waits_for_the_hook_and_the_servers() {
    let mut protocol = start(&["mcp__a"], json!({"a": {"command": "a"}}));
    assert_eq!(written(&protocol.read(b""))["request"]["hooks"]["PreToolUse"][0]["onFailure"], "block");
    let status = |status| answer("mcp", json!({"mcpServers": [{"name": "a", "status": status}]}));
    assert_eq!(written(&feed(&mut protocol, answer("initialize", json!({}))))["request"]["subtype"], "mcp_status");
    let again = feed(&mut protocol, status("pending"));
    assert!(again.pause_ms > 0 && written(&again)["request"]["subtype"] == "mcp_status");
    let ready = feed(&mut protocol, status("connected"));
    assert!(written(&ready)["message"]["content"] == "Do it" && !ready.close_input);
    let end = feed(&mut protocol, result("Done"));
    assert!(end.done && end.close_input);
}

#[test]
fn without_its_hook_a_worker_gets_no_prompt() {
    let mut protocol = start(&["Bash(ls)"], Json::Null);
    protocol.read(b"");
    let output = feed(&mut protocol, answer("initialize", json!({"hooks_applied": false})));
    assert!(output.stop && output.input.is_empty());
}

#[test]
fn a_servers_error_does_not_repeat_its_secrets() {
    let server = json!({"url": "http://host/?key=0123456789", "headers": {"Authorization": "Bearer abcdefghij"}});
    let mut protocol = start(&[], json!({"a": server}));
    let failed = json!({"name": "a", "status": "failed", "error": "bad key 0123456789 or abcdefghij"});
    assert!(feed(&mut protocol, answer("mcp", json!({"mcpServers": [failed]}))).stop);
    assert_eq!(protocol.finish(&Exit::default()).text, "MCP server \"a\" failed to start: bad key … or …");
}

#[test]
fn a_secret_that_holds_another_value_is_hidden_whole() {
    let servers = Servers::of(&json!({"a": {"args": ["production"], "env": {"KEY": "production-é9f3kq"}}}));
    assert_eq!(servers.redact("é: bad production-é9f3kq for production"), "é: bad … for …");
}

#[test]
fn the_stream_may_be_cut_anywhere_and_hold_noise_and_half_characters() {
    let stream = concat!("noise\n[1]\n", r#"{"type":"result","result":"日 \ud83d\ude00 \ud83d \\ud83d \ude00"}"#);
    for size in 1..stream.len() {
        let mut protocol = start(&["Read"], Json::Null);
        for chunk in stream.as_bytes().chunks(size) {
            protocol.read(chunk);
        }
        assert_eq!(protocol.finish(&Exit::default()).text, "日 😀 \u{fffd} \\ud83d \u{fffd}");
    }
}

#[test]
fn an_error_result_fails_whatever_its_subtype_and_the_exit_code() {
    for (fields, ending, reason) in [
        (json!({"is_error": true, "result": "Overloaded", "api_error_status": 529}), Ending::Failed, "(HTTP 529)"),
        (json!({"subtype": "error_during_execution", "result": "", "errors": ["a", "b"]}), Ending::Failed, "a; b"),
        (json!({"subtype": "error_max_turns"}), Ending::Limit, "turn limit"),
        (json!({"terminal_reason": "hook_stopped"}), Ending::Failed, "hook_stopped"),
        (json!({"stop_reason": "max_tokens"}), Ending::Failed, "max_tokens"),
    ] {
        let mut message = result("RESULT: ok");
        message.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        let outcome = outcome(vec![message], Exit { code: Some(0), ..Exit::default() });
        assert!(outcome.ending == ending && outcome.text.contains(reason), "{outcome:?}");
    }
}

#[test]
fn a_busy_worker_may_give_a_second_result_and_its_verdict_stands() {
    let twice = |first| vec![state("running"), result(first), result("Second"), state("idle")];
    let WorkerOutcome { text, usage, .. } = outcome(twice("First"), Exit::default());
    assert_eq!((text.as_str(), usage.map(|it| (it.cost_usd, it.num_turns))), ("Second", Some((0.5, Some(2)))));
    assert_eq!(outcome(twice("RESULT: failed"), Exit::default()).ending, Ending::Rejected);
    let killed = Exit { signal: Some("SIGKILL".into()), ..Exit::default() };
    assert_eq!(outcome(vec![state("running"), result("First")], killed).ending, Ending::Failed);
}

#[test]
fn finished_work_outlasts_a_stop_and_unfinished_work_keeps_its_cost() {
    let stopped = |stop| Exit { stop: Some(stop), ..Exit::default() };
    assert_eq!(outcome(vec![result("Done")], stopped(Stop::Abort)).ending, Ending::Ok);
    let interrupted = json!({"type": "result", "subtype": "error_during_execution", "total_cost_usd": 2});
    assert_eq!(outcome(vec![interrupted.clone()], stopped(Stop::Abort)).ending, Ending::Cancelled);
    let WorkerOutcome { text, usage, .. } = outcome(vec![interrupted], stopped(Stop::TimeLimit));
    assert_eq!((text.as_str(), usage.map(|it| it.cost_usd)), ("claude timed out after 30 min", Some(2.0)));
}
