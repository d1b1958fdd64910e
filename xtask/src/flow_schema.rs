//! The JSON Schema of a flow, from its table. It is for editors: the checks know more than it can.

use loop_core::flow::table::{self, Field, Type};
use serde_json::{Map, Value, json};

pub fn schema() -> Value {
    let by_type = table::TYPES.map(|(name, fields)| {
        json!({"if": {"properties": {"type": {"const": name}}, "required": ["type"]}, "then": object(fields)})
    });
    let mut step = object(table::STEP);
    step["properties"]["type"]["enum"] = json!(table::TYPES.map(|(name, _)| name));
    step["allOf"] = json!(by_type);
    let mut flow = object(table::FLOW);
    flow["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    flow["title"] = "A loop-sdk flow".into();
    flow["properties"]["steps"]["minItems"] = 1.into();
    flow["definitions"] = json!({"step": step});
    flow
}

fn object(fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let mut schema = of_type(field.kind);
        schema["description"] = field.help.into();
        (field.name.to_string(), schema)
    };
    let required: Vec<&str> = fields.iter().filter(|field| field.required).map(|field| field.name).collect();
    json!({"type": "object", "required": required, "properties": fields.iter().map(property).collect::<Map<_, _>>()})
}

fn of_type(kind: Type) -> Value {
    match kind {
        Type::Text | Type::Prompt => json!({"type": "string"}),
        Type::Word | Type::Skill | Type::Condition | Type::Items | Type::Name => {
            json!({"type": "string", "minLength": 1})
        }
        Type::Tool => json!({"enum": table::TOOLS}),
        Type::Positive => json!({"type": "integer", "minimum": 1}),
        Type::Map => json!({"type": "object"}),
        Type::Steps => json!({"type": "array", "items": {"$ref": "#/definitions/step"}}),
        Type::Any => json!({}),
    }
}
