use std::cell::{Cell, RefCell};

use crate::worker::job::Usage;

/// A run's totals. The calls that its JS steps make share it.
#[derive(Default)]
pub struct Ledger {
    usage: RefCell<Usage>,
    failed_items: Cell<u32>,
}

impl Ledger {
    pub fn charge(&self, usage: &Usage) {
        let mut total = self.usage.borrow_mut();
        total.cost_usd += usage.cost_usd;
        total.input_tokens += usage.input_tokens;
        total.output_tokens += usage.output_tokens;
        total.cache_read_tokens += usage.cache_read_tokens;
        total.cache_creation_tokens += usage.cache_creation_tokens;
    }

    pub fn usage(&self) -> Usage {
        self.usage.borrow().clone()
    }

    pub fn count_failed_item(&self) {
        self.failed_items.set(self.failed_items.get().saturating_add(1));
    }

    /// The items that failed under `continueOnError`.
    pub fn failed_items(&self) -> u32 {
        self.failed_items.get()
    }
}
