//! What the package must know without starting the engine.

use loop_core::plan::worker::Worker;
use loop_core::plan::{provider, reference, table, tools};
use loop_core::{Json, limits, secret};
use serde_json::json;

/// A TypeScript module.
pub fn constants() -> String {
    format!(
        "import type {{ ExpectContract, Provider, Worker }} from './engine.js'
export const BUILTIN_ACTIONS: readonly string[] = {}
export const WORKERS: Record<Worker, {{ program: {{ name: string; install: string }} | null; actions: string[]; hasSandbox: boolean }}> = {}
export const PROVIDERS: readonly Provider[] = {}
export const DEFAULT_PROVIDER = {}
export const STRICT_DEFAULT_TOOLS: string[] = {}
export const MAX_SUBLOOP_DEPTH: number = {}
export const MAX_FILE_BYTES: number = {}
export const MAX_OUTPUT_BYTES: number = {}
export const JOURNAL_FORMAT: number = {}
export const SHORTEST_SECRET: number = {}
export const SECRET_HINTS: string = {}
{}",
        table::ACTIONS.iter().map(|action| action.name).collect::<Json>(),
        workers(),
 json!(provider::PROVIDERS),
 Json::from(provider::DEFAULT),
        tools::STRICT_DEFAULT.into_iter().collect::<Json>(),
        limits::SUBLOOP_DEPTH,
        limits::FILE_BYTES,
        limits::OUTPUT_BYTES,
        loop_core::host::FORMAT,
        secret::SHORTEST,
        Json::from(secret::hints()),
        reference::typescript(),
    )
}

fn workers() -> Json {
    let row = |worker: &Worker| {
        let (spec, actions) = (worker.spec(), worker.actions().collect::<Json>());
        let key = json!(worker).as_str().unwrap_or_default().to_owned();
        (key, json!({ "program": spec.program, "actions": actions, "hasSandbox": spec.has_sandbox }))
    };
    Worker::ALL.iter().map(row).collect()
}
