//! What an effect or a wait does next, and how a checkpoint is imported and exported.

use loop_core::Json;
use loop_core::run::journal::effects::{self, EffectNext};
use loop_core::run::journal::reuse::{self, ByPosition, CheckpointImport};
use loop_core::run::journal::waits::{self, WaitNext};
use serde_json::{from_value, json};

fn with(mut base: Json, changes: Json) -> Json {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

#[test]
fn an_effect_runs_once_and_under_a_new_key_after_each_compensation() {
    let undone =
        |status, round: Json| json!({"status": "completed", "round": round, "compensation": {"status": status}});
    for (record, next, key) in [
        (Json::Null, EffectNext::Run, "k"),
        (json!({"status": "started"}), EffectNext::Run, "k"),
        (json!({"status": "completed"}), EffectNext::Reuse, "k"),
        (undone("started", Json::Null), EffectNext::Compensate, "k"),
        (undone("completed", Json::Null), EffectNext::Run, "k#2"),
        (json!({"status": "started", "round": 2}), EffectNext::Run, "k#2"),
        (undone("started", json!(2)), EffectNext::Compensate, "k#2"),
        (undone("completed", json!(2)), EffectNext::Run, "k#3"),
    ] {
        let turn = effects::turn("k", from_value::<Option<_>>(record.clone()).unwrap().as_ref());
        assert_eq!((turn.next, turn.key.as_str()), (next, key), "{record}");
    }
}

#[test]
fn effects_that_stand_are_undone_in_the_reverse_order_of_their_ends() {
    let states = json!([
        {"status": "completed"},
        {"status": "completed"},
        {"status": "completed", "order": 3},
        {"status": "started"},
        {"status": "completed", "order": 1, "compensation": {"status": "started"}},
        {"status": "completed", "order": 2, "compensation": {"status": "completed"}},
    ]);
    assert_eq!(effects::to_compensate(&from_value::<Vec<_>>(states).unwrap()), [2, 4, 1, 0]);
}

const ME: &str = "all/me/1";

fn wait(changes: Json) -> WaitNext {
    let call =
        json!({"waiter": {"id": ME}, "isConcurrent": false, "hasBegun": false, "waited": 10, "isOwnerReached": false});
    waits::turn(&from_value(with(call, changes)).unwrap())
}

fn record(changes: Json) -> Json {
    with(json!({"status": "pending", "waiter": {"id": ME}}), changes)
}

#[test]
fn a_wait_dispatches_once_and_one_delivery_releases_it() {
    assert_eq!(wait(json!({})), WaitNext::Begin);
    for (changes, next) in [
        (json!({"dispatching": true}), WaitNext::Dispatch),
        (json!({}), WaitNext::Suspend),
        (json!({"status": "delivered"}), WaitNext::Release),
        (json!({"status": "delivered", "waiter": null}), WaitNext::Release),
        (json!({"status": "delivered", "used": true}), WaitNext::Begin),
    ] {
        assert_eq!(wait(json!({"record": record(changes.clone())})), next, "{changes}");
    }
}

#[test]
fn a_late_delivery_times_out_but_a_slow_dispatch_does_not() {
    let delivered = record(json!({"status": "delivered"}));
    assert_eq!(wait(json!({"record": delivered, "timeout": 9})), WaitNext::Timeout);
    assert_eq!(wait(json!({"record": delivered, "timeout": 10})), WaitNext::Release);
    assert_eq!(wait(json!({"record": record(json!({})), "timeout": 9, "hasBegun": true})), WaitNext::Suspend);
}

#[test]
fn a_step_that_runs_again_gets_its_payload_again() {
    assert_eq!(wait(json!({"release": {}, "step": "function"})), WaitNext::Reuse);
    assert_eq!(wait(json!({"release": {"revoked": true}})), WaitNext::Begin);
    assert_eq!(wait(json!({"release": {}, "step": "gate"})), WaitNext::Begin);
}

#[test]
fn an_approval_counts_only_while_no_step_before_it_runs_again() {
    let answered = record(json!({"status": "delivered", "waiter": {"id": ME, "basis": 4}}));
    let at = |basis| json!({"id": ME, "basis": basis});
    assert_eq!(wait(json!({"waiter": at(4), "record": answered})), WaitNext::Release);
    assert_eq!(wait(json!({"waiter": at(9), "record": answered})), WaitNext::Begin);
    assert_eq!(wait(json!({"waiter": at(4), "release": {"basis": 4}})), WaitNext::Reuse);
    assert_eq!(wait(json!({"waiter": at(9), "release": {"basis": 4}})), WaitNext::Begin);
}

#[test]
fn items_that_share_a_key_take_turns() {
    let of = |id| record(json!({"status": "delivered", "waiter": {"id": id}}));
    let beside = json!({"record": of("all/other/1"), "isConcurrent": true});
    for (changes, next) in [
        (json!({}), WaitNext::Queue),
        (json!({"isConcurrent": false, "isOwnerReached": true}), WaitNext::Queue),
        (json!({"isConcurrent": false}), WaitNext::Begin),
        (json!({"record": of("deleted/other/1")}), WaitNext::Begin),
        (json!({"ownersRelease": {}}), WaitNext::Begin),
        (json!({"ownersRelease": {"revoked": true}}), WaitNext::Queue),
    ] {
        assert_eq!(wait(with(beside.clone(), changes.clone())), next, "{changes}");
    }
}

#[test]
fn a_checkpoint_resumes_by_position_only_if_its_position_was_changed_or_it_has_no_journal() {
    let import = |changes| {
        let progress = json!({"lastCompletedIndex": 1, "exportedIndex": 1, "exportedAfter": "b", "succeededSince": [], "compensated": []});
        reuse::import_checkpoint(from_value(with(progress, changes)).unwrap())
    };
    let journal = |after: &str| CheckpointImport::Journal { edits_follow: after.into() };
    let position = |count| CheckpointImport::Position { progress: ByPosition { count, compensated: Vec::new() } };
    assert_eq!(import(json!({})), journal("b"));
    assert_eq!(import(json!({"succeededSince": ["c", "d[0]/e"]})), journal("c"));
    assert_eq!(import(json!({"exportedIndex": null})), position(2));
    assert_eq!(import(json!({"lastCompletedIndex": -5})), position(0));
}

#[test]
fn an_exported_checkpoint_ends_before_the_first_step_with_a_compensated_effect() {
    let passed = ["pay", "payout", "all"].map(String::from);
    for (path, count) in [("other", 3), ("all[2]/charge", 2), ("payout", 1), ("pay#2", 0)] {
        assert_eq!(reuse::completed_count(&passed, &[path.into()]), count, "{path}");
    }
}
