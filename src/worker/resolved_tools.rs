//! The tools, MCP servers and project rules of one job, held to what its worker can enforce.

use super::mcp::Servers;
use super::project_rules::ProjectRules;
use super::protocol::LaunchContext;
use super::sandbox;
use crate::Json;
use crate::host::worker::WorkerJob;
use crate::plan::tools::{self, Rule};
use crate::plan::worker::{Enforcement, Worker, actions_where};
use crate::syntax::problem::quote;

/// What a worker gets to work with, the session's browser included.
pub struct ResolvedTools {
    /// The allowlist. Without one, the worker skips permissions.
    pub rules: Option<Vec<String>>,
    pub servers: Servers,
    pub project_rules: ProjectRules,
}

impl ResolvedTools {
    /// Fails for a model or a rule that a worker would read as something else, and for a rule that it cannot enforce.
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
        Self { rules, servers, project_rules: ProjectRules::of(&context.projects)? }.enforceable_by(job.worker)
    }

    fn enforceable_by(mut self, worker: Worker) -> Result<Self, String> {
        let (name, deny) = (worker.name(), &self.project_rules.deny);
        match worker.spec().enforcement {
            // An API model is offered only the tools that the rules allow. A provider's program is checked as itself.
            Enforcement::EachCall | Enforcement::ByProvider => {}
            Enforcement::WholeTools => {
                // A tool that is denied whole can be switched off. Any other deny rule must not be able to apply.
                if let Some(rules) = &mut self.rules {
                    rules.retain(|rule| !deny.iter().any(|denied| tools::covers(denied, rule)));
                }
                if let Some(rule) = self.project_rules.unenforceable(self.rules.as_deref()) {
                    return Err(format!(
                        "{name} cannot enforce the project's deny rule {}. Give the step \"tools\" that it cannot \
                         apply to, or use {}",
                        quote(rule),
                        actions_where(|other| other.enforcement == Enforcement::EachCall)
                    ));
                }
            }
            Enforcement::OwnSettings if deny.is_empty() => {}
            Enforcement::OwnSettings => return Err(format!("{name} cannot enforce the project's deny rules")),
        }
        worker.check_allowlist(self.rules.as_deref().unwrap_or_default())?;
        Ok(self)
    }
}
