//! The [`Host`] trait over the imported JS host.

use std::cell::RefCell;
use std::rc::Rc;

use js_sys::{Array, JSON, Object, Promise, RegExp};
use serde::de::DeserializeOwned;
use tsify::{Ts, Tsify};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use super::imports::{JsHost, JsScope};
use crate::Json;
use crate::host::git::Worktree;
use crate::host::{
    Callee, Ended, Entry, EntryStatus, Event, Host, Job, Journal, Kind, Lane, Parts, Path, Record, Scopes, Seq, Stamp,
    Topic, Values, WorktreeCreatedEvent, WorktreeList,
};

type Thrown<T> = Result<T, JsValue>;
type Constant = (Rc<str>, Rc<JsValue>);

/// A prime, so that addresses spread over the slots.
const CONSTANT_SLOTS: usize = 127;

pub struct WasmHost {
    js: JsHost,
    /// The JS strings of recently used plan text, by address. Holding the text keeps its address from being reused.
    constants: RefCell<Vec<Option<Constant>>>,
}

thread_local! {
    static TOPICS: RefCell<Vec<(Topic, Rc<JsValue>)>> = RefCell::default();
}

impl WasmHost {
    pub fn new(js: JsHost) -> Self {
        Self { js, constants: RefCell::new(vec![None; CONSTANT_SLOTS]) }
    }

    fn name(&self, text: &Rc<str>) -> Rc<JsValue> {
        let slot = &mut self.constants.borrow_mut()[(text.as_ptr() as usize >> 3) % CONSTANT_SLOTS];
        match slot {
            Some((known, value)) if Rc::ptr_eq(known, text) => value.clone(),
            _ => slot.insert((text.clone(), Rc::new(JsValue::from_str(text)))).1.clone(),
        }
    }

    fn enter(&self, scope: &JsScope, path: &Path) {
        self.js.enter(scope, &path.to_string(), path.depth());
    }
}

/// Awaits a result only if it is a promise, so that synchronous work costs no trip through the microtask queue.
async fn settle(result: Thrown<JsValue>) -> Thrown<JsValue> {
    match result?.dyn_into::<Promise>() {
        Ok(promise) => JsFuture::from(promise).await,
        Err(value) => Ok(value),
    }
}

/// The one future that the scheduler drops unfinished. A dropped `JsFuture` leaves its callbacks to a
/// `FinalizationRegistry`, which the build removes, so a task of its own sees it to its end.
struct Timer(Option<JsFuture>);

impl Drop for Timer {
    fn drop(&mut self) {
        if let Some(pending) = self.0.take() {
            wasm_bindgen_futures::spawn_local(async { drop(pending.await) });
        }
    }
}

fn to_js<T: Tsify + serde::Serialize>(value: &T) -> Thrown<JsValue> {
    Ok(Ts::from_rust(value).map_err(JsError::from)?.js_value())
}

fn to_json(entry: &Entry) -> Thrown<String> {
    Ok(serde_json::to_string(entry).map_err(JsError::from)?)
}

fn stamp(stamp: f64) -> Option<Stamp> {
    (stamp >= 0.0).then_some(stamp as Stamp)
}

fn defined(value: JsValue) -> Option<JsValue> {
    (!value.is_undefined()).then_some(value)
}

pub fn regex_matches(pattern: &str, text: &str) -> bool {
    RegExp::new(pattern, "").test(text)
}

pub fn object<'a>(entries: impl IntoIterator<Item = (&'a Rc<str>, JsValue)>) -> JsValue {
    // Unlike assignment, this makes `__proto__` an ordinary key.
    let pairs: Array = entries.into_iter().map(|(key, value)| Array::of2(&JsValue::from_str(key), &value)).collect();
    Object::from_entries(&pairs).unwrap_or_default().into()
}

impl Values for WasmHost {
    type Value = JsValue;

    fn data(&self, data: &Json) -> JsValue {
        JSON::parse(&data.to_string()).unwrap_or(JsValue::NULL)
    }

    fn number(&self, number: f64) -> JsValue {
        number.into()
    }

    fn text(&self, text: &str) -> JsValue {
        text.into()
    }

    fn constant(&self, text: &Rc<str>) -> JsValue {
        JsValue::clone(&self.name(text))
    }

    fn list(&self, items: Vec<JsValue>) -> JsValue {
        items.into_iter().collect::<Array>().into()
    }

    fn object(&self, entries: Vec<(&Rc<str>, JsValue)>) -> JsValue {
        object(entries)
    }

    fn parse_json(&self, json: &str) -> Thrown<JsValue> {
        JSON::parse(json)
    }

