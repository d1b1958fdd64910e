//! One repo in memory. A branch is a map of files, and the user's checkout is on `main`.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use loop_core::Json;
use loop_core::host::git::{FastForward, GitJob, RepoLocation, Worktree};
use serde_json::json;

type Files = BTreeMap<String, String>;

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
            GitJob::Create { repo, from, .. } => {
                let files = self.branch(from.as_ref().map_or("main", |parent| &parent.branch));
                let n = self.made.replace(self.made.get() + 1);
                let (path, branch, base_ref) = (format!("/w{n}"), format!("loop/{n}"), json!(files).to_string());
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
                json!(self.set(tree, files))
            }
            GitJob::HasChanges { tree } => {
                json!(serde_json::to_string(&self.branch(&tree.branch)).unwrap() != tree.base_ref)
            }
            GitJob::Merge { tree, revision } => {
                let (mut ours, theirs) = (self.branch(&tree.branch), self.branch(revision));
                let differs = |name: &&String| ours.get(*name).is_some_and(|text| *text != theirs[*name]);
                let conflicts = json!(theirs.keys().filter(differs).collect::<Vec<_>>());
                if conflicts == json!([]) {
                    ours.extend(theirs);
                    self.set(tree, ours);
                }
                conflicts
            }
            GitJob::FastForward { .. } if self.is_dirty.get() => json!(FastForward::Dirty),
            GitJob::FastForward { tree } => {
                let work = self.branch(&tree.branch);
                if self.branch("main").iter().any(|(name, text)| work.get(name) != Some(text)) {
                    return Ok(json!(FastForward::Diverged("main".into())));
                }
                self.branches.borrow_mut().insert("main".into(), work);
                json!(FastForward::Done)
            }
            GitJob::Remove { tree, delete_branch } => {
                self.directories.borrow_mut().remove(&tree.path);
                self.branches.borrow_mut().retain(|name, _| !delete_branch || *name != tree.branch);
                Json::Null
            }
            GitJob::FindLeftovers { paths } => {
                json!(paths.iter().filter(|path| self.directories.borrow().contains_key(*path)).collect::<Vec<_>>())
            }
            GitJob::OpenPullRequest { branch, .. } => json!(format!("pr of {branch}")),
            GitJob::Reopen { .. } | GitJob::CheckRemote { .. } | GitJob::Push { .. } => Json::Null,
            other => panic!("the fake has no {other:?}"),
        })
    }
}
