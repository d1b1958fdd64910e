//! The scheduler's entry points.

use serde::{Deserialize, Serialize};
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::caller::{Caller, Membership};
use super::files::compile;
use super::host::{self, WasmHost};
use super::imports::{JsHost, JsScope};
use crate::check;
use crate::extract::Origin;
use crate::host::worker::Usage;
use crate::host::{RunStatus, Warning};
use crate::plan::builder::{self, BuiltPrompt, BuiltStep};
use crate::plan::overlay::PlanOverlay;
use crate::plan::{Backoff, Budget, Plan};
use crate::run::journal::History;
use crate::run::{Cause, LoopOptions, Run, Settings, StepResult};
use crate::syntax::template::Template;

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopRequest {
    name: String,
    /// The file whose steps come first.
    #[tsify(optional)]
    file: Option<LoopSource>,
    steps: Vec<BuiltStep>,
    plugins: Vec<String>,
    #[tsify(optional)]
    session: Option<String>,
    #[tsify(optional)]
    start_at: Option<usize>,
    #[tsify(optional)]
    stop_at: Option<usize>,
    #[tsify(optional)]
    on_error: Option<u32>,
    /// Given for a run that is journaled.
    #[tsify(optional)]
    history: Option<History>,
    #[tsify(optional)]
    checkpoint: Option<String>,
    /// It holds beside the file's own.
    #[tsify(optional)]
    budget: Option<Budget>,
    #[tsify(optional)]
    dry_run: Option<bool>,
    #[tsify(optional)]
    overlay: Option<PlanOverlay>,
    #[tsify(optional)]
    apply_on_success: Option<bool>,
}

#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopSource {
    path: String,
    text: String,
    custom_actions: Vec<String>,
    #[tsify(optional)]
    max_turns_cap: Option<u32>,
    /// Given if the text is a flow.
    #[tsify(optional)]
    skills: Option<crate::flow::Skills>,
    #[tsify(optional)]
    distributed: Option<bool>,
}

#[derive(Serialize, Tsify)]
pub struct LoopReport {
    summary: RunSummary,
    /// What the step that failed threw.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    #[tsify(type = "unknown")]
    error: JsValue,
}

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct RunSummary {
    status: RunStatus,
    /// The top-level steps that were reached.
    steps: Vec<StepResult>,
    /// The outputs of a file's steps, by step name.
    #[serde(with = "serde_wasm_bindgen::preserve")]
    #[tsify(type = "Record<string, unknown>")]
    outputs: JsValue,
    usage: Usage,
    /// How many items failed under `continueOnError`, at any depth.
    failed_items: u32,
    /// What a person should know about steps that succeeded.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<Warning>,
    /// Why the run failed.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    /// The path of the innermost step that stopped the run.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    failed_step: Option<String>,
    /// Set if that step failed by reaching a limit.
    #[tsify(optional)]
    #[serde(skip_serializing_if = "Option::is_none")]
    limit_reached: Option<bool>,
}

