use super::{Findings, Problem, Rule};
use crate::plan::files::Files;
use crate::plan::mode::OnSuccess;
use crate::plan::read;

pub const RULE: Rule = Rule {
    code: "no-worktree",
    about: "Error. `onSuccess: merge` and `pr` act on a worktree's branch. With no `worktree: true`, workers would \
            change your own checkout, and nothing would be merged or proposed.",
};

pub fn check(files: &Files, found: &mut Findings) {
    let meta = &files.entry().meta;
    let has_worktree = files.list.iter().any(|file| read::is_set(&file.document.meta, "worktree"));
    if let Some(node) = meta.get("onSuccess").filter(|_| OnSuccess::of(meta) != OnSuccess::Keep && !has_worktree) {
        let problem = Problem::new(node.span, "\"onSuccess\" has no worktree to act on".to_string());
        found.error(&RULE, problem.help("add \"worktree: true\""));
    }
}
