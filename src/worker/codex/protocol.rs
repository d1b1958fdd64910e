//! One run of `codex exec`, read from its JSON events.

use super::{Confinement, launch};
use crate::Json;
use crate::host::worker::{Activity, ActivityKind, Ending, Usage, WorkerJob, WorkerOutcome};
use crate::worker::activity::{self, short};
use crate::worker::lines::{self, Lines, items, text};
use crate::worker::mcp::Servers;
use crate::worker::protocol::{Exit, LaunchContext, Protocol, ProtocolOutput, Started};
use crate::worker::replies::Replies;
use crate::worker::resolved_tools::ResolvedTools;

const PROMPT_CHARS: usize = 1 << 20;
const CANNOT_READ: &str =
    "codex reads files only through its shell: add Bash. Without Edit or Write, it stays read-only";

struct CodexProtocol {
    servers: Servers,
    model: Option<String>,
    time_limit_ms: f64,
    lines: Lines,
    output: ProtocolOutput,
    replies: Replies,
    /// The latest `error` event, which is only a warning if the turn completes after it.
    complaint: String,
    conclusion: Option<WorkerOutcome>,
    usage: Option<Usage>,
}

pub fn start(job: &WorkerJob, context: &LaunchContext, resolved: ResolvedTools) -> Started {
    if job.prompt.chars().nth(PROMPT_CHARS).is_some() {
        return Err(format!("the prompt is over codex's limit of {PROMPT_CHARS} characters"));
    }
    let confinement = Confinement::of(resolved.rules.as_deref());
    let launch = launch::of(job, context, &resolved, &confinement)?;
    let activities = confinement.cannot_read.then(|| activity::warning(CANNOT_READ.into())).into_iter().collect();
    let protocol = CodexProtocol {
        servers: resolved.servers,
        model: job.model.clone(),
        time_limit_ms: job.time_limit_ms,
        lines: Lines::default(),
        output: ProtocolOutput {
            activities,
            input: job.prompt.clone(),
            close_input: true,
            ..ProtocolOutput::default()
        },
        replies: Replies::new(job.role),
        complaint: String::new(),
        conclusion: None,
        usage: None,
    };
    Ok((Box::new(protocol), launch))
}

impl CodexProtocol {
    fn event(&mut self, event: &Json) {
        let item = &event["item"];
        let activity = match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => Some(Activity { detail: self.model.clone(), ..activity::of(ActivityKind::Init) }),
            ("item.completed", "agent_message") => {
                self.replies.begin();
                self.replies.text(text(&item["text"]));
                Some(Activity { text: Some(text(&item["text"]).into()), ..activity::of(ActivityKind::Text) })
            }
            ("item.completed", "error") => Some(activity::warning(self.servers.redact(text(&item["message"])))),
            ("item.started", _) => tool_use(item).inspect(|_| self.replies.tool_call()),
            ("item.completed", _) => tool_use(item).map(|_| tool_result(item)),
            ("error", _) => {
                self.complaint = self.servers.redact(text(&event["message"]));
                None
            }
            ("turn.completed", _) => {
                self.usage = Some(usage(&event["usage"], self.model.clone()));
                self.conclude(self.replies.conclude("codex"))
            }
            ("turn.failed", _) => self.conclude(failure(&self.servers.redact(text(&event["error"]["message"])))),
            _ => None,
        };
        self.output.activities.extend(activity);
    }

    fn conclude(&mut self, conclusion: WorkerOutcome) -> Option<Activity> {
        self.conclusion.get_or_insert(conclusion);
        // It has nothing to save, and with MCP servers it takes seconds to exit by itself.
        self.output.stop = true;
        None
    }
}

impl Protocol for CodexProtocol {
    fn read(&mut self, bytes: &[u8]) -> ProtocolOutput {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            match self.lines.push(piece) {
                Ok(line) => line.and_then(lines::parse).iter().for_each(|event| self.event(event)),
                Err(lines::TooLong) => {
                    drop(self.conclude(WorkerOutcome::new(Ending::Failed, lines::too_large("codex"))))
                }
            }
        }
        std::mem::take(&mut self.output)
    }

    fn finish(&mut self, exit: &Exit) -> WorkerOutcome {
        self.read(b"\n");
        let outcome = match (self.conclusion.take(), exit.stop) {
            (Some(conclusion), _) => conclusion,
            (None, Some(stop)) => stop.explain("codex", self.time_limit_ms),
            (None, None) => {
                let stderr = self.servers.redact(exit.stderr.trim());
                WorkerOutcome::new(
                    Ending::Failed,
                    exit.without_result("codex", if self.complaint.is_empty() { &stderr } else { &self.complaint }),
                )
            }
        };
        WorkerOutcome { usage: self.usage.take(), ..outcome }
    }
}

fn failure(reason: &str) -> WorkerOutcome {
    let advice = if reason.contains("401") { ". Run `codex login`, or check its API key." } else { "" };
    WorkerOutcome::new(Ending::Failed, format!("codex failed: {reason}{advice}"))
}

/// Tools go by the names that allowlists use.
fn tool_use(item: &Json) -> Option<Activity> {
    let (tool, detail) = match text(&item["type"]) {
        "command_execution" => ("Bash".into(), text(&item["command"]).into()),
        "file_change" => (
            "Edit".into(),
            items(&item["changes"]).iter().map(|change| text(&change["path"])).collect::<Vec<_>>().join(", "),
        ),
        "web_search" => ("WebSearch".into(), text(&item["query"]).into()),
        "mcp_tool_call" => {
            (format!("mcp__{}__{}", text(&item["server"]), text(&item["tool"])), item["arguments"].to_string())
        }
        _ => return None,
    };
    Some(Activity { tool: Some(tool), detail: Some(short(&detail)), ..activity::of(ActivityKind::ToolUse) })
}

fn tool_result(item: &Json) -> Activity {
    let said = [&item["aggregated_output"], &item["result"]["content"][0]["text"], &item["error"]["message"]];
    let is_error = Some(matches!(text(&item["status"]), "failed" | "declined"));
    Activity {
        detail: said.into_iter().find_map(Json::as_str).map(short),
        is_error,
        ..activity::of(ActivityKind::ToolResult)
    }
}

/// Codex counts cached tokens among its input tokens, and reports no cost.
fn usage(reported: &Json, model: Option<String>) -> Usage {
    let count = |name: &str| reported[name].as_f64().unwrap_or_default();
    let (read, written) = (count("cached_input_tokens"), count("cache_write_input_tokens"));
    Usage {
        input_tokens: (count("input_tokens") - read - written).max(0.0),
        output_tokens: count("output_tokens"),
        cache_read_tokens: read,
        cache_creation_tokens: written,
        model,
        ..Usage::default()
    }
}
