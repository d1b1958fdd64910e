//! Finding the JSON value or the list in a step's output.

use loop_core::extract::{self, Items, Origin};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn items(text: &str, origin: Origin) -> Result<Vec<String>, String> {
    Ok(match extract::list(text, origin)?.items {
        Items::Json(items) => items.into_iter().map(|item| item.trim_matches('"').into()).collect(),
        Items::Texts(items) => items,
        Items::Lines(text) => text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect(),
    })
}

fn lines(text: &str) -> Vec<String> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(String::from).collect()
}

#[test]
fn the_one_list_in_a_reply_is_used() {
    for reply in [
        "a.js\nb.js",
        "I found two.\n[\n  \"a.js\",\n  \"b.js\"\n]",
        "Here they are: [\"a.js\", \"b.js\"]",
        "The files are `[\"a.js\", \"b.js\"]`, as asked.",
        "I looked [1].\n\nThe files are [\"a.js\", \"b.js\"].",
        "As [1] says:\r\n```json\r\n[\"a.js\", \"b.js\"]\r\n```\r\nSay if [\"c.js\"] should be there too.",
        "Here:\n```\na.js\nb.js\n```\nDone.",
        "~~~text\n- a.js\n- b.js\n~~~",
        "Here:\n```bash\na.js\nb.js\n```",
        "Hello! I found these:\n\n- a.js\n- b.js\n\nLet me know if you need more.",
        "Sure\n\n1. `a.js`\n\n2) **b.js**\n\nThanks",
        "## Files\n* a.js\n* b.js\n\nI ran:\n```sh\nls\n```",
        "Sure.\nHere are the files:\n\na.js\nb.js\n\nLet me know!",
        "I searched the repo and found two.\n\na.js\nb.js\n\nBoth use the old API.",
        "a.js\nb.js\n\nThese are all.",
        "以下是文件：\n\na.js\nb.js",
        "`a.js`\n`b.js`",
        "Here:\n`a.js`\n`b.js`",
        "Two:\n- a.js\n- b.js\n\n* * *\nDone.",
        "What I did:\n- searched src\n- left out tests\n\n```json\n[\"a.js\", \"b.js\"]\n```",
        "```json\n[\"a.js\", \"b.js\"]\n```\n\nNotes:\n1. I left out tests",
        "With these settings:\n{\"deep\": true}\nI found:\n[\"a.js\", \"b.js\"]",
        "[\"a.js\", \"b.js\"]\nThose are all.\n```json\n[\"a.js\", \"b.js\"]\n```",
    ] {
        assert_eq!(items(reply, Origin::Reply), Ok(lines("a.js\nb.js")), "{reply:?}");
    }
    assert_eq!(items("Nothing matches: []", Origin::Reply), Ok(vec![]));
    assert_eq!(items("Nothing matches, so the list is `[]`.\n", Origin::Reply), Ok(vec![]));
    let plan = "1. a\n\n   ```js\n   f()\n   ```\n2. b";
    assert_eq!(items(plan, Origin::Reply).unwrap(), ["a\n   ```js\n   f()\n   ```", "b"]);
    assert_eq!(items("Do:\n1. a\n   - why\n2. b [\"x\"]", Origin::Reply).unwrap(), ["a\n   - why", "b [\"x\"]"]);
    assert_eq!(items("- **/*.js\n- **/a/**", Origin::Reply).unwrap(), ["**/*.js", "**/a/**"]);
    assert_eq!(items("Two:\n{\"a\":1}\n{\"a\":2}\nDone.", Origin::Reply).unwrap(), ["{\"a\":1}", "{\"a\":2}"]);
    assert_eq!(items("Tasks:\n\nFix a.\n\nFix b.", Origin::Reply).unwrap(), ["Fix a.", "Fix b."]);
    assert_eq!(extract::list("Hi:\n- a\nBye.", Origin::Reply).unwrap().dropped, ["Hi:", "Bye."]);
}

