//! Telling which run a call into the engine belongs to.

use std::cell::RefCell;
use std::rc::{Rc, Weak};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use tsify::{Ts, Tsify};
use wasm_bindgen::JsError;

use crate::run::worktree::WorktreeOptions;
use crate::run::{Settings, Shared};

/// Who calls the scheduler: a new run, or a JS step of a run that is going on.
#[derive(Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct Caller {
    /// The same for every call that belongs to one run.
    run: u32,
    path: String,
    depth: usize,
    is_mocked: bool,
    worktree: WorktreeOptions,
}

thread_local! {
    static RUNS: RefCell<FxHashMap<u32, Weak<Shared>>> = RefCell::default();
}

/// A caller's hold on what its run shares, which lasts as long as any call of that run.
pub struct Membership {
    run: u32,
    pub shared: Rc<Shared>,
}

impl Membership {
    pub fn open(caller: Ts<Caller>) -> Result<(Self, Settings), JsError> {
        let Caller { run, path, depth, is_mocked, worktree } = caller.to_rust()?;
        let shared = RUNS.with_borrow(|runs| runs.get(&run)?.upgrade()).unwrap_or_default();
        RUNS.with_borrow_mut(|runs| runs.insert(run, Rc::downgrade(&shared)));
        Ok((Self { run, shared }, Settings { path, depth, is_mocked, worktree, ..Settings::default() }))
    }
}

impl Drop for Membership {
    fn drop(&mut self) {
        if Rc::strong_count(&self.shared) == 1 {
            RUNS.with_borrow_mut(|runs| runs.remove(&self.run));
        }
    }
}
