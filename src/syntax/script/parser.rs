//! Reads a script as bash does, as far as quoting and pipelines go. This file has the commands, and `words.rs` the
//! words. A syntax error is the shell's to report, so the parser only notes it and goes on.

use super::tree::{Command, Evaluation, Expansion, HOLE, Pipeline, Quoting, Stage, Tree, Word, leading_name};

const MAX_DEPTH: usize = 100;
const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];
const COMPARISONS: [&str; 6] = ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"];
const REDIRECTIONS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", "<&", "<>", ">>", ">&", ">|", "&>", "<", ">"];

/// `text` has a [`HOLE`] for each ref.
pub fn parse(text: &str) -> Tree {
    let mut parser = Parser { text, ..Parser::default() };
    parser.script();
    parser.tree
}

#[derive(Default)]
pub(super) struct Parser<'a> {
    /// Cut short while a heredoc's body or backticks are read.
    pub text: &'a str,
    pub at: usize,
    pub tree: Tree,
    /// Set while no ref may stand here, to what this place is called.
    refusal: Option<&'static str>,
    /// Those whose bodies start on the next line.
    heredocs: Vec<Heredoc>,
    depth: usize,
    is_in_parentheses: bool,
    is_in_condition: bool,
}

struct Heredoc {
    end: String,
    is_quoted: bool,
    strips_tabs: bool,
}

pub(super) fn ends_word(c: char) -> bool {
    " \t\n;&|()<>".contains(c)
}

