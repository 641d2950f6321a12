//! The choices that shape variants.

use crate::semantics::features::Features;
use crate::shader::Shader;

const CARRYING: &str = "replace-adds-subs-muls-with-carrying-extended";
/// The passes that bring a feature into a shader which lacks it.
const SOURCES: &[(&str, &str)] = &[
    ("OpIAddCarry", CARRYING),
    ("OpISubBorrow", CARRYING),
    ("OpSMulExtended", CARRYING),
    ("OpUMulExtended", CARRYING),
    ("OpSpecConstantOp", "invent-functions"),
    ("shader-debug-info", "add-shader-debug-info"),
    ("opencl-debug-info", "add-opencl-debug-info"),
    ("lines", "add-lines"),
    ("non-semantic", "add-non-semantic-instructions"),
    ("names", "add-names"),
    ("harmless-decorations", "add-harmless-decorations"),
    ("OpVariable:aliased", "add-harmless-decorations"),
    ("decoration-groups", "group-decorations"),
    ("twin-pointer-types", "add-twin-types"),
    ("entry-points", "add-entry-point"),
];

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

impl FuzzOptions {
    /// Disables the passes that would bring in one of these features.
    pub(crate) fn do_without(&mut self, unwanted: &Features) {
        // Both sets have every part of debug information.
        let lacks_a_part = unwanted.iter().any(|name| name.starts_with("debug-"));
        let is_unwanted = |feature: &str| {
            unwanted.contains(feature) || lacks_a_part && feature.ends_with("-debug-info")
        };
        let sources = SOURCES.iter().filter(|(feature, _)| is_unwanted(feature));
        self.disabled_passes.extend(sources.map(|(_, pass)| (*pass).to_owned()));
    }
}

#[cfg(test)]
mod tests {
    use crate::semantics::features::is_known;

    #[test]
    fn the_sources_name_real_features_and_passes() {
        for &(feature, pass) in super::SOURCES {
            assert!(is_known(feature));
            assert!(crate::passes::list().any(|(name, _)| name == pass));
        }
    }
}
