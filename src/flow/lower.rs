//! A checked flow to a [`Plan`].

use std::rc::Rc;

use serde::Deserialize;
use tsify::Tsify;

use super::table::DEFAULT_ROUNDS;
use crate::plan::quantity::{Quantity, Unit};
use crate::plan::tools::STRICT_DEFAULT;
use crate::plan::worker::Worker;
use crate::plan::{
    Action, Body, Each, If, Plan, Prompt, Recovery, Shape, Source, Step, While, WorkerSettings, builder,
};
use crate::syntax::condition::Condition;
use crate::syntax::template::Template;
use crate::syntax::tree::Node;

/// What carries out a flow's skill steps.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Skills {
    /// Workers with the strict default tools and the step's skill.
    Confined,
    /// Workers that skip permissions.
    Unconfined,
    /// The custom action `skill`.
    Action,
}

pub fn lower(flow: &Node, source: &str, skills: Skills) -> Plan {
    let variables = flow.get("variables").map_or(&[][..], Node::entries);
    Plan {
        name: flow.text_of("name").unwrap_or_default().into(),
        defaults: variables.iter().map(|it| (Rc::from(&*it.key), it.node.to_json_as_written())).collect(),
        steps: FlowLowering { flow, source, skills }.steps(flow, "steps"),
        reads_last_result: true,
        is_flow: true,
        ..Plan::default()
    }
}

struct FlowLowering<'a> {
    flow: &'a Node<'a>,
    source: &'a str,
    skills: Skills,
}

impl FlowLowering<'_> {
    fn steps(&self, owner: &Node, key: &str) -> Vec<Step> {
        let mut steps = Vec::new();
        let nodes = owner.get(key).map_or(&[][..], Node::items);
        builder::append(&mut steps, nodes.iter().filter_map(|node| self.step(node)).collect());
        steps
    }

    /// None only for what the checks refuse.
    fn step(&self, node: &Node) -> Option<Step> {
        let body = || Body { source: Source::Inline(self.steps(node, "steps")), output: None, tools: None };
        let action = match node.text_of("type")? {
            "conditional" => Action::If(Box::new(If {
                condition: self.condition(node)?,
                then: self.steps(node, "then"),
                otherwise: self.steps(node, "else"),
            })),
            "while-loop" => {
                let rounds = node.text_of("maxIterations").and_then(|text| Unit::Positive.read(text).ok());
                Action::While(Box::new(While {
                    condition: self.condition(node),
                    until: None,
                    body: body(),
                    max_rounds: Quantity::Fixed(rounds.unwrap_or(DEFAULT_ROUNDS.into())),
                    warns_at_cap: true,
                }))
            }
            "for-each" => Action::Each(Box::new(Each {
                items: Shape::Text(template(&format!("{{{{{}}}}}", node.text_of("items")?))),
                name: node.text_of("as")?.into(),
                body: body(),
                concurrency: Quantity::Fixed(1.0),
                continue_on_error: false,
            })),
            _ if self.skills == Skills::Action => {
                Action::Custom { action: "skill".into(), step: node.to_json().into() }
            }
            _ => Action::Prompt(Box::new(self.prompt(node)?)),
        };
        let recovery = Recovery { skip: matches!(action, Action::Prompt(_)), ..Recovery::default() };
        let name = node.get("name")?;
        Some(Step { span: name.span, ..builder::step(name.text()?.into(), action, recovery) })
    }

    fn condition(&self, step: &Node) -> Option<Condition> {
        let node = step.get("condition")?;
        let mut condition = Condition::parse(node.text()?, node.span, self.source).ok()?;
        condition.lenient = true;
        Some(condition)
    }

    fn prompt(&self, step: &Node) -> Option<Prompt> {
        let setting = |own, shared| step.text_of(own).or(self.flow.text_of(shared));
        let skill = step.text_of("skill")?;
        let tools = STRICT_DEFAULT.map(String::from).into_iter().chain([format!("Skill({skill})")]);
        let worker = if setting("tool", "defaultTool") == Some("opencode") { Worker::Opencode } else { Worker::Claude };
        Some(Prompt {
            settings: WorkerSettings {
                model: setting("model", "defaultModel").map(template),
                workdir: Some(Template::literal(".")),
                tools: (self.skills == Skills::Confined).then(|| tools.collect()),
                ..WorkerSettings::default()
            },
            ..Prompt::new(
                worker,
                template(&format!("Use the skill \"{skill}\" for this task.\n\n{}", step.text_of("prompt")?)),
            )
        })
    }
}

fn template(text: &str) -> Template {
    Template::parse(text, Default::default(), "")
}
