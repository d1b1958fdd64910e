//! What a loop needs, may do and may spend, worked out without running it.

mod calls;
pub mod graph;
pub mod needs;
pub mod permissions;
pub mod survey;

use serde::Serialize;
use tsify::Tsify;

use needs::LoopNeeds;
use survey::{DescribedStep, Plans};

#[derive(Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
pub struct LoopDescription<'a> {
    #[serde(flatten)]
    pub needs: LoopNeeds,
    /// The most workers that one attempt at the run can start. Null if that depends on run-time data.
    #[tsify(type = "number | null")]
    pub max_agent_calls: Option<f64>,
    /// How that comes about, such as `1 + items(review) × 3`.
    pub agent_calls_formula: String,
    pub steps: Vec<DescribedStep<'a>>,
}

impl Plans<'_> {
    pub fn describe(&self) -> LoopDescription<'_> {
        let calls = &self.calls[0];
        let (most, mut formula) = (calls.exact(), calls.to_string());
        let cap = self.plans[0].budget.calls.map(f64::ceil).filter(|cap| most.is_none_or(|most| *cap < most));
        if let Some(cap) = cap {
            formula = format!("min({formula}, budget.calls = {cap})");
        }
        LoopDescription {
            needs: needs::of(self.files),
            max_agent_calls: cap.or(most),
            agent_calls_formula: formula,
            steps: self.survey(),
        }
    }
}
