use serde::Serialize;
use tsify::Tsify;

use crate::syntax::problem::Problem;

/// A kind of problem, with its entry in the manual.
#[derive(Debug)]
pub struct Rule {
    pub code: &'static str,
    pub about: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Tsify)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Debug)]
pub struct Diagnostic {
    /// An index into [`crate::plan::files::Files::list`].
    pub file: usize,
    pub code: &'static str,
    pub severity: Severity,
    pub problem: Problem,
}

impl Severity {
    pub fn error_if(is_error: bool) -> Self {
        if is_error { Self::Error } else { Self::Warning }
    }
}

/// Where rules put what they find.
#[derive(Default)]
pub struct Findings {
    /// The file that is being checked.
    pub file: usize,
    pub list: Vec<Diagnostic>,
}

impl Findings {
    pub fn add(&mut self, rule: &Rule, severity: Severity, problem: Problem) {
        self.list.push(Diagnostic { file: self.file, code: rule.code, severity, problem });
    }

    pub fn error(&mut self, rule: &Rule, problem: Problem) {
        self.add(rule, Severity::Error, problem);
    }

    pub fn warn(&mut self, rule: &Rule, problem: Problem) {
        self.add(rule, Severity::Warning, problem);
    }
}
