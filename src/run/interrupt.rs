//! Stopping work when something else happens first: its time runs out, or the budget is spent.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::Poll;

use futures_util::future::LocalBoxFuture;

use super::frame::{Fallible, Frame};
use super::{Cause, Failure, render};
use crate::host::Host;
use crate::plan::quantity::{Quantity, Unit};
use crate::worker::protocol::duration;

/// Awaits `work`, which runs in `scope`, and aborts that scope if `trigger` comes first. It says whether it did.
pub async fn race<H: Host, T>(
    host: &H,
    scope: &H::Scope,
    mut work: LocalBoxFuture<'_, T>,
    mut trigger: Pin<&mut dyn Future<Output = ()>>,
) -> (T, bool) {
    let mut fired = false;
    let output = poll_fn(|context| {
        let polled = work.as_mut().poll(context);
        if polled.is_pending() && !fired && trigger.as_mut().poll(context) == Poll::Ready(()) {
            fired = true;
            host.abort(scope);
        }
        polled
    })
    .await;
    (output, fired)
}

/// A scope that ends at a time limit, if there is one.
pub struct Deadline<H: Host>(Option<(H::Scope, f64)>);

impl<H: Host> Deadline<H> {
    /// Follow it with [`Deadline::enforce`].
    pub async fn new(frame: Frame<'_, H>, limit: Option<&Quantity>) -> Fallible<Self, H> {
        Ok(Self::after(frame, Self::limit(frame, limit).await?))
    }

    pub async fn limit(frame: Frame<'_, H>, limit: Option<&Quantity>) -> Fallible<Option<f64>, H> {
        let Some(limit) = limit else { return Ok(None) };
        render::quantity(frame, limit, "timeout", Unit::Duration).await.map(Some)
    }

    pub fn after(frame: Frame<'_, H>, ms: Option<f64>) -> Self {
        Self(ms.map(|ms| {
            let scope = frame.host().fork(frame.scope);
            frame.host().guard(&scope);
            (scope, ms)
        }))
    }

    pub fn inside<'a>(&'a self, frame: Frame<'a, H>) -> Frame<'a, H> {
        Frame { scope: self.0.as_ref().map_or(frame.scope, |(scope, _)| scope), ..frame }
    }

    /// `work` must run [`Deadline::inside`], and `frame` is the one outside. Work that came to its own end counts, even
    /// if the limit was heard of first.
    pub async fn enforce<T>(
        &self,
        frame: Frame<'_, H>,
        what: &str,
        cause: Cause,
        work: LocalBoxFuture<'_, Fallible<T, H>>,
    ) -> Fallible<T, H> {
        let (host, Some((scope, ms))) = (frame.host(), &self.0) else { return work.await };
        let timer = host.fork(frame.scope);
        host.guard(&timer);
        let late_returns = frame.run.late_returns.get();
        let (result, fired) = race(host, scope, work, std::pin::pin!(host.deadline(&timer, frame.path, *ms))).await;
        host.abort(&timer);
        host.release(&timer);
        host.release(scope);
        let has_ended = match &result {
            Ok(_) => frame.run.late_returns.get() == late_returns,
            Err(failure) => matches!(failure.cause, Cause::Rejected | Cause::Exited),
        };
        if !fired || has_ended || frame.aborted() {
            return result;
        }
        let printed = result.as_ref().err().map_or("", |failure| &failure.printed);
        Err(Failure::new(cause, format!("{what} timed out after {}{printed}", duration(*ms as u64))))
    }
}

/// Call this when the user's JS has returned. Unlike a command or a worker, it does not say whether it was cut short.
pub fn note_return<H: Host>(frame: Frame<'_, H>) {
    if frame.aborted() {
        frame.run.late_returns.set(frame.run.late_returns.get().wrapping_add(1));
    }
}
