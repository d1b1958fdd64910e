//! The fields of a flow, from which come its checks and its JSON Schema.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FlowFieldType {
    /// Any string.
    Text,
    /// A string that is not blank.
    Word,
    /// A string with refs.
    Prompt,
    /// What can stand in a permission rule.
    Skill,
    Tool,
    Condition,
    /// A variable's name, or a path into one.
    Items,
    /// The name of a new variable.
    Name,
    /// A whole number from 1.
    Positive,
    Map,
    Steps,
    Any,
}

pub struct FlowField {
    pub name: &'static str,
    pub kind: FlowFieldType,
    pub required: bool,
    pub help: &'static str,
}

const fn required(name: &'static str, kind: FlowFieldType, help: &'static str) -> FlowField {
    FlowField { name, kind, required: true, help }
}

const fn optional(name: &'static str, kind: FlowFieldType, help: &'static str) -> FlowField {
    FlowField { name, kind, required: false, help }
}

pub const TOOLS: [&str; 2] = ["claude-agent", "opencode"];
pub const DEFAULT_ROUNDS: u32 = 100;

pub const FLOW: &[FlowField] = &[
    optional("$schema", FlowFieldType::Text, "For editors."),
    required("name", FlowFieldType::Word, "Names the run."),
    optional("description", FlowFieldType::Text, "For readers."),
    optional("version", FlowFieldType::Any, "For readers."),
    optional("defaultTool", FlowFieldType::Tool, "For skill steps that name no tool."),
    optional("defaultModel", FlowFieldType::Word, "For skill steps that name no model."),
    optional("variables", FlowFieldType::Map, "Values that apply where the run gives none."),
    required("steps", FlowFieldType::Steps, "Run in order."),
];

/// What a step of any type has.
pub const STEP: &[FlowField] = &[
    required("type", FlowFieldType::Word, "What the step does."),
    required("name", FlowFieldType::Word, "Names the step in results."),
    optional("description", FlowFieldType::Text, "For readers."),
];

pub const TYPES: [(&str, &[FlowField]); 4] = [
    (
        "skill",
        &[
            required("skill", FlowFieldType::Skill, "The skill to use."),
            required("prompt", FlowFieldType::Prompt, "The task. {{name}} gives a variable."),
            optional("tool", FlowFieldType::Tool, "The program that runs it."),
            optional("model", FlowFieldType::Word, "The model that runs it."),
            optional("config", FlowFieldType::Map, "Passed to a skill executor."),
        ],
    ),
    (
        "conditional",
        &[
            required("condition", FlowFieldType::Condition, "Picks the branch."),
            required("then", FlowFieldType::Steps, "Run if it holds."),
            optional("else", FlowFieldType::Steps, "Run if it does not."),
        ],
    ),
    (
        "while-loop",
        &[
            required("condition", FlowFieldType::Condition, "Tested before each round."),
            optional("maxIterations", FlowFieldType::Positive, "The most rounds. The default is 100."),
            required("steps", FlowFieldType::Steps, "One round."),
        ],
    ),
    (
        "for-each",
        &[
            required("items", FlowFieldType::Items, "A variable that holds an array or comma-separated text."),
            required("as", FlowFieldType::Name, "The item's name. NAME_index counts from 0."),
            required("steps", FlowFieldType::Steps, "Run for each item."),
        ],
    ),
];
