//! One run of claude, over its stream-json protocol.

use super::chat::HookDecision;
use super::launch::ClaudeConfig;
use super::result::{self, STRUCTURED_OUTPUT, Turn};
use super::{blocks, control};
use crate::Json;
use crate::host::worker::{Activity, ActivityKind, Ending, Usage, WorkerJob, WorkerOutcome};
use crate::plan::tools::{self, Lookup, Place};
use crate::syntax::problem::quote;
use crate::worker::lines::{self, Lines, items, text};
use crate::worker::protocol::{Exit, LaunchContext, Protocol, ProtocolOutput, Started};
use crate::worker::resolved_tools::ResolvedTools;
use crate::worker::{activity, prompts};

const HOOKS: &str = r#"{"PreToolUse":[{"hookCallbackIds":["allowlist"],"onFailure":"block"}]}"#;
const MCP_STATUS: &str = r#""mcp_status""#;
const BASH_ADVICE: &str = " Each command in a line must fit a rule, with no substitution or redirection.";
const MCP_POLL_MS: u32 = 50;
/// How much is kept of a line on stdout that is not a message, in bytes.
const NOISE_BYTES: usize = 1000;

struct ClaudeProtocol {
    config: ClaudeConfig,
    place: Place,
    time_limit_ms: f64,
    /// claude has no cap on tokens, so they are counted here, once for each message.
    tokens_left: f64,
    /// The ids of the messages whose tokens have been counted.
    counted: Vec<Json>,
    /// The prompt. It is held back until the hook, the command and the MCP servers are known to work, as that is free.
    message: Option<String>,
    lines: Lines,
    output: ProtocolOutput,
    /// claude has said that it is working, so it will say when it is idle. Until then, one result can follow
    /// another.
    is_busy: bool,
    has_started: bool,
    is_done: bool,
    turn: Turn,
    conclusion: Option<WorkerOutcome>,
    usage: Option<Usage>,
    /// What a continued conversation had spent before, which claude's totals include.
    earlier: Usage,
    /// In a chat, claude's totals when the current turn began.
    before_turn: Usage,
    /// Why we ended the process.
    fault: Option<WorkerOutcome>,
    /// A warning about allowed tools that claude does not have.
    lacking: Option<String>,
    /// The latest line on stdout that was not a message.
    noise: String,
}

