//! Which checks have passed, and on which files.
//!
//! `npm test` cannot be told from `npm publish`, so a command never runs again on a guess. Nor is its pass taken on
//! trust once the files have changed under it. Only steps outside the items of an `each` count here.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::frame::{Fallible, Frame};
use super::interrupt::Deadline;
use super::journal::Digest;
use super::steps::{shell, verify};
use super::worktree::{Access, list};
use super::{Cause, Failure, condition, ending, render, step, work};
use crate::host::worker::{Role, WorkerJob};
use crate::host::{Checked, Host, Path, Record, StepFiles};
use crate::plan::quantity::Unit;
use crate::plan::{Action, Expect, Step};
use crate::syntax::condition::{Condition, Expression};

#[derive(Default)]
pub struct Checks {
    /// By the step's path without the rounds of a `while`, so that a later round replaces an earlier one.
    passes: RefCell<IndexMap<String, Pass, FxBuildHasher>>,
    pub(super) repeated: RefCell<FxHashSet<Checked>>,
    /// The run has been stopped, or has waited for a person, since the files were last looked at.
    pub(super) may_be_edited: Cell<bool>,
}

#[derive(Clone)]
struct Pass {
    path: String,
    kind: Kind,
    /// The repo and the tree that it ran on. Commands outside a worktree are not watched, and have none.
    files: Option<StepFiles>,
    /// No step has changed the files since.
    is_latest: bool,
    /// A step marked as a check may have failed and been let through.
    has_passed: bool,
    name: Rc<str>,
    /// Only a step that might run again has this.
    again: Option<Rc<Again>>,
}

#[derive(Clone)]
enum Kind {
    /// `check: true`.
    Marked,
    Judge,
    /// A command whose result ended a `while`, because the condition had this value.
    Condition(Rc<Condition>, bool),
    /// Any other command that changed nothing.
    Unmarked,
}

/// What it takes to run a step again, once the frames that it ran in are gone.
struct Again {
    name: Rc<str>,
    work: Work,
    /// The loop whose worktree it runs in.
    worktree: Option<String>,
    expect: Option<Expect>,
    timeout: Option<f64>,
    retries: u32,
}

enum Work {
    Command(Box<shell::Command>),
    Judge(Box<WorkerJob>),
}

/// A step has ended or been reused, and lets the run go on.
pub async fn note<H: Host>(frame: Frame<'_, H>, step: &Step, has_succeeded: bool, files: Option<StepFiles>) {
    let checks = &frame.run.shared.checks;
    if frame.run.settings.is_mocked || frame.cursor.is_none() && frame.file.worktree().is_none() {
        return;
    }
    let changed = files.as_ref().filter(|files| files.before != files.after);
    if let Some(changed) = changed {
        let is_there = |pass: &&mut Pass| pass.files.as_ref().is_none_or(|files| files.repo == changed.repo);
        checks.passes.borrow_mut().values_mut().filter(is_there).for_each(|pass| pass.is_latest = false);
    }
    let kind = match &step.action {
        _ if frame.is_in_item => return,
        Action::Shell(shell) => match shell.check {
            Some(true) => Some(Kind::Marked),
            None if changed.is_none() => Some(Kind::Unmarked),
            _ => None,
        },
        Action::Verify(_) => Some(Kind::Judge).filter(|_| has_succeeded),
        _ => return,
    };
    let key = frame.path.without_indexes();
    checks.passes.borrow_mut().shift_remove(&key);
    let Some(kind) = kind else { return };
    let path = frame.path.to_string();
    let is_in_while = path.contains('[');
    let again = match kind {
        Kind::Unmarked if !is_in_while => None,
        _ => match again(frame, step).await {
            Ok(Some(again)) => Some(Rc::new(again)),
            _ => return,
        },
    };
    let has_passed = has_succeeded && changed.is_none() && !has_exited_with_error(frame, step);
    let pass = Pass { path, kind, files, is_latest: true, has_passed, name: step.name.clone(), again };
    checks.passes.borrow_mut().insert(key, pass);
}

/// As a command may under `allowFailure`.
fn has_exited_with_error<H: Host>(frame: Frame<'_, H>, step: &Step) -> bool {
    let host = frame.host();
    let ending = ending::of(frame, &step.name).ok().flatten().filter(|_| matches!(step.action, Action::Shell(_)));
    let ok = ending.and_then(|ending| host.field(&ending, &host.text("ok")).ok()?);
    ok.is_some_and(|ok| host.read(&ok).is_ok_and(|ok| ok == "false"))
}

