//! Doubly linked lists over handles, with a constant-time "comes before".

use super::{Arena, Handle};

/// The distance between neighbours after renumbering.
const SPACING: u64 = 1 << 32;
/// The most that one insertion takes of a gap, so that a run of them does not halve it away.
const STRIDE: u64 = 1 << 20;
const MIDDLE: u64 = 1 << 62;

#[derive(Clone, Copy)]
pub(super) struct Ends<T> {
    pub first: Option<T>,
    pub last: Option<T>,
}

impl<T> Default for Ends<T> {
    fn default() -> Self {
        Self { first: None, last: None }
    }
}

#[derive(Clone, Copy)]
struct Node<T> {
    prev: Option<T>,
    next: Option<T>,
    key: u64,
}

/// The links of any number of lists; each list's [`Ends`] are kept by its owner.
#[derive(Clone)]
pub(super) struct Order<T: Copy> {
    nodes: Arena<Node<T>>,
}

impl<T: Copy> Default for Order<T> {
    fn default() -> Self {
        Self { nodes: Arena::default() }
    }
}

impl<T: Handle> Order<T> {
    pub fn add(&mut self) -> T {
        self.nodes.push(Node { prev: None, next: None, key: 0 });
        T::new(self.nodes.len() - 1)
    }

    pub fn next(&self, item: T) -> Option<T> {
        self.nodes[item.index()].next
    }

    pub fn prev(&self, item: T) -> Option<T> {
        self.nodes[item.index()].prev
    }

    /// Keys ascend along a list.
    pub fn key(&self, item: T) -> u64 {
        self.nodes[item.index()].key
    }

    pub fn walk(&self, first: Option<T>) -> impl Iterator<Item = T> + Clone {
        std::iter::successors(first, |&item| self.next(item))
    }

    /// Puts `item` before `next`, or last.
    pub fn link(&mut self, ends: &mut Ends<T>, item: T, next: Option<T>) {
        let prev = next.map_or(ends.last, |next| self.prev(next));
        let key = match (prev.map(|p| self.key(p)), next.map(|n| self.key(n))) {
            (None, None) => Some(MIDDLE),
            (Some(low), None) => low.checked_add(SPACING),
            (None, Some(high)) => high.checked_sub(SPACING),
            (Some(low), Some(high)) => (high - low > 1).then(|| low + STRIDE.min((high - low) / 2)),
        };
        self.nodes[item.index()] = Node { prev, next, key: key.unwrap_or(0) };
        *prev.map_or(&mut ends.first, |p| &mut self.nodes[p.index()].next) = Some(item);
        *next.map_or(&mut ends.last, |n| &mut self.nodes[n.index()].prev) = Some(item);
        if key.is_none() {
            self.renumber(ends.first);
        }
    }

    pub fn unlink(&mut self, ends: &mut Ends<T>, item: T) {
        let node = &mut self.nodes[item.index()];
        let (prev, next) = (node.prev.take(), node.next.take());
        *prev.map_or(&mut ends.first, |p| &mut self.nodes[p.index()].next) = next;
        *next.map_or(&mut ends.last, |n| &mut self.nodes[n.index()].prev) = prev;
    }

    fn renumber(&mut self, mut at: Option<T>) {
        let mut key = MIDDLE;
        while let Some(item) = at {
            self.nodes[item.index()].key = key;
            key += SPACING;
            at = self.next(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::Inst;

    #[test]
    fn keys_ascend_after_a_gap_runs_out() {
        let (mut order, mut ends) = (Order::<Inst>::default(), Ends::default());
        let (first, mut second) = (order.add(), order.add());
        order.link(&mut ends, first, None);
        order.link(&mut ends, second, None);
        for _ in 0..200 {
            let item = order.add();
            order.link(&mut ends, item, Some(second));
            second = item;
        }
        let keys: Vec<u64> = order.walk(ends.first).map(|item| order.key(item)).collect();
        assert_eq!(keys.len(), 202);
        assert!(keys.is_sorted_by(|a, b| a < b));
    }
}
