//! Looking at what a user wrote for a mock or a test. A mock's output can be any JS value, so it is never copied in.

use crate::syntax::problem::quote;

/// A handle to a value that the host holds.
pub trait UserValue: Clone {
    /// None unless it is a map.
    fn keys(&self) -> Option<Vec<String>>;
    /// None if the field is missing or undefined.
    fn field(&self, key: &str) -> Option<Self>;
    /// None unless it is a list.
    fn items(&self) -> Option<Vec<Self>>;
    fn number(&self) -> Option<f64>;
    fn is_text(&self) -> bool;
    fn is_null(&self) -> bool;
    /// Text as it is, null as empty text, and any other data as JSON.
    fn to_text(&self) -> String;

    /// Empty unless it is a map.
    fn entries(&self) -> Vec<(String, Self)> {
        self.keys().into_iter().flatten().filter_map(|key| self.field(&key).map(|value| (key, value))).collect()
    }

    /// For a map such as `{ sequence: … }`, which has no other key.
    fn has_only(&self, key: &str) -> bool {
        self.keys().is_some_and(|keys| keys == [key])
    }
}

/// What a field must hold.
#[derive(Clone, Copy)]
pub(super) enum FieldRule {
    Anything,
    Text,
    Word(&'static [&'static str]),
    ExitCode,
    Names,
    Map,
    Counts,
}

impl FieldRule {
    /// Words for what the value should have been, if it is not that.
    fn unmet_by<V: UserValue>(self, value: &V) -> Option<String> {
        let whole = |value: &V| value.number().filter(|number| number.fract() == 0.0);
        let (fits, words) = match self {
            Self::Anything => return None,
            Self::Text => (value.is_text(), "text"),
            Self::Word(words) => {
                let (last, others) = words.split_last()?;
                let fits = value.is_text() && words.contains(&&*value.to_text());
                return (!fits).then(|| format!("{} or {last}", others.join(", ")));
            }
            Self::ExitCode => {
                (whole(value).is_some_and(|it| (0.0..=255.0).contains(&it)), "a whole number from 0 to 255")
            }
            Self::Names => (value.items().is_some_and(|items| items.iter().all(V::is_text)), "a list of names"),
            Self::Map => (value.keys().is_some(), "a map"),
            Self::Counts => (
                value.keys().is_some() && value.entries().iter().all(|(_, count)| whole(count).is_some()),
                "a map of whole numbers",
            ),
        };
        (!fits).then(|| words.into())
    }
}

/// Fails at the first field that is unknown or holds the wrong thing. One for which `get` gives None need only be known.
pub(super) fn check_fields<V: UserValue>(
    map: &V,
    fields: &[(&str, FieldRule)],
    prefix: &str,
    get: fn(&V, &str) -> Option<V>,
) -> Result<(), String> {
    for key in map.keys().unwrap_or_default() {
        let shown = || quote(&format!("{prefix}{key}"));
        let Some((_, rule)) = fields.iter().find(|(name, _)| *name == key) else {
            let known: Vec<_> = fields.iter().map(|(name, _)| *name).collect();
            return Err(format!("unknown field {}. The fields are {}", shown(), known.join(", ")));
        };
        if let Some(wanted) = get(map, &key).and_then(|value| rule.unmet_by(&value)) {
            return Err(format!("{} must be {wanted}", shown()));
        }
    }
    Ok(())
}
