//! Whether a scheduled loop gets another run.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

const MOST_WAITING: f64 = 100.0;

/// What asks for a run, and the state of its loop.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct AdmissionRequest {
    #[tsify(type = "'manual' | 'interval' | 'cron' | 'webhook'")]
    pub trigger: String,
    pub enabled: bool,
    /// Its runs that are queued, running or waiting at a gate.
    pub open_runs: f64,
    /// How many more `maxRuns` allows.
    #[tsify(optional)]
    pub runs_left: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RunRefusal {
    pub message: String,
    /// The same request may succeed later, with nothing changed.
    pub is_temporary: bool,
}

impl AdmissionRequest {
    pub fn refusal(&self) -> Option<RunRefusal> {
        let (message, is_temporary) = match &*self.trigger {
            _ if self.runs_left.is_some_and(|left| left < 1.0) => {
                ("the loop has had its maxRuns. Raise it for more", false)
            }
            trigger if trigger != "manual" && !self.enabled => ("the loop is paused", false),
            "interval" | "cron" if self.open_runs > 0.0 => ("an earlier run was still going", true),
            _ if self.open_runs >= MOST_WAITING => ("the loop has reached the limit of 100 runs that wait", true),
            _ => return None,
        };
        Some(RunRefusal { message: message.into(), is_temporary })
    }
}
