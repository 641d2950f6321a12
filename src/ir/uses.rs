//! Who mentions an id. Each id has two chains threaded through the operand pool: its uses, and its
//! notes (names, decorations, entry points and execution modes).

use super::{Handle, Id, Inst, Module, Owner, Section};

/// One id operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Use {
    pub inst: Inst,
    pub index: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Link {
    /// `None` for a literal.
    pub user: Option<Inst>,
    prev: u32,
    next: u32,
}

impl Module {
    /// The operands that read `id`, newest first. Result types are not tracked.
    pub(crate) fn uses(&self, id: Id) -> impl Iterator<Item = Use> + Clone {
        self.chain(self.id_data(id).uses)
    }

    /// The operands of names, decorations, entry points and execution modes that mention `id`.
    pub(crate) fn notes(&self, id: Id) -> impl Iterator<Item = Use> + Clone {
        self.chain(self.id_data(id).notes)
    }

    /// The number of uses and notes, or `limit` if there are more.
    pub(crate) fn mention_count(&self, id: Id, limit: usize) -> usize {
        self.uses(id).chain(self.notes(id)).take(limit).count()
    }

    fn chain(&self, head: u32) -> impl Iterator<Item = Use> + Clone {
        let mut slot = head as usize;
        std::iter::from_fn(move || {
            // Slot 0 is never an operand, so it ends the chain.
            let link = self.links.get(slot)?;
            let inst = link.user?;
            let index = slot - self.insts[inst.index()].start as usize;
            slot = link.next as usize;
            Some(Use { inst, index })
        })
    }

    fn head_mut(&mut self, slot: usize, user: Inst) -> &mut u32 {
        let is_note =
            matches!(self.owner(user), Owner::Section(Section::Preamble | Section::Annotations));
        let data = self.ids.entry(self.words[slot]);
        if is_note { &mut data.notes } else { &mut data.uses }
    }

    pub(super) fn link_use(&mut self, slot: usize, user: Inst) {
        let next = std::mem::replace(self.head_mut(slot, user), slot as u32);
        self.links[slot] = Link { user: Some(user), prev: 0, next };
        if next != 0 {
            self.links[next as usize].prev = slot as u32;
        }
    }

    pub(super) fn unlink_use(&mut self, slot: usize) {
        let Link { user: Some(user), prev, next } = std::mem::take(&mut self.links[slot]) else {
            return;
        };
        match prev {
            0 => *self.head_mut(slot, user) = next,
            _ => self.links[prev as usize].next = next,
        }
        if next != 0 {
            self.links[next as usize].prev = prev;
        }
    }
}
