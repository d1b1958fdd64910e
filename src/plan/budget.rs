use serde::Deserialize;
use tsify::Tsify;

/// The most that a run may spend, over all its workers and resumes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Tsify)]
pub struct Budget {
    #[tsify(optional)]
    pub usd: Option<f64>,
    /// Cache reads do not count.
    #[tsify(optional)]
    pub tokens: Option<f64>,
    /// How many workers may start.
    #[tsify(optional)]
    pub calls: Option<f64>,
}

impl Budget {
    /// The tighter of each limit.
    pub fn least(self, other: Self) -> Self {
        let least = |a: Option<f64>, b| a.into_iter().chain(b).reduce(f64::min);
        Self {
            usd: least(self.usd, other.usd),
            tokens: least(self.tokens, other.tokens),
            calls: least(self.calls, other.calls),
        }
    }

    /// Then it is no limit on a worker that reports no cost.
    pub fn counts_only_dollars(self) -> bool {
        self.usd.is_some() && self.tokens.is_none() && self.calls.is_none()
    }
}
