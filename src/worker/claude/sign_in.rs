//! The part of claude's settings that chooses a provider and signs in to it.

use serde_json::Map;

use crate::Json;
use crate::plan::tools::glob;
use crate::secret::{credentials_in, names_credential};
use crate::worker::lines::text;
use crate::worker::protocol::PrivateFile;
use crate::worker::sign_in::{ConfigFile, Probe, SignInCheck, SignInSources, shell_line};

/// Commands that print or renew a credential.
const HELPERS: &str =
    "apiKeyHelper awsAuthRefresh awsCredentialExport gcpAuthRefresh proxyAuthHelper customHeadersHelper";
const CHOICES: &str = "model modelOverrides forceLoginMethod forceLoginOrgUUID autoMemoryEnabled autoMemoryDirectory";

/// The variables that a worker gets from a settings file. Any other could run code, as `BASH_ENV` does, or change what
/// claude loads and allows, as `CLAUDE_CODE_PLUGIN_DIRS` does. Case does not count.
const VARIABLES: &str = "\
    ANTHROPIC_* AWS_* AZURE_* GOOGLE_* GCLOUD_* CLOUDSDK_* CLOUD_ML_REGION VERTEX_REGION_* \
    CLAUDE_CODE_USE_* CLAUDE_CODE_SKIP_*_AUTH CLAUDE_CODE_SKIP_*_CRED* CLAUDE_CODE_AWS_* CLAUDE_CODE_*OAUTH_* \
    CLAUDE_CODE_*_HELPER_TTL_MS CLAUDE_SECURESTORAGE_CONFIG_DIR _CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY CLAUDE_CODE_HTTP*_PROXY CLAUDE_CODE_PROXY_* \
    CLAUDE_CODE_ENABLE_PROXY_AUTH_HELPER CLAUDE_CODE_CLIENT_CERT CLAUDE_CODE_CLIENT_KEY* CLAUDE_CODE_CERT_STORE \
    NODE_EXTRA_CA_CERTS NODE_TLS_REJECT_UNAUTHORIZED SSL_CERT_* \
    API_TIMEOUT_MS CLAUDE_CODE_MAX_RETRIES CLAUDE_CODE_SUBAGENT_MODEL CLAUDE_CODE_MAX_*_TOKENS MAX_THINKING_TOKENS \
    CLAUDE_CODE_EXTRA_BODY CLAUDE_CODE_EXTRA_METADATA CLAUDE_CODE_ATTRIBUTION_HEADER CLAUDE_CODE_AUTO_COMPACT_WINDOW \
    CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS CLAUDE_CODE_DISABLE_1M_CONTEXT CLAUDE_CODE_DISABLE_*THINKING \
    CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP CLAUDE_CODE_DISABLE_BEDROCK_* CLAUDE_CODE_ENABLE_GATEWAY_* \
    DISABLE_PROMPT_CACHING* DISABLE_INTERLEAVED_THINKING \
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC DISABLE_TELEMETRY DISABLE_ERROR_REPORTING DISABLE_AUTOUPDATER \
    DO_NOT_TRACK CLAUDE_CODE_DISABLE_AUTO_MEMORY CLAUDE_CODE_SUBPROCESS_ENV_SCRUB";
/// Every other `CLAUDE_CODE_USE_…` is taken for a provider, so that a new one is not missed.
const NOT_PROVIDERS: &str = "CLAUDE_CODE_USE_*PLUGINS CLAUDE_CODE_USE_*_SEARCH CLAUDE_CODE_USE_*_TOOL";

const ACCOUNTS: &str =
    "apiKeyHelper ANTHROPIC_*API_KEY ANTHROPIC_*AUTH_TOKEN ANTHROPIC_PROFILE CLAUDE_CODE_OAUTH_*TOKEN";
const ROUTES: &str = "CLAUDE_CODE_USE_* ANTHROPIC_*BASE_URL ANTHROPIC_UNIX_SOCKET ANTHROPIC_CUSTOM_HEADERS \
    customHeadersHelper ANTHROPIC_*_PROJECT* ANTHROPIC_*WORKSPACE_ID ANTHROPIC_FOUNDRY_RESOURCE";