    fn error(&self, message: &str) -> JsValue {
        JsError::new(message).into()
    }

    fn decode<T: DeserializeOwned>(&self, value: Option<JsValue>) -> Thrown<T> {
        Ok(serde_wasm_bindgen::from_value(value.unwrap_or(JsValue::NULL))?)
    }

    fn append(&self, head: &JsValue, tail: &JsValue) -> Thrown<JsValue> {
        self.js.append(head, tail)
    }

    fn read(&self, value: &JsValue) -> Thrown<String> {
        self.js.read(value)
    }

    fn kind(&self, value: &JsValue) -> Kind {
        if value.is_string() {
            Kind::Text
        } else if value.is_null_or_undefined() {
            Kind::Null
        } else if Array::is_array(value) {
            Kind::List
        } else {
            Kind::Other
        }
    }

    fn size(&self, value: &JsValue) -> usize {
        self.js.size(value)
    }

    fn field(&self, value: &JsValue, field: &JsValue) -> Thrown<Option<JsValue>> {
        self.js.field(value, field).map(defined)
    }

    fn fields(&self, value: &JsValue) -> Vec<String> {
        self.js.fields(value).iter().flat_map(Array::iter).filter_map(|field| field.as_string()).collect()
    }

    fn message(&self, error: &JsValue) -> String {
        self.js.message(error).unwrap_or_else(|_| "a value was thrown that cannot be shown as text".into())
    }

    fn suspension(&self, error: &JsValue) -> Option<String> {
        self.js.suspension(error).ok().flatten()
    }

    fn regex_error(&self, pattern: &str) -> Option<String> {
        super::files::regex_error(pattern)
    }

    fn schema_problem(&self, schema: &str, json: Option<&str>) -> Option<String> {
        super::schema::problem(schema, json)
    }

    fn regex_matches(&self, pattern: &str, text: &str) -> bool {
        regex_matches(pattern, text)
    }
}

impl Scopes for WasmHost {
    type Scope = JsScope;

    fn fork(&self, parent: &JsScope) -> JsScope {
        parent.fork()
    }

    fn bind(&self, scope: &JsScope, name: &Rc<str>, value: &JsValue) {
        scope.bind(&self.name(name), value);
    }

    fn bind_default(&self, scope: &JsScope, name: &Rc<str>, value: &JsValue) {
        scope.bind_default(&self.name(name), value);
    }

    fn isolate(&self, scope: &JsScope) {
        scope.isolate();
    }

    fn guard(&self, scope: &JsScope) {
        scope.guard();
    }

    fn release(&self, scope: &JsScope) {
        scope.release();
    }

    fn abort(&self, scope: &JsScope) {
        scope.abort();
    }

    fn aborted(&self, scope: &JsScope) -> bool {
        scope.aborted()
    }

    fn store(&self, scope: &JsScope, name: &Rc<str>, value: &JsValue) {
        scope.store(&self.name(name), value);
    }

    fn stored_at(&self, scope: &JsScope, name: &Rc<str>) -> Option<Stamp> {
        stamp(scope.stored_at(&self.name(name)))
    }

    fn stored(&self, scope: &JsScope, name: &Rc<str>) -> JsValue {
        scope.stored(&self.name(name))
    }

    fn bound_at(&self, scope: &JsScope, name: &Rc<str>) -> Option<Stamp> {
        stamp(scope.bound_at(&self.name(name)))
    }

    fn bound(&self, scope: &JsScope, name: &Rc<str>) -> Thrown<JsValue> {
        scope.bound(&self.name(name))
    }

    fn stamp(&self) -> Stamp {
        self.js.stamp() as Stamp
    }
}

impl Journal for WasmHost {
    fn begin(&self) -> Thrown<()> {
        self.js.journal().begin()
    }

    fn open_step(&self, scope: &JsScope, entry: &Entry, basis: Seq) -> Thrown<()> {
        self.js.journal().open_step(scope, &to_json(entry)?, basis)
    }

    fn record(&self, scope: &JsScope, entry: &Entry, output: Option<&JsValue>) -> Thrown<Seq> {
        let (strict, durable) = (entry.status == EntryStatus::Ok, entry.is_durable());
        self.js.journal().record(scope, &to_json(entry)?, strict, durable, output.unwrap_or(&JsValue::UNDEFINED))
    }

    fn append_record(&self, _: &JsScope, record: &Record) -> Thrown<()> {
        let Some(journal) = self.js.journal_if_any() else { return Ok(()) };
        journal.append(&to_js(record)?, record.is_durable())
    }

    fn mark_paid(&self, scope: &JsScope) {
        scope.mark_paid();
    }

