//! The search for bugs: from a folder of shaders to minimal, deduplicated reports.
//!
//! A campaign's folder holds the truth in `state/`. Everything else in it is rendered from that, so
//! resuming and merging have only the state to deal with.

mod compiler;
mod evidence;
mod folder;
mod groups;
mod originals;
mod reduce;
mod report;
mod schedule;
mod search;
mod signature;
#[cfg(test)]
mod signature_tests;
mod state;
mod target;

pub(crate) use compiler::Compiler;
pub(crate) use folder::Folder;
pub(crate) use groups::Known;
pub(crate) use originals::{Source, admit};
pub(crate) use report::{Report, publish};
pub(crate) use schedule::Limits;
pub(crate) use search::{Event, Search};
pub(crate) use state::{Plan, Shard};
pub(crate) use target::{Driver, Target};

use sha2::{Digest as _, Sha256};

/// The same in every release, as it ends up in the names of files.
fn digest(bytes: impl AsRef<[u8]>) -> u32 {
    let hash = Sha256::digest(bytes);
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}
