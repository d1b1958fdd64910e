//! Whether a scheduled loop gets another run.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

const MOST_WAITING: f64 = 100.0;

/// Who asks for a run, and how the loop stands.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    #[tsify(type = "'manual' | 'interval' | 'cron' | 'webhook'")]
    pub trigger: String,
    pub enabled: bool,
    /// Its runs that are queued, running or waiting at a gate.
    pub open: f64,
    /// How many more `maxRuns` allows.
    #[tsify(optional)]
    pub left: Option<f64>,
}

#[derive(Debug, PartialEq, Serialize, Tsify)]
pub struct Refusal {
    pub message: String,
    /// The same request may succeed later, with nothing changed.
    pub passing: bool,
}

impl Application {
    pub fn refusal(&self) -> Option<Refusal> {
        let (message, passing) = match &*self.trigger {
            _ if self.left.is_some_and(|left| left < 1.0) => ("the loop has had its maxRuns. Raise it for more", false),
            trigger if trigger != "manual" && !self.enabled => ("the loop is paused", false),
            "interval" | "cron" if self.open > 0.0 => ("an earlier run was still going", true),
            _ if self.open >= MOST_WAITING => ("the loop has reached the limit of 100 runs that wait", true),
            _ => return None,
        };
        Some(Refusal { message: message.into(), passing })
    }
}
