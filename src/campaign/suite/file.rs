//! The file of one test. `docs/regression-suites.md` has the format, which later releases must still read.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::campaign::toolchain::Kind;
use crate::system::files;
use crate::system::text::regex;

pub(super) const FORMAT: u32 = 1;
pub(super) const SUFFIX: &str = ".test.toml";

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct TestFile {
    pub format: u32,
    pub title: String,
    pub expect: Expect,
    /// These two say how it failed.
    pub kind: Kind,
    pub message: String,
    /// This is for the reader, and is never run.
    pub found_with: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub route: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Vec<String>>,
    /// The module fails only if the pass with this flag runs alone.
    pub pass: Option<String>,
    /// It is assembly, and so is `original`, which is there if the module is held to that.
    pub module: String,
    pub original: Option<String>,
    /// This is the text of a scene file. Without it, the module is only compiled.
    pub inputs: Option<String>,
    /// The keys say where the values are.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expected: BTreeMap<String, String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Expect {
    Fail,
    Pass,
}

pub(crate) struct Suite {
    /// A file that cannot be read has the reason in its place.
    pub(super) tests: Vec<(PathBuf, Result<TestFile>)>,
}

impl Suite {
    /// `path` is one test, or a folder that has some at its top.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let mut paths = vec![path.to_owned()];
        if !path.exists() {
            paths.clear();
        } else if path.is_dir() {
            let cannot_read = || format!("cannot read '{}'", path.display());
            let entries = std::fs::read_dir(path).with_context(cannot_read)?;
            paths = entries
                .map(|it| Ok(it?.path()))
                .collect::<Result<_>>()
                .with_context(cannot_read)?;
            paths.retain(|path| path.to_string_lossy().ends_with(SUFFIX));
            paths.sort();
        }
        ensure!(
            !paths.is_empty(),
            "'{}' holds no campaign, and no file NAME{SUFFIX}",
            path.display()
        );
        Ok(Self { tests: paths.into_iter().map(|path| (path.clone(), read_test(&path))).collect() })
    }

    /// The targets on which its tests were found. The name is empty for a bare command or driver.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &str> {
        let tests = self.tests.iter().filter_map(|(_, test)| test.as_ref().ok());
        tests.map(|test| test.route.split('/').next().unwrap_or_default())
    }

    /// Changes only that word, so the user's comments stay.
    pub(crate) fn expect_pass(path: &Path) -> Result<()> {
        let old = files::text(&files::read(path)?).into_owned();
        let new = regex!(r#"(?m)^(\s*expect\s*=\s*["'])fail"#).replace(&old, "${1}pass");
        ensure!(new != old, "'{}' has no line `expect = \"fail\"`", path.display());
        files::write_atomically(path, new.as_bytes())
    }
}

fn read_test(path: &Path) -> Result<TestFile> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
    }
    ensure!(path.is_file(), "it is no file");
    let text = files::with_plain_spacing(&files::text(&files::read(path)?));
    let Header { format } = toml::from_str(&text)?;
    ensure!(format <= FORMAT, "it has format {format}, of a newer release");
    Ok(toml::from_str(&text)?)
}
