//! Deducing that composites are equal when all their members are.
//!
//! Comparing pairs would be quadratic. Instead each composite is filed under the classes of its
//! members, and filed again only when one of those changes.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::synonyms::{Part, Synonyms};
use crate::ir::{Ids, Module};

impl Synonyms {
    /// Classes with more than `size_limit` members give no evidence.
    pub(crate) fn close(&mut self, module: &Module, size_limit: u32) {
        if !self.merged_since_closure {
            return;
        }
        let mut postponed = Vec::new();
        while let Some(composite) = self.changed.pop() {
            self.data_mut(composite).is_changed = false;
            let Some((classes, largest)) = self.member_classes(module, composite) else { continue };
            if largest > size_limit as usize {
                postponed.push(composite);
                continue;
            }
            let key = FxBuildHasher.hash_one((self.ty(composite), &classes));
            let is_twin = |&other: &Part| {
                other != composite
                    && self.ty(other) == self.ty(composite)
                    && self
                        .member_classes(module, other)
                        .is_some_and(|(theirs, _)| theirs == classes)
            };
            let twin =
                self.by_members.get(&key).and_then(|filed| filed.iter().copied().find(is_twin));
            self.by_members.entry(key).or_default().push(composite);
            if let Some(twin) = twin {
                self.merge(module, composite, twin);
            }
        }
        postponed.into_iter().for_each(|composite| self.mark_changed(composite));
        self.merged_since_closure = false;
    }

    /// The class of every member, and the size of the largest, if all are known.
    fn member_classes(&self, module: &Module, composite: Part) -> Option<(Ids, usize)> {
        module.def(self.object(composite))?;
        let (mut classes, mut largest) = (Ids::new(), 0);
        for index in 0..module.member_count(self.ty(composite))? {
            let member = self.find_member(composite, index)?;
            classes.push(self.data(member).class?);
            largest = largest.max(self.class(member)?.members.len());
        }
        Some((classes, largest))
    }
}
