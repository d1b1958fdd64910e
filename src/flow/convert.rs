//! A flow as the text of a `.loop` file. It writes out the flow's [`Plan`](crate::plan::Plan), and spells out what only
//! a flow assumes.

use std::rc::Rc;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use serde::Serialize;
use tsify::Tsify;

use super::{Skills, lower};
use crate::Json;
use crate::plan::quantity::Quantity;
use crate::plan::{Action, Each, If, Prompt, Shape, Step, While};
use crate::syntax::condition::{self, Comparison, Expression};
use crate::syntax::problem::quote;
use crate::syntax::template::{Ref, Template, to_name};
use crate::syntax::tree::Node;
use crate::syntax::write;

#[derive(Debug, Serialize, Tsify)]
pub struct ConvertedFlow {
    pub text: String,
    /// Where the loop does not behave as the flow does.
    pub notes: Vec<String>,
}

/// `flow` has passed its checks. Fails for a flow that no loop can stand for.
pub fn convert(flow: &Node, source: &str) -> Result<ConvertedFlow, String> {
    let plan = lower(flow, source, Skills::Confined);
    let declared: FxHashSet<_> = plan.defaults.iter().map(|it| it.0.clone()).chain(["lastResult".into()]).collect();
    let mut taken = declared.clone();
    taken.extend(["steps", "_index", "_total"].map(Rc::from));
    names_read(&plan.steps, &mut taken);
    let mut converter = Converter {
        vars: plan.defaults.iter().map(|(name, value)| (name.to_string(), value.clone())).collect(),
        declared,
        bound: Vec::new(),
        taken,
        counts: FxHashMap::default(),
        notes: IndexSet::default(),
    };
    converter.notes.insert("a run in which a skill failed exits 0, as those steps have \"onError: skip\"".into());
    converter.note_configs(flow);
    let steps = converter.steps(&plan.steps)?;
    if steps.is_empty() {
        return Err("the flow has no skill step, so there is nothing to convert".into());
    }
    let front_matter = write::fields([
        ("name", plan.name.into()),
        ("description", flow.text_of("description").into()),
        ("workdir", ".".into()),
        ("vars", Some(converter.vars).filter(|vars| !vars.is_empty()).into()),
    ]);
    Ok(ConvertedFlow { text: write::loop_file(&front_matter, steps)?, notes: converter.notes.into_iter().collect() })
}

