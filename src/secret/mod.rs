//! What counts as a secret: a value whose name says so, or text that has the shape of one. The checker's `secret` rule
//! and the masking of a run's displays (`js-shims/secrets/`) both ask here.

mod labelled;
mod names;
mod shapes;

pub use labelled::labelled;
pub use names::{Naming, by_name, credentials_in, names_credential, naming};
pub use shapes::shapes;

/// A shorter value is never taken for a secret by its name, as it would turn up in text by chance.
pub const SHORTEST: usize = 8;

/// A JS regular expression, for the flag `i`. Text in which it has no match has no `shapes` and nothing `labelled`.
pub fn hints() -> String {
    format!("{}|{}", shapes::hints(), labelled::hints())
}

/// Whether it is surely a credential, and not a placeholder such as `your-token-here` or a word such as `approved`.
pub fn looks_real(value: &str) -> bool {
    value.len() >= SHORTEST
        && has_digit(value)
        && !value.starts_with(['$', '<', '/', '~', '.'])
        && !value.contains([' ', '{'])
}

fn has_digit(text: &str) -> bool {
    text.bytes().any(|byte| byte.is_ascii_digit())
}

/// `$TOKEN`, `${TOKEN}`, `{{token}}` or `<token>`, which stand for a value that is somewhere else.
fn is_reference(value: &str) -> bool {
    match value.as_bytes() {
        [b'$', b'{' | b'(', ..] | [b'{', b'{', ..] | [b'<', .., b'>'] => true,
        [b'$', name @ ..] => name.iter().all(|byte| byte.is_ascii_uppercase() || *byte == b'_'),
        _ => false,
    }
}
