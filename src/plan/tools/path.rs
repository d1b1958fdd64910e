//! The patterns of rules for files: `src/**`, `*.md`, `~/notes`, `//etc/hosts`.

use super::glob;

/// Where a worker runs.
pub struct Place {
    pub cwd: String,
    pub home: String,
    pub look_up: Box<dyn Fn(&str) -> Lookup>,
}

/// What is at an absolute path.
pub enum Lookup {
    /// Its path with every link followed.
    Found(String),
    Absent,
    /// A link to nowhere, or something that may not be read.
    Unknown,
}

#[derive(PartialEq)]
enum Anchor {
    Root,
    Home,
    Workdir,
}

fn names(path: &str) -> Vec<&str> {
    path.split('/').filter(|name| !name.is_empty() && *name != ".").collect()
}

fn parse(pattern: &str) -> (Anchor, Vec<&str>) {
    let (anchor, rest) = match (pattern.strip_prefix("//"), pattern.strip_prefix("~/")) {
        (Some(rest), _) => (Anchor::Root, rest),
        (_, Some(rest)) => (Anchor::Home, rest),
        _ => (Anchor::Workdir, pattern),
    };
    let mut parts = names(rest);
    if !pattern.contains('/') && pattern.contains('*') {
        parts.insert(0, "**");
    }
    if !parts.last().is_some_and(|last| last.contains('*')) {
        parts.push("**");
    }
    (anchor, parts)
}

pub fn covers(wide: &str, narrow: &str) -> bool {
    let ((outer_anchor, outer), (inner_anchor, inner)) = (parse(wide), parse(narrow));
    outer_anchor == inner_anchor && !inner.contains(&"..") && glob::names(&outer, &inner)
}

/// Whether an absolute path fits a pattern from the root as it stands, wherever its links lead.
pub fn spells(pattern: &str, path: &str) -> bool {
    let (anchor, parts) = parse(pattern);
    anchor == Anchor::Root && glob::names(&parts, &names(path))
}

/// Judges the file that `path` leads to, so that a link cannot lead out. With `is_tree`, all below it must fit.
pub fn allow(patterns: &[&str], path: &str, is_tree: bool, place: &Place) -> bool {
    // claude trims a path and folds its `..` before it follows links, so such a path may be another file to it.
    let is_plain =
        !names(path).contains(&"..") && path.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}') == path;
    let Some(real) = place.real(path).filter(|_| is_plain) else { return false };
    let mut target = names(&real);
    target.extend(is_tree.then_some("**"));
    patterns.iter().any(|pattern| {
        let (anchor, parts) = parse(pattern);
        let (base, skipped) = match (anchor, parts.first()) {
            // On macOS, `/tmp` and `/etc` are links.
            (Anchor::Root, Some(top)) if !top.contains('*') => (format!("/{top}"), 1),
            (Anchor::Root, _) => ("/".into(), 0),
            (Anchor::Home, _) => (place.home.clone(), 0),
            (Anchor::Workdir, _) => {
                let ups = parts.iter().take_while(|name| **name == "..").count();
                (format!("{}{}", place.cwd, "/..".repeat(ups)), ups)
            }
        };
        let base = place.real(&base);
        let below = base.as_ref().and_then(|base| target.strip_prefix(names(base).as_slice()));
        below.is_some_and(|below| glob::names(&parts[skipped..], below))
    })
}

impl Place {
    pub fn absolute(&self, path: &str) -> String {
        match path.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => format!("{}{rest}", self.home),
            _ if path.starts_with('/') => path.into(),
            _ => format!("{}/{path}", self.cwd),
        }
    }

    /// Follows the links in as much of the path as exists.
    pub(super) fn real(&self, path: &str) -> Option<String> {
        let whole = self.absolute(path);
        let mut end = whole.len();
        loop {
            match (self.look_up)(&whole[..end.max(1)]) {
                Lookup::Found(real) => return Some(real + &whole[end..]),
                Lookup::Absent => end = whole[..end].rfind('/')?,
                Lookup::Unknown => return None,
            }
        }
    }
}
