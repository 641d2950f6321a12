//! Which shaders a campaign began with, and how each fared on the target. This is a stored format,
//! but a campaign whose shaders are as they were can do without it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::admission::Trial;
use super::sources::{Reader, Source, name_under};
use crate::system::shader_search::{self, Found};
use crate::system::{files, interrupt};

const ROSTER_FILE: &str = "originals.json";
const EXAMPLES: usize = 3;
const ADDED: &str = "the campaign keeps the originals that it began with";

/// The error when a folder belongs to another campaign than the one that was asked for, and why.
#[derive(Debug)]
pub(crate) struct AnotherCampaign(pub String);

impl fmt::Display for AnotherCampaign {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "the folder holds another campaign, so name a new one: {}", self.0)
    }
}

#[derive(Serialize, Deserialize)]
struct Roster {
    /// The plan's digest of the originals.
    shaders: u32,
    /// A digest of the target and its build, for which the trials hold.
    tried_on: u32,
    entries: Vec<Entry>,
    /// One for each entry. Without them, every original is tried again.
    #[serde(default)]
    trials: Vec<Trial>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    /// Or why it could not be read.
    digest: Result<u32, String>,
}

/// Files that look like shaders, and are no originals for one reason.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Unused {
    pub reason: String,
    pub files: usize,
    pub examples: Vec<String>,
}

impl fmt::Display for Unused {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { reason, files, examples } = self;
        let plural = if *files == 1 { "" } else { "s" };
        let more = if *files > examples.len() { ", ..." } else { "" };
        write!(f, "{files} file{plural} not used ({}{more}): {reason}", examples.join(", "))
    }
}

/// The shaders under the path that the user named, not yet read.
pub(crate) struct Tree<'a> {
    root: &'a Path,
    found: Found,
}

/// The shaders of one start of a campaign.
pub(crate) struct Selection {
    pub(super) sources: Vec<Source>,
    pub digest: u32,
    pub(super) unused: Vec<Unused>,
}

impl<'a> Tree<'a> {
    pub(crate) fn search(root: &'a Path) -> Result<Self> {
        let found = match root.is_file() {
            true => Found { shaders: vec![root.to_owned()], ..Found::default() },
            false => shader_search::search(root)?,
        };
        let tree = Self { root, found };
        let others = String::from_iter(tree.unused(&[]).iter().map(|it| format!("\n{it}")));
        ensure!(
            !tree.found.shaders.is_empty(),
            "'{}' holds no .spv file, assembly or GLSL{others}",
            root.display()
        );
        Ok(tree)
    }

    /// With `begun`, the digest in the plan of a campaign that has begun, it takes the same shaders
    /// if they are still there.
    pub(crate) fn select(&self, reader: &Reader, begun: Option<u32>) -> Result<Selection> {
        let Self { root, found } = self;
        let all = || Ok(self.selection(reader.sources(root, &found.shaders)?));
        let Some(begun) = begun else {
            reader.forget_compiled();
            return all();
        };
        if let Some(roster) = Roster::read(reader.state).filter(|roster| roster.shaders == begun) {
            let listed = self.listed_in(&roster, reader)?;
            let mut pairs = roster.entries.iter().zip(&listed.sources);
            let changed =
                pairs.find(|(entry, source)| entry.digest.clone().ok() != source.digest());
            let Some((changed, _)) = changed else { return Ok(listed) };
            // The files may only have been renamed.
            return all().and_then(|all: Selection| match all.digest == begun {
                true => Ok(all),
                false => bail!(AnotherCampaign(format!(
                    "it was started with other shaders, and '{}' has changed or gone",
                    changed.name
                ))),
            });
        }
        all()
    }

    /// One source for each entry.
    fn listed_in(&self, roster: &Roster, reader: &Reader) -> Result<Selection> {
        // A source that has got a `.spv` since is still the original.
        let files = self.found.shaders.iter().chain(self.found.unused.values().flatten());
        let by_name = BTreeMap::from_iter(files.map(|path| (name_under(self.root, path), path)));
        let path_of = |entry: &Entry| {
            by_name
                .get(&entry.name)
                .filter(|path| entry.digest.is_ok() && path.is_file())
                .map(|&path| path.clone())
        };
        let paths = Vec::from_iter(roster.entries.iter().filter_map(path_of));
        let read = reader.sources(self.root, &paths)?;
        let mut read = read.into_iter().peekable();
        let source = |entry: &Entry| {
            read.next_if(|source| source.name == entry.name).unwrap_or_else(|| {
                let reason = entry.digest.clone().err().unwrap_or_default();
                Source { name: entry.name.clone(), material: Err(reason) }
            })
        };
        Ok(self.selection(roster.entries.iter().map(source).collect()))
    }

    fn selection(&self, sources: Vec<Source>) -> Selection {
        let (digest, unused) = (Source::digest_of_all(&sources), self.unused(&sources));
        Selection { sources, digest, unused }
    }

    fn unused(&self, used: &[Source]) -> Vec<Unused> {
        let used = BTreeSet::from_iter(used.iter().map(|source| &source.name));
        let count = |(reason, paths): (&&str, &Vec<PathBuf>)| {
            let mut names = Vec::from_iter(paths.iter().map(|path| name_under(self.root, path)));
            names.retain(|name| !used.contains(name));
            let files = names.len();
            names.truncate(EXAMPLES);
            (files > 0).then(|| Unused { reason: reason.to_string(), files, examples: names })
        };
        self.found.unused.iter().chain([(&ADDED, &self.found.shaders)]).filter_map(count).collect()
    }
}

impl Selection {
    /// With no tree, the built-in shaders.
    pub(crate) fn built_in(is_wanted: bool) -> Self {
        let mut sources = Source::embedded();
        // A folder goes on whether or not its target takes them now.
        let digest = Source::digest_of_all(&sources);
        sources.retain(|_| is_wanted);
        Self { sources, digest, unused: Vec::new() }
    }

    /// One for each source, if an earlier start has tried them all on the same target.
    pub(super) fn earlier_trials(&self, state: &Path, tried_on: u32) -> Option<Vec<Trial>> {
        let roster = Roster::read(state)?;
        let names = roster.entries.iter().map(|entry| &entry.name);
        let is_same = (roster.shaders, roster.tried_on) == (self.digest, tried_on)
            && names.eq(self.sources.iter().map(|source| &source.name));
        (is_same && roster.trials.len() == self.sources.len()).then_some(roster.trials)
    }

    pub(super) fn save(&self, state: &Path, tried_on: u32, trials: &[Trial]) -> Result<()> {
        let entry = |source: &Source| Entry {
            name: source.name.clone(),
            digest: source
                .digest()
                .ok_or_else(|| source.material.as_ref().err().cloned().unwrap_or_default()),
        };
        let entries = self.sources.iter().map(entry).collect();
        let roster = Roster { shaders: self.digest, tried_on, entries, trials: trials.to_vec() };
        let bytes = serde_json::to_vec(&roster)?;
        interrupt::uninterrupted(|| files::write_atomically(&state.join(ROSTER_FILE), &bytes))
    }
}

impl Roster {
    /// A damaged one counts as none.
    fn read(state: &Path) -> Option<Self> {
        serde_json::from_slice(&files::read(&state.join(ROSTER_FILE)).ok()?).ok()
    }
}
