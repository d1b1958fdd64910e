//! Every step that a run could reach, through `loop:` files too, with what holds where it stands.

use serde::Serialize;
use tsify::Tsify;

use super::calls::{Count, Counter};
use super::needs::needs_browser;
use super::permissions::Permissions;
use crate::flow::{self, Skills};
use crate::plan::files::Files;
use crate::plan::tool_policy::ToolPolicy;
use crate::plan::{Action, Body, File, Plan, Shape, Source, Step, access, lower};
use crate::syntax::lines::Lines;
use crate::syntax::template::Template;

/// Files that call each other twice double their steps at each level. Past this many, a file is listed only once.
const STEPS_TO_REPEAT: usize = 20_000;
/// The scheduler refuses steps that nest deeper.
const DEEPEST: usize = 200;

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct DescribedStep<'a> {
    pub name: &'a str,
    /// Such as `review/check`, with no item numbers.
    pub path: String,
    pub action: &'a str,
    pub file: &'a str,
    pub line: usize,
    /// Its `if`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub when: Option<&'a str>,
    /// Its condition, items, `loop:` file or command.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<Permissions>,
    /// Each time that it is reached. Null if that depends on run-time data.
    #[tsify(type = "number | null")]
    pub max_agent_calls: Option<f64>,
    pub groups: Vec<StepGroup<'a>>,
    #[serde(skip)]
    pub step: &'a Step,
    /// An index into [`Files::list`].
    #[serde(skip)]
    pub file_index: usize,
    /// A command that runs where the run started, as nothing gives it a directory.
    #[serde(skip)]
    pub is_adrift: bool,
}

#[derive(Serialize, Tsify)]
pub struct StepGroup<'a> {
    #[tsify(type = "'then' | 'else' | 'each' | 'while' | 'parallel' | 'subloop'")]
    pub label: &'static str,
    pub steps: Vec<DescribedStep<'a>>,
}

/// Visits every step at every depth, parents first.
pub fn walk<'s, 'a>(steps: &'s [DescribedStep<'a>], visit: &mut dyn FnMut(&'s DescribedStep<'a>)) {
    for step in steps {
        visit(step);
        step.groups.iter().for_each(|group| walk(&group.steps, visit));
    }
}

/// A loop's files, lowered. Each list is in the order of [`Files::list`].
pub struct Plans<'a> {
    pub(super) files: &'a Files<'a>,
    pub(super) plans: Vec<Plan>,
    pub(super) calls: Vec<Count>,
}

impl<'a> Plans<'a> {
    pub fn of(files: &'a Files<'a>, custom_actions: &[String]) -> Self {
        let plans = files.list.iter().map(|file| match &file.document {
            it if it.is_flow => flow::lower(&it.meta, it.source, Skills::Confined),
            it => lower::lower(it, custom_actions),
        });
        let mut this = Self { files, plans: plans.collect(), calls: vec![Count::default(); files.list.len()] };
        for &index in &files.callees_first {
            let total = Counter(&|path| this.calls_of(index, path)).total(&this.plans[index].steps, true);
            this.calls[index] = total;
        }
        this
    }

    pub fn survey(&self) -> Vec<DescribedStep<'_>> {
        let mut survey = Survey {
            plans: self,
            has_browser: needs_browser(self.files),
            lines: self.files.list.iter().map(|file| Lines::new(file.document.source)).collect(),
            is_listed: vec![false; self.plans.len()],
            listed: 0,
        };
        survey.file(0, None, &ToolPolicy::default(), "")
    }

    fn link(&self, from: usize, path: &str) -> Option<usize> {
        self.files.list[from].links.get(path)?.as_ref().ok().copied()
    }

    fn calls_of(&self, from: usize, path: &str) -> Option<&Count> {
        Some(&self.calls[self.link(from, path)?])
    }
}

struct Survey<'a> {
    plans: &'a Plans<'a>,
    has_browser: bool,
    lines: Vec<Lines<'a>>,
    is_listed: Vec<bool>,
    listed: usize,
}

#[derive(Clone, Copy)]
struct Place<'p> {
    index: usize,
    file: &'p File<'p>,
    policy: &'p ToolPolicy,
    /// Empty, or the path of the step that holds these and a slash.
    prefix: &'p str,
}

