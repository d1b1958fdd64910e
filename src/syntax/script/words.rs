//! The half of the parser that reads words: quotes, expansions and subscripts.

use super::parser::{Parser, ends_word};
use super::tree::{Evaluation, Expansion, HOLE, Quoting, Word, is_name_char, leading_name};

impl Parser<'_> {
    pub fn is_at_word(&self) -> bool {
        self.peek().is_some_and(|c| !ends_word(c)) || self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    pub fn word(&mut self) -> Word {
        let mut word = Word::default();
        self.word_into(&mut word);
        word
    }

    /// Reads a word where an assignment may stand, and says whether it is one.
    pub fn first_word(&mut self) -> (Word, bool) {
        let (name, mut word) = (leading_name(self.rest()), Word::default());
        self.plain(name.len(), Quoting::Bare, &mut word);
        if !name.is_empty() && self.eat("[") {
            self.subscript();
            word.text += "[]";
        }
        let is_assignment = !name.is_empty() && (self.rest().starts_with('=') || self.rest().starts_with("+="));
        self.word_into(&mut word);
        (word, is_assignment)
    }

    pub fn word_into(&mut self, word: &mut Word) {
        loop {
            if self.eat("<(") || self.eat(">(") {
                self.nested(Self::parentheses);
                word.push(Expansion::Other);
            } else if self.is_at_word() {
                self.piece(Quoting::Bare, word);
            } else if word.text.ends_with('=') && self.eat("(") {
                self.nested(|it| it.array(word));
            } else if word.text.ends_with(['?', '*', '+', '@', '!']) && self.eat("(") {
                // A pattern, such as `@(a|b)`.
                self.balanced(['(', ')'], word);
            } else {
                return;
            }
        }
    }

    /// Reads one character, or all of the quotation or the expansion that it opens.
    fn piece(&mut self, quoting: Quoting, word: &mut Word) {
        let mut chars = self.rest().chars();
        let Some(c) = chars.next() else { return };
        match (c, chars.next()) {
            ('\\', Some('\n')) => self.at += 2,
            ('\\', Some(next)) => {
                self.at += 1;
                self.refusing("after a backslash", |it| it.plain(next.len_utf8(), quoting, word));
            }
            ('$', Some(HOLE)) => self.refusing("after a $", |it| it.plain(2, quoting, word)),
            ('$', Some('\'')) if quoting == Quoting::Bare => {
                self.at += 2;
                self.refusing("inside $' '", |it| it.plain(it.length_before('\''), quoting, word));
                self.expect("'");
            }
            ('$', _) => self.nested(|it| it.dollar(quoting, word)),
            ('`', _) => {
                self.at += 1;
                self.refusing("in backticks", |it| it.nested(Self::backticks));
                word.splits |= quoting == Quoting::Bare;
                word.push(Expansion::Other);
            }
            ('\'', _) if quoting == Quoting::Bare => {
                self.at += 1;
                self.plain(self.rest().find('\'').unwrap_or(self.rest().len()), Quoting::Single, word);
                self.expect("'");
            }
            ('"', _) if quoting == Quoting::Bare => {
                self.at += 1;
                self.double_quoted(Some('"'), word);
                self.expect("\"");
            }
            _ => self.plain(c.len_utf8(), quoting, word),
        }
    }

    /// A heredoc's body has no `end`.
    pub fn double_quoted(&mut self, end: Option<char>, word: &mut Word) {
        while self.peek().is_some_and(|c| Some(c) != end) {
            self.piece(Quoting::Double, word);
        }
    }

    /// How far it is to the first `end` that no backslash escapes.
    fn length_before(&self, end: char) -> usize {
        let mut is_escaped = false;
        let is_end = |c| {
            let was_escaped = is_escaped;
            is_escaped = c == '\\' && !was_escaped;
            c == end && !was_escaped
        };
        self.rest().find(is_end).unwrap_or(self.rest().len())
    }

    fn backticks(&mut self) {
        let inside = &self.rest()[..self.length_before('`')];
        // These lose their backslash first, so the commands are not the text that we see.
        if ["\\\\", "\\`", "\\$", "\\\""].iter().any(|escape| inside.contains(escape)) {
            let mut unread = Word::default();
            self.plain(inside.len(), Quoting::Bare, &mut unread);
            unread.push(Expansion::Other);
            self.tree.evaluated.push((unread, Evaluation::Name));
        } else {
            self.up_to(self.at + inside.len(), Self::script);
        }
        self.expect("`");
    }

    fn dollar(&mut self, quoting: Quoting, word: &mut Word) {
        self.at += 1;
        let name = leading_name(self.rest());
        let expansion = if self.eat("((") {
            self.arithmetic();
            Expansion::Number
        } else if self.eat("[") {
            self.evaluated("in arithmetic", ['[', ']'], Evaluation::Arithmetic);
            Expansion::Number
        } else if self.eat("(") {
            self.parentheses();
            Expansion::Other
        } else if self.eat("{") {
            self.refusing("inside ${ }", |it| it.parameter(quoting))
        } else if !name.is_empty() {
            self.at += name.len();
            self.note_own_name(self.at - name.len());
            Expansion::Variable(name.into())
        } else if self.eat("#") || self.eat("?") || self.eat("$") || self.eat("!") {
            Expansion::Number
        } else if self.rest().starts_with(|c: char| c.is_ascii_digit() || "@*-".contains(c)) {
            word.splits |= self.peek() == Some('@');
            self.at += 1;
            Expansion::Other
        } else {
            return word.text.push('$');
        };
        word.splits |= quoting == Quoting::Bare && expansion != Expansion::Number;
        word.push(expansion);
    }

    /// Reads what follows `${`.
    fn parameter(&mut self, quoting: Quoting) -> Expansion {
        let (is_length, is_indirect) = (self.eat("#"), self.eat("!"));
        let name = &self.rest()[..self.rest().find(|c| !is_name_char(c)).unwrap_or(self.rest().len())];
        let start = self.at;
        self.at += name.len();
        let _ = name.is_empty() && (self.eat("@") || self.eat("*"));
        let is_whole_array = self.eat("[@]") || self.eat("[*]");
        if !is_whole_array && self.eat("[") {
            self.subscript();
        }
        self.note_own_name(start);
        if is_indirect && !is_whole_array && !name.is_empty() {
            let mut target = Word::default();
            target.push(Expansion::Variable(name.into()));
            self.tree.evaluated.push((target, Evaluation::Name));
        }
        let operator = self.rest().strip_prefix(':').unwrap_or(self.rest());
        let is_slice = self.peek() == Some(':') && !operator.starts_with(['-', '=', '+', '?']);
        let is_whole = !is_slice && !is_indirect && operator.starts_with(['}', '-', '=', '?']);
        let mut operand = Word::default();
        while self.peek().is_some_and(|c| c != '}') {
            // Quotes nest here. Within double quotes, a single one is special only in a pattern.
            let is_text =
                self.peek() == Some('\'') && quoting == Quoting::Double && !operator.starts_with(['#', '%', '/']);
            self.piece(if is_text { Quoting::Double } else { Quoting::Bare }, &mut operand);
        }
        self.expect("}");
        if is_slice {
            self.tree.evaluated.push((operand, Evaluation::Arithmetic));
        }
        match (is_length, is_whole) {
            (true, _) => Expansion::Number,
            (_, true) => Expansion::Variable(name.into()),
            _ => Expansion::Other,
        }
    }

    fn note_own_name(&mut self, start: usize) {
        if matches!(&self.text[start..self.at], "BASH_SOURCE" | "BASH_SOURCE[0]") {
            self.tree.own_names.push(start..self.at);
        }
    }

    /// Reads what follows `((`.
    pub fn arithmetic(&mut self) {
        self.evaluated("in arithmetic", ['(', ')'], Evaluation::Arithmetic);
        if !self.eat(")") {
            // It was a subshell that starts with another. Its commands go unread.
            self.evaluated("in arithmetic", ['(', ')'], Evaluation::Name);
        }
    }

    /// Reads what follows `[`.
    fn subscript(&mut self) {
        self.evaluated("in an array subscript", ['[', ']'], Evaluation::Subscript);
    }

    fn evaluated(&mut self, place: &'static str, brackets: [char; 2], evaluation: Evaluation) {
        let mut word = Word::default();
        self.refusing(place, |it| it.balanced(brackets, &mut word));
        self.tree.evaluated.push((word, evaluation));
    }

    /// Reads past the bracket that closes the one just read.
    fn balanced(&mut self, [open, close]: [char; 2], word: &mut Word) {
        let mut depth = 0usize;
        while let Some(c) = self.peek() {
            if c == close && depth == 0 {
                self.at += 1;
                return;
            }
            depth = depth + usize::from(c == open) - usize::from(c == close);
            self.piece(Quoting::Bare, word);
        }
        self.tree.is_doubtful = true;
    }

    /// Reads what follows `name=(`.
    fn array(&mut self, word: &mut Word) {
        word.is_array = true;
        self.lines();
        while self.is_at_word() {
            if self.eat("[") {
                self.subscript();
            }
            word.text.push(' ');
            self.word_into(word);
            self.lines();
        }
        self.expect(")");
    }
}
