//! Names written as other tools have them, and names on the command line.

use super::warnings::{codes, fixed};
use super::*;
use loop_core::syntax::document::Document;

const PLAN: &str = "## plan\naction: shell\nrun: ls\n";

fn say(text: &str) -> String {
    format!("{PLAN}## say\naction: log\nmessage: |\n  {text}")
}

#[test]
fn a_path_that_can_never_resolve_keeps_the_file_from_loading() {
    assert_eq!(
        validate("", &say("{{steps.plan.output}}")),
        [r#"Error "steps.plan.output" can never have a value — write {{plan}}"#]
    );
    for (wrong, right) in [
        ("steps.plan.output", "plan"),
        ("steps.plan", "plan"),
        ("steps.plan.outputs.files.0", "plan.files.0"),
        ("steps.plan.result", "plan"),
        ("steps.plan.stdout", "plan"),
        ("steps.plan.ouput", "plan"),
        ("steps.plan.success", "steps.plan.ok"),
        ("steps.plan.exit_code", "steps.plan.exitCode"),
        ("lastResult.stdout", "lastResult.output"),
        ("lastResult.ok", "lastResult.success"),
    ] {
        let both = |path: &str| say(&format!("{{{{{path}}}}}\nif: plan and {path} == 1"));
        assert_eq!(codes("", &both(wrong)), ["unknown-result"; 2], "{wrong}");
        assert!(check::load(&file("", &both(wrong)), &OPTIONS).is_err(), "{wrong}");
        assert_eq!(fixed("", &both(wrong)), file("", &both(right)));
        assert_eq!(codes("", &both(right)), NONE, "{right}");
    }
    for no_fix in ["{{steps.plan.title}}", "{{steps.plan.ok.x}}", "{{steps.say.output}}", "${{steps.plan.outputs.x}}"] {
        assert!(check::load(&file("", &say(no_fix)), &OPTIONS).is_err(), "{no_fix}");
        assert_eq!(fixed("", &say(no_fix)), file("", &say(no_fix)));
    }
    assert_eq!(fixed("", &say("{{ steps.plan.output }}")), file("", &say("{{plan}}")));
}

#[test]
fn a_path_that_names_no_step_stops_only_a_run() {
    let message = r#""steps.paln.output" names no step — did you mean the output of "plan"? Write {{plan}}"#;
    assert_eq!(validate("", &say("{{steps.paln.output}}")), [format!("Warning {message}")]);
    assert_eq!(run("", &say("{{steps.paln.output}}"), &[]), [format!("Error {message}")]);
    assert_eq!(run("", &say("x\nif: steps.paln.output"), &[]).len(), 1);
    assert_eq!(run("", &say("{{steps.paln.output}}"), &["steps".into()]), NONE);
}

#[test]
fn a_subloop_file_is_judged_by_its_callers_names() {
    let call = format!("{PLAN}## s\naction: subloop\nloop: c.loop");
    let found = |meta: &str, text: &str| {
        let child = file("", &format!("## say\naction: log\nmessage: '{text}'"));
        let found = result(&[("t.loop", &file(meta, &call)), ("c.loop", &child)], None).diagnostics;
        found.iter().map(|it| format!("{} {:?} {}", it.file, it.severity, it.code)).collect::<Vec<_>>()
    };
    assert_eq!(found("", "{{steps.plan.output}}"), ["c.loop Error unknown-result"]);
    assert_eq!(found("vars: {steps: {}}", "{{steps.plan.output}}"), NONE);
    assert_eq!(found("", "{{#if plan}}"), ["c.loop Warning template-logic"]);
}

#[test]
fn other_meanings_of_steps_are_left_alone() {
    for meta in ["vars: {steps: {plan: {output: 1}}}", "vars: {steps: }"] {
        assert_eq!(validate(meta, &say("{{steps.plan.output}}\nif: steps.plan.output")), NONE);
    }
    assert_eq!(run("", &format!("## steps\naction: shell\nrun: ls\n{}", say("{{steps.plan.output}}")), &[]), NONE);
    for text in [
        "${{ steps.plan.outputs.y }}",
        "${{steps.build.outputs.y}}",
        "${{ steps.plan.outputs.y || plan }}",
        "{{'{{steps.plan.output}}'}}",
        "{{steps.plan.stderr.code}} {{lastResult.output.0}}",
    ] {
        assert_eq!(run("", &say(text), &[]), NONE, "{text}");
    }
}

#[test]
fn logic_around_one_of_the_loops_names_warns_once() {
    let each = |text: &str| {
        format!(
            "## all\naction: each\nitems: '{{{{topics}}}} {{{{pr}}}}'\nsteps:\n- name: say\n  action: log\n  message: |\n    {text}"
        )
    };
    let vars = "vars: {pr: , topics: [a]}";
    assert_eq!(
        validate(vars, &each("{{#if pr}}x{{/if}}")),
        [
            r#"Warning "{{#if pr}}" is not a ref, so it stays as written — a ref cannot choose text; use the step's "if" field, or an if step"#
        ]
    );
    for text in [
        "{{_index + 1}}",
        "{{ topics | length }}",
        "{{_total - _index}} {{item}}",
        "{{#each topics}}{{/each}}",
        "{{#pr}}x{{/pr}}",
        "{{topics[0]}}",
        "{{ pr ? 'a' : 'b' }}",
        "{{ item | default: \"x\" }}",
        "{%- if pr %}x{% endif %}",
    ] {
        assert_eq!(codes(vars, &each(text)), ["template-logic"], "{text}");
    }
    for text in [
        "{{#if user}} {{ users | length }} {{ x | topics }} {{ x.pr + 1 }} {{ 'pr' + x }}",
        "<a style={{ width: item }}> {{\"pr\": 1}} {{range .topics}} {{pr .}}",
        "${{ pr || 1 }} {{'{{#if pr}}'}} {{{pr}}} {%} {{ pr",
    ] {
        assert_eq!(codes(vars, &each(text)), NONE, "{text}");
    }
}

fn given(document: Document, custom_actions: &[String], saved: &[&str], new: &[&str]) -> Vec<String> {
    let child = file("vars: {depth: 1}", "## say\naction: log\nmessage: '{{depth}}'");
    let open = |path: &str, _: &str| (path == "c.loop").then(|| plan::parse(&child)).ok_or_else(String::new);
    let files = Files::follow("t.loop", document, custom_actions, &open);
    let all: Vec<String> = new.iter().chain(saved).map(|name| name.to_string()).collect();
    let found = check::check_command(&files, &Options { custom_actions, ..OPTIONS }, Some(&all), &all[..new.len()]);
    lines(render::result(&files, &found, false)).into_iter().filter(|line| line.contains("the run is given")).collect()
}

#[test]
fn a_var_that_the_loop_has_no_use_for_is_refused() {
    let with = |steps: &str, saved: &[&str], new: &[&str]| {
        let text = file("vars: {folder: .}", &format!("{}\n{steps}", say("{{folder}}")));
        given(plan::parse(&text), &["own".into()], saved, new)
    };
    let slip = r#"the run is given "foldr", which is not a var of this loop — did you mean "folder"?"#;
    let other = r#"the run is given "dir", which is not a var of this loop — its vars are folder"#;
    assert_eq!(with("", &[], &["foldr"]), [format!("Error {slip}")]);
    assert_eq!(with("", &[], &["dir"]), [format!("Error {other}")]);
    assert_eq!(with("", &[], &["folder", "dir"]), [format!("Warning {other}")]);
    assert_eq!(with("", &["foldr"], &["folder"]), NONE);
    assert_eq!(with("if: fast and topic.name", &[], &["fast", "topic"]), NONE);
    assert_eq!(with("## s\naction: subloop\nloop: c.loop", &[], &["depth"]), NONE);
    for open in ["## s\naction: own", "## s\naction: subloop\nloop: later.loop"] {
        assert_eq!(with(open, &[], &["dir", "foldr"]), [format!("Warning {slip}")]);
    }

    let flow = r#"{"name": "f", "variables": {"folder": "."}, "defaultModel": "{{m}}", "steps": [
        {"type": "conditional", "name": "c", "condition": "fast", "then": [
            {"type": "skill", "name": "s", "skill": "x", "prompt": "{{topic.name}}"}]}]}"#;
    let new = ["foldr", "fast", "topic", "m"];
    assert_eq!(given(Document::parse_flow(flow), &[], &[], &new), [format!("Error {slip}")]);
}
