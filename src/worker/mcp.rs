//! The MCP servers attached to one worker.

use serde_json::Map;

use crate::Json;

/// Shorter text in a definition is taken for no secret.
const SECRET_LENGTH: usize = 8;

/// Definitions by name, with a `type` for each URL and text for each argument, variable and header.
#[derive(Default)]
pub struct Servers(Map<String, Json>);

impl Servers {
    pub fn of(definitions: &Json) -> Self {
        let mut servers = Self::default();
        definitions.as_object().into_iter().flatten().for_each(|(name, definition)| servers.add(name, definition));
        servers
    }

    pub fn add(&mut self, name: &str, definition: &Json) {
        let mut fields = definition.as_object().cloned().unwrap_or_default();
        if fields.contains_key("url") && !fields.contains_key("type") {
            fields.insert("type".into(), "http".into());
        }
        let as_text = |value: &mut Json| {
            if value.is_number() || value.is_boolean() {
                *value = value.to_string().into();
            }
        };
        for (key, value) in &mut fields {
            match (key.as_str(), value) {
                ("args", Json::Array(items)) => items.iter_mut().for_each(as_text),
                ("env" | "headers", Json::Object(entries)) => entries.values_mut().for_each(as_text),
                _ => {}
            }
        }
        self.0.insert(name.into(), fields.into());
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// The text of an MCP config file.
    pub fn config(&self) -> String {
        format!(r#"{{"mcpServers":{}}}"#, Json::from(self.0.clone()))
    }

    /// Takes out of a worker's own message whatever it repeats of URLs, arguments, variables and headers.
    pub fn redact(&self, message: &str) -> String {
        let mut message = message.to_owned();
        for definition in self.0.values() {
            let args = definition["args"].as_array().into_iter().flatten();
            let maps =
                ["env", "headers"].into_iter().filter_map(|key| definition[key].as_object()).flat_map(Map::values);
            for text in args.chain(maps).chain([&definition["url"]]).filter_map(Json::as_str) {
                let pieces = text.split([' ', '/', '?', '&', '=', ':', '@']);
                for secret in [text].into_iter().chain(pieces).filter(|piece| piece.len() >= SECRET_LENGTH) {
                    message = message.replace(secret, "…");
                }
            }
        }
        message
    }
}
