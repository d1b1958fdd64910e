//! One repo in memory. A branch is a map of files, and the user's checkout is on `main`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use loop_core::Json;
use loop_core::host::Snapshot;
use loop_core::host::git::{FastForward, GitJob, IgnoredCopy, KeptFiles, RepoLocation, Worktree};
use serde_json::json;

type Files = BTreeMap<String, String>;

/// A commit and its tree are both known by their files.
fn id(files: &Files) -> String {
    json!(files).to_string()
}

#[derive(Default)]
pub struct Git {
    pub branches: RefCell<BTreeMap<String, Files>>,
    /// By path.
    pub directories: RefCell<BTreeMap<String, Files>>,
    /// The name of each operation that was asked for.
    pub asked: RefCell<Vec<String>>,
    /// The operation that fails.
    pub broken: Cell<&'static str>,
    pub is_dirty: Cell<bool>,
    made: Cell<u32>,
}

impl Git {
    pub fn write(&self, directory: &str, name: &str, text: &str) {
        self.directories.borrow_mut().get_mut(directory).unwrap().insert(name.into(), text.into());
    }

    /// As `name=text`, in order.
    pub fn files(&self, branch: &str) -> String {
        self.branch(branch).iter().map(|(name, text)| format!("{name}={text}")).collect::<Vec<_>>().join(" ")
    }

    fn branch(&self, name: &str) -> Files {
        self.branches.borrow().get(name.trim_start_matches("refs/heads/")).cloned().unwrap_or_default()
    }

    /// The files of a commit, a tree or a branch.
    fn commit(&self, revision: &str) -> Files {
        serde_json::from_str(revision).unwrap_or_else(|_| self.branch(revision))
    }

    fn snapshot(&self, tree: &Worktree) -> Json {
        let (tree, head) = (id(&self.directories.borrow()[&tree.path]), id(&self.branch(&tree.branch)));
        json!(Snapshot { is_clean: tree == head, tree, head })
    }

    fn set(&self, tree: &Worktree, files: Files) {
        self.directories.borrow_mut().insert(tree.path.clone(), files.clone());
        self.branches.borrow_mut().insert(tree.branch.clone(), files);
    }

    pub fn perform(&self, job: &GitJob) -> Result<Json, Json> {
        let name = json!(job)["op"].as_str().unwrap().to_string();
        self.asked.borrow_mut().push(name.clone());
        if name == self.broken.get() {
            return Err(json!(format!("{name} broke")));
        }
        Ok(match job {
            GitJob::Locate { .. } => {
                json!(RepoLocation { repo: "/repo".into(), exists: true, ..RepoLocation::default() })
            }
            GitJob::CurrentBranch { .. } => json!("main"),
            GitJob::Create { repo, revision, .. } => {
                let files = if revision == "HEAD" { self.branch("main") } else { self.commit(revision) };
                let n = self.made.replace(self.made.get() + 1);
                let (path, branch, base_ref) = (format!("/w{n}"), format!("loop/{n}"), id(&files));
                let tree = Worktree { repo: repo.clone(), path, branch, base_ref, ..Worktree::default() };
                self.set(&tree, files);
                json!(tree)
            }
            GitJob::Reopen { tree } if tree.outcome.is_none() && self.directories.borrow().contains_key(&tree.path) => {
                json!(tree)
            }
            GitJob::Reopen { tree } if self.branches.borrow().contains_key(&tree.branch) => {
                self.set(tree, self.branch(&tree.branch));
                json!(Worktree { outcome: None, ..tree.clone() })
            }
            GitJob::Commit { tree, .. } => {
                let files = self.directories.borrow()[&tree.path].clone();
                self.set(tree, files);
                self.snapshot(tree)
            }
            GitJob::Snapshot { tree } | GitJob::Head { tree } => self.snapshot(tree),
            GitJob::Reset { tree, commit } => json!(self.set(tree, self.commit(commit))),
            GitJob::Restore { tree, to } => {
                self.set(tree, self.commit(&to.head));
                self.directories.borrow_mut().insert(tree.path.clone(), self.commit(&to.tree));
                Json::Null
            }
            GitJob::Apply { onto, from, to, .. } => {
                let [mut onto, from, to] = [onto, from, to].map(|tree| self.commit(tree));
                for (name, text) in to.iter().filter(|(name, text)| from.get(*name) != Some(text)) {
                    if onto
                        .insert(name.clone(), text.clone())
                        .is_some_and(|old| old != *text && from.get(name) != Some(&old))
                    {
                        return Ok(Json::Null);
                    }
                }
                json!(id(&onto))
            }
            GitJob::ChangedFiles { from, to, .. } => {
                let (from, to) = (self.commit(from), self.commit(to));
                json!(to.keys().filter(|name| from.get(*name) != to.get(*name)).collect::<Vec<_>>())
            }
            GitJob::HasChanges { tree } => json!(id(&self.branch(&tree.branch)) != tree.base_ref),
            GitJob::IsMerged { tree } => json!(self.branch("main") == self.branch(&tree.branch)),
            GitJob::Merge { tree, revision } => {
                let (mut ours, theirs) = (self.branch(&tree.branch), self.commit(revision));
                let differs = |name: &&String| ours.get(*name).is_some_and(|text| *text != theirs[*name]);
                let conflicts = json!(theirs.keys().filter(differs).collect::<Vec<_>>());
                if conflicts == json!([]) {
                    ours.extend(theirs);
                    self.set(tree, ours);
                }
                conflicts
            }
            GitJob::CopyIgnored { .. } => json!(IgnoredCopy::default()),
            GitJob::KeepIgnored { .. } => json!(KeptFiles::default()),
            GitJob::FastForward { .. } if self.is_dirty.get() => json!(FastForward::Dirty),
            GitJob::FastForward { tree } => {
                let work = self.branch(&tree.branch);
                if self.branch("main").iter().any(|(name, text)| work.get(name) != Some(text)) {
                    return Ok(json!(FastForward::Diverged));
                }
                self.branches.borrow_mut().insert("main".into(), work);
                json!(FastForward::Done)
            }
            GitJob::Remove { tree, delete_branch } => {
                self.directories.borrow_mut().remove(&tree.path);
                self.branches.borrow_mut().retain(|name, _| !delete_branch || *name != tree.branch);
                Json::Null
            }
            GitJob::FindLeftovers { paths } | GitJob::FindDirectories { paths } => {
                json!(paths.iter().filter(|path| self.directories.borrow().contains_key(*path)).collect::<Vec<_>>())
            }
            GitJob::OpenPullRequest { branch, is_draft, .. } => {
                json!(format!("{} of {branch}", if *is_draft { "draft" } else { "pr" }))
            }
            GitJob::Reopen { .. } | GitJob::ReturnIgnored { .. } | GitJob::CheckRemote { .. } | GitJob::Push { .. } => {
                Json::Null
            }
            other => panic!("the fake has no {other:?}"),
        })
    }
}
