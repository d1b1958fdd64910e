use super::{Files, Findings, Problem, Rule, template_logic};
use crate::plan::scope::Use;
use crate::syntax::problem::quote;
use crate::syntax::template::Form;

pub const RULE: Rule = Rule {
    code: "spaced-ref",
    about: "Warning. `{{ name }}` with spaces is plain text, though the name has a value. Write `{{name}}`.",
};

/// For a name that has a value, in a tag that stays as written.
pub fn report(files: &Files, Use { file, tag, .. }: &Use, found: &mut Findings) {
    found.file = *file;
    if tag.form == Form::Expression {
        return template_logic::report(tag, files.list[*file].document.source, found);
    }
    let tight = format!("{{{{{}}}}}", tag.inner);
    let problem = Problem::new(tag.span, format!("the spaces keep {} from being filled in", quote(tag.inner)))
        .help(format!("write {tight}"));
    let is_exact = tag.span.range().len() == tag.range.len();
    found.warn(&RULE, if is_exact { problem.fix(tag.span, tight) } else { problem });
}