impl<'a> Parser<'a> {
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let is_here = self.rest().starts_with(token);
        self.at += if is_here { token.len() } else { 0 };
        is_here
    }

    pub fn expect(&mut self, token: &str) {
        self.tree.is_doubtful |= !self.eat(token);
    }

    fn is_at_keyword(&self, keyword: &str) -> bool {
        self.rest().strip_prefix(keyword).is_some_and(|after| after.chars().next().is_none_or(ends_word))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        self.is_at_keyword(keyword) && self.eat(keyword)
    }

    fn expect_keyword(&mut self, keyword: &str) {
        self.tree.is_doubtful |= !self.keyword(keyword);
    }

    /// Takes `length` bytes in which nothing is special but a ref.
    pub fn plain(&mut self, length: usize, quoting: Quoting, word: &mut Word) {
        for c in self.rest()[..length].chars() {
            if c == HOLE {
                word.push(Expansion::Ref(self.tree.refs.len()));
                self.tree.refs.push(self.refusal.map_or(Ok(quoting), Err));
            } else {
                word.text.push(c);
            }
        }
        self.at += length;
    }

    fn skip(&mut self, length: usize) {
        self.plain(length, Quoting::Double, &mut Word::default());
    }

    pub fn refusing<T>(&mut self, place: &'static str, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.refusal.replace(place);
        let result = read(self);
        self.refusal = outer;
        result
    }

    /// Reads as if the script ended at `end`.
    pub fn up_to(&mut self, end: usize, read: impl FnOnce(&mut Self)) {
        let (whole, heredocs) = (self.text, std::mem::take(&mut self.heredocs));
        self.text = &whole[..end];
        read(self);
        (self.text, self.heredocs) = (whole, heredocs);
    }

    /// Every way of nesting goes through this, which keeps the stack in bounds.
    pub fn nested(&mut self, read: impl FnOnce(&mut Self)) {
        if self.depth == MAX_DEPTH {
            self.tree.is_doubtful = true;
            return self.refusing("in a script that nests too deep", |it| it.skip(it.rest().len()));
        }
        self.depth += 1;
        read(self);
        self.depth -= 1;
    }

    /// Skips up to the next token of this line.
    fn blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
        if self.peek() == Some('#') {
            self.skip(self.rest().find('\n').unwrap_or(self.rest().len()));
        }
    }

    /// Skips up to the next token of any line.
    pub fn lines(&mut self) {
        self.blanks();
        while self.eat("\n") {
            std::mem::take(&mut self.heredocs).iter().for_each(|heredoc| self.heredoc_body(heredoc));
            self.blanks();
        }
    }

    /// Reads commands to the end of the text.
    pub fn script(&mut self) {
        self.list();
        while let Some(stray) = self.peek() {
            self.tree.is_doubtful = true;
            self.skip(stray.len_utf8());
            self.list();
        }
    }

    /// Reads what follows the `(` of a subshell or of a substitution.
    pub fn parentheses(&mut self) {
        let (outer, mut heredocs) = (self.is_in_parentheses, std::mem::take(&mut self.heredocs));
        self.is_in_parentheses = true;
        self.list();
        self.expect(")");
        heredocs.append(&mut self.heredocs);
        (self.is_in_parentheses, self.heredocs) = (outer, heredocs);
    }

    /// Reads commands up to whatever closes them.
    fn list(&mut self) {
        loop {
            self.lines();
            let is_closed = [")", ";;", ";&"].iter().any(|closer| self.rest().starts_with(closer));
            if is_closed || self.rest().is_empty() || CLOSERS.iter().any(|closer| self.is_at_keyword(closer)) {
                return;
            }
            if !(self.eat("&&") || self.eat("||") || self.eat(";") || !self.rest().starts_with("&>") && self.eat("&")) {
                self.pipeline();
            }
        }
    }

    fn pipeline(&mut self) {
        while self.keyword("!") || self.keyword("time") || self.keyword("-p") {
            self.blanks();
        }
        let mut stages = Vec::new();
        loop {
            let (start, mut command) = (self.at, None);
            self.nested(|it| command = it.command());
            stages.push(Stage { range: start..self.at, command });
            self.tree.is_doubtful |= self.at == start;
            self.blanks();
            if self.rest().starts_with("||") || !(self.eat("|&") || self.eat("|")) {
                break;
            }
            self.lines();
        }
        let is_tested = self.is_in_condition || self.rest().starts_with("&&");
        self.tree.pipelines.push(Pipeline { stages, is_tested, has_fallback: self.rest().starts_with("||") });
    }

    /// Gives the index of a simple command. It leaves the blanks after the command.
    fn command(&mut self) -> Option<usize> {
        if self.eat("((") {
            self.arithmetic();
        } else if self.eat("(") {
            self.parentheses();
        } else if self.keyword("{") {
            self.list();
            self.expect_keyword("}");
        } else if self.keyword("[[") {
            self.refusing("inside [[ ]]", Self::conditional);
        } else if self.keyword("if") {
            self.branches();
        } else if self.keyword("while") || self.keyword("until") {
            self.condition();
            self.loop_body();
        } else if self.keyword("for") || self.keyword("select") {
            self.loop_head();
            self.loop_body();
        } else if self.keyword("case") {
            match self.is_in_parentheses {
                // The bash of macOS takes a pattern's `)` for the end of a substitution.
                true => self.refusing("in a case within parentheses", Self::cases),
                false => self.cases(),
            }
        } else if self.keyword("function") {
            self.blanks();
            self.word();
            self.blanks();
            self.empty_parentheses();
            self.function_body();
        } else {
            self.tree.is_doubtful |= self.is_at_keyword("coproc");
            return self.simple_command();
        }
        self.while_more(Self::redirection);
        None
    }

    /// Calls `read` at each next token of the line, until it takes nothing.
    fn while_more(&mut self, mut read: impl FnMut(&mut Self) -> bool) {
        loop {
            let end = self.at;
            while self.eat(" ") || self.eat("\t") || self.eat("\\\n") {}
            if self.peek() == Some('#') || !read(self) {
                self.at = end;
                return;
            }
        }
    }

    fn simple_command(&mut self) -> Option<usize> {
        let (mut command, mut is_function) = (Command::default(), false);
        self.while_more(|it| {
            if is_function {
                return false;
            }
            if it.redirection() {
                return true;
            }
            if !it.is_at_word() {
                is_function = command.words.len() == 1 && it.empty_parentheses();
                return is_function;
            }
            let (word, is_assignment) = if command.words.is_empty() { it.first_word() } else { (it.word(), false) };
            // In `{name}>file`, the name gets the descriptor.
            if word.text.starts_with('{') && word.text.ends_with("]}") && it.rest().starts_with(['<', '>']) {
                it.tree.evaluated.push((word.clone(), Evaluation::Name));
            }
            if is_assignment { &mut command.assignments } else { &mut command.words }.push(word);
            true
        });
        if is_function {
            self.function_body();
            return None;
        }
        self.tree.commands.push(command);
        Some(self.tree.commands.len() - 1)
    }

    fn empty_parentheses(&mut self) -> bool {
        let inside = self.rest().strip_prefix('(').map(|inside| inside.trim_start_matches([' ', '\t']));
        let after = inside.and_then(|inside| inside.strip_prefix(')'));
        after.inspect(|after| self.at = self.text.len() - after.len()).is_some()
    }

    fn function_body(&mut self) {
        self.lines();
        self.nested(|it| _ = it.command());
    }

    fn condition(&mut self) {
        let outer = std::mem::replace(&mut self.is_in_condition, true);
        self.list();
        self.is_in_condition = outer;
    }

    fn branches(&mut self) {
        loop {
            self.condition();
            self.expect_keyword("then");
            self.list();
            if !self.keyword("elif") {
                break;
            }
        }
        if self.keyword("else") {
            self.list();
        }
        self.expect_keyword("fi");
    }

    fn loop_head(&mut self) {
        self.blanks();
        if self.eat("((") {
            self.arithmetic();
        } else {
            let name = leading_name(&self.word().text).to_string();
            self.lines();
            let mut values = Word { text: name + "=", ..Word::default() };
            if self.keyword("in") {
                self.while_more(|it| it.is_at_word().then(|| it.word_into(&mut values)).is_some());
            }
            self.tree.commands.push(Command { assignments: vec![values], words: Vec::new() });
        }
        self.blanks();
        self.eat(";");
        self.lines();
    }

    fn loop_body(&mut self) {
        let is_braced = self.keyword("{");
        if !is_braced {
            self.expect_keyword("do");
        }
        self.list();
        self.expect_keyword(if is_braced { "}" } else { "done" });
    }

    fn cases(&mut self) {
        self.blanks();
        self.word();
        self.lines();
        self.expect_keyword("in");
        loop {
            self.lines();
            if self.is_at_keyword("esac") {
                break;
            }
            self.eat("(");
            self.while_more(|it| it.eat("|") || it.is_at_word().then(|| it.word()).is_some());
            self.blanks();
            self.expect(")");
            self.list();
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&")) {
                break;
            }
        }
        self.expect_keyword("esac");
    }

    /// Reads what follows `[[`.
    fn conditional(&mut self) {
        let mut words = Vec::new();
        loop {
            match self.peek() {
                None => break,
                _ if self.is_at_keyword("]]") => break,
                _ if self.eat("\\\n") => {}
                _ if self.is_at_word() => words.push(self.word()),
                _ => self.at += 1,
            }
        }
        self.expect("]]");
        for pair in words.windows(2) {
            let evaluated = match [&*pair[0].text, &*pair[1].text] {
                ["-v", _] => (&pair[1], Evaluation::Name),
                [before, _] if COMPARISONS.contains(&before) => (&pair[1], Evaluation::Arithmetic),
                [_, after] if COMPARISONS.contains(&after) => (&pair[0], Evaluation::Arithmetic),
                _ => continue,
            };
            self.tree.evaluated.push((evaluated.0.clone(), evaluated.1));
        }
    }

    fn redirection(&mut self) -> bool {
        let operator = self.rest().trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = self.rest().len() - operator.len();
        let found =
            REDIRECTIONS.into_iter().find(|it| operator.starts_with(it) && (digits == 0 || !it.starts_with('&')));
        let Some(found) = found.filter(|_| !operator.starts_with("<(") && !operator.starts_with(">(")) else {
            return false;
        };
        let start = self.at + digits;
        self.at = start + found.len();
        self.blanks();
        match found {
            "<<" | "<<-" => self.heredoc(found == "<<-"),
            // bash expands this word twice unless it is a number.
            ">&" => {
                let target = self.refusing("after >&", Self::word);
                self.tree.evaluated.push((target, Evaluation::Arithmetic));
            }
            _ => {
                let duplicate = match (found, &*self.word().text) {
                    (">" | ">>", "/dev/stdout") => Some(">&1"),
                    (">" | ">>", "/dev/stderr") => Some(">&2"),
                    ("<", "/dev/stdin") => Some("<&0"),
                    _ => None,
                };
                self.tree.standard_streams.extend(duplicate.map(|duplicate| (start..self.at, duplicate)));
            }
        }
        true
    }

    fn heredoc(&mut self, strips_tabs: bool) {
        let mut quote = None;
        let is_over = |c: char| {
            quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "'\"".contains(*c))) };
            quote.is_none() && ends_word(c)
        };
        let written = &self.rest()[..self.rest().find(is_over).unwrap_or(self.rest().len())];
        let end = written.replace(['\'', '"', '\\'], "");
        self.heredocs.push(Heredoc { is_quoted: end != written, end, strips_tabs });
        self.refusing("in a heredoc's end marker", |it| it.skip(written.len()));
    }

    fn heredoc_body(&mut self, heredoc: &Heredoc) {
        let (mut end, mut marker, mut is_continued) = (self.at, 0, false);
        for whole in self.rest().split_inclusive('\n') {
            let line = whole.strip_suffix('\n').unwrap_or(whole);
            if !is_continued && heredoc.end == if heredoc.strips_tabs { line.trim_start_matches('\t') } else { line } {
                marker = whole.len();
                break;
            }
            is_continued = !heredoc.is_quoted && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            end += whole.len();
        }
        match heredoc.is_quoted {
            true => self.refusing("in a quoted heredoc", |it| it.skip(end - it.at)),
            false => self.up_to(end, |it| it.double_quoted(None, &mut Word::default())),
        }
        self.skip(marker);
    }
}
