//! A resume from the journal of a real run, with entries lost, repeated, moved and changed.

#![no_main]

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use loop_core::check::{self, Options};
use loop_core::host::{Entry, Record, StepRecord};
use loop_core::plan::{Plan};
use loop_core::run::journal::{History};
use loop_fuzz::fake::{Fake, Writes};
use serde_json::{from_value, json};

const KINDS: [&str; 9] = ["plain", "worker", "action", "gate", "function", "group", "try", "item", "file"];
const STATUSES: [&str; 6] = ["ok", "skipped", "recovered", "error", "unfinished", "forgotten"];

fn first_run() -> (Plan, Vec<(Entry, Writes)>) {
    let text = include_str!("../../../tests/fixtures/format-1/a.loop").replace("action: work", "action: act");
    let plan = check::load(&text, &Options { custom_actions: &["act".into(), "approve".into()], ..loop_fuzz::OPTIONS })
        .unwrap();
    let host = Fake::default();
    loop_fuzz::run(&host, &plan, Some(History::default()));
    assert!(host.journal.borrow().iter().any(|(entry, _)| entry.path.starts_with("rounds[")));
    (plan, host.journal.take())
}

fn damaged(whole: &[(Entry, Writes)], input: &mut Unstructured) -> Result<History> {
    let path = |input: &mut Unstructured| -> Result<String> {
        if input.ratio(1, 8)? { input.arbitrary() } else { Ok(input.choose(whole)?.0.path.clone()) }
    };
    let number = |input: &mut Unstructured| input.choose(&[0.0, 1.0, -1.0, 0.5, 1e308]).copied();
    let mut history = json!({});
    let mut others = Vec::new();
    let mut entries: Vec<Entry> = whole.iter().map(|(entry, _)| entry.clone()).collect();
    while !input.is_empty() {
        let (at, other) = (input.choose_index(entries.len())?, input.choose(whole)?.0.clone());
        match input.int_in_range(0..=17)? {
            0 => drop(entries.remove(at)),
            1 => entries.truncate(at + 1),
            2 => entries.insert(at, other),
            3 => entries[at].id = other.id,
            4 => entries[at].seq = other.seq,
            5 => entries[at].path = path(input)?,
            6 => entries[at].kind = from_value(json!(input.choose(&KINDS)?)).unwrap(),
            7 => entries[at].status = from_value(json!(input.choose(&STATUSES)?)).unwrap(),
            8 => entries[at].definition = input.arbitrary()?,
            9 => entries[at].inputs = input.arbitrary()?,
            10 => (entries[at].wrote, entries[at].early) = (other.wrote, input.arbitrary()?),
            11 => (entries[at].error, entries[at].duration_ms) = (input.arbitrary()?, Some(number(input)?)),
            12 => others.push((other.seq, "edit", json!({"after": path(input)?}))),
            13 => {
 let share = json!({"usd": number(input)?, "tokens": number(input)?});
 others.push((other.seq, "share", json!({"path": other.path, "share": share})));
},
            14 => history["byPosition"] = json!({"count": input.arbitrary::<u8>()?, "compensated": [path(input)?]}),
            15 => history[*input.choose(&["from", "loop", "resumedFrom"])?] = path(input)?.into(),
            16 => {
                let step = json!({"id": other.id, "path": path(input)?, "kind": other.kind});
                others.push((other.seq, "compensation", json!({"name": other.path, "step": step})));
            }
            _ => history[*input.choose(&["scratchLost", "worktreeLost", "planOnly"])?] = true.into(),
        }
    }
    let mut history: History = from_value(history).unwrap();
    for entry in entries {
        history.add(entry.seq, Record::Step(StepRecord { entry, ..StepRecord::default() }));
    }
    for (seq, kind, fields) in others {
        history.add(seq, Record::read(kind, || &fields).unwrap().unwrap());
    }
    Ok(history)
}

thread_local!(static FIRST: (Plan, Vec<(Entry, Writes)>) = first_run());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| FIRST.with(|(plan, journal)| {
    let Ok(history) = damaged(journal, &mut Unstructured::new(bytes)) else { return };
    let host = Fake::default();
    host.journal.replace(journal.clone());
    loop_fuzz::run(&host, plan, Some(history));
}));
