//! Steps that hold no others: reusing one, or running and recording it.

use std::cell::Cell;

use super::JournalCursor;
use super::fingerprint::{self, Fingerprint};
use super::reuse::{self, Candidate, Decision, SCRATCH};
use crate::host::{Entry, EntryKind, EntryStatus, Event, Host, PlanEvent, Seq, SkipReason, StepStatus};
use crate::plan::{Action, Prompt, Step, tools};
use crate::run::frame::{Fallible, Frame};
use crate::run::step::{self, Done, Running};
use crate::run::{Cause, Failure, render};

pub async fn run<H: Host>(running: &Running<'_, H>, outer: JournalCursor<'_, H>) -> Fallible<Done<H::Value>, H> {
    let Running { frame, step, .. } = *running;
    let (host, cursor) = (frame.host(), outer.child(step.label(), 0));
    let print = fingerprint::of(frame, step, cursor.bindings);
    let mut entry = cursor.entry(frame, kind(step));
    let past = cursor.replay.take(&entry.id);
    let directory = directory(frame, step);

    let is_in_replayed_failure = cursor.settled.is_some_and(Cell::get);
    let now =
        Candidate { step, print: &print, directory: directory.as_deref(), order: cursor.order, is_in_replayed_failure };
    let reason = match reuse::decide(past.as_ref(), &now) {
        Decision::Run(reason) => reason,
        Decision::Fail(None) => return Err(replayed(None)),
        Decision::Fail(Some(past)) => {
            cursor.restore(frame, past.seq)?;
            return Err(replayed(past.error.clone()));
        }
        Decision::Reuse(past) => {
            plan_if_uncertain(running, cursor, &print).await;
            return reuse(running, cursor, past.clone()).await;
        }
    };
    cursor.settled.inspect(|settled| settled.set(false));
    cursor.announce_groups().await;
    if cursor.replay.plan_only() {
        let wrote = wrote(frame, step);
        return plan(running, cursor, past, Entry { seq: Seq::MAX, status: EntryStatus::Ok, wrote, ..entry }, reason)
            .await;
    }

    running.announce().await;
    entry.wrote = wrote(frame, step);
    entry.early = entry.wrote.is_some() && !cursor.replay.entries.borrow().is_empty();
    if entry.early || past.as_ref().is_some_and(|past| past.status.finished().is_some()) {
        // From here on old results may no longer match the world, even if the edit is taken back.
        cursor.record(frame, &entry, None)?;
    }
    let saved = past.and_then(|past| reuse::saved_progress(&past, &print.inputs, &cursor.replay.history));
    entry.definition = Some(print.definition);
    entry.inputs = Some(print.inputs);
    entry.status = EntryStatus::Unfinished;
    frame.catch(host.open_step(frame.scope, &entry, cursor.order.latest()))?;
    if let Some((seq, edited)) = saved {
        frame.catch(host.restore_progress(frame.scope, seq, &edited))?;
    }

    let started = host.now();
    let mut result = step::execute(running).await;
    if matches!(step.action, Action::Verify(_)) {
        // Reflexion may have replaced what it judged.
        entry.inputs = Some(fingerprint::of(frame, step, cursor.bindings).inputs);
    }
    entry.wrote = wrote(frame, step);
    entry.duration_ms = Some(host.now() - started);
    (entry.status, entry.error) = ending(&result);
    entry.warning = frame.run.shared.warnings.of(&entry.path);
    match cursor.record(frame, &entry, None) {
        Ok(seq) => cursor.order.pass(Entry { seq, ..entry }),
        Err(unsaved) => result = Err(unsaved),
    }
    host.close_step(frame.scope);
    running.conclude(result, started).await
}

pub(super) async fn reuse<H: Host>(
    running: &Running<'_, H>,
    cursor: JournalCursor<'_, H>,
    past: Entry,
) -> Fallible<Done<H::Value>, H> {
    let Running { frame, step, .. } = *running;
    let began = frame.host().stamp();
    cursor.restore(frame, past.seq)?;
    let status = past.status.finished().unwrap_or(StepStatus::Ok);
    past.warning.iter().for_each(|warning| frame.run.shared.warnings.add(frame.path, warning.clone()));
    cursor.order.pass(past);
    running.report_skip(SkipReason::Checkpoint, None).await;
    let output = step::stored_since(frame, &step.name, began);
    output.iter().for_each(|output| frame.run.shared.origins.note(frame.host(), step, output));
    Ok(Done { status, output, error: None, reused: true })
}

/// Records that reflexion has replaced the output of an earlier step.
pub fn amend<H: Host>(frame: Frame<'_, H>, target: &Step) -> Fallible<(), H> {
    let Some(cursor) = frame.cursor else { return Ok(()) };
    let Some(mut entry) = cursor.order.workers.borrow_mut().remove(target.label()) else { return Ok(()) };
    entry.wrote = wrote(frame, target);
    entry.warning = frame.run.shared.warnings.of(&entry.path);
    entry.seq = cursor.record(frame, &entry, None)?;
    cursor.order.pass(entry);
    Ok(())
}

