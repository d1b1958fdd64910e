//! Subloops, and the bodies that they share with `each`.

use std::rc::Rc;

use crate::check;
use crate::host::{Host, Job};
use crate::limits::SUBLOOP_DEPTH;
use crate::plan::read::Language;
use crate::plan::tool_policy::ToolPolicy;
use crate::plan::{Body, File, Plan, Source, Subloop};
use crate::run::frame::{Fallible, Frame, Output};
use crate::run::interrupt::Deadline;
use crate::run::journal::Digest;
use crate::run::{Cause, Settings, render, sequence};
use crate::syntax::file_path;

pub async fn run<H: Host>(frame: Frame<'_, H>, subloop: &Subloop) -> Output<H> {
    let body = Loaded::new(frame, &subloop.body).await?;
    let scope = frame.host().fork(frame.scope);
    let mut cursor = frame.cursor.copied();
    for (name, value) in &subloop.vars {
        let value = render::shape(frame, value).await?;
        frame.host().bind(&scope, name, &value);
        cursor.iter_mut().for_each(|cursor| cursor.bind(frame, name, &value));
    }
    body.run(Frame { scope: &scope, cursor: cursor.as_ref(), ..frame }).await
}

/// Applies a file's budget and defaults. A run has one account, so a file that it calls cannot have a tighter one.
pub fn begin_file<H: Host>(frame: Frame<'_, H>) -> Result<(), String> {
    let (host, plan, ledger) = (frame.host(), frame.file.plan, &frame.run.shared.ledger);
    if frame.path.depth() == 0 {
        ledger.tighten(plan.budget);
    } else if ledger.budget().least(plan.budget) != ledger.budget() {
        return Err(format!(
            "loop \"{}\" has a tighter budget than the run. Give the loop that calls it that budget",
            plan.name
        ));
    }
    for (name, value) in &plan.defaults {
        if host.bound_at(frame.scope, name).is_none() {
            host.bind_default(frame.scope, name, &host.data(value));
        }
    }
    Ok(())
}

/// A body whose file, if it names one, has been read.
pub struct Loaded<'a> {
    body: &'a Body,
    /// Its path, a hash of its text, and its plan.
    file: Option<(String, u64, Rc<Plan>)>,
    policy: ToolPolicy,
}

impl<'a> Loaded<'a> {
    pub async fn new<H: Host>(frame: Frame<'_, H>, body: &'a Body) -> Fallible<Self, H> {
        if frame.subloops >= SUBLOOP_DEPTH {
            return Err(format!("max subloop depth ({SUBLOOP_DEPTH}) exceeded").into());
        }
        let policy = frame.policy.enter_group(body.tools.as_deref());
        let Source::File(named) = &body.source else { return Ok(Self { body, file: None, policy }) };
        let path = file_path::resolve(frame.file.path.unwrap_or_default(), named);
        refuse_cycle(frame.file, &path)?;
        let (hash, plan) = load(frame, &path).await?;
        Ok(Self { body, policy: policy.enter_file(&plan), file: Some((path, hash, plan)) })
    }

    /// The frame's scope must be a fresh fork.
    pub async fn run<H: Host>(&self, outer: Frame<'_, H>) -> Output<H> {
        let host = outer.host();
        let began = self.body.output.as_ref().map(|name| (name, host.stamp()));
        let frame = Frame { policy: &self.policy, subloops: outer.subloops + 1, ..outer };
        let last = match (&self.file, &self.body.source) {
            (Some((path, hash, plan)), _) => {
                frame.cursor.iter().try_for_each(|cursor| cursor.enter_file(frame, *hash))?;
                let file = File::new(plan, Some(path), Some(outer.file));
                let frame = Frame { file: &file, ..frame };
                begin_file(frame)?;
                let deadline = Deadline::new(frame, plan.timeout.as_ref()).await?;
                let work = Box::pin(sequence::run(deadline.inside(frame), &plan.steps));
                deadline.enforce(frame, "the subloop", Cause::Error, work).await?
            }
            (None, Source::Inline(steps)) => sequence::run(frame, steps).await?,
            (None, Source::File(_)) => None,
        };
        let Some((name, began)) = began else { return Ok(last) };
        match render::lookup(frame, name)? {
            // Anything older was left by an earlier item, or by a step outside.
            Some(value) if host.stored_at(frame.scope, name) > Some(began) => Ok(Some(value)),
            Some(value) if host.bound_at(frame.scope, name).is_some() => Ok(Some(value)),
            _ => Err(format!("\"output\" names \"{name}\", but no step inside set it").into()),
        }
    }
}

fn refuse_cycle(file: &File, path: &str) -> Result<(), String> {
    let callers = std::iter::successors(Some(file), |file| file.caller).filter_map(|file| file.path);
    let mut chain: Vec<&str> = callers.collect();
    let Some(first) = chain.iter().position(|caller| *caller == path) else { return Ok(()) };
    chain.truncate(first + 1);
    chain.reverse();
    Err(format!("subloop cycle detected: {} → {path}", chain.join(" → ")))
}

/// Reads the file every time, since an earlier step may have written it, but parses the same text only once.
async fn load<H: Host>(frame: Frame<'_, H>, path: &str) -> Fallible<(u64, Rc<Plan>), H> {
    let (host, run) = (frame.host(), frame.run);
    let text: String = frame.perform_as(&Job::ReadLoop { file: path.into() }).await?;
    let hash = Digest::new().text(&text).finish();
    if let Some(known) = run.files.borrow().get(path).filter(|(known, _)| *known == hash) {
        return Ok(known.clone());
    }
    let compile = |language, text: &str| {
        if language == Language::Regex { host.regex_error(text) } else { host.schema_problem(text, None) }
    };
    let Settings { custom_actions, is_distributed, .. } = &run.settings;
    let options = check::Options { custom_actions, compile: &compile, is_distributed: *is_distributed };
    let plan = Rc::new(check::load(&text, &options).map_err(|problems| format!("{path}: {problems}"))?);
    run.files.borrow_mut().insert(path.into(), (hash, plan.clone()));
    Ok((hash, plan))
}
