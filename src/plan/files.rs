//! A loop together with the files that it reaches through `loop:`. Each is read once, however often it is named.

use rustc_hash::FxHashMap;

use super::written::walk;
use crate::limits;
use crate::syntax::document::Document;
use crate::syntax::file_path;

/// Gives the file at a path, or says why not. The second argument is the path as it was written.
pub type Open<'o, 'a> = &'o dyn Fn(&str, &str) -> Result<Document<'a>, String>;

pub struct File<'a> {
    pub path: String,
    pub document: Document<'a>,
    /// By the path as written: the index of the file, or why it was not followed.
    pub links: FxHashMap<String, Result<usize, String>>,
}

#[derive(Default)]
pub struct Files<'a> {
    /// The entry file, then the others in the order that a run reaches them.
    pub list: Vec<File<'a>>,
    /// Indices, each after those of the files that it links to.
    pub callees_first: Vec<usize>,
    /// By path. None for a file whose links are still being followed.
    known: FxHashMap<String, Option<Result<usize, String>>>,
}

impl<'a> Files<'a> {
    /// One loop, with its links not followed.
    pub fn single(path: &str, document: Document<'a>) -> Self {
        let list = vec![File { path: path.into(), document, links: FxHashMap::default() }];
        Self { list, callees_first: vec![0], ..Self::default() }
    }

    pub fn follow(path: &str, entry: Document<'a>, custom_actions: &[String], open: Open<'_, 'a>) -> Self {
        let mut files = Self::default();
        files.add(path, entry, 0, custom_actions, open);
        files
    }

    pub fn entry(&self) -> &Document<'a> {
        &self.list[0].document
    }

    fn add(
        &mut self,
        path: &str,
        document: Document<'a>,
        depth: usize,
        custom: &[String],
        open: Open<'_, 'a>,
    ) -> usize {
        let mut named = Vec::new();
        walk(&document.steps, 0, custom, &mut |step| named.extend(step.file().map(|(path, _)| path.to_owned())));
        let index = self.list.len();
        self.list.push(File { path: path.into(), document, links: FxHashMap::default() });
        self.known.insert(file_path::resolve("", path), None);
        for written in named {
            let target = file_path::resolve(path, &written);
            let link = match self.known.get(&target) {
                Some(Some(link)) => link.clone(),
                Some(None) => Err(format!("subloop cycle detected: {target} leads back to itself")),
                None if depth >= limits::SUBLOOP_DEPTH => Err(format!("max subloop depth ({})", limits::SUBLOOP_DEPTH)),
                None => {
                    let link = open(&target, &written).map(|child| self.add(&target, child, depth + 1, custom, open));
                    self.known.insert(target, Some(link.clone()));
                    link
                }
            };
            self.list[index].links.insert(written, link);
        }
        self.callees_first.push(index);
        index
    }
}
