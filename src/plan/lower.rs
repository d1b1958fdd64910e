//! A checked [`Document`] to a [`Plan`]. The checks have refused whatever a reader would, so errors are not looked at.

use std::rc::Rc;

use super::quantity::{Quantity, Unit};
use super::table::{Type, Verb};
use super::worker::Worker;
use super::written::Written;
use super::*;
use crate::syntax::condition::{Condition, Expression};
use crate::syntax::document::Document;
use crate::syntax::template::Template;
use crate::syntax::tree::{Node, Value};

const DEFAULT_WAIT_MS: f64 = 1000.0;

pub fn lower(document: &Document, custom_actions: &[String]) -> Plan {
    let meta = &document.meta;
    let lowering = Lowering { source: document.source, custom_actions, reflexion: allows_reflexion(meta) };
    let vars = meta.get("vars").map_or(&[][..], Node::entries);
    Plan {
        name: document.name().unwrap_or_default().into(),
        defaults: vars.iter().map(|var| (Rc::from(&*var.key), var.node.to_json_as_written())).collect(),
        workers: lowering.settings(meta),
        mode: Mode::of(meta),
        is_mode_written: meta.get("mode").is_some(),
        worktree: read::is_set(meta, "worktree"),
        on_success: OnSuccess::of(meta),
        budget: meta.get("budget").and_then(|budget| read::budget(budget).ok()).unwrap_or_default(),
        timeout: meta.get("timeout").and_then(|limit| read::quantity(limit, Unit::Duration, document.source).ok()),
        time_limit_ms: None,
        reads_endings: document.source.contains("steps."),
        is_flow: false,
        reads_last_result: document.source.contains("lastResult"),
        steps: lowering.steps(&document.steps),
    }
}

struct Lowering<'a> {
    source: &'a str,
    custom_actions: &'a [String],
    reflexion: bool,
}

