use super::mcp::Servers;
use super::project_rules::ProjectRules;
use super::protocol::LaunchContext;
use super::sandbox;
use crate::Json;
use crate::host::worker::WorkerJob;
use crate::plan::tools::{self, Rule};
use crate::syntax::problem::quote;

/// What a worker gets to work with, the session's browser included.
pub struct ResolvedTools {
    /// None skips permissions.
    pub rules: Option<Vec<String>>,
    pub servers: Servers,
    pub project_rules: ProjectRules,
}

impl ResolvedTools {
    /// Fails for a model or a rule that a worker would read as something else.
    pub fn of(job: &WorkerJob, context: &LaunchContext) -> Result<Self, String> {
        if let Some(model) = job.model.as_ref().filter(|model| model.starts_with('-')) {
            return Err(format!("{} is not the name of a model", quote(model)));
        }
        if let Some(rule) = job.tools.iter().flatten().find(|rule| Rule::parse(rule).is_none()) {
            return Err(format!("{} is not a tool rule, such as Read, Bash(npm test:*) or mcp__github", quote(rule)));
        }
        let mut servers = Servers::of(&context.mcp_servers);
        let mut rules = if context.sandbox { Some(sandbox::allowlist(job.tools.clone())) } else { job.tools.clone() };
        if let Some(url) = context.browser_url.as_deref().filter(|_| job.browser) {
            servers.add("browser", &Json::from_iter([("url", url)]));
            // A list that picks among the browser's tools is left as it is.
            if let Some(rules) =
                rules.as_mut().filter(|rules| !rules.iter().any(|it| tools::covers("mcp__browser", it)))
            {
                rules.push("mcp__browser".into());
            }
        }
        Ok(Self { rules, servers, project_rules: ProjectRules::of(&context.projects)? })
    }

    /// For a worker that cannot be asked about each call. It loses the tools that are denied whole, and any other
    /// deny rule that could apply refuses it.
    pub fn without_denied(mut self, worker: &str) -> Result<Self, String> {
        if let Some(rules) = &mut self.rules {
            rules.retain(|rule| !self.project_rules.deny.iter().any(|denied| tools::covers(denied, rule)));
        }
        match self.project_rules.unenforceable(self.rules.as_deref()) {
            Some(rule) => Err(format!(
                "{worker} cannot enforce the project's deny rule {}. Give the step \"tools\" that it cannot apply to, or use claudeCli",
                quote(rule)
            )),
            None => Ok(self),
        }
    }
}
