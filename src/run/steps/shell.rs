//! The `shell` action.

use crate::host::{Host, Job, Record, ShellJob, ShellOutcome};
use crate::plan::{Shell, Step, access};
use crate::run::frame::{Fallible, Frame};
use crate::run::{Cause, Failure, ansi, ending, render};
use crate::syntax::script::{self, Location, Script};
use crate::syntax::template::Part;

/// Linux's limit on one variable, with room for its name.
const VARIABLE_BYTES: usize = (128 << 10) - 256;
const TAIL_CHARS: usize = 1500;
const LINE_CHARS: usize = 200;

pub async fn run<H: Host>(frame: Frame<'_, H>, step: &Step, shell: &Shell) -> Fallible<H::Value, H> {
    let script = Script::parse(&shell.run, step.span, shell.interpreter.as_ref())
        .map_err(|problem| format!("\"run\" {problem}"))?;
    let job = job(frame, shell, &script).await?;
    frame.append_record(&Record::Prompt { path: frame.path.to_string(), prompt: job.shown.clone() })?;
    let mut outcome: ShellOutcome = frame.perform_as(&Job::Shell(job)).await?;
    if !outcome.stderr.is_empty() {
        outcome.stderr = script.without_additions(&outcome.stderr);
    }
    let ShellOutcome { exit_code, stdout, stderr, .. } = &outcome;
    if outcome.is_lossy {
        frame.log("the command printed bytes that are not UTF-8, which were read as U+FFFD").await;
    }
    if outcome.was_stopped {
        frame.unless_aborted().map_err(|cancelled| cancelled.with_printed(printed(&outcome)))?;
        return Err(format!("the command was stopped{}", printed(&outcome)).into());
    }
    let error = (*exit_code != 0).then(|| explain(&script, &outcome));
    ending::store(frame, step, error.as_deref(), Some((*exit_code, stderr)));
    match error.filter(|_| !shell.allow_failure) {
        Some(message) => Err(Failure::new(Cause::Exited, message)),
        None => Ok(frame.host().text(stdout.strip_suffix('\n').unwrap_or(stdout))),
    }
}

fn explain(script: &Script, outcome: &ShellOutcome) -> String {
    let start = format!("the command exited with code {}", outcome.exit_code);
    let place = match script.locate(&outcome.report) {
        None => return start + &printed(outcome),
        Some(Location::Unknown) => String::new(),
        Some(Location::File { number, path }) => format!(" at line {number} of {path}"),
        Some(Location::Line { number, stage, text }) => {
            let stage = stage.map(|stage| format!(", in stage {stage} of the pipeline")).unwrap_or_default();
            format!(
                " at line {number}{stage}: {}",
                text.lines().next().unwrap_or_default().chars().take(LINE_CHARS).collect::<String>()
            )
        }
    };
    format!(
        "{start}{place}{}\nAny failing line or stage fails a command. \
         Put \"|| true\" after one that may fail, or set \"shell: sh\" so that only the last counts.",
        labelled(&tails(outcome))
    )
}

/// The end of both streams, to follow a message.
fn printed(outcome: &ShellOutcome) -> String {
    match tails(outcome) {
        [only, none] | [none, only] if none.is_empty() && !only.is_empty() => format!(": {only}"),
        tails => labelled(&tails),
    }
}

fn labelled(tails: &[String; 2]) -> String {
    let streams = ["\nstdout: ", "\nstderr: "].into_iter().zip(tails);
    streams.filter(|(_, tail)| !tail.is_empty()).flat_map(|(label, tail)| [label, tail]).collect()
}

fn tails(outcome: &ShellOutcome) -> [String; 2] {
    [&outcome.stdout, &outcome.stderr].map(|stream| {
        let plain = ansi::strip(stream.clone());
        let text = plain.trim();
        // The mark also lets the end of a secret be recognised.
        text.char_indices().rev().nth(TAIL_CHARS).map_or(text.into(), |(at, _)| format!("…{}", &text[at..]))
    })
}

async fn job<H: Host>(frame: Frame<'_, H>, shell: &Shell, script: &Script) -> Fallible<ShellJob, H> {
    let mut env = serde_json::Map::new();
    // The variables that hold a ref's value, each with what a message calls it.
    let mut filled = Vec::new();
    let mut set = |name: &str, label: &str, value: String| {
        let problem = if value.len() > VARIABLE_BYTES { "is too large" } else { "holds a NUL, which is not allowed" };
        if value.len() > VARIABLE_BYTES || value.contains('\0') {
            return Err(format!("{label} {problem} for a command's environment. Pass it as \"stdin\" instead"));
        }
        env.insert(name.into(), value.into());
        Ok(())
    };
    for (name, value) in &shell.env {
        let label = format!("the value of {name}");
        set(name, &label, render::text(frame, value).await?)?;
        filled.extend(value.refs().next().map(|_| (name.to_string(), label)));
    }
    let (mut shown, mut refs) = (String::new(), 0..);
    for part in &shell.run.parts {
        match part {
            Part::Text(text) => shown += text,
            Part::Ref(name) => {
                let value = frame.catch(frame.host().read(&render::reference(frame, name).await?))?;
                shown += &value;
                let (variable, label) = (script::variable(refs.next().unwrap_or_default()), name.to_string());
                set(&variable, &label, value)?;
                filled.push((variable, label));
            }
        }
    }
    // A dry run's values are placeholders.
    if !frame.run.settings.dry_run {
        let values: Vec<_> = filled.iter().map(|(name, _)| (&**name, env[name].as_str().unwrap_or_default())).collect();
        script.guard.check(&values).map_err(|(index, why)| format!("{} {why}", filled[index].1))?;
    }
    let stdin = match &shell.stdin {
        Some(text) => Some(render::text(frame, text).await?),
        None => None,
    };
    // A command must not fall back on another directory because a value came out empty.
    let named = access::workdir(frame.file, shell.workdir.as_ref());
    let workdir = render::setting(frame, named).await?;
    if named.is_some() && workdir.is_none() {
        return Err("the workdir is empty text".to_string().into());
    }
    Ok(ShellJob {
        shown,
        launch: script.launch(),
        fallback: script.fallback(),
        env,
        stdin,
        worktree: frame.enter_worktree(workdir.as_deref()).await?,
        workdir,
    })
}
