use super::{Findings, Node, Problem, Rule};
use crate::plan::{read, tools};
use crate::syntax::problem::{nearest, quote};

pub const RULE: Rule = Rule {
    code: "unknown-tool",
    about: "Warning. A rule in `tools` names neither a tool of Claude Code nor an MCP server (`mcp__NAME`), so it allows \
            nothing. Names are case-sensitive. If the tool is newer than loop-sdk, silence this.",
};

/// What other agents call some of them.
const OTHER_NAMES: [(&str, &str); 4] =
    [("shell", "Bash"), ("fetch", "WebFetch"), ("multiedit", "Edit"), ("ls", "Glob")];

pub fn check(owner: &Node, source: &str, found: &mut Findings) {
    let Some(list) = owner.get("tools") else { return };
    let known = || tools::BUILT_IN.iter().copied();
    list.scalars(&mut |item| {
        let (mut rest, rules) = (item.span, read::tools(item).unwrap_or_default());
        for rule in &rules {
            let name = rule.split_once('(').map_or(&**rule, |(name, _)| name);
            let place = rest.narrow(rule, source);
            rest.start = place.end;
            if name.starts_with("mcp__") || known().any(|tool| tool == name) {
                continue;
            }
            let other = OTHER_NAMES.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
            let mut problem = Problem::new(place.narrow(name, source), format!("unknown tool {}", quote(name)))
                .help(format!("the usual tools are {}", tools::STRICT_DEFAULT.join(", ")))
                .suggest(other.map(|(_, tool)| *tool).or_else(|| nearest(name, &mut known())));
            problem.fix.take_if(|fix| fix.span.text(source) != name);
            found.warn(&RULE, problem);
        }
    });
}
