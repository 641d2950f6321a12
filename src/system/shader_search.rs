//! Finding the shaders in a tree of folders.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context as _, Result};

use super::files;
use super::module_file::{self, Form};

/// A folder with one of these is a campaign's.
const MARKS_OF_A_CAMPAIGN: [&str; 2] = ["state/lock", "state/campaign.json"];
const FOLDERS_OF_A_CAMPAIGN: [&str; 3] = ["state", "findings", "faults"];
const OTHER_LANGUAGES: [&str; 7] = ["hlsl", "fx", "slang", "wgsl", "metal", "cl", "shader_test"];
const NAMES_WITHOUT_A_STAGE: [&str; 8] = ["glsl", "vs", "fs", "gs", "vsh", "fsh", "vp", "fp"];

#[derive(Default)]
pub(crate) struct Found {
    /// In the order of their paths.
    pub shaders: Vec<PathBuf>,
    pub unused: Unused,
}

/// Files that look like shaders, and folders that may hold some, by the reason that they are not used.
pub(crate) type Unused = BTreeMap<&'static str, Vec<PathBuf>>;

/// Goes through each folder once, however many links lead to it. Hidden ones are left out.
pub(crate) fn search(root: &Path) -> Result<Found> {
    let mut found = Found::default();
    let mut visited = BTreeSet::new();
    // Links wait, so that a folder is known by its real name if it has one in the tree.
    let (mut pending, mut linked) = (vec![root.to_owned()], VecDeque::new());
    while let Some(folder) = pending.pop().or_else(|| linked.pop_front()) {
        let paths = match list_once(&folder, &mut visited) {
            Ok(paths) => paths,
            Err(error) if folder == root => {
                return Err(error).with_context(|| format!("cannot list '{}'", root.display()));
            }
            Err(_) => {
                found.pass_over(folder, "the folder cannot be read");
                continue;
            }
        };
        let (mut folders, files): (Vec<_>, _) = paths.into_iter().partition(|path| path.is_dir());
        // Only the root can be one: its shaders may lie beside its findings.
        if is_campaign(&folder) {
            folders.retain(|inner| !FOLDERS_OF_A_CAMPAIGN.iter().any(|name| inner.ends_with(name)));
        }
        for inner in folders.into_iter().filter(|inner| !is_hidden(inner) && !is_campaign(inner)) {
            if inner.is_symlink() { linked.push_back(inner) } else { pending.push(inner) }
        }
        found.add_files(files);
    }
    found.shaders.sort();
    found.unused.values_mut().for_each(|paths| paths.sort());
    Ok(found)
}

/// Empty for a folder that was listed before.
fn list_once(folder: &Path, visited: &mut BTreeSet<file_id::FileId>) -> io::Result<Vec<PathBuf>> {
    if !visited.insert(file_id::get_file_id(folder)?) {
        return Ok(Vec::new());
    }
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn is_campaign(folder: &Path) -> bool {
    MARKS_OF_A_CAMPAIGN.iter().any(|mark| folder.join(mark).exists())
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

impl Found {
    /// Takes the files of one folder.
    fn add_files(&mut self, paths: Vec<PathBuf>) {
        let binaries = paths.iter().filter(|path| Form::of(path) == Some(Form::Binary));
        let compiled: BTreeSet<PathBuf> = binaries.map(|path| path.with_extension("")).collect();
        for path in paths {
            let has_binary = || module_file::stems(&path).iter().any(|it| compiled.contains(it));
            let extension = files::extension(&path);
            let reason = match Form::of(&path) {
                // Reading a pipe could take for ever.
                Some(_) if !path.is_file() => "it is not a regular file, or a broken link",
                Some(Form::Assembly | Form::Glsl { .. }) if has_binary() => {
                    "the .spv of the same name is used instead"
                }
                Some(_) => {
                    self.shaders.push(path);
                    continue;
                }
                None if compiled.contains(&path) || has_binary() => continue,
                None if ["amber", "vkscript"].contains(&extension.as_str()) => {
                    module_file::AMBER_ADVICE
                }
                None if OTHER_LANGUAGES.contains(&extension.as_str()) => {
                    "the language is not GLSL, so compile it to a .spv"
                }
                None if NAMES_WITHOUT_A_STAGE.contains(&extension.as_str()) => {
                    "the name tells no stage, as .frag or .comp would"
                }
                None => continue,
            };
            self.pass_over(path, reason);
        }
    }

    fn pass_over(&mut self, path: PathBuf, reason: &'static str) {
        self.unused.entry(reason).or_default().push(path);
    }
}

/// A path as one line of text. No two paths get the same, even where they are not UTF-8.
pub(crate) fn name(path: &Path) -> String {
    let mut name = String::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            if c.is_control() || c == '\\' { name.extend(c.escape_default()) } else { name.push(c) }
        }
        chunk.invalid().iter().for_each(|byte| _ = write!(name, "\\x{byte:02x}"));
    }
    name
}
