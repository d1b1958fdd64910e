//! Flows: their checks, their lowering, and their conversion to a `.loop` file.

use loop_core::check::{self, Severity};
use loop_core::flow::{self, ConvertedFlow, Skills};
use loop_core::plan::quantity::Quantity;
use loop_core::plan::tools::STRICT_DEFAULT;
use loop_core::plan::worker::Worker;
use loop_core::plan::{self, Action, Plan, Prompt, Step};
use loop_core::syntax::document::Document;
use loop_core::{Json, limits};
use serde_json::json;

fn skill(name: &str, prompt: &str) -> Json {
    json!({"type": "skill", "name": name, "skill": "tidy", "prompt": prompt})
}

fn when(condition: &str) -> Json {
    json!({"type": "conditional", "name": "choose", "condition": condition, "then": [skill("yes", "")]})
}

fn for_each(items: &str, step: Json) -> Json {
    json!({"type": "for-each", "name": "all", "items": items, "as": "x", "steps": [step]})
}

fn with(mut object: Json, key: &str, value: impl Into<Json>) -> Json {
    object[key] = value.into();
    object
}

fn flow_of(steps: impl IntoIterator<Item = Json>) -> Json {
    json!({"name": "demo", "variables": {"target": "src", "xs": "a, b,"}, "steps": Json::from_iter(steps)})
}

/// Each problem as `severity code: the text that it points at`.
fn problems(flow: &Json, run_vars: Option<&[String]>) -> Vec<String> {
    let text = flow.to_string();
    let found = check::flow::check(&Document::parse_flow(&text), run_vars, run_vars.unwrap_or_default());
    let severity = |severity| if severity == Severity::Error { "error" } else { "warning" };
    found.iter().map(|it| format!("{} {}: {}", severity(it.severity), it.code, it.problem.span.text(&text))).collect()
}

#[test]
fn each_fault_in_a_step_is_pointed_at() {
    let repeat = json!({"type": "while-loop", "name": "w", "condition": "target", "steps": []});
    for (step, expected) in [
        (json!(5), "error outline: 5"),
        (json!({"name": "a"}), "error missing-field: \"a\""),
        (with(skill("a", ""), "type", "skil"), "error unknown-action: skil"),
        (with(skill("a", ""), "prompt", Json::Null), "error missing-field: \"a\""),
        (with(skill("a", ""), "prompt", 7), "error invalid-value: 7"),
        (with(skill("a", ""), "skill", "a), Bash(b"), "error invalid-value: a), Bash(b"),
        (with(skill("a", ""), "tool", "opencod"), "error invalid-value: opencod"),
        (with(skill("a", ""), "modle", "m"), "error unknown-field: modle"),
        (with(skill("a", ""), "colour", "red"), "warning unknown-field: colour"),
        (skill("lastResult", ""), "error invalid-name: \"lastResult\""),
        (skill("a", "{{targt}}"), "warning unknown-ref: {{targt}}"),
        (skill("a", "{{ target }}"), "warning spaced-ref: {{ target }}"),
        (skill("a", "{{#if target}}"), "warning template-logic: {{#if target}}"),
        (when("target = 1"), "error invalid-value: ="),
        (with(repeat.clone(), "maxIterations", 0), "error invalid-value: 0"),
        (with(repeat, "maxIterations", "3"), "error invalid-value: 3"),
        (for_each("{{xs}}", skill("a", "")), "error invalid-value: {{xs}}"),
    ] {
        assert_eq!(problems(&flow_of([step]), None), [expected]);
    }
}

#[test]
fn an_item_is_a_variable_only_inside_its_for_each() {
    let flow = flow_of([for_each("xs", skill("a", "{{x}} {{x_index}}")), skill("b", "{{x}}")]);
    assert_eq!(problems(&flow, None), ["warning unknown-ref: {{x}}"]);
}

#[test]
fn items_with_no_variable_are_an_error_only_when_the_flow_is_about_to_run() {
    let flow = flow_of([for_each("ys", skill("a", ""))]);
    assert_eq!(problems(&flow, None), ["warning unknown-ref: ys"]);
    assert_eq!(problems(&flow, Some(&[])), ["error unknown-ref: ys"]);
    assert_eq!(problems(&flow, Some(&["ys".into()])), [""; 0]);
}