/// A project may have these for its own tools. They choose an account only if claude is on a cloud provider.
const CLOUD_ACCOUNTS: &str = "awsAuthRefresh awsCredentialExport gcpAuthRefresh AWS_PROFILE AWS_ACCESS_KEY_ID \
    AWS_BEARER_TOKEN_BEDROCK AWS_REGION CLOUD_ML_REGION GOOGLE_APPLICATION_CREDENTIALS";

fn is_among(patterns: &str, name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    patterns.split(' ').any(|pattern| glob::text(&pattern.to_ascii_uppercase(), &name))
}

fn is_off(value: &Json) -> bool {
    matches!(text(value), "" | "0" | "false")
}

#[derive(Default)]
pub struct SignIn {
    /// Members of a settings file, other than `env`.
    pub settings: Map<String, Json>,
    pub env: Map<String, Json>,
    /// The files have variables that the worker does not get.
    has_withheld: bool,
}

impl SignIn {
    /// A worker that does not load the project's settings cannot use a provider that only they name: its helper could
    /// run any command, and its URL would get the user's key.
    pub fn of(sources: &SignInSources, loads_project: bool) -> Result<Self, String> {
        let trusted = || sources.user.iter().chain(sources.project.iter().filter(|_| loads_project));
        let mut own = Self::default();
        trusted().try_for_each(|file| own.add(file))?;
        own.yield_to(&sources.caller_variables);
        if !loads_project {
            own.check_project(sources)?;
        }
        // A helper may need any variable of the files, and the worker gets only some.
        let helpers = own.settings.iter_mut().filter(|(key, it)| is_among(HELPERS, key) && **it != "");
        for (key, command) in helpers.filter(|_| own.has_withheld) {
            let words = sources.helper_command.iter().chain([key]).chain(trusted().map(|file| &file.path));
            *command = shell_line(words.map(String::as_str)).into();
        }
        Ok(own)
    }

    fn add(&mut self, ConfigFile { path, content }: &ConfigFile) -> Result<(), String> {
        // For one value of the wrong type claude ignores a whole settings file, and ours has the deny rules too.
        let wrong = |key: &str, kind: &str| Err(format!("\"{key}\" in {path} must be {kind}"));
        for key in HELPERS.split(' ').chain(CHOICES.split(' ')) {
            let Some(value) = content.get(key) else { continue };
            let (fits, kind) = match (key, value) {
                ("modelOverrides", _) => {
                    (value.as_object().is_some_and(|it| it.values().all(Json::is_string)), "a map of model names")
                }
                ("forceLoginOrgUUID", Json::Array(items)) => (items.iter().all(Json::is_string), "a list of ids"),
                ("autoMemoryEnabled", _) => (value.is_boolean(), "true or false"),
                _ => (value.is_string(), "text"),
            };
            if !fits {
                return wrong(key, kind);
            }
            match (self.settings.get_mut(key), value.clone()) {
                (Some(Json::Object(earlier)), Json::Object(mut later)) => earlier.append(&mut later),
                (_, value) => drop(self.settings.insert(key.into(), value)),
            }
        }
        let Some(env) = content.get("env") else { return Ok(()) };
        let Some(env) = env.as_object() else { return wrong("env", "a map of variables") };
        let is_given = |name: &str| is_among(VARIABLES, name) && !is_among(NOT_PROVIDERS, name);
        self.has_withheld |= !env.keys().all(|name| is_given(name));
        for (name, value) in env.iter().filter(|(name, _)| is_given(name)) {
            match value {
                Json::String(_) => self.env.insert(name.clone(), value.clone()),
                Json::Number(_) | Json::Bool(_) => self.env.insert(name.clone(), value.to_string().into()),
                _ => None,
            };
        }
        Ok(())
    }

    /// A caller's credential replaces all of the user's, as claude would prefer some of those to it.
    fn yield_to(&mut self, variables: &[String]) {
        let has_account = variables.iter().any(|name| is_among(ACCOUNTS, name));
        for map in [&mut self.settings, &mut self.env] {
            map.retain(|name, _| !(variables.contains(name) || has_account && is_among(ACCOUNTS, name)));
        }
    }

