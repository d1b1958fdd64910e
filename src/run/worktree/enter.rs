//! Finding the directory in which a step runs, and making the worktrees that it needs.

use super::{RUN, Result, Worktrees};
use crate::host::git::{GitJob, RepoLocation, Worktree, WorktreeOutcome};
use crate::host::{Event, Host, Lane, WorktreeCreatedEvent};

impl<H: Host> Worktrees<'_, H> {
    /// The path of `workdir` in this scope's worktree. The loop's name goes into the name of a new branch.
    pub async fn enter(&self, workdir: &str, loop_name: &str) -> Result<String> {
        let RepoLocation { directory, repo, prefix, exists, is_in_worktree } = self.locate(workdir).await?;
        if is_in_worktree {
            return Ok(directory);
        }
        let lanes = self.host.lanes(self.scope);
        let tree = match self.find_ready(lanes.last().map_or(RUN, |lane| &lane.id), &repo) {
            Some(tree) => tree,
            None => {
                let _lock = self.lock().await;
                self.prepare(&lanes, &repo, loop_name).await?
            }
        };
        if let Some(own) = self.find(RUN, &repo) {
            self.host.expose_worktree(self.scope, workdir, &(&own).into());
        }
        if prefix.is_empty() {
            return Ok(tree.path);
        }
        // A directory that holds no tracked file is not checked out.
        self.git(GitJob::Subdirectory { tree, prefix, create: exists }).await
    }

    pub(super) async fn locate(&self, workdir: &str) -> Result<RepoLocation> {
        if let Some(known) = self.state.locations.borrow().get(workdir) {
            return Ok(known.clone());
        }
        let location: RepoLocation = self.git(GitJob::Locate { workdir: workdir.into() }).await?;
        // A directory that is yet to be made may turn out to be a repo of its own.
        if location.exists {
            self.state.locations.borrow_mut().insert(workdir.into(), location.clone());
        }
        Ok(location)
    }

    fn find_ready(&self, lane: &str, repo: &str) -> Option<Worktree> {
        self.find(lane, repo).filter(|tree| self.state.ready.borrow().contains(&tree.path))
    }

    /// Makes the run's worktree ready, then that of each lane in turn, and gives the last. The caller has the lock.
    pub(super) async fn prepare(&self, lanes: &[Lane], repo: &str, loop_name: &str) -> Result<Worktree> {
        let mut tree = match self.find_ready(RUN, repo) {
            Some(tree) => tree,
            None => self.prepare_run(repo, loop_name).await?,
        };
        for lane in lanes {
            tree = match self.find_ready(&lane.id, repo) {
                Some(tree) => tree,
                None => self.prepare_lane(&lane.id, &tree, loop_name).await?,
            };
        }
        Ok(tree)
    }

    async fn prepare_run(&self, repo: &str, loop_name: &str) -> Result<Worktree> {
        if let Some(tree) = self.resume(RUN, repo).await? {
            return self.adopt(RUN, tree).await;
        }
        let name = self.options.name.as_deref().unwrap_or(loop_name);
        let made = match &self.options.branch {
            Some(branch) => self.continue_branch(repo, branch, name).await?,
            None => self.create(repo, None, name, "HEAD").await?,
        };
        let tree = self.adopt(RUN, made.clone()).await?;
        if tree == made {
            self.host.emit(&Event::WorktreeCreated(WorktreeCreatedEvent::from(&tree)), None).await;
        }
        Ok(tree)
    }

    async fn prepare_lane(&self, lane: &str, parent: &Worktree, loop_name: &str) -> Result<Worktree> {
        let earlier = self.resume(lane, &parent.repo).await?;
        self.commit(parent, &format!("Save the work of {loop_name} so far")).await?;
        let Some(tree) = earlier else {
            let made = self.create(&parent.repo, Some(parent), &format!("{loop_name}-item"), "HEAD").await?;
            return self.adopt(lane, made).await;
        };
        // An item that goes on after a resume must see what earlier steps have changed since.
        self.commit(&tree, "Save the work of an item so far").await?;
        if let Some(files) = self.merge(&tree, &parent.branch).await? {
            let path = tree.path;
            return Err(format!("its earlier work conflicts with what the run has done since, in {files}. See {path}"));
        }
        self.adopt(lane, tree).await
    }

    /// The worktree that an earlier attempt left for a lane, if the run is to go on in it.
    async fn resume(&self, lane: &str, repo: &str) -> Result<Option<Worktree>> {
        // A lasting branch is never worked on itself, so a run that goes on after completing forks it again.
        let Some(known) = self.find(lane, repo).filter(|tree| tree.lasting.is_none() || tree.outcome.is_none()) else {
            return Ok(None);
        };
        match (self.reopen(&known).await?, known.outcome) {
            (None, Some(WorktreeOutcome::Kept | WorktreeOutcome::Pr)) => Err(format!(
                "the branch {} is gone, with the work that this run had done. Start a new run",
                known.branch
            )),
            (tree, _) => Ok(tree),
        }
    }

    pub(super) async fn create(&self, repo: &str, from: Option<&Worktree>, name: &str, at: &str) -> Result<Worktree> {
        self.git(GitJob::Create { repo: repo.into(), from: from.cloned(), name: name.into(), revision: at.into() })
            .await
    }

    /// Makes `tree` the lane's worktree, unless a blocking caller has given the lane one while git was working.
    async fn adopt(&self, lane: &str, tree: Worktree) -> Result<Worktree> {
        if let Some(first) = self.find_ready(lane, &tree.repo) {
            if first.path != tree.path {
                self.remove(&tree, true).await;
            }
            return Ok(first);
        }
        if self.find(lane, &tree.repo).as_ref() != Some(&tree) {
            self.save(lane, &tree)?;
        }
        self.state.ready.borrow_mut().insert(tree.path.clone());
        Ok(tree)
    }
}
