//! Adding, changing, moving and removing instructions.

use super::grammar::{self, Kinds};
use super::opcodes::{is_branch, is_merge, is_terminator};
use super::order::Ends;
use super::{Block, Handle, Id, Ids, Inst, InstData, Module, Op, Owner, Section, Use};

/// Where an instruction goes.
#[derive(Clone, Copy)]
pub(crate) enum At {
    /// Ahead of the instruction and of its line information.
    Before(Inst),
    After(Inst),
    End(Owner),
}

impl From<Inst> for At {
    fn from(inst: Inst) -> Self {
        Self::Before(inst)
    }
}

impl From<Block> for At {
    fn from(block: Block) -> Self {
        Self::End(Owner::Block(block))
    }
}

impl From<Section> for At {
    fn from(section: Section) -> Self {
        Self::End(Owner::Section(section))
    }
}

impl Module {
    /// Adds an instruction and raises the bound for its id. `ty` and `id` are 0 if it has none.
    pub(crate) fn insert(
        &mut self,
        at: impl Into<At>,
        op: Op,
        ty: Id,
        id: Id,
        args: &[u32],
    ) -> Inst {
        let (owner, next) = self.resolve(at.into());
        let kinds = self.operand_kinds(op, args).unwrap_or_default();
        let inst = self.create(owner, op, [ty, id], args, &kinds);
        self.link(inst, owner, next);
        inst
    }

    /// Adds an instruction without a result.
    pub(crate) fn emit(&mut self, at: impl Into<At>, op: Op, args: &[u32]) -> Inst {
        self.insert(at, op, 0, 0, args)
    }

    /// Puts a line or a debug scope directly before an instruction, with which it then travels.
    pub(crate) fn attach(&mut self, to: Inst, op: Op, result: [Id; 2], args: &[u32]) {
        let kinds = self.operand_kinds(op, args).unwrap_or_default();
        let line = self.create(Owner::Attached, op, result, args, &kinds);
        self.insts[line.index()].line = self.insts[to.index()].line.replace(line);
    }

    /// Adds a type, constant or variable at the end of the globals.
    pub(crate) fn declare(&mut self, op: Op, ty: Id, id: Id, args: &[u32]) -> Inst {
        self.insert(Section::Globals, op, ty, id, args)
    }

    /// Adds a copy of `inst` with the result `id`, passing each id operand through `rename`.
    pub(crate) fn copy(
        &mut self,
        at: impl Into<At>,
        inst: Inst,
        id: Id,
        rename: impl Fn(Id) -> Id,
    ) -> Inst {
        let args = self.renamed_args(inst, rename);
        self.insert(at, self.op(inst), self.ty(inst), id, &args)
    }

    pub(crate) fn renamed_args(&self, inst: Inst, rename: impl Fn(Id) -> Id) -> Ids {
        let mut args = Ids::from_slice(self.args(inst));
        self.id_args(inst).for_each(|(index, id)| args[index] = rename(id));
        args
    }

    /// Puts another operation in the place of `inst`, keeping its result and line information.
    pub(crate) fn replace(&mut self, inst: Inst, op: Op, args: &[u32]) -> Inst {
        let InstData { ty, id, .. } = self.insts[inst.index()];
        // Debug instructions may not precede a phi.
        let line = if op == Op::Phi { None } else { self.insts[inst.index()].line.take() };
        let new = self.insert(At::After(inst), op, ty, id, args);
        self.remove(inst);
        self.insts[new.index()].line = line;
        new
    }

    /// Removes an instruction and its line information. Names and decorations stay.
    pub(crate) fn remove(&mut self, inst: Inst) {
        self.unlink(inst);
        self.destroy(inst);
    }

    pub(crate) fn move_to(&mut self, inst: Inst, at: impl Into<At>) {
        let at = at.into();
        if !matches!(at, At::Before(anchor) | At::After(anchor) if anchor == inst) {
            self.unlink(inst);
            let (owner, next) = self.resolve(at);
            self.link(inst, owner, next);
        }
    }

