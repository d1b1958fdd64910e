//! What the scheduler is given for a file.

use loop_core::Json;
use loop_core::check::{self, Options};
use loop_core::plan::quantity::Quantity;
use loop_core::plan::{Action, Backoff, Mode, Plan, Shape};
use loop_core::syntax::template::Template;
use serde_json::json;

fn plan(meta: &str, step: &str) -> Plan {
    let options =
        Options { custom_actions: &["card".into(), "log".into()], is_distributed: false, compile: &|_, _| None };
    check::load(&format!("---\nname: t\n{meta}\n---\n## s\n{step}\n"), &options).unwrap()
}

fn action(step: &str) -> Action {
    plan("", step).steps.remove(0).action
}

fn data(shape: &Shape) -> Json {
    match shape {
        Shape::Text(Template { parts }) => match &parts[..] {
            [loop_core::syntax::template::Part::Text(text)] => json!(**text),
            parts => json!({ "parts": parts.len() }),
        },
        Shape::Scalar(scalar) => scalar.clone(),
        Shape::List(items) => items.iter().map(data).collect(),
        Shape::Map(fields) => Json::Object(fields.iter().map(|(key, it)| (key.to_string(), data(it))).collect()),
    }
}

#[test]
fn numbers_stay_as_written() {
    let list = "[1.10, 007, +15550100, 1234567890123456789, 2024-01-02, 12, 1.5, 1e+21, true, ~]";
    let expected = json!(["1.10", "007", "+15550100", "1234567890123456789", "2024-01-02", 12, 1.5, 1e21, true, null]);
    let defaults = plan(&format!("vars: {{__proto__: {list}, t: '{{{{x}}}}'}}"), "action: wait").defaults;
    assert_eq!(defaults, [("__proto__".into(), expected.clone()), ("t".into(), json!("{{x}}"))]);
    for (written, expected) in [(list, expected), ("12", json!("12")), ("[a, {b: 1}]", json!(["a", {"b": 1}]))] {
        let Action::SetVariable { value, .. } = action(&format!("action: set-variable\nkey: k\nvalue: {written}"))
        else {
            panic!()
        };
        assert_eq!(data(&value), expected);
    }
}

#[test]
fn tools_are_a_list_or_text() {
    for (written, expected) in [
        ("[]", &[][..]),
        ("Read", &["Read"]),
        ("Read, Grep", &["Read", "Grep"]),
        ("Read Bash(git log --format=a,b:*),Grep", &["Read", "Bash(git log --format=a,b:*)", "Grep"]),
    ] {
        let Action::Prompt(prompt) = action(&format!("action: claudeCli\nprompt: p\ntools: {written}")) else {
            panic!()
        };
        assert_eq!(prompt.settings.tools.unwrap(), expected);
    }
    let Action::Each(each) = action("action: each\nitems: []\nloop: x.loop\ntools: Read") else { panic!() };
    assert_eq!(each.body.tools.unwrap(), ["Read"]);
}

#[test]
fn durations() {
    let ms = |line: &str| match action(&format!("action: wait\n{line}")) {
        Action::Wait { ms: Quantity::Fixed(ms) } => Some(ms),
        _ => None,
    };
    let all = ["", "ms: 0", "ms: 5s", "ms: 30d", "ms: \"{{n}}\""].map(ms);
    assert_eq!(all, [Some(1e3), Some(0.0), Some(5e3), Some(2_592e6), None]);
}

#[test]
fn modes() {
    let all =
        ["", "mode: Strict", "worktree: true", "onSuccess: pr", "onSuccess: keep", "worktree: true\nmode: explore"];
    let is_strict = all.map(|meta| plan(meta, "action: wait").mode == Mode::Strict);
    assert_eq!(is_strict, [false, true, true, true, false, false]);
}

#[test]
fn a_verify_with_its_recovery_and_contract() {
    let fields = "action: verify\nprompt: p\nmaxSteps: 4\nretries: 2\nretryBackoff: linear\nskipOnError: true\nexpect: {nonEmpty: true, contains: 007}";
    let step = plan("reflexion: false", fields).steps.remove(0);
    let (Action::Verify(verify), Some(expect)) = (step.action, step.expect) else { panic!() };
    assert_eq!((verify.assertion.reflexion, verify.assertion.text), (false, Template::literal("p")));
    assert!(matches!(
        (verify.assertion.max_turns, step.recovery.retries),
        (Some(Quantity::Fixed(4.0)), Quantity::Fixed(2.0))
    ));
    assert_eq!((step.recovery.backoff, step.recovery.skip), (Backoff::Linear, true));
    assert_eq!((expect.non_empty, expect.contains.as_deref()), (true, Some("007")));
}

#[test]
fn a_custom_action_owns_its_fields_and_does_not_replace_log() {
    let custom = plan("", "action: card\nmove: '{{to}}'\ntimeout: 5\ntool: x");
    let Action::Custom { step, .. } = &custom.steps[0].action else { panic!() };
    assert_eq!(**step, json!({"name": "s", "action": "card", "move": "{{to}}", "timeout": 5, "tool": "x"}));
    assert!(matches!(action("action: log\nmessage: m"), Action::Log { .. }));
}

#[test]
fn a_contract_from_js_is_checked_as_one_in_a_file_is() {
    assert!(check::expect_from_json(&json!("json"), &|_, _| None).unwrap().json);
    assert_eq!(
        check::expect_from_json(&json!({"contain": "z"}), &|_, _| None).unwrap_err(),
        "\"expect\" has no check named \"contain\" — did you mean \"contains\"?"
    );
}
