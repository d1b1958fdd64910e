//! How a run or a step ended.

use serde::Serialize;
use tsify::Tsify;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum RunStatus {
    Completed,
    Failed,
    Cancelled,
    Suspended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    Ok,
    Error,
    Skipped,
    Recovered,
}

/// How a run ended, for its checkpoint.
#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Ended<'a> {
    pub status: RunStatus,
    /// False for a run that failed only while it was being published.
    pub have_steps_failed: bool,
    /// The names of the top-level steps that are behind it, if it is journaled.
    pub passed: Vec<&'a str>,
    /// The path of the last of those.
    pub after: &'a str,
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
pub struct Warning {
    pub path: String,
    pub message: String,
}
