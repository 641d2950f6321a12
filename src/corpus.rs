//! The shaders built into the binary: the default donors, and the inputs of a campaign with no folder.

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
    EMBEDDED.iter().map(load).collect()
}

pub(crate) struct Embedded {
    pub name: &'static str,
    pub module: &'static [u8],
    /// The contents of its `.facts` file.
    pub facts: &'static str,
}

macro_rules! embed {
    ($($name:literal)*) => {
        &[$(Embedded {
            name: $name,
            module: include_bytes!(concat!("../fuzz_corpus/", $name, ".spv")),
            facts: include_str!(concat!("../fuzz_corpus/", $name, ".facts")),
        }),*]
    };
}

pub(crate) const EMBEDDED: &[Embedded] = embed!(
    "collatz_steps" "crc_bits" "escape_fixed.opt" "insertion_sort" "matrix_chain" "maze_walk.opt"
    "particles" "stack_machine" "texture_blur" "voronoi_cells.opt"
);