#[test]
fn text_that_is_no_flow_does_not_load() {
    let too_deep = ["[", "]"].map(|bracket| bracket.repeat(limits::YAML_DEPTH + 2)).concat();
    for (text, expected) in [
        ("[]", "a flow must be an object"),
        (r#"{"name": "a", "steps": []}"#, "at least one step"),
        (r#"{"name": "a", "name": "b"}"#, "appears twice (line 1, column 15)"),
        (&too_deep, "nested past the limit"),
    ] {
        let error = check::flow::load(text, Skills::Confined).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

fn lowered(flow: &Json, skills: Skills) -> Plan {
    check::flow::load(&flow.to_string(), skills).unwrap()
}

fn prompt(step: &Step) -> &Prompt {
    let Action::Prompt(prompt) = &step.action else { panic!("{step:?}") };
    prompt
}

#[test]
fn a_skill_is_a_confined_worker_whose_failure_is_skipped() {
    let flow = flow_of([skill("a", "See {{target}}")]);
    let plan = lowered(&flow, Skills::Confined);
    let asked = prompt(&plan.steps[0]);
    assert_eq!(asked.text.to_string(), "Use the skill \"tidy\" for this task.\n\nSee {{target}}");
    assert_eq!(asked.settings.tools.as_ref().unwrap(), &[&STRICT_DEFAULT[..], &["Skill(tidy)"]].concat());
    assert!(plan.steps[0].recovery.skip && plan.is_flow);
    assert_eq!(prompt(&lowered(&flow, Skills::Unconfined).steps[0]).settings.tools, None);
    let Action::Custom { action, step } = &lowered(&flow, Skills::Action).steps[0].action else { panic!() };
    assert_eq!((&**action, &**step), ("skill", &flow["steps"][0]));
}

#[test]
fn a_steps_own_tool_and_model_beat_the_flows() {
    let own = with(with(skill("b", ""), "tool", "claude-agent"), "model", "own");
    let flow = with(with(flow_of([skill("a", ""), own]), "defaultTool", "opencode"), "defaultModel", "shared");
    let plan = lowered(&flow, Skills::Confined);
    let chosen = plan.steps.iter().map(prompt).map(|it| (it.worker, it.settings.model.as_ref().unwrap().to_string()));
    assert_eq!(chosen.collect::<Vec<_>>(), [(Worker::Opencode, "shared".into()), (Worker::Claude, "own".into())]);
}

#[test]
fn steps_may_share_a_name_and_a_while_loop_has_a_cap() {
    let repeat = json!({"type": "while-loop", "name": "a", "condition": "go", "steps": [skill("a", "")]});
    let plan = lowered(&flow_of([skill("a", ""), repeat]), Skills::Confined);
    assert_eq!(plan.steps.iter().map(Step::label).collect::<Vec<_>>(), ["a", "a#2"]);
    let Action::While(repeat) = &plan.steps[1].action else { panic!() };
    assert!(matches!(repeat.max_rounds, Quantity::Fixed(100.0)));
    assert!(repeat.warns_at_cap && repeat.condition.as_ref().unwrap().lenient);
}

fn convert(flow: &Json) -> Result<ConvertedFlow, String> {
    let text = flow.to_string();
    flow::convert(&check::flow::parse(&text)?.meta, &text)
}

#[test]
fn a_flow_converts_to_a_loop_that_a_person_could_have_written() {
    let steps = [for_each("xs", with(skill("Tidy up!", "{{x_index}}: {{x}}\n## no\n"), "config", json!({})))];
    let ConvertedFlow { text, notes } = convert(&flow_of(steps)).unwrap();
    let tools = STRICT_DEFAULT.join(", ");
    let expected = format!(
        "---
name: demo
workdir: .
vars:
  target: src
  xs:
  - a
  - b
---

## all
action: each
items: '{{{{xs}}}}'
as: x
steps:
- name: all-item
  action: subloop
  vars:
    x_index: '{{{{_index}}}}'
  steps:
  - name: Tidy-up
    action: claudeCli
    tools: {tools}, Skill(tidy)
    onError: skip
    prompt: |
      Use the skill \"tidy\" for this task.

      {{{{x_index}}}}: {{{{x}}}}
      ## no
"
    );
    assert_eq!(text, expected);
    assert_eq!(notes.len(), 4);
    assert!(notes[1].contains("\"config\" of step \"Tidy up!\"") && notes[2].contains("\"xs\" is now a list"));
}

#[test]
fn a_converted_condition_spells_out_what_a_flow_assumes() {
    for (written, converted, added) in [
        ("target == strict && target != lax", r#"target == "strict" and target != "lax""#, None),
        ("(target == xs || target == 'a == b') && xs", r#"(target == xs or target == "a == b") and xs"#, None),
        ("target contains warning", r#"target contains "warning""#, None),
        (r#"not target matches '\d"'"#, r#"not (target matches "\\d\"")"#, None),
        ("!missing and lastResult.success", "not missing and lastResult.success", Some(json!(false))),
        ("missing < 3", "(missing != false and missing < 3)", Some(json!(false))),
        ("missing.ok or target == 1.10", "false or target == 1.10", None),
    ] {
        let text = convert(&flow_of([when(written)])).unwrap().text;
        let document = plan::parse(&text);
        assert_eq!(document.steps[0].text_of("condition"), Some(converted));
        assert_eq!(document.meta.to_json()["vars"].get("missing"), added.as_ref());
    }
}

#[test]
fn no_converted_step_is_named_as_a_variable_or_another_step() {
    let steps = ["target", "read", "a b", "a-b", "日本", "steps"].map(|name| skill(name, "{{read}}"));
    let text = convert(&flow_of(steps)).unwrap().text;
    let names: Vec<_> = plan::parse(&text).steps.iter().map(|step| step.to_json()["name"].clone()).collect();
    assert_eq!(names, ["target-2", "read-2", "a-b", "a-b-2", "step", "steps-2"]);
}

#[test]
fn a_flow_that_no_loop_can_stand_for_is_refused() {
    let on_opencode = flow_of([with(skill("a", ""), "tool", "opencode")]);
    assert!(convert(&on_opencode).unwrap_err().contains("\"a\" runs on opencode"));
    assert!(convert(&flow_of([with(when("target"), "then", json!([]))])).unwrap_err().contains("no skill step"));
}
