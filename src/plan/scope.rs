//! Which names have a source at each point of a loop. It walks the steps in the order that a run would.

use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::files::{File, Files};
use super::quantity::{Quantity, Unit};
use super::read;
use super::table::{self, Type, Verb};
use super::written::{self, Written};
use crate::syntax::condition::Expression;
use crate::syntax::expression;
use crate::syntax::problem::nearest;
use crate::syntax::span::Span;
use crate::syntax::template::{Form, Tag, Tags};
use crate::syntax::tree::{Entry, Node, Value};

/// Fields that hold no refs, whatever the action.
const LITERAL_FIELDS: [&str; 6] = ["as", "output", "loop", "key", "channel", "tools"];

/// A use of a name.
#[derive(Clone)]
pub struct Use<'a> {
    /// An index into [`Files::list`].
    pub file: usize,
    pub tag: Tag<'a>,
    /// False in a field that a built-in action does not have.
    pub is_read: bool,
    /// It is in a branch of a `parallel`, and another branch writes the name.
    pub sibling: bool,
    /// It is written `${{…}}`, as GitHub's expressions are.
    pub follows_dollar: bool,
    /// The name in scope that it looks like a slip for.
    pub meant: Option<&'a str>,
}

/// What to note beyond what loading needs.
#[derive(Clone, Copy, Default)]
pub struct Watch {
    /// Fills in [`Use::meant`], and notes the names in other languages' expressions.
    pub slips: bool,
    /// Fills in [`Summary::mentions`].
    pub mentions: bool,
    /// Fills in [`Summary::in_scope`], for the field of the entry file that has this key. Its refs go unread.
    pub field: Option<Span>,
}

/// A suggestion costs a pass over every name, so only this many refs in a file get one.
const SUGGESTIONS: usize = 20;

/// What a file needs from its caller and leaves for it.
#[derive(Default)]
pub struct Summary<'a> {
    /// Refs with no source in this file, those of the files that it runs included.
    pub free: Vec<Use<'a>>,
    /// Names that have a source, in tags that stay as written.
    pub unfilled: Vec<Use<'a>>,
    /// Steps whose `output` names nothing, by address, as a hand-built step has no span.
    pub bad_outputs: FxHashSet<*const Node<'a>>,
    /// Every name that the file gives anywhere, and how.
    pub origins: FxHashMap<&'a str, Origin>,
    /// Each name that a ref or a condition reads, with where the name itself stands.
    pub mentions: Vec<(&'a str, Span)>,
    pub in_scope: FxHashSet<&'a str>,
    /// The keys of the front matter's and subloops' `vars` that nothing in this file or its callees reads.
    pub unused: Vec<&'a Entry<'a>>,
    /// The vars that it and its callees have defaults for, which a caller may set.
    inputs: FxHashSet<&'a str>,
    /// It may read names that cannot be seen from here.
    pub reads_anything: bool,
    written: Vec<&'a str>,
    /// It may write names that cannot be seen from here.
    is_open: bool,
    sources: FxHashMap<&'a str, Sources>,
}

impl Summary<'_> {
    /// Whether anything in the file reads the name.
    pub fn reads(&self, name: &str) -> bool {
        self.sources.get(name).is_some_and(|sources| sources.reads > 0)
    }
}

/// Who reads a field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reader {
    Engine,
    /// It gets the text as written, and may have a template language of its own.
    CustomAction,
    Nobody,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// In the front matter, with a default.
    Input,
    /// In the front matter, with no default.
    RequiredInput,
    /// A step's output or a key.
    Written,
    /// The same, inside a concurrent `each`.
    Isolated,
    /// An `each` item or a subloop's var.
    Bound,
    /// A step that has no output.
    Silent,
}

pub fn item_name<'a>(each: &'a Node) -> &'a str {
    each.text_of("as").unwrap_or("item")
}

/// One summary per file, in the order of [`Files::list`].
pub fn summarize<'a>(files: &'a Files<'a>, custom_actions: &'a [String], watch: Watch) -> Vec<Summary<'a>> {
    let mut summaries: Vec<Summary> = files.list.iter().map(|_| Summary::default()).collect();
    for &index in &files.callees_first {
        let mut walk = Walk {
            index,
            file: &files.list[index],
            custom_actions,
            watch: Watch { field: watch.field.filter(|_| index == 0), ..watch },
            suggestions: if watch.slips { SUGGESTIONS } else { 0 },
            callees: &summaries,
            summary: Summary::default(),
            sources: FxHashMap::default(),
            inherited: FxHashSet::default(),
        };
        walk.file();
        summaries[index] = Summary { sources: walk.sources, ..walk.summary };
    }
    summaries
}

