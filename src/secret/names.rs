//! Names that say that their value is a secret.

use super::{SHORTEST, has_digit, is_reference};
use crate::syntax::bytes;

/// A name that ends in one of these holds a secret, however it is spelt: `API_KEY`, `apiKey`, `PGPASSWORD`.
const ENDINGS: &str = "token secret password passwd passphrase apikey accesskey secretkey privatekey authorization";
/// As a last word, these often mean something else: `first_pass`, `auth: required`.
const LAST_WORDS: &str = "pass pwd pat auth cookie credential credentials";
/// `PUBLIC_KEY` and `cacheKey` may look random, but open nothing.
const HARMLESS_KEYS: &str = "public publishable cache sort primary partition idempotency object issue gpg";
/// With one of these last, a name is about a secret: `API_TOKEN_FILE`.
const ABOUT: &str = "file path dir url uri endpoint name id arn ref type version hash";
/// The extensions of files that keep keys.
const KEY_FILES: &str = "json yaml yml toml pem p12 txt";
const SHORTEST_RANDOM: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Naming {
    Plain,
    /// Only if the value looks random, as for `STRIPE_KEY` or `API_TOKEN_PROD`.
    IfRandom,
    /// Only if the value is one word, as for `DB_PASS`.
    IfOneWord,
    Secret,
}

pub fn naming(name: &str) -> Naming {
    let mut before = "";
    let mut naming = Naming::Plain;
    let mut mentions_secret = false;
    // The last 16 letters, in lower case.
    let mut letters = 0_u128;
    for word in words(name) {
        letters = word.bytes().fold(letters, |last, letter| last << 8 | u128::from(letter.to_ascii_lowercase()));
        naming = if ENDINGS.split(' ').any(|ending| letters.to_be_bytes().ends_with(ending.as_bytes())) {
            mentions_secret = true;
            if is_among(before, "max min") { Naming::Plain } else { Naming::Secret }
        } else if is_among(word, LAST_WORDS) {
            // `PWD` alone is the working directory.
            if name == "PWD" { Naming::Plain } else { Naming::IfOneWord }
        } else if is_among(word, "key") && !is_among(before, HARMLESS_KEYS) || mentions_secret && !is_among(word, ABOUT)
        {
            Naming::IfRandom
        } else {
            Naming::Plain
        };
        before = word;
    }
    naming
}

/// The secret in a value that has this name. Of `Bearer abc…`, that is the second word.
pub fn by_name<'a>(name: &str, value: &'a str) -> Option<&'a str> {
    let value = value.trim_ascii();
    let secret = value.split_once(' ').filter(|(scheme, _)| is_scheme(scheme));
    let secret = secret.map_or(value, |(_, rest)| rest.trim_ascii());
    if secret.len() < SHORTEST || is_reference(secret) || is_path(secret) || is_version(secret) {
        return None;
    }
    let fits = match naming(name) {
        Naming::Plain => false,
        Naming::IfRandom => looks_random(secret),
        Naming::IfOneWord => secret.starts_with('{') || !secret.contains([' ', '\n']) && !is_lower_case_word(secret),
        Naming::Secret => true,
    };
    fits.then_some(secret)
}

/// Whether a variable, header or parameter that signs a worker in holds a credential. There any key does, whatever its
/// value. `sig` and `code` are Azure's.
pub fn names_credential(name: &str) -> bool {
    let name_in_lower_case = name.to_ascii_lowercase();
    naming(name) != Naming::Plain
        || ["key", "signature"].iter().any(|ending| name_in_lower_case.ends_with(ending))
        || is_among(name, "sig code")
}

/// The secrets in the value of such a name: a token, or the second word of `Bearer TOKEN`.
pub fn credentials_in(value: &str) -> impl Iterator<Item = String> {
    value.split_ascii_whitespace().filter(|word| word.len() >= SHORTEST && !is_path(word)).map(String::from)
}

/// The word before the secret in an `Authorization` header.
pub fn is_scheme(word: &str) -> bool {
    is_among(word, "bearer basic token")
}

/// Runs of letters, split also where `camelCase` begins a word.
fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = bytes::skip(name, end, |byte| !byte.is_ascii_alphabetic());
        end = bytes::skip(name, start, |byte| byte.is_ascii_uppercase());
        end = bytes::skip(name, end, |byte| byte.is_ascii_lowercase());
        (start < end).then(|| &name[start..end])
    })
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|other| other.eq_ignore_ascii_case(word))
}

/// Such as `required` or `same-origin`. A longer one is more likely a passphrase.
fn is_lower_case_word(value: &str) -> bool {
    value.len() < SHORTEST_RANDOM && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-')
}

/// As opposed to `PROJ-1234` or `reports/2024-01-15.json`, it has many letters and digits in a row, or is a UUID.
pub fn looks_random(value: &str) -> bool {
    let is_mixed = |run: &str| run.len() >= 10 && has_digit(run) && run.bytes().any(|byte| byte.is_ascii_alphabetic());
    value.len() >= SHORTEST_RANDOM
        && !value.contains([' ', '\n'])
        && value.split(|c: char| !c.is_ascii_alphanumeric()).any(is_mixed)
}

/// As in `"next-auth": "5.0.0-beta.25"`.
fn is_version(value: &str) -> bool {
    let numbers = value.trim_start_matches(['v', '^', '~']).split(['-', '+']).next().unwrap_or("");
    let is_number = |part: &str| (1..=4).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit());
    numbers.split('.').count() == 3 && numbers.split('.').all(is_number) && !looks_random(value)
}

/// Such as `account.json`, `src/auth.ts` or `*.test.ts`.
fn is_file_name(value: &str) -> bool {
    let Some((stem, extension)) = value.rsplit_once('.') else { return false };
    let is_short = (1..=4).contains(&extension.len()) && extension.bytes().all(|byte| byte.is_ascii_lowercase());
    stem.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/*._-".contains(&byte))
        && (is_among(extension, KEY_FILES) || is_short && stem.contains(['/', '*']) && !looks_random(stem))
}

/// A key in base64 may start with a slash too, but hardly ever with a folder's name between two.
fn is_path(value: &str) -> bool {
    if is_file_name(value) {
        return true;
    }
    let Some((first, rest)) = value.split_once('/') else { return false };
    let is_folder = |name: &str| name.bytes().skip(1).all(|byte| byte.is_ascii_lowercase()) && name.len() > 2;
    matches!(first, "~" | "." | "..") || first.is_empty() && rest.split_once('/').is_some_and(|(top, _)| is_folder(top))
}
