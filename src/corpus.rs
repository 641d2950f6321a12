//! The shaders built into the binary: the default donors, and the inputs of a campaign with no folder.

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
