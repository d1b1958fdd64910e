//! From a job to claude's arguments, environment and first message.

use super::chat::{Chat, ChatPolicy};
use super::command::{self, SlashCommand};
use super::sign_in::SignIn;
use crate::Json;
use crate::host::worker::{Role, WorkerJob};
use crate::plan::tools::{Place, Rule};
use crate::worker::lines::text;
use crate::worker::mcp::Servers;
use crate::worker::project_rules::{ProjectRules, expand_rules};
use crate::worker::protocol::{FileCopy, Launch, LaunchContext, PrivateFile};
use crate::worker::resolved_tools::ResolvedTools;
use crate::worker::{prompts, sandbox};

/// How claude is set up for one job.
pub(super) struct ClaudeConfig {
    pub role: Role,
    /// A judge with nothing to look at.
    pub is_text_only: bool,
    /// The allowlist. Without one, claude skips permissions.
    pub rules: Option<Vec<String>>,
    pub servers: Servers,
    pub command: Option<SlashCommand>,
    /// The job's schema, if claude can take it: it is a tool's input, so it must describe an object.
    pub schema: Option<String>,
    /// The conversation that it continues, which claude calls a session.
    pub conversation_id: Option<String>,
    pub project_rules: ProjectRules,
    pub chat: Option<Chat>,
    /// The project's skills that a rule such as `Skill(review)` names.
    skills: Vec<FileCopy>,
    sign_in: SignIn,
    loads_project: bool,
}

impl ClaudeConfig {
    pub fn new(job: &WorkerJob, context: &LaunchContext, tools: ResolvedTools, place: &Place) -> Result<Self, String> {
        let ResolvedTools { rules, servers, mut project_rules } = tools;
        let mut policy = None;
        if let Some(options) = context.chat.clone() {
            project_rules.deny.append(&mut expand_rules(&options.deny, &context.cwd, true)?);
            let own = [expand_rules(&options.allow, &context.cwd, false)?, options.granted.clone()].concat();
            policy = Some(ChatPolicy { options, own, project: std::mem::take(&mut project_rules.allow) });
        }
        let is_text_only = job.role == Role::TextJudge && context.is_empty_scratch && servers.is_empty();
        let mut rules = if is_text_only { Some(Vec::new()) } else { rules };
        if context.sandbox {
            rules = rules.as_deref().map(sandbox::within_workdir);
        }
        let mut skills = Vec::new();
        for rule in rules.clone().iter().flatten().filter_map(|rule| Rule::parse(rule)) {
            if let Some(name) = rule.pattern.filter(|_| rule.tool == "Skill")
                && let Some(copy) = command::plugin_copy(name, place, &context.private_dir)
            {
                skills.push(copy);
                rules.get_or_insert_default().push(format!("Skill({}:{name})", command::PLUGIN));
            }
        }
        let command = SlashCommand::of(job, place, &context.private_dir);
        let schema = job
            .schema
            .clone()
            .filter(|schema| serde_json::from_str::<Json>(schema).is_ok_and(|it| it["type"] == "object"));
        let is_query = context.chat.as_ref().is_some_and(|options| !options.is_headless);
        let chat = policy.map(Chat::new);
        let loads_project = rules.is_none() && chat.is_none() && !context.sign_in.ignores_project;
        let sign_in = SignIn::of(&context.sign_in, loads_project)?;
        Ok(ClaudeConfig {
            conversation_id: context.conversation_to_continue(job).map(String::from),
            schema,
            role: if is_query { Role::Assistant } else { job.role },
            is_text_only,
            rules,
            servers,
            command,
            skills,
            sign_in,
            loads_project,
            project_rules,
            chat,
        })
    }

    /// claude's flags confine it to whole built-in tools. Anything finer needs our answer to each call.
    pub fn needs_hook(&self) -> bool {
        self.chat.is_some()
            || !self.project_rules.deny.is_empty()
            || self.rules.is_some()
                && (!self.servers.is_empty() || self.parsed_rules().any(|rule| rule.pattern.is_some()))
    }

