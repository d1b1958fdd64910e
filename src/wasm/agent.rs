//! The decisions of an `agent` step, for the shim that calls the AI SDK.

use js_sys::Error;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use crate::host::worker::{Usage, WorkerJob, WorkerOutcome};
use crate::plan::tools;
use crate::worker::agent::{AgentEnd, AgentLimits, AgentSetup};
use crate::worker::protocol::{LaunchContext, Stop};
use crate::worker::resolved_tools::ResolvedTools;

#[wasm_bindgen(js_name = agentSetup)]
pub fn agent_setup(job: Ts<WorkerJob>) -> Result<Ts<AgentSetup>, JsError> {
    Ok(AgentSetup::of(&job.to_rust()?).into_ts()?)
}

#[wasm_bindgen(js_name = allowsAnotherTurn)]
pub fn allows_another_turn(limits: Ts<AgentLimits>, turns: usize, usage: Option<Ts<Usage>>) -> Result<bool, JsError> {
    Ok(limits.to_rust()?.allow_another_turn(turns, usage.map(|it| it.to_rust()).transpose()?.as_ref()))
}

#[wasm_bindgen(js_name = concludeAgent)]
pub fn conclude_agent(
    limits: Ts<AgentLimits>,
    end: Ts<AgentEnd>,
    stop: Option<Ts<Stop>>,
) -> Result<Ts<WorkerOutcome>, JsError> {
    Ok(limits.to_rust()?.conclude(end.to_rust()?, stop.map(|it| it.to_rust()).transpose()?).into_ts()?)
}

/// The MCP servers and tool rules of a model whose tools we run ourselves.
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

    pub fn redact(&self, message: &str) -> String {
        self.0.servers.redact(message)
    }
}
