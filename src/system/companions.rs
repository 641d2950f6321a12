//! The files beside a shader that say what it runs on: its facts, and a scene file or a job.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::messages::{self, FactsFile};
use super::{files, input_files, job_file, module_file, scene_file};
use crate::ir::Module;
use crate::proto::FactSequence;
use crate::scene::description::Description;
use crate::scene::{Given, Inputs, Settings};

const JOB_SUFFIX: &str = ".json";

#[derive(Default)]
pub(crate) struct Companions {
    pub facts: Option<FactsFile>,
    pub scene: Option<SceneText>,
}

/// A scene file or a job, not yet parsed.
pub(crate) struct SceneText {
    pub path: PathBuf,
    pub is_job: bool,
    text: String,
}

/// What a shader's companions say of it.
#[derive(Default)]
pub(crate) struct Provision {
    /// Those of its facts file, and then those that state the given uniforms.
    pub facts: FactSequence,
    pub given: Arc<Given>,
    pub warnings: Vec<String>,
}

/// What goes beside a module that we write.
#[derive(Default)]
pub(crate) struct SideFiles {
    pub facts: Option<Vec<u8>>,
    pub scene: Option<Vec<u8>>,
}

/// Where a shader's scene file or job may be, in the order in which they count.
pub(crate) fn scene_paths(shader: &Path) -> Vec<PathBuf> {
    let stems = module_file::stems(shader);
    let named = |suffix| stems.iter().map(move |stem| files::with_suffix(stem, suffix));
    named(scene_file::SUFFIX).chain(named(JOB_SUFFIX)).collect()
}

/// Whether a file's name and text make it a shader's facts, scene file or job.
pub(super) fn is_companion(path: &Path) -> bool {
    let name = path.as_os_str().as_encoded_bytes();
    let is_job = || files::read(path).is_ok_and(|bytes| job_file::is_job(&files::text(&bytes)));
    path == messages::facts_path(path)
        || name.ends_with(scene_file::SUFFIX.as_bytes())
        || name.ends_with(JOB_SUFFIX.as_bytes()) && is_job()
}

impl Companions {
    pub(crate) fn read(shader: &Path) -> Result<Self> {
        let facts = messages::read_facts_beside(shader)?;
        for path in scene_paths(shader).into_iter().filter(|path| path.is_file()) {
            let text = files::with_plain_spacing(&files::text(&files::read(&path)?));
            let is_job = files::extension(&path) == "json";
            if !is_job || text.trim().is_empty() || job_file::is_job(&text) {
                input_files::record(&path);
                return Ok(Self { facts, scene: Some(SceneText { path, is_job, text }) });
            }
        }
        Ok(Self { facts, scene: None })
    }

    pub(crate) fn stated_facts(&self) -> FactSequence {
        self.facts.as_ref().map(|file| file.facts.clone()).unwrap_or_default()
    }

    /// Fails if the scene file or the job is malformed, or does not fit the module.
    pub(crate) fn provide(&self, module: &Module, settings: &Settings) -> Result<Provision> {
        let mut provision = Provision { facts: self.stated_facts(), ..Provision::default() };
        let Some(scene) = &self.scene else { return Ok(provision) };
        let name = scene.path.display();
        // More likely the remains of a failed export than a way to say nothing.
        if scene.text.trim().is_empty() {
            provision.warnings.push(format!("'{name}' is empty, so it gives no values"));
            return Ok(provision);
        }
        let (given, unused) = match Given::resolve(&scene.parse()?, module, settings) {
            Ok(resolved) => resolved,
            // The stages of a job share its file, and we cannot run them all.
            Err(error)
                if scene.is_job && Inputs::derive(module, &provision.facts, settings).is_err() =>
            {
                provision.warnings.push(format!("'{name}' is not used, as {error:#}"));
                return Ok(provision);
            }
            Err(error) => return Err(error.context(format!("'{name}' does not fit its shader"))),
        };
        if !unused.is_empty() {
            let names = unused.join(", ").escape_debug().to_string();
            provision
                .warnings
                .push(format!("'{name}' has uniforms that the shader lacks: {names}"));
        }
        provision.given = Arc::new(given);
        let inputs = Inputs::derive(module, &provision.facts, &settings.with(&provision.given))?;
        let review = inputs.fact_review();
        provision.facts.fact.extend(review.given.iter().map(|&at| inputs.facts().fact[at].clone()));
        if let Some(facts) = self.facts.as_ref().filter(|_| review.overruled > 0) {
            let (facts, count) = (facts.path.display(), review.overruled);
            provision
                .warnings
                .push(format!("'{facts}' overrules {count} of the values in '{name}'"));
        }
        Ok(provision)
    }
}

impl SceneText {
    pub(crate) fn parse(&self) -> Result<Description> {
        let (kind, parsed) = match self.is_job {
            true => ("job", job_file::parse(&self.text)),
            false => {
                ("scene", scene_file::parse(&self.text, self.path.parent().unwrap_or(&self.path)))
            }
        };
        parsed.with_context(|| format!("the {kind} in '{}' is malformed", self.path.display()))
    }
}

impl SideFiles {
    /// With these beside it, `run` gives a module the inputs that it has by these facts and settings.
    pub(crate) fn of(module: &Module, facts: &FactSequence, settings: &Settings) -> Result<Self> {
        if facts.fact.is_empty() && settings.given.is_empty() {
            return Ok(Self::default());
        }
        let inputs = Inputs::derive(module, facts, settings)?;
        let facts = (!facts.fact.is_empty()).then(|| messages::to_json(inputs.facts()));
        Ok(Self { facts: facts.transpose()?, scene: scene_file::of(module, &inputs)? })
    }

    /// Each with its path, and with its content if there is to be such a file.
    pub(crate) fn beside(&self, module: &Path) -> [(PathBuf, Option<&[u8]>); 2] {
        [
            (messages::facts_path(module), self.facts.as_deref()),
            (scene_file::path_beside(module), self.scene.as_deref()),
        ]
    }
}
