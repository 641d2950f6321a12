//! The difference between two modules, for people to read.

use std::time::Duration;

use super::Module;

/// A unified diff of the disassemblies. Ids keep their numbers, so only real changes show.
pub(crate) fn unified(original: &Module, variant: &Module) -> String {
    let (before, after) = (original.disassemble(), variant.disassemble());
    // Most lines hold an id and so are unique, which suits the patience algorithm.
    // Past the time limit the diff is still right, only longer.
    similar::TextDiff::configure()
        .algorithm(similar::Algorithm::Patience)
        .timeout(Duration::from_secs(5))
        .diff_lines(&before, &after)
        .unified_diff()
        .header("original", "variant")
        .to_string()
}
