//! Writes messages for the caller as JSON, one a line. `pkg-npm/query/messages.ts` has their types.

use std::fmt::Write;

use crate::Json;

#[derive(Default)]
pub struct MessageWriter {
    pub lines: String,
    /// Keep claude's own names, as `-p` does. `query()` calls `Bash` `Shell`, and `Write`'s `content` `contents`.
    pub is_native: bool,
}

pub type Fields<'a> = &'a [(&'a str, &'a Json)];

/// The fields as JSON text to append inside an object: `,"name":value` for each one that is not null.
pub fn members(fields: Fields) -> String {
    let mut text = String::new();
    for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        let _ = write!(text, r#","{name}":{value}"#);
    }
    text
}

impl MessageWriter {
    pub fn message(&mut self, kind: &str, subtype: &str, members: &str) {
        self.lines.extend([r#"{"type":""#, kind, r#"","subtype":""#, subtype, "\"", members, "}\n"]);
    }

    pub fn system(&mut self, subtype: &str, fields: Fields) {
        self.message("system", subtype, &members(fields));
    }

    /// A message for `conversation.ts`, which the caller does not see.
    pub fn note(&mut self, subtype: &str, fields: Fields) {
        self.message("note", subtype, &members(fields));
    }

    pub fn event(&mut self, kind: &str, fields: Fields) {
        self.raw_event(kind, &members(fields));
    }

    pub fn raw_event(&mut self, kind: &str, members: &str) {
        self.lines.extend([r#"{"type":"event","event":{"type":""#, kind, "\"", members, "}}\n"]);
    }

    /// A tool's name as the caller knows it.
    pub fn tool(&self, name: &Json) -> Json {
        match name.as_str() {
            Some("Bash") if !self.is_native => "Shell".into(),
            Some("Task") => "Agent".into(),
            _ => name.clone(),
        }
    }

    /// A tool's input, with the field names that the caller knows.
    pub fn input(&self, tool: &Json, input: &Json) -> Json {
        let rename = |(key, value): (&String, &Json)| {
            (if key == "content" { "contents".into() } else { key.clone() }, value.clone())
        };
        match input.as_object().filter(|_| tool == "Write" && !self.is_native) {
            Some(fields) => Json::Object(fields.iter().map(rename).collect()),
            None => input.clone(),
        }
    }
}
