//! A flow and the loop that it converts to ask their workers for the same things.

use loop_core::flow::{self, Skills};
use loop_core::host::worker::Ending;
use loop_core::plan::Plan;
use loop_core::run::{LoopOptions, Run, Settings};
use loop_core::{Json, check};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use crate::fake::{Fake, Scope};

const NAMES: [&str; 7] = ["a", "mode", "x", "missing", "strict", "Two words", "日"];
const PROMPTS: [&str; 12] = [
    "{{mode}}",
    "{{x}}",
    "{{x_index}}",
    "{{version}}",
    "{{lastResult.output}}",
    "{{'{{mode}}'}}",
    "{{ mode }}",
    "\n## b\n",
    "\n---\n",
    "\n\n",
    " \t",
    "\u{2028}",
];
const CONDITIONS: [&str; 14] = [
    "mode == strict",
    "mode != lax && on",
    "missing",
    "missing == false",
    "missing == null",
    "missing < 3 or on",
    "missing contains 'a'",
    "missing != false",
    "mode contains rict",
    "gone.field == false",
    "not gone.field",
    "lastResult.success",
    "lastResult.output contains '1'",
    "version == '1.10'",
];

fn step() -> impl Strategy<Value = Json> {
    let name = || select(&NAMES[..]);
    let skill = (name(), prop::collection::vec(select(&PROMPTS[..]), 0..4))
        .prop_map(|(name, prompt)| json!({"type": "skill", "name": name, "skill": "tidy", "prompt": prompt.concat()}));
    skill.prop_recursive(3, 12, 3, move |inner| {
        let steps = || prop::collection::vec(inner.clone(), 0..3);
        (0..3, name(), select(&CONDITIONS[..]), steps(), steps()).prop_map(|(kind, name, condition, a, b)| match kind {
            0 => json!({"type": "conditional", "name": name, "condition": condition, "then": a, "else": b}),
            1 => json!({"type": "while-loop", "name": name, "condition": condition, "maxIterations": 2, "steps": a}),
            _ => json!({"type": "for-each", "name": name, "items": "xs", "as": "x", "steps": a}),
        })
    })
}

/// Every third job fails.
fn asked(plan: &Plan) -> Vec<Json> {
    let mut host = Fake::default();
    host.worker = Some(Box::new(|_, n| (if n % 3 == 2 { Ending::Rejected } else { Ending::Ok }, n.to_string())));
    let (scope, run) = (Scope::root(&Json::Null), Run::new(&host, Settings::default(), Default::default()));
    host.block_on(&scope, run.run_loop(&scope, plan, &LoopOptions::default())).unwrap();
    let jobs = host.jobs.take().into_iter().map(|job| json!(job));
    jobs.map(|job| ["prompt", "model", "tools", "workdir"].map(|field| job.get(field).unwrap().clone()).into())
        .collect()
}

proptest! {
    #![proptest_config(Config { cases: 500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_converted_flow_asks_the_same(steps in prop::collection::vec(step(), 0..4)) {
        let last = json!({"type": "skill", "name": "end", "skill": "tidy", "prompt": "{{lastResult.output}}"});
        let variables = json!({"mode": "strict", "on": true, "xs": "p, q", "version": "?"});
        let text = json!({"name": "f", "defaultModel": "m", "variables": variables, "steps": ([steps, vec![last]].concat())});
        let text = text.to_string().replace("\"?\"", "1.10");
        let converted = flow::convert(&check::flow::parse(&text).unwrap().meta, &text).unwrap().text;
        let options = check::Options { custom_actions: &[], is_distributed: false, compile: &|_, _| None };
        let (as_flow, as_loop) = (check::flow::load(&text, Skills::Confined), check::load(&converted, &options));
        prop_assert!(as_loop.is_ok(), "{converted}\n{as_loop:?}");
        prop_assert_eq!(asked(&as_flow.unwrap()), asked(&as_loop.unwrap()), "{}", converted);
    }
}
