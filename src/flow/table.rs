//! The fields of a flow, from which come its checks and its JSON Schema.

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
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

pub struct Field {
    pub name: &'static str,
    pub kind: Type,
    pub required: bool,
    pub help: &'static str,
}

const fn required(name: &'static str, kind: Type, help: &'static str) -> Field {
    Field { name, kind, required: true, help }
}

const fn optional(name: &'static str, kind: Type, help: &'static str) -> Field {
    Field { name, kind, required: false, help }
}

pub const TOOLS: [&str; 2] = ["claude-agent", "opencode"];
pub const DEFAULT_ROUNDS: u32 = 100;

pub const FLOW: &[Field] = &[
    optional("$schema", Type::Text, "For editors."),
    required("name", Type::Word, "Names the run."),
    optional("description", Type::Text, "For readers."),
    optional("version", Type::Any, "For readers."),
    optional("defaultTool", Type::Tool, "For skill steps that name no tool."),
    optional("defaultModel", Type::Word, "For skill steps that name no model."),
    optional("variables", Type::Map, "Values that apply where the run gives none."),
    required("steps", Type::Steps, "Run in order."),
];

/// What a step of any type has.
pub const STEP: &[Field] = &[
    required("type", Type::Word, "What the step does."),
    required("name", Type::Word, "Names the step in results."),
    optional("description", Type::Text, "For readers."),
];

pub const TYPES: [(&str, &[Field]); 4] = [
    (
        "skill",
        &[
            required("skill", Type::Skill, "The skill to use."),
            required("prompt", Type::Prompt, "The task. {{name}} gives a variable."),
            optional("tool", Type::Tool, "The program that runs it."),
            optional("model", Type::Word, "The model that runs it."),
            optional("config", Type::Map, "Passed to a skill executor."),
        ],
    ),
    (
        "conditional",
        &[
            required("condition", Type::Condition, "Picks the branch."),
            required("then", Type::Steps, "Run if it holds."),
            optional("else", Type::Steps, "Run if it does not."),
        ],
    ),
    (
        "while-loop",
        &[
            required("condition", Type::Condition, "Tested before each round."),
            optional("maxIterations", Type::Positive, "The most rounds. The default is 100."),
            required("steps", Type::Steps, "One round."),
        ],
    ),
    (
        "for-each",
        &[
            required("items", Type::Items, "A variable that holds an array or comma-separated text."),
            required("as", Type::Name, "The item's name. NAME_index counts from 0."),
            required("steps", Type::Steps, "Run for each item."),
        ],
    ),
];
