//! Hashes of steps. Journals store them, so a change to what is hashed here makes old runs pay again: it needs a
//! new [`crate::host::FORMAT`]. How a step recovers is left out, so that adding `retries` reruns nothing.

use std::hash::Hasher;
use std::rc::Rc;

use siphasher::sip::SipHasher13;

use crate::Json;
use crate::host::Host;
use crate::plan::access::{model, workdir};
use crate::plan::quantity::Quantity;
use crate::plan::{
    Action, Body, Each, Expect, If, Parallel, Prompt, Shape, Shell, Source, Step, Subloop, TextFields, Verify, While,
    WorkerSettings,
};
use crate::run::frame::Frame;
use crate::run::render;
use crate::syntax::template::{Part, Template};

const RECOVERY_FIELDS: [&str; 7] = ["if", "timeout", "retries", "retryDelay", "retryBackoff", "onError", "skipOnError"];

pub(crate) struct Digest(SipHasher13);

impl Digest {
    pub fn new() -> Self {
        Self(SipHasher13::new())
    }

    /// No text holds the byte that ends it, so neighbours cannot run together.
    pub fn text(&mut self, text: &str) -> &mut Self {
        self.0.write(text.as_bytes());
        self.0.write(&[0xff]);
        self
    }

    pub fn number(&mut self, number: u64) -> &mut Self {
        self.0.write(&number.to_le_bytes());
        self
    }

    pub fn finish(&self) -> u64 {
        self.0.finish()
    }

    pub fn hex(hash: u64) -> String {
        format!("{hash:016x}")
    }
}

pub struct Fingerprint {
    pub definition: String,
    pub inputs: String,
    /// The names that it reads.
    pub reads: Vec<Rc<str>>,
}

/// Refs are resolved only for a step that holds no others.
pub fn of<H: Host>(frame: Frame<'_, H>, step: &Step, bindings: u64) -> Fingerprint {
    let resolve = !step.action.holds_steps();
    let (definition, nesting, values) = (Digest::new(), Digest::new(), Digest::new());
    let mut walk = Walk { frame, resolve, definition, nesting, values, reads: Vec::new() };
    walk.step(step);
    if matches!(step.action, Action::Custom { .. }) {
        walk.values.number(bindings);
    }
    let definition = walk.definition.finish();
    let nesting = if resolve { String::new() } else { format!("-{}", Digest::hex(walk.nesting.finish())) };
    Fingerprint {
        definition: Digest::hex(definition) + &nesting,
        inputs: Digest::hex(walk.values.number(definition).finish()),
        reads: walk.reads,
    }
}

/// Whether a group is as the journal has it. A journal may hold only the first of a group's two hashes.
pub fn is_unchanged(recorded: Option<&str>, definition: &str) -> bool {
    recorded.is_some_and(|recorded| definition == recorded || definition.split('-').next() == Some(recorded))
}

/// A value that cannot be read as text counts as empty.
pub fn of_value<H: Host>(frame: Frame<'_, H>, name: &str, value: &H::Value) -> u64 {
    Digest::new().text(name).text(&frame.host().read(value).unwrap_or_default()).finish()
}

struct Walk<'a, H: Host> {
    frame: Frame<'a, H>,
    resolve: bool,
    definition: Digest,
    /// How many steps each list holds, so that moving a step from the end of one list to the next is an edit.
    nesting: Digest,
    values: Digest,
    reads: Vec<Rc<str>>,
}

