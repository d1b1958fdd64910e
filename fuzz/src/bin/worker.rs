//! A worker's stdout, read as claude's, as a chat's, as every other program's, and as a tool's input that is still arriving.

#![no_main]

use loop_core::{Json};
use loop_core::host::worker::{Ending, WorkerJob};
use loop_core::plan::tools::{Lookup};
use loop_core::plan::worker::Worker;
use loop_core::worker::{self, claude};
use loop_core::worker::protocol::{Protocol, ProtocolOutput, Exit, LaunchContext};
use serde_json::value::RawValue;
use serde_json::{from_str, from_value, json};

fn job(tools: Json) -> WorkerJob {
    from_value(json!({
        "worker": "claude", "role": "worker", "prompt": "Do it", "authoredStart": true, "authoredMentions": true,
        "tools": tools, "browser": false, "screenshot": false, "timeLimitMs": 1000, "share": {"tokens": 1000},
    }))
    .unwrap()
}

fn context() -> LaunchContext {
    LaunchContext { cwd: "/project".into(), home: "/home".into(), ..LaunchContext::default() }
}

fn claude(context: &LaunchContext) -> Box<dyn Protocol> {
    let job = job(json!(["Read", "Edit(src/**)", "Bash(npm test:*)", "WebFetch(domain:example.com)"]));
    worker::start(&job, context, Box::new(|_| Lookup::Absent)).unwrap().0
}

/// Whatever the worker says, each line that we write is JSON.
fn well_formed(output: ProtocolOutput) {
    for line in output.input.split_terminator('\n').chain(output.messages.split_terminator('\n')) {
        assert!(!line.starts_with('{') || from_str::<&RawValue>(line).is_ok(), "{line}");
    }
}

fn hear(mut protocol: Box<dyn Protocol>, bytes: &[u8], cut: usize) -> (Ending, String) {
    protocol.read(b"");
    bytes.chunks(cut).for_each(|chunk| well_formed(protocol.read(chunk)));
    let outcome = protocol.finish(&Exit { code: Some(0), ..Exit::default() });
    (outcome.ending, outcome.text)
}

/// A line that starts with `>` is the caller's.
fn chat(bytes: &[u8]) {
    let options = json!({
        "permissionMode": "default", "agentMode": "agent", "approver": "caller", "allow": ["Bash(ls:*)"],
        "deny": ["Bash(rm:*)", "Read(.env)"], "isHeadless": bytes.len().is_multiple_of(2), "system": "", "mayHaveSpent": false,
    });
    let mut protocol = claude(&LaunchContext { chat: from_value(options).unwrap(), ..context() });
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_prefix(b">").and_then(|command| serde_json::from_slice(command).ok()) {
            Some(command) => drop(protocol.tell(&command)),
            None => well_formed(protocol.read(line)),
        }
    }
    protocol.finish(&Exit::default());
}

fn code(text: &str, cut: usize) -> String {
    let (mut state, mut rest, mut found) = (0, String::new(), String::new());
    for chunk in text.chars().collect::<Vec<_>>().chunks(cut) {
        rest.extend(chunk);
        let progress = claude::code::read(state, &rest);
        found.extend(progress.pieces.iter().map(|(_, piece)| *piece));
        (state, rest) = (progress.state, progress.rest.into());
    }
    found
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // Where the pipe cuts the stream changes nothing.
    let cut = bytes.len() % 61 + 1;
    assert_eq!(hear(claude(&context()), bytes, cut), hear(claude(&context()), bytes, usize::MAX));
    for &worker in Worker::ALL.iter().filter(|worker| worker.spec().program.is_some()) {
        let started = worker::start(&WorkerJob { worker, ..job(Json::Null) }, &context(), Box::new(|_| Lookup::Absent));
        hear(started.unwrap().0, bytes, cut);
    }
    chat(bytes);
    let text = String::from_utf8_lossy(bytes);
    let (in_pieces, whole) = (code(&text, cut), code(&text, usize::MAX));
    assert!(in_pieces == whole || from_str::<&RawValue>(&text).is_err());
});