    pub fn parsed_rules(&self) -> impl Iterator<Item = Rule<'_>> {
        self.rules.iter().flatten().filter_map(|rule| Rule::parse(rule))
    }

    pub fn launch(&self, job: &WorkerJob, context: &LaunchContext) -> Launch {
        let mut args: Vec<String> = Vec::new();
        let mut add = |words: &[&str]| args.extend(words.iter().map(|&word| word.into()));
        let mut switches = vec!["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"];
        let policy = self.chat.as_ref().map(|chat| &chat.policy);
        if policy.is_none_or(|policy| policy.options.is_headless) {
            // With a task in the background, claude would reply before the work was done.
            switches.push("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS");
        }
        add(&["-p", "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]);
        add(&["--strict-mcp-config"]);
        if let Some(policy) = policy {
            add(&[
                "--setting-sources",
                "",
                "--permission-mode",
                policy.options.claude_mode(),
                "--tools",
                &policy.offered(),
            ]);
            add(&["--permission-prompt-tool", "stdio", "--include-partial-messages"]);
            if policy.options.permission_mode == "bypass" {
                add(&["--allow-dangerously-skip-permissions"]);
            }
        } else if self.rules.is_none() {
            add(&["--setting-sources", "project,local", "--dangerously-skip-permissions"]);
        } else {
            add(&["--setting-sources", "", "--permission-mode", "dontAsk", "--tools", &self.built_in_tools()]);
            let allowed = self.allowed_tools();
            if !allowed.is_empty() {
                add(&["--allowedTools", &allowed]);
            }
        }
        if policy.is_some() || self.rules.is_some() && !self.is_text_only {
            // Dropping the project's settings drops its CLAUDE.md too. This brings back only that.
            add(&["--add-dir", &context.cwd]);
            switches.push("CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD");
        }
        if let Some(instruction) =
            prompts::instruction(self.role, job.schema.as_deref().filter(|_| self.schema.is_none()))
        {
            add(&[if self.is_text_only { "--system-prompt" } else { "--append-system-prompt" }, &instruction]);
        }
        if let Some(model) = job.model.as_deref().filter(|model| !model.is_empty()) {
            add(&["--model", model]);
        }
        if let Some(turns) = job.max_turns {
            add(&["--max-turns", &turns.to_string()]);
        }
        if let Some(usd) = job.share.usd {
            add(&["--max-budget-usd", &usd.to_string()]);
        }
        if let Some(schema) = &self.schema {
            add(&["--json-schema", schema]);
        }
        if self.command.is_some() && !job.authored_mentions {
            switches.push("CLAUDE_CODE_DISABLE_ATTACHMENTS");
        }
        let mut copies = self.skills.clone();
        copies.extend(self.command.as_ref().and_then(|command| command.copy.clone()));
        if let Some(id) = &self.conversation_id {
            // By default claude would keep the system prompt that the session began with.
            add(&[&format!("--resume={id}"), "--system-prompt-snapshot", "off"]);
            if context.is_concurrent {
                add(&["--fork-session"]);
            }
        }
        let (mut deny, mut settings) = (self.project_rules.for_claude(), Vec::new());
        if context.sandbox {
            let (rules, member) = sandbox::for_claude(context);
            deny.extend(rules);
            settings.push(member);
        }
        if !self.loads_project || self.role.is_judge() {
            switches.push("CLAUDE_CODE_DISABLE_AUTO_MEMORY");
            deny.extend(self.user_files(&context.sign_in.config_dir));
        }
        // It holds credentials, and stays while claude runs, as claude may read its settings again.
        let path = format!("{}/settings.json", context.private_dir);
        deny.extend(["Read", "Edit"].map(|tool| format!("{tool}(/{path})")));
        settings.push(self.sign_in.members(&switches));
        settings.push(format!(r#""permissions":{{"deny":{}}}"#, Json::from(deny)));
        if !copies.is_empty() {
            let plugin = format!("{}/{}", context.private_dir, command::PLUGIN);
            add(&["--plugin-dir", &plugin]);
            settings.push(command::TEXT_ONLY.into());
        }
        add(&["--settings", &path]);
        let settings = Some(PrivateFile { path, text: format!("{{{}}}", settings.join(",")), is_read_once: false });
        let mcp_config = (!self.servers.is_empty()).then(|| {
            let path = format!("{}/mcp.json", context.private_dir);
            add(&["--mcp-config", &path]);
            PrivateFile { path, text: self.servers.config_for_claude(), is_read_once: true }
        });
        let env = switches.into_iter().map(|name| (name.into(), "1".into())).collect();
        Launch {
            args,
            defaults: Vec::new(),
            env,
            mcp_config,
            settings,
            copies,
            credentials: self.sign_in.credentials(&context.sign_in.env),
        }
    }

    /// Deny rules. Even with auto-memory off, claude lets any worker write to its folder. And a worker that could edit
    /// the user's settings could have any command run as their credential helper.
    fn user_files(&self, config_dir: &str) -> Vec<String> {
        let mut memories = vec![format!("/{config_dir}/projects/*/memory")];
        match self.sign_in.settings.get("autoMemoryDirectory").map(text).map(|it| it.trim_end_matches('/')) {
            Some(folder) if folder.starts_with('/') => memories.push(format!("/{folder}")),
            Some(folder) if folder.starts_with("~/") => memories.push(folder.into()),
            _ => {}
        }
        let memories = memories.iter().flat_map(|folder| ["Read", "Edit"].map(|tool| format!("{tool}({folder}/**)")));
        let rules = memories.chain([format!("Edit(/{config_dir}/settings.json)")]);
        rules.map(|rule| rule.replace('[', "\\[").replace(']', "\\]")).collect()
    }

    fn built_in_tools(&self) -> String {
        let mut names = Vec::new();
        for Rule { tool, .. } in self.parsed_rules() {
            // To claude, "default" is every tool.
            let is_one_tool = tool.chars().all(|c| c.is_ascii_alphanumeric()) && !tool.eq_ignore_ascii_case("default");
            if is_one_tool && !names.contains(&tool) {
                names.push(tool);
            }
        }
        names.join(",")
    }

    /// claude looks for paths only in `Read` and `Edit` rules. The hook keeps each path to the tool that it was for.
    fn allowed_tools(&self) -> String {
        let mut rules = self.rules.clone().unwrap_or_default();
        for rule in self.parsed_rules() {
            match (rule.tool, rule.pattern) {
                ("Write" | "NotebookEdit", Some(path)) => rules.push(format!("Edit({path})")),
                ("Grep" | "Glob", Some(path)) => rules.push(format!("Read({path})")),
                _ => {}
            }
        }
        rules.join(",")
    }

    /// The line that carries the prompt.
    pub fn message(&self, job: &WorkerJob, context: &LaunchContext) -> String {
        let mut prompt = if self.role.is_judge() { prompts::assertion(&job.prompt) } else { job.prompt.clone() };
        if let Some(command) = &self.command {
            prompt.replace_range(1..prompt.find(char::is_whitespace).unwrap_or(prompt.len()), &command.name);
        }
        let has_mentions = job.authored_mentions && prompt.contains('@');
        let has_stray_slash = self.command.is_none() && prompt.starts_with('/');
        if has_stray_slash && has_mentions {
            prompt.insert(0, ' ');
        }
        // A composed message is plain text, but it also loses claude's list of skills, so it is not the default.
        let is_composed = self.command.is_none() && (!job.authored_mentions || (has_stray_slash && !has_mentions));
        let content = content(context.screenshot.as_deref(), job.attached.as_deref(), &prompt);
        let composed = if is_composed { r#","client_composed":true"# } else { "" };
        format!(r#"{{"type":"user","message":{{"role":"user","content":{content}}}{composed}}}"#)
    }
}

/// The content of a user's message, as JSON. The prompt comes last, where claude looks for a command.
fn content(screenshot: Option<&str>, attached: Option<&str>, prompt: &str) -> String {
    if screenshot.is_none() && attached.is_none() {
        return Json::from(prompt).to_string();
    }
    let image = screenshot.map(Json::from).map(|data| {
        format!(r#"{{"type":"image","source":{{"type":"base64","media_type":"image/jpeg","data":{data}}}}}"#)
    });
    let texts =
        attached.into_iter().chain([prompt]).map(|it| format!(r#"{{"type":"text","text":{}}}"#, Json::from(it)));
    format!("[{}]", image.into_iter().chain(texts).collect::<Vec<_>>().join(","))
}
