//! What `-p` and `query()` add to a run of claude. The caller sends messages over time, reads a stream of events, and
//! may be pending_approvals to approve tool calls.
//!
//! claude's protocol owns a [`Chat`], and shows it every line that claude prints. On the other side is
//! `pkg-npm/query/conversation.ts`. It sends commands, and gets back messages for the caller and notes for itself.
//! `js-shims/workers/steering.ts` has the types of the commands and the notes.

mod events;
mod output;
mod policy;

pub use policy::{ChatOptions, ChatPolicy, HookDecision};

use super::control;
use crate::Json;
use crate::host::worker::{Ending, Usage, WorkerOutcome};
use crate::plan::tools::Place;
use crate::worker::lines::{items, text};
use events::EventWriter;
use output::{MessageWriter, members};

const NO_APPROVER: &str = "Denied. No rule allows this, and nobody is here to approve it.";

pub struct Chat {
    pub policy: ChatPolicy,
    out: MessageWriter,
    /// For claude's stdin.
    input: String,
    events: EventWriter,
    /// claude's slash commands.
    commands: Json,
    /// The caller has been sent `init`.
    has_started: bool,
    /// The ids of the messages that we have sent, and that claude has not finished.
    unfinished: Vec<Json>,
    /// The ids of the steers that claude has not read. A steer is a message sent during a turn, to join that turn.
    unread: Vec<Json>,
    /// claude says that it is not idle. It may be on a turn of its own, as after a background task.
    is_working: bool,
    /// The id and the body of each request for approval that the caller has yet to answer.
    pending_approvals: Vec<(Json, Json)>,
}

impl Chat {
    pub fn new(policy: ChatPolicy) -> Self {
        Self {
            out: MessageWriter { lines: String::new(), is_native: policy.options.is_headless },
            policy,
            input: String::new(),
            events: EventWriter::default(),
            commands: Json::Null,
            has_started: false,
            unfinished: Vec::new(),
            unread: Vec::new(),
            is_working: false,
            pending_approvals: Vec::new(),
        }
    }

    /// Takes what has been written since the last call: the lines for claude, and those for the caller.
    pub fn drain(&mut self) -> (String, String) {
        (std::mem::take(&mut self.input), std::mem::take(&mut self.out.lines))
    }

    pub fn is_busy(&self) -> bool {
        self.is_working || !self.unfinished.is_empty()
    }

    pub fn initialized(&mut self, answer: &Json) {
        self.commands = answer["commands"].clone();
        if self.policy.options.is_headless {
            return;
        }
        let tools = self.policy.offered().split(',').map(|name| self.out.tool(&name.into())).collect();
        self.out.note("initialized", &[("answer", answer), ("tools", &tools)]);
    }

    pub fn ready(&mut self) {
        self.out.note("ready", &[]);
    }

    /// This process can no longer be held to the budget, so the next turn needs a new one.
    pub fn needs_restart(&mut self) {
        self.out.note("restart", &[]);
    }

