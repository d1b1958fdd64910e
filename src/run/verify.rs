//! The `verify` step: a worker judges an assertion, and a rejection gives the step before one more try.

use super::frame::{Attempt, Frame};
use super::journal::leaf;
use super::step::{self, Running};
use super::{Cause, Failure, prompt, recovery};
use crate::host::Host;
use crate::plan::{Action, Prompt, Verify};
use crate::syntax::template::Part;
use crate::worker::job::Role;
use crate::worker::verdict;

const DEFAULT_TURNS: u32 = 10;

pub async fn run<H: Host>(running: &Running<'_, H>, verify: &Verify) -> Attempt<H::Value, H> {
    let (frame, host) = (running.frame, running.frame.host());
    let mut rejection = match judge(frame, &verify.assertion).await {
        Err(failure) if failure.cause == Cause::Rejected && verify.reflexion => failure,
        verdict => return verdict,
    };
    let Some(target) = running.position.previous else { return Err(rejection) };
    let Action::Prompt(request) = &target.action else { return Err(rejection) };

    recovery::report(running, "reflexion", 1, 0.0, &mut rejection).await;
    let answer = frame.catch(host.read(&host.stored(frame.scope, &target.name)))?;
    let feedback = feedback(&answer, verdict::critique(&rejection.message));
    let repaired = prompt::run(frame, request, Some(&feedback)).await;
    repaired.and_then(|output| step::accept(frame, target, Some(output))).map_err(|failure| {
        let message =
            format!("{}; then \"{}\" failed on its second try: {}", rejection.message, target.name, failure.message);
        Failure::new(failure.cause, message)
    })?;
    leaf::amend(frame, target)?;
    judge(frame, &verify.assertion).await
}

fn feedback(answer: &str, critique: &str) -> String {
    format!(
        "\n\nYou have tried this once, and the result failed a check.\n\n<previous_answer>\n{answer}\n\
         </previous_answer>\n\n<critique>\n{critique}\n</critique>\n\nFix what the critique names, and give your whole answer again."
    )
}

async fn judge<H: Host>(frame: Frame<'_, H>, assertion: &Prompt) -> Attempt<H::Value, H> {
    let mut job = prompt::job(frame, assertion, Some(DEFAULT_TURNS)).await?;
    let has_subject = job.workdir.is_some()
        || job.worktree.is_some()
        || job.mcp.is_some()
        || job.screenshot
        || assertion.settings.tools.is_some()
        || frame.allowance.declared
        || assertion.text.parts.iter().any(|part| matches!(part, Part::Text(text) if names_a_place(text)));
    job.role = if has_subject { Role::Judge } else { Role::TextJudge };
    prompt::work(frame, &job).await
}

/// Whether text holds something like a URL, a path or a file name. A false alarm only costs a larger request.
fn names_a_place(text: &str) -> bool {
    text.split_whitespace().any(|word| {
        let word = word.trim_start_matches(['(', '[', '"', '\'', '`', '<']);
        let word = word.trim_end_matches([')', ']', '"', '\'', '`', '>', '.', ',', ':', ';', '!', '?']);
        let is_prose = matches!(word, "and/or" | "e.g" | "i.e") || !word.contains(char::is_alphabetic);
        let has_extension = word.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
        let has_port = word.rsplit_once(':').is_some_and(|(_, end)| end.parse::<u16>().is_ok());
        !is_prose && (word.contains(['/', '\\']) || has_extension || has_port)
    })
}
