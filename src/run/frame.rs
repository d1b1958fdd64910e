use serde::de::DeserializeOwned;

use super::journal::JournalCursor;
use super::worktree::Worktrees;
use super::{Cause, Failure, Run};
use crate::host::{Event, Host, Job, Path, Record, Thrown, Topic, Values};
use crate::plan::File;
use crate::plan::tool_policy::ToolPolicy;

/// Where a step runs. A nested step gets a copy with some parts replaced.
pub struct Frame<'a, H: Host> {
    pub run: &'a Run<'a, H>,
    pub scope: &'a H::Scope,
    pub file: &'a File<'a>,
    pub path: &'a Path<'a>,
    pub policy: &'a ToolPolicy,
    /// How many subloop and `each` bodies enclose it.
    pub subloops: usize,
    /// How many steps may be running beside it, itself included.
    pub lanes: usize,
    /// Set if its steps are journaled. Those that a JS step calls are not: it runs again whole or not at all.
    pub cursor: Option<&'a JournalCursor<'a, H>>,
}

/// A result whose error is a failure of the run.
pub type Fallible<T, H> = Result<T, Failure<<H as Values>::Value>>;

/// What running a step gives. Some steps have no output.
pub type Output<H> = Fallible<Option<<H as Values>::Value>, H>;

impl<H: Host> Clone for Frame<'_, H> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<H: Host> Copy for Frame<'_, H> {}

impl<'a, H: Host> Frame<'a, H> {
    pub fn host(self) -> &'a H {
        self.run.host
    }

    pub fn aborted(self) -> bool {
        self.host().aborted(self.scope)
    }

    pub fn unless_aborted(self) -> Fallible<(), H> {
        if self.aborted() { Err(Failure::cancelled()) } else { Ok(()) }
    }

    /// When only planning: whether a step would have run by now, so that what follows is a guess.
    pub fn is_past_what_is_known(self) -> bool {
        self.cursor.is_some_and(|cursor| cursor.replay.has_doubts())
    }

    pub fn catch<T>(self, result: Thrown<T, H>) -> Fallible<T, H> {
        result.map_err(|error| match Failure::thrown(self.host(), error) {
            // A refusal that passes through JS comes back as a plain error, which a skip would get past.
            failure if failure.cause == Cause::Error && self.run.shared.ledger.has_refused.get() => {
                failure.with_cause(Cause::Budget)
            }
            failure => failure,
        })
    }

    pub async fn perform(self, job: &Job) -> Output<H> {
        self.catch(self.host().perform(self.scope, self.path, job).await)
    }

    /// As [`Frame::perform`], for a job whose outcome is data that the scheduler reads.
    pub async fn perform_as<T: DeserializeOwned>(self, job: &Job) -> Fallible<T, H> {
        let outcome = self.perform(job).await?;
        self.catch(self.host().decode(outcome))
    }

    pub fn append_record(self, record: &Record) -> Fallible<(), H> {
        self.catch(self.host().append_record(self.scope, record))
    }

    pub fn worktrees(self) -> Worktrees<'a, H> {
        let (host, options, state) = (self.host(), &self.run.settings.worktree, &self.run.shared.worktrees);
        Worktrees { host, scope: self.scope, path: self.path, options, state, is_blocking: false }
    }

    /// Where a workdir is in the worktree, if this step runs in one.
    pub async fn enter_worktree(self, workdir: Option<&str>) -> Fallible<Option<String>, H> {
        let Some(file) = self.file.worktree().filter(|_| !self.run.settings.is_mocked) else { return Ok(None) };
        let directory = Box::pin(self.worktrees().enter(workdir.unwrap_or("."), &file.plan.name)).await?;
        self.unless_aborted().map(|()| Some(directory))
    }

    pub fn listens(self, topic: Topic) -> bool {
        self.host().listens(topic)
    }

    /// Boxed, so that a step's future holds no room for the events that nobody listens to.
    pub async fn emit(self, event: Event<'_>, error: Option<&H::Value>) {
        Box::pin(self.host().emit(&event, error)).await;
    }

    pub async fn log(self, message: &str) {
        if self.listens(Topic::Log) {
            self.emit(Event::Log(crate::host::LogEvent { message, path: self.path }), None).await;
        }
    }
}
