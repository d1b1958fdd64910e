//! The one typed form of a loop. Every way to write a loop lowers to a [`Plan`], and the scheduler runs nothing else.

pub mod access;
mod budget;
pub mod builder;
mod file;
pub mod files;
pub mod lower;
pub mod mode;
pub mod overlay;
pub mod provider;
pub mod quantity;
pub mod read;
pub mod reference;
pub mod scope;
mod step;
pub mod table;
pub mod tool_policy;
pub mod tools;
pub mod worker;
pub mod written;

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use tsify::Tsify;

pub use budget::Budget;
pub use file::File;
pub use mode::OnSuccess;
pub use step::*;

use crate::Json;
use crate::syntax::document::{Document, Vocabulary};

#[derive(Debug, Default)]
pub struct Plan {
    pub name: String,
    /// The front matter's `vars`, which apply where the run supplies none.
    pub defaults: Vec<(Rc<str>, Json)>,
    /// What a worker step falls back on.
    pub workers: WorkerSettings,
    /// The mode after auto-escalation.
    pub mode: Mode,
    pub is_mode_written: bool,
    pub worktree: bool,
    pub on_success: OnSuccess,
    pub budget: Budget,
    pub timeout: Option<quantity::Quantity>,
    /// The runner's, which holds beside the loop's own.
    pub time_limit_ms: Option<f64>,
    /// Whether it may ask how a step ended, or about the step that ran last.
    pub reads_endings: bool,
    pub reads_last_result: bool,
    /// It came from a flow, so the rules in `run/flow.rs` apply.
    pub is_flow: bool,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Workers skip permissions unless tools are declared.
    #[default]
    Explore,
    /// Every worker has an allowlist.
    Strict,
}

/// Reads the text of a loop file, as far as it can be read.
pub fn parse(source: &str) -> Document<'_> {
    const WORDS: Vocabulary = Vocabulary {
        is_action: |name| table::builtin(name, &[]).is_some(),
        step_fields: || table::step_fields().map(|field| field.name).collect(),
        limits: || table::step_fields().chain(table::FRONT_MATTER).filter(|it| it.limits).map(|it| it.name).collect(),
    };
    Document::parse(source, &WORDS)
}
