//! A host with no I/O. Values are JSON, workers follow a script, and the clock jumps to the next timer.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::pin;
use std::rc::Rc;
use std::task::{Context, Poll, Waker};

use futures_util::FutureExt;
use loop_core::Json;
use loop_core::host::git::Worktree;
use loop_core::host::worker::{Ending, Usage, WorkerJob, WorkerOutcome};
use loop_core::host::{
    Callee, Ended, Entry, Event, Host, Job, Journal, Kind, Lane, Parts, Path, Record, Scopes, Seq, ShellJob, Stamp,
    Topic, Values, WorktreeCreatedEvent, WorktreeList,
};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::fake_git::Git;

type Table = Rc<RefCell<BTreeMap<Rc<str>, (Stamp, Json)>>>;

pub type Writes = Vec<(Rc<str>, Json)>;

#[derive(Clone, Default)]
pub struct Scope {
    began: Stamp,
    vars: RefCell<BTreeMap<Rc<str>, (Stamp, Json)>>,
    /// Innermost last.
    states: RefCell<Vec<Table>>,
    signals: RefCell<Vec<Rc<Cell<bool>>>>,
    /// What the open step has stored.
    writes: RefCell<Option<Writes>>,
    lanes: RefCell<Vec<Lane>>,
}

impl Scope {
    pub fn root(vars: &Json) -> Self {
        let vars =
            vars.as_object().into_iter().flatten().map(|(name, value)| (name.as_str().into(), (0, value.clone())));
        Self {
            began: 0,
            vars: RefCell::new(vars.collect()),
            states: RefCell::new(vec![Table::default()]),
            signals: RefCell::new(vec![Rc::default()]),
            writes: RefCell::default(),
            lanes: RefCell::default(),
        }
    }

    fn entry(&self, name: &Rc<str>) -> Option<(Stamp, Json)> {
        self.states.borrow().iter().rev().find_map(|state| state.borrow().get(name).cloned())
    }
}

type Worker = Box<dyn Fn(&WorkerJob, usize) -> (Ending, String)>;

/// Its one custom action is `act`, which waits `ms`, fails its first `fail` calls at each path, and gives `give`.
#[derive(Default)]
pub struct Fake {
    pub files: BTreeMap<String, String>,
    /// Gets each job with the number of jobs before it. A job takes a second and costs a dollar.
    pub worker: Option<Worker>,
    pub cancel_at: Option<f64>,
    pub jobs: RefCell<Vec<WorkerJob>>,
    /// Each event and each start and end of `act`, as `time what`.
    pub trace: RefCell<Vec<String>>,
    pub logs: RefCell<Vec<String>>,
    pub journal: RefCell<Vec<(Entry, Writes)>>,
    pub records: RefCell<Vec<Json>>,
    pub git: Rc<Git>,
    /// By lane. There is one repo.
    pub worktrees: RefCell<BTreeMap<String, Worktree>>,
    calls: RefCell<BTreeMap<String, u64>>,
    stamp: Cell<Stamp>,
    now: Cell<f64>,
    timers: RefCell<Vec<(f64, Waker)>>,
    stirred: Cell<bool>,
}

impl Fake {
    pub fn block_on<T>(&self, scope: &Scope, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        let mut idle_polls = 0;
        loop {
            if let Poll::Ready(output) = future.poll_unpin(&mut Context::from_waker(Waker::noop())) {
                return output;
            }
            // Time moves only once everything that could go on has done so.
            idle_polls = if self.stirred.take() { 0 } else { idle_polls + 1 };
            if idle_polls < 8 {
                continue;
            }
            let cancel = self.cancel_at.filter(|_| !self.aborted(scope));
            let next = self.timers.borrow().iter().map(|(at, _)| *at).chain(cancel).min_by(f64::total_cmp);
            self.now.set(next.expect("the run waits for nothing"));
            if cancel == next {
                self.abort(scope);
            }
            self.wake_timers();
        }
    }

    fn wake_timers(&self) {
        self.stirred.set(true);
        self.timers.take().into_iter().for_each(|(_, waker)| waker.wake());
    }

    fn note(&self, what: String) {
        self.trace.borrow_mut().push(format!("{} {what}", self.now.get()));
    }
}

