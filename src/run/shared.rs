use super::Ledger;
use super::failed_items::FailedItems;
use super::flow::FailedSkills;
use super::origins::Origins;
use super::warnings::Warnings;
use super::worktree::WorktreeState;

/// What all calls into the scheduler share if they belong to one run: the run itself, and what its JS steps call.
#[derive(Default)]
pub struct Shared {
    pub ledger: Ledger,
    pub failed_items: FailedItems,
    pub warnings: Warnings,
    pub worktrees: WorktreeState,
    pub(super) failed_skills: FailedSkills,
    pub(super) origins: Origins,
}
