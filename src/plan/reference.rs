//! The table, written out: as Markdown for the manual and as TypeScript for the package.

use super::quantity::Unit;
use super::table::{self, Field, Type};

/// The field tables of `docs/format.md`.
pub fn markdown() -> String {
    let mut page = format!("### Front matter\n\n{}", rows(table::FRONT_MATTER));
    page += &format!("\n### Every step\n\n{}", rows(&[table::STEP, table::BUILTIN_STEP].concat()));
    for action in table::ACTIONS {
        page += &format!("\n### `{}`\n\n{}\n", action.name, action.help);
        let first_of_its_kind = table::ACTIONS.iter().find(|other| other.verb == action.verb);
        let is_alias =
            action.verb == table::Verb::Subloop && first_of_its_kind.is_some_and(|it| it.name != action.name);
        if !action.fields.is_empty() && !is_alias {
            page += &format!("\n{}", rows(action.fields));
        }
    }
    page
}

fn rows(fields: &[Field]) -> String {
    let mut rows = String::from("| Field | Type | Takes refs | Meaning |\n| --- | --- | --- | --- |\n");
    for field in fields {
        let need = match field.or {
            Some(other) => format!("Required, or `{other}`. "),
            None => if field.required { "Required. " } else { "" }.into(),
        };
        let refs = if field.templated { "yes" } else { "" };
        rows += &format!("| `{}` | {} | {refs} | {need}{} |\n", field.name, in_words(field.kind), field.help);
    }
    rows
}

pub fn in_words(kind: Type) -> String {
    match kind {
        Type::Choice(words) => return format!("`{}`", words.join("`, `")),
        Type::Number(Unit::Concurrency | Unit::DistributedConcurrency) => {
            return format!("1 to {}", crate::limits::CONCURRENCY);
        }
        Type::Text => "text",
        Type::Flag => "`true`, `false`",
        Type::Number(Unit::Count) => "number from 0",
        Type::Number(Unit::Positive) => "number from 1",
        Type::Number(Unit::Duration) => "milliseconds, or `30s`, `5m`, `2h`, `1d`",
        Type::Pixels => "pixels",
        Type::Tools | Type::Items => "list or text",
        Type::Mcp => "list or map",
        Type::Expect => "word or map",
        Type::Map => "map",
        Type::Steps => "list",
        Type::Condition => "condition",
        Type::Script => "text",
        Type::Budget => "map",
        Type::Any => "any",
    }
    .into()
}

/// The interfaces `LoopFileMeta` and `LoopFileStep`.
pub fn typescript() -> String {
    interface("LoopFileMeta", &mut table::FRONT_MATTER.iter()) + &interface("LoopFileStep", &mut table::step_fields())
}

fn interface(name: &str, fields: &mut dyn Iterator<Item = &'static Field>) -> String {
    let mut text = format!("export interface {name} {{\n");
    let mut seen = Vec::new();
    for field in fields {
        if !seen.contains(&field.name) {
            seen.push(field.name);
            let mark = if matches!(field.name, "name" | "action") { "" } else { "?" };
            text += &format!("  /** {} */\n  {}{mark}: {}\n", field.help, field.name, in_typescript(field.kind));
        }
    }
    text + "  [field: string]: unknown\n}\n"
}

fn in_typescript(kind: Type) -> String {
    match kind {
        Type::Choice(words) => return format!("'{}'", words.join("' | '")),
        Type::Text => "string",
        Type::Flag => "boolean",
        Type::Number(_) | Type::Pixels => "number | string",
        Type::Tools => "string[] | string",
        Type::Items => "unknown[] | string",
        Type::Mcp => "string[] | Record<string, object>",
        Type::Expect => "ExpectContract",
        Type::Map => "Record<string, unknown>",
        Type::Steps => "LoopFileStep[]",
        Type::Condition => "string | boolean",
        Type::Script => "string",
        Type::Budget => "{ usd?: number; tokens?: number; calls?: number }",
        Type::Any => "unknown",
    }
    .into()
}