pub fn start(
    job: &WorkerJob,
    context: &LaunchContext,
    tools: ResolvedTools,
    look_up: Box<dyn Fn(&str) -> Lookup>,
) -> Started {
    let place = Place { cwd: context.cwd.clone(), home: context.home.clone(), look_up };
    let config = ClaudeConfig::new(job, context, tools, &place)?;
    let launch = config.launch(job, context);
    let mut protocol = ClaudeProtocol {
        message: Some(config.message(job, context)),
        turn: Turn::new(config.role),
        config,
        place,
        time_limit_ms: job.time_limit_ms,
        tokens_left: job.share.tokens.unwrap_or(f64::INFINITY),
        counted: Vec::new(),
        lines: Lines::default(),
        output: ProtocolOutput::default(),
        is_busy: false,
        has_started: false,
        is_done: false,
        conclusion: None,
        usage: None,
        earlier: Usage::default(),
        before_turn: Usage::default(),
        fault: None,
        lacking: None,
        noise: String::new(),
    };
    if protocol.config.conversation_id.is_some()
        || protocol.config.chat.as_ref().is_some_and(|it| it.policy.options.may_have_spent)
    {
        protocol.request("usage", r#""get_usage""#)
    } else {
        protocol.open()
    }
    Ok((Box::new(protocol), launch))
}

impl ClaudeProtocol {
    fn open(&mut self) {
        let ClaudeConfig { command, servers, chat, .. } = &self.config;
        if self.config.needs_hook() || command.is_some() || !servers.is_empty() {
            let hooks = if self.config.needs_hook() { HOOKS } else { "{}" };
            let system = chat.as_ref().map(|chat| &*chat.policy.options.system).filter(|system| !system.is_empty());
            let system =
                system.map(|text| format!(r#","appendSystemPrompt":{}"#, Json::from(text))).unwrap_or_default();
            self.request("initialize", &format!(r#""initialize","hooks":{hooks}{system}"#));
        } else {
            self.send_prompt();
        }
    }

    /// `subtype` is JSON, and more members may follow it.
    fn request(&mut self, id: &str, subtype: &str) {
        self.output.input += &control::request(&id.into(), &format!(r#"{{"subtype":{subtype}}}"#));
    }

    fn send_prompt(&mut self) {
        let Some(message) = self.message.take().filter(|_| self.fault.is_none()) else { return };
        if let Some(chat) = &mut self.config.chat {
            return chat.ready();
        }
        self.output.input.extend([&message, "\n"]);
        self.output.close_input = !self.config.needs_hook();
    }

    fn take_output(&mut self) -> ProtocolOutput {
        if let Some((input, messages)) = self.config.chat.as_mut().map(|chat| chat.drain()) {
            self.output.input += &input;
            self.output.messages = messages;
        }
        std::mem::take(&mut self.output)
    }

    fn end(&mut self) {
        (self.is_done, self.output.done, self.output.close_input) = (true, true, true);
    }

    fn fail(&mut self, message: String) {
        self.fault.get_or_insert(WorkerOutcome::new(Ending::Failed, message));
        self.output.stop = true;
    }

    fn line(&mut self, line: Vec<u8>) {
        let start = String::from_utf8_lossy(&line[..line.len().min(NOISE_BYTES)]).into_owned();
        let raw = self.config.chat.as_ref().map(|_| String::from_utf8_lossy(&line).into_owned());
        let Some(message) = lines::parse(line) else {
            if start.starts_with(r#"{"type":"control_request""#) {
                self.fail("claude sent a request that could not be read".into());
            } else if !start.trim().is_empty() {
                self.noise = start;
            }
            return;
        };
        match (text(&message["type"]), text(&message["subtype"])) {
            ("control_response", _) if self.message.is_some() => return self.answered(&message["response"]),
            ("control_request", _) => self.asked(&message["request_id"], &message["request"]),
            ("system", "init") if !self.has_started => self.started(&message),
            ("system", "session_state_changed") => self.is_busy = message["state"] != "idle",
            ("system", "api_retry") => {
                let (attempt, most) = (&message["attempt"], &message["max_retries"]);
                let retry = format!("the API call failed ({}); retry {attempt} of {most}", text(&message["error"]));
                self.output.activities.push(activity::warning(retry));
            }
            (role @ ("assistant" | "user"), _) => {
                self.count(&message["message"]);
                self.turn.hear(&message);
                let blocks = items(&message["message"]["content"]);
                self.output.activities.extend(blocks.iter().filter_map(|block| blocks::activity(role, block)));
            }
            ("result", _) => {
                let before = self.usage.as_ref().and_then(|usage| usage.num_turns).unwrap_or_default();
                let turns = before.saturating_add(message["num_turns"].as_u64().unwrap_or_default() as u32);
                // `/clear` puts claude's totals back to nothing, and with them its count against the budget.
                let totals = result::usage(&message, "modelUsage", &Usage::default());
                let is_cleared =
                    self.config.chat.is_some() && totals.tokens() == 0.0 && self.before_turn.tokens() > 0.0;
                if !is_cleared || self.usage.is_none() {
                    self.usage =
                        Some(Usage { num_turns: Some(turns), ..result::usage(&message, "modelUsage", &self.earlier) });
                }
                let conclusion = self.turn.conclude(&message);
                if let Some(chat) = &mut self.config.chat {
                    chat.turn_ended(&message, &conclusion, &result::usage(&message, "modelUsage", &self.before_turn));
                    if is_cleared
                        || message["subtype"] == "error_max_budget_usd" && conclusion.ending != Ending::OverShare
                    {
                        chat.needs_restart();
                    }
                    if !is_cleared {
                        self.before_turn = totals;
                    }
                    (self.conclusion, self.turn) = (Some(conclusion), Turn::new(self.config.role));
                } else if self.conclusion.as_ref().is_none_or(|it| matches!(it.ending, Ending::Ok | Ending::Rejected)) {
                    // A later turn may change the verdict, but does not undo an error.
                    self.conclusion = Some(conclusion);
                }
            }
            _ => {}
        }
        if let Some((chat, raw)) = self.config.chat.as_mut().zip(raw) {
            chat.read(&message, &raw, &self.place);
        } else if self.conclusion.is_some() && !self.is_busy && !self.is_done {
            self.end();
        }
    }

    /// Stops a worker that is over its tokens and wants another turn. One that has its answer may give it.
    fn count(&mut self, message: &Json) {
        if self.tokens_left.is_finite() && message["usage"].is_object() && !self.counted.contains(&message["id"]) {
            self.counted.push(message["id"].clone());
            let counts = ["input_tokens", "output_tokens", "cache_creation_input_tokens"]
                .map(|name| message["usage"][name].as_f64());
            self.tokens_left -= counts.into_iter().flatten().sum::<f64>();
        }
        let goes_on = |block: &Json| block["type"] == "tool_use" && block["name"] != STRUCTURED_OUTPUT;
        if self.tokens_left <= 0.0 && items(&message["content"]).iter().any(goes_on) {
            self.fault.get_or_insert(WorkerOutcome::new(Ending::OverShare, String::new()));
            self.output.stop = true;
        }
    }

    fn answered(&mut self, response: &Json) {
        let body = &response["response"];
        if response["subtype"] == "error" {
            self.fail(format!("claude could not be set up: {}", self.config.servers.redact(text(&response["error"]))));
        } else if response["request_id"] == "usage" {
            self.earlier = result::usage(&body["session"], "model_usage", &Usage::default());
            self.before_turn = self.earlier.clone();
            self.open();
        } else if response["request_id"] == "initialize" {
            if self.config.needs_hook() && body["hooks_applied"] == false {
                self.fail("claude refused the hook that enforces the allowlist".into());
            }
            if let Some(Err(message)) =
                self.config.command.as_ref().map(|it| it.check(items(&body["commands"]), &self.place))
            {
                self.fail(message);
            }
            self.config.chat.iter_mut().for_each(|chat| chat.initialized(body));
            if self.config.servers.is_empty() { self.send_prompt() } else { self.request("mcp", MCP_STATUS) }
        } else if self.check_servers(items(&body["mcpServers"])) {
            self.send_prompt();
        } else {
            self.output.pause_ms = MCP_POLL_MS;
            self.request("mcp", MCP_STATUS);
        }
    }

    /// Whether no server is still starting.
    fn check_servers(&mut self, states: &[Json]) -> bool {
        let mut is_settled = true;
        let mut failures = Vec::new();
        for name in self.config.servers.names() {
            let why = match states.iter().find(|state| state["name"] == name.as_str()) {
                Some(state) if state["status"] == "connected" => continue,
                Some(state) if state["status"] == "pending" => {
                    is_settled = false;
                    continue;
                }
                Some(state) => self.config.servers.redact(state["error"].as_str().unwrap_or(text(&state["status"]))),
                None => "claude did not accept its definition".into(),
            };
            failures.push(format!("MCP server {} failed to start: {why}", quote(name)));
        }
        if !failures.is_empty() {
            self.fail(failures.join("\n"));
        }
        is_settled
    }

    fn started(&mut self, init: &Json) {
        self.has_started = true;
        self.check_servers(items(&init["mcp_servers"]));
        let model = init["model"].as_str().map(String::from);
        self.output.activities.push(Activity { detail: model, ..activity::of(ActivityKind::Init) });

        // A rule for a server that this step does not attach is no mistake: steps share a loop's list.
        let offered = items(&init["tools"]);
        let is_attached = |tool: &str| self.config.servers.names().any(|it| tools::covers(&format!("mcp__{it}"), tool));
        let expected = self.config.parsed_rules().filter(|rule| !rule.is_mcp() || is_attached(rule.tool));
        let lacking = expected.filter(|rule| !offered.iter().any(|tool| tools::covers(rule.tool, text(tool))));
        let names = lacking.map(|rule| quote(rule.tool)).collect::<Vec<_>>().join(", ");
        if !names.is_empty() {
            let warning = format!("claude has no tool named {names}, so the worker goes without");
            self.output.activities.push(activity::warning(warning.clone()));
            self.lacking = Some(warning);
        }
    }

    fn asked(&mut self, id: &Json, request: &Json) {
        if request["subtype"] == "hook_callback" {
            self.output.input += &control::success(id, &self.decide(&request["input"]));
        } else if request["subtype"] != "can_use_tool" || self.config.chat.is_none() {
            self.output.input += &control::unanswerable(id);
        }
    }

    /// The hook never allows. What it lets by must still pass claude's own reading of the rules.
    fn decide(&self, call: &Json) -> String {
        let (tool, input, ClaudeConfig { project_rules, chat, rules, .. }) =
            (text(&call["tool_name"]), &call["tool_input"], &self.config);
        if let Some(denial) = project_rules.denial(tool, input, &self.place) {
            return control::decision("deny", &denial);
        }
        match (chat.as_ref().map(|chat| chat.policy.hook_decision(tool, input, &self.place)), rules) {
            (Some(HookDecision::Deny(why)), _) => control::decision("deny", why),
            (Some(HookDecision::Ask), _) => control::decision("ask", ""),
            (None, Some(rules)) if tool != STRUCTURED_OUTPUT && !tools::allow(rules, tool, input, &self.place) => {
                let advice = if tool == "Bash" { BASH_ADVICE } else { "" };
                control::decision("deny", &format!("Denied. This step allows only {}.{advice}", rules.join(", ")))
            }
            _ => "{}".into(),
        }
    }
}

impl Protocol for ClaudeProtocol {
    fn read(&mut self, bytes: &[u8]) -> ProtocolOutput {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            match self.lines.push(piece) {
                Ok(Some(line)) => self.line(line),
                Ok(None) => {}
                Err(lines::TooLong) => self.fail(lines::too_large("claude")),
            }
        }
        self.take_output()
    }

    fn tell(&mut self, command: &Json) -> ProtocolOutput {
        if command["type"] == "end" {
            self.conclusion.get_or_insert(WorkerOutcome::new(Ending::Ok, String::new()));
            self.end();
        } else if let Some(chat) = &mut self.config.chat {
            chat.tell(command);
        }
        self.take_output()
    }

    fn finish(&mut self, exit: &Exit) -> WorkerOutcome {
        self.read(b"\n");
        // An earlier turn's result does not explain a process that went before it was told to.
        if self.config.chat.is_some() && !self.is_done && self.has_started {
            self.conclusion = None;
        }
        // Work that was finished stands, even if it was cancelled or timed out before the process had gone.
        let stop =
            exit.stop.filter(|_| !self.is_done || self.conclusion.as_ref().is_none_or(|it| it.ending != Ending::Ok));
        let mut outcome = match (self.fault.take(), stop, self.conclusion.take()) {
            (Some(fault), ..) => fault,
            (_, Some(stop), _) => stop.explain("claude", self.time_limit_ms),
            (_, _, Some(conclusion)) if self.is_done || conclusion.ending != Ending::Ok || exit.code == Some(0) => {
                conclusion
            }
            _ => {
                let said = [exit.stderr.trim(), self.noise.trim()].into_iter().find(|said| !said.is_empty());
                WorkerOutcome::new(
                    Ending::Failed,
                    result::missing(exit, &self.config.servers.redact(said.unwrap_or_default())),
                )
            }
        };
        if !matches!(outcome.ending, Ending::Ok | Ending::Cancelled) {
            let hint = self.config.is_text_only.then_some(prompts::NO_TOOLS_HINT);
            for note in [self.lacking.as_deref(), hint].into_iter().flatten() {
                outcome.text.extend(["\n", note]);
            }
        }
        WorkerOutcome { usage: self.usage.take(), ..outcome }
    }
}
