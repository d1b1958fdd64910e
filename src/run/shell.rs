//! The `shell` action.

use serde::{Deserialize, Serialize};
use tsify::Tsify;

use super::frame::{Attempt, Frame};
use super::{Cause, Failure, access, ansi, ending, render};
use crate::Json;
use crate::host::Host;
use crate::plan::{Shell, Step};
use crate::syntax::script;
use crate::syntax::template::Part;

/// Linux's limit on one variable, with room for its name.
const VARIABLE_BYTES: usize = (128 << 10) - 256;
const TAIL_CHARS: usize = 1500;

#[derive(Clone, Debug, PartialEq, Serialize, Tsify)]
#[tsify(missing_as_null, hashmap_as_object)]
pub struct ShellJob {
    /// The command with its values filled in, for people. It is never run.
    pub shown: String,
    pub script: String,
    /// Added to the environment.
    #[tsify(type = "Record<string, string>")]
    pub env: serde_json::Map<String, Json>,
    pub stdin: Option<String>,
    /// As written. Without one, the command runs where the run started.
    pub workdir: Option<String>,
    /// As in a worker's job.
    pub worktree: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ShellOutcome {
    /// For a command that a signal ended, 128 and its number.
    pub exit_code: i32,
    pub stdout: String,
    /// The end of it.
    pub stderr: String,
    /// We ended it, so its exit code says nothing of its work.
    #[serde(default)]
    pub was_stopped: bool,
    /// It printed bytes that are not UTF-8.
    #[serde(default)]
    pub is_lossy: bool,
}

pub async fn run<H: Host>(frame: Frame<'_, H>, step: &Step, shell: &Shell) -> Attempt<H::Value, H> {
    let job = job(frame, shell).await?;
    let outcome = frame.catch(frame.host().shell(frame.scope, frame.path, &job).await)?;
    let ShellOutcome { exit_code, stdout, stderr, .. } = &outcome;
    if outcome.is_lossy {
        frame.log("the command printed bytes that are not UTF-8, which were read as U+FFFD").await;
    }
    if outcome.was_stopped {
        frame.unless_aborted().map_err(|cancelled| cancelled.with_printed(printed(&outcome)))?;
        return Err(format!("the command was stopped{}", printed(&outcome)).into());
    }
    let error = (*exit_code != 0).then(|| format!("the command exited with code {exit_code}{}", printed(&outcome)));
    ending::store(frame, step, error.as_deref(), Some((*exit_code, stderr)));
    match error.filter(|_| !shell.allow_failure) {
        Some(message) => Err(Failure::new(Cause::Exited, message)),
        None => Ok(frame.host().text(stdout.strip_suffix('\n').unwrap_or(stdout))),
    }
}

/// The end of both streams, to follow a message.
fn printed(outcome: &ShellOutcome) -> String {
    match [&outcome.stdout, &outcome.stderr].map(|stream| tail(stream)) {
        [stdout, stderr] if stdout.is_empty() && stderr.is_empty() => String::new(),
        [stdout, stderr] if stdout.is_empty() || stderr.is_empty() => format!(": {stdout}{stderr}"),
        [stdout, stderr] => format!("\nstdout: {stdout}\nstderr: {stderr}"),
    }
}

fn tail(stream: &str) -> String {
    let plain = ansi::strip(stream.into());
    let text = plain.trim();
    // The mark also lets the end of a secret be recognised.
    text.char_indices().rev().nth(TAIL_CHARS).map_or(text.into(), |(at, _)| format!("…{}", &text[at..]))
}

async fn job<H: Host>(frame: Frame<'_, H>, shell: &Shell) -> Attempt<ShellJob, H> {
    let mut env = serde_json::Map::new();
    let mut set = |name: String, label: String, value: String| {
        let problem = if value.len() > VARIABLE_BYTES { "is too large" } else { "holds a NUL, which is not allowed" };
        if value.len() > VARIABLE_BYTES || value.contains('\0') {
            return Err(format!("{label} {problem} for a command's environment. Pass it as \"stdin\" instead"));
        }
        env.insert(name, value.into());
        Ok(())
    };
    for (name, value) in &shell.env {
        set(name.to_string(), format!("the value of {name}"), render::text(frame, value).await?)?;
    }
    let (mut shown, mut refs) = (String::new(), 0..);
    for part in &shell.run.parts {
        match part {
            Part::Text(text) => shown += text,
            Part::Ref(name) => {
                let value = frame.catch(frame.host().read(&render::reference(frame, name).await?))?;
                shown += &value;
                set(script::variable(refs.next().unwrap_or_default()), name.to_string(), value)?;
            }
        }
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
        script: script::of(&shell.run).map_err(|problem| format!("\"run\" {problem}"))?,
        env,
        stdin,
        workdir,
        worktree: frame.file.worktree().map(|file| file.plan.name.clone()),
    })
}
