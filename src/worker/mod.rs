//! What it takes to run a coding agent: its arguments, its stream and its verdict.
//!
//! Each worker of [the table](crate::plan::worker) has a folder here. The other files are shared between them.

mod activity;
pub mod agent;
pub mod claude;
mod codex;
pub(crate) mod lines;
pub mod mcp;
pub mod mentions;
mod opencode;
pub mod project_rules;
pub mod prompts;
pub mod protocol;
pub mod replies;
pub mod resolved_tools;
mod sandbox;
pub mod sign_in;
pub mod verdict;

use crate::host::worker::WorkerJob;
use crate::plan::tools::Lookup;
use crate::plan::worker::Worker;
use protocol::{LaunchContext, Started};
use resolved_tools::ResolvedTools;
use sign_in::{SignInCheck, SignInSources};

/// Says how to launch a job's program, and gives the protocol that will talk to it. Fails, with the message for the
/// user, if the worker cannot run the job within its limits. `look_up` follows the links in a path.
pub fn start(job: &WorkerJob, context: &LaunchContext, look_up: Box<dyn Fn(&str) -> Lookup>) -> Started {
    let tools = ResolvedTools::of(job, context)?;
    match job.worker {
        Worker::Claude => claude::start(job, context, tools, look_up),
        Worker::Codex => codex::start(job, context, tools),
        Worker::Opencode => opencode::start(job, context),
        Worker::Agent => Err("an agent step has no program of its own to start".into()),
    }
}

/// How `doctor` finds out whether a worker is signed in. `private_dir` is for a file that the check needs.
pub fn sign_in_check(worker: Worker, sources: &SignInSources, private_dir: &str) -> Result<SignInCheck, String> {
    match worker {
        Worker::Claude => claude::sign_in::check(sources, private_dir),
        Worker::Codex => codex::sign_in::check(sources),
        Worker::Agent | Worker::Opencode => Ok(SignInCheck::default()),
    }
}
