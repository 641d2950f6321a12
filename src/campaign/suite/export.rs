//! Making a test of each finding.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::file::{Expect, FORMAT, SUFFIX, TestFile};
use crate::campaign::findings::files::{self, Files, PASS, REDUCED};
use crate::campaign::findings::{Details, Finding, Novelty, Status};
use crate::campaign::store::{Store, create_folder};
use crate::campaign::toolchain::Judge;
use crate::interpreter::interpret;
use crate::ir::Module;
use crate::scene::{Given, Inputs};
use crate::system::text::{Secrets, with_bare_names, without_local_paths};
use crate::system::{files as disk, messages, scene_file};

/// A file lists so many results, those that the module changes first. The others are checked too.
const MOST_EXPECTED: usize = 32;

/// Gives each finding's path, and whether it was written now. A file that is there stays as it is.
pub(crate) fn export(store: &Store, folder: &Path) -> Result<Vec<(PathBuf, Result<bool>)>> {
    let mut findings = store.findings();
    findings.retain(|finding| finding.novelty() == Novelty::New);
    ensure!(!findings.is_empty(), "'{}' has no finding", store.path.display());
    create_folder(folder)?;
    let secrets = store.secrets();
    let export_one = |finding: &Finding| {
        let path = folder.join(format!("{}{SUFFIX}", finding.name));
        let write = || {
            if path.symlink_metadata().is_ok() {
                return Ok(false);
            }
            let text = toml::to_string(&test_of(finding, store, &secrets)?)?;
            disk::write_atomically(&path, text.as_bytes()).map(|()| true)
        };
        (path.clone(), write())
    };
    Ok(findings.iter().map(export_one).collect())
}

fn test_of(finding: &Finding, store: &Store, secrets: &Secrets) -> Result<TestFile> {
    let sample = finding.shown();
    ensure!(!sample.is_damaged && !sample.lacks_files, "its files are damaged");
    let (details, files) = (&sample.details, &store.files_of(sample)?);
    let Some(reduced) = details.reduced.as_ref().filter(|_| files.contains_key(REDUCED.module))
    else {
        bail!(
            "it is not reduced; resume the campaign, with no --known line that quotes its message"
        );
    };
    let module = Module::from_bytes(&files[REDUCED.module])?;
    let original = reduced.obstacle.as_ref().map(|_| Module::from_bytes(&files[files::ORIGINAL]));
    let original = original.transpose()?;

    let signature = details.shown_signature();
    let is_run = signature.kind.is_wrong_code()
        || matches!(details.judge, Some(Judge::DriverRun | Judge::DriverResults));
    let (mut inputs, mut expected) = (None, BTreeMap::new());
    if is_run {
        let reference = original.as_ref().unwrap_or(&module);
        let derived = inputs_of(reference, details, files)?;
        if let Some(results) = interpret(reference, &derived).output() {
            let (before, mut places) = (derived.before_run(), Vec::from_iter(results.places()));
            places.sort_by_key(|&place| results.bits(place) == before.bits(place));
            expected.extend(results.in_words(places.into_iter()).take(MOST_EXPECTED));
        }
        inputs = Some(scene_file::whole(reference, &derived)?);
    }

    let alone = reduced.pass_command.as_ref().map(|it| it.replace(PASS.module, REDUCED.module));
    let shows_pass_alone = alone.is_some_and(|command| command == reduced.command);
    let public = |text: &str| without_local_paths(&secrets.hide(text));
    Ok(TestFile {
        format: FORMAT,
        title: public(&finding.title),
        expect: if sample.status() == Status::Fixed { Expect::Pass } else { Expect::Fail },
        kind: signature.kind,
        message: public(&signature.text),
        found_with: with_bare_names(&secrets.hide(&reduced.command)),
        route: details.choice.route.clone(),
        flags: details.choice.flags.clone(),
        pass: details.cause.as_ref().and_then(|it| it.flag.clone()).filter(|_| shows_pass_alone),
        module: module.assembly(),
        original: original.map(|original| original.assembly()),
        inputs,
        expected,
    })
}

/// The inputs on which the finding's own command runs it.
fn inputs_of(module: &Module, details: &Details, files: &Files) -> Result<Inputs> {
    let settings = &details.checks.settings.fitted_to(module);
    let scene = scene_file::parse(&files::text(files, REDUCED.scene), Path::new(""))?;
    let (given, _) = Given::resolve(&scene, module, settings)?;
    let facts = files.get(REDUCED.facts).map(|bytes| messages::parse_facts(bytes)).transpose()?;
    Inputs::derive(module, &facts.unwrap_or_default(), &settings.with(&Arc::new(given)))
        .context("it cannot be run")
}
