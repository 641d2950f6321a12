//! The state that a step reads and edits.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::Usage;
use crate::facts::{Facts, Mark};
use crate::ir::{Block, Function, Id, Ids, Inst, MAX_BOUND, Module, Numeric, Op};
use crate::proto::UInt32Pair;

/// No larger type is searched for its zero.
const MAX_ZERO_PARTS: u32 = 1 << 20;

#[derive(Clone)]
pub(crate) struct Context {
    pub module: Module,
    pub facts: Facts,
    pub usage: Arc<Usage>,
    /// The next id for a step whose message lacks one. Only replay has these.
    pub overflow_id: Option<Id>,
}

/// Which constants a search accepts. Uses of an irrelevant one may later be rewritten at will.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relevance {
    Relevant,
    Irrelevant,
}

pub(crate) type IdMap = FxHashMap<Id, Id>;

/// Reads a list of pairs as a map, in which the last pair for a key wins.
pub(crate) fn id_map(pairs: &[UInt32Pair]) -> IdMap {
    pairs.iter().map(|pair| (pair.first, pair.second)).collect()
}

pub(crate) fn seconds(pairs: &[UInt32Pair]) -> impl Iterator<Item = Id> {
    pairs.iter().map(|pair| pair.second)
}

impl Context {
    pub(crate) fn new(module: Module) -> Self {
        let usage = Arc::new(Usage::new(&module));
        Self { module, facts: Facts::default(), usage, overflow_id: None }
    }

    /// Whether the ids are fresh and differ from one another.
    pub(crate) fn are_fresh(&self, ids: &[Id]) -> bool {
        let ascend = |ids: &[Id]| ids.is_sorted_by(|a, b| a < b);
        ids.iter().all(|&id| self.module.is_fresh(id))
            && (ascend(ids) || {
                let mut sorted = Ids::from_slice(ids);
                sorted.sort_unstable();
                ascend(&sorted)
            })
    }

    /// Whether the values of `map`, needed or not, and `others` are fresh and differ.
    pub(crate) fn are_fresh_with(&self, map: &IdMap, others: &[Id]) -> bool {
        self.are_fresh(&map.values().chain(others).copied().collect::<Ids>())
    }

    pub(crate) fn has_overflow_ids(&self, count: usize) -> bool {
        count == 0
            || self.overflow_id.is_some_and(|next| next as usize + count <= MAX_BOUND as usize)
    }

    pub(crate) fn take_overflow_id(&mut self) -> Id {
        let next = self.overflow_id.as_mut().expect("the step checked for overflow ids");
        std::mem::replace(next, *next + 1)
    }

    /// The id that `map` has for `key`, or else an overflow id, which it then has.
    pub(crate) fn map_or_overflow(&mut self, map: &mut IdMap, key: Id) -> Id {
        *map.entry(key).or_insert_with(|| self.take_overflow_id())
    }

    /// A block that steps may edit.
    pub(crate) fn block(&self, label: Id) -> Option<Block> {
        self.module.block(label).filter(|&block| !self.module.is_frozen(self.module.parent(block)))
    }

    /// The block that `id` labels or is defined in, if steps may edit it.
    pub(crate) fn block_around(&self, id: Id) -> Option<Block> {
        self.block(self.module.label(self.module.home_of(id)?))
    }

    /// The definition of `id` and its block, if steps may edit it.
    pub(crate) fn local(&self, id: Id) -> Option<(Inst, Block)> {
        Some((self.module.def(id)?, self.block_around(id)?))
    }

    /// As [`Self::local`], for an instruction that must have this opcode.
    pub(crate) fn local_op(&self, id: Id, op: Op) -> Option<Inst> {
        self.local(id).and(self.module.def_as(id, op))
    }

    /// A function that steps may edit.
    pub(crate) fn function(&self, id: Id) -> Option<Function> {
        self.module.function(id).filter(|&function| !self.module.is_frozen(function))
    }

    pub(crate) fn mark(&mut self, id: Id, mark: Mark) {
        self.facts.mark(&self.module, id, mark);
    }

    pub(crate) fn mark_if(&mut self, condition: bool, id: Id, mark: Mark) {
        if condition {
            self.mark(id, mark);
        }
    }

    pub(crate) fn equate(&mut self, a: Id, b: Id) {
        self.equate_parts((a, &[]), (b, &[]));
    }

    pub(crate) fn equate_parts(&mut self, a: (Id, &[u32]), b: (Id, &[u32])) {
        self.facts.equate(&self.module, a, b);
    }

    pub(crate) fn are_synonyms(&self, a: Id, b: Id) -> bool {
        self.facts.synonyms.are_equal((a, &[]), (b, &[]))
    }

