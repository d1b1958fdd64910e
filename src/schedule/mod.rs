//! What the server decides about a scheduled loop.

pub mod admission;
pub mod stages;

use crate::describe::survey::{DescribedStep, walk};
use crate::plan::worker::{Worker, actions_where};
use crate::syntax::problem::quote;

/// Why these steps cannot run in a sandbox. We have none of our own, so each step needs a worker that brings one.
pub fn unsandboxable(steps: &[DescribedStep]) -> Option<String> {
    let lacks_one = |action: &str| Worker::ALL.iter().any(|it| it.spec().action == action && !it.spec().has_sandbox);
    let mut found = None;
    walk(steps, &mut |step| {
        if found.is_none() && (step.action == "shell" || lacks_one(step.action)) {
            found = Some(format!(
                "step {} cannot run in a sandbox, as {} has none. Have a {} step do it",
                quote(step.name),
                quote(step.action),
                actions_where(|worker| worker.has_sandbox)
            ));
        }
    });
    found
}
