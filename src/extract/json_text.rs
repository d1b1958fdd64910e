//! Reading JSON as it is written, so that its numbers keep their spelling.

use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::value::RawValue;

use super::Origin;
use crate::syntax::scalar::decimal;

/// Why `text` is not JSON, if it is not.
pub fn problem(text: &str) -> Option<String> {
    serde_json::from_str::<&RawValue>(text).err().map(|error| error.to_string())
}

/// The items of a JSON array, each as written.
pub fn items(json: &str) -> Option<Vec<&str>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(RawValue::get).collect())
}

/// Follows `fields` into the JSON in `text`, and gives what is there, as written.
pub fn read_fields<'a>(text: &'a str, origin: Origin, fields: &[Rc<str>]) -> Result<&'a str, String> {
    let mut json = super::json(text, origin)?.ok_or("the value is text, not JSON, so it has no fields")?;
    for field in fields {
        json = if let Some(items) = items(json) {
            let item = field.parse().ok().and_then(|index: usize| items.get(index).copied());
            item.ok_or_else(|| no_item(field, items.len()))?
        } else {
            let entries: IndexMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
            let entry = entries.get(&**field).copied();
            entry.ok_or_else(|| no_field(field, &entries.into_keys().collect::<Vec<_>>()))?.get()
        };
    }
    Ok(json)
}

pub fn no_item(field: &str, length: usize) -> String {
    format!("there is no item \"{field}\" in a list of {length}")
}

pub fn no_field(field: &str, fields: &[String]) -> String {
    const SHOWN: usize = 20;
    match fields.len() {
        0 => format!("there is no field \"{field}\", as the value has no fields"),
        1..=SHOWN => format!("there is no field \"{field}\", only {}", fields.join(", ")),
        all => format!("there is no field \"{field}\", only {} and {} more", fields[..SHOWN].join(", "), all - SHOWN),
    }
}

/// Whether JS would print every number in valid JSON as it is written. It would not for `1.10` or a 19-digit id.
pub fn numbers_survive(json: &str) -> bool {
    let bytes = json.as_bytes();
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&inner) = bytes.get(at) {
                at += if inner == b'\\' { 2 } else { 1 };
                if inner == b'"' {
                    break;
                }
            }
        } else if byte == b'-' || byte.is_ascii_digit() {
            at += bytes[at..].iter().take_while(|next| b"0123456789.eE+-".contains(next)).count();
            if !number_survives(&json[start..at]) {
                return false;
            }
        }
    }
    true
}

fn number_survives(number: &str) -> bool {
    let plain = |n: f64| n == 0.0 || (1e-6..1e21).contains(&n.abs());
    number != "-0" && decimal(number).is_some_and(|n| plain(n) && n.to_string() == number)
}
