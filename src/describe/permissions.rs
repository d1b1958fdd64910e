//! What one worker may really do, after the front matter, the mode and every caller have had their say.

use serde::Serialize;
use tsify::Tsify;

use crate::Json;
use crate::plan::access::{self, Access};
use crate::plan::tool_policy::ToolPolicy;
use crate::plan::tools::covers;
use crate::plan::worker::Worker;
use crate::plan::{File, Prompt};
use crate::syntax::template::Template;

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct Permissions {
    pub kind: Worker,
    pub model: Option<String>,
    /// Null if it has no allowlist, and so runs with permissions skipped.
    pub tools: Option<Vec<String>>,
    /// Null for the run's scratch directory.
    pub workdir: Option<String>,
    /// Whether the workdir stands for its place in a git worktree.
    pub worktree: bool,
    /// The names of its MCP servers.
    pub mcp: Vec<String>,
    /// Whether it can drive the loop's browser.
    pub browser: bool,
    /// A judge that gets no tools at all, unless workers have left files in the scratch directory.
    pub text_only: bool,
    /// All of that in words.
    pub summary: String,
}

impl Permissions {
    pub fn of(file: &File, policy: &ToolPolicy, prompt: &Prompt, is_judge: bool, has_browser: bool) -> Self {
        let Access { mut tools, mcp, browser } = Access::of(file, policy, prompt);
        let model = access::model(file, prompt).map(Template::to_string);
        let worktree = file.worktree().is_some();
        let workdir = access::workdir(file, prompt.settings.workdir.as_ref()).map(Template::to_string);
        let (workdir, browser) = (workdir.or(worktree.then(|| ".".into())), browser && has_browser);
        let has_subject = workdir.is_some() || mcp.is_some() || browser || access::has_subject(file, policy, prompt);
        let mcp: Vec<String> = match mcp {
            Some(Json::Array(names)) => names.iter().filter_map(Json::as_str).map(String::from).collect(),
            Some(Json::Object(servers)) => servers.keys().cloned().collect(),
            _ => Vec::new(),
        };
        if prompt.worker.has_only_mcp(model.as_deref()) {
            let rules = tools.get_or_insert_with(|| mcp.iter().map(|name| format!("mcp__{name}")).collect());
            rules.retain(|rule| rule.starts_with("mcp__"));
        }
        let (kind, text_only, summary) = (prompt.worker, is_judge && !has_subject, String::new());
        let it = Self { kind, model, tools, workdir, worktree, mcp, browser, text_only, summary };
        Self { summary: it.in_words(), ..it }
    }

    pub fn is_unconfined(&self) -> bool {
        self.tools.is_none() && !self.text_only
    }

    /// Whether it has some use of one of these tools.
    pub fn has_any(&self, wanted: &[&str]) -> bool {
        let is_wanted = |rule: &String| wanted.iter().any(|tool| covers(tool, rule));
        !self.text_only && self.tools.as_ref().is_none_or(|rules| rules.iter().any(is_wanted))
    }

    fn in_words(&self) -> String {
        let mut words = match self.tools.as_deref() {
            None => "every tool, with permissions skipped".into(),
            Some([]) => "no tools".into(),
            Some(rules) => rules.join(", "),
        };
        if self.text_only {
            return format!("no tools; if workers leave files in the scratch directory, {words}");
        }
        if !self.mcp.is_empty() {
            words += &format!("; MCP: {}", self.mcp.join(", "));
        }
        if self.browser {
            words += "; the browser";
        }
        let place = self.workdir.as_deref().unwrap_or("the scratch directory");
        format!("{words}; in {place}{}", if self.worktree { " of the worktree" } else { "" })
    }
}
