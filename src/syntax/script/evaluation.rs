//! Where bash evaluates a value however it is quoted. It reads `a[$(cmd)]` as a variable with a subscript, in
//! arithmetic and wherever it expects a name, and so runs `cmd`. A ref that stands in such a place is refused. A
//! value that may get there through a variable is checked before the command starts.
//!
//! `/bin/sh` is bash on many machines, so this holds for every shell.

use rustc_hash::{FxHashMap, FxHashSet};

use super::tree::{Command, Evaluation, Expansion, HOLE, Tree, Word, is_name_char, leading_name};

/// What is assigned to these is arithmetic.
const INTEGERS: [&str; 5] = ["RANDOM", "SRANDOM", "SECONDS", "OPTIND", "HISTCMD"];
/// What is assigned to these is expanded again.
const TEMPLATES: [&str; 2] = ["PS4", "BASH_ENV"];

/// What a script's values are held to.
#[derive(Default)]
pub struct Guard {
    /// The variables and the refs whose whole value reaches arithmetic.
    numbers: FxHashSet<String>,
    /// Some variable or output is evaluated, and any value may have gone into it.
    evaluates: bool,
    /// A value could become an option that takes a name, as in `[ $x ]` or `printf "$x" …`.
    takes_options: bool,
    /// The script supplies the brackets itself, as in `unset "a[$x]"`.
    builds_subscript: bool,
}

impl Guard {
    /// Also marks the refs that cannot stay text.
    pub fn of(tree: &mut Tree) -> Self {
        let mut survey = Survey::default();
        tree.commands.iter().for_each(|command| survey.command(command));
        tree.evaluated.iter().for_each(|(word, evaluation)| survey.evaluate(word, *evaluation));
        survey.follow_assignments();
        for (number, place) in survey.refused {
            tree.refs[number] = tree.refs[number].and(Err(place));
        }
        survey.guard
    }

    /// Takes variables with their values. The error has the index of one that is not safe, and why, to follow its name.
    pub fn check(&self, values: &[(&str, &str)]) -> Result<(), (usize, &'static str)> {
        let is_arithmetic = |c: char| c.is_ascii_digit() || c.is_ascii_whitespace() || "+-*/%().".contains(c);
        let evaluates = self.evaluates || self.takes_options && values.iter().any(|(_, value)| may_be_option(value));
        for (index, (variable, value)) in values.iter().enumerate() {
            if self.numbers.contains(*variable) && !value.chars().all(is_arithmetic) {
                return Err((index, "is not a number, and the command uses it in arithmetic"));
            }
            if evaluates && holds_code(value, self.builds_subscript) {
                let why = "holds a substitution, such as $(…), that bash could run where the command evaluates a variable. \
                           Pass it as \"stdin\" instead";
                return Err((index, why));
            }
        }
        Ok(())
    }
}

/// Whether a word of it could be the `-v` of `test` or `printf`, or the `-p` of `wait`.
fn may_be_option(value: &str) -> bool {
    value.split_whitespace().any(|word| ["-v", "-p", "-n", "-f"].iter().any(|option| word.starts_with(option)))
}

/// Whether it has a substitution between brackets, or in what could be the items of an array. No name need stand before
/// the bracket, as the script may add one or drop a space.
fn holds_code(value: &str, is_subscript: bool) -> bool {
    let is_all_evaluated = is_subscript || value.starts_with('(') && value.ends_with(')');
    let (mut depth, mut quote, mut previous, mut is_escaped) = (0usize, None, ' ', false);
    for c in value.chars() {
        let substitutes = matches!((previous, c), (_, '`') | ('$', '(' | '{' | '\'') | ('<' | '>', '('));
        match c {
            _ if substitutes && (depth > 0 || is_all_evaluated) => return true,
            '[' if depth == 0 => depth = 1,
            _ if depth == 0 || is_escaped => {}
            _ if quote == Some(c) => quote = None,
            _ if quote.is_some() => {}
            '\'' | '"' => quote = Some(c),
            '[' => depth += 1,
            ']' => depth -= 1,
            _ => {}
        }
        (previous, is_escaped) = (c, c == '\\' && !is_escaped && quote != Some('\''));
    }
    false
}

