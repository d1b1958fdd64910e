use super::{Findings, Owner, Problem, Rule, Summary, Written};
use crate::syntax::problem::quote;
use crate::syntax::template::{is_name, is_name_char};

pub const RULE: Rule = Rule {
    code: "invalid-name",
    about: "Error. A step needs a name that a ref can reach: ASCII letters, digits, `-` and `_`.",
};

/// Each fix costs a search of the text.
const MOST_FIXES: usize = 200;

pub fn check(step: Written, source: &str, summary: &Summary, found: &mut Findings) {
    let name = step.name();
    let is_wrong_type = || step.node.get("name").is_some_and(|node| node.text().is_none());
    if is_name(name) || !step.node.is_map() || is_wrong_type() {
        return;
    }
    let span = step.span_of("name");
    let words: Vec<_> = name.split(|c| !is_name_char(c) || c == '-').filter(|word| !word.is_empty()).collect();
    let kebab = words.join("-").to_ascii_lowercase();
    let unreachable = Problem::new(span, "name is not referenceable");
    let problem = match (name, &*kebab) {
        ("", _) => Problem::new(span, "must have a \"name\" field"),
        (_, "") => unreachable.help("use kebab-case, with ASCII letters and digits"),
        _ => {
            // The new name must not take over another's refs, nor leave `{{Run Tests}}` behind as plain text.
            let is_unsafe = summary.origins.contains_key(&*kebab)
                || found.list.len() >= MOST_FIXES
                || source.contains(&["{{", name].concat());
            let help = format!("use kebab-case, such as {}", quote(&kebab));
            unreachable.help(help).fix(span, kebab).fixable_unless(is_unsafe)
        }
    };
    found.error(&RULE, Owner::Step(step).own(problem));
}
