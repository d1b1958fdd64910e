//! Running things at once: the `parallel` step, and the lanes of a concurrent `each`.

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;

use super::frame::{Attempt, Frame, Output};
use super::step::{self, Position};
use crate::host::Host;
use crate::plan::Parallel;

pub async fn run<H: Host>(outer: Frame<'_, H>, parallel: &Parallel) -> Output<H> {
    let allowance = outer.allowance.enter_group(parallel.tools.as_deref());
    let scope = outer.host().fork(outer.scope);
    let frame = Frame { scope: &scope, allowance: &allowance, ..outer };
    let branches = parallel.steps.iter().enumerate().map(|(index, step)| -> Branch<H> {
        Box::pin(async move {
            let scope = frame.host().fork(frame.scope);
            let position = Position::nested(index, parallel.steps.len(), None);
            frame.unless_aborted()?;
            step::run(Frame { scope: &scope, ..frame }, step, position).await.map(drop)
        })
    });
    all(frame, branches.collect()).await.map(|()| None)
}

pub type Branch<'a, H> = LocalBoxFuture<'a, Attempt<(), H>>;

/// Runs branches in a scope of their own. The first failure aborts the rest, and is given once they have all ended.
pub async fn all<H: Host>(frame: Frame<'_, H>, mut branches: FuturesUnordered<Branch<'_, H>>) -> Attempt<(), H> {
    let host = frame.host();
    host.guard(frame.scope);
    let mut result = Ok(());
    while let Some(ended) = branches.next().await {
        if ended.is_err() && result.is_ok() {
            result = ended;
            host.abort(frame.scope);
        }
    }
    host.release(frame.scope);
    result
}
