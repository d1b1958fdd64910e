//! Allowlists: lists of permission rules such as `Read`, `Bash(npm test:*)` and `mcp__github`.

/// What a strict loop's workers may use when no tools are declared.
pub const STRICT_DEFAULT: [&str; 8] = ["Read", "Grep", "Glob", "Edit", "Write", "Bash", "WebFetch", "WebSearch"];

/// The rules that allow only what both lists allow.
pub fn narrow(wanted: &[String], ceiling: &[String]) -> Vec<String> {
    let mut rules: Vec<String> = Vec::new();
    for (candidates, others) in [(wanted, ceiling), (ceiling, wanted)] {
        for rule in candidates {
            if others.iter().any(|other| covers(other, rule)) && !rules.contains(rule) {
                rules.push(rule.clone());
            }
        }
    }
    rules
}

/// Whether `wide` allows everything that `narrow` does.
pub fn covers(wide: &str, narrow: &str) -> bool {
    narrow.strip_prefix(wide).is_some_and(|rest| rest.is_empty() || rest.starts_with('(') || rest.starts_with("__"))
}
