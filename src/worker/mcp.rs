//! The MCP servers attached to one worker.

use serde_json::Map;

use crate::Json;
use crate::secret::SHORTEST;
use crate::syntax::problem::quote;

/// The fields in which `${VAR}` is expanded.
const EXPANDED: [&str; 5] = ["command", "args", "env", "url", "headers"];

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

    /// The same for claude, which would expand `${VAR}` again: once in most fields, and twice in a header.
    pub fn config_for_claude(&self) -> String {
        let mut servers = self.0.clone();
        for definition in servers.values_mut() {
            for field in EXPANDED.into_iter().chain(["headers"]) {
                texts(definition, field).for_each(|text| *text = text.replace("${", "${LOOP_SDK_NEVER_SET:-$}{"));
            }
        }
        Self(servers).config()
    }

    /// Hides whatever an error message repeats of the servers' URLs, arguments, variables and headers.
    ///
    /// The run's masking cannot do this. It goes by names and shapes, so it misses a token in a URL's path or in a bare
    /// argument. And it cannot be taught all these pieces, or it would hide `localhost` in every step's output.
    pub fn redact(&self, message: &str) -> String {
        // Every place is marked before any is replaced, since one value may be a part of another.
        let mut is_hidden = vec![false; message.len()];
        for definition in self.0.values() {
            let args = definition["args"].as_array().into_iter().flatten();
            let maps =
                ["env", "headers"].into_iter().filter_map(|key| definition[key].as_object()).flat_map(Map::values);
            for text in args.chain(maps).chain([&definition["url"]]).filter_map(Json::as_str) {
                let pieces = text.split([' ', '/', '?', '&', '=', ':', '@']);
                for secret in [text].into_iter().chain(pieces).filter(|piece| piece.len() >= SHORTEST) {
                    message.match_indices(secret).for_each(|(at, _)| is_hidden[at..at + secret.len()].fill(true));
                }
            }
        }
        let shown = |(at, c): (usize, char)| match is_hidden[at] {
            false => Some(c),
            true => (at == 0 || !is_hidden[at - 1]).then_some('…'),
        };
        message.char_indices().filter_map(shown).collect()
    }
}

/// The definitions, with each `${VAR}` and `${VAR:-default}` replaced from `env`. Values are not expanded in turn.
pub fn expand(mut definitions: Json, env: &Json) -> Result<Json, String> {
    for (server, definition) in definitions.as_object_mut().into_iter().flatten() {
        let own = definition["env"].clone();
        for field in EXPANDED {
            // A server such as mcp-remote expands its own variables in its arguments, which keeps them out of argv.
            let left = if field == "args" { &own } else { &Json::Null };
            for text in texts(definition, field) {
                *text = expand_text(text, env, left).map_err(|name| {
                    format!(
                        "MCP server {} needs the variable {name} for its {field}, but it is not set. Set it, or \
                         write ${{{name}:-default}}",
                        quote(server)
                    )
                })?;
            }
        }
    }
    Ok(definitions)
}

/// A variable that only `left` has stays as written. Fails with the name of any other that has no value.
fn expand_text(text: &str, env: &Json, left: &Json) -> Result<String, String> {
    let mut expanded = String::new();
    let (mut rest, end) = text.split_at(text.rfind('}').map_or(0, |at| at + 1));
    while let Some((before, after)) = rest.split_once("${") {
        expanded.push_str(before);
        let (name, tail) = after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(0));
        let ending = match tail.strip_prefix(":-") {
            Some(tail) => tail.split_once('}').map(|(default, tail)| (Some(default), tail)),
            None => tail.strip_prefix('}').map(|tail| (None, tail)),
        };
        let is_name = name.starts_with(|c: char| !c.is_ascii_digit());
        let (value, tail) = match ending.filter(|_| is_name) {
            Some((default, tail)) => match env[name].as_str().or(default) {
                Some(value) => (value, tail),
                None if left[name].is_null() => return Err(name.into()),
                None => ("${", after),
            },
            None => ("${", after),
        };
        expanded.push_str(value);
        rest = tail;
    }
    Ok(expanded + rest + end)
}

/// The texts in one field of a definition.
fn texts<'a>(definition: &'a mut Json, field: &str) -> impl Iterator<Item = &'a mut String> {
    let values: Vec<_> = match definition.get_mut(field) {
        Some(Json::Array(items)) => items.iter_mut().collect(),
        Some(Json::Object(entries)) => entries.values_mut().collect(),
        value => value.into_iter().collect(),
    };
    values.into_iter().filter_map(|value| if let Json::String(text) = value { Some(text) } else { None })
}
