//! What the server decides about a scheduled loop.

pub mod admission;
pub mod stages;

use crate::describe::survey::{DescribedStep, walk};
use crate::syntax::problem::quote;

/// Why these steps cannot run in a sandbox. Only claude and Codex bring one.
pub fn unsandboxable(steps: &[DescribedStep]) -> Option<String> {
    let mut found = None;
    walk(steps, &mut |step| {
        if found.is_none() && matches!(step.action, "shell" | "agent" | "opencode") {
            found = Some(format!(
                "step {} cannot run in a sandbox, as {} has none. Have a claudeCli or codexCli step do it",
                quote(step.name),
                quote(step.action)
            ));
        }
    });
    found
}
