//! The choices that shape variants.

use crate::shader::Shader;

/// How the next repeated pass is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Goes round a random cycle of passes and their follow-ups.
    #[default]
    Looped,
    /// Takes a random pass, or a follow-up of an earlier one.
    Random,
    /// Takes a random pass.
    Simple,
}

/// How many steps a variant gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Length {
    /// A random number, up to this.
    AtMost(usize),
    /// This many, unless nothing applies any more.
    Exactly(usize),
}

impl Default for Length {
    fn default() -> Self {
        Self::AtMost(2000)
    }
}

/// How to fuzz.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct FuzzOptions {
    /// The modules to take functions from; `None` stands for a small built-in set.
    pub donors: Option<Vec<Shader>>,
    /// How the next repeated pass is chosen.
    pub strategy: Strategy,
    /// Enable every pass, instead of a random half for each seed.
    pub all_passes: bool,
    /// Leave out what WGSL cannot express: integer operands of the other signedness, invented
    /// functions, and flow that is uniform in ways that a compiler cannot see.
    pub wgsl: bool,
    /// Keep to the 88 kinds of step that Khronos' spirv-fuzz can read.
    pub khronos_kinds: bool,
    /// Also add what must not matter: debug information, names, harmless decorations and the like.
    pub dressing: bool,
    /// Enable exactly these passes.
    pub passes: Option<Vec<String>>,
    /// Never enable these passes.
    pub disabled_passes: Vec<String>,
    /// How many steps a variant gets.
    pub length: Length,
    /// Verify the module after every pass, not only at the end.
    pub verify_each_pass: bool,
}
