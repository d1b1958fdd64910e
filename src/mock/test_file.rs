//! The fields of a `NAME.test.yaml` file.

use super::answers::MockTable;
use super::user_value::{FieldRule, UserValue, check_fields};

const FIELDS: [(&str, FieldRule); 5] = [
    ("loop", FieldRule::Text),
    ("actions", FieldRule::Names),
    ("vars", FieldRule::Map),
    ("mocks", FieldRule::Map),
    ("expect", FieldRule::Map),
];

const EXPECT_FIELDS: [(&str, FieldRule); 5] = [
    ("status", FieldRule::Word(&["completed", "failed"])),
    ("error", FieldRule::Text),
    ("outputs", FieldRule::Map),
    ("prompts", FieldRule::Map),
    ("calls", FieldRule::Counts),
];

/// Fails at the first thing that is wrong with a test file's data.
pub fn check<V: UserValue>(test: &V) -> Result<(), String> {
    if test.keys().is_none() {
        return Err(format!("a test must be a map with some of {}", FIELDS.map(|(name, _)| name).join(", ")));
    }
    check_fields(test, &FIELDS, "", given)?;
    if let Some(expect) = given(test, "expect") {
        check_fields(&expect, &EXPECT_FIELDS, "expect.", given)?;
    }
    given(test, "mocks").map_or(Ok(()), |mocks| MockTable::read(&mocks, false).map(drop))
}

/// A field that is left empty, as in `vars:`, counts as absent.
pub(super) fn given<V: UserValue>(map: &V, key: &str) -> Option<V> {
    map.field(key).filter(|value| !value.is_null())
}
