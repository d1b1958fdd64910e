//! The `verify` step: a worker judges an assertion, and a rejection gives an earlier step one more try.

use super::prompt;
use crate::host::Host;
use crate::host::worker::Role;
use crate::plan::{Action, Prompt, Step, Verify, access};
use crate::run::frame::{Fallible, Frame};
use crate::run::interrupt::Deadline;
use crate::run::journal::leaf;
use crate::run::step::{self, Position, Running};
use crate::run::{Cause, Failure, recovery, work};
use crate::worker::verdict;

pub async fn run<H: Host>(running: &Running<'_, H>, verify: &Verify) -> Fallible<H::Value, H> {
    let Running { frame, step, position, .. } = *running;
    let mut rejection = match judge(frame, step, &verify.assertion).await {
        Err(failure) if failure.cause == Cause::Rejected && verify.assertion.reflexion => failure,
        verdict => return verdict,
    };
    let is_target = |(index, step): &&(usize, &Step)| {
        verify.target.as_ref().map_or(index + 1 == position.index, |name| *name == step.name)
    };
    let Some((at, target)) = position.answered.iter().rfind(is_target) else { return Err(rejection) };
    let Action::Prompt(request) = &target.action else { return Err(rejection) };
    if !request.reflexion {
        return Err(rejection);
    }

    recovery::report(running, "reflexion", 1, 0.0, &mut rejection).await;
    let (answer, path) = (frame.host().stored(frame.scope, &target.name), frame.path.sibling(target.label()));
    let again = Frame { path: &path, ..frame };
    frame.run.shared.warnings.withdraw(&path);
    let deadline = Deadline::new(again, target.timeout.as_ref()).await?;
    let work = Box::pin(prompt::reflect(
        deadline.inside(again),
        target,
        request,
        &answer,
        verdict::critique(&rejection.message),
    ));
    let repaired = deadline.enforce(again, "the step", Cause::Error, work).await;
    repaired.and_then(|output| step::accept(frame, target, Some(output))).map_err(|failure| {
        let message =
            format!("{}; then \"{}\" failed on its second try: {}", rejection.message, target.name, failure.message);
        Failure::new(failure.cause, message)
    })?;
    leaf::amend(frame, target)?;

    // What was checked in between was checked of the work that has just been replaced.
    let (path, scope) = (frame.path.list(), frame.host().fork(frame.scope));
    for (index, between) in position.siblings.iter().enumerate().take(position.index).skip(at + 1) {
        if matches!(between.action, Action::Shell(_) | Action::Verify(_)) {
            step::readmit(frame).await?;
            step::run(
                Frame { path: &path, scope: &scope, ..frame },
                between,
                Position { index, answered: &[], plugins: &[], ..position },
            )
            .await?;
        }
    }
    judge(frame, step, &verify.assertion).await
}

async fn judge<H: Host>(frame: Frame<'_, H>, step: &Step, assertion: &Prompt) -> Fallible<H::Value, H> {
    let mut job = prompt::job(frame, step, assertion).await?;
    let has_subject =
        job.workdir.is_some() || job.mcp.is_some() || access::has_subject(frame.file, frame.policy, assertion);
    job.role = if has_subject { Role::Judge } else { Role::TextJudge };
    work::run(frame, job).await
}
