//! The JSON Schema of `{meta, steps}`, from the action table. It is for editors: the checks know more than it can.

use loop_core::plan::table::{self, Field, Type};
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let names: Vec<&str> = table::ACTIONS.iter().map(|action| action.name).collect();
    let by_action = table::ACTIONS.iter().map(|action| {
        let mut then = object(&[action.fields, table::BUILTIN_STEP].concat());
        then["description"] = action.help.into();
        json!({"if": {"properties": {"action": {"const": action.name}}, "required": ["action"]}, "then": then})
    });
    let mut step = object(table::STEP);
    step["required"] = json!(["name", "action"]);
    step["properties"]["action"] =
        json!({"anyOf": [{"enum": names}, {"type": "string", "description": "A custom action."}]});
    step["allOf"] = by_action.collect();
    json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A .loop file, as parseLoopFile gives it",
        "type": "object",
        "required": ["meta", "steps"],
        "properties": {"meta": object(table::FRONT_MATTER), "steps": of_type(Type::Steps)},
        "definitions": {"step": step},
    })
}

fn object(fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let mut schema = of_type(field.kind);
        schema["description"] = field.help.into();
        (field.name.to_string(), schema)
    };
    let properties: Map<String, Value> = fields.iter().map(property).collect();
    let needs = fields.iter().filter(|field| field.required).map(|field| {
        json!({"anyOf": std::iter::once(field.name).chain(field.or).map(|name| json!({"required": [name]})).collect::<Value>()})
    });
    let mut schema = json!({"type": "object", "properties": properties});
    if let needs @ [_, ..] = needs.collect::<Vec<_>>().as_slice() {
        schema["allOf"] = needs.into();
    }
    schema
}

fn of_type(kind: Type) -> Value {
    let any_of = |types: &[&str]| json!({"anyOf": types.iter().map(|name| json!({"type": name})).collect::<Value>()});
    match kind {
        Type::Text | Type::Condition | Type::Script => any_of(&["string", "number", "boolean"]),
        Type::Flag => json!({"type": "boolean"}),
        Type::Number(_) | Type::Pixels => any_of(&["number", "string"]),
        Type::Choice(words) => json!({"enum": words}),
        Type::Tools | Type::Items => any_of(&["array", "string"]),
        Type::Mcp => any_of(&["array", "object"]),
        Type::Expect => any_of(&["string", "object"]),
        Type::Map | Type::Budget => json!({"type": "object"}),
        Type::Steps => json!({"type": "array", "minItems": 1, "items": {"$ref": "#/definitions/step"}}),
        Type::Any => json!({}),
    }
}
