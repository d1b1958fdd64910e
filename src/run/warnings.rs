//! What a person should know about steps that succeeded. A run repeats it at its end.

use std::cell::RefCell;

use indexmap::IndexMap;

use crate::host::{Path, Warning};

/// The latest warning of each step, by its path.
#[derive(Default)]
pub struct Warnings(RefCell<IndexMap<String, String, rustc_hash::FxBuildHasher>>);

impl Warnings {
    pub fn add(&self, path: &Path, message: String) {
        self.0.borrow_mut().insert(path.to_string(), message);
    }

    pub fn of(&self, path: &str) -> Option<String> {
        self.0.borrow().get(path).cloned()
    }

    /// Call it when the step is tried again.
    pub fn withdraw(&self, path: &Path) {
        self.0.borrow_mut().shift_remove(&path.to_string());
    }

    pub fn list(&self) -> Vec<Warning> {
        self.0.borrow().iter().map(|(path, message)| Warning { path: path.clone(), message: message.clone() }).collect()
    }
}