impl<'a> Survey<'a> {
    fn file(
        &mut self,
        index: usize,
        caller: Option<&File>,
        outer: &ToolPolicy,
        prefix: &str,
    ) -> Vec<DescribedStep<'a>> {
        let is_repeat = std::mem::replace(&mut self.is_listed[index], true);
        if is_repeat && self.listed > STEPS_TO_REPEAT || prefix.matches('/').count() > DEEPEST {
            return Vec::new();
        }
        let plan = &self.plans.plans[index];
        let (file, policy) = (&File::new(plan, None, caller), &outer.enter_file(plan));
        self.list(&plan.steps, true, Place { index, file, policy, prefix })
    }

    fn list(&mut self, steps: &'a [Step], in_order: bool, place: Place) -> Vec<DescribedStep<'a>> {
        let counts = Counter(&|path| self.plans.calls_of(place.index, path)).each(steps, in_order);
        self.listed += steps.len();
        steps.iter().zip(counts).map(|(step, count)| self.step(step, &count, place)).collect()
    }

    fn step(&mut self, step: &'a Step, count: &Count, place: Place) -> DescribedStep<'a> {
        let path = [place.prefix, step.label()].concat();
        let inside = Place { prefix: &format!("{path}/"), ..place };
        let permissions =
            |prompt, is_judge| Permissions::of(place.file, place.policy, prompt, is_judge, self.has_browser);
        let worker = match &step.action {
            Action::Prompt(prompt) => Some(permissions(prompt, false)),
            Action::Verify(verify) => Some(permissions(&verify.assertion, true)),
            _ => None,
        };
        let groups = match &step.action {
            Action::Subloop(subloop) => vec![self.body("subloop", &subloop.body, inside)],
            Action::Each(each) => vec![self.body("each", &each.body, inside)],
            Action::While(repeat) => vec![self.body("while", &repeat.body, inside)],
            Action::Parallel(parallel) => {
                let policy = &place.policy.enter_group(parallel.tools.as_deref());
                vec![StepGroup {
                    label: "parallel",
                    steps: self.list(&parallel.steps, false, Place { policy, ..inside }),
                }]
            }
            Action::If(branches) => [("then", &branches.then), ("else", &branches.otherwise)]
                .into_iter()
                .filter(|(_, steps)| !steps.is_empty())
                .map(|(label, steps)| StepGroup { label, steps: self.list(steps, true, inside) })
                .collect(),
            _ => Vec::new(),
        };
        let has_directory =
            |own: Option<&Template>| place.file.worktree().is_some() || access::workdir(place.file, own).is_some();
        DescribedStep {
            name: &step.name,
            path,
            action: action_name(&step.action),
            file: &self.plans.files.list[place.index].path,
            line: self.lines[place.index].position(step.span.start).line,
            when: step.when.as_ref().map(|condition| &*condition.text),
            detail: detail(&step.action),
            worker,
            max_agent_calls: count.exact(),
            groups,
            step,
            file_index: place.index,
            is_adrift: matches!(&step.action, Action::Shell(shell) if !has_directory(shell.workdir.as_ref())),
        }
    }

    fn body(&mut self, label: &'static str, body: &'a Body, place: Place) -> StepGroup<'a> {
        let policy = &place.policy.enter_group(body.tools.as_deref());
        let steps = match &body.source {
            Source::Inline(steps) => self.list(steps, true, Place { policy, ..place }),
            Source::File(path) => match self.plans.link(place.index, path) {
                Some(index) => self.file(index, Some(place.file), policy, place.prefix),
                None => Vec::new(),
            },
        };
        StepGroup { label, steps }
    }
}

fn action_name(action: &Action) -> &str {
    match action {
        Action::Prompt(prompt) => prompt.worker.spec().action,
        Action::Verify(_) => "verify",
        Action::Log { .. } => "log",
        Action::SetVariable { .. } => "set-variable",
        Action::Wait { .. } => "wait",
        Action::Subloop(_) => "subloop",
        Action::Each(_) => "each",
        Action::Parallel(_) => "parallel",
        Action::Custom { action, .. } => action,
        Action::Call { .. } => "function",
        Action::Browser(fields) | Action::Send(fields) => fields.action,
        Action::Shell(_) => "shell",
        Action::If(_) => "if",
        Action::While(_) => "while",
    }
}

fn detail(action: &Action) -> Option<String> {
    let file = |body: &Body| if let Source::File(path) = &body.source { Some(path.to_string()) } else { None };
    let parts = match action {
        Action::Shell(shell) => vec![Some(shell.run.to_string().trim_end().into())],
        Action::If(branches) => vec![Some(branches.condition.text.clone())],
        Action::Subloop(subloop) => vec![file(&subloop.body)],
        Action::Each(each) => vec![
            match &each.items {
                Shape::List(items) => Some(format!("a list of {}", items.len())),
                Shape::Text(text) => Some(text.to_string()),
                _ => None,
            },
            file(&each.body),
        ],
        Action::While(repeat) => vec![
            repeat.condition.as_ref().map(|condition| condition.text.clone()),
            repeat.until.as_ref().map(|until| format!("until {}", until.text)),
            file(&repeat.body),
        ],
        _ => return None,
    };
    parts.into_iter().flatten().reduce(|all, part| all + ", " + &part)
}
