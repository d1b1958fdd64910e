//! The one scheduler. Make a [`Run`] over a [`Host`], then call [`Run::run_loop`].
//!
//! Given the same outcomes in the same order, it does the same thing: nothing here is random or reads a clock.
//! `step.rs` holds what all steps share, and each kind of step has a file in `steps/`.

mod ansi;
mod budget;
mod condition;
mod ending;
pub mod expect;
mod failed_items;
mod failure;
mod flow;
pub mod frame;
mod interrupt;
mod items;
pub mod journal;
mod origins;
mod recovery;
mod render;
mod sequence;
mod shared;
mod step;
mod steps;
mod top_level;
mod warnings;
mod work;
pub mod worktree;

use std::cell::{Cell, RefCell};
use std::ops::RangeInclusive;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use budget::Ledger;
pub use failure::{Cause, Failure};
pub use recovery::backoff_delay;
pub use shared::Shared;
pub use top_level::{LoopOptions, Report, StepResult};

use crate::host::{Host, Path, Stamp};
use crate::plan::tool_policy::ToolPolicy;
use crate::plan::{Each, File, Plan, Step};
use crate::run::steps::each;
use crate::syntax::template::Template;
use frame::Frame;
use journal::{JournalCursor, Order};

/// One call into the scheduler: a whole run, or an `each()`, `sub()` or `claudeCli()` that a JS step makes.
pub struct Run<'a, H: Host> {
    host: &'a H,
    settings: Settings,
    shared: Rc<Shared>,
    /// For each `while`, by its address, the stamps of what it wrote when it last ran.
    visits: RefCell<FxHashMap<usize, RangeInclusive<Stamp>>>,
    /// How often the user's JS has returned after its signal aborted, and so perhaps with its work half done.
    late_returns: Cell<u32>,
    /// Subloop files by path, with a hash of the text that each was loaded from.
    files: RefCell<FxHashMap<String, (u64, Rc<Plan>)>>,
}

#[derive(Default)]
pub struct Settings {
    /// The path of the JS step that makes this call. Empty for a whole run.
    pub path: String,
    /// How many steps deep that step is.
    pub depth: usize,
    /// The file that the plan came from.
    pub file: Option<String>,
    pub custom_actions: Vec<String>,
    pub max_turns_cap: Option<u32>,
    /// Outputs are placeholders: check none, and come to every step once.
    pub dry_run: bool,
    pub is_distributed: bool,
    /// Its jobs are answered by mocks, so it makes no worktree.
    pub is_mocked: bool,
    pub worktree: worktree::WorktreeOptions,
}

impl<'a, H: Host> Run<'a, H> {
    pub fn new(host: &'a H, settings: Settings, shared: Rc<Shared>) -> Self {
        Self {
            host,
            settings,
            shared,
            visits: RefCell::default(),
            late_returns: Cell::new(0),
            files: RefCell::default(),
        }
    }

    /// Fails only if the plan cannot start. A failed step is in the report.
    pub async fn run_loop(
        &self,
        scope: &H::Scope,
        plan: &Plan,
        options: &LoopOptions,
    ) -> Result<Report<H::Value>, String> {
        let root = Root::new(&self.settings, plan);
        let order = Order::default();
        let cursor = options.replay.as_ref().map(|replay| JournalCursor::root(replay, &order));
        top_level::run(Frame { cursor: cursor.as_ref(), ..root.frame(self, scope) }, options).await
    }

    /// Runs an `each` over a list that the caller holds.
    pub async fn run_each(
        &self,
        scope: &H::Scope,
        each: &Each,
        items: &H::Value,
    ) -> Result<H::Value, Failure<H::Value>> {
        let plan = Plan::default();
        let root = Root::new(&self.settings, &plan);
        each::over(root.frame(self, scope), each, items, None).await
    }

    /// Resolves the refs in some text.
    pub async fn render(&self, scope: &H::Scope, text: &Template) -> Result<H::Value, Failure<H::Value>> {
        let plan = Plan::default();
        let root = Root::new(&self.settings, &plan);
        render::template(root.frame(self, scope), text).await
    }

    /// Runs one step, and gives its output.
    pub async fn run_step(&self, scope: &H::Scope, step: &Step) -> Result<Option<H::Value>, Failure<H::Value>> {
        let plan = Plan::default();
        let root = Root::new(&self.settings, &plan);
        sequence::run(root.frame(self, scope), std::slice::from_ref(step)).await
    }
}

/// What the outermost frame borrows.
struct Root<'a> {
    file: File<'a>,
    path: Path<'a>,
    policy: ToolPolicy,
}

impl<'a> Root<'a> {
    fn new(settings: &'a Settings, plan: &'a Plan) -> Self {
        Self {
            file: File::new(plan, settings.file.as_deref(), None),
            path: Path::root(&settings.path, settings.depth),
            policy: ToolPolicy::default().enter_file(plan),
        }
    }

    fn frame<H: Host>(&'a self, run: &'a Run<'a, H>, scope: &'a H::Scope) -> Frame<'a, H> {
        Frame {
            run,
            scope,
            file: &self.file,
            path: &self.path,
            policy: &self.policy,
            subloops: 0,
            lanes: 1,
            cursor: None,
        }
    }
}
