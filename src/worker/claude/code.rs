//! Finding the code in a tool's input while its JSON is still arriving.

/// The fields that hold code, and the names that they are presented under.
const FIELDS: [(&str, &str); 4] =
    [("content", "contents"), ("contents", "contents"), ("old_string", "old_string"), ("new_string", "new_string")];

/// Where the reading has got to. It is a number, so that the caller can keep it. It starts as 0.
#[derive(Clone, Copy)]
struct State {
    depth: u32,
    in_string: bool,
    /// None where a key is next. Otherwise an index into [`FIELDS`], or their count for any other key.
    field: Option<usize>,
}

pub struct Progress<'a> {
    pub state: u32,
    /// Each is whole JSON string content, so no escape or surrogate pair is cut.
    pub pieces: Vec<(&'static str, &'a str)>,
    /// What cannot be read until more has come. Give it again, in front of the next chunk.
    pub rest: &'a str,
}

pub fn read(state: u32, text: &str) -> Progress<'_> {
    let mut it = State { depth: state >> 4, in_string: state & 8 != 0, field: (state as usize & 7).checked_sub(1) };
    let (bytes, mut at, mut pieces) = (text.as_bytes(), 0, Vec::new());
    while let Some(&byte) = bytes.get(at) {
        if it.in_string {
            let (end, is_closed) = string_end(bytes, at);
            let field = it.field.and_then(|field| FIELDS.get(field)).filter(|_| it.depth == 1 && end > at);
            pieces.extend(field.map(|(_, name)| (*name, &text[at..end])));
            (at, it.in_string) = (end + usize::from(is_closed), !is_closed);
            if is_closed { continue } else { break }
        }
        match byte {
            b'"' if it.field.is_none() => {
                let (end, true) = string_end(bytes, at + 1) else { break };
                let key = serde_json::from_str::<crate::Json>(&text[at..=end]).unwrap_or_default();
                it.field = Some(FIELDS.iter().position(|(name, _)| key == *name).unwrap_or(FIELDS.len()));
                at = end;
            }
            b'"' => it.in_string = true,
            b'{' | b'[' => it.depth += 1,
            b'}' | b']' => it.depth = it.depth.saturating_sub(1),
            b',' if it.depth == 1 => it.field = None,
            _ => {}
        }
        at += 1;
    }
    let state = it.depth << 4 | u32::from(it.in_string) << 3 | it.field.map_or(0, |field| field as u32 + 1);
    Progress { state, pieces, rest: text.get(at..).unwrap_or_default() }
}

/// Where a string closes, or else how far it is whole.
fn string_end(bytes: &[u8], mut at: usize) -> (usize, bool) {
    loop {
        let needed = match &bytes[at..] {
            [] => return (at, false),
            [b'"', ..] => return (at, true),
            // The first half of a pair waits for the second, unless something else follows it.
            [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', _, _, after @ ..] => match after {
                [] | [b'\\'] => return (at, false),
                [b'\\', b'u', rest @ ..] if rest.len() < 4 => return (at, false),
                _ => 6,
            },
            [b'\\', b'u', ..] => 6,
            [b'\\', ..] => 2,
            _ => 1,
        };
        if at + needed > bytes.len() {
            return (at, false);
        }
        // Bad JSON may have any byte after a backslash, and a cut must not fall inside a character.
        at += if bytes[at..at + needed].is_ascii() { needed } else { 1 };
    }
}