/// A step's fields. Empty for a step that holds no skill, and so is left out.
type StepFields = Vec<(&'static str, Json)>;

struct Converter {
    vars: serde_json::Map<String, Json>,
    /// The flow's own variables.
    declared: FxHashSet<Rc<str>>,
    /// The names that the enclosing `for-each` steps give.
    bound: Vec<Rc<str>>,
    /// In a loop, a step's name is also a ref, so it must differ from every name that the flow reads.
    taken: FxHashSet<Rc<str>>,
    /// The last suffix that each name was given.
    counts: FxHashMap<String, u32>,
    notes: IndexSet<String, FxBuildHasher>,
}

impl Converter {
    fn steps(&mut self, steps: &[Step]) -> Result<Vec<Json>, String> {
        let mut written = Vec::new();
        for step in steps {
            let name = self.free_name(&step.name);
            let fields = match &step.action {
                Action::Prompt(prompt) => skill(step, prompt)?,
                Action::If(branches) => self.branches(branches)?,
                Action::While(repeat) => self.repeat(step, repeat)?,
                Action::Each(each) => self.each(step, each)?,
                _ => return Err(unconvertible(step)),
            };
            if !fields.is_empty() {
                written.push(write::fields([("name", name.into())].into_iter().chain(fields)));
            }
        }
        Ok(written)
    }

    fn branches(&mut self, branches: &If) -> Result<StepFields, String> {
        let condition = self.condition(&branches.condition.expression);
        let (then, otherwise) = (self.steps(&branches.then)?, self.steps(&branches.otherwise)?);
        let (condition, then, otherwise) = match (then.is_empty(), otherwise.is_empty()) {
            (true, true) => return Ok(Vec::new()),
            (true, false) => (format!("not ({condition})"), otherwise, None),
            (false, has_no_else) => (condition, then, (!has_no_else).then_some(otherwise)),
        };
        Ok(vec![
            ("action", "if".into()),
            ("condition", condition.into()),
            ("then", then.into()),
            ("else", otherwise.into()),
        ])
    }

    fn repeat(&mut self, step: &Step, repeat: &While) -> Result<StepFields, String> {
        let (Some(condition), &Quantity::Fixed(rounds)) = (&repeat.condition, &repeat.max_rounds) else {
            return Err(unconvertible(step));
        };
        let (text, rounds) = (self.clause(&condition.expression), rounds as i64);
        let steps = self.steps(repeat.body.inline())?;
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        Ok(vec![
            ("action", "while".into()),
            // A flow goes on after its last round. A loop's `while` would fail there, unless its condition ends it.
            ("condition", format!("{text} and _index < {rounds}").into()),
            ("maxIterations", rounds.into()),
            ("steps", steps.into()),
        ])
    }

    fn each(&mut self, step: &Step, each: &Each) -> Result<StepFields, String> {
        let items = items_of(each).ok_or_else(|| unconvertible(step))?;
        let (index, outer) = (format!("{}_index", each.name), self.bound.len());
        self.bound.extend([each.name.clone(), index.as_str().into()]);
        let mut steps = self.steps(each.body.inline())?;
        self.bound.truncate(outer);
        if steps.is_empty() {
            return Ok(Vec::new());
        }
        let mut read = FxHashSet::default();
        names_read(each.body.inline(), &mut read);
        // A loop has only `_index`, which an inner `each` would hide.
        if read.contains(&*index) {
            steps = vec![write::fields([
                ("name", self.free_name(&format!("{}-item", step.name)).into()),
                ("action", "subloop".into()),
                ("vars", write::fields([(&*index, "{{_index}}".into())])),
                ("steps", steps.into()),
            ])];
        }
        self.split_at_commas(items);
        Ok(vec![
            ("action", "each".into()),
            ("items", items.to_string().into()),
            ("as", (*each.name).into()),
            ("steps", steps.into()),
        ])
    }

    /// A `for-each` splits text at commas and an `each` does not, so a variable that is declared as text becomes a list.
    fn split_at_commas(&mut self, items: &Ref) {
        let name = quote(&path_of(items));
        if items.fields.is_empty()
            && !self.bound.contains(&items.name)
            && let Some(value) = self.vars.get_mut(&*items.name)
            && let Some(text) = value.as_str().filter(|text| !text.trim_start().starts_with('['))
        {
            *value = text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect();
            self.notes.insert(format!("{name} is now a list, also where a prompt or a condition reads it"));
        }
        self.notes
            .insert(format!("text in {name} is no longer split at commas: give a JSON array, or one item a line"));
    }

    fn condition(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::Literal(Json::String(text)) => condition::literal(text),
            Expression::Literal(other) => other.to_string(),
            Expression::Name(name) => self.variable(name),
            Expression::Not(inner) => format!("not {}", self.operand(inner)),
            Expression::All(parts) => self.joined(parts, " and "),
            Expression::Any(parts) => self.joined(parts, " or "),
            Expression::Compare(left, comparison, right) => self.comparison(left, *comparison, right),
        }
    }

    /// One side of a comparison, or what follows `not`.
    fn operand(&mut self, expression: &Expression) -> String {
        let text = self.condition(expression);
        if matches!(expression, Expression::Literal(_) | Expression::Name(_)) { text } else { format!("({text})") }
    }

    /// One side of `and` or `or`.
    fn clause(&mut self, expression: &Expression) -> String {
        if matches!(expression, Expression::Any(_)) { self.operand(expression) } else { self.condition(expression) }
    }

    fn joined(&mut self, parts: &[Expression], word: &str) -> String {
        parts.iter().map(|part| self.clause(part)).collect::<Vec<_>>().join(word)
    }

    /// In a flow, an undeclared name on the right is its own text. One on the left equals `null` and `false`, and makes
    /// any comparison but `==` and `!=` false.
    fn comparison(&mut self, left: &Expression, comparison: Comparison, right: &Expression) -> String {
        let is_missing = matches!(left, Expression::Name(name) if !self.is_declared(name));
        let (left, sign) = (self.operand(left), comparison.sign());
        let right = match right {
            Expression::Name(word) if !self.is_declared(word) => condition::literal(&path_of(word)),
            Expression::Literal(Json::Null) if is_missing => "false".into(),
            _ => self.operand(right),
        };
        if is_missing && !matches!(comparison, Comparison::Equal | Comparison::NotEqual) {
            return format!("({left} != false and {left} {sign} {right})");
        }
        format!("{left} {sign} {right}")
    }

    /// In a flow, an undeclared name is false. The loop declares it so, and `--var` can still give it a value.
    fn variable(&mut self, name: &Ref) -> String {
        let path = path_of(name);
        if !self.is_declared(name) {
            if !name.fields.is_empty() {
                self.notes.insert(format!("\"{path}\" is now false, as the flow declares no \"{}\"", name.name));
                return "false".into();
            }
            self.vars.insert(path.clone(), false.into());
        }
        path
    }

    fn is_declared(&self, name: &Ref) -> bool {
        self.declared.contains(&name.name) || self.bound.contains(&name.name)
    }

    fn free_name(&mut self, written: &str) -> String {
        let base = to_name(written);
        let base = Some(base.trim_matches('-')).filter(|base| !base.is_empty()).unwrap_or("step");
        let mut name = base.to_owned();
        while !self.taken.insert(name.as_str().into()) {
            let count = self.counts.entry(base.into()).or_insert(1);
            *count += 1;
            name = format!("{base}-{count}");
        }
        name
    }

    /// The Plan has no `config`, since no worker reads it.
    fn note_configs(&mut self, owner: &Node) {
        for step in ["steps", "then", "else"].into_iter().filter_map(|key| owner.get(key)).flat_map(Node::items) {
            if step.get("config").is_some() {
                let name = quote(step.text_of("name").unwrap_or_default());
                self.notes
                    .insert(format!("the \"config\" of step {name} is left out, as only a skill executor reads it"));
            }
            self.note_configs(step);
        }
    }
}

