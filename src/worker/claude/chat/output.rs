//! Writing the caller's messages, one a line. `pkg-npm/query/messages.ts` has their types.

use std::fmt::Write;

use crate::Json;

#[derive(Default)]
pub struct MessageWriter {
    pub lines: String,
    /// Tools go by claude's own names.
    pub is_native: bool,
}

pub type Fields<'a> = &'a [(&'a str, &'a Json)];

/// `"name":value` for each that is not null, each after a comma.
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

    /// For the driver alone.
    pub fn note(&mut self, subtype: &str, fields: Fields) {
        self.message("note", subtype, &members(fields));
    }

    pub fn event(&mut self, kind: &str, fields: Fields) {
        self.raw_event(kind, &members(fields));
    }

    pub fn raw_event(&mut self, kind: &str, members: &str) {
        self.lines.extend([r#"{"type":"event","event":{"type":""#, kind, "\"", members, "}}\n"]);
    }

    pub fn tool(&self, name: &Json) -> Json {
        match name.as_str() {
            Some("Bash") if !self.is_native => "Shell".into(),
            Some("Task") => "Agent".into(),
            _ => name.clone(),
        }
    }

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
