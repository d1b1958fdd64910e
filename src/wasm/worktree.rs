//! The three worktree functions of the API. They are synchronous, so their host must do each job at once.

use futures_util::FutureExt;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;

use super::caller::{Caller, Membership};
use super::host::WasmHost;
use super::imports::{JsHost, JsScope};
use crate::host::Path;
use crate::host::git::Worktree;
use crate::plan::OnSuccess;
use crate::run::worktree::{FinishOptions, Worktrees};

fn blocking<T>(
    host: JsHost,
    scope: &JsScope,
    caller: Ts<Caller>,
    work: impl AsyncFnOnce(&Worktrees<'_, WasmHost>) -> Result<T, String>,
) -> Result<T, JsError> {
    let (member, settings) = Membership::open(caller)?;
    let (host, path) = (&WasmHost::new(host), &Path::root(&settings.path, settings.depth));
    let (options, state) = (&settings.worktree, &member.shared.worktrees);
    let done = work(&Worktrees { host, scope, path, options, state, is_blocking: true }).now_or_never();
    done.unwrap_or_else(|| Err("the host of a synchronous call gave a promise".into()))
        .map_err(|why| JsError::new(&why))
}

#[wasm_bindgen(js_name = enterWorktree)]
pub fn enter_worktree(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    workdir: &str,
    loop_name: &str,
) -> Result<String, JsError> {
    blocking(host, &scope, caller, async |trees| trees.enter(workdir, loop_name).await)
}

#[wasm_bindgen(js_name = checkOnSuccess)]
pub fn check_on_success(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    workdir: &str,
    on_success: Ts<OnSuccess>,
) -> Result<(), JsError> {
    let on_success = on_success.to_rust()?;
    blocking(host, &scope, caller, async |trees| trees.check(workdir, on_success).await)
}

#[wasm_bindgen(js_name = finishWorktree)]
pub fn finish_worktree(
    host: JsHost,
    scope: JsScope,
    caller: Ts<Caller>,
    tree: Ts<Worktree>,
    on_success: Ts<OnSuccess>,
    description: Ts<FinishOptions>,
) -> Result<Ts<Worktree>, JsError> {
    let (tree, on_success, description) = (tree.to_rust()?, on_success.to_rust()?, description.to_rust()?);
    let closed =
        blocking(host, &scope, caller, async |trees| trees.finish(None, &tree, on_success, &description).await)?;
    Ok(closed.into_ts()?)
}
