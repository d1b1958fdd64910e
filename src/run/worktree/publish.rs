//! What becomes of a worktree: an item's is merged into its parent, and the run's is kept, merged or proposed.

use serde::Deserialize;
use tsify::Tsify;

use super::{RUN, Result, Worktrees};
use crate::host::Host;
use crate::host::git::{FastForward, GitJob, Worktree, WorktreeOutcome};
use crate::plan::OnSuccess;

/// How often other runs may get their merge in first.
const MERGE_TRIES: usize = 100;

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

    /// Merges what this scope's item did into the worktree that it forked from. A conflict fails, and keeps the item's.
    pub async fn join(&self) -> Result<()> {
        let lanes = self.host.lanes(self.scope);
        let Some((lane, outer)) = lanes.split_last() else { return Ok(()) };
        for (_, tree) in self.host.worktrees(self.scope, Some(&lane.id)) {
            let Some(tree) = (if tree.outcome.is_none() { self.reopen(&tree).await? } else { None }) else { continue };
            self.commit(&tree, &format!("Add the work of {}", lane.path)).await?;
            if self.has_changes(&tree).await? {
                let _lock = self.lock().await;
                let parent = self.prepare(outer, &tree.repo, "run").await?;
                self.commit(&parent, "Save the work so far").await?;
                if let Some(files) = self.merge(&parent, &tree.branch).await? {
                    let path = tree.path;
                    return Err(format!(
                        "its changes conflict with another item's, in {files}. They are kept in {path}"
                    ));
                }
            }
            self.close(Some(&lane.id), tree, WorktreeOutcome::Merged).await?;
        }
        Ok(())
    }

    /// Finishes each worktree of a run that has completed. What a failed item left is kept on its own branch.
    pub async fn publish(&self, on_success: OnSuccess, loop_name: &str) -> Result<()> {
        let description = FinishOptions {
            title: format!("Add the work of the loop {loop_name}"),
            body: format!("Made by loop-sdk, from the loop \"{loop_name}\"."),
        };
        let mut closed = Vec::new();
        for (lane, tree) in self.host.worktrees(self.scope, None) {
            let wanted = if lane == RUN { on_success } else { OnSuccess::Keep };
            match tree.outcome {
                Some(outcome) if outcome != WorktreeOutcome::Kept || wanted == OnSuccess::Keep => closed.push(tree),
                _ => drop(self.finish(Some(&lane), &tree, wanted, &description).await?),
            }
        }
        self.remove_leftovers(closed).await
    }

    /// Commits a worktree's changes, and keeps, merges or proposes its branch. If that fails, both are left as they
    /// are. A worktree that belongs to no run has no `lane`.
    pub async fn finish(
        &self,
        lane: Option<&str>,
        given: &Worktree,
        on_success: OnSuccess,
        description: &FinishOptions,
    ) -> Result<Worktree> {
        let gone = || format!("the worktree {} and its branch {} are gone", given.path, given.branch);
        let mut tree = self.reopen(given).await?.ok_or_else(gone)?;
        if let Some(lane) = lane.filter(|_| tree != *given) {
            self.save(lane, &tree)?;
        }
        match self.deliver(&mut tree, on_success, description).await {
            Ok(Some(outcome)) => self.close(lane, tree, outcome).await,
            Ok(None) => Err(format!("the run was stopped before \"onSuccess: {}\" was done", on_success.name())),
            Err(why) => Err(format!(
                "\"onSuccess: {}\" failed: {why}. The work is kept on the branch {}, in {}",
                on_success.name(),
                tree.branch,
                tree.path
            )),
        }
    }

    /// Gives nothing if the run was stopped. That is looked at before each step that others would see.
    async fn deliver(
        &self,
        tree: &mut Worktree,
        on_success: OnSuccess,
        FinishOptions { title, body }: &FinishOptions,
    ) -> Result<Option<WorktreeOutcome>> {
        self.commit(tree, title).await?;
        if tree.url.is_none() && !self.has_changes(tree).await? {
            return Ok(Some(WorktreeOutcome::Unchanged));
        }
        if let Some(branch) = &tree.lasting {
            self.advance(tree, branch, on_success == OnSuccess::Pr).await?;
        }
        match on_success {
            OnSuccess::Keep => Ok(Some(WorktreeOutcome::Kept)),
            _ if self.host.aborted(self.scope) => Ok(None),
            OnSuccess::Merge => self.merge_into_checkout(tree).await.map(|()| Some(WorktreeOutcome::Merged)),
            OnSuccess::Pr => {
                let (repo, branch) = (tree.repo.clone(), tree.lasting.clone().unwrap_or_else(|| tree.branch.clone()));
                self.git::<()>(GitJob::Push { repo: repo.clone(), branch: branch.clone() }).await?;
                if self.host.aborted(self.scope) {
                    return Ok(None);
                }
                if tree.url.is_none() {
                    let (base, title, body) = (tree.base_branch.clone(), title.clone(), body.clone());
                    tree.url = Some(self.git(GitJob::OpenPullRequest { repo, branch, base, title, body }).await?);
                }
                Ok(Some(WorktreeOutcome::Pr))
            }
        }
    }

    /// The real merge happens in the worktree, so all that the user's checkout ever sees is a fast-forward.
    async fn merge_into_checkout(&self, tree: &Worktree) -> Result<()> {
        let repo = &tree.repo;
        for _ in 0..MERGE_TRIES {
            let branch = match self.git(GitJob::FastForward { tree: tree.clone() }).await? {
                FastForward::Done => return Ok(()),
                FastForward::Diverged(branch) => branch,
                FastForward::Dirty => return Err(format!("{repo} has uncommitted changes")),
                FastForward::OtherBranch => {
                    return Err(format!(
                        "{repo} is no longer on {}",
                        tree.base_branch.as_deref().unwrap_or("a branch")
                    ));
                }
            };
            if let Some(files) = self.merge(tree, &format!("refs/heads/{branch}")).await? {
                return Err(format!("it conflicts with {branch}, in {files}"));
            }
        }
        Err(format!("{repo} keeps getting new commits"))
    }

    async fn has_changes(&self, tree: &Worktree) -> Result<bool> {
        self.git(GitJob::HasChanges { tree: tree.clone() }).await
    }

    /// The outcome is saved before anything is removed, so that a resume knows that the work is done.
    async fn close(&self, lane: Option<&str>, tree: Worktree, outcome: WorktreeOutcome) -> Result<Worktree> {
        let mut closed = Worktree { outcome: Some(outcome), ..tree.clone() };
        if let Some(lasting) = tree.lasting.as_ref().filter(|_| outcome != WorktreeOutcome::Unchanged) {
            closed.branch.clone_from(lasting);
        }
        lane.iter().try_for_each(|lane| self.save(lane, &closed))?;
        self.state.ready.borrow_mut().remove(&tree.path);
        self.remove(&tree, has_spare_branch(&tree, outcome)).await;
        Ok(closed)
    }

    /// The work is safe by now, so a failure only warns.
    pub(super) async fn remove(&self, tree: &Worktree, delete_branch: bool) {
        if let Err(why) = self.git::<()>(GitJob::Remove { tree: tree.clone(), delete_branch }).await {
            self.warn(&why).await;
        }
    }

    /// Tries again where an earlier clean-up failed or was killed.
    async fn remove_leftovers(&self, closed: Vec<Worktree>) -> Result<()> {
        if closed.is_empty() {
            return Ok(());
        }
        let paths = closed.iter().map(|tree| tree.path.clone()).collect();
        let left: rustc_hash::FxHashSet<String> = self.git(GitJob::FindLeftovers { paths }).await?;
        for tree in closed.iter().filter(|tree| left.contains(&tree.path)) {
            self.remove(tree, tree.outcome.is_some_and(|outcome| has_spare_branch(tree, outcome))).await;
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