/// Whether an expansion stands between brackets.
fn has_open_subscript(word: &Word) -> bool {
    word.text.split('[').skip(1).any(|after| after.split(']').next().is_some_and(|inside| inside.contains(HOLE)))
}

#[derive(Default)]
struct Survey {
    guard: Guard,
    refused: Vec<(usize, &'static str)>,
    /// What is assigned to each variable, anywhere in the script.
    assigned: FxHashMap<String, Vec<Expansion>>,
    /// Variables that are read as arithmetic.
    integers: Vec<String>,
    /// Variables that are evaluated in any way.
    evaluated: Vec<String>,
    /// Variables that may be given something other than a number.
    open: FxHashSet<String>,
    arrays: FxHashSet<String>,
    has_associative_array: bool,
    /// `declare name=value`, which reads the value as a list if the variable is an array.
    declared: Vec<(String, Word)>,
}

impl Survey {
    fn command(&mut self, command: &Command) {
        command.assignments.iter().for_each(|word| self.assign(word));
        // Any argument may name a variable to set, as that of `read` does.
        self.open
            .extend(command.words.iter().map(|word| word.text.clone()).filter(|text| text.chars().all(is_name_char)));
        let is_prefix = |word: &&Word| matches!(&*word.text, "command" | "builtin" | "-p" | "--");
        let prefixes = command.words.iter().take_while(is_prefix).count();
        let [name, arguments @ ..] = &command.words[prefixes..] else { return };
        let is_open = |word: &Word| word.expansions.iter().any(|expansion| *expansion != Expansion::Number);
        match &*name.text {
            "let" => arguments.iter().for_each(|word| self.evaluate(word, Evaluation::Arithmetic)),
            "declare" | "typeset" | "local" | "export" | "readonly" => self.declare(&name.text, arguments),
            "unset" | "compgen" => arguments.iter().for_each(|word| self.evaluate(word, Evaluation::Name)),
            "read" | "mapfile" | "readarray" => {
                let options_with_data = if name.text == "read" { "dinNptu" } else { "cdnOsu" };
                let mut is_data = false;
                for word in arguments {
                    if !is_data {
                        self.evaluate(word, Evaluation::Name);
                    }
                    is_data = !is_data
                        && word.text.starts_with('-')
                        && word.text.ends_with(|c| options_with_data.contains(c));
                }
            }
            "printf" | "wait" => {
                let option = if name.text == "printf" { 'v' } else { 'p' };
                match arguments {
                    [first, target, ..] if first.text.starts_with('-') && first.text.ends_with(option) => {
                        self.evaluate(target, Evaluation::Name)
                    }
                    [first, ..] if first.text.starts_with(&format!("-{option}")) => {
                        self.evaluate(first, Evaluation::Name)
                    }
                    [first, ..] => self.guard.takes_options |= is_open(first) && first.text.starts_with([HOLE, '-']),
                    [] => {}
                }
            }
            "test" | "[" => {
                self.guard.takes_options |= arguments.iter().any(|word| word.splits);
                for pair in arguments.windows(2) {
                    self.guard.takes_options |= pair.iter().all(is_open);
                    if pair[0].text == "-v" {
                        self.evaluate(&pair[1], Evaluation::Name);
                    }
                }
            }
            _ => {}
        }
    }

