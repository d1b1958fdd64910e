//! Turns claude's text, tool calls and command output into events for the caller.

use serde_json::value::RawValue;

use super::output::{MessageWriter, members};
use crate::Json;
use crate::worker::lines::{items, text};

#[derive(Default)]
pub struct EventWriter {
    /// The tool calls that have no result yet.
    open: Vec<OpenToolCall>,
    /// The id of the last message that was streamed. claude also sends it whole, and its text must not be repeated.
    streamed: Json,
}

#[derive(Default)]
struct OpenToolCall {
    id: Json,
    tool: Json,
    /// Its index in the message that is being streamed. The pieces of its input carry that, and not its id.
    block: Json,
    /// Once a command has run for some seconds, claude gives it this task id, by which we can ask for its output so
    /// far.
    task: Json,
    /// How much of the command's stdout the caller has been given.
    printed_bytes: usize,
}

impl EventWriter {
    /// Takes a piece of a message that the model is still writing. `line` is the JSON text that claude printed.
    pub fn stream(&mut self, event: &Json, line: &str, out: &mut MessageWriter) {
        let (block, delta) = (&event["content_block"], &event["delta"]);
        match text(&event["type"]) {
            "message_start" => self.streamed = event["message"]["id"].clone(),
            "content_block_start" if block["type"] == "tool_use" => {
                self.call(block, out).block = event["index"].clone();
            }
            "content_block_delta" if delta["type"] == "input_json_delta" => {
                let Some(call) = self.open.iter().rfind(|call| call.block == event["index"]) else { return };
                let head = members(&[("id", &call.id), ("tool", &call.tool)]);
                out.raw_event("tool_input_delta", &format!(r#"{head},"partial_json":{}"#, raw(line, "partial_json")));
            }
            "content_block_delta" => {
                for (kind, field) in [("text", "text"), ("reasoning", "thinking")] {
                    if delta[field].is_string() {
                        out.raw_event(kind, &format!(r#","content":{}"#, raw(line, field)));
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes a whole `assistant` or `user` message.
    pub fn message(&mut self, message: &Json, out: &mut MessageWriter) {
        // Skip text that the caller gets another way: a subagent's as a tool result, and an API error as the turn's
        // result.
        let is_new = message["type"] == "assistant"
            && message["message"]["id"] != self.streamed
            && message["parent_tool_use_id"].is_null()
            && message["error"].is_null();
        for block in items(&message["message"]["content"]) {
            match text(&block["type"]) {
                "text" if is_new => out.event("text", &[("content", &block["text"])]),
                "thinking" if is_new => out.event("reasoning", &[("content", &block["thinking"])]),
                "tool_use" => {
                    let (input, parent) = (out.input(&block["name"], &block["input"]), &message["parent_tool_use_id"]);
                    let OpenToolCall { id, tool, .. } = self.call(block, out);
                    out.event("tool_use", &[("id", id), ("tool", tool), ("input", &input), ("parent_id", parent)]);
                }
                "tool_result" => self.ended(block, &message["tool_use_result"], out),
                _ => {}
            }
        }
    }

    /// Finds the open call for a `tool_use` block, or adds it.
    fn call(&mut self, block: &Json, out: &MessageWriter) -> &mut OpenToolCall {
        let at = self.open.iter().position(|call| call.id == block["id"]).unwrap_or(self.open.len());
        if at == self.open.len() {
            self.open.push(OpenToolCall {
                id: block["id"].clone(),
                tool: out.tool(&block["name"]),
                ..OpenToolCall::default()
            });
        }
        &mut self.open[at]
    }

    fn ended(&mut self, block: &Json, data: &Json, out: &mut MessageWriter) {
        let Some(at) = self.open.iter().position(|call| call.id == block["tool_use_id"]) else { return };
        let mut call = self.open.remove(at);
        let parts: Vec<_> = items(&block["content"]).iter().filter_map(|part| part["text"].as_str()).collect();
        let content = block["content"].as_str().map_or_else(|| parts.join("\n"), String::from);
        if call.tool == out.tool(&"Bash".into()) {
            let after_failure = content.strip_prefix("Exit code ").and_then(|rest| Some(rest.split_once('\n')?.1));
            let stdout = data["stdout"].as_str().or(after_failure).unwrap_or_default();
            call.print(stdout, stdout.len(), out);
            if !text(&data["stderr"]).is_empty() {
                out.event("bash_output", &[("id", &call.id), ("stream", &"stderr".into()), ("chunk", &data["stderr"])]);
            }
        }
        let (content, is_error) = (content.into(), (block["is_error"] == true).into());
        let fields = [("id", &call.id), ("tool", &call.tool), ("content", &content), ("isError", &is_error)];
        out.raw_event("tool_result", &(members(&fields) + &members(&[("data", data)])));
    }

    pub fn became_task(&mut self, started: &Json) {
        let call = self.open.iter_mut().find(|call| call.id == started["tool_use_id"]);
        if let Some(call) = call.filter(|_| started["task_type"] == "local_bash" && started["is_backgrounded"] != true)
        {
            call.task = started["task_id"].clone();
        }
    }

    /// The task ids of the commands that are still running.
    pub fn tasks(&self) -> impl Iterator<Item = &Json> {
        self.open.iter().map(|call| &call.task).filter(|task| !task.is_null())
    }

    /// Takes claude's answer to `get_task_output`.
    pub fn printed(&mut self, task: &str, answer: &Json, out: &mut MessageWriter) {
        if let Some(call) = self.open.iter_mut().find(|call| call.task == task) {
            call.print(text(&answer["output"]), answer["total_bytes"].as_u64().unwrap_or_default() as usize, out);
        }
    }
}

impl OpenToolCall {
    /// Emits the output that is new. The command has printed `total` bytes so far, and `tail` is the last of them.
    fn print(&mut self, tail: &str, total: usize, out: &mut MessageWriter) {
        let fresh = total.saturating_sub(self.printed_bytes);
        let chunk = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(fresh))..];
        self.printed_bytes += fresh;
        if !chunk.is_empty() {
            out.event("bash_output", &[("id", &self.id), ("stream", &"stdout".into()), ("chunk", &chunk.into())]);
        }
    }
}

/// A delta's field as raw JSON. We copy it without decoding it, because a piece may end in half a surrogate pair, which
/// no Rust string can hold.
fn raw<'a>(line: &'a str, field: &str) -> &'a str {
    let value = line.split_once(r#""delta":"#).and_then(|(_, delta)| delta.split_once(&format!("\"{field}\":")));
    let mut values = serde_json::Deserializer::from_str(value.unwrap_or_default().1).into_iter::<&RawValue>();
    values.next().and_then(Result::ok).map_or("\"\"", RawValue::get)
}
