//! The user's shaders: `roster` finds them, `sources` reads them, and `admission` tries each
//! [`Original`] on the toolchain.

mod admission;
mod original;
mod roster;
mod sources;

pub(crate) use admission::{Check, Corpus, SetAside};
pub(super) use original::Original;
pub(crate) use roster::{AnotherCampaign, Selection, Tree, Unused};
pub(crate) use sources::Reader;
