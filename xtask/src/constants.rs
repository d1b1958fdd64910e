//! What the package must know without starting the engine.

use loop_core::plan::{reference, table, tools};
use loop_core::{Json, flow, limits, secret};

/// A TypeScript module.
pub fn constants() -> String {
    format!(
        "import type {{ ExpectContract }} from './engine.js'
export const BUILTIN_ACTIONS: readonly string[] = {}
export const STRICT_DEFAULT_TOOLS: string[] = {}
export const MAX_SUBLOOP_DEPTH: number = {}
export const MAX_FILE_BYTES: number = {}
export const MAX_OUTPUT_BYTES: number = {}
export const WHILE_ROUNDS: number = {}
export const SKILL_INSTRUCTION: string = {}
export const JOURNAL_FORMAT: number = {}
export const SHORTEST_SECRET: number = {}
export const SECRET_HINTS: string = {}
{}",
        table::ACTIONS.iter().map(|action| action.name).collect::<Json>(),
        tools::STRICT_DEFAULT.into_iter().collect::<Json>(),
        limits::SUBLOOP_DEPTH,
        limits::FILE_BYTES,
        limits::OUTPUT_BYTES,
        flow::table::DEFAULT_ROUNDS,
        Json::from(flow::instruction("{}")),
        loop_core::host::FORMAT,
        secret::SHORTEST,
        Json::from(secret::hints()),
        reference::typescript(),
    )
}
