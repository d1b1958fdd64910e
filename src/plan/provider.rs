//! The table of built-in AI SDK providers. In `anthropic:claude-opus-4-8`, the provider is `anthropic`.
//!
//! The build copies it into `js-shims/generated/constants.ts`, from which the shim loads the packages.

use serde::Serialize;
use tsify::Tsify;

use super::worker::Worker;

/// The provider of a model whose name has no `:`.
pub const DEFAULT: &str = "claude-code";

#[derive(Serialize, Tsify)]
pub struct Provider {
    pub id: &'static str,
    pub package: SdkPackage,
    /// The function in the package that makes a model, for a program, or a provider, for an API.
    pub factory: &'static str,
    pub backend: Backend,
}

/// An npm package, and its major version for each version of the AI SDK.
#[derive(Serialize, Tsify)]
pub struct SdkPackage {
    pub name: &'static str,
    pub sdk6: u32,
    pub sdk7: u32,
}

/// Who runs the model's tools.
#[derive(Serialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Backend {
    /// Another worker's program. It is priced and confined as that worker is.
    Program { worker: Worker },
    /// We do. The model is behind an API, and its only tools are those of the step's MCP servers.
    Api { address: ApiAddress },
}

/// Where an API is, unless the caller's settings say.
#[derive(Serialize, Tsify)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
#[tsify(missing_as_null)]
pub enum ApiAddress {
    /// The package knows.
    Package,
    /// The package reads this variable too. If it holds only an origin, as it may for `claude`, we add `/v1`.
    Origin { variable: &'static str },
    /// A server that speaks chat completions, at `PREFIX_BASE_URL`, with `PREFIX_API_KEY` if it needs one.
    Compatible { prefix: &'static str, default_url: Option<&'static str> },
}

const CLAUDE_CODE: Provider = Provider {
    id: DEFAULT,
    package: SdkPackage { name: "ai-sdk-provider-claude-code", sdk6: 3, sdk7: 4 },
    factory: "claudeCode",
    backend: Backend::Program { worker: Worker::Claude },
};

const fn compatible(id: &'static str, prefix: &'static str, default_url: Option<&'static str>) -> Provider {
    Provider {
        id,
        package: SdkPackage { name: "@ai-sdk/openai-compatible", sdk6: 2, sdk7: 3 },
        factory: "createOpenAICompatible",
        backend: Backend::Api { address: ApiAddress::Compatible { prefix, default_url } },
    }
}

pub const PROVIDERS: &[Provider] = &[
    CLAUDE_CODE,
    Provider { id: "claude", ..CLAUDE_CODE },
    Provider {
        id: "codex",
        package: SdkPackage { name: "ai-sdk-provider-codex-cli", sdk6: 1, sdk7: 2 },
        factory: "codexExec",
        backend: Backend::Program { worker: Worker::Codex },
    },
    Provider {
        id: "anthropic",
        package: SdkPackage { name: "@ai-sdk/anthropic", sdk6: 3, sdk7: 4 },
        factory: "createAnthropic",
        backend: Backend::Api { address: ApiAddress::Origin { variable: "ANTHROPIC_BASE_URL" } },
    },
    Provider {
        id: "openai",
        package: SdkPackage { name: "@ai-sdk/openai", sdk6: 3, sdk7: 4 },
        factory: "createOpenAI",
        backend: Backend::Api { address: ApiAddress::Package },
    },
    compatible("ollama", "OLLAMA", Some("http://localhost:11434/v1")),
    compatible("openai-compatible", "OPENAI_COMPATIBLE", None),
];

impl Provider {
    /// None if the model's name has a prefix that is not built in. A program may register that one at run time.
    pub fn of(model: Option<&str>) -> Option<&'static Self> {
        let id = model.and_then(|model| model.split_once(':')).map_or(DEFAULT, |(id, _)| id.trim());
        PROVIDERS.iter().find(|provider| provider.id == id)
    }
}