pub(super) fn ending<V: Clone>(result: &Result<Done<V>, Failure<V>>) -> (EntryStatus, Option<String>) {
    match result {
        Ok(done) => (done.status.into(), done.error.clone()),
        Err(failure) if failure.cause.postpones() => (EntryStatus::Unfinished, None),
        Err(failure) => (EntryStatus::Error, Some(failure.message.clone() + &failure.printed)),
    }
}

fn replayed<V: Clone>(message: Option<String>) -> Failure<V> {
    Failure::new(Cause::Replayed, message.unwrap_or_else(|| "cancelled".into()))
}

fn kind(step: &Step) -> EntryKind {
    match &step.action {
        Action::Prompt(_) | Action::Verify(_) | Action::Shell(_) => EntryKind::Worker,
        Action::Custom { action, .. } if &**action == "approve" => EntryKind::Gate,
        Action::Browser(fields) if matches!(fields.action, "navigate" | "scroll" | "screenshot") => EntryKind::Plain,
        Action::Custom { .. } | Action::Browser(_) | Action::Send(_) => EntryKind::Action,
        Action::Call { .. } => EntryKind::Function,
        _ => EntryKind::Plain,
    }
}

fn prompt(step: &Step) -> Option<&Prompt> {
    match &step.action {
        Action::Prompt(prompt) => Some(prompt),
        Action::Verify(verify) => Some(&verify.assertion),
        _ => None,
    }
}

/// The directory whose files a step can see.
fn directory<H: Host>(frame: Frame<'_, H>, step: &Step) -> Option<String> {
    let own = if let Action::Shell(shell) = &step.action { &shell.workdir } else { &prompt(step)?.settings.workdir };
    let workdir =
        crate::plan::access::workdir(frame.file, own.as_ref()).map(|workdir| render::silently(frame, workdir));
    Some(match workdir.filter(|workdir| !workdir.trim().is_empty()) {
        Some(workdir) => frame.host().directory(workdir.trim()),
        None if frame.file.worktree().is_some() || prompt(step).is_none() => frame.host().directory("."),
        None => SCRATCH.into(),
    })
}

/// The directory that a step which has just run may have changed.
fn wrote<H: Host>(frame: Frame<'_, H>, step: &Step) -> Option<String> {
    let rules = prompt(step).and_then(|prompt| frame.policy.tools(prompt.settings.tools.as_deref()));
    let can_write = rules.is_none_or(|rules| !tools::only_read(&rules));
    directory(frame, step).filter(|directory| can_write && (directory != SCRATCH || frame.host().scratch_used()))
}

/// Says that the step would run, and goes on as if it gave what it gave before.
async fn plan<H: Host>(
    running: &Running<'_, H>,
    cursor: JournalCursor<'_, H>,
    past: Option<Entry>,
    entry: Entry,
    reason: &str,
) -> Fallible<Done<H::Value>, H> {
    let Running { frame, step, .. } = *running;
    frame.emit(Event::Plan(PlanEvent { path: frame.path, certain: true, reason }), None).await;
    let began = frame.host().stamp();
    if matches!(step.action, Action::SetVariable { .. }) {
        drop(step::attempt(running).await);
    } else if let Some(past) = past.filter(|past| past.status == EntryStatus::Ok) {
        cursor.restore(frame, past.seq)?;
        doubt(cursor, step);
    } else {
        step::blank(frame, step, began);
        doubt(cursor, step);
    }
    cursor.order.pass(entry);
    let output = step::stored_since(frame, &step.name, began);
    output.iter().for_each(|output| frame.run.shared.origins.note(frame.host(), step, output));
    Ok(Done { status: StepStatus::Ok, output, error: None, reused: false })
}

/// When only planning, says that a step which could be reused reads a value that might change.
async fn plan_if_uncertain<H: Host>(running: &Running<'_, H>, cursor: JournalCursor<'_, H>, print: &Fingerprint) {
    let Some(name) = print.reads.iter().find(|name| cursor.replay.uncertain.borrow().contains(*name)) else { return };
    doubt(cursor, running.step);
    cursor.announce_groups().await;
    let reason = format!("if {{{{{name}}}}} changes");
    running
        .frame
        .emit(Event::Plan(PlanEvent { path: running.frame.path, certain: false, reason: &reason }), None)
        .await;
}

pub(super) fn doubt<H: Host>(cursor: JournalCursor<'_, H>, step: &Step) {
    let mut uncertain = cursor.replay.uncertain.borrow_mut();
    uncertain.insert(step.name.clone());
    if let Action::SetVariable { key, .. } = &step.action {
        uncertain.insert(key.clone());
    }
}
