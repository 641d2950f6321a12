//! The digest that names things.

use sha2::{Digest as _, Sha256};

/// The same in every release, as it ends up in the names of files.
pub(super) fn digest(bytes: impl AsRef<[u8]>) -> u32 {
    let hash = Sha256::digest(bytes);
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}
