use super::{Field, Findings, Owner, Problem, Rule, table, written};
use crate::check::Severity;
use crate::syntax::problem::{edits, quote};
use crate::syntax::tree::Entry;

pub const RULE: Rule = Rule {
    code: "unknown-field",
    about: "Warning. Nothing reads this field. It is an error if it looks like a misspelling of a field that sets a \
            limit, such as `tools`, `mode`, `maxSteps`, `expect` or `worktree`. A custom action's fields are its own.",
};

/// What Claude Code calls two of the limits.
const OTHER_NAMES: [(&str, &str); 2] = [("allowedTools", "tools"), ("maxTurns", "maxSteps")];

pub fn check(owner: Owner, entry: &Entry, found: &mut Findings) {
    if matches!(owner, Owner::Step(step) if step.builtin.is_none()) {
        return;
    }
    let key = &*entry.key;
    let problem = owner.own(Problem::new(entry.key_span, format!("unknown field {}", quote(key))));
    let is_elsewhere = match owner {
        Owner::Step(_) => written::find(&[table::FRONT_MATTER], key).map(|_| "the front matter"),
        Owner::FrontMatter(_) => table::step_fields().find(|field| field.name == key).map(|_| "a step"),
    };
    match (is_elsewhere, meant(key, &owner.tables())) {
        (Some(place), _) => found.warn(&RULE, problem.help(format!("it has no effect here; set it in {place}"))),
        (None, Some(field)) => {
            let is_taken = owner.node().entries().iter().any(|other| other.key == field.name);
            let problem = problem.suggest(Some(field.name)).fixable_unless(is_taken);
            found.add(&RULE, Severity::error_if(field.limits), problem);
        }
        (None, None) => found.warn(&RULE, problem),
    }
}

/// The field that `key` is a slip for. Of two that are as close, the one that sets a limit.
fn meant(key: &str, tables: &[&'static [Field]]) -> Option<&'static Field> {
    let other_name = OTHER_NAMES.iter().find(|(other, _)| edits(key, other).is_some());
    let key = other_name.map_or(key, |(_, name)| name);
    let same_start = |name: &str| key.get(..1).is_some_and(|first| first.eq_ignore_ascii_case(&name[..1]));
    // Short words are close to too many others: `id` is no slip for `if`, nor `code` for `mode`.
    let is_slip = |name: &str, edits: usize| match name.len() {
        ..=2 => edits == 0,
        3..=4 => edits <= usize::from(same_start(name)),
        5 => edits <= 1 + usize::from(same_start(name) && key.len() > 5),
        _ => true,
    };
    let fields = tables.iter().copied().flatten();
    let close = fields.filter_map(|field| Some((edits(key, field.name).filter(|n| is_slip(field.name, *n))?, field)));
    close.min_by_key(|(edits, field)| (*edits, !field.limits)).map(|(_, field)| field)
}
