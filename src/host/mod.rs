//! Everything that the scheduler needs from the world.
//!
//! The host owns all values and all state, and the scheduler holds handles to them. So values keep their identity,
//! errors keep their class and stack, and state never fills WASM memory, which cannot shrink.

mod effects_and_waits;
mod entry;
mod events;
pub mod git;
mod job;
mod path;
mod record;
mod shell;
mod status;
pub mod worker;

use std::rc::Rc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use tsify::Tsify;

pub use effects_and_waits::*;
pub use entry::*;
pub use events::*;
pub use job::*;
pub use path::Path;
pub use record::*;
pub use shell::*;
pub use status::*;

use crate::Json;
use git::Worktree;

/// Orders the writes to a run's state and the bindings of its scopes. The run's own vars have stamp 0.
pub type Stamp = u64;

/// A fallible call gives the thrown value as its error.
pub type Thrown<T, H> = Result<T, <H as Values>::Value>;

/// Making and reading values.
pub trait Values {
    type Value: Clone;

    fn data(&self, data: &Json) -> Self::Value;
    fn number(&self, number: f64) -> Self::Value;
    fn text(&self, text: &str) -> Self::Value;
    /// As [`Values::text`], for text of a plan, which is asked for again and again.
    fn constant(&self, text: &Rc<str>) -> Self::Value;
    fn list(&self, items: Vec<Self::Value>) -> Self::Value;
    fn object(&self, entries: Vec<(&Rc<str>, Self::Value)>) -> Self::Value;
    fn parse_json(&self, json: &str) -> Thrown<Self::Value, Self>;
    fn error(&self, message: &str) -> Self::Value;
    /// Reads plain data, such as a job's outcome. No value is read as null.
    fn decode<T: DeserializeOwned>(&self, value: Option<Self::Value>) -> Thrown<T, Self>;

    /// `head`, which is text, followed by `tail` as text: objects are compact JSON and bytes are `[binary N bytes]`.
    fn append(&self, head: &Self::Value, tail: &Self::Value) -> Thrown<Self::Value, Self>;
    /// The value as text, as in [`Values::append`].
    fn read(&self, value: &Self::Value) -> Thrown<String, Self>;
    fn kind(&self, value: &Self::Value) -> Kind;
    /// The length of a list, text or binary data, and 0 for anything else.
    fn size(&self, value: &Self::Value) -> usize;
    /// An own field of an object, or an item of a list by its index.
    fn field(&self, value: &Self::Value, field: &Self::Value) -> Thrown<Option<Self::Value>, Self>;
    fn fields(&self, value: &Self::Value) -> Vec<String>;
    fn message(&self, error: &Self::Value) -> String;
    /// The key that is waited for, if what was thrown is a signal to suspend.
    fn suspension(&self, error: &Self::Value) -> Option<String>;

    /// Why a JS regular expression does not compile, if it does not.
    fn regex_error(&self, pattern: &str) -> Option<String>;
    /// What is wrong with a JSON Schema or, if given, with some JSON under it.
    fn schema_problem(&self, schema: &str, json: Option<&str>) -> Option<String>;
    fn regex_matches(&self, pattern: &str, text: &str) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Null,
    Text,
    List,
    Other,
}

/// Where steps run: the state that they share, the vars that they see and the signal that stops them.
pub trait Scopes: Values {
    type Scope;

    /// A scope that shares `parent`'s state, with vars of its own.
    fn fork(&self, parent: &Self::Scope) -> Self::Scope;
    /// Sets a var that hides what was stored before the scope began.
    fn bind(&self, scope: &Self::Scope, name: &Rc<str>, value: &Self::Value);
    /// Sets a var that hides nothing.
    fn bind_default(&self, scope: &Self::Scope, name: &Rc<str>, value: &Self::Value);
    /// From now on the scope reads its parent's state, and keeps its writes to itself.
    fn isolate(&self, scope: &Self::Scope);
    /// Gives the scope a signal of its own, which its parent's also aborts. Pair it with [`Scopes::release`].
    fn guard(&self, scope: &Self::Scope);
    fn release(&self, scope: &Self::Scope);
    fn abort(&self, scope: &Self::Scope);
    fn aborted(&self, scope: &Self::Scope) -> bool;

    fn store(&self, scope: &Self::Scope, name: &Rc<str>, value: &Self::Value);
    /// When `name` was last stored, unless it never was or holds null.
    fn stored_at(&self, scope: &Self::Scope, name: &Rc<str>) -> Option<Stamp>;
    fn stored(&self, scope: &Self::Scope, name: &Rc<str>) -> Self::Value;
    fn bound_at(&self, scope: &Self::Scope, name: &Rc<str>) -> Option<Stamp>;
    fn bound(&self, scope: &Self::Scope, name: &Rc<str>) -> Thrown<Self::Value, Self>;
    /// The stamp of the latest write.
    fn stamp(&self) -> Stamp;
}

