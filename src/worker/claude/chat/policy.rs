//! What claude may do in a conversation, and when the caller is asked.

use serde::Deserialize;
use tsify::Tsify;

use crate::Json;
use crate::plan::tools::{self, Place, Rule};

/// What a conversation is offered, besides the tools that its rules name.
const OFFERED: &str = "Read,Grep,Glob,Edit,Write,NotebookEdit,Bash,WebFetch,WebSearch,Agent,TaskStop";
/// They change nothing. claude itself asks before one reads outside the working directory.
const HARMLESS: [&str; 6] = ["Read", "Grep", "Glob", "Agent", "TaskStop", "ToolSearch"];
const TO_THE_USER: [&str; 2] = ["AskUserQuestion", "ExitPlanMode"];

#[derive(Clone, Deserialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct ChatOptions {
    #[tsify(type = "'default' | 'auto' | 'ask' | 'acceptEdits' | 'bypass'")]
    pub permission_mode: String,
    #[tsify(type = "'agent' | 'plan' | 'ask'")]
    pub agent_mode: String,
    /// Who decides what the mode and the rules leave open.
    #[tsify(type = "'nobody' | 'caller' | 'yes'")]
    pub approver: String,
    /// The caller's own rules.
    pub allow: Vec<String>,
    pub deny: Vec<String>,
    /// The tools that the caller has allowed for the session. Unlike in a rule, `Edit` is only that tool.
    pub granted: Vec<String>,
    /// One unattended prompt: it is asked for a verdict, and its tools keep claude's names.
    pub is_headless: bool,
    pub system: String,
    /// The caller's own arguments may name a session to go on with.
    pub may_have_spent: bool,
}

pub struct ChatPolicy {
    pub options: ChatOptions,
    /// The allow rules of the caller and of the project, spelt out.
    pub own: Vec<String>,
    pub project: Vec<String>,
}

pub enum HookDecision {
    Deny(&'static str),
    Ask,
    /// claude decides, and may still ask.
    Pass,
}

impl ChatOptions {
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

    /// For a call that no deny rule forbids.
    pub fn hook_decision(&self, tool: &str, input: &Json, place: &Place) -> HookDecision {
        let (tool, ChatOptions { permission_mode, agent_mode, .. }) = (tools::canonical(tool), &self.options);
        let plans = ["Write(~/.claude/plans/*.md)".into(), "Edit(~/.claude/plans/*.md)".into()];
        let is_plan = agent_mode == "plan" && tools::allow(&plans, tool, input, place);
        // A subagent with `isolation` gets a new worktree and branch.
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
            // Left to itself, claude would run some commands and fetch some sites unasked.
            HookDecision::Ask
        }
    }

    /// In the mode `ask`, a project's rules do not speak for the caller.
    pub fn covers(&self, tool: &str, input: &Json, place: &Place) -> bool {
        let project = if self.options.permission_mode == "ask" { &[] } else { &self.project[..] };
        !TO_THE_USER.contains(&tool) && tools::allow(&[&self.own, project].concat(), tool, input, place)
    }
}
