//! What can be wrong with a flow, under the codes that `.loop` files use.

use rustc_hash::FxHashSet;

use super::rules::{template_logic, unknown_var};
use super::{Diagnostic, Findings, Severity, render};
use crate::flow::table::{self, FlowField, FlowFieldType};
use crate::flow::{Skills, lower};
use crate::plan::Plan;
use crate::plan::quantity::Unit;
use crate::syntax::condition::{Condition, Expression};
use crate::syntax::document::Document;
use crate::syntax::expression;
use crate::syntax::problem::{Problem, edits, nearest, quote};
use crate::syntax::scalar::Kind;
use crate::syntax::span::Span;
use crate::syntax::template::{Form, Tags, is_name, is_name_char};
use crate::syntax::tree::{Node, Value};

/// Past this many problems, no time goes into suggesting variables.
const SUGGESTIONS: usize = 100;

/// The error lists every problem, with its line and column.
pub fn parse(text: &str) -> Result<Document<'_>, String> {
    let document = Document::parse_flow(text);
    let mut diagnostics = check(&document, None, &[]);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    if diagnostics.is_empty() { Ok(document) } else { Err(render::bullets(&document, &diagnostics)) }
}

pub fn load(text: &str, skills: Skills) -> Result<Plan, String> {
    Ok(lower(&parse(text)?.meta, text, skills))
}

/// Every problem in a flow. `run_vars` and `new_vars` are as in [`super::check_command`].
pub fn check(document: &Document, run_vars: Option<&[String]>, new_vars: &[String]) -> Vec<Diagnostic> {
    let flow = &document.meta;
    let declared = flow.get("variables").map_or(&[][..], Node::entries).iter().map(|entry| entry.key.to_string());
    let variables = declared.chain(run_vars.unwrap_or_default().iter().cloned()).chain(["lastResult".into()]).collect();
    let mut checker = Checker {
        source: document.source,
        variables,
        read: FxHashSet::default(),
        about_to_run: run_vars.is_some(),
        found: Vec::new(),
    };
    document.problems.iter().for_each(|problem| checker.error("syntax", problem.clone()));
    if checker.is_object(flow, "a flow") {
        checker.fields("the flow", flow, [table::FLOW, &[]]);
    }
    if let Some(steps) = flow.get("steps").filter(|steps| steps.is_list() && steps.items().is_empty()) {
        checker.error("invalid-value", Problem::new(steps.span, "the flow: \"steps\" must hold at least one step"));
    }
    let is_whole = checker.found.iter().all(|it| it.severity == Severity::Warning || it.code == "unknown-ref");
    let mut found = Findings { file: 0, list: checker.found };
    if is_whole {
        let declared = flow.get("variables");
        let vars: Vec<&str> = declared.map_or(&[][..], Node::entries).iter().map(|entry| entry.key()).collect();
        let is_known = |name: &str| vars.contains(&name) || checker.read.contains(name);
        unknown_var::judge(
            new_vars,
            &is_known,
            vars.clone(),
            false,
            declared.map_or(place(flow), |it| it.span),
            &mut found,
        );
    }
    super::in_order(found.list)
}

struct Checker<'a> {
    source: &'a str,
    /// Those that the step being checked can see.
    variables: FxHashSet<String>,
    /// Every name that a ref or a condition reads.
    read: FxHashSet<String>,
    about_to_run: bool,
    found: Vec<Diagnostic>,
}

