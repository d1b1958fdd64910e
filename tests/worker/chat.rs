//! The permission policy of `-p` and `query()`, as claude meets it: first our hook, and then its own request to
//! approve.

use loop_core::Json;
use loop_core::plan::tools::Lookup;
use loop_core::worker::project_rules::SettingsFile;
use loop_core::worker::protocol::{Launch, LaunchContext, Protocol, ProtocolOutput};
use loop_core::{host::worker::WorkerJob, worker};
use serde_json::json;

use crate::claude::{answer, feed, job, written};

struct Chat {
    protocol: Box<dyn Protocol>,
    launch: Launch,
}

/// `changes` override the default options. `project` is the project's `permissions`.
fn chat(changes: Json, project: Json) -> Chat {
    let mut options = json!({
        "permissionMode": "default", "agentMode": "agent", "approver": "nobody", "allow": [], "deny": [],
        "granted": [], "isHeadless": false, "system": "", "mayHaveSpent": false,
    });
    options.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    let text = json!({"permissions": project}).to_string();
    let context = LaunchContext {
        cwd: "/repo".into(),
        home: "/home".into(),
        projects: vec![SettingsFile { path: "settings.json".into(), text, roots: vec!["/repo".into()], within: None }],
        chat: Some(serde_json::from_value(options).unwrap()),
        ..LaunchContext::default()
    };
    let job = WorkerJob { tools: None, ..job(&[]) };
    let (mut protocol, launch) = worker::start(&job, &context, Box::new(|path| Lookup::Found(path.into()))).unwrap();
    protocol.read(b"");
    feed(&mut protocol, answer("initialize", json!({})));
    Chat { protocol, launch }
}

impl Chat {
    fn request(&mut self, request: Json) -> ProtocolOutput {
        feed(&mut self.protocol, json!({"type": "control_request", "request_id": "r1", "request": request}))
    }

    /// "deny", "ask", or "pass" if the hook leaves the call to claude.
    fn hook(&mut self, (tool, input): (&str, Json)) -> String {
        let output =
            self.request(json!({"subtype": "hook_callback", "input": {"tool_name": tool, "tool_input": input}}));
        let decision = &written(&output)["response"]["response"]["hookSpecificOutput"]["permissionDecision"];
        decision.as_str().unwrap_or("pass").into()
    }

    /// "allow" or "deny", or the type of the event with which the caller is asked.
    fn approve(&mut self, (tool, input): (&str, Json)) -> String {
        behavior(&self.request(json!({"subtype": "can_use_tool", "tool_name": tool, "input": input})))
    }

    fn option(&self, name: &str) -> &str {
        &self.launch.args[self.launch.args.iter().position(|arg| arg == name).unwrap() + 1]
    }
}

fn behavior(output: &ProtocolOutput) -> String {
    let found = match &*output.input {
        "" => serde_json::from_str::<Json>(&output.messages).unwrap()["event"]["type"].clone(),
        _ => written(output)["response"]["response"]["behavior"].clone(),
    };
    found.as_str().unwrap().into()
}

fn bash(command: &str) -> (&'static str, Json) {
    ("Bash", json!({"command": command}))
}

fn file(tool: &'static str, path: &str) -> (&'static str, Json) {
    (tool, json!({"file_path": path}))
}

#[test]
fn the_modes_decide_which_calls_need_approval() {
    for (permission_mode, agent_mode, claude_mode, expected) in [
        ("default", "agent", "default", "pass ask ask ask ask"),
        ("ask", "agent", "default", "pass ask ask ask ask"),
        ("acceptEdits", "agent", "acceptEdits", "pass pass ask ask ask"),
        ("auto", "agent", "auto", "pass pass pass pass pass"),
        ("bypass", "agent", "bypassPermissions", "pass pass pass pass pass"),
        ("default", "ask", "default", "pass deny deny ask deny"),
        ("bypass", "ask", "bypassPermissions", "pass deny deny pass deny"),
        ("bypass", "plan", "plan", "pass deny deny pass deny"),
    ] {
        let mut chat = chat(json!({"permissionMode": permission_mode, "agentMode": agent_mode}), json!({}));
        let calls = [
            file("Read", "/repo/a"),
            file("Edit", "/repo/a"),
            bash("ls"),
            ("WebFetch", json!({"url": "https://example.com/"})),
            ("Agent", json!({"isolation": "worktree"})),
        ];
        assert_eq!(calls.map(|call| chat.hook(call)).join(" "), expected, "{permission_mode} {agent_mode}");
        assert_eq!(chat.option("--permission-mode"), claude_mode);
    }
}

#[test]
fn a_planner_may_write_its_plan_and_nothing_else() {
    let decide = |mode, path| chat(json!({"agentMode": mode}), json!({})).hook(file("Write", path));
    assert_eq!(decide("plan", "/home/.claude/plans/a.md"), "pass");
    assert_eq!(decide("plan", "/home/.claude/plans/../settings.json"), "deny");
    assert_eq!(decide("ask", "/home/.claude/plans/a.md"), "deny");
}