fn as_text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Values for Fake {
    type Value = Json;

    fn data(&self, data: &Json) -> Json {
        data.clone()
    }
    fn number(&self, number: f64) -> Json {
        json!(number as u64)
    }
    fn text(&self, text: &str) -> Json {
        json!(text)
    }
    fn constant(&self, text: &Rc<str>) -> Json {
        json!(text)
    }
    fn list(&self, items: Vec<Json>) -> Json {
        Json::Array(items)
    }
    fn object(&self, entries: Vec<(&Rc<str>, Json)>) -> Json {
        entries.into_iter().map(|(key, value)| (key.to_string(), value)).collect()
    }
    fn parse_json(&self, json: &str) -> Result<Json, Json> {
        serde_json::from_str(json).map_err(|error| json!(error.to_string()))
    }
    fn decode<T: DeserializeOwned>(&self, value: Option<Json>) -> Result<T, Json> {
        Ok(serde_json::from_value(value.unwrap_or_default()).unwrap())
    }
    fn error(&self, message: &str) -> Json {
        json!(message)
    }
    fn append(&self, head: &Json, tail: &Json) -> Result<Json, Json> {
        Ok(json!(as_text(head) + &as_text(tail)))
    }
    fn read(&self, value: &Json) -> Result<String, Json> {
        Ok(as_text(value))
    }
    fn kind(&self, value: &Json) -> Kind {
        match value {
            Json::Null => Kind::Null,
            Json::String(_) => Kind::Text,
            Json::Array(_) => Kind::List,
            _ => Kind::Other,
        }
    }
    fn size(&self, value: &Json) -> usize {
        value.as_array().map(Vec::len).or(value.as_str().map(str::len)).unwrap_or_default()
    }
    fn field(&self, value: &Json, field: &Json) -> Result<Option<Json>, Json> {
        Ok(value.pointer(&format!("/{}", as_text(field))).cloned())
    }
    fn fields(&self, value: &Json) -> Vec<String> {
        value.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect()
    }
    fn message(&self, error: &Json) -> String {
        as_text(error)
    }
    fn suspension(&self, _: &Json) -> Option<String> {
        None
    }
    fn regex_error(&self, _: &str) -> Option<String> {
        None
    }
    fn schema_problem(&self, _: &str, json: Option<&str>) -> Option<String> {
        json.filter(|json| !json.starts_with('{')).map(|_| "it must be object".into())
    }
    fn regex_matches(&self, pattern: &str, text: &str) -> bool {
        text.contains(pattern)
    }
}

impl Scopes for Fake {
    type Scope = Scope;

    fn fork(&self, parent: &Scope) -> Scope {
        Scope { began: self.stamp.get(), ..parent.clone() }
    }
    fn bind(&self, scope: &Scope, name: &Rc<str>, value: &Json) {
        scope.vars.borrow_mut().insert(name.clone(), (scope.began, value.clone()));
    }
    fn bind_default(&self, scope: &Scope, name: &Rc<str>, value: &Json) {
        scope.vars.borrow_mut().insert(name.clone(), (0, value.clone()));
    }
    fn isolate(&self, scope: &Scope) {
        scope.states.borrow_mut().push(Table::default());
    }
    fn guard(&self, scope: &Scope) {
        scope.signals.borrow_mut().push(Rc::default());
    }
    fn release(&self, _: &Scope) {}
    fn abort(&self, scope: &Scope) {
        scope.signals.borrow().last().unwrap().set(true);
        self.wake_timers();
    }
    fn aborted(&self, scope: &Scope) -> bool {
        scope.signals.borrow().iter().any(|signal| signal.get())
    }
    fn store(&self, scope: &Scope, name: &Rc<str>, value: &Json) {
        self.stamp.set(self.stamp.get() + 1);
        scope.writes.borrow_mut().iter_mut().for_each(|writes| writes.push((name.clone(), value.clone())));
        scope.states.borrow().last().unwrap().borrow_mut().insert(name.clone(), (self.stamp.get(), value.clone()));
    }
    fn stored_at(&self, scope: &Scope, name: &Rc<str>) -> Option<Stamp> {
        scope.entry(name).filter(|(_, value)| !value.is_null()).map(|(stamp, _)| stamp)
    }
    fn stored(&self, scope: &Scope, name: &Rc<str>) -> Json {
        scope.entry(name).unwrap_or_default().1
    }
    fn bound_at(&self, scope: &Scope, name: &Rc<str>) -> Option<Stamp> {
        scope.vars.borrow().get(name).map(|(stamp, _)| *stamp)
    }
    fn bound(&self, scope: &Scope, name: &Rc<str>) -> Result<Json, Json> {
        Ok(scope.vars.borrow()[name].1.clone())
    }
    fn stamp(&self) -> Stamp {
        self.stamp.get()
    }
}

