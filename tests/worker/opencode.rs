use loop_core::host::worker::{Ending, WorkerJob};
use loop_core::limits;
use loop_core::plan::worker::Worker;
use loop_core::worker::protocol::{Exit, LaunchContext, Protocol, Stop};

use crate::claude::{job, launch};

fn running() -> Box<dyn Protocol> {
    launch(&WorkerJob { worker: Worker::Opencode, ..job(&[]) }, &LaunchContext::default()).unwrap().0
}

#[test]
fn only_a_step_with_no_allowlist_skips_permissions() {
    let args = |job| launch(&WorkerJob { worker: Worker::Opencode, ..job }, &LaunchContext::default()).unwrap().1.args;
    assert_eq!(args(WorkerJob { model: Some("a/b".into()), ..job(&["Read"]) }), ["run", "--model", "a/b"]);
    assert_eq!(args(WorkerJob { tools: None, ..job(&[]) }), ["run", "--auto"]);
}

#[test]
fn only_a_reply_and_a_clean_exit_are_success() {
    let exit = |code, stderr: &str| Exit { code: Some(code), stderr: stderr.into(), ..Exit::default() };
    for (printed, exit, ending, text) in [
        (" 日本\n", exit(0, "a warning"), Ending::Ok, "日本"),
        ("\n", exit(0, ""), Ending::Failed, "opencode gave no reply"),
        ("half", exit(3, "bad\n"), Ending::Failed, "opencode exited with 3: bad"),
        ("half", exit(3, ""), Ending::Failed, "opencode exited with 3: half"),
        (
            "",
            Exit { signal: Some("SIGKILL".into()), ..Exit::default() },
            Ending::Failed,
            "opencode was ended by SIGKILL",
        ),
        (
            "half",
            Exit { stop: Some(Stop::TimeLimit), ..exit(0, "") },
            Ending::Failed,
            "opencode timed out after 30 min",
        ),
        ("half", Exit { stop: Some(Stop::Abort), ..exit(0, "") }, Ending::Cancelled, "opencode was cancelled"),
    ] {
        let mut protocol = running();
        let first = protocol.read(b"");
        assert_eq!((&*first.input, first.close_input), ("Do it", true));
        printed.bytes().for_each(|byte| assert_eq!(protocol.read(&[byte]).input, ""));
        let outcome = protocol.finish(&exit);
        assert_eq!((outcome.ending, &*outcome.text), (ending, text));
    }
}

#[test]
fn a_reply_past_the_limit_ends_the_process() {
    let mut protocol = running();
    assert!(!protocol.read(&vec![b'a'; limits::OUTPUT_BYTES]).stop && protocol.read(b"a").stop);
    let outcome = protocol.finish(&Exit { code: Some(0), ..Exit::default() });
    assert_eq!((outcome.ending, &*outcome.text), (Ending::Failed, "opencode's output is past the limit of 64 MiB"));
}
