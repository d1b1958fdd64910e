//! Comparing a mocked run with what its test expects.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::keys::keys_of;
use super::test_file::given;
use super::user_value::UserValue;
use crate::Json;

/// How the run ended.
#[derive(Default, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct TestedRun {
    pub status: String,
    /// With its secrets masked.
    #[tsify(optional)]
    pub error: Option<String>,
    #[tsify(optional)]
    pub failed_step: Option<String>,
    /// Whether the error is that a call had no mock.
    pub lacks_mock: bool,
    /// The path of each call, in order.
    pub paths: Vec<String>,
}

/// The run's texts, which can be large, so each is fetched only when it is compared.
pub trait RunTexts {
    fn output(&self, name: &str, is_masked: bool) -> Option<String>;
    /// `call` is an index into [`TestedRun::paths`].
    fn prompt(&self, call: usize, is_masked: bool) -> String;
    fn mask(&self, text: &str) -> String;
}

/// One way in which the run is not as expected. It can hold secrets.
#[derive(Debug, PartialEq, Serialize, Tsify)]
pub struct Mismatch {
    pub message: String,
    /// The expected and the actual text, to be shown as a diff.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub texts: Option<(String, String)>,
}

impl From<String> for Mismatch {
    fn from(message: String) -> Self {
        Self { message, texts: None }
    }
}

/// `expect` is that field of a test file that has passed [`super::test_file::check`].
pub fn mismatches<V: UserValue>(expect: &V, run: &TestedRun, texts: &dyn RunTexts) -> Vec<Mismatch> {
    let entries = |key| expect.field(key).map(|map| map.entries()).unwrap_or_default();
    let mut found = Vec::from_iter(ending(expect, run, texts));

    let prompts = entries("prompts");
    let places: FxHashMap<&str, usize> = prompts.iter().enumerate().map(|(place, (key, _))| (&**key, place)).collect();
    let mut calls_by_prompt = vec![Vec::new(); prompts.len()];
    let mut counts = FxHashMap::<String, usize>::default();
    for (call, path) in run.paths.iter().enumerate() {
        let mut keys = Vec::from(keys_of(path));
        keys.dedup();
        // As with mocks, only the most exact key covers a call's prompt. Every key counts it.
        if let Some(&place) = keys.iter().find_map(|key| places.get(key.as_str())) {
            calls_by_prompt[place].push(call);
        }
        keys.into_iter().for_each(|key| *counts.entry(key).or_default() += 1);
    }
    for ((key, expected), calls) in prompts.iter().zip(&calls_by_prompt) {
        found.extend(compare_prompts(key, expected, calls, texts));
    }
    for (key, expected) in entries("calls") {
        let count = counts.get(&key).copied().unwrap_or_default();
        if expected.number() != Some(count as f64) {
            found.push(format!("\"{key}\" should make {} calls, not {count}", expected.to_text()).into());
        }
    }
    for (name, expected) in entries("outputs") {
        let what = format!("the output of \"{name}\"");
        found.extend(match texts.output(&name, false) {
            Some(actual) => compare(&what, &expected, &actual, || texts.output(&name, true).unwrap_or_default()),
            None => Some(format!("\"{name}\" has no output").into()),
        });
    }
    // A test that expects a failure must not pass because it forgot a mock.
    let error = run.error.as_deref().unwrap_or_default();
    if run.lacks_mock && !found.iter().any(|mismatch| mismatch.message.contains(error)) {
        found.push(error.to_owned().into());
    }
    found
}

fn ending<V: UserValue>(expect: &V, run: &TestedRun, texts: &dyn RunTexts) -> Option<Mismatch> {
    let [status, error] = ["status", "error"].map(|key| given(expect, key).map(|value| value.to_text()));
    let status = status.as_deref().unwrap_or(if error.is_some() { "failed" } else { "completed" });
    if run.status == status {
        return lacks("the error", &texts.mask(&error?), run.error.as_deref().unwrap_or_default());
    }
    let mut message = format!("the run should have {status}, but it {}", run.status);
    if run.error.is_some() {
        let causes = [&run.failed_step, &run.error].into_iter().flatten().filter(|cause| !cause.is_empty());
        causes.for_each(|cause| message.extend([": ", cause]));
    }
    Some(message.into())
}

/// A list has one entry for each call. Anything else must hold for every call.
fn compare_prompts<V: UserValue>(key: &str, expected: &V, calls: &[usize], texts: &dyn RunTexts) -> Vec<Mismatch> {
    let list = match expected.items() {
        Some(list) => list,
        None if calls.is_empty() => return vec![format!("\"{key}\" made no call").into()],
        None => vec![expected.clone(); calls.len()],
    };
    let mut found = Vec::new();
    for (at, (&call, expected)) in calls.iter().zip(&list).enumerate() {
        let which = if calls.len() > 1 { format!(", call {},", at + 1) } else { String::new() };
        let what = format!("the prompt of \"{key}\"{which}");
        found.extend(compare(&what, expected, &texts.prompt(call, false), || texts.prompt(call, true)));
    }
    if list.len() != calls.len() {
        found.push(format!("\"{key}\" should make {} calls, not {}", list.len(), calls.len()).into());
    }
    found
}

/// The masked text may match too: a recording has `[secret]` where the loop's own text has a secret.
fn compare<V: UserValue>(what: &str, expected: &V, actual: &str, masked: impl Fn() -> String) -> Option<Mismatch> {
    differs(what, expected, actual).and_then(|_| differs(what, expected, &masked()))
}

fn differs<V: UserValue>(what: &str, expected: &V, actual: &str) -> Option<Mismatch> {
    if expected.has_only("contains") {
        return lacks(what, &expected.field("contains")?.to_text(), actual);
    }
    let (wanted, actual) = (comparable(&expected.to_text()), comparable(actual));
    let is_collection = || expected.keys().is_some() || expected.items().is_some();
    if wanted == actual
        || (expected.is_null() && actual == "null")
        || (is_collection() && is_same_json(&wanted, &actual))
    {
        return None;
    }
    Some(Mismatch { message: format!("{what} differs"), texts: Some((wanted, actual)) })
}

fn lacks(what: &str, part: &str, actual: &str) -> Option<Mismatch> {
    let (part, actual) = (comparable(part), comparable(actual));
    (!actual.contains(&part)).then(|| format!("{what} should contain {}, but is:\n{actual}", Json::from(part)).into())
}

/// Drops the size from `[binary 12 bytes]`, since a mocked screenshot is empty. Drops white space at the end, since
/// YAML's `|` adds a line break that its author does not mean.
fn comparable(text: &str) -> String {
    let mut pieces = text.trim_end().split("[binary ");
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_size = piece.trim_start_matches(|c: char| c.is_ascii_digit());
        match after_size.strip_prefix(" bytes]").filter(|_| after_size.len() < piece.len()) {
            Some(rest) => plain.extend(["[binary]", rest]),
            None => plain.extend(["[binary ", piece]),
        }
    }
    plain
}

/// Spaces, the order of keys and how a number is written do not count.
fn is_same_json(a: &str, b: &str) -> bool {
    fn same(a: &Json, b: &Json) -> bool {
        match (a, b) {
            (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
            (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
            (Json::Object(a), Json::Object(b)) => {
                a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
            }
            _ => a == b,
        }
    }
    matches!([a, b].map(serde_json::from_str), [Ok(a), Ok(b)] if same(&a, &b))
}
