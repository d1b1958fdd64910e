use super::Plan;

/// A loop file that is being run or described, with the files that called it.
pub struct File<'a> {
    pub plan: &'a Plan,
    pub path: Option<&'a str>,
    pub caller: Option<&'a File<'a>>,
    /// Whether it or a caller may ask how a step ended.
    pub reads_endings: bool,
}

impl<'a> File<'a> {
    pub fn new(plan: &'a Plan, path: Option<&'a str>, caller: Option<&'a File<'a>>) -> Self {
        Self {
            plan,
            path,
            caller,
            reads_endings: plan.reads_endings || caller.is_some_and(|caller| caller.reads_endings),
        }
    }

    /// The outermost file that asks for a worktree, of this one and its callers.
    pub fn worktree(&self) -> Option<&Self> {
        self.caller.and_then(Self::worktree).or(self.plan.worktree.then_some(self))
    }
}
