//! The digest that names things.

use std::fs::File;
use std::io::{self, BufRead as _, BufReader};
use std::path::Path;

use sha2::{Digest as _, Sha256};

/// The same in every release, as it ends up in the names of files.
pub(crate) fn digest(bytes: impl AsRef<[u8]>) -> u32 {
    start(&Sha256::digest(bytes))
}

/// Unlike [`digest`], nobody can make up other bytes that have it.
pub(crate) fn long_digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A compiler with its debug information may be too large to read at once.
pub(crate) fn digest_of_file(path: &Path) -> io::Result<u32> {
    let mut hasher = Sha256::new();
    let mut file = BufReader::with_capacity(1 << 20, File::open(path)?);
    while let length @ 1.. = file.fill_buf()?.len() {
        hasher.update(file.buffer());
        file.consume(length);
    }
    Ok(start(&hasher.finalize()))
}

fn start(hash: &[u8]) -> u32 {
    u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]])
}
