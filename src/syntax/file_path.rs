//! The paths that `loop:` names. They are worked out from the text alone, as the engine sees no file system.

const SEPARATORS: [char; 2] = ['/', '\\'];

/// Where `relative` leads from the file `from_file`, with `/` as the separator and no `.` or inner `..`.
pub fn resolve(from_file: &str, relative: &str) -> String {
    let directory = &from_file[..from_file.rfind(SEPARATORS).map_or(0, |last| last + 1)];
    let joined = if root(relative).is_empty() { format!("{directory}{relative}") } else { relative.into() };
    let root = root(&joined);
    let mut parts: Vec<&str> = Vec::new();
    for part in joined[root.len()..].split(SEPARATORS) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    root.replace('\\', "/") + &parts.join("/")
}

/// What makes a path absolute: a separator, a drive, or the two separators of a network share.
fn root(path: &str) -> &str {
    match path.as_bytes() {
        [b'/', b'/', ..] | [b'\\', b'\\', ..] => &path[..2],
        [b'/' | b'\\', ..] => &path[..1],
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => &path[..3],
        _ => "",
    }
}
