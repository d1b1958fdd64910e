//! Editor answers. `‸` marks the cursor.

use loop_core::check::fix;
use loop_core::editor::{self, Editor};
use loop_core::plan;
use loop_core::plan::files::Files;
use loop_core::syntax::problem::Fix;
use loop_core::syntax::span::Span;

const HEAD: &str = "---\nname: t\nvars: {topic: x, need: null}\n---\n## gather\naction: claudeCli\nprompt: p\n\n## s\n";
const CHILD: &str = "---\nname: c\n---\n## inner\naction: shell\nrun: echo {{topic}}\n";

fn at_cursor(marked: &str) -> (String, u32) {
    let text = if marked.starts_with("---") { marked.to_owned() } else { format!("{HEAD}{marked}") };
    (text.replace('‸', ""), text.find('‸').unwrap() as u32)
}

fn files(text: &str) -> Files<'_> {
    Files::follow("t.loop", plan::parse(text), &[], &|_, _| Ok(plan::parse(CHILD)))
}

fn offers(marked: &str) -> Vec<String> {
    let (text, cursor) = at_cursor(marked);
    let (mut texts, custom) = (Vec::new(), ["approve".into()]);
    editor::complete(&text, cursor, &custom, &|text, then| then(&files(text)), &mut |it| texts.push(it.text.into()));
    texts
}

fn names(marked: &str) -> String {
    offers(marked).into_iter().filter(|name| !name.contains('.')).collect::<Vec<_>>().join(" ")
}

fn ask<T>(marked: &str, question: impl Fn(&Editor, u32) -> T) -> T {
    let (text, cursor) = at_cursor(marked);
    question(&Editor::new(&files(&text), &[]), cursor)
}

fn renamed(marked: &str, name: &str) -> Result<String, String> {
    let (text, _) = at_cursor(marked);
    let edits = ask(marked, |editor, at| editor.rename(at, name))?;
    let fixes: Vec<_> = edits
        .into_iter()
        .map(|it| Fix { span: Span::new(it.range.start.offset, it.range.end.offset), text: it.text })
        .collect();
    Ok(fix::apply(&text, &mut fixes.iter()))
}

const EACH: &str = "action: each\nitems: a\nas: page\nsteps:\n  - name: one\n    action: shell\n    run: ls\n  - name: two\n    action: log\n";

#[test]
fn refs_are_those_in_scope_nearest_first_even_in_broken_yaml() {
    for value in ["{{‸", "\"a {{ga‸", "{{topic}} and {{‸ more", "|\n  text\n  {{‸"] {
        assert_eq!(
            names(&format!("action: log\nmessage: {value}\n## later\naction: shell\nrun: ls")),
            "gather}} need}} topic}}",
            "{value}"
        );
    }
    assert_eq!(names(&format!("{EACH}    message: '{{{{‸}}}}'")), "one page _index _total gather need topic");
    assert_eq!(names(&format!("{EACH}    message: x\n## after\naction: log\nif: not ‸")), "one s gather need topic");
    assert_eq!(
        names(
            "action: parallel\nsteps:\n- {name: a, action: shell, run: ls}\n- {name: b, action: log, message: '{{‸}}'}"
        ),
        "gather need topic"
    );
    assert_eq!(
        names("action: subloop\nloop: c.loop\n## after\naction: log\nmessage: '{{‸}}'"),
        "s gather need topic inner"
    );
    let until = offers("action: while\nuntil: steps.‸\nsteps:\n- {name: test, action: shell, run: ls}");
    assert!(
        until.contains(&"steps.test.exitCode".into()) && !until.contains(&"steps.gather.exitCode".into()),
        "{until:?}"
    );
}

#[test]
fn fields_are_those_that_the_action_has_and_the_step_lacks() {
    assert_eq!(offers("action: shell\nworkdir: .\n‸\nenv: {}")[..4], ["run: ", "stdin: ", "allowFailure: ", "shell: "]);
    assert_eq!(offers(&format!("{EACH}    mes‸"))[..2], ["message: ", "prompt: "]);
    assert_eq!(offers(&format!("{EACH}  - ‸"))[..2], ["name: ", "action: "]);
    assert_eq!(offers(&format!("{EACH}‸"))[..2], ["loop: ", "concurrency: "]);
    assert_eq!(offers("act‸")[0], "action: ");
    assert_eq!(offers("action: wait\nm‸: 1")[0], "ms");
    assert_eq!(offers("---\r\nname: t\r\n‸\r\n---\r\n")[..2], ["description: ", "vars: "]);
    assert_eq!(offers("---\nbudget: { usd: 1, ‸ }\n---"), ["usd: ", "tokens: ", "calls: "]);
    assert_eq!(offers("action: shell\nexpect:\n  ‸")[0], "json: ");
}

#[test]
fn values_come_from_the_table() {
    let actions = offers("action: ‸");
    assert_eq!([&actions[0], &actions[actions.len() - 1]], ["claudeCli", "approve"]);
    assert_eq!(offers("action: wait\nonError: s‸"), ["skip", "fail"]);
    assert_eq!(offers("action: verify\ntarget: ‸"), ["gather"]);
    assert_eq!(offers(&format!("output: ‸\n{EACH}")), ["two", "one"]);
    for list in ["[Read, ‸]", "\n  - ‸", "\n- ‸"] {
        assert_eq!(offers(&format!("action: claudeCli\ntools: {list}"))[..2], ["Read", "Grep"], "{list}");
    }
    for quiet in [
        "action: log\nmessage: some ‸",
        "action: log\nmessage: |\n  ‸",
        "action: log # ‸",
        "---\nname: t\n---\nProse ‸",
        "## n‸",
    ] {
        assert_eq!(offers(quiet), [""; 0], "{quiet}");
    }
}

