use super::{Findings, Node, Problem, Rule, Written};
use crate::describe::survey::{DescribedStep, walk};
use crate::plan::table::Verb;
use crate::syntax::problem::quote;

pub const RULE: Rule = Rule {
    code: "split-directories",
    about: "Warning. With no `workdir`, a `shell` step runs where the run started, while a worker that can use files \
            runs somewhere else: in its own `workdir`, or in an empty scratch directory. So the command tests or \
            reads other files than the worker sees. Set `workdir` in the front matter, or on the `shell` step, or \
            give a worker that needs no files `tools: []`.",
};

const FILE_TOOLS: [&str; 7] = ["Read", "Grep", "Glob", "Edit", "Write", "NotebookEdit", "Bash"];

/// False is certain.
pub fn has_no_directory(step: Written, meta: &Node) -> bool {
    step.verb() == Some(Verb::Shell) && step.node.get("workdir").or(meta.get("workdir")).is_none()
}

/// It is one mistake, however many steps it touches.
pub fn check(steps: &[DescribedStep], found: &mut Findings) {
    let (mut command, mut worker) = (None, None);
    walk(steps, &mut |step| {
        command = command.or(step.is_adrift.then_some(step));
        let elsewhere =
            step.worker.as_ref().filter(|it| it.worktree || !matches!(it.workdir.as_deref(), Some("." | "./")));
        worker = worker.or(elsewhere.filter(|it| it.has_any(&FILE_TOOLS)).map(|it| (step.name, it)));
    });
    let (Some(command), Some((name, permissions))) = (command, worker) else { return };
    let (place, help) = match &permissions.workdir {
        _ if permissions.worktree => {
            ("a worktree".into(), "set \"worktree\" in this file, or \"workdir\" on this step")
        }
        Some(workdir) => (quote(workdir), "set \"workdir\" in the front matter, or on this step"),
        None => (
            "an empty scratch directory".into(),
            "add \"workdir: .\" to the front matter, or \"tools: []\" to a worker that needs no files",
        ),
    };
    let message =
        format!("step {} runs where the run starts, but {} runs in {place}", quote(command.name), quote(name));
    found.file = command.file_index;
    found.warn(&RULE, Problem::new(command.step.span, message).help(help));
}