impl Checker<'_> {
    fn add(&mut self, code: &'static str, is_error: bool, problem: Problem) {
        self.found.push(Diagnostic { file: 0, code, severity: Severity::error_if(is_error), problem });
    }

    fn error(&mut self, code: &'static str, problem: Problem) {
        self.add(code, true, problem);
    }

    fn is_object(&mut self, node: &Node, what: &str) -> bool {
        if !node.is_map() && !node.is_unread() {
            self.error("outline", Problem::new(node.span, format!("{what} must be an object, not {}", node.shown())));
        }
        node.is_map()
    }

    fn step(&mut self, step: &Node) {
        if !self.is_object(step, "a step") {
            return;
        }
        let owner = format!("step {}", quote(step.text_of("name").unwrap_or("unnamed")));
        if step.text_of("name") == Some("lastResult") {
            self.error("invalid-name", Problem::new(place(step), format!("{owner}: that name is reserved")));
        }
        let names = table::TYPES.map(|(name, _)| name);
        let listed = format!("the types are {}", names.join(", "));
        let Some(written) = step.get("type") else {
            let problem = Problem::new(place(step), format!("{owner}: \"type\" is required"));
            return self.error("missing-field", problem.help(listed));
        };
        match table::TYPES.iter().find(|(name, _)| written.text() == Some(name)) {
            Some((_, fields)) => self.fields(&owner, step, [table::STEP, fields]),
            None => {
                let problem = Problem::new(inside(written), format!("{owner}: unknown type {}", written.shown()));
                let meant = nearest(written.text().unwrap_or_default(), &mut names.into_iter());
                self.error("unknown-action", problem.help(listed).suggest(meant));
            }
        }
    }

    fn fields(&mut self, owner: &str, map: &Node, tables: [&[FlowField]; 2]) {
        let fields = || tables.into_iter().flatten();
        let mut misspelt = Vec::new();
        for entry in map.entries().iter().filter(|entry| fields().all(|field| field.name != entry.key)) {
            let mut absent = fields().map(|field| field.name).filter(|name| map.get(name).is_none());
            // A slip is an error, since the branch or the cap that it was meant to set would be lost.
            let meant = nearest(&entry.key, &mut absent.clone())
                .or_else(|| absent.find(|name| edits(&entry.key, name).is_some()))
                .filter(|name| name.len() > 2);
            let problem =
                Problem::new(unquoted(entry.key_span), format!("{owner}: unknown field {}", quote(&entry.key)));
            self.add("unknown-field", meant.is_some(), problem.suggest(meant));
            misspelt.extend(meant);
        }
        for field in fields() {
            match map.get(field.name) {
                Some(node) if node.is_unread() => {}
                Some(node) => match wanted(field.kind, node) {
                    None => self.contents(owner, field.kind, node, map),
                    Some(wanted) => {
                        let message = format!("{owner}: \"{}\" must be {wanted}, not {}", field.name, node.shown());
                        let tool = node.text().filter(|_| field.kind == FlowFieldType::Tool);
                        let meant = tool.and_then(|tool| nearest(tool, &mut table::TOOLS.into_iter()));
                        self.error("invalid-value", Problem::new(inside(node), message).suggest(meant));
                    }
                },
                None if field.required && !misspelt.contains(&field.name) => {
                    let message = format!("{owner}: \"{}\" is required", field.name);
                    self.error("missing-field", Problem::new(place(map), message));
                }
                None => {}
            }
        }
    }

    /// Looks into a value of the right type.
    fn contents(&mut self, owner: &str, kind: FlowFieldType, node: &Node, map: &Node) {
        let text = node.text().unwrap_or_default();
        // A model's name takes refs too.
        self.read.extend(Tags::new(text, Span::default(), "").map(|tag| tag.name().into()));
        match kind {
            FlowFieldType::Steps => {
                let item = map.text_of("as").map(|name| [name.to_owned(), format!("{name}_index")]);
                let mut added: Vec<String> = item.into_iter().flatten().collect();
                added.retain(|name| self.variables.insert(name.clone()));
                node.items().iter().for_each(|step| self.step(step));
                for name in added {
                    self.variables.remove(&name);
                }
            }
            FlowFieldType::Condition => match Condition::parse(text, node.span, self.source) {
                Ok(condition) => condition.expression.walk(&mut |part| {
                    if let Expression::Name(name) = part {
                        self.read.insert(name.name.to_string());
                    }
                }),
                Err(problem) => {
                    let message = format!("{owner}: \"condition\" {}", problem.message);
                    self.error("invalid-value", Problem { message, ..*problem });
                }
            },
            FlowFieldType::Items => {
                let name = text.split('.').next().unwrap_or_default();
                self.read.insert(name.into());
                self.variable(owner, name, inside(node), self.about_to_run);
            }
            FlowFieldType::Prompt => {
                for tag in Tags::new(text, node.span, self.source) {
                    if tag.form == Form::Ref && tag.inner == tag.name() {
                        self.variable(owner, tag.inner, tag.span, false);
                    } else if tag.form == Form::Spaced && self.variables.contains(tag.name()) {
                        let problem = Problem::new(tag.span, format!("{owner}: a ref with spaces stays as written"));
                        self.add("spaced-ref", false, problem.help(format!("write {{{{{}}}}}", tag.inner)));
                    }
                }
                for tag in expression::names(text, node.span, self.source) {
                    if self.variables.contains(tag.inner) {
                        let problem = template_logic::problem(&tag, self.source).help("a ref is only a name or a path");
                        self.add(template_logic::RULE.code, false, problem);
                    }
                }
            }
            _ => {}
        }
    }

    fn variable(&mut self, owner: &str, name: &str, span: Span, is_error: bool) {
        if self.variables.contains(name) {
            return;
        }
        let mut known = self.variables.iter().map(String::as_str);
        let help = match (self.found.len() < SUGGESTIONS).then(|| nearest(name, &mut known)).flatten() {
            Some(meant) => format!("did you mean {}?", quote(meant)),
            None => format!("add it to \"variables\", or pass --var {name}=…"),
        };
        let problem = Problem::new(span, format!("{owner}: there is no variable {}", quote(name)));
        self.add("unknown-ref", is_error, problem.help(help));
    }
}