    fn declare(&mut self, builtin: &str, arguments: &[Word]) {
        let is_option = |word: &&Word| word.text.starts_with(['-', '+']) && word.expansions.is_empty();
        let options: String = arguments.iter().take_while(is_option).map(|word| &*word.text).collect();
        self.has_associative_array |= options.contains('A');
        for word in arguments.iter().skip_while(is_option) {
            let (target, value) = word.sides();
            let name = leading_name(&word.text).to_string();
            self.evaluate(&target, Evaluation::Name);
            self.assign(word);
            if options.contains('n') && builtin != "export" {
                self.guard.evaluates = true;
                self.evaluate(&value, Evaluation::Name);
            }
            if options.contains('i') {
                self.guard.evaluates = true;
                self.integers.push(name.clone());
            }
            if options.contains(['a', 'A']) {
                self.arrays.insert(name.clone());
            }
            if !word.is_array {
                self.declared.push((name, value));
            }
        }
    }

    fn assign(&mut self, word: &Word) {
        let (name, (target, value)) = (leading_name(&word.text), word.sides());
        if word.is_array || target.text.contains('[') {
            self.arrays.insert(name.into());
        }
        if TEMPLATES.contains(&name) {
            self.refuse(&value, "in a variable that bash expands again");
        }
        if INTEGERS.contains(&name) {
            self.guard.evaluates |= !value.expansions.is_empty();
            self.integers.push(name.into());
        }
        self.guard.builds_subscript |= has_open_subscript(&value);
        if value.text.contains(char::is_alphabetic) || value.expansions.iter().any(|it| *it != Expansion::Number) {
            self.open.insert(name.into());
        }
        self.assigned.entry(name.into()).or_default().extend(value.expansions);
    }

    fn evaluate(&mut self, word: &Word, evaluation: Evaluation) {
        self.guard.evaluates |= word.expansions.contains(&Expansion::Other);
        self.guard.builds_subscript |= has_open_subscript(word);
        if evaluation == Evaluation::Name {
            self.guard.evaluates |= word.text.contains(['[', HOLE]);
            return self.refuse(word, "in the name of a variable");
        }
        self.refuse(word, "in arithmetic");
        let variables = word.expansions.iter().filter_map(|expansion| match expansion {
            Expansion::Variable(name) => Some(&**name),
            _ => None,
        });
        let bare = word.text.split(|c| !is_name_char(c)).map(leading_name).filter(|name| !name.is_empty());
        // A key may be any text, and `16#$n` may have letters.
        let may_be_text = evaluation == Evaluation::Subscript && self.has_associative_array || word.text.contains('#');
        for name in bare.chain(variables) {
            self.evaluated.push(name.into());
            if !may_be_text {
                self.integers.push(name.into());
            }
        }
    }

    fn refuse(&mut self, word: &Word, place: &'static str) {
        for expansion in &word.expansions {
            if let Expansion::Ref(number) = expansion {
                self.refused.push((*number, place));
            }
        }
    }

    fn follow_assignments(&mut self) {
        for (name, value) in std::mem::take(&mut self.declared) {
            if self.arrays.contains(&name) {
                self.guard.evaluates |= !value.expansions.is_empty();
                self.refuse(&value, "in place of an array's items");
            }
        }
        // A counter, which the script only ever sets to numbers, can hold none of its values.
        let is_counter = |name: &String| self.assigned.contains_key(name) && !self.open.contains(name);
        self.guard.evaluates |= !self.evaluated.iter().all(is_counter);
        let mut seen = FxHashSet::default();
        while let Some(name) = self.integers.pop() {
            let sources = self.assigned.get(&name).map_or(&[][..], Vec::as_slice);
            // After `n=${n%px}`, what `n` held first need not have been a number.
            if !seen.insert(name.clone()) || sources.contains(&Expansion::Other) {
                continue;
            }
            for source in sources {
                match source {
                    Expansion::Ref(number) => _ = self.guard.numbers.insert(super::variable(*number)),
                    Expansion::Variable(name) => self.integers.push(name.clone()),
                    Expansion::Number | Expansion::Other => {}
                }
            }
            self.guard.numbers.insert(name);
        }
    }
}
