//! What a module knows of each id.

use rustc_hash::FxHashMap;

use super::{Arena, Id, Inst, types};

#[derive(Clone, Copy, Default)]
pub(super) struct IdData {
    pub def: Option<Inst>,
    /// Heads of the chains in `Module::links`; 0 ends a chain.
    pub uses: u32,
    pub notes: u32,
    pub once_defined: bool,
    /// Appears among the words of an unknown instruction, which may define or use it.
    pub reserved: bool,
    pub shape: types::Shape,
}

#[derive(Clone, Default)]
pub(super) struct IdTable {
    dense: Arena<IdData>,
    /// If present, it takes the ids from [`Self::DENSE_IN_A_SPARSE_TABLE`] on.
    sparse: Option<FxHashMap<Id, IdData>>,
}

impl IdTable {
    const DENSE_IN_A_SPARSE_TABLE: Id = 2048;

    /// For a few ids of a module that may be huge: the cost does not grow with their values.
    pub(super) fn sparse() -> Self {
        Self { dense: Arena::default(), sparse: Some(FxHashMap::default()) }
    }

    pub(super) fn get(&self, id: Id) -> Option<&IdData> {
        self.dense.get(id as usize).or_else(|| self.sparse.as_ref()?.get(&id))
    }

    pub(super) fn entry(&mut self, id: Id) -> &mut IdData {
        if self.dense.len() <= id as usize {
            if let Some(sparse) = &mut self.sparse
                && id >= Self::DENSE_IN_A_SPARSE_TABLE
            {
                return sparse.entry(id).or_default();
            }
            self.dense.resize(id as usize + 1, IdData::default());
        }
        &mut self.dense[id as usize]
    }
}