    /// Carries out a `ChatCommand`. The protocol handles `end` itself.
    pub fn tell(&mut self, command: &Json) {
        let id = &command["id"];
        match text(&command["type"]) {
            "say" => self.say(command),
            "control" => self.input += &control::request(id, &command["request"].to_string()),
            "setMode" => {
                let wanted = |name| text(&command[name]).into();
                let (permission_mode, agent_mode) = (wanted("permissionMode"), wanted("agentMode"));
                let options = ChatOptions { permission_mode, agent_mode, ..self.policy.options.clone() };
                let request = format!(r#"{{"subtype":"set_permission_mode","mode":"{}"}}"#, options.claude_mode());
                self.input += &control::request(id, &request);
            }
            "updatePolicy" => {
                self.policy.options.permission_mode = text(&command["permissionMode"]).into();
                self.policy.options.agent_mode = text(&command["agentMode"]).into();
                self.policy.own.extend(command["grant"].as_str().map(String::from));
            }
            "answer" => {
                let Some(at) = self.pending_approvals.iter().position(|(pending, _)| pending == id) else { return };
                let (_, mut request) = self.pending_approvals.remove(at);
                if let (Some(input), true) = (request["input"].as_object_mut(), command["answers"].is_object()) {
                    input.insert("answers".into(), command["answers"].clone());
                }
                self.answer(id, &request, command["denial"].as_str());
            }
            "poll" => {
                for task in self.events.tasks() {
                    let request = format!(r#"{{"subtype":"get_task_output","task_id":{task}}}"#);
                    self.input += &control::request(&format!("output {}", text(task)).into(), &request);
                }
            }
            _ => {}
        }
    }

    /// Sends claude a message. A leading `/name` runs a slash command only if claude has it and the caller wrote the
    /// text.
    fn say(&mut self, command: &Json) {
        let (content, uuid) = (&command["text"], &command["id"]);
        let name = text(content).strip_prefix('/').and_then(|rest| rest.split(char::is_whitespace).next());
        let is_named =
            |it: &Json| it["name"].as_str() == name || items(&it["aliases"]).iter().any(|it| it.as_str() == name);
        let is_command = command["isAuthored"] == true && name.is_some() && items(&self.commands).iter().any(is_named);
        // `client_composed` stops claude from acting on `/` and `@`. It also drops claude's reminders to the model,
        // such as the one about plan mode, so we set it only where the text needs it.
        let needs_guard = !is_command && (text(content).trim_start().starts_with('/') || text(content).contains('@'));
        let is_steer = self.is_busy();
        let flags = [
            (needs_guard, r#","client_composed":true"#),
            (is_steer, r#","priority":"next""#),
            (command["isSilent"] == true, r#","shouldQuery":false"#),
        ];
        self.input += &format!(r#"{{"type":"user","uuid":{uuid},"message":{{"role":"user","content":{content}}}"#);
        self.input.extend(flags.into_iter().filter(|(applies, _)| *applies).map(|(_, member)| member).chain(["}\n"]));
        self.unread.extend(is_steer.then(|| uuid.clone()));
        self.unfinished.push(uuid.clone());
    }

    /// Takes a line that claude printed, both parsed and as text. The protocol has already seen it.
    pub fn read(&mut self, message: &Json, line: &str, place: &Place) {
        let was_busy = self.is_busy();
        let field = |name| (name, &message[name]);
        match (text(&message["type"]), text(&message["subtype"])) {
            ("stream_event", _) if message["parent_tool_use_id"].is_null() => {
                self.events.stream(&message["event"], line, &mut self.out);
            }
            ("assistant" | "user", _) => self.events.message(message, &mut self.out),
            ("control_request", _) => self.requested(&message["request_id"], &message["request"], place),
            ("control_cancel_request", _) => {
                self.pending_approvals.retain(|(id, _)| *id != message["request_id"]);
                self.out.note("withdrawn", &[("id", &message["request_id"])]);
            }
            ("control_response", _) => {
                let (response, id) = (&message["response"], &message["response"]["request_id"]);
                match text(id).strip_prefix("output ") {
                    Some(task) => self.events.printed(task, &response["response"], &mut self.out),
                    None => {
                        let fields = [("id", id), ("answer", &response["response"]), ("error", &response["error"])];
                        self.out.note("answered", &fields);
                    }
                }
            }
            ("command_lifecycle", _) if message["state"] != "queued" => {
                let uuid = &message["command_uuid"];
                if message["state"] == "started" {
                    self.out.note("started", &[("id", uuid)]);
                } else {
                    self.unfinished.retain(|it| it != uuid);
                    if self.unread.contains(uuid) {
                        self.out.event("user_steer_dropped", &[("uuid", uuid)]);
                    }
                }
                self.unread.retain(|it| it != uuid);
            }
            ("system", "session_state_changed") => self.is_working = message["state"] != "idle",
            ("system", "init") => self.turn_started(message),
            ("system", "background_tasks_changed") => self.out.note("tasks", &[field("tasks")]),
            ("system", kind @ ("task_started" | "task_notification")) => {
                self.events.became_task(message);
                let names =
                    ["task_id", "tool_use_id", "task_type", "is_backgrounded", "description", "status", "summary"];
                self.out.system(kind, &names.map(field));
            }
            ("system", "status") => self.out.system("status", &["status", "compact_error"].map(field)),
            ("system", "compact_boundary") => self.out.system("compact_boundary", &[field("compact_metadata")]),
            ("system", "api_retry") => self.out.system("api_retry", &["attempt", "max_retries", "error"].map(field)),
            _ => {}
        }
        if self.is_busy() != was_busy {
            self.out.note("busy", &[("isBusy", &self.is_busy().into())]);
        }
    }

    fn turn_started(&mut self, init: &Json) {
        let (session, model) = (&init["session_id"], format!("anthropic/{}", text(&init["model"])).into());
        let tools = items(&init["tools"]).iter().map(|name| self.out.tool(name)).collect();
        let facts = [("session_id", session), ("model", &model), ("tools", &tools), ("cwd", &init["cwd"])];
        let more = ["capabilities", "mcp_servers"].map(|name| (name, &init[name]));
        if std::mem::replace(&mut self.has_started, true) {
            self.out.system("turn_started", &facts[..2]);
        } else {
            self.out.message("system", "init", &(members(&facts) + &members(&more)));
        }
    }

    /// claude is calling our hook, which the protocol has answered, or is asking whether a tool call may run.
    fn requested(&mut self, id: &Json, request: &Json, place: &Place) {
        if request["subtype"] == "hook_callback" {
            return self.note_write(&request["input"], &request["input"]["tool_input"]);
        }
        if request["subtype"] != "can_use_tool" {
            return;
        }
        let (tool, input) = (&request["tool_name"], &request["input"]);
        // claude flags sensitive files, such as `.git/config`. A broad rule such as `Edit` must not approve those.
        let is_covered =
            request["decision_reason_type"] != "safetyCheck" && self.policy.covers(text(tool), input, place);
        if is_covered || self.policy.options.approver != "caller" {
            let is_allowed = is_covered || self.policy.options.approver == "yes";
            return self.answer(id, request, (!is_allowed).then_some(NO_APPROVER));
        }
        let kind = match text(tool) {
            "AskUserQuestion" => "async_question",
            "ExitPlanMode" => "plan_approval_request",
            _ => "approval_request",
        };
        let (name, shown) = (self.out.tool(tool), self.out.input(tool, input));
        let head = [("request_id", id), ("id", &request["tool_use_id"]), ("tool_name", &name), ("input", &shown)];
        let shortcuts = ["command", "file_path"].map(|name| (name, &input[name]));
        self.out.raw_event(kind, &(members(&head) + &members(&shortcuts)));
        self.pending_approvals.push((id.clone(), request.clone()));
    }

    /// Tells claude whether a tool call may run. Approving a plan also takes claude out of plan mode.
    fn answer(&mut self, id: &Json, request: &Json, denial: Option<&str>) {
        let mode = self.policy.options.claude_mode();
        let leaves_plan =
            format!(r#","updatedPermissions":[{{"type":"setMode","mode":"{mode}","destination":"session"}}]"#);
        let more = if request["tool_name"] == "ExitPlanMode" { &*leaves_plan } else { "" };
        let answer = match denial {
            Some(why) => format!(r#"{{"behavior":"deny","message":{}}}"#, Json::from(why)),
            None => format!(r#"{{"behavior":"allow","updatedInput":{}{more}}}"#, request["input"]),
        };
        self.input += &control::success(id, &answer);
        self.note_write(request, &request["input"]);
    }

    /// Notes that a call may change a file. The note is delivered before claude gets our answer, so the file's old
    /// content can be saved for an undo.
    fn note_write(&mut self, call: &Json, input: &Json) {
        let path = match text(&call["tool_name"]) {
            "Edit" | "Write" => &input["file_path"],
            "NotebookEdit" => &input["notebook_path"],
            _ => return,
        };
        self.out.note("writing", &[("id", &call["tool_use_id"]), ("path", path)]);
    }

    /// Gives the caller a turn's `result` message. `usage` is for this turn alone.
    pub fn turn_ended(
        &mut self,
        result: &Json,
        WorkerOutcome { ending, text: said, warning, .. }: &WorkerOutcome,
        usage: &Usage,
    ) {
        for uuid in std::mem::take(&mut self.unread) {
            self.out.event("user_steer_dropped", &[("uuid", &uuid)]);
        }
        let mut denials = result["permission_denials"].as_array().cloned().unwrap_or_default();
        for denial in denials.iter_mut().filter(|denial| denial.is_object()) {
            denial["tool_input"] = self.out.input(&denial["tool_name"], &denial["tool_input"]);
            denial["tool_name"] = self.out.tool(&denial["tool_name"]);
        }
        let (subtype, said) = match (ending, text(&result["terminal_reason"])) {
            (Ending::Ok, _) => ("success", &**said),
            (Ending::Limit, _) => ("error_max_turns", &**said),
            (Ending::OverShare, _) => ("error_max_cost", "the cost limit is reached"),
            (Ending::Rejected, _) if !denials.is_empty() => ("error_permission_denied", &**said),
            (_, "api_error") => ("error_api", &**said),
            (_, reason) if reason.starts_with("aborted") => ("error_cancelled", "the turn was cancelled"),
            _ => ("error_failed", &**said),
        };
        let counts = [
            ("total_tokens", usage.tokens() + usage.cache_read_tokens),
            ("cached_tokens", usage.cache_read_tokens),
            ("input_tokens", usage.input_tokens + usage.cache_creation_tokens),
            ("output_tokens", usage.output_tokens),
        ];
        let counts =
            Json::Object(counts.into_iter().map(|(name, count)| (name.into(), (count as u64).into())).collect());
        let spent = [("usage", &counts), ("total_cost_usd", &usage.cost_usd.into())];
        self.out.event("usage", &spent);
        let warning = warning.as_deref().into();
        let head = [("is_error", &(*ending != Ending::Ok).into()), ("result", &said.into()), ("warning", &warning)];
        let facts = ["session_id", "num_turns", "duration_ms"].map(|name| (name, &result[name]));
        let all = [&head[..], &facts, &spent, &[("permission_denials", &denials.into())]].map(members).concat();
        self.out.message("result", subtype, &all);
    }
}
