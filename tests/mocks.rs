//! Which mock answers a call, what a test file may hold, and when a run passes its test.

use loop_core::describe::survey::Plans;
use loop_core::mock::answers::{MockAnswer, MockTable};
use loop_core::mock::compare::{Mismatch, RunTexts, TestedRun, mismatches};
use loop_core::mock::keys::{keys_of, unknown_key};
use loop_core::mock::test_file;
use loop_core::mock::user_value::UserValue;
use loop_core::plan::files::Files;
use loop_core::{Json, plan};
use serde_json::json;

#[derive(Clone, Debug, PartialEq)]
struct Data(Json);

impl UserValue for Data {
    fn keys(&self) -> Option<Vec<String>> {
        Some(self.0.as_object()?.keys().cloned().collect())
    }
    fn field(&self, key: &str) -> Option<Self> {
        self.0.get(key).cloned().map(Self)
    }
    fn items(&self) -> Option<Vec<Self>> {
        Some(self.0.as_array()?.iter().cloned().map(Self).collect())
    }
    fn number(&self) -> Option<f64> {
        self.0.as_f64()
    }
    fn is_text(&self) -> bool {
        self.0.is_string()
    }
    fn is_null(&self) -> bool {
        self.0.is_null()
    }
    fn to_text(&self) -> String {
        match &self.0 {
            Json::Null => String::new(),
            Json::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

fn table(mocks: Json) -> MockTable<Data> {
    MockTable::read(&Data(mocks), false).unwrap()
}

fn output(value: impl Into<Json>) -> Result<MockAnswer<Data>, String> {
    Ok(MockAnswer::Output(Some(Data(value.into()))))
}

#[test]
fn a_path_has_three_keys() {
    assert_eq!(keys_of("a[2]/b[10]/c"), ["a[2]/b[10]/c", "a/b/c", "c"]);
    assert_eq!(keys_of("a[x]/b[]/c[1]d"), ["a[x]/b[]/c[1]d", "a[x]/b[]/c[1]d", "c[1]d"]);
}

#[test]
fn the_most_exact_key_wins() {
    let mut mocks = table(json!({"check": "any", "review/check": "in review", "review[2]/check": "third"}));
    for (path, expected) in [("review[2]/check", "third"), ("review[0]/check", "in review"), ("other/check", "any")] {
        assert_eq!(mocks.answer(path, false), output(expected));
    }
}

#[test]
fn a_sequence_is_shared_by_the_calls_of_its_key_and_its_last_answer_repeats() {
    let mut mocks = table(json!({"b": {"sequence": [{"exitCode": 1}, "ok"]}, "c": {"sequence": [1, 2]}}));
    assert_eq!(mocks.answer("a[0]/b", false), Ok(MockAnswer::Described(Data(json!({"exitCode": 1})))));
    assert_eq!(["a[1]/b", "c", "b"].map(|path| mocks.answer(path, false)), [output("ok"), output(1), output("ok")]);
}

#[test]
fn other_data_is_the_output() {
    for data in [json!(null), json!([1]), json!({}), json!({"files": []}), json!({"sequence": [1], "more": 2})] {
        assert_eq!(table(json!({"a": data})).answer("a", true), output(data));
    }
}

#[test]
fn a_call_with_no_mock_gets_its_default_or_a_placeholder_or_fails() {
    let (mut mocked, mut dry) = (table(json!({})), MockTable::read(&Data(json!({})), true).unwrap());
    assert_eq!(mocked.answer("a[1]/b", false), Err("there is no mock for \"a[1]/b\"".into()));
    assert_eq!(dry.answer("a[1]/b", false), Ok(MockAnswer::Placeholder("<output of b>".into())));
    assert_eq!([mocked.answer("b", true), dry.answer("b", true)], [Ok(MockAnswer::Default), Ok(MockAnswer::Default)]);
}

#[test]
fn a_malformed_mock_is_refused_by_name() {
    for (mock, expected) in [
        (
            json!({"Exit_Code": 2}),
            "unknown field \"Exit_Code\". The fields are output, error, stderr, exitCode, ending.",
        ),
        (json!({"output": 1, "note": 2}), "unknown field \"note\""),
        (json!({"error": null}), "\"error\" must be text."),
        (json!({"exitCode": 256}), "\"exitCode\" must be a whole number from 0 to 255."),
        (json!({"exitCode": 0.5}), "\"exitCode\" must be a whole number"),
        (json!({"error": "", "ending": "ok"}), "\"ending\" must be rejected, failed or limit."),
        (json!({"ending": "limit"}), "\"ending\" needs \"error\"."),
        (json!({"sequence": []}), "\"sequence\" must be a list with something in it"),
        (json!({"sequence": "a"}), "\"sequence\" must be a list"),
        (json!({"sequence": ["a", {"stderr": 1}]}), "\"stderr\" must be text."),
    ] {
        let error = MockTable::read(&Data(json!({"go": mock})), false).err().unwrap();
        assert!(error.starts_with(&format!("the mock of \"go\": {expected}")), "{error}");
    }
    assert!(MockTable::read(&Data(json!([])), false).is_err());
}

#[test]
fn a_key_must_name_steps() {
    let text = "---\nname: t\n---\n## all\naction: each\nitems: [1]\nsteps:\n- { name: say, action: shell, run: ls }";
    let files = Files::single("", plan::parse(text));
    let plans = Plans::of(&files, &[]);
    let is_known = |key: &str| unknown_key(&plans.survey(), &[key.into()]).is_none();
    assert_eq!(["say", "all/say", "all[3]/say", "say#2"].map(is_known), [true; 4]);
    assert_eq!(["yas", "no/say", "say[3]", "all[x]/say", "say#", ""].map(is_known), [false; 6]);
}

#[test]
fn a_test_file_names_its_first_fault() {
    let check = |test| test_file::check(&Data(test));
    assert_eq!(check(json!({"loop": null, "vars": null, "expect": {"status": null, "calls": {"a": 0}}})), Ok(()));
    for (test, expected) in [
        (json!(null), "a test must be a map with some of loop, actions, vars, mocks, expect"),
        (json!({"mock": null}), "unknown field \"mock\""),
        (json!({"actions": ["a", 1]}), "\"actions\" must be a list of names"),
        (json!({"vars": []}), "\"vars\" must be a map"),
        (json!({"expect": {"output": {}}}), "unknown field \"expect.output\""),
        (json!({"expect": {"status": "ok"}}), "\"expect.status\" must be completed or failed"),
        (json!({"expect": {"calls": {"a": "1"}}}), "\"expect.calls\" must be a map of whole numbers"),
        (json!({"mocks": {"a": {"error": 1}}}), "the mock of \"a\""),
    ] {
        let error = check(test).unwrap_err();
        assert!(error.starts_with(expected), "{error}");
    }
}

const CALLS: [(&str, &str); 3] = [("plan", "Plan with hunter2\n"), ("all[0]/say", "Say a"), ("all[1]/say", "Say b")];

/// The texts of a run that made [`CALLS`], whose one output is named `plan`, and whose secret is `hunter2`.
struct Texts(&'static str);

impl RunTexts for Texts {
    fn output(&self, name: &str, is_masked: bool) -> Option<String> {
        (name == "plan").then(|| if is_masked { self.mask(self.0) } else { self.0.into() })
    }
    fn prompt(&self, call: usize, is_masked: bool) -> String {
        if is_masked { self.mask(CALLS[call].1) } else { CALLS[call].1.into() }
    }
    fn mask(&self, text: &str) -> String {
        text.replace("hunter2", "[secret]")
    }
}

fn completed() -> TestedRun {
    TestedRun { status: "completed".into(), paths: CALLS.map(|(path, _)| path.into()).into(), ..Default::default() }
}

fn messages(expect: Json, run: &TestedRun) -> Vec<String> {
    mismatches(&Data(expect), run, &Texts("")).into_iter().map(|mismatch| mismatch.message).collect()
}

#[test]
fn an_output_matches_as_text_as_data_or_in_part() {
    for (expected, actual, passes) in [
        (json!("a\n"), "a \n\n", true),
        (json!("a"), " a", false),
        (json!(1), "1", true),
        (json!(1), "1.0", false),
        (json!(null), "", true),
        (json!(null), "null", true),
        (json!({"a": 1, "b": [2]}), "{ \"b\": [2.0], \"a\": 1 }", true),
        (json!({"a": 1}), "{\"a\": 1, \"b\": 2}", false),
        (json!({"a": 1}), "{\"a\": \"1\"}", false),
        (json!([1, 2]), "[2, 1]", false),
        (json!([1]), "[1, 1]", false),
        (json!("[1]"), "[ 1 ]", false),
        (json!({"contains": "b\n"}), "abc", true),
        (json!({"contains": "d"}), "abc", false),
        (json!({"contains": "a", "more": 1}), "a", false),
        (json!("see [binary 900 bytes]."), "see [binary 0 bytes].", true),
        (json!("[binary 9 files]"), "[binary 0 files]", false),
        (json!("key: [secret]"), "key: hunter2", true),
        (json!("key: hunter2"), "key: hunter2", true),
    ] {
        let found = mismatches(&Data(json!({"outputs": {"plan": expected}})), &completed(), &Texts(actual));
        assert_eq!(found.is_empty(), passes, "{expected} against {actual}");
    }
}

#[test]
fn a_difference_has_both_texts_and_the_runs_is_masked() {
    let found = mismatches(&Data(json!({"prompts": {"plan": "Plan"}})), &completed(), &Texts(""));
    let texts = Some(("Plan".into(), "Plan with [secret]".into()));
    assert_eq!(found, [Mismatch { message: "the prompt of \"plan\" differs".into(), texts }]);
}

#[test]
fn prompts_and_counts_are_compared_by_key() {
    let none: &[&str] = &[];
    for (expect, expected) in [
        (json!({"prompts": {"say": ["Say a", "Say b"], "unused": []}}), none),
        (json!({"prompts": {"say": {"contains": "Say"}}}), none),
        (json!({"prompts": {"say": "Say a", "all[1]/say": "Say b"}}), none),
        (json!({"calls": {"plan": 1, "say": 2, "all/say": 2, "all[1]/say": 1, "all": 0}}), none),
        (json!({"prompts": {"say": "Say a"}}), &["the prompt of \"say\", call 2, differs"]),
        (json!({"prompts": {"say": ["Say a"]}}), &["\"say\" should make 1 calls, not 2"]),
        (json!({"prompts": {"yas": "Say a"}}), &["\"yas\" made no call"]),
        (
            json!({"calls": {"plan": 2}, "outputs": {"say": ""}}),
            &["\"plan\" should make 2 calls, not 1", "\"say\" has no output"],
        ),
    ] {
        assert_eq!(messages(expect, &completed()), expected);
    }
}

#[test]
fn a_failure_passes_only_if_it_is_the_expected_one_and_no_mock_is_missing() {
    let failed = |error: &str, lacks_mock| TestedRun {
        status: "failed".into(),
        error: Some(error.into()),
        failed_step: Some("go".into()),
        lacks_mock,
        ..Default::default()
    };
    let (broke, unmocked) = (failed("bad key [secret]", false), failed("no mock", true));
    assert_eq!(messages(json!({"error": "key hunter2"}), &broke), [""; 0]);
    assert_eq!(
        messages(json!({"error": "lost"}), &broke),
        ["the error should contain \"lost\", but is:\nbad key [secret]"]
    );
    assert_eq!(messages(json!({"error": "lost"}), &completed()), ["the run should have failed, but it completed"]);
    assert_eq!(messages(json!({"status": "failed"}), &unmocked), ["no mock"]);
    assert_eq!(messages(json!({}), &unmocked), ["the run should have completed, but it failed: go: no mock"]);
}
