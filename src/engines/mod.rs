//! What the product does with modules and sequences, in memory.

pub(crate) mod check;
pub(crate) mod explain;
pub(crate) mod force_red;
pub(crate) mod framing;
pub(crate) mod fuzz;
pub(crate) mod generate;
pub(crate) mod interpret;
pub(crate) mod mutate;
pub(crate) mod reduce;
pub(crate) mod replay;
pub(crate) mod shrink;
pub(crate) mod trigger;
pub(crate) mod verdicts;
