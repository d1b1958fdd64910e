//! What the scheduler asks of git.

use loop_core::host::RunStatus;
use loop_core::host::git::WorktreeOutcome;
use loop_core::run::journal::History;

use crate::{Ran, Test};

const MERGE: &str = "worktree: true\nonSuccess: merge";
const PR: &str = "worktree: true\nonSuccess: pr";
const WRITE: &str = "## w\naction: shell\nrun: write a 1\n";

fn journaled() -> Test {
    Test { history: Some(History::default()), ..Test::default() }
}

fn items(command: &str) -> String {
    let steps = format!("[{{name: s, action: shell, run: '{command}'}}]");
    format!("## e\naction: each\nitems: [x, y, z]\nconcurrency: 3\ncontinueOnError: true\nsteps: {steps}")
}

impl Ran {
    /// A resume on the same repo, in which nothing is broken any more.
    fn in_same_repo(&self) -> Test {
        let mut test = self.resumed(History::default());
        (test.host.git, test.host.worktrees) = (self.host.git.clone(), self.host.worktrees.clone());
        test.host.git.broken.set("");
        test.host.git.asked.take();
        test
    }

    fn asked(&self, operation: &str) -> usize {
        self.host.git.asked.borrow().iter().filter(|name| *name == operation).count()
    }

    fn branches(&self) -> Vec<String> {
        self.host.git.branches.borrow().keys().cloned().collect()
    }
}

#[test]
fn items_that_start_at_once_fork_from_one_worktree_and_all_are_merged() {
    let ran = journaled().run(MERGE, &items("write {{item}} 1"));
    assert_eq!((ran.host.git.files("main").as_str(), ran.asked("create")), ("x=1 y=1 z=1", 4));
    assert_eq!((ran.branches(), ran.host.git.directories.borrow().len()), (vec!["main".into()], 0));
}

#[test]
fn an_item_that_conflicts_fails_alone_and_keeps_its_branch() {
    let ran = journaled().run(MERGE, &items("write same {{item}}"));
    assert_eq!((ran.report.status, ran.shared.failed_items.count()), (RunStatus::Completed, 2));
    let mut kept: Vec<String> = ran.branches().iter().map(|branch| ran.host.git.files(branch)).collect();
    kept.sort();
    assert_eq!(kept, ["same=x", "same=y", "same=z"]);
}

#[test]
fn a_later_step_in_the_same_worktree_asks_nothing_more_of_git() {
    let [one, two] = [WRITE.into(), format!("{WRITE}## again\naction: shell\nrun: write b 2")]
        .map(|steps: String| journaled().run(MERGE, &steps).host.git.asked.take());
    assert_eq!(one, two);
}

#[test]
fn a_base_that_moved_is_merged_in_the_worktree_and_a_conflict_leaves_it_alone() {
    for (name, merged) in [("b", "a=1 b=mine"), ("a", "a=mine")] {
        let test = journaled();
        test.host.git.is_dirty.set(true);
        let ran = test.run(MERGE, WRITE);
        assert!(ran.error().contains("/repo has uncommitted changes. The work is kept on the branch loop/0"));
        ran.host.git.is_dirty.set(false);
        ran.host.git.branches.borrow_mut().insert("main".into(), [(name.into(), "mine".into())].into());
        let again = ran.in_same_repo().run(MERGE, WRITE);
        assert_eq!(again.host.git.files("main"), merged);
        assert_eq!(again.report.status == RunStatus::Completed, name == "b");
    }
}

#[test]
fn a_clean_up_that_fails_warns_and_a_resume_only_cleans_up() {
    let test = journaled();
    test.host.git.broken.set("remove");
    let ran = test.run(MERGE, WRITE);
    assert_eq!((ran.report.status, ran.logs()), (RunStatus::Completed, vec!["warning: remove broke".into()]));
    let again = ran.in_same_repo().run(MERGE, WRITE);
    assert_eq!((again.asked("commit"), again.asked("remove"), again.branches()), (0, 1, vec!["main".into()]));
}

#[test]
fn a_pull_request_is_opened_once_and_not_for_no_changes() {
    let ran = journaled().run(PR, WRITE);
    assert_eq!(ran.host.worktrees.borrow()[""].url.as_deref(), Some("pr of loop/0"));
    let edited = ran.in_same_repo().run(PR, &WRITE.replace("a 1", "a 2"));
    assert_eq!((edited.asked("push"), edited.asked("openPullRequest")), (1, 0));

    let idle = journaled().run(PR, "## w\naction: shell\nrun: look");
    assert_eq!((idle.host.worktrees.borrow()[""].outcome, idle.asked("push")), (Some(WorktreeOutcome::Unchanged), 0));
}

#[test]
fn a_run_that_is_cancelled_at_any_moment_opens_no_pull_request_after_that() {
    let whole = journaled().run(PR, WRITE);
    let before = whole.host.git.asked.borrow().iter().position(|name| name == "openPullRequest").unwrap();
    // Each operation takes a millisecond, and the command a second.
    for at in (0..before).map(|at| at as f64 + 0.5).flat_map(|at| [at, at + 1000.0]) {
        let mut test = journaled();
        test.host.cancel_at = Some(at);
        let ran = test.run(PR, WRITE);
        assert_eq!((ran.report.status, ran.asked("openPullRequest")), (RunStatus::Cancelled, 0), "at {at} ms");
    }
}
