//! Reading instructions, blocks and functions.

use super::id_table::IdData;
use super::opcodes::{is_branch, is_merge, is_variable};
use super::{
    Block, Blocks, Function, Handle, Id, Inst, MAX_BOUND, Module, Op, Owner, Section, Use,
};

/// Instructions.
impl Module {
    pub(crate) fn op(&self, inst: Inst) -> Op {
        self.insts[inst.index()].op
    }

    /// The result id, or 0.
    pub(crate) fn id(&self, inst: Inst) -> Id {
        self.insts[inst.index()].id
    }

    /// The result type, or 0.
    pub(crate) fn ty(&self, inst: Inst) -> Id {
        self.insts[inst.index()].ty
    }

    /// The words after the result type and result id.
    pub(crate) fn args(&self, inst: Inst) -> &[u32] {
        &self.words[self.slots(inst)]
    }

    /// One of [`Self::args`], or 0 past the end.
    pub(crate) fn arg(&self, inst: Inst, index: usize) -> u32 {
        self.args(inst).get(index).copied().unwrap_or(0)
    }

    pub(crate) fn is_id_arg(&self, inst: Inst, index: usize) -> bool {
        self.links[self.slots(inst)].get(index).is_some_and(|link| link.user.is_some())
    }

    /// The operands that are ids, with their positions.
    pub(crate) fn id_args(&self, inst: Inst) -> impl Iterator<Item = (usize, Id)> + Clone {
        let words = self.args(inst).iter().zip(&self.links[self.slots(inst)]).enumerate();
        words.filter(|(_, (_, link))| link.user.is_some()).map(|(index, (&id, _))| (index, id))
    }

    pub(super) fn slots(&self, inst: Inst) -> std::ops::Range<usize> {
        let data = &self.insts[inst.index()];
        data.start as usize..data.start as usize + usize::from(data.len)
    }

    pub(crate) fn owner(&self, inst: Inst) -> Owner {
        self.insts[inst.index()].owner
    }

    pub(crate) fn is_unknown(&self, inst: Inst) -> bool {
        self.insts[inst.index()].unknown
    }

    pub(crate) fn block_of(&self, inst: Inst) -> Option<Block> {
        match self.owner(inst) {
            Owner::Block(block) => Some(block),
            _ => None,
        }
    }

    /// The function of a parameter, an OpFunction or anything in a block.
    pub(crate) fn function_of(&self, inst: Inst) -> Option<Function> {
        match self.owner(inst) {
            Owner::Block(block) => Some(self.parent(block)),
            Owner::Header(function) => Some(function),
            _ => None,
        }
    }

    pub(crate) fn next(&self, inst: Inst) -> Option<Inst> {
        self.inst_order.next(inst)
    }

    /// For the first instruction of a block, this is the label.
    pub(crate) fn prev(&self, inst: Inst) -> Option<Inst> {
        self.inst_order.prev(inst)
    }

    /// `inst` and all that follows it in its list.
    pub(crate) fn onwards(&self, inst: Inst) -> impl Iterator<Item = Inst> + Clone {
        self.inst_order.walk(Some(inst))
    }

    /// Ascends along a block or section.
    pub(crate) fn position(&self, inst: Inst) -> u64 {
        self.inst_order.key(inst)
    }

    pub(crate) fn section(&self, section: Section) -> impl Iterator<Item = Inst> + Clone {
        self.inst_order.walk(self.sections[section as usize].first)
    }

    /// The number of instructions ever created; later ones get higher handles.
    pub(crate) fn inst_count(&self) -> usize {
        self.insts.len()
    }
}

/// Ids.
impl Module {
    pub(super) fn id_data(&self, id: Id) -> IdData {
        self.ids.get(id).copied().unwrap_or_default()
    }

    pub(crate) fn bound(&self) -> u32 {
        self.bound
    }

    pub(crate) fn def(&self, id: Id) -> Option<Inst> {
        self.ids.get(id)?.def
    }

    /// The definition of `id`, if it has this opcode.
    pub(crate) fn def_as(&self, id: Id, op: Op) -> Option<Inst> {
        self.def(id).filter(|&inst| self.op(inst) == op)
    }

    pub(crate) fn op_of(&self, id: Id) -> Op {
        self.def(id).map_or(Op::Nop, |inst| self.op(inst))
    }

    pub(crate) fn type_of(&self, id: Id) -> Id {
        self.def(id).map_or(0, |inst| self.ty(inst))
    }

    pub(crate) fn args_of(&self, id: Id) -> &[u32] {
        self.def(id).map_or(&[], |inst| self.args(inst))
    }

    pub(crate) fn arg_of(&self, id: Id, index: usize) -> u32 {
        self.def(id).map_or(0, |inst| self.arg(inst, index))
    }