    fn close_step(&self, scope: &JsScope) {
        self.js.journal().close_step(scope);
    }

    fn restore(&self, scope: &JsScope, seq: Seq, parts: Parts) -> Thrown<()> {
        self.js.journal().restore(scope, seq, parts != Parts::Changed, parts != Parts::Writes)
    }

    fn restore_progress(&self, scope: &JsScope, seq: Seq, except: &[&str]) -> Thrown<()> {
        self.js.journal().restore_progress(scope, seq, except.iter().map(|key| JsValue::from_str(key)).collect())
    }

    fn paused(&self) -> bool {
        self.js.paused()
    }

    fn directory(&self, workdir: &str) -> String {
        self.js.directory(workdir).unwrap_or_else(|_| workdir.into())
    }

    fn scratch_used(&self) -> bool {
        self.js.scratch_used()
    }
}

impl WorktreeList for WasmHost {
    fn lanes(&self, scope: &JsScope) -> Vec<Lane> {
        self.decode(Some(self.js.lanes(scope))).unwrap_or_default()
    }

    fn worktrees(&self, scope: &JsScope, lane: Option<&str>) -> Vec<(String, Worktree)> {
        self.decode(Some(self.js.worktrees(scope, lane))).unwrap_or_default()
    }

    fn set_worktree(&self, lane: &str, tree: &Worktree) {
        self.js.set_worktree(lane, &to_js(tree).unwrap_or_default());
    }

    fn expose_worktree(&self, scope: &JsScope, workdir: &str, tree: &WorktreeCreatedEvent<'_>) {
        self.js.expose_worktree(scope, workdir, &to_js(tree).unwrap_or_default());
    }
}

impl Host for WasmHost {
    fn now(&self) -> f64 {
        js_sys::Date::now()
    }

    async fn sleep(&self, scope: &JsScope, ms: f64) {
        drop(settle(self.js.sleep(scope, ms)).await);
    }

    async fn deadline(&self, scope: &JsScope, path: &Path<'_>, ms: f64) {
        self.enter(scope, path);
        let Ok(promise) = self.js.deadline(scope, ms) else { return };
        let mut timer = Timer(Some(JsFuture::from(promise.unchecked_into::<Promise>())));
        if let Some(pending) = &mut timer.0 {
            drop(pending.await);
        }
        timer.0 = None;
    }

    async fn breathe(&self) {
        if let Some(pause) = self.js.breathe() {
            drop(JsFuture::from(pause).await);
        }
    }

    fn listens(&self, topic: Topic) -> bool {
        let name = TOPICS.with_borrow_mut(|known| {
            known.iter().find(|(other, _)| *other == topic).map(|(_, name)| name.clone()).unwrap_or_else(|| {
                let name = Rc::new(to_js(&topic).unwrap_or_default());
                known.push((topic, name.clone()));
                name
            })
        });
        self.js.listens(&name)
    }

    async fn emit(&self, event: &Event<'_>, error: Option<&JsValue>) {
        // The emitter reports its listeners' errors itself.
        drop(settle(to_js(event).and_then(|event| self.js.emit(&event, error.unwrap_or(&JsValue::UNDEFINED)))).await);
    }

    async fn end(&self, scope: &JsScope, ended: &Ended<'_>) -> Thrown<()> {
        settle(self.js.end(scope, &to_js(ended)?)).await.map(drop)
    }

    async fn open_lane(&self, scope: &JsScope, path: &Path<'_>, id: Option<&str>) -> Thrown<()> {
        settle(self.js.open_lane(scope, &path.to_string(), id)).await.map(drop)
    }

    async fn close_lane(&self, scope: &JsScope, has_succeeded: bool) -> Thrown<()> {
        settle(self.js.close_lane(scope, has_succeeded)).await.map(drop)
    }

    async fn perform(&self, scope: &JsScope, path: &Path<'_>, job: &Job) -> Thrown<Option<JsValue>> {
        self.enter(scope, path);
        settle(self.js.perform(scope, &to_js(job)?)).await.map(defined)
    }

    async fn call(&self, scope: &JsScope, path: &Path<'_>, callee: Callee<'_, JsValue>) -> Thrown<Option<JsValue>> {
        self.enter(scope, path);
        let result = match callee {
            Callee::Function(function) => self.js.call_function(scope, function),
            Callee::Handler { function, error, step } => self.js.call_handler(scope, function, error, step),
            Callee::Plugin { plugin, error, step, index } => self.js.call_plugin(scope, plugin, error, step, index),
        };
        settle(result).await.map(defined)
    }
}
