use super::{Field, Findings, Node, Options, Owner, Problem, Rule};
use crate::Json;
use crate::plan::read::{self, Language, Read};
use crate::plan::table::Type;
use crate::syntax::condition::{Comparison, Condition, Expression};
use crate::syntax::scalar::decimal;
use crate::syntax::tree::Entry;

pub const RULE: Rule = Rule {
    code: "invalid-value",
    about: "Error. The field cannot hold this value. An empty `tools:` is one: write `tools: []` to allow no tools.",
};

pub fn check(owner: Owner, field: &Field, node: &Node, source: &str, options: &Options, found: &mut Findings) {
    if node.is_unread() || (node.is_null() && !matches!(field.kind, Type::Tools | Type::Condition | Type::Budget)) {
        return;
    }
    let mut report = |problem: Problem| {
        found
            .error(&RULE, owner.own(Problem { message: format!("\"{}\" {}", field.name, problem.message), ..problem }));
    };
    let require = |holds: bool, wanted| if holds { Ok(()) } else { Err(read::mismatch(node, wanted)) };
    let is_pixels = |text: &str| read::has_ref(text) || decimal(text).is_some_and(f64::is_finite);
    let outcome: Read<()> = match field.kind {
        Type::Text if field.name == "shell" => read::interpreter(node).map(drop),
        Type::Text => read::text(node).map(drop).map_err(|problem| problem.help("put text in quotes").into()),
        Type::Flag => read::flag(node).map(drop),
        Type::Number(unit) => read::quantity(node, unit.widened_if(options.is_distributed), "").map(drop),
        Type::Pixels => require(node.text().is_some_and(is_pixels), "a number"),
        Type::Choice(words) => read::choice(node, words).map(drop),
        Type::Tools => read::tools(node).map(drop),
        Type::Mcp => read::mcp(node).map(drop),
        Type::Expect => return read::expect(node, options.compile).1.into_iter().for_each(report),
        Type::Map if field.name == "env" => {
            let is_variable =
                |entry: &Entry| entry.node.text().is_some() && !entry.key.is_empty() && !entry.key.contains('=');
            require(node.is_map() && node.entries().iter().all(is_variable), "a map of names to text")
        }
        Type::Map => require(node.is_map(), "a map of names to values"),
        Type::Items => require(node.is_list() || node.text().is_some(), "a list or text"),
        Type::Steps => require(node.is_list(), "a list of steps"),
        Type::Condition => read::condition(node, source).and_then(|condition| patterns(&condition, node, options)),
        Type::Script => read::script(owner.node(), node, source).map(drop),
        Type::Budget => read::budget(node).map(drop),
        Type::Any => Ok(()),
    };
    if let Err(problem) = outcome {
        report(*problem);
    }
}

fn patterns(condition: &Condition, node: &Node, options: &Options) -> Read<()> {
    let mut why = None;
    condition.expression.walk(&mut |part| {
        if let Expression::Compare(_, Comparison::Matches, right) = part
            && let Expression::Literal(Json::String(pattern)) = &**right
        {
            why = why.take().or((options.compile)(Language::Regex, pattern));
        }
    });
    why.map_or(Ok(()), |why| Err(Problem::new(node.span, format!("has an invalid regular expression ({why})")).into()))
}
