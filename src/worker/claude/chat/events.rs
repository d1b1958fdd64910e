//! claude's text and tool calls, as events.

use serde_json::value::RawValue;

use super::output::{MessageWriter, members};
use crate::Json;
use crate::worker::lines::{items, text};

#[derive(Default)]
pub struct EventWriter {
    /// Those with no result yet.
    open: Vec<OpenToolCall>,
    /// The message whose text has gone out in pieces.
    streamed: Json,
}

#[derive(Default)]
struct OpenToolCall {
    id: Json,
    tool: Json,
    /// Its place in the message that is being streamed.
    block: Json,
    /// claude makes a task of a command once it has run for some seconds, and only then shows its output.
    task: Json,
    printed_bytes: usize,
}

impl EventWriter {
    /// `line` is the message as claude wrote it.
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

    pub fn said(&mut self, message: &Json, out: &mut MessageWriter) {
        // A subagent's words are its tool's result, and an API error is the turn's.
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
    /// `tail` is the end of an output that is `total` bytes long by now.
    fn print(&mut self, tail: &str, total: usize, out: &mut MessageWriter) {
        let fresh = total.saturating_sub(self.printed_bytes);
        let chunk = &tail[tail.ceil_char_boundary(tail.len().saturating_sub(fresh))..];
        self.printed_bytes += fresh;
        if !chunk.is_empty() {
            out.event("bash_output", &[("id", &self.id), ("stream", &"stdout".into()), ("chunk", &chunk.into())]);
        }
    }
}

/// A field of a delta as it was written. A piece may end in half a surrogate pair, which no Rust string can hold.
fn raw<'a>(line: &'a str, field: &str) -> &'a str {
    let value = line.split_once(r#""delta":"#).and_then(|(_, delta)| delta.split_once(&format!("\"{field}\":")));
    let mut values = serde_json::Deserializer::from_str(value.unwrap_or_default().1).into_iter::<&RawValue>();
    values.next().and_then(Result::ok).map_or("\"\"", RawValue::get)
}
