//! Random choices of steps.

/// The name of each pass, and whether it is a final one.
pub(crate) fn list() -> impl Iterator<Item = (&'static str, bool)> {
    std::iter::empty()
}
