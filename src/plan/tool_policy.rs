//! Which tools a worker gets, by where its step stands.

use super::tools::{STRICT_DEFAULT, narrow};
use super::{Mode, Plan};

#[derive(Clone, Debug, Default)]
pub struct ToolPolicy {
    /// What a step with no `tools` of its own asks for.
    default: Option<Vec<String>>,
    /// The most that any step may have, whatever it asks for.
    ceiling: Option<Vec<String>>,
    /// Whether an author listed tools, here or further out. The strict default is not such a list.
    pub declared: bool,
}

impl ToolPolicy {
    /// A file never has more than the step that calls it.
    pub fn enter_file(&self, plan: &Plan) -> Self {
        let strict = || (plan.mode == Mode::Strict).then(|| STRICT_DEFAULT.map(String::from).to_vec());
        Self {
            default: plan.workers.tools.clone().or_else(strict),
            ceiling: self.tools(None),
            declared: self.declared || plan.workers.tools.is_some(),
        }
    }

    /// For the steps inside a subloop, `each` or `parallel`.
    pub fn enter_group(&self, tools: Option<&[String]>) -> Self {
        match tools {
            None => self.clone(),
            Some(_) => Self { default: None, ceiling: self.tools(tools), declared: true },
        }
    }

    /// The allowlist of a step that asks for `own`. With none, the worker is not confined.
    pub fn tools(&self, own: Option<&[String]>) -> Option<Vec<String>> {
        match (own.or(self.default.as_deref()), self.ceiling.as_deref()) {
            (Some(wanted), Some(ceiling)) => Some(narrow(wanted, ceiling)),
            (wanted, ceiling) => wanted.or(ceiling).map(<[String]>::to_vec),
        }
    }

    pub fn has_ceiling(&self) -> bool {
        self.ceiling.is_some()
    }
}
