//! What the engine writes, it reads back exactly.

use loop_core::syntax::span::Span;
use loop_core::syntax::template::{Part, Template};
use loop_core::syntax::write;
use loop_core::syntax::yaml::Reader;
use loop_core::{Json, plan};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

const PIECES: &str = "no,On,1.10,007,1e3,0x1F,0b1,0o7,+,.inf,.NaN,~,null,true,2024-01-02,T03:04:05, ,  ,\t,\n,\n,\n\n,\r,\r\n,\
    {{a}},{{ a }},\n## b\n,## b,---,\n---\n,\n---,...,#, #,: ,:,- ,? ,|,>,&a,*a,!,%,@,`,[,},<<,\",',\\,\\0,0,\0,\0#,\u{1b},\u{7f},\
    \u{85},\u{9f},\u{a0},\u{2028},\u{2029},\u{3000},\u{feff},\u{fffe},é,😀,word";

fn text_of(pieces: &'static str) -> impl Strategy<Value = String> {
    let pieces: Vec<_> = pieces.split(',').collect();
    prop::collection::vec(prop::sample::select(pieces), 0..6).prop_map(|pieces| pieces.concat())
}

fn data() -> impl Strategy<Value = Json> {
    let number = prop_oneof![
        any::<i32>().prop_map(Json::from),
        (1..1000, -30..30).prop_map(|(digits, power)| format!("{digits}.1e{power}").parse::<f64>().unwrap()).prop_map(
            |number| if number.fract() == 0.0 && number < 2f64.powi(53) { json!(number as i64) } else { json!(number) }
        ),
    ];
    let leaf = prop_oneof![
        1 => Just(Json::Null),
        1 => any::<bool>().prop_map(Json::from),
        2 => number,
        8 => text_of(PIECES).prop_map(Json::from),
        1 => (text_of(PIECES), any::<char>()).prop_map(|(text, c)| json!(format!("{text}{c}").repeat(40))),
    ];
    leaf.prop_recursive(3, 16, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Json::from),
            prop::collection::vec((text_of(PIECES), inner), 0..4).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn yaml_reads_back(value in data()) {
        let data = json!({"v": value});
        let text = write::yaml(&data).unwrap();
        let read = Reader::new(&text).read(Span::new(0, text.len()), &[]);
        prop_assert!(read.is_ok(), "{text}");
        let read = read.unwrap().unwrap();
        prop_assert_eq!([&read.to_json(), &read.to_json_as_written()], [&data, &data], "{}", text);
    }

    #[test]
    fn a_loop_file_reads_back(var in data(), first in data(), last in data()) {
        let meta = json!({"name": "t", "vars": var});
        let steps = vec![json!({"name": "a", "action": "x", "v": first}), json!({"name": "b", "action": "x", "v": last})];
        let text = write::loop_file(&meta, steps.clone()).unwrap();
        let document = plan::parse(&text);
        prop_assert!(document.problems.is_empty(), "{text}");
        prop_assert_eq!(document.meta.to_json_as_written(), meta, "{}", text);
        prop_assert_eq!(document.steps.iter().map(|it| it.to_json_as_written()).collect::<Vec<_>>(), steps, "{}", text);
    }

    #[test]
    fn a_template_reads_back(text in text_of("{,{{,}},},%,{%a%},a,.,', ,{{a}},{{a.b}},{{','}},{{'{{a}}'}},{{'{{'}},{{'{{''}},{{'{'}}")) {
        let parse = |text: &str| Template::parse(text, Span::default(), "");
        let template = parse(&text);
        prop_assert_eq!(parse(&template.to_source()), template);
    }
}

#[test]
fn text_that_looks_like_something_else_is_quoted_and_prose_is_a_block() {
    let data = json!({"a": "no", "b": "1.10", "c": "2024-01-02", "<<": "{{x}}", "e": 1e21, "f": "One\n## two\n", "g": "plain"});
    let expected =
        "a: \"no\"\nb: \"1.10\"\nc: \"2024-01-02\"\n\"<<\": '{{x}}'\ne: 1e+21\nf: |\n  One\n  ## two\ng: plain\n";
    assert_eq!(write::yaml(&data).unwrap(), expected);
}

#[test]
fn braces_that_start_no_ref_are_left_alone() {
    let text = "style={{ a: 1 }} and ${{ a || b }}";
    assert_eq!(Template { parts: vec![Part::Text(text.into())] }.to_source(), text);
}
