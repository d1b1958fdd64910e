//! From a job to Codex's arguments.

use super::Confinement;
use super::sign_in::SignIn;
use crate::Json;
use crate::host::worker::WorkerJob;
use crate::syntax::problem::quote;
use crate::worker::prompts;
use crate::worker::protocol::{Launch, LaunchContext, PrivateFile};
use crate::worker::resolved_tools::ResolvedTools;

/// Codex gives its servers only a few variables, and a bridge to a URL needs these too.
const BRIDGE_VARIABLES: [&str; 5] =
    ["NODE_EXTRA_CA_CERTS", "NODE_USE_ENV_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"];

pub fn of(
    job: &WorkerJob,
    context: &LaunchContext,
    resolved: &ResolvedTools,
    confinement: &Confinement,
) -> Result<Launch, String> {
    let fixed = ["exec", "-", "--json", "--skip-git-repo-check", "--ignore-user-config", "--ephemeral", "--sandbox"];
    let mut args: Vec<String> = fixed.into_iter().chain([confinement.sandbox]).map(String::from).collect();
    if resolved.rules.is_some() {
        // A rules file can let a command out of the sandbox.
        args.push("--ignore-rules".into());
    }
    args.extend(job.model.iter().flat_map(|model| ["--model".into(), model.clone()]));

    let SignIn { config, env, credentials } = SignIn::of(&context.sign_in, job.model.is_some())?;
    let defaults = config.iter().flat_map(|(key, value)| option(key, value)).collect();
    let mut set = |key: &str, value: &Json| args.extend(option(key, value));
    confinement.config.iter().for_each(|(key, value)| set(key, value));
    if let Some(instruction) = prompts::instruction(job.role, job.schema.as_deref()) {
        set("developer_instructions", &instruction.into());
    }

    let path = format!("{}/mcp.json", context.private_dir);
    for name in resolved.servers.names() {
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            return Err(format!(
                "codex needs an MCP server's name to be letters, digits, - and _, not {}",
                quote(name)
            ));
        }
        let tools = resolved.rules.as_deref().map(|rules| enabled_tools(name, rules)).transpose()?.flatten();
        let mut set = |key: &str, value: Json| set(&format!("mcp_servers.{name}.{key}"), &value);
        let mut command = context.mcp_bridge.iter().chain([&path, name]).map(String::as_str);
        set("command", command.next().into());
        set("args", command.collect());
        set("env_vars", BRIDGE_VARIABLES.into_iter().collect());
        set("required", true.into());
        set("default_tools_approval_mode", "approve".into());
        tools.into_iter().for_each(|tools| set("enabled_tools", tools.into()));
    }
    let secret = || PrivateFile { path, text: resolved.servers.config(), is_read_once: false };
    Ok(Launch {
        args,
        defaults,
        env,
        settings: None,
        credentials,
        mcp_config: (!resolved.servers.is_empty()).then(secret),
        copies: Vec::new(),
    })
}

fn option(key: &str, value: &Json) -> [String; 2] {
    ["-c".into(), format!("{key}={}", toml(value))]
}

/// JSON's text, numbers and booleans are also TOML's.
fn toml(value: &Json) -> String {
    match value {
        Json::Array(items) => format!("[{}]", items.iter().map(toml).collect::<Vec<_>>().join(",")),
        Json::Object(table) => {
            let entries = table.iter().map(|(key, value)| format!("{}={}", Json::from(&**key), toml(value)));
            format!("{{{}}}", entries.collect::<Vec<_>>().join(","))
        }
        scalar => scalar.to_string(),
    }
}

/// The tools of a server that the rules allow. None for all of them.
fn enabled_tools<'a>(server: &str, rules: &'a [String]) -> Result<Option<Vec<&'a str>>, String> {
    let mut tools = Vec::new();
    for rule in rules {
        match rule
            .strip_prefix("mcp__")
            .and_then(|rest| rest.strip_prefix(server))
            .map(|rest| (rest, rest.strip_prefix("__")))
        {
            Some(("", _) | (_, Some("*"))) => return Ok(None),
            Some((_, Some(tool))) if tool.contains('*') => {
                return Err(format!("codex cannot enforce the rule {}. Name each tool", quote(rule)));
            }
            Some((_, Some(tool))) => tools.push(tool),
            _ => {}
        }
    }
    Ok(Some(tools))
}
