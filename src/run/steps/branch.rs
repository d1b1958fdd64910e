//! The `if` action.

use crate::host::Host;
use crate::plan::If;
use crate::run::frame::{Frame, Output};
use crate::run::{condition, sequence, step};

pub async fn run<H: Host>(frame: Frame<'_, H>, branches: &If) -> Output<H> {
    let holds = condition::holds(frame, &branches.condition).await?;
    let (taken, other) =
        if holds { (&branches.then, &branches.otherwise) } else { (&branches.otherwise, &branches.then) };
    let began = frame.host().stamp();
    other.iter().for_each(|passed| drop(step::pass_over(frame, passed, began)));
    let output = sequence::run(frame, taken).await?;
    if frame.run.settings.dry_run {
        sequence::run(frame, other).await?;
    }
    Ok(output.or_else(|| Some(frame.host().text(""))))
}