    /// The type of `id` if an instruction can take it as a value, which rules out functions, labels,
    /// types and void results.
    pub(crate) fn value_type(&self, id: Id) -> Option<Id> {
        let inst = self.def(id).filter(|&inst| self.op(inst) != Op::Function)?;
        Some(self.ty(inst)).filter(|&ty| ty != 0 && !self.is_void(ty))
    }

    /// The block that defines `id`, or that it labels.
    pub(crate) fn home_of(&self, id: Id) -> Option<Block> {
        self.block_of(self.def(id)?)
    }

    /// Whether a new instruction may have this result id.
    pub(crate) fn is_fresh(&self, id: Id) -> bool {
        (1..MAX_BOUND).contains(&id) && self.def(id).is_none() && !self.is_reserved(id)
    }

    /// Fresh, and never defined before, so that no fact is about it.
    pub(crate) fn is_unused(&self, id: Id) -> bool {
        self.is_fresh(id) && !self.id_data(id).once_defined
    }

    /// An instruction that we cannot decode may define or use it.
    pub(crate) fn is_reserved(&self, id: Id) -> bool {
        self.id_data(id).reserved
    }
}

/// Blocks.
impl Module {
    /// The block that `label` labels.
    pub(crate) fn block(&self, label: Id) -> Option<Block> {
        self.block_of(self.def_as(label, Op::Label)?)
    }

    pub(crate) fn label(&self, block: Block) -> Id {
        self.blocks[block.index()].label
    }

    pub(crate) fn parent(&self, block: Block) -> Function {
        self.blocks[block.index()].function
    }

    /// The instructions of a block, without its label.
    pub(crate) fn insts(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.inst_order.walk(self.blocks[block.index()].insts.first.and_then(|l| self.next(l)))
    }

    pub(crate) fn first(&self, block: Block) -> Inst {
        self.insts(block).next().unwrap_or_else(|| self.terminator(block))
    }

    pub(crate) fn terminator(&self, block: Block) -> Inst {
        self.blocks[block.index()].insts.last.expect("a block has at least its label")
    }

    pub(crate) fn terminator_op(&self, block: Block) -> Op {
        self.op(self.terminator(block))
    }

    pub(crate) fn phis(&self, block: Block) -> impl Iterator<Item = Inst> + Clone {
        self.insts(block).take_while(|&inst| self.op(inst) == Op::Phi)
    }

    /// The value that a phi takes from the block labelled `parent`.
    pub(crate) fn phi_value(&self, phi: Inst, parent: Id) -> Option<Id> {
        self.args(phi).chunks_exact(2).find(|pair| pair[1] == parent).map(|pair| pair[0])
    }

    /// The first instruction after the phis and variables.
    pub(crate) fn body_start(&self, block: Block) -> Inst {
        let declares = |inst| self.op(inst) == Op::Phi || is_variable(self.op(inst));
        // The old debug sets may put their instructions between declarations.
        let head = self.insts(block).take_while(|&inst| declares(inst) || self.is_debug_info(inst));
        let last = head.filter(|&inst| declares(inst)).last();
        last.and_then(|last| self.next(last)).unwrap_or_else(|| self.first(block))
    }

    /// The merge instruction, or else the terminator: the last place where code can go.
    pub(crate) fn body_end(&self, block: Block) -> Inst {
        self.merge_inst(block).unwrap_or_else(|| self.terminator(block))
    }

    pub(crate) fn merge_inst(&self, block: Block) -> Option<Inst> {
        self.prev(self.terminator(block)).filter(|&inst| is_merge(self.op(inst)))
    }

    pub(crate) fn loop_merge(&self, block: Block) -> Option<Inst> {
        self.merge_inst(block).filter(|&inst| self.op(inst) == Op::LoopMerge)
    }

    pub(crate) fn is_loop_header(&self, block: Block) -> bool {
        self.loop_merge(block).is_some()
    }

    /// The block labelled by an operand, such as the merge block of a merge instruction.
    pub(crate) fn target(&self, inst: Inst, index: usize) -> Option<Block> {
        self.block(self.arg(inst, index))
    }

    /// Where a block that ends in OpBranch goes.
    pub(crate) fn branch_target(&self, block: Block) -> Option<Block> {
        let terminator = self.terminator(block);
        self.target(terminator, 0).filter(|_| self.op(terminator) == Op::Branch)
    }

    /// One for each label operand of the terminator.
    pub(crate) fn successors(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        let terminator = self.terminator(block);
        let op = self.op(terminator);
        let (args, links) = (self.args(terminator), &self.links[self.slots(terminator)]);
        let first = if is_branch(op) { usize::from(op != Op::Branch) } else { args.len() };
        (first..args.len()).filter_map(|at| links[at].user.and_then(|_| self.block(args[at])))
    }

