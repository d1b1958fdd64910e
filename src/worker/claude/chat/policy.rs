//! Which tool calls may run in a chat, and which need approval.
//!
//! A call is checked twice. First claude calls our hook, which gives a [`HookDecision`]. Then, if the call needs
//! approval, claude asks for it: we give it if an allow rule covers the call, and otherwise the approver decides.

use serde::Deserialize;
use tsify::Tsify;

use crate::Json;
use crate::plan::tools::{self, Place, Rule};

/// The tools that claude always has in a chat. An allow rule can add more.
const OFFERED: &str = "Read,Grep,Glob,Edit,Write,NotebookEdit,Bash,WebFetch,WebSearch,Agent,TaskStop";
/// These change nothing, so our hook lets them pass. claude itself asks before one reads outside the working directory.
const HARMLESS: [&str; 6] = ["Read", "Grep", "Glob", "Agent", "TaskStop", "ToolSearch"];
/// These put a question or a plan to the user, so no rule can approve them.
const TO_THE_USER: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

#[derive(Clone, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ChatOptions {
    #[tsify(type = "'default' | 'auto' | 'ask' | 'acceptEdits' | 'bypass'")]
    pub permission_mode: String,
    #[tsify(type = "'agent' | 'plan' | 'ask'")]
    pub agent_mode: String,
    /// Who approves a call that no rule covers: nobody, the caller's `canUseTool`, or `--yes`, which approves all.
    #[tsify(type = "'nobody' | 'caller' | 'yes'")]
    pub approver: String,
    /// The caller's own rules.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// The tools that the caller has approved for the rest of the session. Here `Edit` does not include `Write`.
    pub granted: Vec<String>,
    /// Set for `-p`: the model is asked for a verdict, and tools keep claude's own names.
    pub is_headless: bool,
    /// Added to claude's system prompt.
    pub system: String,
    /// The caller's arguments may resume a session. claude's totals would include its earlier cost, so we ask for that
    /// first.
    pub may_have_spent: bool,
}

pub struct ChatPolicy {
    pub options: ChatOptions,
    /// The caller's allow rules and grants. Each names one tool, and any path in it is absolute.
    pub own: Vec<String>,
    /// The project's allow rules, in the same form.
    pub project: Vec<String>,
}

pub enum HookDecision {
    Deny(&'static str),
    /// claude must ask for approval.
    Ask,
    /// claude decides, and may still ask.
    Pass,
}

impl ChatOptions {
    /// The value for claude's `--permission-mode`.
    pub fn claude_mode(&self) -> &str {
        match &*self.permission_mode {
            _ if self.agent_mode == "plan" => "plan",
            "bypass" => "bypassPermissions",
            "ask" => "default",
            same => same,
        }
    }
}

impl ChatPolicy {
    /// The value for claude's `--tools`.
    pub fn offered(&self) -> String {
        let mut names: Vec<&str> = OFFERED.split(',').collect();
        names.extend(TO_THE_USER.into_iter().filter(|_| self.options.approver == "caller"));
        for Rule { tool, .. } in self.own.iter().chain(&self.project).filter_map(|rule| Rule::parse(rule)) {
            if tools::BUILT_IN.contains(&tool) && !names.contains(&tool) {
                names.push(tool);
            }
        }
        names.join(",")
    }

    /// Deny rules have been checked already.
    pub fn hook_decision(&self, tool: &str, input: &Json, place: &Place) -> HookDecision {
        let (tool, ChatOptions { permission_mode, agent_mode, .. }) = (tools::canonical(tool), &self.options);
        let plans = ["Write(~/.claude/plans/*.md)".into(), "Edit(~/.claude/plans/*.md)".into()];
        let is_plan = agent_mode == "plan" && tools::allow(&plans, tool, input, place);
        // A subagent with `isolation` is not harmless: claude makes a worktree and a branch for it.
        let is_harmless = HARMLESS.contains(&tool) && input["isolation"].is_null();
        if is_harmless || TO_THE_USER.contains(&tool) || is_plan {
            HookDecision::Pass
        } else if agent_mode != "agent" && !matches!(tool, "WebFetch" | "WebSearch") {
            HookDecision::Deny("Denied. In this mode you may only read.")
        } else if matches!(&**permission_mode, "bypass" | "auto")
            || permission_mode == "acceptEdits" && matches!(tool, "Edit" | "Write" | "NotebookEdit")
            || self.covers(tool, input, place) && tool != "Bash"
        {
            HookDecision::Pass
        } else {
            // With `Pass`, claude would run some commands and fetch some sites without asking anyone.
            HookDecision::Ask
        }
    }

    /// Whether an allow rule covers a call. In the permission mode `ask`, only the caller's own rules count.
    pub fn covers(&self, tool: &str, input: &Json, place: &Place) -> bool {
        let project = if self.options.permission_mode == "ask" { &[] } else { &self.project[..] };
        !TO_THE_USER.contains(&tool) && tools::allow(&[&self.own, project].concat(), tool, input, place)
    }
}