/// Nothing for a judge that sees no files.
async fn again<H: Host>(frame: Frame<'_, H>, step: &Step) -> Fallible<Option<Again>, H> {
    let work = match &step.action {
        Action::Shell(command) => Work::Command(Box::new(shell::prepare(frame, step, command).await?)),
        Action::Verify(judge) => match verify::job(frame, step, &judge.assertion).await? {
            job if job.role == Role::TextJudge || job.tools.as_ref().is_some_and(Vec::is_empty) => return Ok(None),
            job => Work::Judge(Box::new(job)),
        },
        _ => return Ok(None),
    };
    Ok(Some(Again {
        name: step.name.clone(),
        work,
        worktree: frame.file.worktree().map(|file| file.plan.name.clone()),
        expect: step.expect.as_deref().cloned(),
        timeout: Deadline::limit(frame, step.timeout.as_ref()).await?,
        retries: render::quantity(frame, &step.recovery.retries, "retries", Unit::Count).await? as u32,
    }))
}

/// A `while` has ended because its condition is `value`. The commands of its own that the condition reads are checks.
pub fn note_condition<H: Host>(frame: Frame<'_, H>, condition: &Condition, value: bool) {
    let mut passes = frame.run.shared.checks.passes.borrow_mut();
    let inside = frame.path.without_indexes() + "/";
    let mut own: Vec<&mut Pass> =
        passes.iter_mut().filter(|(key, _)| key.starts_with(&inside)).map(|(_, it)| it).collect();
    let last = own.last().map(|pass| pass.name.clone());
    condition.expression.walk(&mut |part| {
        let Expression::Name(read) = part else { return };
        let name = match &*read.name {
            "steps" => read.fields.first(),
            "lastResult" => last.as_ref(),
            _ => Some(&read.name),
        };
        let is_read = |pass: &&mut &mut Pass| matches!(pass.kind, Kind::Unmarked) && Some(&pass.name) == name;
        for pass in own.iter_mut().filter(is_read) {
            // `lastResult` would be another step's by then, so the command has only to succeed again.
            pass.kind = if &*read.name == "lastResult" {
                Kind::Judge
            } else {
                Kind::Condition(Rc::new(condition.clone()), value)
            };
        }
    });
}

/// Call this before the run does anything new. If a person has changed the files since checks passed, they run again.
pub async fn after_edits<H: Host>(frame: Frame<'_, H>) -> Fallible<(), H> {
    let checks = &frame.run.shared.checks;
    if frame.is_in_item || !checks.may_be_edited.take() {
        return Ok(());
    }
    let edits = frame.worktrees().edits().await.map_err(|why| Failure::new(Cause::Check, why))?;
    for StepFiles { repo, before, after } in edits {
        let saw_the_last_tree =
            |pass: &Pass| pass.is_latest && pass.files.as_ref().is_none_or(|it| it.repo == repo && it.after == before);
        let reused = hold(frame, &repo, &after, &saw_the_last_tree).await?;
        if !reused.is_empty() {
            frame.log(&format!("not run again on those changes: {}", list(&reused))).await;
        }
    }
    Ok(())
}

/// Runs the checks that have not passed on `tree`, which is to be published. Gives the commands that passed on another
/// tree, and that nothing says may run again.
pub async fn before_publishing<H: Host>(frame: Frame<'_, H>, repo: &str, tree: &str) -> Fallible<Vec<String>, H> {
    let is_wanted = |pass: &Pass| match (&pass.kind, &pass.files) {
        (Kind::Marked, files) => {
            pass.again.as_ref().is_some_and(|again| again.worktree.is_some())
                && files.as_ref().is_none_or(|files| files.repo == repo)
        }
        (_, files) => pass.is_latest && files.as_ref().is_some_and(|files| files.repo == repo),
    };
    hold(frame, repo, tree, &is_wanted).await
}