#[wasm_bindgen(js_name = runLoop)]
pub async fn run_loop(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    request: Ts<LoopRequest>,
) -> Result<Ts<LoopReport>, JsError> {
    let LoopRequest {
        name,
        file,
        steps,
        plugins,
        session,
        start_at,
        stop_at,
        on_error,
        history,
        checkpoint,
        budget,
        dry_run,
        overlay,
        apply_on_success,
    } = request.to_rust()?;
    let (member, mut settings) = Membership::open(caller)?;
    let mut plan = Plan::default();
    if let Some(LoopSource { path, text, custom_actions, max_turns_cap, skills, distributed }) = file {
        let is_distributed = distributed.unwrap_or_default();
        let options = check::Options { custom_actions: &custom_actions, compile: &compile, is_distributed };
        let loaded = skills.map_or_else(|| check::load(&text, &options), |skills| check::flow::load(&text, skills));
        plan = loaded.map_err(|problems| JsError::new(&problems))?;
        settings = Settings { file: Some(path), custom_actions, max_turns_cap, is_distributed, ..settings };
    }
    plan.name = name;
    overlay.into_iter().for_each(|overlay| overlay.apply(&mut plan));
    plan.budget = plan.budget.least(budget.unwrap_or_default());
    settings.dry_run = dry_run.unwrap_or_default();
    builder::extend(&mut plan.steps, steps);

    let replay = history.map(|history| super::journal::replay(&host, history)).transpose()?;
    let host = WasmHost::new(host);
    let run = Run::new(&host, settings, member.shared.clone());
    let options = LoopOptions {
        session,
        start_at,
        stop_at,
        plugins,
        on_error,
        replay,
        checkpoint,
        apply_on_success: apply_on_success.unwrap_or_default(),
    };
    let mut report = run.run_loop(&scope, &plan, &options).await.map_err(|refusal| JsError::new(&refusal))?;

    let error = report.failure.as_mut().map(|failure| failure.error(&host)).unwrap_or_default();
    let summary = RunSummary {
        status: report.status,
        steps: report.steps,
        outputs: host::object(report.outputs.iter().map(|(name, value)| (name, value.clone()))),
        usage: member.shared.ledger.usage(),
        failed_items: member.shared.failed_items.count(),
        warnings: member.shared.warnings.list(),
        error: report
            .failure
            .as_ref()
            .filter(|_| report.status == RunStatus::Failed)
            .map(|failure| failure.message.clone()),
        failed_step: report
            .failure
            .as_ref()
            .filter(|failure| !failure.cause.postpones())
            .and_then(|failure| failure.path.clone()),
        limit_reached: report
            .failure
            .filter(|failure| matches!(failure.cause, Cause::Limit | Cause::Budget))
            .map(|_| true),
    };
    Ok(LoopReport { summary, error }.into_ts()?)
}

/// Calls the host's first function for each item, and gives the results.
#[wasm_bindgen(js_name = runEach)]
pub async fn run_each(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    items: JsValue,
    continue_on_error: bool,
) -> Result<JsValue, JsValue> {
    let (host, (member, settings)) = (WasmHost::new(host), Membership::open(caller)?);
    let run = Run::new(&host, settings, member.shared.clone());
    run.run_each(&scope, &builder::each(continue_on_error), &items).await.map_err(|mut failure| failure.error(&host))
}

/// Puts one prompt to a worker, and gives its output.
#[wasm_bindgen(js_name = runPrompt)]
pub async fn run_prompt(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    prompt: Ts<BuiltPrompt>,
) -> Result<JsValue, JsValue> {
    let step = prompt.to_rust().map_err(JsError::from)?.lower();
    let (host, (member, settings)) = (WasmHost::new(host), Membership::open(caller)?);
    let run = Run::new(&host, settings, member.shared.clone());
    run.run_step(&scope, &step).await.map(Option::unwrap_or_default).map_err(|mut failure| failure.error(&host))
}

/// Resolves the refs in some text, as a built-in step's field would.
#[wasm_bindgen(js_name = renderText)]
pub async fn render_text(host: JsHost, scope: JsScope, caller: Ts<Caller>, text: String) -> Result<JsValue, JsValue> {
    let (host, (member, settings)) = (WasmHost::new(host), Membership::open(caller)?);
    let run = Run::new(&host, settings, member.shared.clone());
    run.render(&scope, &Template::parse(&text, Default::default(), ""))
        .await
        .map_err(|mut failure| failure.error(&host))
}

#[wasm_bindgen(js_name = backoffDelay)]
pub fn backoff_delay(delay: f64, backoff: Ts<Backoff>, attempt: u32) -> Result<f64, JsError> {
    Ok(crate::run::backoff_delay(delay, backoff.to_rust()?, attempt))
}

/// `expect` is the contract as JSON.
#[wasm_bindgen(js_name = checkOutput)]
pub fn check_output(step: &str, output: &str, expect: &str) -> Result<(), JsError> {
    let checked = check::expect_from_json(&serde_json::from_str(expect)?, &compile).and_then(|expect| {
        crate::run::expect::check(step, output, Origin::Other, &expect, &host::regex_matches, &super::schema::problem)
            .map(drop)
    });
    checked.map_err(|problem| JsError::new(&problem))
}
