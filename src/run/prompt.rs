//! Steps that put a prompt to a worker.

use super::frame::{Attempt, File, Frame};
use super::{Cause, Event, Failure, Topic, UsageEvent, render};
use crate::Json;
use crate::host::Host;
use crate::plan::Prompt;
use crate::plan::quantity::Unit;
use crate::syntax::template::{Part, Template};
use crate::worker::job::{Ending, Role, Worker, WorkerJob};
use crate::worker::tools::covers;

const DEFAULT_TIME_LIMIT_MS: f64 = 30.0 * 60_000.0;

/// `feedback` follows the prompt when the step runs again after a failed check.
pub async fn run<H: Host>(frame: Frame<'_, H>, prompt: &Prompt, feedback: Option<&str>) -> Attempt<H::Value, H> {
    let mut job = job(frame, prompt, None).await?;
    if let Some(feedback) = feedback {
        job.authored_mentions &= !feedback.contains('@');
        job.prompt.push_str(feedback);
    }
    work(frame, &job).await
}

pub async fn job<H: Host>(frame: Frame<'_, H>, prompt: &Prompt, default_turns: Option<u32>) -> Attempt<WorkerJob, H> {
    let (own, file) = (&prompt.settings, &frame.file.plan.workers);
    let text = render::text(frame, &prompt.text).await?;
    let literals =
        prompt.text.parts.iter().filter_map(|part| if let Part::Text(text) = part { Some(text) } else { None });
    let authored_ats: usize = literals.map(|literal| literal.matches('@').count()).sum();

    let turns = match &prompt.max_turns {
        Some(turns) => Some(render::quantity(frame, turns, "maxSteps", Unit::Positive).await? as u32),
        None => default_turns,
    };
    let tools = frame.allowance.tools(own.tools.as_deref());
    let mut mcp = own.mcp.as_ref().or(file.mcp.as_ref()).cloned();
    if let (Some(mcp), Some(tools)) = (&mut mcp, &tools)
        && (tools.is_empty() || frame.allowance.has_ceiling())
    {
        keep_allowed_servers(mcp, tools);
    }
    Ok(WorkerJob {
        worker: prompt.worker,
        role: Role::Worker,
        system: render::setting(frame, prompt.system.as_ref()).await?,
        authored_start: matches!(prompt.text.parts.first(), Some(Part::Text(start)) if !start.trim().is_empty()),
        authored_mentions: text.matches('@').count() == authored_ats,
        prompt: text,
        model: render::setting(frame, model(frame.file, prompt)).await?,
        workdir: render::setting(frame, workdir(frame.file, prompt)).await?,
        worktree: frame.file.worktree().map(|file| file.plan.name.clone()),
        browser: tools.as_ref().is_none_or(|tools| !tools.is_empty()),
        tools,
        mcp,
        screenshot: prompt.screenshot,
        max_turns: turns.into_iter().chain(frame.run.settings.max_turns_cap).min(),
        time_limit_ms: prompt.time_limit.unwrap_or(DEFAULT_TIME_LIMIT_MS),
    })
}

/// The front matter's model is a Claude model, so Codex does not fall back on it.
pub fn model<'a>(file: &'a File, prompt: &'a Prompt) -> Option<&'a Template> {
    prompt.settings.model.as_ref().or(file.plan.workers.model.as_ref().filter(|_| prompt.worker != Worker::Codex))
}

/// A file that names no directory works in its caller's worktree, if there is one.
pub fn workdir<'a>(file: &'a File, prompt: &'a Prompt) -> Option<&'a Template> {
    let files = [Some(file), file.worktree()].into_iter().flatten();
    prompt.settings.workdir.iter().chain(files.filter_map(|file| file.plan.workers.workdir.as_ref())).next()
}

/// Starting a server runs its command, so a file gets no server whose tools its caller does not allow.
fn keep_allowed_servers(mcp: &mut Json, tools: &[String]) {
    let allowed = |name: &str| tools.iter().any(|rule| covers(&format!("mcp__{name}"), rule));
    match mcp {
        Json::Array(names) => names.retain(|name| name.as_str().is_some_and(allowed)),
        Json::Object(servers) => servers.retain(|name, _| allowed(name)),
        _ => {}
    }
}

/// Hands the job to the host, and charges what it used whether or not it succeeded.
pub async fn work<H: Host>(frame: Frame<'_, H>, job: &WorkerJob) -> Attempt<H::Value, H> {
    frame.unless_aborted()?;
    let outcome = frame.catch(frame.host().work(frame.scope, frame.path, job).await)?;
    if let Some(usage) = &outcome.usage {
        frame.run.ledger.charge(usage);
        if frame.listens(Topic::Usage) {
            frame.emit(Event::Usage(UsageEvent { usage, path: frame.path }), None).await;
        }
    }
    let cause = match outcome.ending {
        Ending::Ok => return Ok(frame.host().text(&outcome.text)),
        Ending::Cancelled => return Err(Failure::cancelled()),
        Ending::Rejected => Cause::Rejected,
        Ending::Failed => Cause::Error,
        Ending::Limit => Cause::Limit,
    };
    Err(Failure::new(cause, outcome.text))
}
