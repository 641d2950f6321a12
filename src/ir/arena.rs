//! A vector whose clones have room to grow.

use std::ops::{Deref, DerefMut};

/// Every run starts from a clone and adds to it at once, which would copy a plain vector again.
pub(super) struct Arena<T>(Vec<T>);

impl<T> Default for Arena<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> Clone for Arena<T> {
    fn clone(&self) -> Self {
        let mut items = Vec::with_capacity(self.len() + (self.len() / 2).max(4096));
        items.extend_from_slice(self);
        Self(items)
    }
}

impl<T> Deref for Arena<T> {
    type Target = Vec<T>;

    fn deref(&self) -> &Vec<T> {
        &self.0
    }
}

impl<T> DerefMut for Arena<T> {
    fn deref_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}
