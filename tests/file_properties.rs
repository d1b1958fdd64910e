//! What must hold for every file.

use loop_core::Json;
use loop_core::check::{self, Options, render};
use loop_core::describe::survey::Plans;
use loop_core::editor::{self, Editor};
use loop_core::plan;
use loop_core::plan::files::Files;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PIECES: &str = "\n|\n|\n|\r\n|\n  |\n- |\n  - |\n## a\n|\n## b\naction: |---|: |: | |\t|{{|}}|{{a}}|{{ a }}|{{'|'}}|{|}|[|]|, |\"|'|\\|#|&x |*x|<<: |!!str |>|? |é|😀|\u{feff}|\0|<!--|0x|1.10|2024-01-02|T1:00:00|a|log|each|parallel|subloop|verify|\nname: |\nsteps:|\nmessage: |\nitems: |\nloop: |\ntools: |\nexpect: |\nmcp: |\nvars: |\noutput: |\nretries: |\nif: |\ntarget: |# loop-sdk: ignore |steps.a.ok|steps.a.output|\r|\nprompt: >\n|```|{%|%}|{{#if a}}";

fn text() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = PIECES.split('|').chain(["|"]).collect();
    let starts = vec![
        "",
        "---\nname: t",
        "---\nname: t\n---\n## s\naction: log\nmessage: ",
        "---\nname: t\n---\n## s\naction: each\nitems: a\nsteps:\n- name: ",
    ];
    (prop::sample::select(starts), prop::collection::vec(prop::sample::select(pieces), 0..16))
        .prop_map(|(start, pieces)| start.to_owned() + &pieces.concat())
}

fn data() -> impl Strategy<Value = Json> {
    let word = || "[a-c #:,'\"{}\\[\\]&*!|>\n\té😀-]{0,12}";
    let leaf = prop_oneof![
        Just(Json::Null),
        any::<bool>().prop_map(Json::from),
        any::<i32>().prop_map(Json::from),
        any::<i16>().prop_map(|n| Json::from(f64::from(n) + 0.25)),
        word().prop_map(Json::from),
    ];
    leaf.prop_recursive(4, 24, 4, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec((word(), inner), 0..4).prop_map(|fields| Json::Object(fields.into_iter().collect())),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn no_text_panics_and_loading_agrees_with_checking(text in text()) {
        let options = Options { custom_actions: &[], is_distributed: false, compile: &|_, _| None };
        let files = Files::single("", plan::parse(&text));
        let found = check::check(&files, &options, None);
        prop_assert!(found.iter().all(|it| text.get(it.problem.span.range()).is_some()));
        prop_assert_eq!(render::result(&files, &found, true).ok, check::load(&text, &options).is_ok());
        Plans::of(&files, &[]).describe();
    }

    #[test]
    fn no_question_panics_and_every_answer_is_within_the_text(text in text(), offset in 0..120usize) {
        let files = Files::single("", plan::parse(&text));
        let (editor, length) = (Editor::new(&files, &[]), text.encode_utf16().count());
        let at = editor.lines.byte(offset);
        let load = |text: &str, then: &mut dyn FnMut(&Files)| then(&Files::single("", plan::parse(text)));
        let mut ranges = vec![editor::complete(&text, at, &[], &load, &mut |_| {})];
        ranges.extend(editor.hover(at).map(|it| it.range));
        ranges.extend(editor.definition(at).map(|it| it.range));
        ranges.extend(editor.rename(at, "new").unwrap_or_default().iter().map(|it| it.range));
        ranges.extend(editor.outline().iter().map(|it| it.range));
        prop_assert!(ranges.iter().all(|it| it.start.offset <= it.end.offset && it.end.offset <= length));
        let tokens = editor::highlight(&text);
        prop_assert!(tokens.iter().all(|it| it.from < it.to && it.to <= length));
        prop_assert!(tokens.windows(2).all(|pair| pair[0].to <= pair[1].from));
        check::fix::all(&files, &Options { custom_actions: &[], is_distributed: false, compile: &|_, _| None }, None);
    }

    #[test]
    fn cr_line_ends_change_no_answer(text in text(), offset in 0..120usize) {
        let options = Options { custom_actions: &[], is_distributed: false, compile: &|_, _| None };
        let answers = |text: &str| {
            let files = Files::single("", plan::parse(text));
            let editor = Editor::new(&files, &[]);
            let load = |text: &str, then: &mut dyn FnMut(&Files)| then(&Files::single("", plan::parse(text)));
            let mut labels = Vec::new();
            editor::complete(text, editor.lines.byte(offset), &[], &load, &mut |it| labels.push(it.label.to_owned()));
            let checked = render::result(&files, &check::check(&files, &options, Some(&[])), false);
            let steps: Vec<_> = files.entry().steps.iter().map(|step| step.to_json()).collect();
            let fixed = check::fix::all(&files, &options, None).text;
            let all = serde_json::json!([checked, steps, fixed, labels, editor.outline(), editor::highlight(text)]);
            all.to_string().replace("\\r", "\\n")
        };
        let text = text.replace('\r', "");
        prop_assert_eq!(answers(&text.replace('\n', "\r")), answers(&text));
    }

    #[test]
    fn values_agree_with_serde_yaml(value in data()) {
        let yaml = serde_yaml::to_string(&serde_json::json!({"name": "s", "v": value, "end": 0})).unwrap();
        let text = format!("---\nname: t\n---\n## s\n{yaml}");
        let document = plan::parse(&text);
        prop_assert_eq!(document.steps[0].to_json(), serde_yaml::from_str::<Json>(&yaml).unwrap());
    }
}
