//! The most workers that steps can start: items × rounds × retries × reflexion × subloops.

use rustc_hash::FxHashMap;

use crate::extract::{self, Items, Origin};
use crate::plan::quantity::Quantity;
use crate::plan::{Action, Body, Shape, Source, Step};
use crate::syntax::scalar::print_number;

/// A formula is for reading, and files that call each other twice would double it at each level.
const LONGEST_FORMULA: usize = 400;

/// A number, plus terms that only a run can work out.
#[derive(Clone, Default)]
pub struct Count {
    fixed: f64,
    /// Joined with ` + `.
    open: String,
}

impl Count {
    fn of(fixed: f64) -> Self {
        Self { fixed, open: String::new() }
    }

    fn open(mut open: String) -> Self {
        if open.len() > LONGEST_FORMULA {
            open.replace_range(open.floor_char_boundary(LONGEST_FORMULA).., "…");
        }
        Self { fixed: 0.0, open }
    }

    fn given(quantity: &Quantity) -> Self {
        match quantity {
            Quantity::Fixed(number) => Self::of(*number),
            Quantity::Templated(template) => Self::open(template.to_string()),
        }
    }

    pub fn exact(&self) -> Option<f64> {
        (self.open.is_empty() && self.fixed.is_finite()).then_some(self.fixed)
    }

    fn plus(&self, other: &Self) -> Self {
        let joint = if self.open.is_empty() || other.open.is_empty() { "" } else { " + " };
        Self { fixed: self.fixed + other.fixed, ..Self::open([&self.open, joint, &other.open].concat()) }
    }

    fn times(&self, other: &Self) -> Self {
        let factor = |count: &Self| match count.to_string() {
            sum if sum.contains(" + ") => format!("({sum})"),
            term => term,
        };
        match (self.exact(), other.exact()) {
            (Some(0.0), _) | (_, Some(0.0)) => Self::default(),
            (Some(a), Some(b)) => Self::of(a * b),
            (Some(1.0), _) => other.clone(),
            (_, Some(1.0)) => self.clone(),
            _ => Self::open(format!("{} × {}", factor(self), factor(other))),
        }
    }

    fn or(&self, other: &Self) -> Self {
        match (self.exact(), other.exact()) {
            (Some(a), Some(b)) => Self::of(a.max(b)),
            (Some(0.0), _) => other.clone(),
            (_, Some(0.0)) => self.clone(),
            _ => Self::open(format!("max({self}, {other})")),
        }
    }
}

impl std::fmt::Display for Count {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match (self.fixed, &*self.open) {
            (fixed, "") => f.write_str(&print_number(fixed)),
            (0.0, open) => f.write_str(open),
            (fixed, open) => write!(f, "{} + {open}", print_number(fixed)),
        }
    }
}

/// Gives the count of the file that a `loop:` names, if it could be read.
pub struct Counter<'a>(pub &'a dyn Fn(&str) -> Option<&'a Count>);

impl Counter<'_> {
    pub fn total(&self, steps: &[Step], in_order: bool) -> Count {
        self.each(steps, in_order).iter().fold(Count::default(), |sum, count| sum.plus(count))
    }

    /// One count per step. Reflexion reaches back only among steps that run in order.
    pub fn each(&self, steps: &[Step], in_order: bool) -> Vec<Count> {
        let with_retries =
            |step: &Step, once: Count| Count::given(&step.recovery.retries).plus(&Count::of(1.0)).times(&once);
        let mut earlier = Earlier::default();
        let count = |step| {
            // The target and the judge go again, and so do the judges in between.
            let once =
                earlier.judges_since_target(step).map_or_else(|| self.one_try(step), |it| it.plus(&Count::of(3.0)));
            if in_order {
                earlier.note(step, || with_retries(step, Count::of(1.0)));
            }
            with_retries(step, once)
        };
        steps.iter().map(count).collect()
    }

    fn one_try(&self, step: &Step) -> Count {
        match &step.action {
            Action::Prompt(prompt) if prompt.reflexion && step.expect.is_some() => Count::of(2.0),
            Action::Prompt(_) | Action::Verify(_) => Count::of(1.0),
            Action::Subloop(subloop) => self.body(&subloop.body),
            Action::Each(each) => match items(&each.items) {
                Some(items) => Count::of(items as f64),
                None => Count::open(format!("items({})", step.name)),
            }
            .times(&self.body(&each.body)),
            Action::While(repeat) => Count::given(&repeat.max_rounds).times(&self.body(&repeat.body)),
            Action::Parallel(parallel) => self.total(&parallel.steps, false),
            Action::If(branches) => self.total(&branches.then, true).or(&self.total(&branches.otherwise, true)),
            Action::Custom { action, .. } if &**action != "approve" => Count::open(format!("calls({})", step.name)),
            _ => Count::default(),
        }
    }

    fn body(&self, body: &Body) -> Count {
        match &body.source {
            Source::Inline(steps) => self.total(steps, true),
            Source::File(path) => self.0(path).cloned().unwrap_or_else(|| Count::open(format!("calls({path})"))),
        }
    }
}

/// The steps of a list so far, as reflexion sees them. Running sums spare each judge a pass over those before it.
#[derive(Default)]
struct Earlier<'a> {
    /// The judges' calls: their sum, and each term that only a run can work out.
    fixed: f64,
    open: Vec<String>,
    /// For each step that may be retried, `fixed` and the length of `open` where it stands.
    targets: FxHashMap<&'a str, (f64, usize)>,
    last: &'a str,
}

impl<'a> Earlier<'a> {
    fn note(&mut self, step: &'a Step, calls: impl Fn() -> Count) {
        self.last = &step.name;
        match &step.action {
            Action::Prompt(prompt) if prompt.reflexion => {
                self.targets.insert(&step.name, (self.fixed, self.open.len()));
            }
            Action::Verify(_) => {
                let Count { fixed, open } = calls();
                self.fixed += fixed;
                self.open.extend(Some(open).filter(|it| !it.is_empty()));
            }
            _ => {}
        }
    }

    /// None unless a failed `step` retries one of them.
    fn judges_since_target(&self, step: &Step) -> Option<Count> {
        let Action::Verify(verify) = &step.action else { return None };
        let target = self.targets.get(verify.target.as_deref().unwrap_or(self.last));
        let (fixed, from) = *target.filter(|_| verify.assertion.reflexion)?;
        let terms = &self.open[from..self.open.len().min(from + LONGEST_FORMULA)];
        Some(Count { fixed: self.fixed - fixed, ..Count::open(terms.join(" + ")) })
    }
}

/// None if a ref decides. Even a var with a default may be given more items by a run.
fn items(items: &Shape) -> Option<usize> {
    match items {
        Shape::List(items) => Some(items.len()),
        Shape::Text(template) if template.refs().next().is_none() => {
            Some(match extract::list(&template.to_string(), Origin::Other).map(|list| list.items) {
                Ok(Items::Json(items)) => items.len(),
                Ok(Items::Texts(items)) => items.len(),
                Ok(Items::Lines(text)) => text.lines().filter(|line| !line.trim().is_empty()).count(),
                Err(_) => 0,
            })
        }
        _ => None,
    }
}
