//! Reading a worker's verdict and answer from its whole conversation. Every worker's replies go through this.
//!
//! The last message is not enough. A worker may give its answer along with a tool call, a hook may make it say more
//! after it has finished, and a long reply comes in pieces.

use super::activity::short;
use super::verdict::{self, Verdict};
use crate::host::worker::{Ending, Role, WorkerOutcome};
use crate::syntax::markdown;

/// How much of a reply a message repeats, in characters.
const EXCERPT: usize = 2000;
const SIGN_OFF_CHARS: usize = 80;

/// It keeps only the replies that can still count, so a long conversation takes no more memory than a short one.
#[derive(Clone, Default)]
pub struct Replies {
    role: Role,
    /// The reply that is still arriving.
    open: String,
    calls_tool: bool,
    is_cut: bool,
    /// The latest verdict. A failure has its reason.
    verdict: Option<Result<(), String>>,
    answer: String,
    /// The worker meant `answer` to be its last word.
    is_final: bool,
    /// The latest thing that it has said since then.
    postscript: String,
}

impl Replies {
    pub fn new(role: Role) -> Self {
        Self { role, ..Self::default() }
    }

    /// The model has begun a new message.
    pub fn begin(&mut self) {
        if !self.is_cut {
            self.close();
        }
        self.calls_tool = false;
    }

    pub fn text(&mut self, text: &str) {
        let goes_on = std::mem::take(&mut self.is_cut) && !verdict::resembles(text.lines().next().unwrap_or_default());
        if !goes_on && !self.open.is_empty() {
            self.open.push_str("\n\n");
        }
        self.open.push_str(text);
    }

    pub fn tool_call(&mut self) {
        (self.calls_tool, self.is_cut) = (true, false);
    }

    /// The reply reached the model's limit on tokens, and the next one is the rest of it.
    pub fn cut(&mut self) {
        self.is_cut = true;
    }

    /// The worker had finished, and is being made to go on.
    pub fn prolong(&mut self) {
        self.close();
        self.is_final = !self.answer.is_empty();
    }

    /// Whether the latest message called a tool, and so was not meant to be the last.
    pub fn calls_tool(&self) -> bool {
        self.calls_tool
    }

    /// Whether the latest reply ends with this text.
    pub fn ends_with(&self, text: &str) -> bool {
        self.open.trim_end().ends_with(text.trim())
    }

    fn close(&mut self) {
        let reply = std::mem::take(&mut self.open);
        match (self.role != Role::Assistant).then(|| verdict::last(&reply, self.role, self.calls_tool)).flatten() {
            Some((Verdict::Ok, line)) => {
                let rest = [&reply[..line.start], &reply[line.end..]].concat();
                let rest = rest.trim_start_matches(['\r', '\n']).trim_end();
                if self.is_final && is_sign_off(rest) {
                    self.postscript = rest.into();
                } else if !rest.is_empty() {
                    (self.answer, self.postscript) = (rest.into(), String::new());
                }
                self.is_final |= !self.answer.is_empty() && (!rest.is_empty() || !self.calls_tool);
                self.verdict = Some(Ok(()));
            }
            Some((Verdict::Failed(reason), line)) => {
                let after = format!("{reason}\n{}", &reply[line.end..]);
                let said = [&*after, &reply[..line.start], &self.answer].map(str::trim);
                let reason = said.into_iter().find(|text| !text.is_empty()).unwrap_or("failed, with no reason");
                let verdict = Some(Err(excerpt(reason)));
                *self = Self { verdict, calls_tool: self.calls_tool, ..Self::new(self.role) };
            }
            Some((Verdict::Unclear, _)) => {
                *self = Self { answer: reply, calls_tool: self.calls_tool, ..Self::new(self.role) };
            }
            None if reply.trim().is_empty() => {}
            None if !self.is_final => self.answer = reply,
            None if is_sign_off(&reply) => {}
            None => self.postscript = reply,
        }
    }

    /// How the conversation so far ends its step. `worker` is the program's name.
    pub fn conclude(&self, worker: &str) -> WorkerOutcome {
        let mut all = self.clone();
        all.close();
        let Self { role, verdict, mut answer, postscript, .. } = all;
        if !postscript.is_empty() && postscript.trim() != answer.trim() {
            answer.extend(["\n\n", postscript.trim()]);
        }
        match (verdict, role) {
            (Some(Ok(())), _) | (None, Role::Assistant) => WorkerOutcome::new(Ending::Ok, answer),
            (Some(Err(reason)), _) => WorkerOutcome::new(Ending::Rejected, format!("{worker} reported: {reason}")),
            (None, Role::Worker) => {
                let warning = closing_question(&answer)
                    .map(|question| format!("{worker} ended with a question that nobody answered: {question}"));
                WorkerOutcome { warning, ..WorkerOutcome::new(Ending::Ok, answer) }
            }
            (None, Role::Judge | Role::TextJudge) => WorkerOutcome::new(
                Ending::Failed,
                match answer.trim() {
                    "" => "the judge gave no verdict: its reply was empty".into(),
                    said => format!("the judge gave no verdict. It said: {}", excerpt(said)),
                },
            ),
        }
    }
}

fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

/// A short sentence of plain words, such as "That is all." One with a number, a path or code in it may be an answer.
fn is_sign_off(text: &str) -> bool {
    let Some(words) = text.trim().strip_suffix(['.', '!']) else { return false };
    let is_plain = |c: char| c.is_alphabetic() || " ,'’".contains(c);
    words.len() < SIGN_OFF_CHARS && words.split(". ").all(|sentence| sentence.chars().all(is_plain))
}

/// The last line of prose, if it asks something. A list of options may follow it.
fn closing_question(answer: &str) -> Option<String> {
    let is_option = |line: &&str| line.trim().is_empty() || markdown::list_item(line).is_some();
    let line = answer.lines().rev().find(|line| !is_option(line))?;
    let ends_sentence = |(at, mark): (usize, &str)| {
        let rest = line[at + mark.len()..].trim_start_matches(['*', '_']);
        mark == "？" || rest.is_empty() || rest.starts_with(' ')
    };
    let is_code = line.starts_with([' ', '\t', '{', '[', '|']);
    let (at, mark) = line.rmatch_indices(['?', '？']).find(|&found| ends_sentence(found)).filter(|_| !is_code)?;
    let sentence = line[..at].rfind(". ").map_or(0, |end| end + 2);
    Some(short(line[sentence..at + mark.len()].trim_start_matches(['*', '_'])))
}
