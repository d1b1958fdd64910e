//! What runs a command: its `shell` field, its `#!` line, or else bash.

/// How a command is read and run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// None was named: bash, or `/bin/sh -e` on a machine that has no bash.
    Default,
    Bash,
    /// Plain `sh -c`.
    Sh,
    /// dash or ash, with errexit.
    Posix,
    /// A shell that has errexit, but whose quoting we do not know.
    OtherShell,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Interpreter {
    /// The program, after `env` and its arguments if it is started through that.
    pub command: Vec<String>,
    /// The program's own arguments.
    pub options: Vec<String>,
    pub dialect: Dialect,
}

impl Interpreter {
    /// Reads words such as `/usr/bin/env python3 -u`. The error completes a sentence.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.contains("{{") {
            return Err("cannot hold a ref");
        }
        if text.contains(['\'', '"', '\\', '\0']) {
            return Err("must be a program and its options, with no quotes or backslashes");
        }
        let mut command: Vec<String> = text.split_whitespace().map(String::from).collect();
        let mut program = 0;
        if command.first().is_some_and(|first| file_name(first) == "env") {
            // It asks `env` to split the line, which we have done.
            if command.get(1).is_some_and(|word| word == "-S") {
                command.remove(1);
            }
            let is_for_env = |pair: &[String]| {
                pair[1].starts_with('-') || pair[1].contains('=') || matches!(&*pair[0], "-u" | "-C" | "-P")
            };
            program = 1 + command.windows(2).take_while(|pair| is_for_env(pair)).count();
        }
        let dialect = match file_name(command.get(program).ok_or("names no program")?) {
            "bash" => Dialect::Bash,
            "sh" => Dialect::Sh,
            "dash" | "ash" => Dialect::Posix,
            "zsh" | "ksh" | "mksh" => Dialect::OtherShell,
            _ => Dialect::Other,
        };
        let mut options = command.split_off(program + 1);
        if dialect != Dialect::Other {
            // As in `#!/bin/sh -`. Our own options come after these.
            options.retain(|option| option != "-" && option != "--");
        }
        if command == ["sh"] {
            command[0] = "/bin/sh".into();
        }
        Ok(Self { command, options, dialect })
    }

    pub fn name(&self) -> &str {
        self.command.last().map_or("", |program| file_name(program))
    }

    /// Whether we can read its scripts, and so put refs in them.
    pub fn is_known(&self) -> bool {
        !matches!(self.dialect, Dialect::OtherShell | Dialect::Other)
    }

    pub fn is_bash(&self) -> bool {
        matches!(self.dialect, Dialect::Default | Dialect::Bash)
    }
}

impl Default for Interpreter {
    fn default() -> Self {
        Self { command: vec!["bash".into()], options: Vec::new(), dialect: Dialect::Default }
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl std::fmt::Display for Interpreter {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&[&self.command[..], &self.options].concat().join(" "))
    }
}
