//! What must hold for every row of the tables of workers and providers.

use loop_core::host::worker::{Role, WorkerJob};
use loop_core::plan::provider::{Backend, PROVIDERS, Provider};
use loop_core::plan::table::{ACTIONS, Type};
use loop_core::plan::worker::{Enforcement, Worker};
use loop_core::worker::project_rules::SettingsFile;
use loop_core::worker::protocol::LaunchContext;
use serde_json::json;

use crate::claude::{job, launch};

/// The workers that have a program.
fn programs() -> Vec<Worker> {
    let workers: Vec<_> = Worker::ALL.iter().copied().filter(|worker| worker.spec().program.is_some()).collect();
    assert!(workers.len() >= 3);
    workers
}

fn args(job: &WorkerJob, context: &LaunchContext) -> String {
    launch(job, context).unwrap().1.args.join(" ")
}

pub fn denying(rules: &[&str]) -> LaunchContext {
    let text = json!({"permissions": {"deny": rules}}).to_string();
    let file = SettingsFile { path: "settings.json".into(), text, roots: vec!["/repo".into()], within: None };
    LaunchContext { cwd: "/repo".into(), projects: vec![file], ..LaunchContext::default() }
}

#[test]
fn the_names_that_journals_hash_stay_as_they_are() {
    let workers = [Worker::Claude, Worker::Codex, Worker::Agent, Worker::Opencode];
    assert_eq!(workers.map(|worker| worker.spec().action), ["claudeCli", "codexCli", "agent", "opencode"]);
}

#[test]
fn no_action_takes_tools_that_its_worker_would_ignore() {
    let takes_tools = ACTIONS.iter().filter(|it| it.fields.iter().any(|field| matches!(field.kind, Type::Tools)));
    let workers: Vec<_> = takes_tools.filter_map(|action| action.verb.worker()).collect();
    assert!(workers.len() >= 4);
    for worker in workers {
        assert!(worker.spec().enforcement != Enforcement::OwnSettings, "{worker:?}");
    }
}

#[test]
fn an_unknown_worker_is_refused_and_an_agent_starts_no_program() {
    assert!(serde_json::from_value::<Worker>(json!("no-such-worker")).is_err());
    assert!(launch(&WorkerJob { worker: Worker::Agent, ..job(&[]) }, &LaunchContext::default()).is_err());
}

#[test]
fn only_a_worker_that_is_asked_about_each_call_starts_under_a_deny_rule_that_applies() {
    for worker in programs() {
        let refusal = launch(&WorkerJob { worker, ..job(&["Bash"]) }, &denying(&["Bash(git push:*)"])).err();
        assert_eq!(refusal.is_none(), worker.spec().enforcement == Enforcement::EachCall, "{worker:?}");
        assert!(refusal.is_none_or(|it| it.starts_with(&format!("{} cannot enforce the project's", worker.name()))));
    }
}

#[test]
fn a_models_name_is_never_an_option() {
    for worker in programs() {
        let job = WorkerJob { worker, model: Some("--yolo".into()), ..job(&[]) };
        assert_eq!(launch(&job, &LaunchContext::default()).err().unwrap(), "\"--yolo\" is not the name of a model");
    }
}

#[test]
fn an_assistant_is_asked_for_no_verdict() {
    for worker in [Worker::Claude, Worker::Codex] {
        let asks = |role| args(&WorkerJob { worker, role, ..job(&[]) }, &LaunchContext::default()).contains("RESULT");
        assert_eq!([Role::Worker, Role::Judge, Role::Assistant].map(asks), [true, true, false], "{worker:?}");
    }
}

#[test]
fn only_a_task_on_a_worker_that_can_continue_is_given_the_conversation() {
    let context = LaunchContext { conversation_id: Some("earlier-id".into()), ..LaunchContext::default() };
    for worker in programs() {
        let continues = |role| args(&WorkerJob { worker, role, ..job(&[]) }, &context).contains("earlier-id");
        let expected = [worker.spec().can_continue, false, false];
        assert_eq!([Role::Worker, Role::Judge, Role::Assistant].map(continues), expected, "{worker:?}");
    }
}

#[test]
fn an_agent_is_priced_and_confined_as_its_provider_is() {
    for (model, reports_cost, has_only_mcp) in [
        ("sonnet", true, false),
        ("claude:sonnet", true, false),
        ("claude-code :sonnet", true, false),
        ("codex:gpt-5", false, false),
        ("anthropic:claude-opus-4-8", false, true),
        ("ollama:llama3:8b", false, true),
        ("registered-later:x", false, false),
    ] {
        let found = (Worker::Agent.reports_cost(Some(model)), Worker::Agent.has_only_mcp(Some(model)));
        assert_eq!(found, (reports_cost, has_only_mcp), "{model}");
    }
    assert!(Worker::Claude.reports_cost(Some("openai:x")) && !Worker::Claude.has_only_mcp(Some("openai:x")));
    assert!(!Worker::Codex.reports_cost(None) && !Worker::Opencode.reports_cost(None));
}

#[test]
fn each_provider_is_found_by_its_id_and_names_a_worker_that_has_a_program() {
    assert_eq!(Provider::of(None).map(|provider| provider.id), Some("claude-code"));
    for provider in PROVIDERS {
        let found = Provider::of(Some(&format!("{}:model", provider.id))).unwrap();
        assert_eq!(json!(found), json!(provider));
        assert!(!matches!(provider.backend, Backend::Program { worker } if worker.spec().program.is_none()));
    }
}