    /// Exchanges two instructions of one list.
    pub(crate) fn swap(&mut self, a: Inst, b: Inst) {
        let (early, late) = if self.position(a) < self.position(b) { (a, b) } else { (b, a) };
        let after_late = self.next(late).map_or(At::End(self.owner(late)), At::Before);
        self.move_to(late, early);
        self.move_to(early, after_late);
    }

    /// Overwrites one operand word, which stays an id or a literal.
    pub(crate) fn set_arg(&mut self, inst: Inst, index: usize, word: u32) {
        let slot = self.slots(inst).start + index;
        if !self.is_id_arg(inst, index) {
            self.words[slot] = word;
            return;
        }
        let op = self.op(inst);
        if is_merge(op) || op == Op::Branch || (is_branch(op) && index > 0) {
            self.forget_flow_of(inst);
        }
        self.unlink_use(slot);
        self.words[slot] = word;
        self.link_use(slot, inst);
    }

    pub(crate) fn set_args(&mut self, inst: Inst, args: &[u32]) {
        let op = self.op(inst);
        let moves_edges = |(index, id)| args.get(index) != Some(&id);
        if (is_branch(op) || is_merge(op)) && self.id_args(inst).any(moves_edges) {
            self.forget_flow_of(inst);
        }
        let kinds = self.operand_kinds(op, args).unwrap_or_default();
        // A phi or an interface can grow many times, so it gets spare room and keeps its first links.
        let fits = args.len() <= usize::from(self.insts[inst.index()].room);
        let same =
            self.args(inst).iter().zip(args).take_while(|(old, new)| fits && old == new).count();
        self.slots(inst).skip(same).for_each(|slot| self.unlink_use(slot));
        if !fits {
            self.allocate_args(inst, args.len() + args.len() / 2);
        }
        self.store_args(inst, same, args, &kinds);
    }

    pub(crate) fn push_args(&mut self, inst: Inst, more: &[u32]) {
        let mut args = Ids::from_slice(self.args(inst));
        args.extend_from_slice(more);
        self.set_args(inst, &args);
    }

    /// Gives an instruction another result id. Uses, names and decorations keep the old one.
    pub(crate) fn set_id(&mut self, inst: Inst, id: Id) {
        self.undefine(inst);
        self.insts[inst.index()].id = id;
        self.define(inst);
    }

    pub(crate) fn set_type(&mut self, inst: Inst, ty: Id) {
        self.insts[inst.index()].ty = ty;
    }

    /// Points the uses of `old` that `filter` accepts at `new`.
    pub(crate) fn replace_uses(&mut self, old: Id, new: Id, filter: impl Fn(&Self, Use) -> bool) {
        let uses: smallvec::SmallVec<[Use; 8]> =
            self.uses(old).filter(|&used| filter(self, used)).collect();
        for used in uses {
            self.set_arg(used.inst, used.index, new);
        }
    }

    pub(crate) fn raise_bound(&mut self, id: Id) {
        self.bound = self.bound.max(id + 1);
    }

    fn resolve(&self, at: At) -> (Owner, Option<Inst>) {
        match at {
            At::Before(inst) => (self.owner(inst), Some(inst)),
            At::After(inst) => (self.owner(inst), self.next(inst)),
            At::End(owner) => (owner, None),
        }
    }

    /// Allocates and indexes an instruction, which is not yet in its owner's list.
    pub(super) fn create(
        &mut self,
        owner: Owner,
        op: Op,
        [ty, id]: [Id; 2],
        args: &[u32],
        kinds: &Kinds,
    ) -> Inst {
        let inst = self.inst_order.add();
        let (start, len, room, unknown, line) = (0, 0, 0, false, None);
        self.insts.push(InstData { op, ty, id, start, len, room, unknown, owner, line });
        self.allocate_args(inst, args.len());
        self.store_args(inst, 0, args, kinds);
        self.define(inst);
        if owner == Owner::Section(Section::Globals) && id != 0 {
            if op.is_type() {
                self.measure_type(inst);
            }
            if op.is_type() || op.is_constant() || op == Op::Undef {
                self.index_declaration(inst);
            }
        }
        inst
    }

