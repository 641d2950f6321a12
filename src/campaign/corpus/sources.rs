//! Reading a campaign's shaders and donors from the user's files.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use prost::Message as _;

use crate::ir::Module;
use crate::parallel::map_in_parallel;
use crate::proto::FactSequence;
use crate::scene::Settings;
use crate::system::companions::{Companions, SideFiles};
use crate::system::module_file::{self, Form};
use crate::system::text::{digest, long_digest, regex};
use crate::system::{files, interrupt, messages, shader_search};

/// Keeps what was made from assembly and GLSL, so that a new assembler or glslang changes nothing.
const COMPILED: &str = "compiled";

/// A shader as it was found.
pub(crate) struct Source {
    pub(super) name: String,
    /// Or why it cannot be read. One bad file does not cost the others.
    pub(super) material: Result<Material, String>,
}

/// All that makes an original, in little memory.
#[derive(Default)]
pub(super) struct Material {
    pub module: Vec<u8>,
    pub facts: FactSequence,
    /// A scene file that needs no other file.
    pub scene: Option<Vec<u8>>,
    /// Whether it has a job that leaves the size of the picture open.
    pub may_grow: bool,
}

impl Material {
    fn bytes(&self) -> Vec<u8> {
        [&self.module[..], &self.facts.encode_to_vec(), self.scene.as_deref().unwrap_or_default()]
            .concat()
    }
}

impl Source {
    pub(super) fn embedded() -> Vec<Self> {
        let source =
            |shader: &crate::corpus::Embedded| {
                let material = messages::parse_facts(shader.facts.as_bytes()).map(|facts| {
                    Material { module: shader.module.to_vec(), facts, ..Material::default() }
                });
                Self::new(shader.name.to_owned(), material)
            };
        crate::corpus::core().map(source).collect()
    }

    fn new(name: String, material: Result<Material>) -> Self {
        Self { name, material: material.map_err(|error| format!("{error:#}")) }
    }

    pub(super) fn digest(&self) -> Option<u32> {
        self.material.as_ref().ok().map(|material| digest(material.bytes()))
    }

    /// Changes when any of the modules or their inputs do.
    pub(super) fn digest_of_all(sources: &[Self]) -> u32 {
        let materials = sources.iter().filter_map(|source| source.material.as_ref().ok());
        digest(Vec::from_iter(materials.map(Material::bytes)).concat())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Reader<'a> {
    /// The campaign's folder `state`.
    pub state: &'a Path,
    pub settings: &'a Settings,
    pub jobs: NonZeroUsize,
    pub on_warning: &'a (dyn Fn(&str) + Sync),
}

/// What a file is called in a campaign: its path from the folder that was named.
pub(super) fn name_under(root: &Path, path: &Path) -> String {
    let inner = path.strip_prefix(root).unwrap_or(path);
    shader_search::name(if inner == Path::new("") {
        path.file_name().map_or(path, Path::new)
    } else {
        inner
    })
}

impl Reader<'_> {
    /// A campaign that has not begun must see what has changed in included files.
    pub(super) fn forget_compiled(&self) {
        for entry in fs::read_dir(self.state.join(COMPILED)).into_iter().flatten().flatten() {
            if regex!("^[0-9a-f]{32}$").is_match(&entry.file_name().to_string_lossy()) {
                _ = fs::remove_file(entry.path());
            }
        }
    }

    pub(super) fn sources(&self, root: &Path, paths: &[PathBuf]) -> Result<Vec<Source>> {
        map_in_parallel(paths, self.jobs, |path| {
            Source::new(name_under(root, path), self.material(root, path))
        })
    }

    fn material(&self, root: &Path, path: &Path) -> Result<Material> {
        let companions = Companions::read(path)?;
        let module = self.module(root, path)?;
        if companions.scene.is_none() {
            return Ok(Material {
                module,
                facts: companions.stated_facts(),
                ..Material::default()
            });
        }
        let parsed = Module::from_bytes(&module).context("it is not a valid module")?;
        crate::analysis::verify(&parsed).context("it is not a valid module")?;
        let provision = companions.provide(&parsed, self.settings)?;
        provision.warnings.iter().for_each(|warning| (self.on_warning)(warning));
        let settings = self.settings.with(&provision.given);
        let scene = SideFiles::of(&parsed, &FactSequence::default(), &settings)?.scene;
        Ok(Material {
            module,
            facts: provision.facts,
            scene,
            may_grow: provision.given.choices.may_grow,
        })
    }

    pub(crate) fn module(&self, root: &Path, path: &Path) -> Result<Vec<u8>> {
        if matches!(Form::of(path), None | Some(Form::Binary)) {
            return module_file::read(path);
        }
        let name = long_digest(
            [(name_under(root, path) + "\0").into_bytes(), files::read(path)?].concat(),
        );
        let compiled = self.state.join(COMPILED);
        let kept = compiled.join(name);
        let is_whole = |module: &Vec<u8>| crate::Shader::load(module).is_ok();
        if let Some(module) = files::read_if_present(&kept)?.filter(is_whole) {
            return Ok(module);
        }
        let module = module_file::read(path)?;
        fs::create_dir_all(&compiled)
            .with_context(|| format!("cannot create the folder '{}'", compiled.display()))?;
        interrupt::uninterrupted(|| files::write_atomically(&kept, &module))?;
        Ok(module)
    }
}
