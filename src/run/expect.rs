//! Output contracts.

use crate::extract::{self, Origin};
use crate::plan::Expect;

/// Checks a step's output, and gives the output to keep: under `json`, that is the JSON alone.
pub fn check<'a>(
    step: &str,
    output: &'a str,
    origin: Origin,
    expect: &Expect,
    matches: &dyn Fn(&str, &str) -> bool,
    schema_problem: &dyn Fn(&str, Option<&str>) -> Option<String>,
) -> Result<&'a str, String> {
    let fail = |reason: String| format!("Step \"{step}\": output contract failed — {reason}");
    if expect.non_empty && output.trim().is_empty() {
        return Err(fail("expected non-empty output".into()));
    }
    let mut kept = output;
    if expect.json || expect.schema.is_some() {
        let not_json = |problem: String| fail(format!("expected valid JSON, but {problem}"));
        kept = extract::json(output, origin).map_err(not_json)?.ok_or_else(|| not_json(got(output)))?;
    }
    if let Some(problem) = expect.schema.as_ref().and_then(|schema| schema_problem(schema, Some(kept))) {
        return Err(fail(format!("the JSON does not meet the schema: {problem}")));
    }
    if let Some(part) = expect.contains.as_ref().filter(|part| !kept.contains(*part)) {
        return Err(fail(format!("expected the output to contain \"{part}\", but {}", got(kept))));
    }
    if let Some(pattern) = expect.matches.as_ref().filter(|pattern| !matches(pattern, kept)) {
        return Err(fail(format!("expected the output to match /{pattern}/, but {}", got(kept))));
    }
    Ok(kept)
}

fn got(output: &str) -> String {
    format!("got {}", extract::excerpt(output))
}
