use super::ansi;
use crate::host::{Path, Values};

/// Why a step did not succeed. Boxed, as every result in the scheduler has room for one.
pub struct Failure<V>(Box<Details<V>>);

pub struct Details<V> {
    pub cause: Cause,
    pub message: String,
    /// The innermost step that failed.
    pub path: Option<String>,
    /// The last output of a command that was stopped, to follow the message of whatever stopped it.
    pub printed: String,
    error: Option<V>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Error,
    /// A worker's verdict was `failed`.
    Rejected,
    /// A command ended by itself, with a code other than 0.
    Exited,
    /// A worker reached its turn limit.
    Limit,
    /// A budget is spent, or the loop's time is.
    Budget,
    Cancelled,
    /// The step waits for a delivery.
    Suspended,
    Paused,
    /// It could not be written to the journal.
    Unsaved,
    /// It failed in an earlier attempt, and the run got past that.
    Replayed,
}

impl Cause {
    /// Whether retries, handlers, skipping and `continueOnError` apply.
    pub fn is_recoverable(self) -> bool {
        matches!(self, Self::Error | Self::Rejected | Self::Exited | Self::Limit)
    }

    /// Whether the work is only put off until a resume.
    pub fn postpones(self) -> bool {
        matches!(self, Self::Suspended | Self::Paused)
    }

    /// Whether work that runs beside it may go on.
    pub fn spares_siblings(self) -> bool {
        self.postpones() || self == Self::Replayed
    }
}

impl<V: Clone> Failure<V> {
    pub fn new(cause: Cause, message: String) -> Self {
        Self(Box::new(Details {
            cause,
            message: ansi::strip(message),
            path: None,
            printed: String::new(),
            error: None,
        }))
    }

    pub fn cancelled() -> Self {
        Self::new(Cause::Cancelled, "cancelled".into())
    }

    pub fn thrown(host: &impl Values<Value = V>, error: V) -> Self {
        let cause = if host.suspension(&error).is_some() { Cause::Suspended } else { Cause::Error };
        let mut failure = Self::new(cause, host.message(&error));
        failure.0.error = Some(error);
        failure
    }

    pub fn with_printed(mut self, printed: String) -> Self {
        self.0.printed = printed;
        self
    }

    pub fn with_cause(mut self, cause: Cause) -> Self {
        self.0.cause = cause;
        self
    }

    /// What user code sees: what was thrown, or else an error made from the message, the same one every time.
    pub fn error(&mut self, host: &impl Values<Value = V>) -> V {
        let Details { error, message, .. } = &mut *self.0;
        error.get_or_insert_with(|| host.error(message)).clone()
    }

    pub fn locate(&mut self, path: &Path) {
        self.0.path.get_or_insert_with(|| path.to_string());
    }
}

impl<V> std::ops::Deref for Failure<V> {
    type Target = Details<V>;

    fn deref(&self) -> &Details<V> {
        &self.0
    }
}

impl<V: Clone> From<String> for Failure<V> {
    fn from(message: String) -> Self {
        Self::new(Cause::Error, message)
    }
}