/// Where a durable run is kept. The host stores values, and the scheduler decides which of them still count.
pub trait Journal: Scopes {
    /// The history is accepted, so the host may now write. Until then it only holds on to what is recorded.
    fn begin(&self) -> Thrown<(), Self>;
    /// Starts to note what a step writes to the state. `entry` is what to record if it saves before it ends, and
    /// `basis` is the newest entry before it.
    fn open_step(&self, scope: &Self::Scope, entry: &Entry, basis: Seq) -> Thrown<(), Self>;
    /// Appends an entry, with what the scope's open step has written.
    fn record(&self, scope: &Self::Scope, entry: &Entry, output: Option<&Self::Value>) -> Thrown<Seq, Self>;
    /// Appends a record, if the run is journaled.
    fn append_record(&self, scope: &Self::Scope, record: &Record) -> Thrown<(), Self>;
    /// The scope's open step has paid for a worker, so its entry must be synced to disk whatever its kind.
    fn mark_paid(&self, scope: &Self::Scope);
    fn close_step(&self, scope: &Self::Scope);
    /// Makes a record's writes again.
    fn restore(&self, scope: &Self::Scope, seq: Seq, parts: Parts) -> Thrown<(), Self>;
    /// The same, except for some keys, and as writes of the scope's open step.
    fn restore_progress(&self, scope: &Self::Scope, seq: Seq, except: &[&str]) -> Thrown<(), Self>;

    /// Whether the run is to stop once its current steps have ended.
    fn paused(&self) -> bool;
    /// The absolute form of a workdir.
    fn directory(&self, workdir: &str) -> String;
    /// Whether the run's scratch directory holds any file.
    fn scratch_used(&self) -> bool;
}

/// A concurrent item, which has a browser page and worktrees of its own.
#[derive(Clone, Deserialize, Tsify)]
pub struct Lane {
    /// In a journaled run, it is the same in every attempt.
    pub id: String,
    pub path: String,
}

/// Where a run's worktrees are listed. The list outlives a call into the scheduler, as the caller of a loop may need it.
pub trait WorktreeList: Scopes {
    /// The lanes that enclose a scope, outermost first.
    fn lanes(&self, scope: &Self::Scope) -> Vec<Lane>;
    /// The worktrees of one lane or of all, each with its lane's id.
    fn worktrees(&self, scope: &Self::Scope, lane: Option<&str>) -> Vec<(String, Worktree)>;
    /// Adds a worktree, or replaces the lane's one of that repo.
    fn set_worktree(&self, lane: &str, tree: &Worktree);
    /// Puts the run's worktree for a workdir in the state, where user code can read it.
    fn expose_worktree(&self, scope: &Self::Scope, workdir: &str, tree: &WorktreeCreatedEvent<'_>);
}

/// A function of the user's. Unlike a [`Job`], it cannot be mocked or sent elsewhere, and its arguments are not data.
pub enum Callee<'a, V> {
    Function(u32),
    /// A step's or a run's `onError`.
    Handler {
        function: u32,
        error: &'a V,
        step: &'a str,
    },
    /// A plugin's `onStepError`, which returns a value only if it wants another try.
    Plugin {
        plugin: usize,
        error: &'a V,
        step: &'a str,
        index: usize,
    },
}

/// Time, listeners and work. Dropping a future does not stop the work behind it: abort its scope and await it.
#[expect(async_fn_in_trait, reason = "the engine has one thread")]
pub trait Host: Journal + WorktreeList {
    /// Milliseconds since 1970.
    fn now(&self) -> f64;
    /// Ends early if the scope is aborted.
    async fn sleep(&self, scope: &Self::Scope, ms: f64);
    /// As [`Host::sleep`], for a time limit. A host that skips waits must not skip this.
    async fn deadline(&self, scope: &Self::Scope, path: &Path<'_>, ms: f64);
    /// Lets timers and signals through now and then, so that a run that never waits can still be cancelled.
    async fn breathe(&self);

    fn listens(&self, topic: Topic) -> bool;
    async fn emit(&self, event: &Event<'_>, error: Option<&Self::Value>);

    /// A whole run has ended: compensate if asked to, and save it. Listeners hear of the end after this.
    async fn end(&self, scope: &Self::Scope, ended: &Ended<'_>) -> Thrown<(), Self>;

    /// Makes the scope a [`Lane`]. Without an `id`, the host makes one up.
    async fn open_lane(&self, scope: &Self::Scope, path: &Path<'_>, id: Option<&str>) -> Thrown<(), Self>;
    async fn close_lane(&self, scope: &Self::Scope, has_succeeded: bool) -> Thrown<(), Self>;

    async fn call(
        &self,
        scope: &Self::Scope,
        path: &Path<'_>,
        callee: Callee<'_, Self::Value>,
    ) -> Thrown<Option<Self::Value>, Self>;
    /// Does a job, and gives its outcome if it has one.
    async fn perform(&self, scope: &Self::Scope, path: &Path<'_>, job: &Job) -> Thrown<Option<Self::Value>, Self>;
}
