//! How a script is started, so that a failing line or stage fails it, and how it says which one did.

use serde::Serialize;
use tsify::Tsify;

use super::interpreter::Dialect;
use super::tree::{HOLE, Quoting, Stage};
use super::{Script, variable};

/// The descriptor on which bash reports where it stopped. Scripts use those below 10, and bash those from 10 up.
pub const REPORT_FD: u8 = 19;

/// Shares the script's first line, so that line numbers stay true. The bash of macOS has no `inherit_errexit`.
const STRICT: &str = "shopt -s inherit_errexit 2>/dev/null || :; set -eo pipefail; ";
/// Has `echo` treat backslashes as that of `/bin/sh` does.
const SH_ECHO: &str = "[[ /bin/sh -ef $BASH || /bin/sh -ef /bin/busybox ]] || shopt -s xpg_echo; ";
/// Around a stage, these turn the 141 of SIGPIPE into 0, which leaves pipefail, errexit and conditions as they are.
const FORGIVE: [&str; 2] = [" ( { trap '{ [ $? != 141 ] || exit 0; } 2>/dev/null' EXIT; } 2>/dev/null; ( ", " ) )"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Tsify)]
#[serde(rename_all = "camelCase")]
#[tsify(missing_as_null)]
pub struct ScriptLaunch {
    pub program: String,
    pub args: Vec<String>,
    /// Text to put in a file, whose path is then the last argument.
    pub file: Option<String>,
    /// A descriptor to open for it. What it writes there is for [`Script::locate`].
    pub report_fd: Option<u8>,
}

/// Where errexit ended a script.
#[derive(Debug, PartialEq)]
pub enum Location {
    /// `stage` is one of a pipeline, counted from 1, and `text` is the command as written.
    Line {
        number: usize,
        stage: Option<usize>,
        text: String,
    },
    /// In a file that the script sourced.
    File {
        number: usize,
        path: String,
    },
    Unknown,
}

impl Script {
    pub fn launch(&self) -> ScriptLaunch {
        let mut words = self.interpreter.command.clone();
        let (options, mut launch) = (self.interpreter.options.iter().cloned(), ScriptLaunch::default());
        match self.interpreter.dialect {
            Dialect::Default | Dialect::Bash => {
                // When its input is a socket, as Node's pipes are, bash would read `~/.bashrc`.
                words.push("--norc".into());
                words.extend(options.chain(["-c".into(), self.prelude() + &self.code(true), "bash".into()]));
                launch.report_fd = self.has_parts().then_some(REPORT_FD);
            }
            Dialect::Sh => words.extend(options.chain(["-c".into(), self.code(false)])),
            Dialect::Posix => words.extend(options.chain(["-ec".into(), self.code(false)])),
            Dialect::OtherShell | Dialect::Other => {
                words.extend(options.chain((self.interpreter.dialect == Dialect::OtherShell).then(|| "-e".into())));
                launch.file = Some(self.text.clone());
            }
        }
        ScriptLaunch { program: words.remove(0), args: words, ..launch }
    }

    /// What to start if the program of [`Script::launch`] is not on PATH.
    pub fn fallback(&self) -> Option<ScriptLaunch> {
        (self.interpreter.dialect == Dialect::Default).then(|| ScriptLaunch {
            program: "/bin/sh".into(),
            args: vec!["-ec".into(), self.code(false)],
            ..ScriptLaunch::default()
        })
    }

    /// A lone command needs no report, and with no trap set bash runs it without a fork.
    fn has_parts(&self) -> bool {
        !matches!(&self.tree.pipelines[..], [only] if only.stages.len() == 1)
    }