#[test]
fn plain_lines_in_a_reply_all_stay() {
    for reply in [
        "[draft] title\n{id}/page.tsx\napp/[slug]/page.tsx",
        "Make f return [1, 2] when asked\nUse {\"a\": 1} as the default",
        "parse([\"a\"]) in x.js\nrows[0] in y.js",
        "[1, 2]\n[3, 4]",
        "Fix a.\n\nFix b.",
        "Fix a.\nREADME.md",
        "a.js\n\nmy notes.md",
        "a.js\n\napp/(auth)",
        "-v\n--help\n1.5",
        "42",
    ] {
        assert_eq!(items(reply, Origin::Reply), Ok(lines(reply)), "{reply:?}");
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_an_error_that_shows_it() {
    for (reply, expected) in [
        ("Fix:\n[\"a\"]\nSkip:\n[\"b\"]", r#"more than one list: "[\"a\"]" and "[\"b\"]""#),
        ("Fix:\n- a\n\nSkip:\n- b", r#"more than one list: "- a" and "- b""#),
        ("[1]\n- a", r#"more than one list: "[1]" and "- a""#),
        ("1. a\n```json\n[1]\n```\n2. b", r#"more than one list: "1. a" and "[1]" and "2. b""#),
        ("1. Set it to:\n   ```json\n   [1]\n   ```", r#"more than one list: "1. Set it to:" and "[1]""#),
        ("a.js\nb.js\n- note", r#"more than one list: "- note" and "a.js" and "b.js""#),
        ("Fix a.\nMake f return [1, 2].", r#"more than one list: "[1, 2]" and "Fix a.\nMake"#),
        ("I read:\n- src/\n\nThe files are [\"a\"], as asked.", r#"more than one list: "- src/" and "[\"a\"]""#),
        ("I read:\n- src/\n\nSo the answer is [].", r#"more than one list: "- src/" and "[]""#),
        ("1. Login\n- form\n2. Logout", r#"more than one list: "1. Login" and "- form" and "2. Logout""#),
        ("```jsonc\n[\n  \"a\" // why\n]\n```", "is not valid JSON"),
        ("Here:\n```js\n['a', 'b']\n```", "is not valid JSON"),
        ("Here: [\"a\", \"b\"", "is not valid JSON (EOF"),
        ("Here:\n['a', 'b']", "is not valid JSON"),
        ("Here:\n{\"files\": [\"a\"]}", "it is JSON, but not an array"),
    ] {
        let error = items(reply, Origin::Reply).unwrap_err();
        assert!(error.contains(expected), "{reply:?}: {error}");
    }
}

#[test]
fn a_commands_lines_stay_as_they_are() {
    for output in ["--- a\n+++ b\n- old\n+ new\n ```json\n [1]\n ```", "Files:\n- a\n- b", "> app@1 ls\n> ls\n\na.js"] {
        assert_eq!(items(output, Origin::Command), Ok(lines(output)), "{output:?}");
    }
    for output in ["\n> app@1.0.0 files\n> node files.js\n\n[\"a.js\", \"b.js\"]", "```json\n[\"a.js\", \"b.js\"]\n```"]
    {
        assert_eq!(items(output, Origin::Command), Ok(lines("a.js\nb.js")), "{output:?}");
    }
    assert!(items("> app@1 x\n\n[\"a\",", Origin::Command).unwrap_err().contains("starts as a JSON array"));
    assert_eq!(extract::json("> app@1 x\n> y\n\n{\"a\": 1}", Origin::Command), Ok(Some("{\"a\": 1}")));
    assert_eq!(extract::json("Result: {\"a\": 1}", Origin::Command), Ok(None));
}

#[test]
fn the_one_value_in_a_reply_is_used() {
    for reply in [
        "Here is the result.\n{\"a\": [1]}",
        "Result: {\"a\": [1]}.",
        "It came to {\"a\": [1]} in the end, see [2] and the empty {}.",
        "- I looked\n- I found\n\n{\"a\": [1]}\n\nNot {\"a\": 2}, then.",
        "1. I looked\n2. The result:\n   ```json\n   {\"a\": [1]}\n   ```",
        "- Result: {\"a\": [1]}",
        "```js\nf({\"b\": 1})\n```\n{\"a\": [1]}",
    ] {
        assert_eq!(extract::json(reply, Origin::Reply), Ok(Some("{\"a\": [1]}")), "{reply:?}");
    }
    assert_eq!(extract::json("The count is\n42", Origin::Reply), Ok(Some("42")));
    assert_eq!(extract::json("I found 42 files [1].", Origin::Reply), Ok(None));
    for reply in [
        "Before:\n{\"a\": 1}\nAfter:\n{\"a\": 2}",
        "Two:\n{\"a\": 1}\n{\"a\": 2}",
        "Here:\n[\n  {\"a\": 1},\n  {\"a\":",
        "Here:\n{\n  a: [1, 2]\n}",
        "Here it is {\"a\": 1,\n// why\n\"b\": {\"c\": 2}\n}",
    ] {
        assert!(extract::json(reply, Origin::Reply).is_err(), "{reply:?}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 5000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn what_is_found_is_json_from_the_text(text in r#"(```|json|- |1\. |> |"a"|[\[\]{}:,"' \n\t\r1日`*.])*"#) {
        for origin in [Origin::Reply, Origin::Command, Origin::Other] {
            if let Ok(Some(json)) = extract::json(&text, origin) {
                prop_assert!(text.contains(json) && extract::json_text::problem(json).is_none());
            }
            for item in items(&text, origin).unwrap_or_default() {
                prop_assert!(item.lines().all(|line| text.contains(line)));
            }
        }
    }
}
