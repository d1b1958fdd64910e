//! Which texts came from a worker, and which from a command. They are known by a hash, so a text keeps its origin
//! when it passes through a `set-variable`, a subloop or JS.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::journal::Digest;
use crate::extract::Origin;
use crate::host::Values;
use crate::plan::{Action, Step};

#[derive(Default)]
pub struct Origins(RefCell<FxHashMap<u64, Origin>>);

pub fn of_step(step: &Step) -> Origin {
    match step.action {
        Action::Prompt(_) | Action::Verify(_) => Origin::Reply,
        Action::Shell(_) => Origin::Command,
        _ => Origin::Other,
    }
}

impl Origins {
    /// Call it with each output of a named step, also one that a resume reuses.
    pub fn note<H: Values>(&self, host: &H, step: &Step, output: &H::Value) {
        let origin = of_step(step);
        if origin == Origin::Other {
            return;
        }
        let text = host.read(output).unwrap_or_default();
        // Only a code block is read differently in a command's output, so most commands need no entry.
        if origin == Origin::Reply || text.contains("```") || text.contains("~~~") {
            self.0.borrow_mut().entry(hash(&text)).or_insert(origin);
        }
    }

    pub fn of(&self, text: &str) -> Origin {
        let known = self.0.borrow();
        if known.is_empty() { Origin::Other } else { known.get(&hash(text)).copied().unwrap_or(Origin::Other) }
    }
}

fn hash(text: &str) -> u64 {
    Digest::new().text(text.trim()).finish()
}
