//! Steps that put a prompt to a worker.

use crate::host::Host;
use crate::host::worker::{Role, Share, WorkerJob};
use crate::plan::access::{Access, model, workdir};
use crate::plan::quantity::Unit;
use crate::plan::{Action, Prompt, Step};
use crate::run::frame::{Fallible, Frame};
use crate::run::step::{self, Running};
use crate::run::{ansi, recovery, render, work};
use crate::syntax::template::Part;
use crate::worker::mentions;

const DEFAULT_TIME_LIMIT_MS: f64 = 30.0 * 60_000.0;
const DEFAULT_JUDGE_TURNS: u32 = 10;

/// An answer that breaks the step's contract gets one more try, with the reason.
pub async fn run<H: Host>(running: &Running<'_, H>, prompt: &Prompt) -> Fallible<H::Value, H> {
    let Running { frame, step, .. } = *running;
    let answer = work::run(frame, job(frame, step, prompt).await?).await?;
    match step::check(frame, step, Some(answer.clone())) {
        Err(mut breach) if prompt.reflexion => {
            recovery::report(running, "reflexion", 1, 0.0, &mut breach).await;
            reflect(frame, step, prompt, &answer, &breach.message).await
        }
        _ => Ok(answer),
    }
}

/// Asks again, with the answer that failed a check and what was wrong with it.
pub async fn reflect<H: Host>(
    frame: Frame<'_, H>,
    step: &Step,
    prompt: &Prompt,
    answer: &H::Value,
    critique: &str,
) -> Fallible<H::Value, H> {
    let answer = frame.catch(frame.host().read(answer))?;
    let feedback = format!(
        "\n\nYou have tried this once, and the result failed a check.\n\n<previous_answer>\n{answer}\n\
         </previous_answer>\n\n<critique>\n{critique}\n</critique>\n\nFix what the critique names, and give your whole answer again."
    );
    let mut job = job(frame, step, prompt).await?;
    job.authored_mentions &= !feedback.contains('@');
    job.prompt.push_str(&feedback);
    work::run(frame, job).await
}

pub async fn job<H: Host>(frame: Frame<'_, H>, step: &Step, prompt: &Prompt) -> Fallible<WorkerJob, H> {
    let (mut text, mut authored, mut authored_mentions) = (String::new(), Vec::new(), true);
    for part in &prompt.text.parts {
        let piece = ansi::strip(match part {
            Part::Text(literal) => literal.to_string(),
            Part::Ref(reference) => frame.catch(frame.host().read(&render::reference(frame, reference).await?))?,
        });
        match part {
            Part::Text(_) => authored.push(text.len()..text.len() + piece.len()),
            Part::Ref(_) => authored_mentions &= !piece.contains('@'),
        }
        text.push_str(&piece);
    }
    // A call from JS has no name. Its prompt is one string, in which the author's words cannot be told from data.
    let mentions = if step.name.is_empty() { Vec::new() } else { mentions::find(&text, &authored) };

    let turns = match &prompt.max_turns {
        Some(turns) => Some(render::quantity(frame, turns, "maxSteps", Unit::Positive).await? as u32),
        None => matches!(step.action, Action::Verify(_)).then_some(DEFAULT_JUDGE_TURNS),
    };
    let tokens = match &prompt.token_budget {
        Some(tokens) => Some(render::quantity(frame, tokens, "tokenBudget", Unit::Positive).await?),
        None => None,
    };
    let Access { tools, mcp, browser } = Access::of(frame.file, frame.policy, prompt);
    Ok(WorkerJob {
        worker: prompt.worker,
        role: Role::Worker,
        system: render::setting(frame, prompt.system.as_ref()).await?.map(ansi::strip),
        authored_start: matches!(prompt.text.parts.first(), Some(Part::Text(start)) if !start.trim().is_empty()),
        authored_mentions,
        mentions,
        attached: None,
        prompt: text,
        model: render::setting(frame, model(frame.file, prompt)).await?,
        workdir: render::setting(frame, workdir(frame.file, prompt.settings.workdir.as_ref())).await?,
        worktree: None,
        browser,
        tools,
        mcp,
        screenshot: prompt.screenshot,
        max_turns: turns.into_iter().chain(frame.run.settings.max_turns_cap).min(),
        time_limit_ms: prompt.time_limit.unwrap_or(if step.timeout.is_some() {
            f64::MAX
        } else {
            DEFAULT_TIME_LIMIT_MS
        }),
        share: Share { usd: None, tokens },
        schema: step
            .expect
            .as_ref()
            .and_then(|expect| expect.schema.clone())
            .filter(|_| matches!(step.action, Action::Prompt(_))),
    })
}