#[test]
fn a_deny_rule_holds_in_every_mode_and_over_any_allow_rule() {
    for mode in ["default", "ask", "acceptEdits", "auto", "bypass"] {
        let options = json!({"permissionMode": mode, "allow": ["Shell", "Edit"], "deny": ["Shell(rm:*)"]});
        let mut chat = chat(options, json!({"deny": ["Read(.env)"]}));
        let calls = [bash("ls && rm a"), file("Read", "/repo/sub/.env"), file("Edit", "/repo/.loop/settings.json")];
        assert_eq!(calls.map(|call| chat.hook(call)), ["deny"; 3], "{mode}");
    }
}

#[test]
fn an_allow_rule_approves_only_what_it_covers() {
    let mut chat = chat(json!({"allow": ["Shell(npm test:*)", "Edit(src/**)"]}), json!({}));
    // A command always comes back for approval, so that our reading of the rule decides, and not claude's.
    assert_eq!([bash("npm test"), file("Write", "/repo/src/a")].map(|call| chat.hook(call)), ["ask", "pass"]);
    let calls = [bash("npm test -- a"), bash("npm test; rm a"), file("Write", "/repo/src/a"), file("Write", "/repo/a")];
    assert_eq!(calls.map(|call| chat.approve(call)), ["allow", "deny", "allow", "deny"]);
}

#[test]
fn a_projects_allow_rules_do_not_count_in_the_mode_ask() {
    let approve = |mode| chat(json!({"permissionMode": mode}), json!({"allow": ["Bash"]})).approve(bash("ls"));
    assert_eq!(["default", "ask"].map(approve), ["allow", "deny"]);
}

#[test]
fn no_rule_covers_a_file_that_claude_guards() {
    let request = json!({
        "subtype": "can_use_tool", "tool_name": "Edit", "input": {"file_path": "/repo/.git/config"},
        "decision_reason_type": "safetyCheck",
    });
    assert_eq!(behavior(&chat(json!({"allow": ["Edit"]}), json!({})).request(request)), "deny");
}

#[test]
fn the_approver_gets_what_is_left() {
    let approve = |approver| chat(json!({"approver": approver}), json!({})).approve(bash("ls"));
    assert_eq!(["nobody", "yes", "caller"].map(approve), ["deny", "allow", "approval_request"]);
    let mut chat = chat(json!({"approver": "caller", "granted": ["AskUserQuestion", "ExitPlanMode"]}), json!({}));
    let asked = ["AskUserQuestion", "ExitPlanMode"].map(|tool| chat.approve((tool, json!({}))));
    assert_eq!(asked, ["async_question", "plan_approval_request"]);
}

#[test]
fn the_callers_answer_goes_to_claude_once_and_not_after_a_withdrawal() {
    let mut chat = chat(json!({"approver": "caller"}), json!({}));
    let (allow, deny) = (json!({"type": "answer", "id": "r1"}), json!({"type": "answer", "id": "r1", "denial": "No"}));
    for (command, expected) in [(&deny, "deny"), (&allow, "allow")] {
        chat.approve(bash("ls"));
        assert_eq!(behavior(&chat.protocol.tell(command)), expected);
        assert_eq!(chat.protocol.tell(&allow).input, "");
    }
    chat.approve(bash("ls"));
    feed(&mut chat.protocol, json!({"type": "control_cancel_request", "request_id": "r1"}));
    assert_eq!(chat.protocol.tell(&allow).input, "");
}

#[test]
fn a_new_mode_holds_only_once_the_policy_is_updated_and_a_grant_is_for_one_tool() {
    let mut chat = chat(json!({}), json!({}));
    let set = json!({"type": "setMode", "id": "m", "permissionMode": "bypass", "agentMode": "agent"});
    assert_eq!(written(&chat.protocol.tell(&set))["request"]["mode"], "bypassPermissions");
    assert_eq!(chat.hook(file("Edit", "/repo/a")), "ask");
    chat.protocol
        .tell(&json!({"type": "updatePolicy", "permissionMode": "default", "agentMode": "agent", "grant": "Edit"}));
    assert_eq!(["Edit", "Write"].map(|tool| chat.hook(file(tool, "/repo/a"))), ["pass", "ask"]);
    chat.protocol.tell(&json!({"type": "updatePolicy", "permissionMode": "default", "agentMode": "ask"}));
    assert_eq!(chat.hook(file("Edit", "/repo/a")), "deny");
}

#[test]
fn claude_is_offered_a_question_only_if_someone_can_answer_and_asked_for_a_verdict_only_if_headless() {
    let offers = |options, tool| chat(options, json!({})).option("--tools").split(',').any(|it| it == tool);
    assert!(offers(json!({"approver": "caller"}), "AskUserQuestion") && !offers(json!({}), "AskUserQuestion"));
    assert!(offers(json!({"allow": ["Skill"]}), "Skill") && !offers(json!({}), "Skill"));
    let asks =
        |is_headless| chat(json!({"isHeadless": is_headless}), json!({})).launch.args.concat().contains("RESULT");
    assert_eq!([true, false].map(asks), [true, false]);
}