    pub(crate) fn is_dead(&self, block: Block) -> bool {
        self.facts.is_dead(&self.module, block)
    }

    /// Whether an instruction may execute. Most hazards concern only such code.
    pub(crate) fn may_run(&self, inst: Inst) -> bool {
        self.module.block_of(inst).is_some_and(|block| !self.is_dead(block))
    }

    pub(crate) fn is_irrelevant(&self, id: Id) -> bool {
        self.facts.is_irrelevant(&self.module, id)
    }

    pub(crate) fn has_irrelevant_pointee(&self, id: Id) -> bool {
        self.facts.has(id, Mark::IRRELEVANT_POINTEE)
    }

    /// Whether a copy of `id` may stand in for it.
    pub(crate) fn can_make_synonym_of(&self, id: Id) -> bool {
        let module = &self.module;
        module.value_type(id).is_some_and(|ty| match module.op_of(id) {
            // Only image instructions in its own block may consume it.
            Op::SampledImage => false,
            Op::ConstantNull | Op::Undef if module.is_pointer(ty) => false,
            // The uses of an irrelevant id may change one by one, and a copy lacks decorations.
            _ => !self.is_irrelevant(id) && !module.is_decorated(id),
        })
    }

    fn find_declared(&self, op: Op, ty: Id, args: &[u32], relevance: Relevance) -> Option<Id> {
        let wanted = relevance == Relevance::Irrelevant;
        self.module
            .declared(op, ty, args)
            .find(|&id| self.facts.has(id, Mark::IRRELEVANT) == wanted)
    }

    /// The first scalar constant of a type with these bits.
    pub(crate) fn find_scalar(&self, ty: Id, bits: u64, relevance: Relevance) -> Option<Id> {
        match (self.module.numeric(ty)?, bits) {
            (Numeric::BOOL, 0) => self.find_declared(Op::ConstantFalse, ty, &[], relevance),
            (Numeric::BOOL, _) => self.find_declared(Op::ConstantTrue, ty, &[], relevance),
            (number, _) => self.find_declared(Op::Constant, ty, &number.encode(bits), relevance),
        }
    }

    pub(crate) fn find_number(&self, numeric: Numeric, bits: u64) -> Option<Id> {
        self.find_scalar(self.module.find_numeric(numeric)?, bits, Relevance::Relevant)
    }

    /// The relevant scalar or vector constant with these bits in every lane.
    pub(crate) fn find_splat(&self, ty: Id, bits: u64) -> Option<Id> {
        let lane = self.find_scalar(self.module.lane_type(ty), bits, Relevance::Relevant)?;
        match self.module.numeric(ty)?.lanes {
            1 => Some(lane),
            lanes => {
                self.find_composite(ty, &Ids::from_elem(lane, lanes as usize), Relevance::Relevant)
            }
        }
    }

    pub(crate) fn find_bool(&self, value: bool, relevance: Relevance) -> Option<Id> {
        self.find_scalar(self.module.find_numeric(Numeric::BOOL)?, value.into(), relevance)
    }

    pub(crate) fn find_composite(
        &self,
        ty: Id,
        members: &[Id],
        relevance: Relevance,
    ) -> Option<Id> {
        self.find_declared(Op::ConstantComposite, ty, members, relevance)
    }

    /// The zero of a type. A composite must be made of the zeros that this finds for its members.
    pub(crate) fn find_zero(&self, ty: Id, relevance: Relevance) -> Option<Id> {
        self.zeros(ty)[relevance as usize]
    }

    /// The relevant and the irrelevant zero, found together to visit each member type once.
    fn zeros(&self, ty: Id) -> [Option<Id>; 2] {
        let module = &self.module;
        let both = [Relevance::Relevant, Relevance::Irrelevant];
        let count = match module.member_count(ty) {
            _ if !module.can_create_constant(ty) || module.part_count(ty) > MAX_ZERO_PARTS => {
                return [None; 2];
            }
            None => return both.map(|relevance| self.find_scalar(ty, 0, relevance)),
            Some(count) => count,
        };
        let (mut relevant, mut irrelevant) = (Ids::new(), Ids::new());
        let (mut member_type, mut member_zeros) = (0, [None; 2]);
        for member in (0..count).filter_map(|index| module.element_type(ty, index)) {
            if member != member_type {
                (member_type, member_zeros) = (member, self.zeros(member));
            }
            // An irrelevant composite makes do with a relevant member. No composite has the member 0.
            let [plain, free] = member_zeros;
            relevant.push(plain.unwrap_or(0));
            irrelevant.push(free.or(plain).unwrap_or(0));
        }
        [
            self.find_composite(ty, &relevant, Relevance::Relevant),
            self.find_composite(ty, &irrelevant, Relevance::Irrelevant),
        ]
    }
}
