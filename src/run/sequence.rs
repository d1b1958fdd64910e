use super::frame::{Frame, Output};
use super::step::{self, Position};
use crate::host::Host;
use crate::plan::Step;

/// Runs nested steps in order, and gives the last one's output.
pub async fn run<H: Host>(frame: Frame<'_, H>, steps: &[Step]) -> Output<H> {
    let mut output = None;
    let mut previous = None;
    for (index, step) in steps.iter().enumerate() {
        step::admit(frame).await?;
        let done = step::run(frame, step, Position::nested(index, steps.len(), previous)).await?;
        previous = done.succeeded().then_some(step);
        output = done.output;
    }
    Ok(output)
}
