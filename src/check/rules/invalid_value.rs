use super::{Field, Findings, Node, Options, Owner, Problem, Rule};
use crate::plan::read::{self, Read};
use crate::plan::table::Type;

pub const RULE: Rule = Rule {
    code: "invalid-value",
    about: "Error. The field cannot hold this value. An empty `tools:` is one: write `tools: []` to allow no tools.",
};

pub fn check(owner: Owner, field: &Field, node: &Node, options: &Options, found: &mut Findings) {
    if node.is_unread() || (node.is_null() && field.kind != Type::Tools) {
        return;
    }
    let mut report = |problem: Problem| {
        found
            .error(&RULE, owner.own(Problem { message: format!("\"{}\" {}", field.name, problem.message), ..problem }));
    };
    let require = |holds: bool, wanted| if holds { Ok(()) } else { Err(read::mismatch(node, wanted)) };
    let is_pixels = |text: &str| read::has_ref(text) || text.parse().is_ok_and(f64::is_finite);
    let outcome: Read<()> = match field.kind {
        Type::Text => read::text(node).map(drop).map_err(|problem| problem.help("put text in quotes").into()),
        Type::Flag => read::flag(node).map(drop),
        Type::Number(unit) => read::quantity(node, unit, "").map(drop),
        Type::Pixels => require(node.text().is_some_and(is_pixels), "a number"),
        Type::Choice(words) => read::choice(node, words).map(drop),
        Type::Tools => read::tools(node).map(drop),
        Type::Mcp => read::mcp(node).map(drop),
        Type::Expect => return read::expect(node, options.regex_error).1.into_iter().for_each(report),
        Type::Map => require(node.is_map(), "a map of names to values"),
        Type::Items => require(node.is_list() || node.text().is_some(), "a list or text"),
        Type::Steps => require(node.is_list(), "a list of steps"),
        Type::Any => Ok(()),
    };
    if let Err(problem) = outcome {
        report(*problem);
    }
}
