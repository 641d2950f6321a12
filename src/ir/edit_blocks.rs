//! Adding, moving, splitting and removing blocks and functions.

use super::{At, Block, BlockData, Blocks, Function, Handle, Id, Inst, Module, Op, Owner};

impl Module {
    /// Appends a function with no parameters and no blocks.
    pub(crate) fn add_function(&mut self, return_type: Id, id: Id, args: &[u32]) -> Function {
        let function = self.new_function();
        self.insert(At::End(Owner::Header(function)), Op::Function, return_type, id, args);
        self.emit(At::End(Owner::Footer(function)), Op::FunctionEnd, &[]);
        function
    }

    pub(crate) fn add_parameter(&mut self, function: Function, ty: Id, id: Id) -> Inst {
        self.insert(At::End(Owner::Header(function)), Op::FunctionParameter, ty, id, &[])
    }

    pub(crate) fn swap_functions(&mut self, a: Function, b: Function) {
        for function in &mut self.function_order {
            if *function == a {
                *function = b;
            } else if *function == b {
                *function = a;
            }
        }
    }

    pub(super) fn new_function(&mut self) -> Function {
        let function = Function::new(self.functions.len());
        self.functions.push(Default::default());
        self.function_order.push(function);
        function
    }

    /// Adds a block that holds only its label, before `next` or else last.
    pub(crate) fn add_block(
        &mut self,
        function: Function,
        next: Option<Block>,
        label: Id,
    ) -> Block {
        let block = self.new_block(function, next, label);
        self.insert(block, Op::Label, 0, label, &[]);
        block
    }

    pub(crate) fn add_block_before(&mut self, next: Block, label: Id) -> Block {
        self.add_block(self.parent(next), Some(next), label)
    }

    pub(crate) fn add_block_after(&mut self, previous: Block, label: Id) -> Block {
        self.add_block(self.parent(previous), self.next_block(previous), label)
    }

    pub(super) fn new_block(
        &mut self,
        function: Function,
        next: Option<Block>,
        label: Id,
    ) -> Block {
        let block = self.block_order.add();
        self.blocks.push(BlockData { insts: Default::default(), label, function, slot: 0 });
        self.adopt(block, function, next);
        block
    }

    fn adopt(&mut self, block: Block, function: Function, next: Option<Block>) {
        let data = &mut self.functions[function.index()];
        self.blocks[block.index()].function = function;
        self.blocks[block.index()].slot = data.slots;
        data.slots += 1;
        data.flow.take();
        self.block_order.link(&mut data.blocks, block, next);
    }

    fn unlink_block(&mut self, block: Block) {
        let function = self.parent(block);
        self.block_order.unlink(&mut self.functions[function.index()].blocks, block);
    }

    /// Changes the layout only, which no analysis depends on.
    pub(crate) fn move_block_after(&mut self, block: Block, previous: Block) {
        self.unlink_block(block);
        let (function, next) = (self.parent(block), self.next_block(previous));
        self.block_order.link(&mut self.functions[function.index()].blocks, block, next);
    }

    /// Moves a block to the end of another function.
    pub(crate) fn transfer_block(&mut self, block: Block, to: Function) {
        let size = self.insts(block).count() as u32 + 1;
        self.unlink_block(block);
        let from = self.parent(block);
        self.functions[from.index()].flow.take();
        self.functions[from.index()].size -= size;
        self.functions[to.index()].size += size;
        self.adopt(block, to, None);
    }

    /// Removes a block with all that it holds.
    pub(crate) fn remove_block(&mut self, block: Block) {
        while let Some(last) = self.blocks[block.index()].insts.last {
            self.remove(last);
        }
        self.unlink_block(block);
    }

    /// Moves `first` and all that follows it in its block to the end of `block`.
    pub(crate) fn move_tail(&mut self, first: Inst, block: Block) {
        let mut next = Some(first);
        while let Some(inst) = next {
            next = self.next(inst);
            self.move_to(inst, block);
        }
    }

    /// Moves `first` and all that follows into a new block, to which the old one then branches.
    pub(crate) fn split_block(&mut self, block: Block, first: Inst, label: Id) -> Block {
        let tail = self.keeping_flow(block, |module| {
            let tail = module.add_block_after(block, label);
            module.move_tail(first, tail);
            module.emit(block, Op::Branch, &[label]);
            tail
        });
        self.flow_insert_below(block, tail);
        self.rename_parent_in_successors(tail, self.label(block), label);
        tail
    }

    /// Appends `second`, which has no phis or notes left, to `first`, its only predecessor.
    pub(crate) fn join_blocks(&mut self, first: Block, second: Block) {
        let (kept, lost, merge) = (self.label(first), self.label(second), self.loop_merge(first));
        self.remove(self.terminator(first));
        self.move_tail(self.first(second), first);
        match merge {
            Some(merge) if self.merge_label(merge) == lost => self.remove(merge),
            Some(merge) => self.move_to(merge, self.terminator(first)),
            None => {}
        }
        self.replace_uses(lost, kept, |_, _| true);
        self.remove_block(second);
    }

    /// Makes the phis of `block` name `new` wherever they named the parent `old`.
    pub(crate) fn rename_parent(&mut self, block: Block, old: Id, new: Id) {
        self.replace_uses(old, new, |module, used| {
            module.op(used.inst) == Op::Phi && module.block_of(used.inst) == Some(block)
        });
    }

    pub(crate) fn rename_parent_in_successors(&mut self, block: Block, old: Id, new: Id) {
        for successor in self.successors(block).collect::<Blocks>() {
            self.rename_parent(successor, old, new);
        }
    }

    /// Makes the terminator of `block` go to `new` wherever it went to `old`.
    pub(crate) fn redirect(&mut self, block: Block, old: Id, new: Id) {
        let terminator = self.terminator(block);
        self.replace_uses(old, new, |_, used| used.inst == terminator);
    }

    /// Gives each phi of `block` one more pair, from `parent`.
    pub(crate) fn extend_phis(&mut self, block: Block, parent: Id, values: &[Id]) {
        let phis: Vec<Inst> = self.phis(block).collect();
        for (phi, &value) in phis.into_iter().zip(values) {
            self.push_args(phi, &[value, parent]);
        }
    }
}
