//! Checks structured control flow. Dominance here is structural: a header has edges to its merge
//! block and continue target.

use anyhow::{Result, ensure};

use crate::ir::opcodes::is_branch;
use crate::ir::{Block, DominatorTree, Edges, Function, Graph, Inst, Module, Nesting, Op};

pub(super) fn verify(module: &Module, function: Function, graph: &Graph) -> Result<()> {
    let tree = DominatorTree::new(graph, Edges::Structural);
    let mut by_slot = vec![None; module.slot_count(function)];
    let mut preorder = vec![None; by_slot.len()];
    for block in module.blocks(function) {
        by_slot[module.slot(block)] = Some(block);
        if let Some(number) = tree.subtree(module.slot(block)).next() {
            preorder[number as usize] = Some(block);
        }
    }
    let mut checker = Checker { module, nestings: vec![Nesting::default(); by_slot.len()], tree };
    for &block in preorder.iter().flatten() {
        if let Some(idom) = checker.tree.idom(module.slot(block)).and_then(|slot| by_slot[slot]) {
            checker.nestings[module.slot(block)] = checker.nesting_under(idom, block);
        }
    }
    preorder.into_iter().flatten().try_for_each(|block| checker.verify_block(block))
}

struct Checker<'a> {
    module: &'a Module,
    tree: DominatorTree,
    nestings: Vec<Nesting>,
}

impl Checker<'_> {
    fn nesting(&self, block: Block) -> Nesting {
        self.nestings[self.module.slot(block)]
    }

    fn dominates(&self, a: Block, b: Block) -> bool {
        self.tree.dominates(self.module.slot(a), self.module.slot(b))
    }

    fn is_reached(&self, block: Block) -> bool {
        self.tree.is_reachable(self.module.slot(block))
    }

    fn names(&self, merge: Option<Inst>, index: usize, block: Block) -> bool {
        merge.is_some_and(|merge| {
            self.module.is_id_arg(merge, index)
                && self.module.arg(merge, index) == self.module.label(block)
        })
    }

    /// The nesting of the blocks that `block` branches to, unless they leave a construct.
    fn inside(&self, block: Block) -> Nesting {
        let outer = self.nesting(block);
        self.module.merge_inst(block).map_or(outer, |merge| outer.enter(self.module, merge))
    }

    fn nesting_under(&self, idom: Block, block: Block) -> Nesting {
        let merge = self.module.merge_inst(idom);
        if self.names(merge, 0, block) {
            self.nesting(idom)
        } else if self.names(merge, 1, block) {
            self.inside(idom).continuing()
        } else {
            self.inside(idom)
        }
    }

    fn verify_block(&self, block: Block) -> Result<()> {
        let (module, label) = (self.module, self.module.label(block));
        if let Some(merge) = module.merge_inst(block) {
            self.verify_header(block, merge)?;
        }
        let op = module.terminator_op(block);
        ensure!(
            is_branch(op) || !self.nesting(block).in_continue,
            "block %{label} ends a continue construct early"
        );
        let heads_selection = module.merge_inst(block).is_some() && !module.is_loop_header(block);
        let is_structured = heads_selection
            || match op {
                Op::Switch => false,
                Op::BranchConditional => {
                    module.successors(block).any(|to| self.is_known_target(block, to))
                }
                _ => true,
            };
        ensure!(is_structured, "block %{label} needs an OpSelectionMerge");
        for to in module.successors(block) {
            let is_legal = self.is_legal_edge(block, to);
            ensure!(
                is_legal,
                "the branch from %{label} to %{} breaks structured control flow",
                module.label(to)
            );
            // A case may leave the switch at once, but only through a block of its own.
            ensure!(
                op != Op::Switch || self.dominates(block, to),
                "switch %{label} does not dominate its case %{}",
                module.label(to)
            );
        }
        Ok(())
    }

    fn verify_header(&self, header: Block, merge: Inst) -> Result<()> {
        let (module, label) = (self.module, self.module.label(header));
        for (index, target) in
            module.id_args(merge).filter_map(|(i, l)| Some((i, module.block(l)?)))
        {
            let is_own = index == 1 && target == header;
            ensure!(
                is_own || (target != header && self.dominates(header, target)),
                "header %{label} does not dominate %{}",
                module.label(target)
            );
            // A loop may be its own continue target and still the merge block of another header.
            let is_rival =
                |inst| module.block_of(inst).is_some_and(|b| b != target && self.is_reached(b));
            let rivals = module.merge_roles(target).filter(|role| is_rival(role.inst));
            ensure!(
                is_own || rivals.count() == 1,
                "block %{} ends two constructs",
                module.label(target)
            );
        }
        if module.op(merge) == Op::LoopMerge {
            let mut latches = module.predecessors(header);
            latches.retain(|from| self.dominates(header, *from));
            ensure!(latches.len() == 1, "loop %{label} needs exactly one back edge");
        }
        Ok(())
    }

    /// A conditional branch needs no merge instruction if it names a target twice, or if a merge
    /// instruction or another choice that may come before it names one.
    fn is_known_target(&self, from: Block, to: Block) -> bool {
        let module = self.module;
        let may_come_first =
            |user: Block| user == from || self.is_reached(user) && !self.dominates(from, user);
        let users = module.uses(module.label(to)).map(|used| used.inst);
        let choices = users.filter(|&user| !matches!(module.op(user), Op::Phi | Op::Branch));
        let is_local = |&user: &Block| module.parent(user) == module.parent(from);
        let places = choices.filter_map(|user| module.block_of(user)).filter(is_local);
        places.filter(|&user| may_come_first(user)).nth(1).is_some()
    }

    fn is_legal_edge(&self, from: Block, to: Block) -> bool {
        let module = self.module;
        let inner = self.inside(from);
        if self.dominates(to, from) {
            let (own, merge) = (self.nesting(from), module.loop_merge(to));
            return match from == to {
                true => self.names(merge, 1, to),
                false => merge.is_some() && own.construct == merge && own.in_own_continue,
            };
        }
        if self.names(inner.in_loop, 0, to) {
            let header = inner.in_loop.and_then(|merge| module.block_of(merge));
            return !inner.in_own_continue
                || module.successors(from).any(|next| Some(next) == header);
        }
        self.names(inner.construct, 0, to)
            || self.names(inner.in_loop, 1, to)
            || self.names(inner.in_switch, 0, to)
            || self.nesting(to) == inner
    }
}
