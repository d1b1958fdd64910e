//! The servers, tools and answer of an agent whose tools we run ourselves.

use js_sys::Error;
use tsify::Ts;
use wasm_bindgen::prelude::*;

use crate::host::worker::{Role, WorkerJob};
use crate::plan::tools;
use crate::worker::protocol::LaunchContext;
use crate::worker::replies::Replies;
use crate::worker::resolved_tools::ResolvedTools;

/// An agent's answer, given the text of each of its model calls.
#[wasm_bindgen(js_name = agentAnswer)]
pub fn agent_answer(texts: Vec<String>) -> String {
    let mut replies = Replies::new(Role::Assistant);
    for text in texts {
        replies.begin();
        replies.text(&text);
    }
    replies.conclude("the agent").text
}

#[wasm_bindgen]
pub struct AgentTools(ResolvedTools);

#[wasm_bindgen]
impl AgentTools {
    #[wasm_bindgen(constructor)]
    pub fn new(job: Ts<WorkerJob>, context: Ts<LaunchContext>) -> Result<AgentTools, JsValue> {
        let (job, context) = (job.to_rust().map_err(JsError::from)?, context.to_rust().map_err(JsError::from)?);
        Ok(Self(ResolvedTools::of(&job, &context).map_err(|refusal| Error::new(&refusal))?))
    }

    /// The servers to connect to, as the text of an MCP config file.
    pub fn config(&self) -> String {
        self.0.servers.config()
    }

    /// A rule may spell the tool's name as its server does, or as the model sees it.
    pub fn allows(&self, written: &str, safe: &str) -> bool {
        let covers = |rule: &str| tools::covers(rule, written) || tools::covers(rule, safe);
        self.0.rules.as_ref().is_none_or(|rules| rules.iter().any(|rule| covers(rule)))
            && !self.0.project_rules.deny.iter().any(|rule| covers(rule.split('(').next().unwrap_or(rule)))
    }

    /// Whether a project denies anything.
    #[wasm_bindgen(js_name = hasDenials)]
    pub fn has_denials(&self) -> bool {
        !self.0.project_rules.deny.is_empty()
    }

    pub fn redact(&self, message: &str) -> String {
        self.0.servers.redact(message)
    }
}
