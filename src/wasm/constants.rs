//! What the package must know without starting the engine. The build calls this once and saves the result.

use wasm_bindgen::prelude::*;

use crate::plan::{reference, table};
use crate::worker::tools;
use crate::{Json, limits};

/// A TypeScript module.
#[wasm_bindgen]
pub fn constants() -> String {
    format!(
        "import type {{ ExpectContract }} from './engine.js'
export const BUILTIN_ACTIONS: readonly string[] = {}
export const STRICT_DEFAULT_TOOLS: string[] = {}
export const MAX_SUBLOOP_DEPTH: number = {}
export const MAX_FILE_BYTES: number = {}
export const JOURNAL_FORMAT: number = {}
{}",
        table::ACTIONS.iter().map(|action| action.name).collect::<Json>(),
        tools::STRICT_DEFAULT.into_iter().collect::<Json>(),
        limits::SUBLOOP_DEPTH,
        limits::FILE_BYTES,
        crate::run::journal::FORMAT,
        reference::typescript(),
    )
}

#[wasm_bindgen(typescript_custom_section)]
const EXPECT_CONTRACT: &str = "
/** What a step's output must be. Every check that is set must hold. */
export type ExpectContract =
  | 'json'
  | 'non-empty'
  | 'nonempty'
  | { json?: boolean; nonEmpty?: boolean; contains?: string; matches?: string };
";