    fn check_project(&self, sources: &SignInSources) -> Result<(), String> {
        let mut project = Self::default();
        sources.project.iter().try_for_each(|file| project.add(file))?;
        project.yield_to(&sources.caller_variables);
        let given = |name: &str| self.settings.get(name).or(self.env.get(name)).unwrap_or(&sources.env[name]);
        let is_on_cloud = sources.env.as_object().into_iter().flatten().chain(&self.env).any(|(name, _)| {
            name.starts_with("CLAUDE_CODE_USE_") && !is_among(NOT_PROVIDERS, name) && !is_off(given(name))
        });
        let matters = |name: &str| {
            is_among(ACCOUNTS, name) || is_among(ROUTES, name) || is_on_cloud && is_among(CLOUD_ACCOUNTS, name)
        };
        let agree = |a: &Json, b: &Json| a == b || is_off(a) && is_off(b);
        let mut entries = project.settings.iter().chain(&project.env);
        let Some((name, _)) = entries.find(|(name, value)| matters(name) && !agree(value, given(name))) else {
            return Ok(());
        };
        let sets = |file: &&ConfigFile| file.content.get(name).or(file.content["env"].get(name)).is_some();
        Err(format!(
            "{} sets {name}, but a confined worker does not load a project's settings, so the prompt would go to \
             another provider or account. If you trust that value, set it in {}/settings.json too{}",
            sources.project.iter().rfind(sets).map_or("", |file| &file.path),
            sources.config_dir,
            if project.env.contains_key(name) { ", or in the environment" } else { "" },
        ))
    }

    /// Those of the files, and those that claude inherits in `env`.
    pub fn credentials(&self, env: &Json) -> Vec<String> {
        let mut credentials = Vec::new();
        let inherited = env.as_object().into_iter().flatten().filter(|(name, _)| is_among(VARIABLES, name));
        for (name, value) in self.env.iter().chain(inherited) {
            if names_credential(name) {
                credentials.extend(credentials_in(text(value)));
            } else if is_among("*_HEADERS", name) {
                let headers = text(value).lines().filter_map(|line| line.split_once(':'));
                let keys = headers.filter(|(name, _)| names_credential(name.trim()));
                credentials.extend(keys.flat_map(|(_, value)| credentials_in(value)));
            }
        }
        credentials
    }

    /// The members of a settings file. Its `env` overrides any other, so nothing can undo the `switches`.
    pub fn members(&self, switches: &[&str]) -> String {
        let (mut settings, mut env) = (self.settings.clone(), self.env.clone());
        for &name in switches {
            env.insert(name.into(), "1".into());
        }
        settings.insert("env".into(), env.into());
        let json = Json::from(settings).to_string();
        json[1..json.len() - 1].into()
    }
}

/// Asks claude with the settings that a confined worker would get, which is the stricter case.
pub fn check(sources: &SignInSources, private_dir: &str) -> Result<SignInCheck, String> {
    let own = SignIn::of(sources, false)?;
    // `auth status` does not run the helper, so we do.
    let helper = own.settings.get("apiKeyHelper").filter(|command| *command != "").map(|_| {
        let words = sources.helper_command.iter().map(String::as_str).chain(["apiKeyHelper"]);
        Probe {
            program: "/bin/sh".into(),
            args: vec!["-c".into(), shell_line(words.chain(sources.user.iter().map(|file| &*file.path)))],
            must_print: true,
            problem: format!("but the apiKeyHelper in {}/settings.json fails or prints no key", sources.config_dir),
        }
    });
    let path = format!("{private_dir}/settings.json");
    let status =
        Probe::status("claude", &["--setting-sources", "", "--settings", &path, "auth", "status"], "auth login");
    Ok(SignInCheck {
        problem: None,
        file: Some(PrivateFile { path, text: format!("{{{}}}", own.members(&[])), is_read_once: false }),
        probes: helper.into_iter().chain([status]).collect(),
    })
}
