//! What the fuzz targets share.

#[path = "../../tests/scheduler/fake.rs"]
pub mod fake;
#[path = "../../tests/scheduler/fake_git.rs"]
mod fake_git;

use std::rc::Rc;

use fake::{Fake, Scope};
use loop_core::check::{self, Options, render};
use loop_core::describe::{graph};
use loop_core::describe::survey::{Plans};
use loop_core::host::{RunStatus};
use loop_core::plan::{Plan};
use loop_core::plan::files::{Files};
use loop_core::run::{LoopOptions, Run, Settings};
use loop_core::run::journal::{History, Replay};
use serde_json::json;

pub const OPTIONS: Options = Options { custom_actions: &[], compile: &|_, _| None, is_distributed: false };

pub fn check_and_fix(files: &Files) {
    render::result(files, &check::check(files, &OPTIONS, None), true);
    check::fix::all(files, &OPTIONS, Some(&[]));
}

pub fn describe(files: &Files) {
    let plans = Plans::of(files, &[]);
    plans.describe();
    graph::mermaid(&plans.survey());
}

pub fn run(host: &Fake, plan: &Plan, history: Option<History>) -> Option<RunStatus> {
    let scope = Scope::root(&json!({"topic": "cats", "n": 2, "list": [1, "é"], "map": {"a": null, "b": true}}));
    let run = Run::new(host, Settings::default(), Rc::default());
    let options = LoopOptions { session: Some("s".into()), replay: history.map(Replay::new), ..Default::default() };
    host.block_on(&scope, run.run_loop(&scope, plan, &options)).ok().map(|report| report.status)
}

/// Checks and runs a loop whose last step ends with `fields` and then `text` as a value.
pub fn run_with(fields: &str, text: &str) {
    let file = format!("---\nname: a\n---\n## first\naction: shell\nrun: echo\n## last\n{fields} {}", json!(text));
    if let Ok(plan) = check::load(&file, &OPTIONS) {
        run(&Fake::default(), &plan, None);
    }
}
