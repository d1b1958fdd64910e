//! One reader per [`Type`](super::table::Type). The checks report their errors and lowering takes their values, so the
//! two cannot disagree. Each error completes a sentence that starts with the field's name.

use super::quantity::{Quantity, Unit};
use super::{Budget, Expect};
use crate::syntax::condition::Condition;
use crate::syntax::problem::{Problem, nearest, quote};
use crate::syntax::scalar::{Kind, decimal, print_number};
use crate::syntax::script::{Interpreter, Script};
use crate::syntax::template::{Form, Tags, Template};
use crate::syntax::tree::{Node, Value};

pub type Read<T> = Result<T, Box<Problem>>;

/// What only the host can check: why a pattern for its `RegExp`, or a JSON Schema, does not compile.
pub type Compiler<'a> = &'a dyn Fn(Language, &str) -> Option<String>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Regex,
    Schema,
}

/// The keys of `budget`, and of `expect`.
pub const LIMITS: [&str; 3] = ["usd", "tokens", "calls"];
pub const CHECKS: [&str; 5] = ["json", "nonEmpty", "contains", "matches", "schema"];

pub fn mismatch(node: &Node, wanted: &str) -> Box<Problem> {
    Problem::new(node.span, format!("must be {wanted}, not {}", node.shown())).into()
}

pub fn text<'a>(node: &'a Node) -> Read<&'a str> {
    node.text().ok_or_else(|| mismatch(node, "text"))
}

pub fn flag(node: &Node) -> Read<bool> {
    Ok(choice(node, &["true", "false"])? == "true")
}

/// Whether the flag `key` of a map is given as true.
pub fn is_set(map: &Node, key: &str) -> bool {
    map.get(key).is_some_and(|node| flag(node) == Ok(true))
}