fn skill(step: &Step, prompt: &Prompt) -> Result<StepFields, String> {
    let worker = prompt.worker;
    if worker.actions().next().is_none() {
        return Err(format!(
            "step {} runs on {}, for which a .loop file has no action",
            quote(&step.name),
            worker.name()
        ));
    }
    Ok(vec![
        ("action", worker.spec().action.into()),
        ("model", prompt.settings.model.as_ref().map(Template::to_source).into()),
        ("tools", prompt.settings.tools.as_ref().map(|tools| tools.join(", ")).into()),
        ("onError", step.recovery.skip.then_some("skip").into()),
        ("prompt", prompt.text.to_source().into()),
    ])
}

/// For a step that a flow does not lower to today.
fn unconvertible(step: &Step) -> String {
    format!("step {} cannot be converted", quote(&step.name))
}

fn items_of(each: &Each) -> Option<&Ref> {
    if let Shape::Text(items) = &each.items { items.refs().next() } else { None }
}

/// `a.b` for `{{a.b}}`.
fn path_of(name: &Ref) -> String {
    name.to_string().trim_matches(['{', '}']).into()
}

/// Adds every name that these steps may read as a variable.
fn names_read(steps: &[Step], names: &mut FxHashSet<Rc<str>>) {
    for step in steps {
        let (condition, bodies): (_, [&[Step]; 2]) = match &step.action {
            Action::If(branches) => (Some(&branches.condition), [&branches.then, &branches.otherwise]),
            Action::While(repeat) => (repeat.condition.as_ref(), [repeat.body.inline(), &[]]),
            Action::Each(each) => {
                names.extend(items_of(each).map(|items| &items.name).into_iter().chain([&each.name]).cloned());
                (None, [each.body.inline(), &[]])
            }
            Action::Prompt(prompt) => {
                let templates = prompt.settings.model.iter().chain([&prompt.text]);
                names.extend(templates.flat_map(Template::refs).map(|it| it.name.clone()));
                continue;
            }
            _ => continue,
        };
        if let Some(condition) = condition {
            condition.expression.walk(&mut |part| {
                if let Expression::Name(name) = part {
                    names.insert(name.name.clone());
                }
            });
        }
        bodies.into_iter().for_each(|body| names_read(body, names));
    }
}
