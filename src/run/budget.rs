//! A run's account: what it has spent, and what its running workers may still spend.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::task::{Poll, Waker};

use crate::host::worker::{Share, Usage};
use crate::plan::Budget;

/// Less than this is no share at all, and rounding leaves such crumbs.
const CRUMB: f64 = 1e-9;

/// A resume starts from what earlier attempts spent.
#[derive(Default)]
pub struct Ledger {
    usage: RefCell<Usage>,
    /// It has turned a worker away, or stopped one.
    pub(super) has_refused: Cell<bool>,
    budget: Cell<Budget>,
    calls: Cell<u32>,
    /// Dollars and tokens: charged for workers that died without reporting, and set aside for those that run now.
    presumed: Cell<[f64; 2]>,
    reserved: Cell<[f64; 2]>,
    running: Cell<usize>,
    waiting: RefCell<Vec<Waker>>,
}

impl Ledger {
    pub fn budget(&self) -> Budget {
        self.budget.get()
    }

    pub fn tighten(&self, budget: Budget) {
        self.budget.set(self.budget().least(budget));
    }

    /// Waits until a worker may start, and sets its share aside. `lanes` is how many may run at once.
    /// The error says which budget is spent. Follow success with [`Ledger::settle`].
    pub async fn reserve(&self, lanes: usize) -> Result<Share, String> {
        let free = || [0, 1].map(|at| self.left()[at].map(|left| left - self.reserved.get()[at]));
        self.until(&|| self.spent().is_some() || free().iter().flatten().all(|free| *free > CRUMB)).await;
        if let Some(spent) = self.spent() {
            return Err(spent);
        }
        let calls_left = self.budget().calls.map(|calls| calls - f64::from(self.calls.get()));
        if calls_left.is_some_and(|left| left < 1.0) {
            // The failure will abort the workers that had the last calls, so they finish first.
            self.until(&|| self.running.get() == 0).await;
            return Err(format!("the budget of {} calls is spent", self.budget().calls.unwrap_or_default()));
        }
        let idle = lanes.saturating_sub(self.running.get()).max(1) as f64;
        // Where more calls are planned, half is held back for them, or one crash would be charged the whole budget.
        let ways = calls_left.map_or(idle, |left| left.min(2.0 * idle));
        let [usd, tokens] = free().map(|free| free.map(|free| free / ways));
        let share = Share { usd, tokens };
        self.reserved.set(add(self.reserved.get(), share, 1.0));
        self.running.set(self.running.get() + 1);
        self.calls.set(self.calls.get() + 1);
        Ok(share)
    }

    /// A worker that does not say what it used is charged all that it was allowed.
    pub fn settle(&self, reserved: Share, allowed: Share, usage: Option<&Usage>) {
        self.running.set(self.running.get() - 1);
        self.reserved.set(if self.running.get() == 0 { [0.0; 2] } else { add(self.reserved.get(), reserved, -1.0) });
        self.charge(allowed, usage);
        self.waiting.take().into_iter().for_each(Waker::wake);
    }

    /// Counts a call that an earlier attempt made.
    pub fn recall(&self, allowed: Share, usage: Option<&Usage>) {
        self.calls.set(self.calls.get() + 1);
        self.charge(allowed, usage);
    }

    fn charge(&self, allowed: Share, usage: Option<&Usage>) {
        let Some(usage) = usage else { return self.presumed.set(add(self.presumed.get(), allowed, 1.0)) };
        let mut total = self.usage.borrow_mut();
        total.cost_usd += usage.cost_usd;
        total.input_tokens += usage.input_tokens;
        total.output_tokens += usage.output_tokens;
        total.cache_read_tokens += usage.cache_read_tokens;
        total.cache_creation_tokens += usage.cache_creation_tokens;
    }

    /// Says so if the dollars or the tokens are gone.
    pub fn spent(&self) -> Option<String> {
        let ([usd, tokens], budget) = (self.left().map(|left| left.is_some_and(|left| left <= CRUMB)), self.budget());
        let dollars = budget.usd.filter(|_| usd).map(|usd| format!("${usd}"));
        let what = dollars.or(budget.tokens.filter(|_| tokens).map(|tokens| format!("{tokens} tokens")))?;
        let note = if self.presumed.get() == [0.0; 2] {
            ""
        } else {
            ", counting the share of a worker that died without reporting"
        };
        Some(format!("the budget of {what} is spent{note}"))
    }

    /// Waits for something that only a worker's end can bring about.
    pub async fn until(&self, holds: &dyn Fn() -> bool) {
        poll_fn(|context| {
            if holds() {
                return Poll::Ready(());
            }
            let mut waiting = self.waiting.borrow_mut();
            if !waiting.iter().any(|waker| waker.will_wake(context.waker())) {
                waiting.push(context.waker().clone());
            }
            Poll::Pending
        })
        .await;
    }

    fn left(&self) -> [Option<f64>; 2] {
        let (budget, usage, [usd, tokens]) = (self.budget(), self.usage.borrow(), self.presumed.get());
        [budget.usd.map(|most| most - usage.cost_usd - usd), budget.tokens.map(|most| most - usage.tokens() - tokens)]
    }

    pub fn usage(&self) -> Usage {
        self.usage.borrow().clone()
    }
}

fn add([usd, tokens]: [f64; 2], share: Share, times: f64) -> [f64; 2] {
    [usd + times * share.usd.unwrap_or_default(), tokens + times * share.tokens.unwrap_or_default()]
}
