//! A project's `.loop/settings.json`. Whatever in it cannot be understood is an error, as it may have been a limit.

use crate::Json;
use crate::plan::read::{self, Read};
use crate::plan::tools::{BUILT_IN, Rule, STRICT_DEFAULT};
use crate::plan::worker::Worker;
use crate::syntax::jsonc;
use crate::syntax::lines::{Lines, Position};
use crate::syntax::problem::{Problem, nearest, quote};
use crate::syntax::tree::{Entry, Node};

pub const PATH: &str = ".loop/settings.json";
const DEFAULT_WORKER: Worker = Worker::Claude;
const PLAN_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];

pub struct ProjectSettings {
    /// The built-in ones come first.
    pub agents: Vec<Agent>,
    /// Permission rules, as written.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

/// Who runs a stage.
pub struct Agent {
    pub name: String,
    pub tools: Vec<String>,
    pub worker: Worker,
    pub model: Option<String>,
    /// Put before each objective.
    pub prompt: Option<String>,
    pub mcp: Option<Json>,
}

impl ProjectSettings {
    /// The error names the line and the column.
    pub fn read(path: &str, text: &str) -> Result<Self, String> {
        let (root, mut problems) = jsonc::read(text);
        problems.truncate(1);
        problems.pop().map_or_else(|| Self::of(&root), |problem| Err(problem.into())).map_err(|problem| {
            let Position { line, column, .. } = Lines::new(text).position(problem.span.start);
            format!("{path}:{line}:{column}: {problem}")
        })
    }

    fn of(root: &Node) -> Read<Self> {
        only(root, &["$schema", "agents", "permissions"])?;
        let permissions = root.get("permissions");
        permissions.map(|permissions| only(permissions, &["allow", "deny"])).transpose()?;
        let [allow, deny] = ["allow", "deny"].map(|key| rules(permissions.and_then(|it| it.get(key))));
        let built_in = |name: &str, tools: &[&str]| Agent {
            name: name.into(),
            tools: tools.iter().map(|tool| (*tool).into()).collect(),
            worker: DEFAULT_WORKER,
            model: None,
            prompt: None,
            mcp: None,
        };
        let mut agents = vec![built_in("plan", &PLAN_TOOLS), built_in("build", &STRICT_DEFAULT)];
        for entry in root.get("agents").map(entries).transpose()?.unwrap_or_default() {
            if agents.iter().any(|agent| agent.name == entry.key) {
                return Err(Problem::new(entry.key_span, format!("{} is built in", quote(&entry.key))).into());
            }
            agents.push(agent(entry)?);
        }
        Ok(Self { agents, allow: allow?, deny: deny? })
    }
}

fn agent(Entry { key, key_span, node }: &Entry) -> Read<Agent> {
    only(node, &["tools", "worker", "model", "prompt", "mcp", "description"])?;
    let text = |key| node.get(key).map(|node| read::text(node).map(String::from)).transpose();
    let tools = node.get("tools").ok_or_else(|| Problem::new(*key_span, format!("{} needs \"tools\"", quote(key))))?;
    let worker = node.get("worker").map(worker).transpose()?.unwrap_or(DEFAULT_WORKER);
    Ok(Agent {
        name: key.to_string(),
        tools: read::tools(tools)?,
        worker,
        model: text("model")?,
        prompt: text("prompt")?,
        mcp: node.get("mcp").map(Node::to_json),
    })
}

/// A stage becomes a step of a `.loop` file, so its worker needs an action. It is named by its program.
fn worker(node: &Node) -> Read<Worker> {
    let usable =
        Worker::ALL.iter().filter(|worker| worker.spec().program.is_some() && worker.actions().next().is_some());
    let name = read::choice(node, &usable.clone().map(|worker| worker.name()).collect::<Vec<_>>())?;
    usable.copied().find(|worker| worker.name() == name).ok_or_else(|| read::mismatch(node, "a worker"))
}

/// A rule for a tool that does not exist would deny nothing.
fn rules(list: Option<&Node>) -> Read<Vec<String>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    if !list.is_list() {
        return Err(read::mismatch(list, "a list of rules"));
    }
    let rule = |item: &Node| match Rule::parse(read::text(item)?) {
        // Only claude would heed it.
        Some(rule) if rule.is_mcp() && rule.tool.split("__").nth(1).is_some_and(|server| server.contains('*')) => {
            Err(Problem::new(item.span, "a rule must name its MCP server in full, as in mcp__github").into())
        }
        Some(rule) if rule.is_known() => Ok(read::text(item)?.into()),
        Some(Rule { tool, .. }) => {
            let problem = Problem::new(item.span, format!("unknown tool {}", quote(tool)));
            Err(problem.suggest(nearest(tool, &mut BUILT_IN.iter().copied())).into())
        }
        None => Err(read::mismatch(item, "one rule, such as Read or Bash(npm test:*)")),
    };
    list.items().iter().map(rule).collect()
}

fn entries<'a>(node: &'a Node<'a>) -> Read<&'a [Entry<'a>]> {
    if node.is_map() { Ok(node.entries()) } else { Err(read::mismatch(node, "an object")) }
}

fn only(node: &Node, known: &[&str]) -> Read<()> {
    let Some(entry) = entries(node)?.iter().find(|entry| !known.contains(&&*entry.key)) else { return Ok(()) };
    let problem = Problem::new(entry.key_span, format!("unknown field {}", quote(&entry.key)));
    let problem = problem.help(format!("the fields are {}", known.join(", ")));
    Err(problem.suggest(nearest(&entry.key, &mut known.iter().copied())).into())
}
