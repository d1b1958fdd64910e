use super::frame::{Frame, Output};
use super::step::{self, Done, Position};
use crate::host::Host;
use crate::plan::{Action, Step};

/// Runs nested steps in order, and gives the last one's output.
pub async fn run<H: Host>(frame: Frame<'_, H>, steps: &[Step]) -> Output<H> {
    let mut output = None;
    let mut answered = Answered::default();
    for (index, step) in steps.iter().enumerate() {
        step::admit(frame).await?;
        let done = step::run(frame, step, Position::nested(index, steps, &answered.0)).await?;
        answered.note(index, step, &done);
        output = done.output;
    }
    Ok(output)
}

/// The prompt steps of a list that have succeeded, with their positions. Reflexion may retry one.
#[derive(Default)]
pub struct Answered<'a>(pub Vec<(usize, &'a Step)>);

impl<'a> Answered<'a> {
    pub fn note<V>(&mut self, index: usize, step: &'a Step, done: &Done<V>) {
        if done.succeeded() && matches!(step.action, Action::Prompt(_)) {
            self.0.push((index, step));
        }
    }
}
