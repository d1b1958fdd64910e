//! Lowers what the JS API builds. Functions stay with the host, and are known here by index.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::Deserialize;
use tsify::Tsify;

use super::quantity::Quantity;
use super::worker::Worker;
use super::{Action, Backoff, Body, Each, Parallel, Prompt, Recovery, Shape, Source, Step, WorkerSettings};
use crate::Json;
use crate::syntax::template::Template;

/// A `loop.step()` or a `loop.parallel()`.
#[derive(Deserialize, Tsify)]
pub struct BuiltStep {
    name: String,
    #[tsify(optional)]
    function: Option<u32>,
    #[tsify(optional)]
    group: Option<BuiltGroup>,
    #[tsify(optional)]
    recovery: Option<BuiltRecovery>,
}

#[derive(Deserialize, Tsify)]
pub struct BuiltGroup {
    steps: Vec<BuiltStep>,
    /// Whether each result is stored under its step's name.
    keyed: bool,
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct BuiltRecovery {
    #[tsify(optional)]
    retries: Option<f64>,
    #[tsify(optional)]
    retry_delay: Option<f64>,
    #[tsify(optional)]
    retry_backoff: Option<Backoff>,
    #[tsify(optional)]
    skip_on_error: Option<bool>,
    #[tsify(optional)]
    on_error: Option<u32>,
}

/// A `claudeCli()`, `codexCli()` or `agent()` call.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct BuiltPrompt {
    worker: Worker,
    prompt: String,
    #[tsify(optional)]
    system: Option<String>,
    #[tsify(optional)]
    model: Option<String>,
    #[tsify(optional)]
    screenshot: Option<bool>,
    #[tsify(optional)]
    tools: Option<Vec<String>>,
    #[tsify(optional)]
    enforce: Option<bool>,
    #[tsify(optional)]
    max_turns: Option<f64>,
    #[tsify(optional)]
    cwd: Option<String>,
    #[tsify(optional)]
    timeout: Option<f64>,
    #[tsify(optional)]
    retries: Option<f64>,
    #[tsify(optional, type = "unknown")]
    mcp_servers: Option<Json>,
}

pub(crate) fn step(name: Rc<str>, action: Action, recovery: Recovery) -> Step {
    Step { name, label: None, span: Default::default(), action, when: None, timeout: None, recovery, expect: None }
}

/// Adds built steps after a file's.
pub fn extend(steps: &mut Vec<Step>, built: Vec<BuiltStep>) {
    append(steps, built.into_iter().map(|step| step.lower(false)).collect());
}

/// Tells apart the steps that share a name.
pub(crate) fn append(steps: &mut Vec<Step>, more: Vec<Step>) {
    let mut counts: FxHashMap<Rc<str>, u32> = steps.iter().map(|step| (step.name.clone(), 1)).collect();
    counts.reserve(more.len());
    for mut step in more {
        let mut label = step.name.clone();
        while counts.contains_key(&label) || label.is_empty() {
            let count = counts.entry(step.name.clone()).or_default();
            *count += 1;
            label = format!("{}#{count}", step.name).into();
            step.label = Some(label.clone());
        }
        counts.insert(label, 1);
        steps.push(step);
    }
}

impl BuiltStep {
    fn lower(self, keep_output: bool) -> Step {
        let action = match self.group {
            Some(BuiltGroup { steps, keyed }) => {
                let steps = steps.into_iter().map(|step| step.lower(keyed)).collect();
                Action::Parallel(Box::new(Parallel { steps, tools: None }))
            }
            None => Action::Call { function: self.function.unwrap_or_default(), keep_output },
        };
        let recovery = self.recovery.map(|built| Recovery {
            retries: Quantity::Fixed(built.retries.unwrap_or_default()),
            delay: Quantity::Fixed(built.retry_delay.unwrap_or_default()),
            backoff: built.retry_backoff.unwrap_or_default(),
            handler: built.on_error,
            skip: built.skip_on_error.unwrap_or_default(),
        });
        step(self.name.into(), action, recovery.unwrap_or_default())
    }
}

impl BuiltPrompt {
    pub fn lower(self) -> Step {
        let literal = |text: String| Template::literal(&text);
        let strict = || super::tools::STRICT_DEFAULT.map(String::from).to_vec();
        let prompt = Prompt {
            system: self.system.map(literal),
            settings: WorkerSettings {
                model: self.model.map(literal),
                workdir: self.cwd.map(literal),
                tools: self.tools.or_else(|| self.enforce.unwrap_or_default().then(strict)),
                mcp: self.mcp_servers,
            },
            max_turns: self.max_turns.map(Quantity::Fixed),
            screenshot: self.screenshot.unwrap_or_default(),
            time_limit: self.timeout,
            ..Prompt::new(self.worker, literal(self.prompt))
        };
        let recovery = Recovery { retries: Quantity::Fixed(self.retries.unwrap_or_default()), ..Default::default() };
        step("".into(), Action::Prompt(Box::new(prompt)), recovery)
    }
}

/// An `each()` call, whose items the caller holds and whose body is the host's first function.
pub fn each(continue_on_error: bool) -> Each {
    let call = step("".into(), Action::Call { function: 0, keep_output: true }, Recovery::default());
    Each {
        items: Shape::List(Vec::new()),
        name: "item".into(),
        body: Body { source: Source::Inline(vec![call]), output: None, tools: None },
        concurrency: Quantity::Fixed(1.0),
        continue_on_error,
    }
}
