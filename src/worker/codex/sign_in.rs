//! The part of Codex's `config.toml` that chooses a provider and signs in to it.
//!
//! Codex takes configuration only from that file or from its arguments, which any user can read. So each credential
//! moves to an environment variable, and the provider's definition names the variable.

use serde_json::Map;

use crate::Json;
use crate::secret::{credentials_in, names_credential};
use crate::syntax::file_path;
use crate::worker::lines::{items, text};
use crate::worker::sign_in::{Probe, SignInCheck, SignInSources, shell_line};

const KEYS: &str = "model_provider openai_base_url chatgpt_base_url model_catalog_json cli_auth_credentials_store \
    forced_login_method forced_chatgpt_workspace_id features.secret_auth_storage features.respect_system_proxy \
    features.system_proxy_fallback features.enable_request_compression analytics.enabled check_for_update_on_startup";
/// The default model and what describes it, for a step that names no model.
const MODEL_KEYS: &str = "model model_context_window model_auto_compact_token_limit model_reasoning_summary";
/// Codex defines these itself, and takes their headers only as text.
const BUILT_IN: [&str; 2] = ["amazon-bedrock", "google-cloud"];

#[derive(Default)]
pub struct SignIn {
    /// Values for `-c`, by key.
    pub config: Map<String, Json>,
    pub env: Map<String, Json>,
    pub credentials: Vec<String>,
}

impl SignIn {
    pub fn of(sources: &SignInSources, has_model: bool) -> Result<Self, String> {
        let mut user = Json::Null;
        sources.user.iter().for_each(|file| merge(&mut user, &with_profile(&file.content)));
        // Codex starts a relative path at the file that holds it, but in an argument at the worker's directory.
        let anchor = |path: Option<&mut Json>| {
            if let Some(Json::String(path)) = path.filter(|path| !text(path).starts_with(['/', '~'])) {
                *path = file_path::resolve("", &format!("{}/{path}", sources.config_dir));
            }
        };
        anchor(user.get_mut("model_catalog_json"));

        let mut own = Self::default();
        for key in KEYS.split(' ').chain(MODEL_KEYS.split(' ').filter(|_| !has_model)) {
            let value = key.split('.').fold(&user, |table, name| &table[name]);
            if !value.is_null() {
                own.config.insert(key.into(), value.clone());
            }
        }
        let id = user["model_provider"].as_str().unwrap_or("openai");
        for name in ["CODEX_API_KEY", text(&user["model_providers"][id]["env_key"])] {
            own.credentials.extend(credentials_in(text(&sources.env[name])));
        }
        if let Some(mut provider) = user["model_providers"][id].as_object().cloned() {
            anchor(provider.get_mut("auth").and_then(|auth| auth.get_mut("cwd")));
            own.hide(id, &mut provider, &sources.env);
            own.config.insert("model_providers".into(), Json::from_iter([(id, provider)]));
        }
        match own.config.iter().find_map(|(key, value)| exposed(key, value)) {
            Some(key) => Err(format!(
                "{key} in {}/config.toml holds a credential that codex can only be given as an argument, which other \
                 users could read. Have the provider send it by env_key, env_http_headers or an auth command",
                sources.config_dir
            )),
            None => Ok(own),
        }
    }

    fn hide(&mut self, id: &str, provider: &mut Map<String, Json>, env: &Json) {
        if let Some(Json::Object(auth)) = provider.get_mut("auth")
            && auth.get("args").is_some_and(|args| !items(args).is_empty())
            && let (Some(command), Some(args)) = (auth.get("command"), auth.get("args"))
        {
            let name = self.variable(&shell_line([command].into_iter().chain(items(args)).map(text)));
            auth.insert("command".into(), "/bin/sh".into());
            auth.insert("args".into(), ["-c".into(), format!("eval \"exec ${name}\"")].into_iter().collect());
        }
        if BUILT_IN.iter().any(|it| id.starts_with(it)) && !provider.contains_key("name") {
            return;
        }
        // In Codex, a variable overrides the text that it stands beside.
        if let Some(token) = provider.remove("experimental_bearer_token")
            && !provider.contains_key("env_key")
        {
            self.credentials.extend(credentials_in(text(&token)));
            provider.insert("env_key".into(), self.variable(text(&token)).into());
        }
        let Some(Json::Object(headers)) = provider.remove("http_headers") else { return };
        let Json::Object(named) = provider.entry("env_http_headers").or_insert(Map::new().into()) else { return };
        for (header, value) in headers {
            let is_same = |name: &str| name.eq_ignore_ascii_case(&header);
            if !named.iter().any(|(name, variable)| is_same(name) && !text(&env[text(variable)]).trim().is_empty()) {
                named.retain(|name, _| !is_same(name));
                if names_credential(&header) {
                    self.credentials.extend(credentials_in(text(&value)));
                }
                named.insert(header, self.variable(text(&value)).into());
            }
        }
    }

    /// The name of a new variable that holds `value` for Codex, and is empty for the commands that its model runs.
    fn variable(&mut self, value: &str) -> String {
        let name = format!("LOOP_SDK_SIGN_IN_{}", self.env.len());
        self.env.insert(name.clone(), value.into());
        self.config.insert(format!("shell_environment_policy.set.{name}"), "".into());
        name
    }
}

/// Older versions of Codex let the file choose one of its own `[profiles]`, which may name the provider.
fn with_profile(content: &Json) -> Json {
    let mut whole = content.clone();
    if let profile @ Json::Object(_) = &content["profiles"][text(&content["profile"])] {
        merge(&mut whole, profile);
    }
    whole
}

fn merge(earlier: &mut Json, later: &Json) {
    match (earlier, later) {
        (Json::Object(earlier), Json::Object(later)) => {
            later.iter().for_each(|(key, value)| merge(earlier.entry(key).or_insert(Json::Null), value));
        }
        (earlier, later) => *earlier = later.clone(),
    }
}

/// The dotted key of a credential in `value`, if it has one.
fn exposed(key: &str, value: &Json) -> Option<String> {
    match value {
        _ if matches!(key, "env_key" | "env_http_headers") => None,
        Json::Object(table) => table.iter().find_map(|(name, it)| exposed(name, it)).map(|it| format!("{key}.{it}")),
        Json::String(value) => {
            let url = value.split_once("://").map_or("", |(_, rest)| rest);
            let has_password = url.split('/').next().is_some_and(|host| host.contains('@'));
            let has_key = url.split(['?', '&']).skip(1).filter_map(|it| it.split('=').next()).any(names_credential);
            (names_credential(key) || has_password || has_key).then(|| key.into())
        }
        _ => None,
    }
}

pub fn check(sources: &SignInSources) -> Result<SignInCheck, String> {
    let SignIn { config, env, .. } = SignIn::of(sources, false)?;
    let config = Json::from(config);
    let id = config["model_provider"].as_str().unwrap_or("openai");
    let provider = &config["model_providers"][id];
    let key = provider["env_key"].as_str();
    let needs_login = id == "openai" || provider["requires_openai_auth"] == true && key.is_none();
    let is_set = |name: &str| env.contains_key(name) || !text(&sources.env[name]).is_empty();
    let status =
        (needs_login && !is_set("CODEX_API_KEY")).then(|| Probe::status("codex", &["login", "status"], "login"));
    Ok(SignInCheck {
        problem: key
            .filter(|name| !is_set(name))
            .map(|name| format!("but its provider \"{id}\" needs {name} to be set")),
        file: None,
        probes: status.into_iter().collect(),
    })
}