/// Words for what a value should have been, if it is not that.
fn wanted(kind: FlowFieldType, node: &Node) -> Option<&'static str> {
    let is = |test: &dyn Fn(&str) -> bool| matches!(&node.value, Value::Scalar(text, Kind::Text) if test(text));
    let (fits, wanted) = match kind {
        FlowFieldType::Text | FlowFieldType::Prompt | FlowFieldType::Condition => (is(&|_| true), "a string"),
        FlowFieldType::Word => (is(&|text| !text.trim().is_empty()), "a string that is not blank"),
        FlowFieldType::Skill => (
            is(&|text| {
                !text.trim().is_empty() && text.chars().all(|c| is_name_char(c) || !c.is_ascii() || " .:/@".contains(c))
            }),
            "a skill's name, such as \"code-review\"",
        ),
        FlowFieldType::Tool => (is(&|text| table::TOOLS.contains(&text)), "\"claude-agent\" or \"opencode\""),
        FlowFieldType::Items => (is(&|text| text.split('.').all(is_name)), "a variable's name, without braces"),
        FlowFieldType::Name => (is(&is_name), "a name of letters, digits, _ and -"),
        FlowFieldType::Positive => (
            !is(&|_| true) && node.text().is_some_and(|text| Unit::Positive.read(text).is_ok()),
            "a whole number from 1",
        ),
        FlowFieldType::Map => (node.is_map(), "an object"),
        FlowFieldType::Steps => (node.is_list(), "an array of steps"),
        FlowFieldType::Any => return None,
    };
    (!fits).then_some(wanted)
}

/// Where to point for something that an object lacks: its name, or else its opening brace.
fn place(map: &Node) -> Span {
    map.get("name").map_or(Span { end: map.span.start + 1, ..map.span }, |name| name.span)
}

/// A value's span, less a string's quotes, so that a fix leaves them.
fn inside(node: &Node) -> Span {
    if matches!(node.value, Value::Scalar(_, Kind::Text)) { unquoted(node.span) } else { node.span }
}

fn unquoted(span: Span) -> Span {
    Span { start: span.start + 1, end: span.end - 1 }
}