    /// The source of each edge into a block, in no particular order.
    pub(crate) fn incoming(&self, block: Block) -> impl Iterator<Item = Block> + Clone {
        let branches = self.uses(self.label(block)).filter(|used| is_branch(self.op(used.inst)));
        branches.filter_map(|used| self.block_of(used.inst))
    }

    /// The source of the only edge into a block.
    pub(crate) fn only_incoming(&self, block: Block) -> Option<Block> {
        let mut edges = self.incoming(block);
        edges.next().filter(|_| edges.next().is_none())
    }

    /// The distinct predecessors, in layout order.
    pub(crate) fn predecessors(&self, block: Block) -> Blocks {
        let mut blocks: Blocks = self.incoming(block).collect();
        blocks.sort_unstable_by_key(|&block| self.block_position(block));
        blocks.dedup();
        blocks
    }

    /// The merge instructions that name a block: as merge block (index 0) or continue target (1).
    pub(crate) fn merge_roles(&self, block: Block) -> impl Iterator<Item = Use> + Clone {
        self.uses(self.label(block)).filter(|used| is_merge(self.op(used.inst)))
    }

    pub(crate) fn is_merge_block(&self, block: Block) -> bool {
        self.merge_roles(block).any(|role| role.index == 0)
    }

    pub(crate) fn is_continue_target(&self, block: Block) -> bool {
        self.merge_roles(block).any(|role| role.index == 1)
    }

    pub(crate) fn is_merge_or_continue(&self, block: Block) -> bool {
        self.merge_roles(block).next().is_some()
    }

    pub(crate) fn next_block(&self, block: Block) -> Option<Block> {
        self.block_order.next(block)
    }

    pub(crate) fn prev_block(&self, block: Block) -> Option<Block> {
        self.block_order.prev(block)
    }

    pub(crate) fn is_entry_block(&self, block: Block) -> bool {
        self.prev_block(block).is_none()
    }

    /// Ascends along a function's layout.
    pub(crate) fn block_position(&self, block: Block) -> u64 {
        self.block_order.key(block)
    }

    /// A small number that is unique among the blocks of one function.
    pub(crate) fn slot(&self, block: Block) -> usize {
        self.blocks[block.index()].slot as usize
    }
}

/// Functions.
impl Module {
    pub(crate) fn function(&self, id: Id) -> Option<Function> {
        self.function_of(self.def_as(id, Op::Function)?)
    }

    pub(crate) fn functions(&self) -> &[Function] {
        &self.function_order
    }

    /// The OpFunction; its result type is the return type.
    pub(crate) fn function_inst(&self, function: Function) -> Inst {
        self.functions[function.index()].header.first.expect("a function has its OpFunction")
    }

    pub(crate) fn function_id(&self, function: Function) -> Id {
        self.id(self.function_inst(function))
    }

    pub(crate) fn return_type(&self, function: Function) -> Id {
        self.ty(self.function_inst(function))
    }

    pub(crate) fn parameters(&self, function: Function) -> impl Iterator<Item = Inst> + Clone {
        self.onwards(self.function_inst(function)).filter(|&i| self.op(i) == Op::FunctionParameter)
    }

    /// `None` for a declaration without a body.
    pub(crate) fn entry(&self, function: Function) -> Option<Block> {
        self.functions[function.index()].blocks.first
    }

    pub(crate) fn blocks(&self, function: Function) -> impl Iterator<Item = Block> + Clone {
        self.block_order.walk(self.entry(function))
    }

    /// The instructions of all blocks, without labels.
    pub(crate) fn body(&self, function: Function) -> impl Iterator<Item = Inst> + Clone {
        self.blocks(function).flat_map(|block| self.insts(block))
    }

    /// OpFunctionEnd and the non-semantic instructions after it.
    pub(crate) fn footer(&self, function: Function) -> impl Iterator<Item = Inst> + Clone {
        self.inst_order.walk(self.functions[function.index()].footer.first)
    }

    /// The number of instructions in a function's blocks.
    pub(crate) fn function_size(&self, function: Function) -> usize {
        self.functions[function.index()].size as usize
    }

    /// One more than the largest [`Self::slot`] in a function.
    pub(crate) fn slot_count(&self, function: Function) -> usize {
        self.functions[function.index()].slots as usize
    }

    pub(crate) fn is_frozen(&self, function: Function) -> bool {
        self.functions[function.index()].frozen
    }

    /// The calls of a function.
    pub(crate) fn calls(&self, function: Function) -> impl Iterator<Item = Inst> + Clone {
        let uses = self.uses(self.function_id(function));
        uses.filter(|used| self.op(used.inst) == Op::FunctionCall).map(|used| used.inst)
    }

    /// The function that an OpFunctionCall calls.
    pub(crate) fn callee(&self, inst: Inst) -> Option<Function> {
        (self.op(inst) == Op::FunctionCall).then(|| self.function(self.arg(inst, 0)))?
    }
}