impl<H: Host> Walk<'_, H> {
    /// Only what is set is hashed, under its name, so that a field added later leaves old hashes as they are.
    fn field(&mut self, name: &str, value: Option<&str>) {
        if let Some(value) = value {
            self.definition.text(name).text(value);
        }
    }

    /// Every struct is taken apart in full, so a new field does not compile until it is hashed or listed with `_`.
    fn step(&mut self, step: &Step) {
        let Step { name, action, when, expect, label: _, span: _, timeout: _, recovery: _ } = step;
        self.field("name", Some(name));
        self.action(action);
        if let Some(Expect { json, non_empty, contains, matches, schema }) = expect.as_deref() {
            self.field("json", json.then_some(""));
            self.field("nonEmpty", non_empty.then_some(""));
            self.field("contains", contains.as_deref());
            self.field("matches", matches.as_deref());
            self.field("schema", schema.as_deref());
        }
        // A condition decides whether a step runs, not what it does, so it is part only of the group around it.
        self.field("when", when.as_ref().filter(|_| !self.resolve).map(|condition| &*condition.text));
    }

    fn action(&mut self, action: &Action) {
        match action {
            Action::Prompt(prompt) => self.prompt(prompt.worker.spec().action, prompt),
            Action::Browser(TextFields { action, fields }) | Action::Send(TextFields { action, fields }) => {
                self.field("action", Some(action));
                fields.iter().for_each(|(name, text)| self.template(name, text));
            }
            Action::Verify(verify) => {
                let Verify { assertion, target: _ } = &**verify;
                self.prompt("verify", assertion);
            }
            Action::Log { message } => self.template("log", message),
            Action::SetVariable { key, value } => {
                self.field("set-variable", Some(key));
                self.shape("value", value);
            }
            Action::Wait { ms } => self.quantity("wait", ms),
            Action::Subloop(subloop) => {
                let Subloop { vars, body } = &**subloop;
                vars.iter().for_each(|(name, value)| self.shape(name, value));
                self.body("subloop", body);
            }
            Action::Each(each) => {
                // Items are known by their values, so the list is no part of what each one does.
                let Each { name, body, items: _, concurrency: _, continue_on_error: _ } = &**each;
                self.body(name, body);
            }
            Action::Parallel(parallel) => {
                // Each worker inside hashes the tools that it ends up with.
                let Parallel { steps, tools: _ } = &**parallel;
                self.steps(steps);
            }
            Action::Custom { step, action: _ } => self.json("action", step),
            Action::Shell(shell) => self.shell(shell),
            Action::If(branches) => {
                let If { condition, then, otherwise } = &**branches;
                self.field("if", Some(&condition.text));
                self.steps(then);
                self.steps(otherwise);
            }
            Action::While(repeat) => {
                let While { condition, until, max_rounds, body, warns_at_cap: _ } = &**repeat;
                self.field("while", condition.as_ref().map(|condition| &*condition.text));
                self.field("until", until.as_ref().map(|condition| &*condition.text));
                self.quantity("maxIterations", max_rounds);
                self.body("rounds", body);
            }
            Action::Call { function: _, keep_output: _ } => {}
        }
    }

    fn shell(&mut self, shell: &Shell) {
        let Shell { run, env, stdin, workdir: own, allow_failure, interpreter } = shell;
        self.template("run", run);
        env.iter().for_each(|(name, value)| self.template(name, value));
        stdin.iter().for_each(|stdin| self.template("stdin", stdin));
        workdir(self.frame.file, own.as_ref()).iter().for_each(|it| self.template("workdir", it));
        self.field("worktree", self.frame.file.worktree().map(|_| ""));
        self.field("allowFailure", allow_failure.then_some(""));
        self.field("shell", interpreter.as_ref().map(ToString::to_string).as_deref());
    }

    fn steps(&mut self, steps: &[Step]) {
        self.nesting.number(steps.len() as u64);
        steps.iter().for_each(|step| self.step(step));
    }

    fn body(&mut self, name: &str, body: &Body) {
        let Body { output, source, tools: _ } = body;
        self.field(name, Some(output.as_deref().unwrap_or_default()));
        match source {
            Source::Inline(steps) => self.steps(steps),
            Source::File(path) => self.field("loop", Some(path)),
        }
    }

    fn prompt(&mut self, action: &str, prompt: &Prompt) {
        // The caller has turned `worker` into `action`, and `model()` reads `model`.
        let Prompt {
            text,
            system,
            settings,
            screenshot,
            max_turns,
            worker: _,
            token_budget: _,
            reflexion: _,
            time_limit: _,
        } = prompt;
        let WorkerSettings { workdir: own, tools, mcp, model: _ } = settings;
        let file = self.frame.file;
        self.template(action, text);
        for (name, setting) in
            [("model", model(file, prompt)), ("workdir", workdir(file, own.as_ref())), ("system", system.as_ref())]
        {
            setting.iter().for_each(|setting| self.template(name, setting));
        }
        self.field("worktree", file.worktree().map(|_| ""));
        self.field("tools", self.frame.policy.tools(tools.as_deref()).map(|tools| tools.join("\n")).as_deref());
        self.field("mcp", mcp.as_ref().or(file.plan.workers.mcp.as_ref()).map(Json::to_string).as_deref());
        self.field("screenshot", screenshot.then_some(""));
        max_turns.iter().for_each(|turns| self.quantity("maxSteps", turns));
    }

    fn quantity(&mut self, name: &str, quantity: &Quantity) {
        match quantity {
            Quantity::Fixed(number) => self.field(name, Some(&number.to_string())),
            Quantity::Templated(template) => self.template(name, template),
        }
    }

    fn shape(&mut self, name: &str, shape: &Shape) {
        match shape {
            Shape::Text(template) => self.template(name, template),
            Shape::Scalar(data) => self.field(name, Some(&format!("={data}"))),
            Shape::List(items) => {
                self.field(name, Some(&format!("[{}", items.len())));
                items.iter().for_each(|item| self.shape("", item));
            }
            Shape::Map(entries) => {
                self.field(name, Some(&format!("{{{}", entries.len())));
                entries.iter().for_each(|(key, item)| self.shape(key, item));
            }
        }
    }

    /// A custom action's fields, in any order.
    fn json(&mut self, name: &str, json: &Json) {
        match json {
            Json::String(text) => self.template(name, &Template::parse(text, Default::default(), "")),
            Json::Array(items) => {
                self.field(name, Some(&format!("[{}", items.len())));
                items.iter().for_each(|item| self.json("", item));
            }
            Json::Object(entries) => {
                let recovers = |key: &str| name == "action" && RECOVERY_FIELDS.contains(&key);
                let mut sorted: Vec<_> = entries.iter().filter(|(key, _)| !recovers(key)).collect();
                crate::sort::by(&mut sorted, |a, b| a.0.cmp(b.0));
                self.field(name, Some(&format!("{{{}", sorted.len())));
                sorted.into_iter().for_each(|(key, item)| self.json(key, item));
            }
            scalar => self.field(name, Some(&format!("={scalar}"))),
        }
    }

    fn template(&mut self, name: &str, template: &Template) {
        self.field(name, Some(""));
        for part in &template.parts {
            let reference = match part {
                Part::Text(text) => {
                    self.field("text", Some(text));
                    continue;
                }
                Part::Ref(reference) => reference,
            };
            self.field("ref", Some(&reference.to_string()));
            if self.resolve {
                self.reads.push(reference.name.clone());
                // A ref that fails here fails the step too, which then is not reused.
                let value = render::resolve(self.frame, reference).ok().flatten();
                self.values.number(value.map_or(0, |value| of_value(self.frame, "", &value)));
            }
        }
    }
}
