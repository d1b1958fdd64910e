use rustc_hash::FxHashMap;

use super::{Findings, Node, Problem, Rule};
use crate::describe::survey::{DescribedStep, walk};
use crate::plan::tools::STRICT_DEFAULT;
use crate::plan::{Action, Prompt, Shape};
use crate::syntax::problem::quote;
use crate::syntax::template::{Ref, Template};

pub const RULE: Rule = Rule {
    code: "untrusted-input",
    about: "Warning. Text from the web reaches a worker that has no allowlist, so whoever wrote the page can give orders \
            to a program that runs any command as you. Such text is what a worker with `WebFetch`, `WebSearch` or the \
            browser answers, what `curl`, `wget` or `gh` prints, and all that is made from those. Give the worker a \
            `tools` list with only what it needs.",
};

const WEB_TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];
const HELP: &str = "give it a \"tools\" list with only what it needs";

/// Of a step or the front matter. False is certain, the browser apart.
pub fn may_read_web(owner: &Node) -> bool {
    let mut may = owner.text_of("run").is_some_and(fetches);
    if let Some(tools) = owner.get("tools") {
        tools.scalars(&mut |rule| may |= rule.text().is_some_and(|rule| rule.contains("Web") || fetches(rule)));
    }
    may
}

fn fetches(script: &str) -> bool {
    let mut words = script.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '.').peekable();
    while let Some(word) = words.next() {
        let is_gh = word == "gh" && words.next_if(|it| matches!(*it, "api" | "issue" | "pr" | "search")).is_some();
        // These print only the address of what they wrote.
        if matches!(word, "curl" | "wget") || is_gh && !matches!(words.peek(), Some(&("create" | "comment" | "edit"))) {
            return true;
        }
    }
    false
}

pub fn check(steps: &[DescribedStep], found: &mut Findings) {
    Flow { sources: FxHashMap::default(), has_warned_of_browser: false, is_second_round: false, found }.list(steps);
}

/// The step that brought the text in.
type Source<'a> = Option<&'a str>;

struct Flow<'f, 'a> {
    /// By name, as of the step that is being looked at.
    sources: FxHashMap<&'a str, Source<'a>>,
    has_warned_of_browser: bool,
    is_second_round: bool,
    found: &'f mut Findings,
}

impl<'a> Flow<'_, 'a> {
    /// Gives the source of any output among them.
    fn list(&mut self, steps: &[DescribedStep<'a>]) -> Source<'a> {
        steps.iter().fold(None, |earlier, step| self.step(step).or(earlier))
    }

    fn step(&mut self, step: &DescribedStep<'a>) -> Source<'a> {
        let mut bound = Vec::new();
        let own = match &step.step.action {
            Action::Prompt(prompt) => self.worker(step, prompt),
            Action::Verify(verify) => self.worker(step, &verify.assertion),
            Action::Shell(shell) => {
                let mut inputs = [&shell.run].into_iter().chain(&shell.stdin).chain(shell.env.iter().map(|it| &it.1));
                fetches(&shell.run.to_string()).then_some(step.name).or_else(|| inputs.find_map(|it| self.text(it)))
            }
            Action::SetVariable { key, value } => {
                let source = self.shape(value);
                self.sources.insert(key, source);
                source
            }
            Action::Each(each) => {
                bound.push((&*each.name, self.shape(&each.items)));
                None
            }
            Action::Subloop(subloop) => {
                bound.extend(subloop.vars.iter().map(|(name, value)| (&**name, self.shape(value))));
                None
            }
            Action::Browser(fields) | Action::Send(fields) => (fields.action == "screenshot").then_some(step.name),
            _ => None,
        };
        bound.iter_mut().for_each(|(name, source)| *source = self.sources.insert(name, *source).flatten());
        let source = self.groups(step).or(own);
        self.sources.extend(bound);
        self.sources.extend([(step.name, source), ("lastResult", source)]);
        source
    }

    fn groups(&mut self, step: &DescribedStep<'a>) -> Source<'a> {
        let (mut source, mut kept) = (None, Vec::new());
        for group in &step.groups {
            source = self.list(&group.steps).or(source);
            match group.label {
                // An `else` step of the same name does not clean what the `then` step may have stored.
                "then" => walk(&group.steps, &mut |inner| {
                    let key = if let Action::SetVariable { key, .. } = &inner.step.action { key } else { inner.name };
                    kept.extend(self.sources.get(key).filter(|it| it.is_some()).map(|it| (key, *it)));
                }),
                // A round sees what the one before it stored.
                "while" | "each" if !self.is_second_round => {
                    self.is_second_round = true;
                    source = self.list(&group.steps).or(source);
                    self.is_second_round = false;
                }
                _ => {}
            }
        }
        self.sources.extend(kept);
        source
    }

    fn worker(&mut self, step: &DescribedStep<'a>, prompt: &Prompt) -> Source<'a> {
        let permissions = step.worker.as_ref()?;
        let input = [&prompt.text].into_iter().chain(&prompt.system).find_map(|text| self.first(text));
        self.found.file = step.file_index;
        let (name, unconfined) = (quote(step.name), "has no allowlist");
        match input.filter(|_| permissions.is_unconfined()) {
            Some((used, source)) => {
                let message =
                    format!("step {name} {unconfined}, and {used} holds what {} read on the web", quote(source));
                self.found.warn(&RULE, Problem::new(used.span, message).help(HELP));
            }
            // The cure for one is the cure for all.
            None if permissions.browser && permissions.is_unconfined() && !self.has_warned_of_browser => {
                self.has_warned_of_browser = true;
                let problem =
                    Problem::new(step.step.span, format!("step {name} {unconfined}, and reads pages in the browser"));
                self.found.warn(&RULE, problem.help("set \"tools\" in the front matter; the browser stays allowed"));
            }
            None => {}
        }
        // A worker that merely could use the web, having every tool or the strict default, is not taken to.
        let is_listed = permissions.tools.as_ref().is_some_and(|rules| *rules != STRICT_DEFAULT);
        let may_fetch = permissions.has_any(&WEB_TOOLS) || permissions.tools.iter().flatten().any(|rule| fetches(rule));
        let reads_web = permissions.browser || prompt.screenshot || is_listed && may_fetch;
        input.map(|(_, source)| source).or(reads_web.then_some(step.name))
    }

    fn first<'t>(&self, text: &'t Template) -> Option<(&'t Ref, &'a str)> {
        text.refs().find_map(|used| {
            let name = match (&*used.name, &used.fields[..]) {
                ("lastResult", [field]) if &**field == "success" => return None,
                ("steps", [name, field]) if matches!(&**field, "error" | "stderr") => name,
                _ => &used.name,
            };
            Some((used, (*self.sources.get(&**name)?)?))
        })
    }

    fn text(&self, text: &Template) -> Source<'a> {
        self.first(text).map(|(_, source)| source)
    }

    fn shape(&self, shape: &Shape) -> Source<'a> {
        match shape {
            Shape::Text(text) => self.text(text),
            Shape::Scalar(_) => None,
            Shape::List(items) => items.iter().find_map(|item| self.shape(item)),
            Shape::Map(fields) => fields.iter().find_map(|(_, value)| self.shape(value)),
        }
    }
}