    fn allocate_args(&mut self, inst: Inst, room: usize) {
        let (start, room) = (self.words.len().max(1), room.min(u16::MAX.into()));
        self.words.resize(start + room, 0);
        self.links.resize(start + room, Default::default());
        let data = &mut self.insts[inst.index()];
        (data.start, data.room) = (start as u32, room as u16);
    }

    /// Writes and links the operands from `first` on.
    fn store_args(&mut self, inst: Inst, first: usize, args: &[u32], kinds: &Kinds) {
        let data = &mut self.insts[inst.index()];
        data.len = args.len() as u16;
        let start = data.start as usize;
        for (offset, &word) in args.iter().enumerate().skip(first) {
            self.words[start + offset] = word;
            if kinds.get(offset).is_some_and(|&kind| grammar::is_id(kind)) {
                self.link_use(start + offset, inst);
            }
        }
    }

    fn define(&mut self, inst: Inst) {
        let id = self.id(inst);
        if id != 0 {
            self.raise_bound(id);
            let data = self.ids.entry(id);
            (data.def, data.once_defined) = (Some(inst), true);
        }
    }

    fn undefine(&mut self, inst: Inst) {
        let id = self.id(inst);
        if self.def(id) == Some(inst) {
            self.ids.entry(id).def = None;
        }
    }

    pub(super) fn destroy(&mut self, inst: Inst) {
        let mut next = Some(inst);
        while let Some(inst) = next {
            self.slots(inst).for_each(|slot| self.unlink_use(slot));
            self.undefine(inst);
            self.insts[inst.index()].owner = Owner::Removed;
            next = self.insts[inst.index()].line.take();
        }
    }

    fn with_list(
        &mut self,
        owner: Owner,
        edit: impl FnOnce(&mut super::Order<Inst>, &mut Ends<Inst>),
    ) {
        let ends = match owner {
            Owner::Section(section) => &mut self.sections[section as usize],
            Owner::Header(function) => &mut self.functions[function.index()].header,
            Owner::Footer(function) => &mut self.functions[function.index()].footer,
            Owner::Block(block) => &mut self.blocks[block.index()].insts,
            Owner::Removed | Owner::Attached => return,
        };
        edit(&mut self.inst_order, ends);
    }

    pub(super) fn link(&mut self, inst: Inst, owner: Owner, next: Option<Inst>) {
        self.insts[inst.index()].owner = owner;
        self.with_list(owner, |order, ends| order.link(ends, inst, next));
        self.count_in_block(inst, 1);
        // Nothing may stand between a merge instruction and its branch.
        if let Some(next) = next.filter(|_| is_merge(self.op(inst)))
            && let Some(line) = self.insts[next.index()].line.take()
            && let Some(replaced) = self.insts[inst.index()].line.replace(line)
        {
            self.destroy(replaced);
        }
    }

    fn unlink(&mut self, inst: Inst) {
        self.count_in_block(inst, -1);
        self.with_list(self.owner(inst), |order, ends| order.unlink(ends, inst));
    }

    fn count_in_block(&mut self, inst: Inst, change: i32) {
        let Some(block) = self.block_of(inst) else { return };
        let (op, function) = (self.op(inst), self.parent(block));
        let data = &mut self.functions[function.index()];
        data.size = data.size.wrapping_add_signed(change);
        if is_terminator(op) || is_merge(op) {
            data.flow.take();
        }
    }

    fn forget_flow_of(&mut self, inst: Inst) {
        if let Some(function) = self.function_of(inst) {
            self.functions[function.index()].flow.take();
        }
    }
}
