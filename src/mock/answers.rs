//! Reading mocks, and choosing the one that answers a call.

use rustc_hash::FxHashMap;

use super::keys::keys_of;
use super::user_value::{FieldRule, UserValue, check_fields};
use crate::syntax::problem::quote;

const FIELDS: [(&str, FieldRule); 5] = [
    ("output", FieldRule::Anything),
    ("error", FieldRule::Text),
    ("stderr", FieldRule::Text),
    ("exitCode", FieldRule::ExitCode),
    ("ending", FieldRule::Word(&["rejected", "failed", "limit"])),
];

#[derive(Clone, Debug, PartialEq)]
pub enum MockAnswer<V> {
    /// The step's output. None if it is undefined.
    Output(Option<V>),
    /// A map of `output`, `error` and so on, whose fields have been checked.
    Described(V),
    /// There is no mock, and this kind of call needs none.
    Default,
    /// There is no mock, and this is a dry run.
    Placeholder(String),
}

/// A run's mocks, and how far each `sequence` has been used.
pub struct MockTable<V> {
    sequences: FxHashMap<String, MockSequence<V>>,
    is_dry_run: bool,
}

struct MockSequence<V> {
    /// Never empty.
    answers: Vec<MockAnswer<V>>,
    next: usize,
}

impl<V: UserValue> MockTable<V> {
    /// The error names the mock that is malformed.
    pub fn read(mocks: &V, is_dry_run: bool) -> Result<Self, String> {
        let mut sequences = FxHashMap::default();
        for key in mocks.keys().ok_or("mocks must be a map from step names to outputs")? {
            let answers = answers(mocks.field(&key)).map_err(|why| format!("the mock of {}: {why}", quote(&key)))?;
            sequences.insert(key, MockSequence { answers, next: 0 });
        }
        Ok(Self { sequences, is_dry_run })
    }

    /// `has_default` is for a call, such as `send`, that succeeds unless it is mocked.
    pub fn answer(&mut self, path: &str, has_default: bool) -> Result<MockAnswer<V>, String> {
        let keys = keys_of(path);
        for key in &keys {
            if let Some(MockSequence { answers, next }) = self.sequences.get_mut(key) {
                let answer = answers[*next].clone();
                *next = (*next + 1).min(answers.len() - 1);
                return Ok(answer);
            }
        }
        let [.., name] = keys;
        match (has_default, self.is_dry_run) {
            (true, _) => Ok(MockAnswer::Default),
            (false, true) => Ok(MockAnswer::Placeholder(format!("<output of {name}>"))),
            (false, false) => Err(format!("there is no mock for \"{path}\"")),
        }
    }
}

fn answers<V: UserValue>(mock: Option<V>) -> Result<Vec<MockAnswer<V>>, String> {
    let Some(mock) = mock else { return Ok(vec![MockAnswer::Output(None)]) };
    if !mock.has_only("sequence") {
        return Ok(vec![answer(mock)?]);
    }
    let items = mock.field("sequence").and_then(|sequence| sequence.items()).filter(|items| !items.is_empty());
    items.ok_or("\"sequence\" must be a list with something in it")?.into_iter().map(answer).collect()
}

fn answer<V: UserValue>(mock: V) -> Result<MockAnswer<V>, String> {
    let keys = mock.keys().unwrap_or_default();
    let has = |name: &str| keys.iter().any(|key| key == name);
    // Taken for data, `{ exitcode: 2 }` would turn a failure into a success.
    let is_exit_code = |key: &String| {
        ["exitcode", "exit-code", "exit_code", "exit code"].iter().any(|spelling| spelling.eq_ignore_ascii_case(key))
    };
    if !FIELDS.iter().any(|(name, _)| has(name)) && !keys.iter().any(is_exit_code) {
        return Ok(MockAnswer::Output(Some(mock)));
    }
    let refuse = |why: &str| format!("{why}. If the map is the step's output, put it under \"output\"");
    check_fields(&mock, &FIELDS, "", V::field).map_err(|why| refuse(&why))?;
    if has("ending") && !has("error") {
        return Err(refuse("\"ending\" needs \"error\""));
    }
    Ok(MockAnswer::Described(mock))
}
