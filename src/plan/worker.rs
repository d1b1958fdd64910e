//! The table of workers. The checker, `describe`, the scheduler, the server and `doctor` ask it, and name no worker.
//!
//! A new worker needs a row here, and a folder in `src/worker/` with its protocol. A row in [`super::table::ACTIONS`]
//! lets a `.loop` file use it.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::provider::{Backend, Provider};
use super::table::ACTIONS;
use super::tools::Rule;
use crate::syntax::problem::quote;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Worker {
    Claude,
    Codex,
    /// Any AI SDK model.
    Agent,
    /// Only a flow's skill steps run on it.
    Opencode,
}

impl Worker {
    /// The build's type check fails if one is missing.
    pub const ALL: &[Self] = &[Self::Claude, Self::Codex, Self::Agent, Self::Opencode];

    pub const fn spec(self) -> &'static WorkerSpec {
        match self {
            Self::Claude => &WorkerSpec {
                action: "claudeCli",
                program: Some(Program {
                    name: "claude",
                    install: "Install it with `npm install -g @anthropic-ai/claude-code`, then run `claude auth login`.",
                }),
                pricing: Pricing::Dollars,
                enforcement: Enforcement::EachCall,
                has_sandbox: true,
                can_continue: true,
                takes_loop_model: true,
            },
            Self::Codex => &WorkerSpec {
                action: "codexCli",
                program: Some(Program {
                    name: "codex",
                    install: "Install it with `npm install -g @openai/codex`, then run `codex login`.",
                }),
                pricing: Pricing::Unpriced,
                enforcement: Enforcement::WholeTools,
                has_sandbox: true,
                can_continue: false,
                takes_loop_model: false,
            },
            Self::Agent => &WorkerSpec {
                action: "agent",
                program: None,
                pricing: Pricing::ByProvider,
                enforcement: Enforcement::ByProvider,
                has_sandbox: false,
                can_continue: false,
                takes_loop_model: true,
            },
            Self::Opencode => &WorkerSpec {
                action: "opencode",
                program: Some(Program { name: "opencode", install: "Install it with `npm install -g opencode-ai`." }),
                pricing: Pricing::Unpriced,
                enforcement: Enforcement::OwnSettings,
                has_sandbox: false,
                can_continue: false,
                takes_loop_model: true,
            },
        }
    }
}

/// One row of the table.
pub struct WorkerSpec {
    /// What its steps are called. Journals hash this, so a change would make a resume run them all again.
    pub action: &'static str,
    /// None for a worker that runs in our own process, on the AI SDK.
    pub program: Option<Program>,
    pub pricing: Pricing,
    pub enforcement: Enforcement,
    /// Whether it brings an operating-system sandbox, which a scheduled loop can require.
    pub has_sandbox: bool,
    /// Whether a step can go on with an earlier conversation.
    pub can_continue: bool,
    /// Whether a step with no `model` gets the loop's. That usually names a Claude model.
    pub takes_loop_model: bool,
}

#[derive(Clone, Copy, Serialize)]
pub struct Program {
    /// As it is found on PATH.
    pub name: &'static str,
    /// What to tell a user who does not have it.
    pub install: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pricing {
    /// It reports what its work cost.
    Dollars,
    /// It does not, so a budget of dollars alone cannot limit it.
    Unpriced,
    /// It depends on the [`Provider`] of its model.
    ByProvider,
}

/// Which tool rules a worker can be held to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Enforcement {
    /// Any rule, because we are asked about each tool call.
    EachCall,
    /// `Bash`, but not `Bash(npm test:*)`: a tool is either on or off.
    WholeTools,
    /// None: the program's own permission settings decide. Such a worker must have no action that takes `tools`.
    OwnSettings,
    /// It depends on the [`Provider`] of its model.
    ByProvider,
}

impl Worker {
    /// The one that runs `verify` steps.
    pub const JUDGE: Self = Self::Claude;

    /// How messages name it.
    pub fn name(self) -> &'static str {
        self.spec().program.map_or("the agent", |program| program.name)
    }

    /// The actions of a `.loop` file that run on it.
    pub fn actions(self) -> impl Iterator<Item = &'static str> {
        ACTIONS.iter().filter(move |action| action.verb.worker() == Some(self)).map(|action| action.name)
    }

    pub fn reports_cost(self, model: Option<&str>) -> bool {
        match self.spec().pricing {
            Pricing::Dollars => true,
            Pricing::Unpriced => false,
            Pricing::ByProvider => match Provider::of(model).map(|provider| &provider.backend) {
                Some(Backend::Program { worker }) => worker.reports_cost(None),
                Some(Backend::Api { .. }) | None => false,
            },
        }
    }

    /// Whether it is a model behind an API, which has no file or shell tools.
    pub fn has_only_mcp(self, model: Option<&str>) -> bool {
        self.spec().enforcement == Enforcement::ByProvider
            && Provider::of(model).is_some_and(|provider| matches!(provider.backend, Backend::Api { .. }))
    }

    /// Fails, with the message for the user, if the worker cannot be held to this allowlist.
    pub fn check_allowlist(self, rules: &[String]) -> Result<(), String> {
        let has_pattern = |text: &&String| Rule::parse(text).is_none_or(|rule| rule.pattern.is_some());
        let refused = match self.spec().enforcement {
            Enforcement::WholeTools => rules.iter().find(has_pattern),
            Enforcement::EachCall | Enforcement::OwnSettings | Enforcement::ByProvider => None,
        };
        refused.map_or(Ok(()), |rule| {
            let (name, others) = (self.name(), actions_where(|it| it.enforcement == Enforcement::EachCall));
            Err(format!("{name} cannot enforce the rule {}. Allow the whole tool, or use {others}", quote(rule)))
        })
    }
}

/// For advice in a message, such as "claudeCli or codexCli".
pub fn actions_where(fits: fn(&WorkerSpec) -> bool) -> String {
    let usable = Worker::ALL.iter().filter(|worker| fits(worker.spec()) && worker.actions().next().is_some());
    usable.map(|worker| worker.spec().action).collect::<Vec<_>>().join(" or ")
}
