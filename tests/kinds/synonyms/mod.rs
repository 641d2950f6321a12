//! The steps that create or use synonyms.

mod composites;
mod identities;
mod recomputations;
mod replacements;

/// Values that are not constants.
const VALUES: &str = "%a = OpIAdd %int %int_1 %int_2; %b = OpIAdd %int %int_3 %int_4";
