//! When an `agent` step stops, and how it ends. The AI SDK runs its loop, in `js-shims/workers/agent/`.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::protocol::Stop;
use super::replies::Replies;
use crate::host::worker::{Ending, Role, Share, Usage, WorkerJob, WorkerOutcome};
use crate::plan::worker::Worker;

const DEFAULT_MAX_TURNS: u32 = 50;
/// The AI SDK's finish reasons for a reply that is not a whole answer.
const UNFINISHED: [&str; 4] = ["length", "content-filter", "error", "tool-calls"];

/// A job's settings, with the defaults applied.
#[derive(Serialize, Tsify)]
#[tsify(missing_as_null)]
pub struct AgentSetup {
    /// The step's system prompt, and the schema of its answer.
    pub system: Option<String>,
    pub limits: AgentLimits,
}

#[derive(Clone, Copy, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct AgentLimits {
    /// A turn is one model call.
    pub max_turns: u32,
    pub share: Share,
    pub time_limit_ms: f64,
}

/// What became of the call to the AI SDK.
#[derive(Deserialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum AgentEnd {
    /// Its loop over the model and our tools returned.
    Returned {
        /// The text of each turn.
        texts: Vec<String>,
        finish_reason: String,
        /// The last turn called a tool, so the model has not seen the result. Some servers report `stop` even then.
        calls_tool: bool,
        usage: Option<Usage>,
    },
    Threw {
        message: String,
        usage: Option<Usage>,
    },
    /// The provider ran another worker's program, whose protocol gave this.
    ProgramExited {
        outcome: WorkerOutcome,
    },
}

impl AgentSetup {
    pub fn of(job: &WorkerJob) -> Self {
        let shape = job.schema.as_ref().map(|it| format!("Answer with only JSON that meets this JSON Schema: {it}"));
        let parts: Vec<_> = job.system.iter().chain(&shape).map(String::as_str).filter(|it| !it.is_empty()).collect();
        let max_turns = job.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        Self {
            system: (!parts.is_empty()).then(|| parts.join("\n\n")),
            limits: AgentLimits { max_turns, share: job.share, time_limit_ms: job.time_limit_ms },
        }
    }
}

impl AgentLimits {
    /// Whether a model that has had `turns` turns, and has used this much, may have another.
    pub fn allow_another_turn(&self, turns: usize, usage: Option<&Usage>) -> bool {
        turns < self.max_turns as usize && !self.is_share_spent(usage)
    }

    /// `stop` is set if the step was cancelled or timed out meanwhile. A whole answer counts even then, and even if
    /// its last turn went over the share, since it has been paid for.
    pub fn conclude(&self, end: AgentEnd, stop: Option<Stop>) -> WorkerOutcome {
        let outcome = match end {
            AgentEnd::Returned { texts, finish_reason, calls_tool, usage } => {
                let mut outcome = self.read_turns(&texts, &finish_reason, calls_tool);
                if outcome.ending != Ending::Ok && self.is_share_spent(usage.as_ref()) {
                    outcome.ending = Ending::OverShare;
                }
                WorkerOutcome { usage, ..outcome }
            }
            AgentEnd::Threw { message, usage } => {
                WorkerOutcome { usage, ..WorkerOutcome::new(Ending::Failed, message) }
            }
            AgentEnd::ProgramExited { outcome } => outcome,
        };
        match stop.filter(|_| outcome.ending != Ending::Ok) {
            Some(stop) => {
                WorkerOutcome { usage: outcome.usage, ..stop.explain(Worker::Agent.name(), self.time_limit_ms) }
            }
            None => outcome,
        }
    }

    fn read_turns(&self, texts: &[String], finish_reason: &str, calls_tool: bool) -> WorkerOutcome {
        let (name, most) = (Worker::Agent.name(), self.max_turns);
        if calls_tool && texts.len() >= most as usize {
            let why = format!("{name} reached its step limit (maxSteps: {most}) before it had finished");
            return WorkerOutcome::new(Ending::Limit, why);
        }
        if calls_tool || UNFINISHED.contains(&finish_reason) {
            let why = format!("{name} stopped before it had finished ({finish_reason})");
            return WorkerOutcome::new(Ending::Failed, why);
        }
        let mut replies = Replies::new(Role::Assistant);
        for text in texts {
            replies.begin();
            replies.text(text);
        }
        replies.conclude(name)
    }

    fn is_share_spent(&self, usage: Option<&Usage>) -> bool {
        let (usd, tokens) = usage.map_or((0.0, 0.0), |usage| (usage.cost_usd, usage.tokens()));
        self.share.usd.is_some_and(|most| usd >= most) || self.share.tokens.is_some_and(|most| tokens >= most)
    }
}