struct Walk<'w, 'a> {
    index: usize,
    file: &'a File<'a>,
    custom_actions: &'a [String],
    watch: Watch,
    /// How many are left.
    suggestions: usize,
    callees: &'w [Summary<'a>],
    summary: Summary<'a>,
    sources: FxHashMap<&'a str, Sources>,
    /// The file, offset and name of each use that a callee has passed up.
    inherited: FxHashSet<(usize, u32, &'a str)>,
}

#[derive(Clone, Copy, Default)]
struct Sources {
    /// The name is in scope while it has any.
    count: u32,
    reads: u32,
}

impl<'a> Walk<'_, 'a> {
    fn file(&mut self) {
        let document = &self.file.document;
        self.sources.reserve(document.steps.len());
        self.summary.origins.reserve(document.steps.len());
        let vars = document.meta.get("vars").map_or(&[][..], Node::entries);
        for var in vars {
            if var.node.is_null() {
                self.summary.origins.insert(&var.key, Origin::RequiredInput);
            } else {
                self.add(&var.key, Origin::Input);
                self.summary.inputs.insert(&var.key);
            }
        }
        self.steps(&document.steps, 0);

        // These are resolved by the steps that use them, so any name that the file gives may be in scope by then.
        let given =
            self.summary.origins.iter().filter(|(_, origin)| matches!(origin, Origin::Bound | Origin::Isolated));
        given.for_each(|(name, _)| self.sources.entry(name).or_default().count += 1);
        for entry in document.meta.entries() {
            self.look(entry);
            if written::find(&[table::FRONT_MATTER], &entry.key).is_some_and(|field| field.templated) {
                self.uses(&entry.node, Reader::Engine);
            }
        }
        self.note_unused(vars, &[]);
    }

    /// `before` holds how often each had been read when it came into scope.
    fn note_unused(&mut self, vars: &'a [Entry<'a>], before: &[u32]) {
        for (index, var) in vars.iter().enumerate() {
            if !self.summary.reads_anything && self.reads(&var.key) == before.get(index).copied().unwrap_or_default() {
                self.summary.unused.push(var);
            }
        }
    }

    fn look(&mut self, entry: &Entry) {
        if self.watch.field == Some(entry.key_span) {
            self.summary.in_scope = FxHashSet::with_capacity_and_hasher(self.sources.len(), FxBuildHasher);
            self.summary.in_scope.extend(in_scope(&self.sources));
        }
    }

    fn steps(&mut self, nodes: &'a [Node<'a>], depth: usize) {
        for node in nodes {
            self.step(Written::new(node, depth, self.custom_actions));
        }
    }

    fn step(&mut self, step: Written<'a>) {
        let node = step.node;
        for entry in node.entries() {
            self.look(entry);
            match step.field(entry.key()) {
                Some(field)
                    if field.kind == Type::Condition && (field.name == "if" || step.verb() == Some(Verb::If)) =>
                {
                    self.condition(&entry.node);
                }
                Some(field) if field.templated => self.uses(&entry.node, Reader::Engine),
                None if entry.key != "steps" && !LITERAL_FIELDS.contains(&&*entry.key) => {
                    self.uses(&entry.node, if step.builtin.is_none() { Reader::CustomAction } else { Reader::Nobody });
                }
                _ => {}
            }
        }
        match step.verb() {
            Some(Verb::SetVariable) => self.write(node.text_of("key").unwrap_or_default()),
            Some(Verb::Subloop) => {
                let vars = node.get("vars").map_or(&[][..], Node::entries);
                let before: Vec<_> = vars.iter().map(|var| self.reads(&var.key)).collect();
                self.body(step, &vars.iter().map(|var| &*var.key).collect::<Vec<_>>());
                self.note_unused(vars, &before);
            }
            Some(Verb::Each) => {
                let mark = self.summary.written.len();
                self.body(step, &[item_name(node), "_index", "_total"]);
                let lanes =
                    node.get("concurrency").map(|lanes| read::quantity(lanes, Unit::DistributedConcurrency, ""));
                if matches!(lanes, Some(Ok(Quantity::Fixed(2.0..)))) {
                    for name in self.unwrite(mark) {
                        self.summary.origins.insert(name, Origin::Isolated);
                    }
                }
            }
            Some(Verb::Parallel) => self.parallel(step),
            Some(Verb::If) => step.lists().for_each(|list| self.steps(list, step.depth + 1)),
            Some(Verb::While) => {
                self.body(step, &["_index"]);
                // From the second round on, both see what the steps inside have written.
                self.add("_index", Origin::Bound);
                for entry in node.entries().iter().filter(|entry| matches!(&*entry.key, "condition" | "until")) {
                    self.look(entry);
                    self.condition(&entry.node);
                }
                self.remove("_index");
            }
            Some(_) => {}
            None => {
                self.summary.is_open = true;
                self.summary.reads_anything |= node.text_of("action") != Some("approve");
                self.steps(node.get("steps").map_or(&[], Node::items), step.depth + 1);
            }
        }
        if step.builtin.is_none_or(|action| action.has_output) {
            self.write(step.name());
        } else {
            self.summary.origins.entry(step.name()).or_insert(Origin::Silent);
        }
    }

    fn body(&mut self, step: Written<'a>, bound: &[&'a str]) {
        bound.iter().for_each(|name| self.add(name, Origin::Bound));
        let was_open = std::mem::take(&mut self.summary.is_open);
        let mut callee = None;
        match step.file().map(|(path, _)| self.file.links.get(path)) {
            None => self.steps(step.children(), step.depth + 1),
            Some(Some(Ok(index))) => self.call(callee.insert(&self.callees[*index])),
            Some(_) => (self.summary.is_open, self.summary.reads_anything) = (true, true),
        }
        if let Some(output) = step.node.text_of("output") {
            let is_named =
                self.read(output) || callee.unwrap_or(&self.summary).origins.get(output) == Some(&Origin::Silent);
            if !is_named && !self.summary.is_open {
                self.summary.bad_outputs.insert(step.node);
            }
        }
        self.summary.is_open |= was_open;
        bound.iter().for_each(|name| self.remove(name));
    }

    fn call(&mut self, callee: &Summary<'a>) {
        for used in &callee.free {
            let has_source = self.read(used.tag.name());
            if (!has_source || used.tag.form != Form::Ref)
                && self.inherited.insert((used.file, used.tag.span.start, used.tag.name()))
            {
                self.note(used.clone(), has_source);
            }
        }
        for name in &callee.inputs {
            self.read(name);
            self.summary.inputs.insert(name);
        }
        self.summary.reads_anything |= callee.reads_anything;
        callee.written.iter().for_each(|name| self.write(name));
        self.summary.is_open |= callee.is_open;
    }

    /// No branch sees what another writes, and the steps that follow see it all.
    fn parallel(&mut self, step: Written<'a>) {
        let mark = self.summary.written.len();
        let mut branches = Vec::new();
        let mut writers: FxHashMap<&str, u32> = FxHashMap::default();
        for (branch, node) in (0..).zip(step.children()) {
            let first_use = self.summary.free.len();
            self.step(Written::new(node, step.depth + 1, self.custom_actions));
            let names = self.unwrite(mark);
            writers.extend(names.iter().map(|name| (*name, branch)));
            branches.push((first_use..self.summary.free.len(), names));
        }
        for (branch, (uses, names)) in (0..).zip(branches) {
            for used in &mut self.summary.free[uses] {
                used.sibling |= writers.get(used.tag.name()).is_some_and(|writer| *writer != branch);
            }
            names.into_iter().for_each(|name| self.write(name));
        }
    }

    fn uses(&mut self, node: &'a Node<'a>, reader: Reader) {
        let (source, is_read) = (self.file.document.source, reader != Reader::Nobody);
        match &node.value {
            _ if self.watch.field.is_some() => {}
            Value::Scalar(text, _) => {
                let mut tags = Tags::new(text, node.span, source);
                for tag in &mut tags {
                    if tag.form == Form::Literal
                        || tag.form == Form::Ref
                            && tag.name().len() < tag.inner.len()
                            && self.is_ending(tag.inner, tag.span, is_read)
                    {
                        continue;
                    }
                    if tag.form == Form::Ref {
                        self.mention(tag.name(), "", tag.span);
                    }
                    let has_source = self.read(tag.name());
                    if !has_source || tag.form == Form::Spaced {
                        let follows_dollar = text[..tag.range.start].ends_with('$');
                        let step = tag.inner.strip_prefix("steps.").and_then(|path| path.split('.').next());
                        let is_ours =
                            tag.form == Form::Spaced && !follows_dollar && step.is_some_and(|it| self.has_source(it));
                        self.note(Use { follows_dollar, ..self.use_of(tag, is_read) }, has_source || is_ours);
                    }
                }
                if tags.passed_braces && self.watch.slips && reader == Reader::Engine {
                    for tag in expression::names(text, node.span, source) {
                        let has_source = self.read(tag.inner);
                        self.note(self.use_of(tag, true), has_source);
                    }
                }
            }
            Value::List(items) => items.iter().for_each(|item| self.uses(item, reader)),
            Value::Map(entries) => entries.iter().for_each(|entry| self.uses(&entry.node, reader)),
            Value::Foreign(_) | Value::Unread => {}
        }
    }

    /// A name in a condition cannot be another tool's template, so even a dotted one needs a source.
    fn condition(&mut self, node: &'a Node<'a>) {
        let (Some(text), Ok(condition)) = (node.text(), read::condition(node, self.file.document.source)) else {
            return;
        };
        let mut rest = text;
        condition.expression.walk(&mut |part| {
            let Expression::Name(name) = part else { return };
            let written = name.to_string();
            let written = written.trim_matches(['{', '}']);
            let Some(at) = rest.find(written) else { return };
            let path = &rest[at..at + written.len()];
            rest = &rest[at + written.len()..];
            if self.is_ending(path, name.span, true) {
                return;
            }
            let first = &path[..name.name.len()];
            if matches!(first, "steps" | "lastResult") && !self.read(first) {
                // The checks go by the whole path.
                self.mention(first, "", name.span);
                let tag = Tag { form: Form::Ref, inner: path, range: 0..0, span: name.span };
                return self.lacks(self.use_of(tag, true));
            }
            self.require(first, "", name.span);
        });
    }

    /// Whether a path is `lastResult` or `steps.NAME.ok` or the like. Then it is the step that needs a source.
    fn is_ending(&mut self, path: &'a str, span: Span, is_read: bool) -> bool {
        match path.split('.').collect::<Vec<_>>()[..] {
            [first, ..] if self.has_source(first) => false,
            ["lastResult", "success"] | ["lastResult", "output", ..] => true,
            ["steps", name, "ok" | "exitCode"] | ["steps", name, "error" | "stderr", ..] => {
                if is_read && self.summary.origins.get(name) != Some(&Origin::Silent) {
                    self.require(name, "steps.", span);
                } else {
                    self.mention(name, "steps.", span);
                }
                true
            }
            _ => false,
        }
    }

    /// Reads a name that follows `prefix` within `span`, and that cannot be meant as text.
    fn require(&mut self, name: &'a str, prefix: &str, span: Span) {
        self.mention(name, prefix, span);
        if !self.read(name) {
            let tag = Tag { form: Form::Ref, inner: name, range: 0..0, span: self.place(name, prefix, span) };
            self.lacks(self.use_of(tag, true));
        }
    }

    fn mention(&mut self, name: &'a str, prefix: &str, span: Span) {
        if self.watch.mentions {
            self.summary.mentions.push((name, self.place(name, prefix, span)));
        }
    }

    fn place(&self, name: &str, prefix: &str, span: Span) -> Span {
        let source = self.file.document.source;
        Span { start: span.narrow(prefix, source).start + prefix.len() as u32, ..span }.narrow(name, source)
    }

    fn use_of(&self, tag: Tag<'a>, is_read: bool) -> Use<'a> {
        Use { file: self.index, tag, is_read, sibling: false, follows_dollar: false, meant: None }
    }

    /// Notes a use that is not filled in here.
    fn note(&mut self, used: Use<'a>, has_source: bool) {
        if !has_source {
            self.lacks(used);
        } else if used.is_read {
            self.summary.unfilled.push(used);
        }
    }

    fn lacks(&mut self, mut used: Use<'a>) {
        let name =
            used.tag.inner.strip_prefix("steps.").unwrap_or(used.tag.inner).split('.').next().unwrap_or_default();
        let is_worth_it = used.tag.form == Form::Ref && used.meant.is_none() && name.len() > 2;
        if self.suggestions > 0 && is_worth_it && !self.summary.origins.contains_key(name) {
            self.suggestions -= 1;
            used.meant = nearest(name, &mut in_scope(&self.sources));
        }
        self.summary.free.push(used);
    }

    /// Counts a use, and tells whether the name has a source.
    fn read(&mut self, name: &'a str) -> bool {
        let sources = self.sources.entry(name).or_default();
        sources.reads = sources.reads.wrapping_add(1);
        sources.count > 0
    }

    fn reads(&self, name: &str) -> u32 {
        self.sources.get(name).map_or(0, |sources| sources.reads)
    }

    fn has_source(&self, name: &str) -> bool {
        self.sources.get(name).is_some_and(|sources| sources.count > 0)
    }

    fn add(&mut self, name: &'a str, origin: Origin) {
        self.sources.entry(name).or_default().count += 1;
        self.summary.origins.insert(name, origin);
    }

    fn remove(&mut self, name: &'a str) {
        self.sources.entry(name).and_modify(|sources| sources.count -= 1);
    }

    fn write(&mut self, name: &'a str) {
        // Listing a name once keeps a summary no larger than the files behind it, however often they are called.
        if !(self.has_source(name) && self.summary.origins.get(name) == Some(&Origin::Written)) {
            self.add(name, Origin::Written);
            self.summary.written.push(name);
        }
    }

    /// Takes the names written since `mark` out of scope.
    fn unwrite(&mut self, mark: usize) -> Vec<&'a str> {
        let names = self.summary.written.split_off(mark);
        names.iter().for_each(|name| self.remove(name));
        names
    }
}

fn in_scope<'a>(sources: &FxHashMap<&'a str, Sources>) -> impl Iterator<Item = &'a str> {
    sources.iter().filter(|(_, sources)| sources.count > 0).map(|(name, _)| *name)
}
