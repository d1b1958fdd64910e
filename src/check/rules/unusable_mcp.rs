use super::{Document, Findings, Node, Problem, Rule, walk};
use crate::plan::{Mode, read, tools};
use crate::syntax::problem::quote;
use crate::syntax::template::is_name_char;

pub const RULE: Rule = Rule {
    code: "unusable-mcp",
    about: "Warning. An MCP server is attached to a step whose allowlist has no rule for it, so every call to it would \
            be denied. Add `mcp__NAME` to `tools`.",
};

pub fn check(document: &Document, custom_actions: &[String], found: &mut Findings) {
    let meta = &document.meta;
    let allowlist = |map: &Node| read::tools(map.get("tools")?).ok();
    let strict = || (Mode::of(meta) == Mode::Strict).then(|| tools::STRICT_DEFAULT.map(String::from).to_vec());
    let default = allowlist(meta).or_else(strict);
    let shared = meta.get("mcp");
    let mut has_checked_defaults = false;
    walk(&document.steps, 0, custom_actions, &mut |step| {
        let is_worker = step.worker().is_some();
        let Some(servers) = step.node.get("mcp").or(shared).filter(|_| is_worker) else { return };
        let own = allowlist(step.node);
        // The front matter's servers under its own allowlist are one problem, however many steps share them.
        if own.is_none() && step.node.get("mcp").is_none() && std::mem::replace(&mut has_checked_defaults, true) {
            return;
        }
        let Some(rules) = own.as_ref().or(default.as_ref()) else { return };
        for (name, span) in read::mcp(servers).unwrap_or_default() {
            let wanted = format!("mcp__{}", name.replace(|c| !is_name_char(c), "_"));
            if !rules.iter().any(|rule| tools::covers(rule, &wanted) || tools::covers(&wanted, rule)) {
                let message = format!("{}: no rule allows the MCP server {}", step.label(), quote(name));
                let place = step.node.get("tools").map_or(span, |list| list.span);
                found.warn(&RULE, Problem::new(place, message).help(format!("add {} to \"tools\"", quote(&wanted))));
            }
        }
    });
}
