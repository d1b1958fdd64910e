//! The permission rules of the projects that a worker works in.

use serde::Deserialize;
use tsify::Tsify;

use crate::Json;
use crate::plan::tools::{self, Place, Rule};
use crate::settings::ProjectSettings;
use crate::syntax::file_path;
use crate::syntax::problem::quote;

const WRITERS: &[&str] = &["Edit", "Write", "NotebookEdit"];
const READERS: &[&str] = &["Read", "Grep", "Glob"];
/// Always denied, as a worker could otherwise give the next run other rules, or forge what a resume reuses.
/// The runs in a git directory are under a `.loop/runs` too.
const OWN_RULES: [&str; 2] = ["Edit(//**/.loop/settings.json)", "Edit(//**/.loop/runs/**)"];
/// Where claude checks a repo out for a subagent, or for `EnterWorktree`.
const CLAUDES_WORKTREES: &str = "/**/.claude/worktrees/*";

/// A settings file, as it was when the run first needed it.
#[derive(Deserialize, Tsify)]
pub struct SettingsFile {
    pub path: String,
    pub text: String,
    /// Where its relative paths start: its project, and that project's place in each worktree.
    pub roots: Vec<String>,
    /// The way from the top of its repo down to its project, if it is in one.
    pub within: Option<String>,
}

/// Each rule is for one tool, and its path is absolute.
#[derive(Default)]
pub struct ProjectRules {
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

impl ProjectRules {
    pub fn of(projects: &[SettingsFile]) -> Result<Self, String> {
        let mut project_rules = Self::default();
        for SettingsFile { path, text, roots, within } in projects {
            let ProjectSettings { allow, deny, .. } = ProjectSettings::read(path, text)?;
            for root in roots {
                project_rules.allow.append(&mut expand_rules(&allow, root, false)?);
                project_rules.deny.append(&mut expand_rules(&deny, root, true)?);
            }
            if let Some(within) = within {
                let mut twins = expand_rules(&deny, &format!("{CLAUDES_WORKTREES}/{within}"), true)?;
                twins.retain(|rule| !project_rules.deny.contains(rule));
                project_rules.deny.append(&mut twins);
            }
        }
        Ok(project_rules)
    }

    /// Why a call is denied, if it is.
    pub fn denial(&self, tool: &str, input: &Json, place: &Place) -> Option<String> {
        let guards = WRITERS.iter().flat_map(|writer| OWN_RULES.map(|rule| rule.replacen("Edit", writer, 1)));
        let rule = self.deny.iter().cloned().chain(guards).find(|rule| tools::forbids(rule, tool, input, place))?;
        Some(format!("Denied by the rule {rule}. Do not look for another way to do this."))
    }

    /// For claude, which also keeps denied files out of searches and of the commands that it knows. It looks for paths
    /// only in `Read` and `Edit` rules, and reads them as git does.
    pub fn for_claude(&self) -> Vec<String> {
        let escaped = |rule: &String| match Rule::parse(rule)? {
            Rule { tool: "Read" | "Edit", .. } => Some(rule.replace('[', "\\[").replace(']', "\\]")),
            Rule { tool, pattern: Some(_) } if WRITERS.contains(&tool) || READERS.contains(&tool) => None,
            _ => Some(rule.clone()),
        };
        self.deny.iter().filter_map(escaped).chain(OWN_RULES.map(String::from)).collect()
    }

    /// For a worker that cannot be asked about each call: the first rule about something that its allowlist lets it do.
    pub fn unenforceable(&self, allowed: Option<&[String]>) -> Option<&str> {
        let has = |tool: &str| {
            allowed.is_none_or(|rules| rules.iter().any(|it| tools::covers(tool, it) || tools::covers(it, tool)))
        };
        let matters = |rule: Rule| match rule.tool {
            tool if WRITERS.contains(&tool) => has("Edit") || has("Write"),
            tool if READERS.contains(&tool) => has("Read") || has("Bash"),
            tool => has(tool),
        };
        self.deny.iter().map(String::as_str).find(|rule| Rule::parse(rule).is_none_or(matters))
    }
}

/// As in Claude Code's settings, `Edit` stands for every tool that writes and `Read` for every tool that reads.
pub fn expand_rules(rules: &[String], root: &str, is_denial: bool) -> Result<Vec<String>, String> {
    let mut spelt = Vec::new();
    for text in rules {
        let invalid = || format!("{} is not a tool rule, such as Read or Bash(npm test:*)", quote(text));
        let Rule { tool, pattern } = Rule::parse(text).filter(Rule::is_known).ok_or_else(invalid)?;
        let own = [if tool == "Shell" { "Bash" } else { tool }];
        let family = [WRITERS, READERS].into_iter().find(|family| family.contains(&tool));
        let pattern = pattern.map(|it| if family.is_some() { anchored(it, root, is_denial) } else { it.into() });
        if family.is_some() && pattern.is_some() && root.contains('\\') {
            return Err(format!("rules cannot name {root}, as it has a backslash"));
        }
        // claude puts `_` for a dot in the name of an MCP server or tool.
        if tool.contains('.') {
            spelt.push(text.replacen(tool, &tool.replace('.', "_"), 1));
        }
        let is_head = |family: &&[&str]| family[0] == tool || is_denial && tool == "Write";
        for tool in family.filter(is_head).unwrap_or(&own) {
            let rule = pattern.as_ref().map_or_else(|| (*tool).into(), |pattern| format!("{tool}({pattern})"));
            Rule::parse(&rule).ok_or_else(|| format!("rules cannot name {root}, as its parentheses do not match"))?;
            spelt.push(rule);
        }
    }
    Ok(spelt)
}

/// A bare name such as `.env` is denied at any depth.
fn anchored(pattern: &str, root: &str, is_denial: bool) -> String {
    if pattern.starts_with("//") || pattern.starts_with("~/") {
        return pattern.into();
    }
    let depth = if !pattern.contains('/') && (is_denial || pattern.contains('*')) { "**/" } else { "" };
    format!("/{}", file_path::resolve("", &format!("{root}/{depth}{pattern}")))
}
