//! `@file` in a prompt. The author's file is attached or the step fails, and a value's `@file` is plain text.
//!
//! claude attaches files itself, but it cannot tell whose mention it reads, and it skips a missing, denied or large
//! file without a word. So it is left only the prompts that it is sure to get right.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::claude::command;
use super::project_rules::ProjectRules;
use super::protocol::LaunchContext;
use super::sandbox;
use crate::Json;
use crate::host::worker::WorkerJob;
use crate::plan::tools::{Lookup, Place};
use crate::plan::worker::Worker;
use crate::syntax::markdown;

const MOST_BYTES: usize = 256 << 10;
/// claude skips a file of over 25,000 tokens.
const MOST_BYTES_FOR_CLAUDE: usize = 24_000;
const LONGEST_PATH: usize = 1024;
const DOCUMENTS: [&str; 4] = ["md", "mdx", "markdown", "txt"];
/// Only claude can attach these.
const MEDIA: [&str; 6] = ["png", "jpg", "jpeg", "gif", "webp", "pdf"];

/// The text of the file at an absolute path, None if no file is there, or else why it cannot be read as text.
pub type Read<'a> = &'a dyn Fn(&str) -> Result<Option<String>, String>;

/// What follows each `@` that starts a word and lies in an `authored` range, outside code, read as claude reads it.
pub fn find(prompt: &str, authored: &[Range<usize>]) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let starts = authored.iter().flat_map(|it| prompt[it.clone()].match_indices('@').map(move |(at, _)| it.start + at));
    // Only the author's backticks mark code, so each value counts as one plain character.
    let own = authored.iter().map(|it| &prompt[it.clone()]).collect::<Vec<_>>().join("_");
    let code = markdown::code(&own);
    let is_prose = |at: usize| code.get(code.partition_point(|it| it.end <= at)).is_none_or(|it| at < it.start);
    let starts = starts.zip(own.match_indices('@')).filter(|(_, (at, _))| is_prose(*at)).map(|(start, _)| start);
    let mention = |at: usize| {
        if prompt[..at].chars().next_back().is_some_and(|c| !c.is_whitespace() && !"。、？！".contains(c)) {
            return None;
        }
        let rest = &prompt[at + 1..];
        let rest = &rest[..rest.floor_char_boundary(LONGEST_PATH)];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?.0,
            None => rest.split(char::is_whitespace).next()?.trim_end_matches(|c: char| !c.is_ascii_alphanumeric()),
        };
        (!word.is_empty() && seen.insert(word)).then(|| word.into())
    };
    starts.filter_map(mention).collect()
}

/// The job with its files attached. `elsewhere` are the directories where its author may have thought that they were.
pub fn attach(
    mut job: WorkerJob,
    context: &LaunchContext,
    place: &Place,
    elsewhere: &[String],
    read: Read,
) -> Result<WorkerJob, String> {
    let mut project_rules = ProjectRules::of(&context.projects)?;
    project_rules.deny.extend(context.sandbox.then(|| sandbox::for_claude(context).0).into_iter().flatten());
    let is_claude = job.worker == Worker::Claude;
    let mut mentions = job.mentions.clone();
    let in_prompt = mentions.len();
    // A command's own mentions are switched off along with the prompt's.
    if let Some(Ok(Some(text))) = command::file(&job, place).filter(|_| is_claude).map(|file| read(&file)) {
        mentions.extend(find(&text, std::slice::from_ref(&(0..text.len()))));
    }

    let (mut attached, mut media) = (String::new(), None);
    let mut is_for_claude = is_claude && job.authored_mentions;
    for (index, mention) in mentions.iter().enumerate() {
        let (name, lines) = mention.split_once('#').unwrap_or((mention, ""));
        let path = place.absolute(name);
        let refuse = |why: &str| Err(format!("the prompt mentions @{name}, but {why}"));
        let found = read(&path);
        if found != Ok(None) && project_rules.denial("Read", &Json::from_iter([("file_path", &*path)]), place).is_some()
        {
            return refuse("a deny rule forbids reading it");
        }
        match found {
            Ok(Some(text)) => {
                is_for_claude &= text.len() <= MOST_BYTES_FOR_CLAUDE;
                let text = excerpt(&text, lines);
                if text.len() > MOST_BYTES {
                    return refuse("it is over 256 KiB. Leave out the @ to have the worker read what it needs");
                }
                attached += &format!("<file path={}>\n{}\n</file>\n", Json::from(&**mention), text.trim_end());
            }
            Ok(None) if index < in_prompt => {
                if let Some(why) = missing(name, &job, place, elsewhere, read) {
                    return refuse(&why);
                }
            }
            Err(_) if has_extension(name, &MEDIA) => media = Some(name),
            Err(why) if name.contains(['.', '/']) => return refuse(&why),
            _ => {}
        }
    }
    if let Some(name) = media.filter(|_| !is_for_claude) {
        return Err(format!(
            "the prompt mentions @{name}, but only claudeCli and verify attach an image or a PDF, and only if no value \
             in the prompt holds an @ and no other file is large. Leave out the @ to have the worker open it"
        ));
    }
    if !is_for_claude && !attached.is_empty() {
        job.authored_mentions = false;
        if is_claude {
            job.attached = Some(attached);
        } else {
            job.prompt.extend(["\n\n", &attached]);
        }
    }
    Ok(job)
}

/// Why a mention with no file fails its step. None for prose, such as `@alice`, `@solana/web3.js` or `@src/*.ts`.
fn missing(name: &str, job: &WorkerJob, place: &Place, elsewhere: &[String], read: Read) -> Option<String> {
    let exists = |path: &str| matches!((place.look_up)(path), Lookup::Found(_));
    if name.contains('*') || exists(&place.absolute(name)) {
        return None;
    }
    let is_relative = !name.starts_with(['/', '~']);
    let others = || elsewhere.iter().filter(|_| is_relative);
    if let Some(directory) = others().find(|it| read(&format!("{it}/{name}")) != Ok(None)) {
        let advice = match (&job.worktree, &job.workdir) {
            (Some(_), _) => "A worktree has only committed files: commit it, or give its absolute path",
            (_, None) => "Give the step a workdir",
            _ => "A mention starts at the step's workdir",
        };
        return Some(format!("it is in {directory}, and the worker runs in {}. {advice}", place.cwd));
    }
    let is_in_folder = name.rsplit_once('/').is_some_and(|(folder, file)| {
        // `@/lib/a.ts` is a common import alias.
        folder.rfind('/').map_or(!folder.is_empty(), |at| at > 0)
            && file.contains('.')
            && (exists(&place.absolute(folder)) || others().any(|it| exists(&format!("{it}/{folder}"))))
    });
    let is_path = ["./", "../", "~/"].iter().any(|start| name.starts_with(start));
    (is_path || is_in_folder || has_extension(name, &DOCUMENTS)).then(|| {
        format!("there is no {}. If no file is meant to be attached, put it in backticks", place.absolute(name))
    })
}

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.').is_some_and(|(_, last)| extensions.iter().any(|it| it.eq_ignore_ascii_case(last)))
}

/// `lines` is `L10` or `L10-20`. Anything else, such as a heading, stands for the whole file.
fn excerpt(text: &str, lines: &str) -> String {
    let range = lines.strip_prefix('L').and_then(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        first.parse::<usize>().ok().zip(last.trim_start_matches('L').parse().ok())
    });
    match range {
        Some((first, last)) => text.split_inclusive('\n').take(last).skip(first.saturating_sub(1)).collect(),
        None => text.into(),
    }
}
