//! How a turn of claude's ended: what its replies and its `result` message, or the lack of one, mean.

use crate::host::worker::{Ending, Role, Usage, WorkerOutcome};
use crate::worker::lines::{items, text, too_large};
use crate::worker::protocol::Exit;
use crate::worker::replies::Replies;
use crate::{Json, limits};

const SIGN_IN: &str = "Run `claude auth login`, or set ANTHROPIC_API_KEY.";
const AS_ROOT: &str = "claude will not skip permissions as root. Give the step an allowlist with `tools:` or use \
    `mode: strict`, or run as another user. In a container that you can throw away, you can set IS_SANDBOX=1 instead.";

/// The tool through which claude gives an answer that has a schema.
pub const STRUCTURED_OUTPUT: &str = "StructuredOutput";
/// How claude's own message starts when it asks the model for the rest of a reply. Nothing else tells of the cut.
const ASKS_FOR_THE_REST: &str = "Output token limit hit";

/// What the main agent has said since the prompt.
pub struct Turn {
    replies: Replies,
    message_id: Json,
    /// The input of the latest call, if that gives the answer and claude has not refused it.
    structured: Json,
}

impl Turn {
    pub fn new(role: Role) -> Self {
        Self { replies: Replies::new(role), message_id: Json::Null, structured: Json::Null }
    }

    /// Takes an `assistant` or `user` line. A subagent's verdict is not the worker's, nor is claude's own notice.
    pub fn hear(&mut self, line: &Json) {
        let (message, is_assistant) = (&line["message"], line["type"] == "assistant");
        if !line["parent_tool_use_id"].is_null() || message["model"] == "<synthetic>" {
            return;
        }
        if is_assistant && message["id"] != self.message_id {
            (self.message_id, self.structured) = (message["id"].clone(), Json::Null);
            self.replies.begin();
        }
        for block in items(&message["content"]) {
            match text(&block["type"]) {
                "text" if is_assistant => self.replies.text(text(&block["text"])),
                "text" if line["hook_feedback"]["event"] == "Stop" => self.replies.prolong(),
                "text" if line["isSynthetic"] == true && text(&block["text"]).starts_with(ASKS_FOR_THE_REST) => {
                    self.replies.cut()
                }
                "tool_use" => {
                    self.replies.tool_call();
                    self.structured =
                        if block["name"] == STRUCTURED_OUTPUT { block["input"].clone() } else { Json::Null };
                }
                "tool_result" if block["is_error"] == true => self.structured = Json::Null,
                _ => {}
            }
        }
    }

    pub fn conclude(&mut self, result: &Json) -> WorkerOutcome {
        if let Some((ending, why)) = self.failure(result) {
            return WorkerOutcome::new(ending, why);
        }
        let structured = [&result["structured_output"], &self.structured].into_iter().find(|json| !json.is_null());
        // What a slash command prints is in no message of the model's.
        if structured.is_none() && !self.replies.ends_with(text(&result["result"])) {
            self.replies.begin();
            self.replies.text(text(&result["result"]));
        }
        match (self.replies.conclude("claude"), structured) {
            (WorkerOutcome { ending: Ending::Ok, .. }, Some(json)) => WorkerOutcome::new(Ending::Ok, json.to_string()),
            (outcome, _) if outcome.text.len() > limits::OUTPUT_BYTES => {
                WorkerOutcome::new(Ending::Failed, too_large("claude"))
            }
            (outcome, _) => outcome,
        }
    }

    /// Why claude did not finish, if it did not.
    fn failure(&self, result: &Json) -> Option<(Ending, String)> {
        let subtype = text(&result["subtype"]);
        if subtype == "error_max_budget_usd" {
            // claude reports this also when the call that passed the budget was the one that gave the answer.
            let has_replied = result["stop_reason"] == "end_turn" && !self.replies.calls_tool();
            return (!has_replied && self.structured.is_null()).then(|| (Ending::OverShare, String::new()));
        }
        if subtype == "error_max_turns" {
            return Some((Ending::Limit, format!("claude reached its turn limit: {}", reason(result))));
        }
        if result["is_error"] == true || subtype.starts_with("error") {
            let reason = reason(result);
            let is_signed_out = result["api_error_status"] == 401 || reason.contains("/login");
            let advice = if is_signed_out { format!("\nclaude is not signed in. {SIGN_IN}") } else { String::new() };
            return Some((Ending::Failed, format!("claude failed: {reason}{advice}")));
        }
        // A hook that stops the turn, or a reply that was cut short, still has the subtype "success".
        let stopped = result["terminal_reason"].as_str().filter(|&reason| reason != "completed");
        let cut = result["stop_reason"].as_str().filter(|&reason| matches!(reason, "max_tokens" | "refusal"));
        Some((Ending::Failed, format!("claude stopped before it had finished ({})", stopped.or(cut)?)))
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
