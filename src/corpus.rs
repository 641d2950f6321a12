//! The shaders that are built into the binary: all of `fuzz_corpus/`.

use crate::shader::Shader;

/// A shader of the built-in [`corpus`].
#[derive(Clone)]
#[non_exhaustive]
pub struct CorpusShader {
    /// The stem of its files in the package's `fuzz_corpus/`, which has its source too.
    pub name: &'static str,
    /// The module, with its facts.
    pub shader: Shader,
}

/// Small compute and fragment shaders that are valid for Vulkan and have no undefined behaviour.
/// A later release may have others.
pub fn corpus() -> Vec<CorpusShader> {
    let load = |embedded: &Embedded| {
        let mut shader = Shader::load(embedded.module).expect("the corpus is valid");
        shader.add_facts(&serde_json::from_str(embedded.facts).expect("its facts are JSON"));
        CorpusShader { name: embedded.name, shader }
    };
    core().map(load).collect()
}

pub(crate) struct Embedded {
    pub name: &'static str,
    pub module: &'static [u8],
    /// The contents of its `.facts` file.
    pub facts: &'static str,
}

/// In the order of their names.
const ALL: &[Embedded] = include!(concat!(env!("OUT_DIR"), "/corpus.rs"));
/// A stored campaign has a digest of these, so they must stay as they are.
const CORE: [&str; 10] = [
    "collatz_steps",
    "crc_bits",
    "escape_fixed.opt",
    "insertion_sort",
    "matrix_chain",
    "maze_walk.opt",
    "particles",
    "stack_machine",
    "texture_blur",
    "voronoi_cells.opt",
];

/// The default donors, which a campaign with no folder also tries before it starts.
pub(crate) fn core() -> impl Iterator<Item = &'static Embedded> {
    ALL.iter().filter(|shader| CORE.contains(&shader.name))
}

/// Such a campaign draws on these too. To try them all first would hold up every start.
pub(crate) fn others() -> impl Iterator<Item = &'static Embedded> {
    ALL.iter().filter(|shader| !CORE.contains(&shader.name))
}
