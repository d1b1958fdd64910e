//! What becomes of a worktree: it is checked, and then kept, merged or proposed.

use serde::Deserialize;
use tsify::Tsify;

use super::directory::Directory;
use super::{RUN, Result, Worktrees, list};
use crate::host::Host;
use crate::host::git::{FastForward, GitJob, KeptFiles, Worktree, WorktreeOutcome};
use crate::plan::OnSuccess;

/// How often other runs may get their merge in first.
const TRIES: usize = 100;
/// How often it waits for another run's merge, which comes to over a minute.
const WAITS: usize = 2000;
const CHECK_ROUNDS: usize = 3;

/// Given a repo and the tree that is to be published, runs the checks that have not passed on it. Gives the commands that
/// passed on another tree and may not be run again.
pub trait Checks: AsyncFn(&str, &str) -> Result<Vec<String>> {}

impl<F: AsyncFn(&str, &str) -> Result<Vec<String>>> Checks for F {}

#[derive(Deserialize, Tsify)]
pub struct FinishOptions {
    /// The commit message, and the title of a pull request.
    pub title: String,
    #[serde(default)]
    pub body: String,
}

impl<H: Host> Worktrees<'_, H> {
    /// Fails if something that `on_success` will need is missing. Call it before the run spends anything.
    pub async fn check(&self, workdir: &str, on_success: OnSuccess) -> Result<()> {
        let repo = self.locate(workdir).await?.repo;
        if on_success == OnSuccess::Keep {
            return Ok(());
        }
        if self.git::<Option<String>>(GitJob::CurrentBranch { repo: repo.clone() }).await?.is_none() {
            return Err(format!("\"onSuccess: {}\" needs {repo} to be on a branch", on_success.name()));
        }
        if on_success == OnSuccess::Pr { self.git(GitJob::CheckRemote { repo }).await } else { Ok(()) }
    }

    /// Finishes each worktree of a run that has completed.
    pub async fn publish(
        &self,
        on_success: OnSuccess,
        loop_name: &str,
        is_draft: bool,
        checks: impl Checks,
    ) -> Result<()> {
        let options = FinishOptions {
            title: format!("Add the work of the loop {loop_name}"),
            body: format!("Made by loop-sdk, from the loop \"{loop_name}\"."),
        };
        self.remove_idle_lanes().await?;
        let (mut closed, mut own) = (Vec::new(), Vec::new());
        for (lane, tree) in self.host.worktrees(self.scope, None) {
            match tree.outcome {
                None | Some(WorktreeOutcome::Kept)
                    if lane == RUN && (tree.outcome.is_none() || on_success != OnSuccess::Keep) =>
                {
                    own.push(tree)
                }
                Some(_) => closed.push((lane, tree)),
                None => self.close_abandoned(&lane, tree).await?,
            }
        }
        self.remove_leftovers(closed).await?;
        for tree in own {
            let directory = self.directory(&[], &tree.repo, loop_name).await?;
            self.roll_back_abandoned(&directory).await?;
            self.finish(&directory, on_success, &options, is_draft, &checks).await?;
        }
        Ok(())
    }

    /// A lane that an earlier attempt left, and that no item came back to. Any work in it is kept on its branch.
    async fn close_abandoned(&self, lane: &str, known: Worktree) -> Result<()> {
        let has_work =
            !self.state.transactions.all_open(&|open| open.record.lane == lane).is_empty() || lane != known.path;
        let tree = if has_work { self.reopen(&known).await? } else { None };
        let directory = Directory::new(Some(lane), tree.clone().unwrap_or(known));
        if tree.is_some() {
            self.commit(&directory, "Save the work of an item that did not finish").await?;
        }
        let is_kept = tree.is_some() && self.has_changes(&directory.tree).await?;
        self.close(&directory, if is_kept { WorktreeOutcome::Kept } else { WorktreeOutcome::Unchanged }).await.map(drop)
    }

    /// Finishes a worktree that a program holds, outside any run.
    pub async fn finish_given(
        &self,
        given: &Worktree,
        on_success: OnSuccess,
        options: &FinishOptions,
    ) -> Result<Worktree> {
        let gone = || format!("the worktree {} and its branch {} are gone", given.path, given.branch);
        let directory = Directory::new(Some(RUN), self.reopen(given).await?.ok_or_else(gone)?);
        self.finish(&directory, on_success, options, false, &async |_: &str, _: &str| Ok(Vec::new())).await
    }

    /// Commits a worktree's changes, and keeps, merges or proposes its branch. If that fails, both are left as they are.
    async fn finish(
        &self,
        directory: &Directory,
        on_success: OnSuccess,
        options: &FinishOptions,
        is_draft: bool,
        checks: &impl Checks,
    ) -> Result<Worktree> {
        let Worktree { branch, path, .. } = &directory.tree;
        match self.deliver(directory, on_success, options, is_draft, checks).await {
            Ok(Some((outcome, url))) => {
                let tree = Worktree { url, ..directory.tree.clone() };
                self.close(&Directory::new(directory.lane.as_deref(), tree), outcome).await
            }
            Ok(None) => Err(format!("the run was stopped before \"onSuccess: {}\" was done", on_success.name())),
            Err(why) => {
                let name = on_success.name();
                Err(format!("\"onSuccess: {name}\" failed: {why}. The work is kept on the branch {branch}, in {path}"))
            }
        }
    }

    /// Gives the outcome and the pull request, or nothing if the run was stopped. That is looked at before each step
    /// that others would see. Every stage can be done twice, so a resume starts at the first.
    async fn deliver(
        &self,
        directory: &Directory,
        on_success: OnSuccess,
        options: &FinishOptions,
        is_draft: bool,
        checks: &impl Checks,
    ) -> Result<Option<(WorktreeOutcome, Option<String>)>> {
        let (tree, url) = (&directory.tree, directory.tree.url.clone());
        for _ in 0..TRIES {
            self.commit(directory, &options.title).await?;
            if url.is_none() && !self.has_changes(tree).await? {
                return Ok(Some((WorktreeOutcome::Unchanged, None)));
            }
            if on_success == OnSuccess::Merge && self.git(GitJob::IsMerged { tree: tree.clone() }).await? {
                return Ok(Some((WorktreeOutcome::Merged, url)));
            }
            self.bring_in_base(directory, on_success).await?;
            let Some(unverified) = self.hold_checks(directory, &options.title, checks).await? else { return Ok(None) };
            if let Some(branch) = &tree.lasting
                && self.git::<()>(GitJob::Advance { tree: tree.clone(), branch: branch.clone() }).await.is_err()
            {
                continue;
            }
            let advice = format!(
                "{} passed on other files than these. Set \"check: true\" to have it run again, or \"check: false\" if it is no check",
                list(&unverified)
            );
            match on_success {
                OnSuccess::Keep => return Ok(Some((WorktreeOutcome::Kept, url))),
                _ if self.host.aborted(self.scope) => return Ok(None),
                OnSuccess::Merge if !unverified.is_empty() => return Err(advice),
                OnSuccess::Merge if self.fast_forward(tree).await? => return Ok(Some((WorktreeOutcome::Merged, url))),
                OnSuccess::Merge => {}
                OnSuccess::Pr => {
                    if !unverified.is_empty() {
                        self.warn(&format!("the pull request is a draft, as {advice}")).await;
                    }
                    let url = self.propose(tree, options, is_draft || !unverified.is_empty()).await?;
                    return Ok(url.map(|url| (WorktreeOutcome::Pr, Some(url))));
                }
            }
        }
        Err(format!("{} keeps getting new commits", tree.repo))
    }

    /// The real merge happens in the worktree, so all that the user's checkout ever sees is a fast-forward.
    async fn bring_in_base(&self, directory: &Directory, on_success: OnSuccess) -> Result<()> {
        let Worktree { repo, lasting, base_branch, .. } = &directory.tree;
        if let Some(branch) = lasting {
            self.merge_all(directory, branch, self.heads(repo, branch, on_success == OnSuccess::Pr).await?).await?;
        }
        if on_success != OnSuccess::Merge {
            return Ok(());
        }
        let current: Option<String> = self.git(GitJob::CurrentBranch { repo: repo.clone() }).await?;
        let Some(branch) = base_branch.clone().or(current) else { return Ok(()) };
        match self.merge(directory, &format!("refs/heads/{branch}")).await? {
            Some(files) => Err(format!("it conflicts with {branch}, in {files}")),
            None => Ok(()),
        }
    }

    /// Runs the checks until they pass on files that they leave as they are, and gives the commands that are in doubt.
    /// Nothing if the run was stopped.
    async fn hold_checks(
        &self,
        directory: &Directory,
        message: &str,
        checks: &impl Checks,
    ) -> Result<Option<Vec<String>>> {
        let mut files = self.commit_if_changed(directory, message).await?;
        for _ in 0..CHECK_ROUNDS {
            let unverified = checks(&directory.tree.repo, &files.tree).await;
            if self.host.aborted(self.scope) {
                return Ok(None);
            }
            let (unverified, after) = (unverified?, self.commit_if_changed(directory, message).await?);
            if after.tree == files.tree {
                return Ok(Some(unverified));
            }
            files = after;
        }
        Err("the checks change the files each time that they run. Have git ignore what they write".into())
    }

    /// False if the checkout has new commits again, or the run was stopped while it waited for its turn.
    async fn fast_forward(&self, tree: &Worktree) -> Result<bool> {
        let (repo, base) = (&tree.repo, tree.base_branch.as_deref().unwrap_or("a branch"));
        for _ in 0..WAITS {
            return match self.git(GitJob::FastForward { tree: tree.clone() }).await? {
                FastForward::Busy if !self.host.aborted(self.scope) => continue,
                FastForward::Done => Ok(true),
                FastForward::Diverged | FastForward::Busy => Ok(false),
                FastForward::Dirty => Err(format!("{repo} has uncommitted changes")),
                FastForward::OtherBranch => Err(format!("{repo} is no longer on {base}")),
            };
        }
        Err(format!("another run is still merging into {repo}"))
    }

    /// Gives the pull request's URL, or nothing if the run was stopped.
    async fn propose(&self, tree: &Worktree, options: &FinishOptions, is_draft: bool) -> Result<Option<String>> {
        let (repo, branch) = (tree.repo.clone(), tree.lasting.clone().unwrap_or_else(|| tree.branch.clone()));
        self.git::<()>(GitJob::Push { repo: repo.clone(), branch: branch.clone() }).await?;
        if self.host.aborted(self.scope) {
            return Ok(None);
        }
        if tree.url.is_some() && !is_draft {
            return Ok(tree.url.clone());
        }
        let (base, title, body) = (tree.base_branch.clone(), options.title.clone(), options.body.clone());
        self.git(GitJob::OpenPullRequest { repo, branch, base, title, body, is_draft }).await
    }

    async fn has_changes(&self, tree: &Worktree) -> Result<bool> {
        self.git(GitJob::HasChanges { tree: tree.clone() }).await
    }

    /// The outcome is saved before anything is removed, so that a resume knows that the work is done.
    pub(super) async fn close(&self, directory: &Directory, outcome: WorktreeOutcome) -> Result<Worktree> {
        let (tree, lane) = (&directory.tree, directory.lane.as_deref().unwrap_or(RUN));
        let mut closed = Worktree { outcome: Some(outcome), ..tree.clone() };
        if let Some(lasting) = tree.lasting.as_ref().filter(|_| outcome != WorktreeOutcome::Unchanged) {
            closed.branch.clone_from(lasting);
        }
        self.save(lane, &closed)?;
        if lane == RUN {
            self.state.own.borrow_mut().remove(&tree.repo);
        }
        self.clean_up(lane, tree, outcome).await;
        Ok(closed)
    }

    /// The run's own worktree may hold a report that git ignores. Its directory stays unless such files are safe.
    async fn clean_up(&self, lane: &str, tree: &Worktree, outcome: WorktreeOutcome) {
        if lane == RUN {
            match self.git(GitJob::KeepIgnored { tree: tree.clone(), item: None }).await {
                Ok(KeptFiles { names, .. }) if names.is_empty() => {}
                Ok(KeptFiles { directory, names }) => {
                    self.log(&format!("git ignores {}, which is kept in {directory}", list(&names))).await
                }
                Err(why) => return self.warn(&format!("the clean-up failed, so {} stays: {why}", tree.path)).await,
            }
        }
        self.remove(tree, has_spare_branch(tree, outcome)).await;
    }

    /// The work is safe by now, so a failure only warns.
    pub(super) async fn remove(&self, tree: &Worktree, delete_branch: bool) {
        if let Err(why) = self.git::<()>(GitJob::Remove { tree: tree.clone(), delete_branch }).await {
            self.warn(&why).await;
        }
    }

    /// Tries again where an earlier clean-up failed or was killed.
    async fn remove_leftovers(&self, closed: Vec<(String, Worktree)>) -> Result<()> {
        if closed.is_empty() {
            return Ok(());
        }
        let paths = closed.iter().map(|(_, tree)| tree.path.clone()).collect();
        let left: rustc_hash::FxHashSet<String> = self.git(GitJob::FindLeftovers { paths }).await?;
        for (lane, tree) in closed.iter().filter(|(_, tree)| left.contains(&tree.path)) {
            self.clean_up(lane, tree, tree.outcome.unwrap_or(WorktreeOutcome::Kept)).await;
        }
        Ok(())
    }
}

/// Whether the worktree's work is on another branch too, or it did none.
fn has_spare_branch(tree: &Worktree, outcome: WorktreeOutcome) -> bool {
    match &tree.lasting {
        Some(lasting) => tree.branch != *lasting,
        None => matches!(outcome, WorktreeOutcome::Unchanged | WorktreeOutcome::Merged),
    }
}