    fn prelude(&self) -> String {
        let echo = if self.interpreter.dialect == Dialect::Default { SH_ECHO } else { "" };
        if !self.has_parts() {
            return format!("{echo}{STRICT}");
        }
        let facts = r#""${BASH_VERSINFO[0]}${BASH_VERSINFO[1]}" "$?" "$LINENO" "${PIPESTATUS[@]}" : "${BASH_SOURCE-}""#;
        let report = format!(r#"printf "%s\n" {facts} >&{REPORT_FD} || :"#);
        format!("{echo}{STRICT}set -E; trap '{{ case $BASH_SUBSHELL$- in 0*e*) {report};; esac; }} 2>/dev/null' ERR; ")
    }

    /// The script, reading its refs from their variables.
    fn code(&self, is_for_bash: bool) -> String {
        let mut edits = Vec::new();
        // A mistake of the parser's must not break a script, so one that is in doubt runs as written.
        if is_for_bash && !self.tree.is_doubtful {
            let writers = self.tree.pipelines.iter().flat_map(|pipeline| pipeline.stages.iter().rev().skip(1));
            // One more subshell would hide the shell's jobs and traps from these.
            for Stage { range, .. } in writers.filter(|stage| !matches!(self.program(stage), "jobs" | "trap")) {
                edits.extend([(range.start..range.start, FORGIVE[0]), (range.end..range.end, FORGIVE[1])]);
            }
            // Node's pipes are sockets, which Linux cannot open by these names. With errexit that would end the script.
            edits.extend_from_slice(&self.tree.standard_streams);
            // `bash -c` leaves BASH_SOURCE unset, so a script that compares it with `$0` would do nothing and succeed.
            edits.extend(self.tree.own_names.iter().map(|range| (range.clone(), "0")));
            crate::sort::by(&mut edits, |a, b| a.0.start.cmp(&b.0.start));
        }
        let (mut text, mut done) = (String::new(), 0);
        for (range, replacement) in edits {
            text.extend([&self.text[done..range.start], replacement]);
            done = range.end;
        }
        text += &self.text[done..];

        let mut pieces = text.split(HOLE);
        let mut code = String::from(pieces.next().unwrap_or_default());
        for (number, (piece, quoting)) in pieces.zip(&self.tree.refs).enumerate() {
            let name = variable(number);
            code += &match quoting {
                Ok(Quoting::Single) => format!("'\"${{{name}}}\"'"),
                Ok(Quoting::Double) => format!("${{{name}}}"),
                _ => format!("\"${{{name}}}\""),
            };
            code += piece;
        }
        code
    }

    /// Takes what we added out of bash's complaint about a line.
    pub fn without_additions(&self, stderr: &str) -> String {
        stderr.replace(&self.prelude(), "").replace(FORGIVE[0], "").replace(FORGIVE[1], "")
    }

    /// Reads what bash wrote to [`REPORT_FD`]. There is nothing unless errexit ended the script.
    pub fn locate(&self, report: &str) -> Option<Location> {
        let (numbers, source) = report.strip_suffix('\n')?.split_once("\n:\n")?;
        let numbers: Vec<usize> = numbers.lines().map_while(|number| number.parse().ok()).collect();
        let [version, code, number, ref statuses @ ..] = numbers[..] else { return None };
        // The other names are those that versions of bash give a function of the script itself.
        if !matches!(source, "" | "environment" | "main" | "bash") {
            return Some(Location::File { number, path: source.into() });
        }
        // Before 5.1, bash counts a function's lines from the function.
        if !source.is_empty() && version < 51 {
            return Some(Location::Unknown);
        }
        let starts: Vec<usize> = self.text.match_indices('\n').map(|(at, _)| at + 1).collect();
        let line_of = |at: usize| 1 + starts.partition_point(|start| *start <= at);
        let start = if number < 2 { Some(&0) } else { starts.get(number - 2) };
        let Some(&start) = start else { return Some(Location::Unknown) };
        let line = start..starts.get(number.max(1) - 1).map_or(self.text.len(), |next| next - 1);

        // After `[[ ]]`, `(( ))` or a failed redirection, some versions keep the statuses of an earlier pipeline.
        let failed = statuses.iter().rposition(|status| *status != 0).filter(|stage| statuses[*stage] == code);
        if failed.is_none() && !["[[", "(("].iter().any(|test| self.text[line.clone()].contains(test)) {
            return Some(Location::Unknown);
        }
        // bash may name any line of a command that has several.
        let mut candidates = self.tree.pipelines.iter().filter_map(|pipeline| {
            let (first, last) = pipeline.stages.first().zip(pipeline.stages.last())?;
            let is_here = (line_of(first.range.start)..=line_of(last.range.end)).contains(&number);
            (is_here && pipeline.stages.len() == statuses.len()).then_some(&pipeline.stages.get(failed?)?.range)
        });
        let range = candidates.next().filter(|_| candidates.next().is_none()).unwrap_or(&line);
        Some(Location::Line {
            number: line_of(range.start),
            stage: failed.filter(|_| statuses.len() > 1).map(|stage| stage + 1),
            text: self.written(range).trim().into(),
        })
    }
}
