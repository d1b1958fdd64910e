//! What claude's `result` message, or the lack of one, means.

use crate::worker::job::{Ending, Role, Usage};
use crate::worker::lines::{items, text, too_large};
use crate::worker::process::Exit;
use crate::worker::verdict;
use crate::{Json, limits};

const SIGN_IN: &str = "Run `claude auth login`, or set ANTHROPIC_API_KEY.";
const AS_ROOT: &str = "claude will not skip permissions as root. Give the step an allowlist with `tools:` or use \
    `mode: strict`, or run as another user. In a container that you can throw away, you can set IS_SANDBOX=1 instead.";

/// With no role, no verdict was asked for.
pub fn conclude(result: &Json, role: Option<Role>) -> (Ending, String) {
    let (subtype, reply) = (text(&result["subtype"]), text(&result["result"]));
    if subtype == "error_max_turns" {
        return (Ending::Limit, format!("claude reached its turn limit: {}", reason(result)));
    }
    if subtype == "error_max_budget_usd" {
        return (Ending::OverShare, String::new());
    }
    if result["is_error"] == true || subtype.starts_with("error") {
        let reason = reason(result);
        let is_signed_out = result["api_error_status"] == 401 || reason.contains("/login");
        let advice = if is_signed_out { format!("\nclaude is not signed in. {SIGN_IN}") } else { String::new() };
        return (Ending::Failed, format!("claude failed: {reason}{advice}"));
    }
    if reply.len() > limits::OUTPUT_BYTES {
        return (Ending::Failed, too_large("claude"));
    }
    // A hook that stops the turn, or a reply that was cut short, still has the subtype "success".
    let stopped = result["terminal_reason"].as_str().filter(|&reason| reason != "completed");
    let cut = result["stop_reason"].as_str().filter(|&reason| matches!(reason, "max_tokens" | "refusal"));
    match stopped.or(cut) {
        Some(reason) => (Ending::Failed, format!("claude stopped before it had finished ({reason})")),
        None => match (
            role.map_or_else(|| (Ending::Ok, reply.into()), |role| verdict::conclude("claude", role, reply)),
            &result["structured_output"],
        ) {
            ((Ending::Ok, _), structured) if !structured.is_null() => (Ending::Ok, structured.to_string()),
            (conclusion, _) => conclusion,
        },
    }
}

fn reason(result: &Json) -> String {
    let errors = items(&result["errors"]).iter().map(text).collect::<Vec<_>>().join("; ");
    let given = [text(&result["result"]), &errors, text(&result["subtype"])].into_iter().find(|it| !it.is_empty());
    let reason = given.unwrap_or("no reason given");
    match result["api_error_status"].as_u64().map(|status| status.to_string()) {
        Some(status) if !reason.contains(&status) => format!("{reason} (HTTP {status})"),
        _ => reason.into(),
    }
}

/// Why there was no result. `said` is what claude wrote besides its messages.
pub fn missing(exit: &Exit, said: &str) -> String {
    if said.contains("cannot be used with root") {
        return AS_ROOT.into();
    }
    let advice = if said.contains("unknown option") { "\nRun `claude update` for a newer version." } else { "" };
    exit.without_result("claude", said) + advice
}

/// What was spent since `earlier`. It goes by the field that counts `by_model`, as `usage` leaves out subagents.
pub fn usage(result: &Json, by_model: &str, earlier: &Usage) -> Usage {
    let number = |value: &Json| value.as_f64().unwrap_or_default();
    let models = || result[by_model].as_object().into_iter().flatten();
    let sum =
        |field: &str, before: f64| models().fold(0.0 - before, |sum, (_, model)| sum + number(&model[field])).max(0.0);
    let dearest = models().max_by(|(_, a), (_, b)| number(&a["costUSD"]).total_cmp(&number(&b["costUSD"])));
    Usage {
        cost_usd: (number(&result["total_cost_usd"]) - earlier.cost_usd).max(0.0),
        input_tokens: sum("inputTokens", earlier.input_tokens),
        output_tokens: sum("outputTokens", earlier.output_tokens),
        cache_read_tokens: sum("cacheReadInputTokens", earlier.cache_read_tokens),
        cache_creation_tokens: sum("cacheCreationInputTokens", earlier.cache_creation_tokens),
        model: dearest.map(|(name, _)| name.clone()),
        num_turns: None,
    }
}
