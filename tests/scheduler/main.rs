//! The scheduler, run natively against a fake host.

mod budgets;
mod control;
mod deciding;
mod effects_and_waits;
mod fake;
mod fake_git;
mod flows;
mod jobs;
mod resume;
mod values;
mod workers;
mod worktrees;

use std::rc::Rc;

use fake::{Fake, Scope};
use loop_core::host::RunStatus;
use loop_core::run::journal::{History, Replay};
use loop_core::run::{LoopOptions, Report, Run, Settings, Shared};
use loop_core::{Json, check};

/// A loop file with some front matter besides its name.
fn file(front: &str, steps: &str) -> String {
    format!("---\nname: test\n{front}\n---\n{steps}")
}

#[derive(Default)]
struct Test {
    host: Fake,
    vars: Json,
    max_turns_cap: Option<u32>,
    /// Given to journal the run.
    history: Option<History>,
}

struct Ran {
    host: Fake,
    report: Report<Json>,
    shared: Rc<Shared>,
}

impl Test {
    fn with_file(mut self, path: &str, front: &str, steps: &str) -> Self {
        self.host.files.insert(path.into(), file(front, steps));
        self
    }

    fn run(self, front: &str, steps: &str) -> Ran {
        let Self { host, vars, max_turns_cap, history } = self;
        let custom_actions = vec!["act".to_string()];
        let options = check::Options { custom_actions: &custom_actions, is_distributed: false, compile: &|_, _| None };
        let plan = check::load(&file(front, steps), &options).unwrap_or_else(|problems| panic!("{problems}"));
        let settings =
            Settings { file: Some("/main.loop".into()), custom_actions, max_turns_cap, ..Default::default() };
        let (scope, shared) = (Scope::root(&vars), Rc::<Shared>::default());
        let run = Run::new(&host, settings, shared.clone());
        let options = LoopOptions {
            session: Some("s".into()),
            replay: history.map(Replay::new),
            apply_on_success: true,
            ..Default::default()
        };
        let report = host.block_on(&scope, run.run_loop(&scope, &plan, &options)).unwrap();
        Ran { host, report, shared }
    }
}

fn run(steps: &str) -> Ran {
    Test::default().run("", steps)
}

impl Ran {
    #[track_caller]
    fn output(&self, name: &str) -> Json {
        assert_eq!(self.report.status, RunStatus::Completed, "{:?}", self.report.steps);
        self.report.outputs.iter().find(|(step, _)| **step == *name).expect("the step has an output").1.clone()
    }

    #[track_caller]
    fn error(&self) -> &str {
        assert_eq!(self.report.status, RunStatus::Failed);
        &self.report.failure.as_ref().unwrap().message
    }

    fn logs(&self) -> Vec<String> {
        self.host.logs.borrow().clone()
    }

    /// The lines of the trace whose second word is one of `kinds`.
    fn trace(&self, kinds: &[&str]) -> Vec<String> {
        let trace = self.host.trace.borrow();
        trace.iter().filter(|line| kinds.contains(&line.split(' ').nth(1).unwrap())).cloned().collect()
    }
}