async fn hold<H: Host>(
    frame: Frame<'_, H>,
    repo: &str,
    tree: &str,
    is_wanted: &dyn Fn(&Pass) -> bool,
) -> Fallible<Vec<String>, H> {
    let checks = &frame.run.shared.checks;
    let passes: Vec<Pass> = checks.passes.borrow().values().filter(|pass| is_wanted(pass)).cloned().collect();
    let mut unverified = Vec::new();
    for pass in passes {
        let is_same_tree = pass.files.as_ref().is_some_and(|files| files.after == tree);
        let stands = match pass.kind {
            Kind::Marked => is_same_tree && pass.has_passed,
            Kind::Unmarked => is_same_tree || !pass.has_passed,
            Kind::Judge | Kind::Condition(..) => is_same_tree,
        };
        let Some(again) = pass.again.as_ref().filter(|_| !stands && !matches!(pass.kind, Kind::Unmarked)) else {
            unverified.extend((!stands).then_some(pass.path));
            continue;
        };
        let checked = Checked { check: again.hash(), tree: tree.into() };
        if checks.repeated.borrow().contains(&checked) {
            continue;
        }
        let path = Path::root(&pass.path, 1);
        let frame = Frame { path: &path, cursor: None, ..frame };
        frame.log(&format!("checking again: {}", pass.path)).await;
        let result = Box::pin(run_again(frame, again, &pass.kind)).await;
        let files = frame.worktrees().end_step().await.filter(|files| files.repo == repo);
        if let Err(failure) = result {
            let cause = if failure.cause.is_recoverable() { Cause::Check } else { failure.cause };
            let mut failure =
                Failure::new(cause, format!("{} fails on the files as they are now: {}", pass.path, failure.message));
            failure.locate(&path);
            return Err(failure);
        }
        frame.worktrees().keep()?;
        // A check may tidy the files as it goes.
        let checked = Checked { tree: files.map_or(checked.tree, |files| files.after), ..checked };
        frame.append_record(&Record::Checked(checked.clone()))?;
        checks.repeated.borrow_mut().insert(checked);
    }
    Ok(unverified)
}

impl Again {
    fn hash(&self) -> String {
        let mut digest = Digest::new();
        match &self.work {
            Work::Command(command) => digest.text(&serde_json::json!(command.job).to_string()),
            Work::Judge(job) => digest.text(&job.prompt).text(job.workdir.as_deref().unwrap_or_default()),
        };
        Digest::hex(digest.text(&self.name).finish())
    }
}

async fn run_again<H: Host>(outer: Frame<'_, H>, again: &Again, kind: &Kind) -> Fallible<(), H> {
    // What it gives now must not replace what later steps have read.
    let scope = outer.host().fork(outer.scope);
    outer.host().isolate(&scope);
    let frame = Frame { scope: &scope, ..outer };
    let mut retries = again.retries;
    loop {
        let deadline = Deadline::after(frame, again.timeout);
        match deadline
            .enforce(frame, "the step", Cause::Error, Box::pin(try_again(deadline.inside(frame), again, kind)))
            .await
        {
            Err(failure) if retries > 0 && failure.cause.is_recoverable() && !frame.aborted() => retries -= 1,
            result => return result,
        }
    }
}

async fn try_again<H: Host>(frame: Frame<'_, H>, again: &Again, kind: &Kind) -> Fallible<(), H> {
    let step = Step::named(&again.name, again.expect.clone());
    let enter = async |workdir: &Option<String>, access| match &again.worktree {
        Some(name) => frame.worktrees().enter(workdir.as_deref().unwrap_or("."), name, access).await.map(Some),
        None => Ok(None),
    };
    let output = match &again.work {
        Work::Command(command) => {
            let worktree = enter(&command.job.workdir, Access::Command).await?;
            shell::perform(frame, &step, command, worktree, matches!(kind, Kind::Condition(..))).await?
        }
        Work::Judge(job) => {
            let worktree = enter(&job.workdir, work::access(job)).await?;
            work::run(frame, WorkerJob { worktree, ..(**job).clone() }).await?
        }
    };
    step::accept(frame, &step, Some(output.clone()))?;
    match kind {
        Kind::Condition(condition, value) if condition::holds(frame, condition).await? != *value => {
            let output = crate::extract::excerpt(&frame.catch(frame.host().read(&output))?);
            Err(format!("\"{}\" is no longer {value}. The command gave {output}", condition.text).into())
        }
        _ => Ok(()),
    }
}
