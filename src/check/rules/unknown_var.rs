use super::{Files, Findings, Problem, Rule, Summary};
use crate::check::Severity;
use crate::plan::scope::Origin;
use crate::syntax::problem::{nearest, quote};
use crate::syntax::span::Span;
use crate::syntax::template::Form;

pub const RULE: Rule = Rule {
    code: "unknown-var",
    about: "Error. The run is given a var that the loop neither declares nor reads, as with `--var foldr=src` for \
            `folder`, so it would run on the default. This covers `run`, `resume`, runs on Temporal, test files, the \
            playground and the server, but not a webhook's fields. If the run is also given every var that the loop has, \
            and the name resembles none of them, it is a warning. A custom action, or a `loop:` file that does not exist \
            yet, may read any var, so there a name gets a warning only if it resembles one of the loop's.",
};

const MOST_LISTED: usize = 10;

/// `given` holds the names that a person has just typed. Those that a resume has saved are not judged again.
pub fn check(files: &Files, summaries: &[Summary], given: &[String], found: &mut Findings) {
    let is_known = |name: &str| {
        let is_input = |origin: &Origin| matches!(origin, Origin::Input | Origin::RequiredInput);
        summaries.iter().any(|summary| summary.reads(name) || summary.origins.get(name).is_some_and(is_input))
    };
    if given.iter().all(|name| is_known(name)) {
        return;
    }
    let declared = files.list.iter().filter_map(|file| file.document.meta.get("vars")).flat_map(|vars| vars.entries());
    let free = summaries[0].free.iter().filter(|used| used.is_read && used.tag.form == Form::Ref);
    let free = free.map(|used| used.tag.inner).filter(|name| !name.contains('.'));
    let vars = declared.map(|var| var.key()).chain(free).collect();
    let span = files.entry().meta.get("vars").unwrap_or(&files.entry().meta).span;
    judge(given, &is_known, vars, summaries[0].reads_anything, span, found);
}

/// `vars` holds the names that a run can set, and `span` is where they are declared.
pub fn judge(
    given: &[String],
    is_known: &dyn Fn(&str) -> bool,
    mut vars: Vec<&str>,
    reads_anything: bool,
    span: Span,
    found: &mut Findings,
) {
    crate::sort::by(&mut vars, Ord::cmp);
    vars.dedup();
    let has_unset = vars.iter().any(|var| given.iter().all(|name| name != var));
    for name in given.iter().filter(|name| !is_known(name)) {
        let meant = nearest(name, &mut vars.iter().copied());
        let help = match (meant, vars.len()) {
            (Some(meant), _) => format!("did you mean {}?", quote(meant)),
            (None, _) if reads_anything => continue,
            (None, 0) => "it has no vars".into(),
            (None, ..=MOST_LISTED) => format!("its vars are {}", vars.join(", ")),
            (None, _) => format!("its vars are {}, …", vars[..MOST_LISTED].join(", ")),
        };
        let problem = Problem::new(span, format!("the run is given {}, which is not a var of this loop", quote(name)));
        found.add(&RULE, Severity::error_if(!reads_anything && (has_unset || meant.is_some())), problem.help(help));
    }
}