impl Lowering<'_> {
    fn steps(&self, nodes: &[Node]) -> Vec<Step> {
        nodes.iter().map(|node| self.step(Written::new(node, 0, self.custom_actions))).collect()
    }

    fn step(&self, step: Written) -> Step {
        let node = step.node;
        let backoffs = [("linear", Backoff::Linear), ("exponential", Backoff::Exponential)];
        let backoff = backoffs.into_iter().find(|(word, _)| read::is(node, "retryBackoff", word));
        Step {
            name: step.name().into(),
            label: None,
            span: step.span_of("name"),
            action: self.action(step),
            when: self.condition(step, "if").map(Box::new),
            // A gate's time limit goes on counting while the run is suspended, so the action keeps it itself.
            timeout: self.quantity(step, "timeout").filter(|_| node.text_of("action") != Some("approve")),
            recovery: Recovery {
                retries: self.quantity(step, "retries").unwrap_or_default(),
                delay: self.quantity(step, "retryDelay").unwrap_or_default(),
                backoff: backoff.map_or(Backoff::Flat, |(_, backoff)| backoff),
                handler: None,
                skip: read::is(node, "onError", "skip") || read::is_set(node, "skipOnError"),
            },
            expect: node.get("expect").map(|expect| read::expect(expect, &|_, _| None).0.into()),
        }
    }

    fn action(&self, step: Written) -> Action {
        let node = step.node;
        let word = |key| Rc::from(node.text_of(key).unwrap_or_default());
        let Some(verb) = step.verb() else {
            return Action::Custom { action: word("action"), step: node.to_json().into() };
        };
        match verb {
            Verb::Prompt(worker) => Action::Prompt(self.prompt(step, worker, "prompt").into()),
            Verb::Verify => {
                let target = node.text_of("target").map(Rc::from);
                Action::Verify(Verify { assertion: self.prompt(step, Worker::JUDGE, "assert"), target }.into())
            }
            Verb::Shell => {
                let env = node.get("env").map_or(&[][..], Node::entries).iter();
                Action::Shell(Box::new(Shell {
                    run: self.template(node.get("run")),
                    interpreter: node.get("shell").and_then(|shell| read::interpreter(shell).ok()),
                    workdir: self.settings(node).workdir,
                    env: env.map(|entry| (Rc::from(&*entry.key), self.template(Some(&entry.node)))).collect(),
                    stdin: node.get("stdin").map(|stdin| self.template(Some(stdin))),
                    allow_failure: read::is_set(node, "allowFailure"),
                }))
            }
            Verb::If => {
                let never =
                    Condition { text: String::new(), expression: Expression::Literal(Json::Null), lenient: false };
                let [then, otherwise] = ["then", "else"].map(|key| self.steps(node.get(key).map_or(&[], Node::items)));
                Action::If(If { condition: self.condition(step, "condition").unwrap_or(never), then, otherwise }.into())
            }
            Verb::While => Action::While(Box::new(While {
                condition: self.condition(step, "condition"),
                until: self.condition(step, "until"),
                body: self.body(step),
                max_rounds: self.quantity(step, "maxIterations").unwrap_or_default(),
                warns_at_cap: false,
            })),
            Verb::Log => Action::Log { message: self.template(step.get("message")) },
            Verb::SetVariable => Action::SetVariable { key: word("key"), value: self.text_or_shape(node.get("value")) },
            Verb::Wait => Action::Wait { ms: self.quantity(step, "ms").unwrap_or(Quantity::Fixed(DEFAULT_WAIT_MS)) },
            Verb::Subloop => {
                let vars = node.get("vars").map_or_else(Vec::new, |vars| self.fields(vars));
                Action::Subloop(Subloop { body: self.body(step), vars }.into())
            }
            Verb::Each => Action::Each(Box::new(Each {
                items: self.text_or_shape(node.get("items")),
                name: scope::item_name(node).into(),
                body: self.body(step),
                concurrency: self.quantity(step, "concurrency").unwrap_or(Quantity::Fixed(1.0)),
                continue_on_error: read::is_set(node, "continueOnError"),
            })),
            Verb::Parallel => {
                Action::Parallel(Parallel { steps: self.steps(step.children()), tools: tools(node) }.into())
            }
            Verb::Browser => Action::Browser(self.text_fields(step)),
            Verb::Send => Action::Send(self.text_fields(step)),
        }
    }

    fn prompt(&self, step: Written, worker: Worker, key: &str) -> Prompt {
        Prompt {
            worker,
            token_budget: self.quantity(step, "tokenBudget"),
            reflexion: self.reflexion && allows_reflexion(step.node),
            system: step.get("system").map(|system| self.template(Some(system))),
            text: self.template(step.get(key)),
            settings: self.settings(step.node),
            max_turns: self.quantity(step, "maxSteps"),
            screenshot: step.field("screenshot").is_some() && read::is_set(step.node, "screenshot"),
            time_limit: None,
        }
    }

    fn text_fields(&self, step: Written) -> TextFields {
        let (action, fields) = step.builtin.map_or(("", &[][..]), |action| (action.name, action.fields));
        let given = fields.iter().filter(|field| field.name != "prompt").filter_map(|field| {
            let node = step.get(field.name)?;
            Some((
                field.name,
                if field.templated { self.template(Some(node)) } else { Template::literal(node.text()?) },
            ))
        });
        TextFields { action, fields: given.collect() }
    }

    fn settings(&self, map: &Node) -> WorkerSettings {
        let template = |key| Some(self.template(map.get(key))).filter(|template| !template.parts.is_empty());
        WorkerSettings {
            model: template("model"),
            workdir: template("workdir"),
            tools: tools(map),
            mcp: map.get("mcp").map(Node::to_json_as_written),
        }
    }

    fn body(&self, step: Written) -> Body {
        Body {
            source: match step.file() {
                Some((path, _)) => Source::File(path.into()),
                None => Source::Inline(self.steps(step.children())),
            },
            output: step.node.text_of("output").map(Rc::from),
            tools: tools(step.node),
        }
    }

    fn condition(&self, step: Written, key: &str) -> Option<Condition> {
        read::condition(step.node.get(key)?, self.source).ok()
    }

    fn quantity(&self, step: Written, key: &str) -> Option<Quantity> {
        let node = step.node.get(key)?;
        let Type::Number(unit) = step.field(key)?.kind else { return None };
        read::quantity(node, unit.widened_if(true), self.source).ok()
    }

    fn template(&self, node: Option<&Node>) -> Template {
        node.and_then(|node| Some(Template::parse(node.text()?, node.span, self.source))).unwrap_or_default()
    }

    fn text_or_shape(&self, node: Option<&Node>) -> Shape {
        match node {
            Some(node) if node.is_list() || node.is_map() => self.shape(node),
            _ => Shape::Text(self.template(node)),
        }
    }

    fn shape(&self, node: &Node) -> Shape {
        match &node.value {
            Value::List(items) => Shape::List(items.iter().map(|item| self.shape(item)).collect()),
            Value::Map(_) => Shape::Map(self.fields(node)),
            _ => match node.to_json_as_written() {
                Json::String(_) => Shape::Text(self.template(Some(node))),
                scalar => Shape::Scalar(scalar),
            },
        }
    }

    fn fields(&self, map: &Node) -> Vec<(Rc<str>, Shape)> {
        map.entries().iter().map(|entry| (Rc::from(&*entry.key), self.shape(&entry.node))).collect()
    }
}

fn tools(map: &Node) -> Option<Vec<String>> {
    map.get("tools").map(|node| read::tools(node).unwrap_or_default())
}

fn allows_reflexion(map: &Node) -> bool {
    !read::is(map, "reflexion", "false")
}
