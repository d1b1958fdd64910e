//! Everything that the scheduler can ask to have done. A job and its outcome are plain data, so a mock can answer
//! one, a recording can keep it, and Temporal can send it to another machine.

use serde::Serialize;
use tsify::Tsify;

use super::ShellJob;
use super::git::GitJob;
use super::worker::WorkerJob;
use crate::Json;

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase")]
#[tsify(missing_as_null, hashmap_as_object)]
pub enum Job {
    /// Gives an [`WorkerOutcome`](super::worker::WorkerOutcome).
    Worker(WorkerJob),
    /// Gives a [`ShellOutcome`](super::ShellOutcome).
    Shell(ShellJob),
    /// Gives the image for a screenshot, and otherwise nothing.
    Browser(BrowserJob),
    Send(SendJob),
    /// Gives whatever the custom action returns.
    Action(ActionJob),
    /// Gives the text of a `loop:` file.
    ReadLoop {
        file: String,
    },
    Git(GitJob),
}

/// A browser step's fields, with refs resolved and defaults applied.
#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct BrowserJob {
    #[tsify(type = "'navigate' | 'click' | 'type' | 'key' | 'scroll' | 'screenshot'")]
    pub action: &'static str,
    /// The URL, the text to click or type, or the key.
    pub text: Option<String>,
    pub selector: Option<String>,
    pub x: Option<f64>,
    pub y: Option<f64>,
    pub delta_x: Option<f64>,
    pub delta_y: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct SendJob {
    pub channel: String,
    /// The recipient or the topic.
    pub to: String,
    pub title: Option<String>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
pub struct ActionJob {
    pub action: String,
    /// The step as written, as JSON text.
    pub step: String,
}

impl ActionJob {
    pub fn new(action: &str, step: &Json) -> Self {
        Self { action: action.into(), step: step.to_string() }
    }
}
