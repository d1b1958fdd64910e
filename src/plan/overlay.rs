//! What a schedule lays over the loop that it runs.

use serde::Deserialize;
use tsify::Tsify;

use super::{Mode, Plan};
use crate::syntax::template::Template;

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct PlanOverlay {
    #[tsify(optional)]
    timeout_ms: Option<f64>,
    /// For a loop that names none.
    #[tsify(optional)]
    workdir: Option<String>,
    #[tsify(optional)]
    worktree: Option<bool>,
}

impl PlanOverlay {
    /// It never lifts a limit of the loop's own.
    pub fn apply(self, plan: &mut Plan) {
        plan.time_limit_ms = self.timeout_ms;
        if let Some(directory) = self.workdir {
            plan.workers.workdir.get_or_insert_with(|| Template::literal(&directory));
        }
        if self.worktree == Some(true) {
            plan.worktree = true;
            if !plan.is_mode_written {
                plan.mode = Mode::Strict;
            }
        }
    }
}
