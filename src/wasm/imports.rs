//! The JS classes that implement the host: `Scope`, `Host` and `Journal` in `js-shims/`.

use js_sys::Array;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "object")]
    pub type JsScope;

    #[wasm_bindgen(method)]
    pub fn fork(this: &JsScope) -> JsScope;
    #[wasm_bindgen(method)]
    pub fn bind(this: &JsScope, name: &JsValue, value: &JsValue);
    #[wasm_bindgen(method, js_name = bindDefault)]
    pub fn bind_default(this: &JsScope, name: &JsValue, value: &JsValue);
    #[wasm_bindgen(method)]
    pub fn isolate(this: &JsScope);
    #[wasm_bindgen(method)]
    pub fn guard(this: &JsScope);
    #[wasm_bindgen(method)]
    pub fn release(this: &JsScope);
    #[wasm_bindgen(method, js_name = markPaid)]
    pub fn mark_paid(this: &JsScope);
    #[wasm_bindgen(method)]
    pub fn abort(this: &JsScope);
    #[wasm_bindgen(method, getter)]
    pub fn aborted(this: &JsScope) -> bool;
    #[wasm_bindgen(method)]
    pub fn store(this: &JsScope, name: &JsValue, value: &JsValue);
    #[wasm_bindgen(method)]
    pub fn stored(this: &JsScope, name: &JsValue) -> JsValue;
    /// A stamp, or -1.
    #[wasm_bindgen(method, js_name = storedAt)]
    pub fn stored_at(this: &JsScope, name: &JsValue) -> f64;
    #[wasm_bindgen(method, catch)]
    pub fn bound(this: &JsScope, name: &JsValue) -> Result<JsValue, JsValue>;
    /// A stamp, or -1.
    #[wasm_bindgen(method, js_name = boundAt)]
    pub fn bound_at(this: &JsScope, name: &JsValue) -> f64;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "object")]
    pub type JsHost;

    #[wasm_bindgen(method, catch)]
    pub fn append(this: &JsHost, head: &JsValue, tail: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn read(this: &JsHost, value: &JsValue) -> Result<String, JsValue>;
    #[wasm_bindgen(method)]
    pub fn size(this: &JsHost, value: &JsValue) -> usize;
    #[wasm_bindgen(method, catch)]
    pub fn field(this: &JsHost, value: &JsValue, field: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn fields(this: &JsHost, value: &JsValue) -> Result<Array, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn message(this: &JsHost, error: &JsValue) -> Result<String, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn suspension(this: &JsHost, error: &JsValue) -> Result<Option<String>, JsValue>;
    #[wasm_bindgen(method, getter)]
    pub fn paused(this: &JsHost) -> bool;
    #[wasm_bindgen(method, catch)]
    pub fn directory(this: &JsHost, workdir: &str) -> Result<String, JsValue>;
    #[wasm_bindgen(method, js_name = scratchUsed)]
    pub fn scratch_used(this: &JsHost) -> bool;
    /// Only asked for in a run that has one.
    #[wasm_bindgen(method, getter)]
    pub fn journal(this: &JsHost) -> JsJournal;
    #[wasm_bindgen(method, getter, js_name = journal)]
    pub fn journal_if_any(this: &JsHost) -> Option<JsJournal>;
    #[wasm_bindgen(method)]
    pub fn lanes(this: &JsHost, scope: &JsScope) -> JsValue;
    #[wasm_bindgen(method)]
    pub fn worktrees(this: &JsHost, scope: &JsScope, lane: Option<&str>) -> JsValue;
    #[wasm_bindgen(method, js_name = setWorktree)]
    pub fn set_worktree(this: &JsHost, lane: &str, tree: &JsValue);
    #[wasm_bindgen(method, js_name = exposeWorktree)]
    pub fn expose_worktree(this: &JsHost, scope: &JsScope, workdir: &str, tree: &JsValue);
    #[wasm_bindgen(method)]
    pub fn stamp(this: &JsHost) -> f64;
    #[wasm_bindgen(method)]
    pub fn listens(this: &JsHost, topic: &JsValue) -> bool;

    // Each of the rest gives its result at once, or else a promise of it.
    #[wasm_bindgen(method, catch)]
    pub fn sleep(this: &JsHost, scope: &JsScope, ms: f64) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn deadline(this: &JsHost, scope: &JsScope, ms: f64) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method)]
    pub fn breathe(this: &JsHost) -> Option<js_sys::Promise>;
    #[wasm_bindgen(method, catch)]
    pub fn emit(this: &JsHost, event: &JsValue, error: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn end(this: &JsHost, scope: &JsScope, ended: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = openLane)]
    pub fn open_lane(this: &JsHost, scope: &JsScope, path: &str, id: Option<&str>) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn perform(this: &JsHost, scope: &JsScope, job: &JsValue) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = closeLane)]
    pub fn close_lane(this: &JsHost, scope: &JsScope, has_succeeded: bool) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = callFunction)]
    pub fn call_function(this: &JsHost, scope: &JsScope, function: u32) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = callHandler)]
    pub fn call_handler(
        this: &JsHost,
        scope: &JsScope,
        function: u32,
        error: &JsValue,
        step: &str,
    ) -> Result<JsValue, JsValue>;
    #[wasm_bindgen(method, catch, js_name = callPlugin)]
    pub fn call_plugin(
        this: &JsHost,
        scope: &JsScope,
        plugin: usize,
        error: &JsValue,
        step: &str,
        index: usize,
    ) -> Result<JsValue, JsValue>;

    /// Tells a scope which step is about to use it.
    #[wasm_bindgen(method)]
    pub fn enter(this: &JsHost, scope: &JsScope, path: &str, depth: usize);
}

#[wasm_bindgen]
extern "C" {
    pub type JsJournal;

    #[wasm_bindgen(method, catch)]
    pub fn begin(this: &JsJournal) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = openStep)]
    pub fn open_step(this: &JsJournal, scope: &JsScope, entry: &str, basis: u32) -> Result<(), JsValue>;
    /// `entry` is JSON. `strict` makes it an error if a value cannot be saved, and `durable` syncs it to disk.
    #[wasm_bindgen(method, catch)]
    pub fn record(
        this: &JsJournal,
        scope: &JsScope,
        entry: &str,
        strict: bool,
        durable: bool,
        output: &JsValue,
    ) -> Result<u32, JsValue>;
    #[wasm_bindgen(method, catch)]
    pub fn append(this: &JsJournal, record: &JsValue, durable: bool) -> Result<(), JsValue>;
    #[wasm_bindgen(method, js_name = closeStep)]
    pub fn close_step(this: &JsJournal, scope: &JsScope);
    #[wasm_bindgen(method, catch)]
    pub fn restore(this: &JsJournal, scope: &JsScope, seq: u32, writes: bool, changed: bool) -> Result<(), JsValue>;
    #[wasm_bindgen(method, catch, js_name = restoreProgress)]
    pub fn restore_progress(this: &JsJournal, scope: &JsScope, seq: u32, except: Array) -> Result<(), JsValue>;
    /// Calls `take` with the number, the type and the fields of each record of earlier attempts, until it gives false.
    #[wasm_bindgen(method, catch, js_name = readPast)]
    pub fn read_past(this: &JsJournal, take: &mut dyn FnMut(u32, String, JsValue) -> bool) -> Result<(), JsValue>;
}
