//! A branch that runs continue one after another. Each works on a fork of it, so a failed run leaves it as it was.

use super::{Result, Worktrees};
use crate::host::Host;
use crate::host::git::{GitJob, Worktree};

/// How often another run may add to the branch first.
const ADVANCE_TRIES: usize = 10;

impl<H: Host> Worktrees<'_, H> {
    /// A worktree with the branch's work, with what others have pushed to it, and with what its base has gained.
    pub(super) async fn continue_branch(&self, repo: &str, branch: &str, name: &str) -> Result<Worktree> {
        if self.git(GitJob::IsCheckedOut { repo: repo.into(), branch: branch.into() }).await? {
            return Err(format!("the branch {branch} is checked out, so a run cannot add to it"));
        }
        let mut commits = self.heads(repo, branch, self.options.create_pr).await?;
        let tree = self.create(repo, None, name, commits.first().map_or("HEAD", String::as_str)).await?;
        // The base is noted once, as the checkout may be on any branch when a later run starts.
        let set = tree.base_branch.clone().filter(|_| commits.is_empty());
        let base: Option<String> =
            self.git(GitJob::NotedBase { repo: repo.into(), branch: branch.into(), set }).await?;
        if let Some(base) = &base {
            commits.extend(self.heads(repo, base, false).await?);
        }
        if let Err(why) = self.merge_all(&tree, branch, commits).await {
            self.remove(&tree, true).await;
            return Err(why);
        }
        let base_ref = self.git(GitJob::Head { tree: tree.clone() }).await?;
        Ok(Worktree { lasting: Some(branch.into()), base_branch: base, base_ref, ..tree })
    }

    /// Moves the branch on to a completed run's work.
    pub(super) async fn advance(&self, tree: &Worktree, branch: &str, is_pushed: bool) -> Result<()> {
        let mut moved = Ok(());
        for _ in 0..ADVANCE_TRIES {
            self.merge_all(tree, branch, self.heads(&tree.repo, branch, is_pushed).await?).await?;
            moved = self.git(GitJob::Advance { tree: tree.clone(), branch: branch.into() }).await;
            if moved.is_ok() {
                break;
            }
        }
        moved
    }

    async fn heads(&self, repo: &str, branch: &str, remote: bool) -> Result<Vec<String>> {
        self.git(GitJob::Heads { repo: repo.into(), branch: branch.into(), remote }).await
    }

    async fn merge_all(&self, tree: &Worktree, branch: &str, commits: Vec<String>) -> Result<()> {
        for commit in commits {
            if let Some(files) = self.merge(tree, &commit).await? {
                return Err(format!(
                    "the branch {branch} conflicts with newer commits, in {files}. Mend it, or delete it to start afresh"
                ));
            }
        }
        Ok(())
    }
}