#[test]
fn a_definition_is_what_gives_the_name_there() {
    let place = |marked: &str| ask(marked, |editor, at| editor.definition(at).map(|it| (it.file, it.range.start.line)));
    let here = |line| Some(("t.loop".into(), line));
    assert_eq!(place("action: log\nmessage: a {{gat‸her.x}}"), here(5));
    assert_eq!(place("action: log\nif: topic‸ == 1"), here(3));
    assert_eq!(place("action: verify\ntarget: ‸gather"), here(5));
    assert_eq!(place(&format!("{EACH}    message: '{{{{pa‸ge}}}}'")), here(12));
    assert_eq!(
        place("action: while\nuntil: steps.gath‸er.ok\nsteps:\n- {name: gather, action: shell, run: ls}"),
        here(13)
    );
    assert_eq!(place("action: subloop\nloop: c.l‸oop"), Some(("c.loop".into(), 1)));
    assert_eq!(place("action: subloop\nloop: c.loop\noutput: in‸ner"), Some(("c.loop".into(), 4)));
    assert_eq!(place("action: log\nmessage: gath‸er"), None);
}

#[test]
fn a_hover_explains_a_field_an_action_a_ref_or_a_step() {
    let text = |marked: &str| ask(marked, |editor, at| editor.hover(at).unwrap().text);
    assert!(text("action: shell\nr‸un: ls").ends_with("Type: text. Required. It takes refs."));
    assert_eq!(text("action: wa‸it"), "Pauses.\n\nFields: `ms`.");
    assert_eq!(text("action: log\nmessage: '{{to‸pic}}'"), "A var. Default: \"x\".");
    assert!(
        text("action: wait\n## n‸\naction: claudeCli\nprompt: p\ntools: [Read]\nretries: 2")
            .ends_with("It may use: Read; in the scratch directory.\n\nAgent calls: at most 3.")
    );
}

#[test]
fn a_rename_reaches_every_use_and_no_text() {
    let uses = "action: verify\ntarget: \"N\"\nif: N contains 'gather' and steps.N.ok\nassert: |\n  gather {{N}} {{N.gather}} {{steps.N.error}} {{'{{gather}}'}} {{ gather }}";
    let after = renamed(&uses.replacen('N', "‸N", 1).replace('N', "gather"), "steps-2");
    assert_eq!(after.unwrap(), format!("{}{}", HEAD.replace("gather", "steps-2"), uses.replace('N', "steps-2")));
}

#[test]
fn a_rename_that_could_change_the_meaning_is_refused() {
    let log = "action: log\nmessage: '{{gat‸her}} {{other.field}}'";
    for (marked, name, why) in [
        (log, "a b", "use ASCII letters"),
        (log, "true", "means something else"),
        (log, "item", "means something else"),
        (log, "topic", "line 3 has that name"),
        (log, "other", "line 11 has that name"),
        ("action: log\nmessage: '{{n}}'\n## n‸\naction: shell\nrun: ls", "m", "line 11 uses it where it has no value"),
        ("action: subloop\nloop: c.loop\nif: top‸ic", "m", "c.loop has that name too"),
        ("action: wait\n## to‸pic\naction: shell\nrun: ls", "m", "a var that runs can set"),
        ("action: log\nmessage: \"{{\\x67ather}}\"\nif: gat‸her", "m", "escapes or line breaks hide"),
        ("action: log\nif: gat‸her\n## broken\nmessage: [", "m", "line 13 cannot be read"),
    ] {
        let error = renamed(marked, name).unwrap_err();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn the_outline_nests_and_survives_a_broken_step() {
    let outline = ask(&format!("{EACH}\n## bad‸\n[\n"), |editor, _| {
        let all = editor.outline();
        let items = all.iter().flat_map(|item| [item].into_iter().chain(&item.children));
        items
            .map(|it| format!("{} {} {}-{}", it.name, it.action, it.range.start.line, it.range.end.line))
            .collect::<Vec<_>>()
    });
    assert_eq!(outline, ["gather claudeCli 5-7", "s each 9-18", "one shell 14-16", "two log 17-18", "bad  20-20"]);
}

#[test]
fn highlighting_knows_text_from_structure() {
    let text = "---\nname: t\n---\nProse: no\n## a\naction: log # why\nretries: 2\nmessage: |\n  key: {{x}} # kept\nsteps:\n- if: \"a #b\"";
    let tokens: Vec<_> = editor::highlight(text).iter().map(|it| (it.kind, text[it.from..it.to].trim())).collect();
    let shown: Vec<_> =
        tokens.iter().filter(|(_, text)| *text != ":").map(|(kind, text)| format!("{kind:?} {text}")).collect();
    assert_eq!(
        shown.join(", "),
        "Punctuation ---, Field name, Heading t, Punctuation ---, Heading ## a, Field action, Action log, Comment # why, \
         Field retries, Literal 2, Field message, Punctuation |, String key:, Ref {{x}}, String # kept, Field steps, \
         Punctuation -, Field if, String \"a #b\""
    );
}