/// The journal is a list. Each entry has what its step stored.
impl Journal for Fake {
    fn begin(&self) -> Result<(), Json> {
        Ok(())
    }
    fn open_step(&self, scope: &Scope, _: &Entry, _: Seq) -> Result<(), Json> {
        scope.writes.replace(Some(Vec::new()));
        Ok(())
    }
    fn record(&self, scope: &Scope, entry: &Entry, _: Option<&Json>) -> Result<Seq, Json> {
        let mut journal = self.journal.borrow_mut();
        let seq = journal.len() as Seq + 1;
        journal.push((Entry { seq, ..entry.clone() }, scope.writes.borrow().clone().unwrap_or_default()));
        Ok(seq)
    }
    fn append_record(&self, _: &Scope, record: &Record) -> Result<(), Json> {
        self.records.borrow_mut().push(json!(record));
        Ok(())
    }
    fn mark_paid(&self, _: &Scope) {}
    fn close_step(&self, scope: &Scope) {
        scope.writes.take();
    }
    fn restore(&self, scope: &Scope, seq: Seq, parts: Parts) -> Result<(), Json> {
        // A run that only plans gives numbers that name no record.
        if let Some((_, writes)) = self.journal.borrow().get(seq as usize - 1).filter(|_| parts != Parts::Changed) {
            writes.iter().for_each(|(name, value)| self.store(scope, name, value));
        }
        Ok(())
    }
    fn restore_progress(&self, scope: &Scope, seq: Seq, _: &[&str]) -> Result<(), Json> {
        self.restore(scope, seq, Parts::All)
    }
    fn paused(&self) -> bool {
        false
    }
    fn directory(&self, workdir: &str) -> String {
        workdir.into()
    }
    fn scratch_used(&self) -> bool {
        false
    }
}

impl Host for Fake {
    fn now(&self) -> f64 {
        self.now.get()
    }

    async fn sleep(&self, scope: &Scope, ms: f64) {
        let until = self.now() + ms;
        poll_fn(|context| {
            if self.now() >= until || self.aborted(scope) {
                self.stirred.set(true);
                return Poll::Ready(());
            }
            self.timers.borrow_mut().push((until, context.waker().clone()));
            Poll::Pending
        })
        .await;
    }

    async fn deadline(&self, scope: &Scope, _: &Path<'_>, ms: f64) {
        self.sleep(scope, ms).await;
    }

    async fn breathe(&self) {}

    fn listens(&self, _: Topic) -> bool {
        true
    }

    async fn emit(&self, event: &Event<'_>, _: Option<&Json>) {
        let event = json!(event);
        if event["name"] == "log" {
            self.logs.borrow_mut().push(as_text(&event["data"]["message"]));
        } else if event["name"] == "plan" {
            self.logs.borrow_mut().push(format!(
                "{}: {}",
                as_text(&event["data"]["path"]),
                as_text(&event["data"]["reason"])
            ));
        } else if let Some(path) = event["data"]["path"].as_str() {
            self.note(format!("{} {path}", as_text(&event["name"])));
        }
    }

    async fn end(&self, _: &Scope, _: &Ended<'_>) -> Result<(), Json> {
        Ok(())
    }

    async fn open_lane(&self, scope: &Scope, path: &Path<'_>, id: Option<&str>) -> Result<(), Json> {
        let path = path.to_string();
        scope.lanes.borrow_mut().push(Lane { id: id.unwrap_or(&path).into(), path });
        Ok(())
    }

    async fn close_lane(&self, _: &Scope, _: bool) -> Result<(), Json> {
        Ok(())
    }

    async fn call(&self, _: &Scope, _: &Path<'_>, _: Callee<'_, Json>) -> Result<Option<Json>, Json> {
        panic!("a file has no functions to call")
    }

