//! Handing a job to a worker, within the budget.

use std::pin::pin;

use super::frame::{Fallible, Frame};
use super::{Cause, Failure, interrupt};
use crate::host::worker::{Ending, Share, Usage, WorkerJob, WorkerOutcome};
use crate::host::{Event, Host, Job, Record, ShareRecord, Topic, UsageEvent, UsageRecord};

/// More often than this, it is probably the job that kills its machines.
const MOST_LOSSES: u32 = 3;

/// `job.share` comes with the step's own cap, if it has one. What the worker used is charged however it ends.
pub async fn run<H: Host>(frame: Frame<'_, H>, mut job: WorkerJob) -> Fallible<H::Value, H> {
    let (host, ledger, own) = (frame.host(), &frame.run.shared.ledger, job.share.tokens);
    let refuse = |message| {
        ledger.has_refused.set(true);
        Failure::new(Cause::Budget, message)
    };
    let priced = job.worker.reports_cost(job.model.as_deref());
    if !priced && ledger.budget().counts_only_dollars() {
        return Err(refuse("this worker reports no cost, so the budget needs \"tokens\" or \"calls\" too".into()));
    }
    job.worktree = frame.enter_worktree(job.workdir.as_deref()).await?;
    let mut losses = 0;
    let (outcome, reserved) = loop {
        frame.unless_aborted()?;
        let reserved = ledger.reserve(frame.lanes).await.map_err(refuse)?;
        let tokens = reserved.tokens.into_iter().chain(own).reduce(f64::min);
        job.share = Share { usd: reserved.usd.filter(|_| priced), tokens };

        let scope = host.fork(frame.scope);
        host.guard(&scope);
        let work = Box::pin(perform(Frame { scope: &scope, ..frame }, &job));
        let (outcome, _) = interrupt::race(host, &scope, work, pin!(ledger.until(&|| ledger.spent().is_some()))).await;
        host.release(&scope);
        // If the host threw, no worker started.
        let usage = outcome.as_ref().map_or(Some(Usage::default()), |outcome| outcome.usage.clone());
        ledger.settle(reserved, job.share, usage.as_ref());
        let recorded = usage.iter().try_for_each(|usage| {
            frame.append_record(&Record::Usage(UsageRecord { path: frame.path.to_string(), usage: usage.clone() }))
        });
        match outcome.and_then(|outcome| recorded.map(|()| outcome))? {
            WorkerOutcome { ending: Ending::Lost, .. } if losses < MOST_LOSSES => losses += 1,
            outcome => break (outcome, reserved),
        }
    };
    if let Some(usage) =
        outcome.usage.as_ref().filter(|usage| **usage != Usage::default() && frame.listens(Topic::Usage))
    {
        frame.emit(Event::Usage(UsageEvent { usage, path: frame.path }), None).await;
    }
    let is_over_own = |cap: &f64| {
        outcome.usage.as_ref().is_some_and(|usage| usage.tokens() >= *cap)
            || job.share.tokens == Some(*cap) && reserved.usd.is_none()
    };
    let (cause, message) = match (outcome.ending, ledger.spent(), own.filter(is_over_own)) {
        (Ending::Ok, ..) => {
            if let Some(warning) = outcome.warning {
                frame.log(&format!("warning: {warning}")).await;
                frame.run.shared.warnings.add(frame.path, warning);
            }
            return Ok(host.text(&outcome.text));
        }
        (Ending::Rejected, ..) => (Cause::Rejected, outcome.text),
        (_, Some(spent), _) if !frame.aborted() => return Err(refuse(spent)),
        (Ending::Cancelled, ..) => return Err(Failure::cancelled()),
        (Ending::OverShare, _, Some(cap)) => (Cause::Budget, format!("the step's tokenBudget of {cap} is spent")),
        // Others have left some of theirs, so a retry can have a new share.
        (Ending::OverShare, ..) => (Cause::Limit, "the worker used up its share of the budget".into()),
        (Ending::Limit, ..) => (Cause::Limit, outcome.text),
        (Ending::Failed | Ending::Lost, ..) => (Cause::Error, outcome.text),
    };
    Err(Failure::new(cause, message))
}

/// The share is journaled first, so that a crash cannot hide the call.
async fn perform<H: Host>(frame: Frame<'_, H>, job: &WorkerJob) -> Fallible<WorkerOutcome, H> {
    frame.append_record(&Record::Prompt { path: frame.path.to_string(), prompt: job.prompt.clone() })?;
    frame.append_record(&Record::Share(ShareRecord { path: frame.path.to_string(), share: job.share }))?;
    frame.host().mark_paid(frame.scope);
    frame.perform_as(&Job::Worker(job.clone())).await
}
