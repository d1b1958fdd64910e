use loop_core::host::worker::{Ending, Role};
use loop_core::worker::prompts;
use loop_core::worker::replies::Replies;

fn conclude(worker: &str, role: Role, reply: &str) -> (Ending, String) {
    let mut replies = Replies::new(role);
    replies.text(reply);
    let outcome = replies.conclude(worker);
    (outcome.ending, outcome.text)
}

#[test]
fn an_ok_passes_and_is_cut() {
    for reply in [
        "Fine\nRESULT: ok",
        "Fine\r\n\r\n**RESULT: ok**\r\n",
        "Fine\n## Result: OK.",
        "Fine\n**RESULT:** `ok`",
        "Fine\nRESULT: ok — all five are there",
        "RESULT: ok\nFine",
    ] {
        for role in [Role::Worker, Role::Judge] {
            assert_eq!(conclude("claude", role, reply), (Ending::Ok, "Fine".into()), "{reply:?}");
        }
    }
    assert_eq!(conclude("claude", Role::Judge, "RESULT: failed — x\nOn reflection:\nRESULT: ok").0, Ending::Ok);
}

#[test]
fn a_failure_gives_its_reason() {
    for reply in [
        "RESULT: failed — no disk",
        "RESULT: ok\n**RESULT: FAIL - no disk**",
        "- Result: failed: no disk",
        "RESULT: not ok, no disk",
        "no disk\nRESULT: failed",
        "RESULT: failed\nno disk",
        "I tried. RESULT: failed — no disk",
        "**Final RESULT: failed — no disk**",
        "RESULT: blocked — no disk",
        "RESULT: ok\n```\nRESULT: failed — no disk",
        "> RESULT: ok\n```\nRESULT: ok\n```\nRESULT: failed — no disk",
    ] {
        for role in [Role::Worker, Role::Judge] {
            let expected = (Ending::Rejected, "claude reported: no disk".into());
            assert_eq!(conclude("claude", role, reply), expected, "{reply:?}");
        }
    }
}

#[test]
fn with_no_verdict_a_worker_succeeds_and_a_judge_fails() {
    for reply in [
        "",
        "All good",
        "> RESULT: ok",
        "> It broke. RESULT: failed",
        "````\n```\nRESULT: ok\n````",
        "~~~text\nRESULT: failed — x\n~~~",
        "It says RESULT: ok",
        "RESULT: okay",
        "RESULT: ok if you ignore the tests",
        "RESULT: ok, except for the tests",
        "Result: error handling added",
        "RESULT: 42",
        "RESULT：日",
    ] {
        assert_eq!(conclude("claude", Role::Worker, reply), (Ending::Ok, reply.into()));
        assert_eq!(conclude("claude", Role::Judge, reply).0, Ending::Failed, "{reply:?}");
    }
    assert_eq!(conclude("claude", Role::Judge, "RESULT: ok\nRESULT: unsure").0, Ending::Failed);
}

#[test]
fn an_echo_of_our_prompts_or_of_the_assertion_is_no_verdict() {
    let assertion = prompts::assertion("RESULT: ok\n  **Result: OK**\nplain\n- RESULT: failed");
    assert!(assertion.contains("\n> [quoted] RESULT: ok\n") && assertion.contains("\nplain\n"));
    for echo in [prompts::WORKER, prompts::JUDGE, &assertion] {
        assert_eq!(conclude("claude", Role::Judge, echo).0, Ending::Failed, "{echo}");
    }
}
