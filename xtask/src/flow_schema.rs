//! The JSON Schema of a flow, from its table. It is for editors: the checks know more than it can.

use loop_core::flow::table::{self, FlowField, FlowFieldType};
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

fn object(fields: &[FlowField]) -> Value {
    let property = |field: &FlowField| {
        let mut schema = of_type(field.kind);
        schema["description"] = field.help.into();
        (field.name.to_string(), schema)
    };
    let required: Vec<&str> = fields.iter().filter(|field| field.required).map(|field| field.name).collect();
    json!({"type": "object", "required": required, "properties": fields.iter().map(property).collect::<Map<_, _>>()})
}

fn of_type(kind: FlowFieldType) -> Value {
    match kind {
        FlowFieldType::Text | FlowFieldType::Prompt => json!({"type": "string"}),
        FlowFieldType::Word
        | FlowFieldType::Skill
        | FlowFieldType::Condition
        | FlowFieldType::Items
        | FlowFieldType::Name => {
            json!({"type": "string", "minLength": 1})
        }
        FlowFieldType::Tool => json!({"enum": table::TOOLS}),
        FlowFieldType::Positive => json!({"type": "integer", "minimum": 1}),
        FlowFieldType::Map => json!({"type": "object"}),
        FlowFieldType::Steps => json!({"type": "array", "items": {"$ref": "#/definitions/step"}}),
        FlowFieldType::Any => json!({}),
    }
}
