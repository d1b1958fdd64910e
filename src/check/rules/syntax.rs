use super::{Document, Findings, Rule};

pub const RULE: Rule = Rule {
    code: "syntax",
    about: "Error. The front matter or a step is missing, is not valid YAML, or is past a size limit. Text that holds \
            `: `, or that starts with `{{` and goes on after the ref, needs quotes. Every line under `prompt: |` must be \
            indented, pasted Markdown too.",
};

pub fn check(document: &Document, found: &mut Findings) {
    document.problems.iter().for_each(|problem| found.error(&RULE, problem.clone()));
}
