//! Running things at once: the `parallel` step, and the lanes of a concurrent `each`.

use futures_util::StreamExt;
use futures_util::future::LocalBoxFuture;
use futures_util::stream::FuturesUnordered;

use crate::host::Host;
use crate::plan::Parallel;
use crate::run::Failure;
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::journal::Order;
use crate::run::step::{self, Position};

pub async fn run<H: Host>(outer: Frame<'_, H>, parallel: &Parallel) -> Output<H> {
    let policy = outer.policy.enter_group(parallel.tools.as_deref());
    let scope = outer.host().fork(outer.scope);
    let frame =
        Frame { scope: &scope, policy: &policy, lanes: outer.lanes.saturating_mul(parallel.steps.len()), ..outer };
    let joined = &Order::default();
    let branches = parallel.steps.iter().enumerate().map(|(index, step)| -> Branch<H> {
        Box::pin(async move {
            frame.unless_aborted()?;
            let scope = frame.host().fork(frame.scope);
            let order = frame.cursor.map(|cursor| cursor.order.branch());
            let cursor = frame.cursor.zip(order.as_ref()).map(|(cursor, order)| cursor.with_order(order));
            let position = Position::nested(index, &parallel.steps, &[]);
            let done = step::run(Frame { scope: &scope, cursor: cursor.as_ref(), ..frame }, step, position).await;
            order.iter().for_each(|order| joined.join(order));
            done.map(drop)
        })
    });
    all(frame, branches.collect(), joined).await.map(|()| None)
}

pub type Branch<'a, H> = LocalBoxFuture<'a, Fallible<(), H>>;

/// Runs branches in a scope of their own. A failure aborts the rest, and is given once they have all ended.
/// `joined` is where the branches leave their journal order.
pub async fn all<H: Host>(
    frame: Frame<'_, H>,
    mut branches: FuturesUnordered<Branch<'_, H>>,
    joined: &Order<'_>,
) -> Fallible<(), H> {
    let host = frame.host();
    if let Some(cursor) = frame.cursor {
        cursor.restore_shared(frame)?;
    }
    host.guard(frame.scope);
    let mut worst = None;
    while let Some(ended) = branches.next().await {
        if let Err(failure) = ended {
            if !failure.cause.spares_siblings() {
                host.abort(frame.scope);
            }
            keep_worst(&mut worst, failure);
        }
    }
    host.release(frame.scope);
    frame.cursor.inspect(|cursor| cursor.order.join(joined));
    worst.map_or(Ok(()), Err)
}

/// Keeps the first failure, but lets a real one replace one that only puts work off.
pub fn keep_worst<V>(worst: &mut Option<Failure<V>>, failure: Failure<V>) {
    if worst.as_ref().is_none_or(|kept| kept.cause.spares_siblings() && !failure.cause.spares_siblings()) {
        *worst = Some(failure);
    }
}
