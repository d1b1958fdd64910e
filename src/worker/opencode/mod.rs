//! opencode as a worker. `opencode run` takes its message on stdin, and prints the reply as plain text.

use super::lines;
use super::protocol::{Exit, Launch, LaunchContext, Protocol, ProtocolOutput, Started};
use crate::host::worker::{Ending, WorkerJob, WorkerOutcome};
use crate::limits;

struct OpencodeProtocol {
    /// Until it has been sent.
    prompt: Option<String>,
    /// None once it is over the limit.
    reply: Option<Vec<u8>>,
    time_limit_ms: f64,
}

pub fn start(job: &WorkerJob, context: &LaunchContext) -> Started {
    let mut launch = Launch { args: vec!["run".into()], ..Launch::default() };
    launch.args.extend(job.model.iter().filter(|it| !it.is_empty()).flat_map(|it| ["--model".into(), it.clone()]));
    if job.tools.is_none() {
        launch.args.push("--auto".into());
    }
    launch.env.insert("PWD".into(), context.cwd.clone().into());
    let (prompt, reply) = (Some(job.prompt.clone()), Some(Vec::new()));
    Ok((Box::new(OpencodeProtocol { prompt, reply, time_limit_ms: job.time_limit_ms }), launch))
}

impl Protocol for OpencodeProtocol {
    fn read(&mut self, bytes: &[u8]) -> ProtocolOutput {
        self.reply.take_if(|reply| reply.len() + bytes.len() > limits::OUTPUT_BYTES);
        self.reply.iter_mut().for_each(|reply| reply.extend_from_slice(bytes));
        let prompt = self.prompt.take();
        ProtocolOutput {
            close_input: prompt.is_some(),
            input: prompt.unwrap_or_default(),
            stop: self.reply.is_none(),
            ..ProtocolOutput::default()
        }
    }

    fn finish(&mut self, exit: &Exit) -> WorkerOutcome {
        let Some(reply) = self.reply.as_deref().map(String::from_utf8_lossy) else {
            return WorkerOutcome::new(Ending::Failed, lines::too_large("opencode"));
        };
        let (reply, stderr) = (reply.trim(), exit.stderr.trim());
        let how = match (exit.stop, exit.code) {
            (Some(stop), _) => return stop.explain("opencode", self.time_limit_ms),
            (None, Some(0)) if !reply.is_empty() => return WorkerOutcome::new(Ending::Ok, reply.into()),
            (None, Some(0)) => "gave no reply".into(),
            (None, Some(code)) => format!("exited with {code}"),
            (None, None) => format!("was ended by {}", exit.signal.as_deref().unwrap_or("a signal")),
        };
        let said = if stderr.is_empty() { reply } else { stderr };
        WorkerOutcome::new(Ending::Failed, format!("opencode {how}{}{said}", if said.is_empty() { "" } else { ": " }))
    }
}
