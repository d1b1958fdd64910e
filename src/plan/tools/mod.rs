//! Allowlists: lists of permission rules such as `Read`, `Bash(npm test:*)` and `mcp__github`.
//!
//! Whatever cannot be shown to fit a rule does not fit it.

mod command;
mod deny;
pub(crate) mod glob;
mod path;

pub use deny::forbids;
pub use path::{Lookup, Place};

use crate::Json;

/// What a strict loop's workers may use when no tools are declared.
pub const STRICT_DEFAULT: [&str; 8] = ["Read", "Grep", "Glob", "Edit", "Write", "Bash", "WebFetch", "WebSearch"];

/// Claude Code's own tools. Some are offered only on some platforms or accounts.
pub const BUILT_IN: &[&str] = &[
    "Read",
    "Grep",
    "Glob",
    "Edit",
    "Write",
    "Bash",
    "WebFetch",
    "WebSearch",
    "Agent",
    "Skill",
    "NotebookEdit",
    "Task",
    "TodoWrite",
    "AskUserQuestion",
    "CronCreate",
    "CronDelete",
    "CronList",
    "EnterPlanMode",
    "EnterWorktree",
    "ExitPlanMode",
    "ExitWorktree",
    "LSP",
    "ListAgents",
    "ListMcpResourcesTool",
    "Monitor",
    "PowerShell",
    "ReadMcpResourceTool",
    "ReportFindings",
    "ScheduleWakeup",
    "SendMessage",
    "TaskCreate",
    "TaskGet",
    "TaskList",
    "TaskOutput",
    "TaskStop",
    "TaskUpdate",
    "ToolSearch",
    "Workflow",
];

#[derive(Clone, Copy)]
pub struct Rule<'a> {
    pub tool: &'a str,
    pub pattern: Option<&'a str>,
}

/// What a tool's patterns are about.
enum Subject {
    Command,
    /// The file in this field of the input.
    File(&'static str),
    /// Everything below the input's `path`.
    Tree,
    Domain,
    /// The text in this field of the input.
    Name(&'static str),
    Unknown,
}

impl<'a> Rule<'a> {
    /// Reads exactly one rule, so text that a worker would read as two rules or as a flag is none.
    pub fn parse(text: &'a str) -> Option<Self> {
        let (tool, pattern) = match text.split_once('(') {
            Some((tool, rest)) => (tool, Some(rest.strip_suffix(')')?)),
            None => (text, None),
        };
        let is_name = tool.starts_with(|c: char| c.is_ascii_alphabetic())
            && tool.chars().all(|c| c.is_ascii_alphanumeric() || "_-.*".contains(c));
        let depth = pattern.unwrap_or_default().chars().try_fold(0usize, |depth, c| match c {
            '(' => Some(depth + 1),
            ')' => depth.checked_sub(1),
            _ => Some(depth),
        });
        let pattern = pattern.filter(|&pattern| pattern != "*");
        (is_name && depth == Some(0)).then_some(Rule { tool: canonical(tool), pattern })
    }

    pub fn is_mcp(&self) -> bool {
        self.tool.starts_with("mcp__")
    }

    /// `Shell` is what `query()` calls `Bash`.
    pub fn is_known(&self) -> bool {
        self.is_mcp() || self.tool == "Shell" || BUILT_IN.contains(&self.tool)
    }

    fn names(&self, tool: &str) -> bool {
        let Some(rest) = self.tool.strip_prefix("mcp__") else { return self.tool == tool };
        let (server, tools) = rest.split_once("__").unwrap_or((rest, "*"));
        let Some(other) = tool.strip_prefix("mcp__") else { return false };
        let (other_server, other_tools) = other.split_once("__").unwrap_or((other, "*"));
        server == other_server && glob::text(tools, other_tools)
    }
}

/// The subagent tool goes by two names.
pub fn canonical(tool: &str) -> &str {
    if tool == "Task" { "Agent" } else { tool }
}

fn subject(tool: &str) -> Subject {
    match tool {
        "Bash" => Subject::Command,
        "Read" | "Edit" | "Write" => Subject::File("file_path"),
        "NotebookEdit" => Subject::File("notebook_path"),
        "Grep" | "Glob" => Subject::Tree,
        "WebFetch" => Subject::Domain,
        "Agent" => Subject::Name("subagent_type"),
        "Skill" => Subject::Name("skill"),
        _ => Subject::Unknown,
    }
}

/// Whether the rules leave a worker no way to change a file.
pub fn only_read(rules: &[String]) -> bool {
    rules.iter().all(|rule| ["Read", "Grep", "Glob", "WebFetch", "WebSearch"].iter().any(|reader| covers(reader, rule)))
}

/// The rules that allow only what both lists allow.
pub fn narrow(wanted: &[String], ceiling: &[String]) -> Vec<String> {
    let mut rules: Vec<String> = Vec::new();
    for (candidates, others) in [(wanted, ceiling), (ceiling, wanted)] {
        for rule in candidates {
            if others.iter().any(|other| covers(other, rule)) && !rules.iter().any(|kept| covers(kept, rule)) {
                rules.push(rule.clone());
            }
        }
    }
    rules
}

/// Whether `wide` allows everything that `narrow` does.
pub fn covers(wide: &str, narrow: &str) -> bool {
    if wide == narrow {
        return true;
    }
    let (Some(wide), Some(narrow)) = (Rule::parse(wide), Rule::parse(narrow)) else { return false };
    wide.names(narrow.tool)
        && match (wide.pattern, narrow.pattern) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(outer), Some(inner)) => match subject(wide.tool) {
                Subject::Command => command::covers(outer, inner),
                Subject::File(_) | Subject::Tree => path::covers(outer, inner),
                Subject::Domain | Subject::Name(_) => glob::text(outer, inner),
                Subject::Unknown => false,
            },
        }
}

/// Whether the rules allow one call of a tool.
pub fn allow(rules: &[String], tool: &str, input: &Json, place: &Place) -> bool {
    let tool = canonical(tool);
    let mut patterns = Vec::new();
    for rule in rules.iter().filter_map(|rule| Rule::parse(rule)).filter(|rule| rule.names(tool)) {
        let Some(pattern) = rule.pattern else { return true };
        patterns.push(pattern);
    }
    let field = |name: &str| input[name].as_str().unwrap_or_default();
    match subject(tool) {
        Subject::Command => command::allow(&patterns, field("command")),
        Subject::File(name) => path::allow(&patterns, field(name), false, place),
        Subject::Tree => {
            let glob = field("pattern");
            let leaves = tool == "Glob" && (glob.contains("..") || glob.starts_with(['/', '~']));
            !leaves && path::allow(&patterns, field("path"), true, place)
        }
        Subject::Domain => host(field("url")).is_some_and(|host| {
            let mut domains = patterns.iter().filter_map(|pattern| pattern.strip_prefix("domain:"));
            domains.any(|domain| glob::text(&domain.to_ascii_lowercase(), &host))
        }),
        Subject::Name(name) => patterns.iter().any(|pattern| glob::text(pattern, field(name))),
        Subject::Unknown => false,
    }
}

/// None for a URL with credentials, escapes or anything else that two parsers might read differently.
fn host(url: &str) -> Option<String> {
    let rest = url.strip_prefix("https://").or_else(|| url.strip_prefix("http://"))?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let (host, port) = authority.split_once(':').unwrap_or((authority, ""));
    let is_plain = host.chars().all(|c| c.is_ascii_alphanumeric() || c == '.' || c == '-')
        && port.chars().all(|c| c.is_ascii_digit());
    is_plain.then(|| host.to_ascii_lowercase())
}
