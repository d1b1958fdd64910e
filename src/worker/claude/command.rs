//! The slash command that a prompt calls.

use crate::Json;
use crate::host::worker::{Role, WorkerJob};
use crate::plan::tools::{Lookup, Place};
use crate::worker::lines::items;
use crate::worker::protocol::FileCopy;

/// Keeps a lent command to its text.
pub const TEXT_ONLY: &str = r#""disableAllHooks":true,"disableSkillShellExecution":true"#;
pub const PLUGIN: &str = "project";

pub struct SlashCommand {
    /// As claude knows it.
    pub name: String,
    /// A confined worker loads nothing from the project, so it gets this one command as a plugin.
    pub copy: Option<FileCopy>,
}

fn is_name(name: &str) -> bool {
    !name.is_empty() && !name.contains("..") && name.chars().all(|c| c.is_alphanumeric() || "-_:.".contains(c))
}

/// The project's skill or command of that name, and its place in the plugin.
pub fn plugin_copy(name: &str, place: &Place, private_dir: &str) -> Option<FileCopy> {
    let path = name.replace(':', "/");
    [format!("skills/{path}"), format!("commands/{path}.md")].iter().filter(|_| is_name(name)).find_map(|file| {
        let Lookup::Found(from) = (place.look_up)(&format!("{}/.claude/{file}", place.cwd)) else { return None };
        Some(FileCopy { from, to: format!("{private_dir}/{PLUGIN}/{file}") })
    })
}

fn called(job: &WorkerJob) -> Option<&str> {
    let word = job.prompt.split(char::is_whitespace).next()?;
    word.strip_prefix('/').filter(|name| job.role == Role::Worker && job.authored_start && is_name(name))
}

/// The file that holds the text of the project's command or skill that a prompt calls.
pub fn file(job: &WorkerJob, place: &Place) -> Option<String> {
    let FileCopy { from, to } = plugin_copy(called(job)?, place, "")?;
    Some(if to.ends_with(".md") { from } else { format!("{from}/SKILL.md") })
}

impl SlashCommand {
    pub fn of(job: &WorkerJob, place: &Place, private_dir: &str) -> Option<Self> {
        let name = called(job)?;
        let copy = job.tools.as_ref().and_then(|_| plugin_copy(name, place, private_dir));
        Some(SlashCommand { name: if copy.is_some() { format!("{PLUGIN}:{name}") } else { name.into() }, copy })
    }

    /// claude hands a command that it does not know to the model as text, and the model may well say "done".
    pub fn check(&self, known: &[Json], place: &Place) -> Result<(), String> {
        let name = self.name.as_str();
        let is_known = known.iter().any(|it| it["name"] == name || items(&it["aliases"]).iter().any(|it| it == name));
        // An MCP server's prompts are listed only later, and "/tmp is full" is about a directory.
        if is_known || name.starts_with("mcp__") || matches!((place.look_up)(&format!("/{name}")), Lookup::Found(_)) {
            return Ok(());
        }
        Err(format!(
            "claude has no command /{name}. A worker has the built-in commands and those in {}/.claude. If this is \
             plain text, start the prompt with another word.",
            place.cwd
        ))
    }
}
