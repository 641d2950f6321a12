//! The files of findings. Users work in those folders too, so we keep a digest of all that we have
//! written there, and neither delete nor overwrite anything else.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::{FINDINGS, create_folder};
use crate::campaign::findings::{
    Sample,
    files::{self, TEST},
};
use crate::system::files::{read, with_suffix, write_atomically};
use crate::system::interrupt::uninterrupted;
use crate::system::os;
use crate::system::text::{digest, regex};

const LIST: &str = "state/published.json";

pub(super) struct Published {
    root: PathBuf,
    /// While a file is being replaced, it has two.
    digests: BTreeMap<String, Vec<u32>>,
}

impl Published {
    /// If the list is damaged, no file is known to be ours.
    pub(super) fn read(root: &Path) -> Self {
        let list = read(&root.join(LIST)).unwrap_or_default();
        let mut digests: BTreeMap<String, _> = serde_json::from_slice(&list).unwrap_or_default();
        // The list may come from someone else.
        let ours = regex!(r"^((findings/[\w-]+|state/paths)/[\w-][\w.-]*|summary\.md|junit\.xml)$");
        digests.retain(|name, _| ours.is_match(name));
        Self { root: root.to_owned(), digests }
    }

    /// Earlier releases kept no list, and took every file with one of our names for their own.
    pub(super) fn adopt<'a>(&mut self, samples: impl Iterator<Item = &'a Sample>) -> Result<()> {
        for sample in samples {
            let folder = format!("{FINDINGS}/{}", sample.name);
            for (name, bytes) in files::read(&self.root.join(&folder)).unwrap_or_default() {
                self.digests.insert(format!("{folder}/{name}"), vec![digest(bytes)]);
            }
        }
        self.save()
    }

    fn save(&self) -> Result<()> {
        let bytes = serde_json::to_vec(&self.digests)?;
        uninterrupted(|| write_atomically(&self.root.join(LIST), &bytes))
    }

    /// The user has named the campaign's own folder, so that may be one.
    fn is_link(&self, folder: &Path) -> bool {
        folder != self.root && folder.is_symlink()
    }

    fn content(&self, name: &str) -> Option<Vec<u8>> {
        let path = self.root.join(name);
        let is_plain = path.symlink_metadata().ok()?.is_file() && !self.is_link(path.parent()?);
        if is_plain { read(&path).ok() } else { None }
    }

    fn is_ours(&self, name: &str) -> bool {
        let is_listed =
            |it: &[u8]| self.digests.get(name).is_some_and(|all| all.contains(&digest(it)));
        self.content(name).is_some_and(|bytes| is_listed(&bytes))
    }

    pub(super) fn update(
        &mut self,
        wanted: &BTreeMap<String, &[u8]>,
        kept: &[String],
    ) -> Result<()> {
        let before = self.digests.clone();
        let differs =
            |(name, bytes): &(&String, &&[u8])| self.content(name).as_deref() != Some(bytes);
        let outdated = Vec::from_iter(wanted.iter().filter(differs));
        // The list comes first, so that after a kill we still know each file for ours.
        for &(name, bytes) in &outdated {
            self.digests.entry(name.clone()).or_default().push(digest(bytes));
        }
        if !outdated.is_empty() {
            self.save()?;
        }
        for (name, bytes) in outdated {
            self.replace(name, bytes)?;
        }

        let is_kept = |name: &String| kept.iter().any(|folder| Path::new(name).starts_with(folder));
        for name in before.keys().filter(|name| !wanted.contains_key(*name) && !is_kept(name)) {
            let path = self.root.join(name);
            if self.is_ours(name) {
                _ = fs::remove_file(&path);
            }
            // This works only once the folder is empty.
            _ = path.parent().map(fs::remove_dir);
            self.digests.remove(name);
        }
        self.digests.extend(wanted.iter().map(|(name, bytes)| (name.clone(), vec![digest(bytes)])));
        if self.digests == before { Ok(()) } else { self.save() }
    }

    /// What a user has put in the place of our file gets another name.
    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.root.join(name);
        let folder = path.parent().unwrap_or(&self.root);
        ensure!(
            !self.is_link(folder),
            "'{}' is a link, so we do not write in it",
            folder.display()
        );
        create_folder(folder)?;
        let cannot_write = || format!("cannot write '{}'", path.display());
        if path.symlink_metadata().is_ok_and(|it| it.len() > 0) && !self.is_ours(name) {
            let mut aside = with_suffix(&path, ".yours");
            while aside.symlink_metadata().is_ok() {
                aside = with_suffix(&aside, "~");
            }
            fs::rename(&path, aside).with_context(cannot_write)?;
        }
        // An empty pipe or device must not be written to.
        if path.symlink_metadata().is_ok_and(|it| !it.is_file()) {
            fs::remove_file(&path).with_context(cannot_write)?;
        }
        uninterrupted(|| {
            write_atomically(&path, bytes)?;
            if path.ends_with(TEST) {
                os::make_executable(&path).with_context(cannot_write)?;
            }
            Ok(())
        })
    }
}
