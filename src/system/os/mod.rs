//! What differs between operating systems. Both files define the same names, and no other code
//! asks which system it runs on.
//!
//! A *group* is a child with all that it starts: a process group on Unix, and a job object on Windows.
//! It is known by the id of that child.

mod memory;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;

use std::fs::File;

pub(crate) use memory::{keep_freed_memory, resident_bytes};
#[cfg(unix)]
pub(crate) use unix::*;
#[cfg(windows)]
pub(crate) use windows::*;

/// One end of a two-way connection between a process and its child.
pub(crate) struct Link {
    pub reader: File,
    pub writer: File,
}