    async fn perform(&self, scope: &Scope, path: &Path<'_>, job: &Job) -> Result<Option<Json>, Json> {
        Ok(Some(match job {
            Job::Worker(job) => json!(self.work(scope, job).await),
            Job::Shell(job) => self.shell(scope, job).await,
            Job::Action(job) => return self.act(scope, path, serde_json::from_str(&job.step).unwrap()).await,
            Job::ReadLoop { file } => json!(self.files.get(file).ok_or_else(|| json!(format!("no file {file}")))?),
            Job::Git(job) => {
                self.sleep(scope, 1.0).await;
                self.git.perform(job)?
            }
            Job::Browser(_) | Job::Send(_) => {
                let mut fields = json!(job);
                fields.as_object_mut().unwrap().retain(|_, value| !value.is_null());
                self.logs.borrow_mut().push(fields.to_string());
                return Ok(None);
            }
        }))
    }
}

impl WorktreeList for Fake {
    fn lanes(&self, scope: &Scope) -> Vec<Lane> {
        scope.lanes.borrow().clone()
    }
    fn worktrees(&self, _: &Scope, lane: Option<&str>) -> Vec<(String, Worktree)> {
        self.worktrees.borrow().clone().into_iter().filter(|(id, _)| lane.is_none_or(|lane| lane == id)).collect()
    }
    fn set_worktree(&self, lane: &str, tree: &Worktree) {
        self.worktrees.borrow_mut().insert(lane.into(), tree.clone());
    }
    fn expose_worktree(&self, _: &Scope, _: &str, _: &WorktreeCreatedEvent<'_>) {}
}

impl Fake {
    async fn act(&self, scope: &Scope, path: &Path<'_>, step: Json) -> Result<Option<Json>, Json> {
        let calls = *self.calls.borrow_mut().entry(path.to_string()).and_modify(|calls| *calls += 1).or_insert(1);
        self.note(format!("act {path}"));
        self.sleep(scope, step["ms"].as_f64().unwrap_or_default()).await;
        if self.aborted(scope) {
            self.note(format!("aborted {path}"));
            return Err(json!("aborted"));
        }
        let item = scope.vars.borrow().get("item").map(|(_, item)| item.clone());
        if calls <= step["fail"].as_u64().unwrap_or_default()
            || step.get("failOn").is_some_and(|on| Some(on) == item.as_ref())
        {
            return Err(json!(format!("{path} broke")));
        }
        Ok(step.get("give").cloned())
    }

    /// A command takes a second and prints itself. `below N` fails until it has run N times at any path, and
    /// `write NAME TEXT` changes a file in its worktree.
    async fn shell(&self, scope: &Scope, job: &ShellJob) -> Json {
        let calls =
            *self.calls.borrow_mut().entry(job.launch.args.concat()).and_modify(|calls| *calls += 1).or_insert(1);
        self.sleep(scope, 1000.0).await;
        if let Some((name, text)) = job.shown.strip_prefix("write ").and_then(|rest| rest.split_once(' ')) {
            self.git.write(job.worktree.as_ref().unwrap(), name, text);
        }
        let fails = job.shown.strip_prefix("below ").is_some_and(|needed| calls < needed.parse().unwrap());
        json!({
            "exitCode": if fails { 2 } else { 0 },
            "stdout": format!("{}\n", job.shown),
            "stderr": format!("call {calls}"),
            "wasStopped": self.aborted(scope),
        })
    }

    async fn work(&self, scope: &Scope, job: &WorkerJob) -> WorkerOutcome {
        let before = self.jobs.borrow().len();
        self.jobs.borrow_mut().push(job.clone());
        self.sleep(scope, 1000.0).await;
        let (ending, text) = match &self.worker {
            _ if self.aborted(scope) => (Ending::Cancelled, String::new()),
            Some(worker) => worker(job, before),
            None => (Ending::Ok, "done".into()),
        };
        WorkerOutcome {
            ending,
            warning: text.ends_with('?').then(|| text.clone()),
            text: text.clone(),
            usage: (text != "died")
                .then(|| Usage { cost_usd: if ending == Ending::Cancelled { 0.0 } else { 1.0 }, ..Usage::default() }),
        }
    }
}
