//! The files that show one failure.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::path::Path;

use anyhow::{Result, ensure};
use prost::Message as _;

use super::originals::Original;
use super::target::{Failure, Target};
use crate::system::{files, messages};
use crate::{ReplayOptions, Shader, Variant};

pub(super) type Files = BTreeMap<&'static str, Vec<u8>>;

const ORIGINAL: &str = "original.spv";
const FACTS: &str = "original.facts";
const VARIANT: &str = super::compiler::INPUT_FILE;
pub(super) const SEQUENCE: &str = "variant.transformations";
pub(super) const TWIN: &str = "twin.spv";
pub(super) const DIFF: &str = "variant.diff";
pub(super) const STEPS: &str = "steps.txt";
pub(super) const LOG: &str = "log.txt";
pub(super) const PICTURES: [&str; 3] = ["original.png", "variant.png", "difference.png"];
pub(super) const README: &str = "README.md";
pub(super) const NAMES: [&str; 12] = {
    let [original, variant, difference] = PICTURES;
    [
        ORIGINAL, FACTS, VARIANT, SEQUENCE, TWIN, DIFF, STEPS, LOG, original, variant, difference,
        README,
    ]
};

pub(super) fn read(folder: &Path) -> Result<Files> {
    let mut found = Files::new();
    for name in NAMES {
        found.extend(files::read_if_present(&folder.join(name))?.map(|bytes| (name, bytes)));
    }
    let is_whole = [ORIGINAL, VARIANT, SEQUENCE].iter().all(|name| found.contains_key(name));
    ensure!(is_whole, "files are missing from '{}'", folder.display());
    Ok(found)
}

/// Empty if there is no such file.
pub(super) fn text(files: &Files, name: &str) -> String {
    files.get(name).map(|bytes| String::from_utf8_lossy(bytes).into_owned()).unwrap_or_default()
}

/// Enough to reproduce and to shrink.
pub(super) fn basic(original: &Original, variant: &Variant, log: &str) -> Result<Files> {
    Ok(Files::from([
        (ORIGINAL, original.shader.to_bytes()),
        (FACTS, messages::to_json(&original.facts)?),
        (VARIANT, variant.module.clone()),
        (SEQUENCE, variant.sequence.encode_to_vec()),
        (LOG, format!("{}\n", log.trim_end()).into_bytes()),
    ]))
}

/// Adds what people want to look at, which is of use only once the variant is small.
pub(super) fn full(
    target: &Target,
    original: &Original,
    variant: &Variant,
    failure: &Failure,
) -> Result<Files> {
    let mut files = basic(original, variant, &failure.log)?;
    let steps = &variant.sequence.transformation;
    let all_but_last = steps.len().saturating_sub(1);
    let options = ReplayOptions::default();
    let twin =
        crate::engines::replay::replay_prefix(&original.shader, steps, all_but_last, &options)?;
    files.insert(TWIN, twin.variant.module);
    let diff =
        crate::ir::diff::unified(original.shader.module(), Shader::load(&variant.module)?.module());
    files.insert(DIFF, diff.into_bytes());
    let mut described = String::new();
    for step in steps {
        writeln!(described, "{}: {}", step.kind_name(), step.describe())?;
    }
    files.insert(STEPS, described.into_bytes());

    if let (Some(driver), Some((_, expected)), Some(found)) =
        (target.driver(), &original.baseline.results, &failure.computed)
    {
        let difference = expected.difference_png(found, driver.tolerance)?;
        let pictures = PICTURES.into_iter().zip([expected.to_png()?, found.to_png()?, difference]);
        files.extend(pictures.filter_map(|(name, picture)| Some((name, picture?))));
    }
    Ok(files)
}
