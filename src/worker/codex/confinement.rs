//! Codex has no allowlist. It has a sandbox and switches for whole tools, which we set from the list.

use crate::Json;
use crate::plan::tools::Rule;

/// Features that let Codex act, and that no tool rule can allow.
const ALWAYS_OFF: [&str; 10] = [
    "apps",
    "plugins",
    "hooks",
    "browser_use",
    "browser_use_external",
    "computer_use",
    "image_generation",
    "goals",
    "tool_suggest",
    "skill_mcp_dependency_install",
];

#[derive(Debug)]
pub struct Confinement {
    pub sandbox: &'static str,
    /// Values for `-c`, by key.
    pub config: serde_json::Map<String, Json>,
    /// It may read files, but has no shell to read them with.
    pub cannot_read: bool,
}

impl Confinement {
    /// The rules name whole tools only.
    pub fn of(rules: Option<&[String]>) -> Self {
        let mut config = serde_json::Map::new();
        let mut set = |key: &str, value: Json| config.insert(key.into(), value);
        set("approval_policy", "never".into());
        set("features.unbounded_connection_retries", false.into());
        let Some(rules) = rules else { return Self { sandbox: "danger-full-access", config, cannot_read: false } };

        let allows =
            |tools: &[&str]| rules.iter().filter_map(|rule| Rule::parse(rule)).any(|rule| tools.contains(&rule.tool));
        let switches = [
            ("shell_tool", "Bash"),
            ("unified_exec", "Bash"),
            ("view_image", "Read"),
            ("multi_agent", "Agent"),
            ("multi_agent_v2", "Agent"),
        ];
        let off = switches.into_iter().filter(|(_, tool)| !allows(&[tool])).map(|(feature, _)| feature);
        for feature in off.chain(ALWAYS_OFF) {
            set(&format!("features.{feature}"), false.into());
        }
        if !allows(&["Agent"]) {
            set("agents.enabled", false.into());
        }
        if !allows(&["WebSearch"]) {
            set("web_search", "disabled".into());
        }
        let sandbox = if allows(&["Edit", "Write"]) { "workspace-write" } else { "read-only" };
        Self { sandbox, config, cannot_read: allows(&["Read", "Grep", "Glob"]) && !allows(&["Bash"]) }
    }
}
