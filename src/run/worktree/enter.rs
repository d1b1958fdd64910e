//! Finding the directory in which a step runs, and making or reopening the run's own worktree.

use std::rc::Rc;

use super::directory::Directory;
use super::items::Item;
use super::steps::Access;
use super::{RUN, Result, Worktrees};
use crate::host::git::{GitJob, RepoLocation, Worktree, WorktreeOutcome};
use crate::host::{Event, FilesRecord, Host, Snapshot, WorktreeCreatedEvent};

impl<H: Host> Worktrees<'_, H> {
    /// The path of `workdir` in this step's worktree. The loop's name goes into the name of a new branch.
    pub async fn enter(&self, workdir: &str, loop_name: &str, access: Access) -> Result<String> {
        let RepoLocation { directory, repo, prefix, exists, is_in_worktree } = self.locate(workdir).await?;
        let items = self.items();
        if is_in_worktree {
            // A step that names the worktree by its own path writes there like any other.
            let own = self.host.worktrees(self.scope, Some(RUN)).into_iter().map(|(_, tree)| tree.repo);
            for repo in own.collect::<Vec<_>>() {
                let place = self.directory(&items, &repo, loop_name).await?;
                self.begin_step(&place, &items, access).await?;
            }
            return Ok(directory);
        }
        let place = self.directory(&items, &repo, loop_name).await?;
        self.begin_step(&place, &items, access).await?;
        if let Some(own) = self.find(RUN, &repo) {
            self.host.expose_worktree(self.scope, workdir, &(&own).into());
        }
        if prefix.is_empty() {
            return Ok(place.tree.path.clone());
        }
        // A directory that holds no tracked file is not checked out.
        self.git(GitJob::Subdirectory { tree: place.tree.clone(), prefix, create: exists }).await
    }

    /// Does the slow part of [`Worktrees::enter`] ahead of it.
    pub async fn make_ready(&self, workdir: &str, loop_name: &str) -> Result<()> {
        let location = self.locate(workdir).await?;
        if location.is_in_worktree {
            return Ok(());
        }
        self.directory(&self.items(), &location.repo, loop_name).await.map(drop)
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

    /// The directory of the last of `items`, or with none the run's own worktree.
    pub(super) async fn directory(&self, items: &[Rc<Item>], repo: &str, loop_name: &str) -> Result<Rc<Directory>> {
        let mut directory = match self.ready(repo) {
            Some(directory) => directory,
            None => self.prepare(repo, loop_name).await?,
        };
        for item in items {
            directory = self.enter_item(item, &directory, loop_name).await?;
        }
        Ok(directory)
    }

    pub(super) fn ready(&self, repo: &str) -> Option<Rc<Directory>> {
        self.state.own.borrow().get(repo).cloned()
    }

    async fn prepare(&self, repo: &str, loop_name: &str) -> Result<Rc<Directory>> {
        let _lock = self.lock(&self.state.lock).await;
        if let Some(directory) = self.ready(repo) {
            return Ok(directory);
        }
        // A lasting branch is never worked on itself, so a run that goes on after completing forks it again.
        let known = self.find(RUN, repo).filter(|tree| tree.lasting.is_none() || tree.outcome.is_none());
        let reopened = match &known {
            Some(tree) => self.reopen_directory(RUN, tree).await?,
            None => None,
        };
        let directory = match (reopened, known) {
            (Some(directory), _) => directory,
            (None, Some(Worktree { outcome: Some(WorktreeOutcome::Kept | WorktreeOutcome::Pr), branch, .. })) => {
                return Err(format!(
                    "the branch {branch} is gone, with the work that this run had done. Start a new run"
                ));
            }
            (None, lost) => self.create_own(repo, loop_name, lost.filter(|tree| tree.outcome.is_none())).await?,
        };
        Ok(self.state.own.borrow_mut().entry(repo.into()).or_insert(directory).clone())
    }

    /// `lost` is an unfinished worktree whose directory and branch are both gone.
    async fn create_own(&self, repo: &str, loop_name: &str, lost: Option<Worktree>) -> Result<Rc<Directory>> {
        let name = self.options.name.as_deref().unwrap_or(loop_name);
        let tree = match &self.options.branch {
            Some(branch) => self.continue_branch(repo, branch, name).await?,
            None => self.create(repo, None, name, lost.as_ref().map_or("HEAD", |tree| &tree.base_ref)).await?,
        };
        // A blocking caller may have made one while git was working.
        if let Some(first) = self.ready(repo) {
            self.remove(&tree, true).await;
            return Ok(first);
        }
        let directory = Directory::new(Some(RUN), tree);
        if let Some(lost) = lost {
            self.recover(&directory, &lost.path).await?;
        }
        self.save(RUN, &directory.tree)?;
        self.git::<()>(GitJob::ReturnIgnored { tree: directory.tree.clone(), item: None }).await?;
        self.host.emit(&Event::WorktreeCreated(WorktreeCreatedEvent::from(&directory.tree)), None).await;
        Ok(directory)
    }

    pub(super) async fn create(&self, repo: &str, from: Option<&Worktree>, name: &str, at: &str) -> Result<Worktree> {
        self.git(GitJob::Create { repo: repo.into(), from: from.cloned(), name: name.into(), revision: at.into() })
            .await
    }

    /// Makes a worktree of an earlier attempt ready, whatever has happened to it since. Nothing if its branch is gone too.
    pub(super) async fn reopen_directory(&self, lane: &str, known: &Worktree) -> Result<Option<Rc<Directory>>> {
        let has_files =
            self.git::<Vec<String>>(GitJob::FindDirectories { paths: vec![known.path.clone()] }).await?.len() == 1;
        let Some(tree) = self.reopen(known).await? else { return Ok(None) };
        let directory = Directory::new(Some(lane), tree);
        if known.outcome.is_some() {
            self.state.seen.borrow_mut().remove(&known.path);
            if lane == RUN {
                self.git::<()>(GitJob::ReturnIgnored { tree: directory.tree.clone(), item: None }).await?;
            }
        } else if !has_files {
            self.recover(&directory, &known.path).await?;
        }
        if directory.tree != *known {
            self.save(lane, &directory.tree)?;
        }
        self.finish_rollbacks(&directory).await?;
        self.look_for_edits(&directory).await?;
        Ok(Some(directory))
    }

    /// Gives a new directory the files that were last seen in one that has been deleted.
    async fn recover(&self, directory: &Directory, deleted: &str) -> Result<()> {
        let Some(seen) = self.state.seen.borrow().get(deleted).cloned() else { return Ok(()) };
        self.restore(directory, &seen.snapshot).await?;
        self.warn(&format!("{deleted} was deleted. Its files are restored, but for those that git ignores")).await;
        Ok(())
    }

    /// Takes a snapshot. A difference from the last one that no step can have made is an edit by hand.
    pub(super) async fn look_for_edits(&self, directory: &Directory) -> Result<()> {
        let last = self.state.seen.borrow().get(&directory.tree.path).cloned();
        let now: Snapshot = self.git(GitJob::Snapshot { tree: directory.tree.clone() }).await?;
        let is_unclear = |last: &&FilesRecord| last.is_busy && last.snapshot.tree != now.tree;
        if let Some(last) = last.as_ref().filter(is_unclear) {
            let files = self.changed_files(directory, &last.snapshot.tree, &now.tree).await?;
            self.log(&format!("a step was cut short, and these changes count as its own: {files}")).await;
        }
        let Some(FilesRecord { snapshot, is_busy: false, edited_from, .. }) = last.filter(|last| last.snapshot != now)
        else {
            return self.learn(directory, &now);
        };
        self.protect_edits(directory, [&snapshot, &now]).await?;
        if snapshot.tree != now.tree {
            let files = self.changed_files(directory, &snapshot.tree, &now.tree).await?;
            self.log(&format!("changed while the run waited: {files}")).await;
        }
        self.learn_edit(directory, &now, edited_from.or(Some(snapshot.tree)))
    }
}