pub fn choice(node: &Node, words: &[&'static str]) -> Read<&'static str> {
    let text = node.text().unwrap_or_default();
    words.iter().copied().find(|word| word.eq_ignore_ascii_case(text)).ok_or_else(|| {
        mismatch(node, &one_of(words))
            .suggest(nearest(text, &mut words.iter().copied()).filter(|_| text.len() > 2))
            .into()
    })
}

/// Whether the field `key` of a map is this word, in any case.
pub fn is(map: &Node, key: &str, word: &str) -> bool {
    map.text_of(key).is_some_and(|text| text.eq_ignore_ascii_case(word))
}

/// The one of `known` that `key` is a slip for, unless the map has that too.
fn absent_key(map: &Node, key: &str, known: &[&'static str]) -> Option<&'static str> {
    nearest(key, &mut known.iter().copied()).filter(|meant| map.entries().iter().all(|entry| entry.key != *meant))
}

fn one_of(words: &[&str]) -> String {
    match words {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => words.concat(),
    }
}

pub fn has_ref(text: &str) -> bool {
    Tags::new(text, Default::default(), "").any(|tag| tag.form == Form::Ref)
}

pub fn quantity(node: &Node, unit: Unit, source: &str) -> Read<Quantity> {
    let number = match &node.value {
        Value::Scalar(text, _) if has_ref(text) => {
            return Ok(Quantity::Templated(Template::parse(text, node.span, source).into()));
        }
        Value::Scalar(text, Kind::Number(number)) => {
            unit.read(text).or_else(|error| unit.read(&print_number(*number)).map_err(|_| error))
        }
        Value::Scalar(text, _) => unit.read(text),
        _ => return Err(mismatch(node, "a number")),
    };
    number.map(Quantity::Fixed).map_err(|message| Problem::new(node.span, message).into())
}

pub fn condition(node: &Node, source: &str) -> Read<Condition> {
    Condition::parse(text(node)?, node.span, source)
}

pub fn budget(node: &Node) -> Read<Budget> {
    if node.entries().is_empty() {
        return Err(mismatch(node, "a map of usd, tokens or calls"));
    }
    if let Some(entry) = node.entries().iter().find(|entry| !LIMITS.contains(&&*entry.key)) {
        let unknown = Problem::new(entry.key_span, format!("has no limit named {}", quote(&entry.key)));
        return Err(unknown
            .help(format!("use {}", one_of(&LIMITS)))
            .suggest(absent_key(node, &entry.key, &LIMITS))
            .into());
    }
    let limit = |key: &str| {
        let Some(entry) = node.entries().iter().find(|entry| entry.key == key) else { return Ok(None) };
        let number = entry.node.text().and_then(|text| decimal(&text.trim_start_matches('$').replace('_', "")));
        number
            .filter(|number| number.is_finite() && *number >= 0.0)
            .map(Some)
            .ok_or_else(|| mismatch(&entry.node, "a map of numbers"))
    };
    Ok(Budget { usd: limit("usd")?, tokens: limit("tokens")?, calls: limit("calls")? })
}

/// Permission rules, from a list or from text. As in Claude Code, commas and spaces outside parentheses part them.
pub fn tools(node: &Node) -> Read<Vec<String>> {
    let mut rules = Vec::new();
    for item in if node.is_list() { node.items() } else { std::slice::from_ref(node) } {
        let no_rule = || mismatch(item, "a list of tools").help("write [] to allow none");
        let mut open = 0isize;
        let parts_rules = |c: char| {
            open += isize::from(c == '(') - isize::from(c == ')');
            open == 0 && (c == ',' || c.is_whitespace())
        };
        let before = rules.len();
        rules.extend(item.text().unwrap_or_default().split(parts_rules).filter(|it| !it.is_empty()).map(String::from));
        if rules.len() == before {
            return Err(no_rule().into());
        } else if open != 0 {
            let problem = Problem::new(item.span, format!("has unmatched parentheses in {}", item.shown()));
            return Err(problem.help("in a [list], put a rule that holds a comma in quotes").into());
        }
    }
    Ok(rules)
}

/// The servers' names, each with the node or key that gives it.
pub fn mcp<'a>(node: &'a Node) -> Read<Vec<(&'a str, crate::syntax::span::Span)>> {
    match &node.value {
        Value::List(names) => names
            .iter()
            .map(|name| Ok((name.text().ok_or_else(|| mismatch(name, "a list of names"))?, name.span)))
            .collect(),
        Value::Map(servers) => servers
            .iter()
            .map(|server| match server.node.text_of("command").or(server.node.text_of("url")) {
                Some(_) => Ok((&*server.key, server.key_span)),
                None => {
                    let message = format!("server {} needs a \"command\" or a \"url\"", quote(&server.key));
                    Err(Problem::new(server.key_span, message).into())
                }
            })
            .collect(),
        _ => Err(mismatch(node, "a [list] of server names or a map of definitions")),
    }
}

/// The contract, and all that is wrong with it.
pub fn expect(node: &Node, compile: Compiler) -> (Expect, Vec<Problem>) {
    let mut expect = Expect::default();
    let mut problems = Vec::new();
    if !node.is_map() {
        match choice(node, &["json", "non-empty", "nonempty"]) {
            Ok("json") => expect.json = true,
            Ok(_) => expect.non_empty = true,
            Err(wrong) => {
                let message = mismatch(node, &format!("json, non-empty, or a map of {}", one_of(&CHECKS))).message;
                problems.push(Problem { message, ..*wrong });
            }
        }
    }
    for entry in node.entries() {
        let value = &entry.node;
        let outcome = match &*entry.key {
            "json" => flag(value).map(|on| expect.json = on),
            "nonEmpty" => flag(value).map(|on| expect.non_empty = on),
            "contains" => text(value).map(|text| expect.contains = Some(text.into())),
            "matches" => text(value).and_then(|pattern| {
                expect.matches = Some(pattern.into());
                let invalid = |why| Problem::new(value.span, format!("is not a valid regular expression ({why})"));
                compile(Language::Regex, pattern).map_or(Ok(()), |why| Err(invalid(why).into()))
            }),
            "schema" if !value.is_map() => Err(mismatch(value, "a JSON Schema")),
            "schema" => {
                let invalid =
                    |why| Err(Problem::new(entry.key_span, format!("is not a valid JSON Schema ({why})")).into());
                compile(Language::Schema, expect.schema.insert(value.to_json().to_string())).map_or(Ok(()), invalid)
            }
            key => {
                let unknown = Problem::new(entry.key_span, format!("has no check named {}", quote(key)));
                problems.push(unknown.help(format!("use {}", one_of(&CHECKS))).suggest(absent_key(node, key, &CHECKS)));
                continue;
            }
        };
        if let Err(problem) = outcome {
            problems.push(Problem { message: format!("check \"{}\" {}", entry.key, problem.message), ..*problem });
        }
    }
    (expect, problems)
}

pub fn interpreter(node: &Node) -> Read<Interpreter> {
    Interpreter::parse(text(node)?).map_err(|why| Problem::new(node.span, why).into())
}

/// `run` is the field of that name in `step`.
pub fn script(step: &Node, run: &Node, source: &str) -> Read<Script> {
    let shell = step.get("shell").and_then(|shell| interpreter(shell).ok());
    Script::parse(&Template::parse(text(run)?, run.span, source), run.span, shell.as_ref())
}
