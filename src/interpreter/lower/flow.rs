//! Lowers functions, blocks, branches and phis.

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use super::Lowering;
use crate::interpreter::program::{Cases, Loop, Pc, Slot, Slots, Step, Switch, ZERO};
use crate::ir::operands::OpLoopMerge;
use crate::ir::{Block, Function, Id, Inst, Module, Op};

/// What is known of a function's blocks while it is lowered.
#[derive(Default)]
struct Blocks {
    starts: FxHashMap<Block, Pc>,
    /// The jumps whose targets are filled in at the end.
    jumps: Vec<(Pc, Block)>,
    /// For a loop's header, the slots of [`Loop::counter`] and [`Loop::continues`].
    counters: FxHashMap<Block, Slots>,
    /// The second of those, for a continue target that has several edges.
    continues: FxHashMap<Block, Slot>,
    /// For each edge, the phis of its target with the values that they take.
    moves: FxHashMap<(Id, Block), Vec<(Id, Id)>>,
}

impl Lowering<'_> {
    pub(super) fn function(&mut self, function: Function) -> Result<()> {
        let module = self.module;
        let (id, entry) = (module.function_id(function), module.entry(function));
        let order =
            structured_order(module, entry.with_context(|| format!("function %{id} has no body"))?);
        let mut blocks = Blocks::default();
        for &block in &order {
            for phi in module.phis(block) {
                for &[value, parent] in module.args(phi).as_chunks().0 {
                    blocks.moves.entry((parent, block)).or_default().push((module.id(phi), value));
                }
            }
            if let Some(merge) = module.loop_merge(block)
                && self.counts_iterations
            {
                let slots = self.allocate(2)?;
                blocks.counters.insert(block, slots);
                if let Some(target) = module.target(merge, OpLoopMerge::CONTINUE_TARGET)
                    && self.program.may_not_reconverge
                    && target != block
                    && module.only_incoming(target).is_none()
                {
                    blocks.continues.insert(target, slots.start + 1);
                }
            }
        }

        for parameter in module.parameters(function) {
            self.attempt(parameter, |this| this.finish_value(parameter, true));
        }
        // The merge block and the number of each loop, and of each switch, that is open.
        let [mut loops, mut switches]: [Vec<(Option<Block>, u32)>; 2] = Default::default();
        for block in order {
            for open in [&mut loops, &mut switches] {
                while open.last().is_some_and(|&(merge, _)| merge == Some(block)) {
                    open.pop();
                }
            }
            blocks.starts.insert(block, self.here());
            if let Some(counter) = blocks.counters.get(&block).map(|slots| slots.start) {
                let outer = loops.last().map(|&(_, number)| number);
                let merge = module.loop_merge(block).and_then(|merge| module.target(merge, 0));
                loops.push((merge, self.program.tables.loops.len() as u32));
                let header = self.here();
                self.program.tables.loops.push(Loop {
                    header,
                    counter,
                    continues: counter + 1,
                    outer,
                });
                self.push(Step::Iterate(counter));
            }
            self.source.inner_loop = loops.last().map(|&(_, number)| number);
            self.source.inner_switch = switches.last().map(|&(_, number)| number);
            let terminator = module.terminator(block);
            for inst in module.insts(block).take_while(|&inst| inst != terminator) {
                self.attempt(inst, |this| this.instruction(inst));
            }
            self.source.inst = terminator;
            self.terminator(function, block, &mut blocks)?;
            if module.op(terminator) == Op::Switch {
                let merge = module.merge_inst(block).and_then(|merge| module.merge_block(merge));
                switches.push((merge, self.program.tables.cases.len() as u32));
                let selector = self.scalar(module.arg(terminator, 0))?;
                self.program.tables.cases.push(Cases { selector, outer: self.source.inner_switch });
            }
        }
        (self.source.inner_loop, self.source.inner_switch) = (None, None);
        for (pc, target) in blocks.jumps {
            self.program.steps[pc as usize] = Step::Jump(blocks.starts[&target]);
        }
        self.skip_jumps(blocks.starts.values().copied().min().unwrap_or_default());
        Ok(())
    }

    /// Lets each branch from step `first` on go straight to where its edge's jump leads.
    fn skip_jumps(&mut self, first: Pc) {
        let steps = &mut self.program.steps;
        for pc in first as usize..steps.len() {
            if let Step::Branch { condition, if_true, if_false } = steps[pc] {
                let [if_true, if_false] =
                    [if_true, if_false].map(|edge| match steps[edge as usize] {
                        Step::Jump(target) => target,
                        _ => edge,
                    });
                steps[pc] = Step::Branch { condition, if_true, if_false };
            }
        }
    }

    fn terminator(&mut self, function: Function, block: Block, blocks: &mut Blocks) -> Result<()> {
        let module = self.module;
        let inst = module.terminator(block);
        match (module.op(inst), module.args(inst)) {
            (Op::Branch, &[target]) => _ = self.edge(block, target, blocks)?,
            (Op::BranchConditional, &[condition, if_true, if_false, ..]) => {
                let (condition, pc) = (self.scalar(condition)?, self.here());
                self.push(Step::Unreachable);
                let if_true = self.edge(block, if_true, blocks)?;
                let if_false = self.edge(block, if_false, blocks)?;
                self.program.steps[pc as usize] = Step::Branch { condition, if_true, if_false };
            }
            (Op::Switch, &[selector, default, ref cases @ ..]) => {
                self.switch(block, selector, default, cases, blocks)?;
            }
            (Op::Return, _) => self.push(Step::Return),
            (Op::ReturnValue, &[value]) => self.attempt(inst, |this| {
                let (result, value) = (this.result_of(function)?, this.slots(value)?);
                this.copy(result, value)?;
                this.push(Step::Return);
                Ok(())
            }),
            (Op::Kill | Op::TerminateInvocation, _) => {
                self.push(Step::Demote);
                self.push(Step::Finish);
            }
            (Op::Unreachable, _) => self.push(Step::Unreachable),
            _ => self.attempt(inst, |_| bail!("it is not implemented")),
        }
        Ok(())
    }

    fn switch(
        &mut self,
        block: Block,
        selector: Id,
        default: Id,
        cases: &[u32],
        blocks: &mut Blocks,
    ) -> Result<()> {
        let numeric = self.module.numeric_of(selector).context("a selector is no integer")?;
        let (selector, table) = (self.scalar(selector)?, self.program.tables.switches.len() as u32);
        self.push(Step::Switch { selector, table });
        let mut switch = Switch { default: self.edge(block, default, blocks)?, cases: Vec::new() };
        let mut edges = FxHashMap::from_iter([(default, switch.default)]);
        for case in cases.chunks_exact(if numeric.width > 32 { 3 } else { 2 }) {
            let Some((&label, words)) = case.split_last() else { continue };
            let literal = words.iter().rev().fold(0, |high, &word| high << 32 | u64::from(word));
            let edge =
                edges.get(&label).copied().map_or_else(|| self.edge(block, label, blocks), Ok)?;
            edges.insert(label, edge);
            switch.cases.push((literal & numeric.mask(), edge));
        }
        switch.cases.sort_unstable();
        self.program.tables.switches.push(switch);
        Ok(())
    }

    /// The steps that take one edge: they set the target's phis, and jump.
    fn edge(&mut self, from: Block, label: Id, blocks: &mut Blocks) -> Result<Pc> {
        let start = self.here();
        let target = self
            .module
            .block(label)
            .filter(|&to| self.module.parent(to) == self.module.parent(from));
        let target = target.with_context(|| format!("%{label} is no block of its function"))?;
        if let Some(moves) = blocks.moves.get(&(self.module.label(from), target)) {
            self.attempt(self.source.inst, |this| this.set_phis(moves));
        }
        let is_back_edge = blocks.starts.contains_key(&target);
        if !is_back_edge && let Some(counters) = blocks.counters.get(&target) {
            for to in counters.range() {
                self.push(Step::Copy { to: to as Slot, from: ZERO, len: 1 });
            }
        }
        if let Some(&slot) = blocks.continues.get(&target) {
            self.push(Step::Continue(slot));
        }
        blocks.jumps.push((self.here(), target));
        self.push(Step::Unreachable);
        Ok(start)
    }

    /// Phis take their values all at once, and one may read another.
    fn set_phis(&mut self, moves: &[(Id, Id)]) -> Result<()> {
        let slots = |&(phi, value): &(Id, Id)| Ok((self.slots(phi)?, self.slots(value)?));
        let mut moves: Vec<(Slots, Slots)> = moves.iter().map(slots).collect::<Result<_>>()?;
        let mut written: Vec<_> = moves.iter().map(|(to, _)| to.range()).collect();
        written.sort_unstable_by_key(|range| range.start);
        for (_, from) in &mut moves {
            let next = written.partition_point(|range| range.end <= from.range().start);
            if written.get(next).is_some_and(|range| range.start < from.range().end) {
                let saved = self.allocate(from.len)?;
                self.copy(saved, std::mem::replace(from, saved))?;
            }
        }
        moves.into_iter().try_for_each(|(to, from)| self.copy(to, from))
    }

    pub(super) fn call(&mut self, inst: Inst) -> Result<()> {
        let module = self.module;
        let callee = module.callee(inst).context("it calls no function")?;
        let arguments = &module.args(inst)[1..];
        ensure!(module.parameters(callee).count() == arguments.len(), "its arguments do not match");
        for (parameter, &argument) in module.parameters(callee).zip(arguments) {
            let (to, from) = (self.slots(module.id(parameter))?, self.slots(argument)?);
            self.copy(to, from)?;
        }
        let (result, returned) = (self.slots(module.id(inst))?, self.result_of(callee)?);
        self.calls.push((self.here(), callee));
        self.push(Step::Unreachable);
        self.copy(result, returned)
    }
}

/// A reverse postorder in which a construct's blocks come before its continue target, and that
/// before its merge block.
fn structured_order(module: &Module, entry: Block) -> Vec<Block> {
    let function = module.parent(entry);
    let mut is_seen = vec![false; module.slot_count(function)];
    let (mut order, mut pending) = (Vec::new(), vec![(entry, false)]);
    while let Some((block, is_done)) = pending.pop() {
        if is_done {
            order.push(block);
        } else if !std::mem::replace(&mut is_seen[module.slot(block)], true) {
            let continue_target =
                module.loop_merge(block).and_then(|merge| module.target(merge, 1));
            let merge = module.merge_inst(block).and_then(|merge| module.target(merge, 0));
            // What is pushed last is finished first, and so comes last.
            let next = module.successors(block).chain(continue_target).chain(merge);
            pending.push((block, true));
            pending.extend(
                next.filter(|&next| module.parent(next) == function).map(|next| (next, false)),
            );
        }
    }
    order.reverse();
    order
}
