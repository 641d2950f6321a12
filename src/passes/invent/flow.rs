//! Invented statements, selections and ways to leave them.

use spirv::SelectionControl;

use super::draft::{Draft, Edge, Exits, Value};
use crate::passes::prelude::*;
use crate::transformations::messages::import_selector;

const MAX_NESTING: u32 = 4;

impl Draft<'_, '_> {
    /// `None` means that the function cannot be finished. A simple statement that fails is left out.
    pub(super) fn statement(&mut self, exits: Exits) -> Option<()> {
        let inner = Exits { nesting: exits.nesting + 1, selection: None, ..exits };
        let (may_nest, swarm) = (exits.nesting < MAX_NESTING, self.run.swarm);
        match self.run.random.below(16) {
            0..=2 if may_nest => return self.selection(inner),
            3 | 4 if may_nest && swarm.has_op(Op::Switch) => return self.switch(inner),
            5..=7 if may_nest && swarm.has_op(Op::LoopMerge) => return self.repetition(inner),
            8 | 9 if swarm.has(Feature::EarlyExits) => return self.conditional_exit(exits),
            10 => _ = self.call(|_| true),
            11..=13 => _ = self.store(),
            _ => _ = self.publish().or_else(|| self.store()),
        }
        Some(())
    }

    pub(super) fn statements(&mut self, exits: Exits) -> Option<()> {
        for _ in 0..self.run.random.below(4) {
            if self.block.is_some() && self.has_room() {
                self.statement(exits)?;
            }
        }
        Some(())
    }

    /// Some statements, and then most often a branch to `next`.
    pub(super) fn arm(&mut self, exits: Exits, next: Id) -> Option<()> {
        self.statements(exits)?;
        if self.block.is_none() {
            return Some(());
        }
        if !self.run.tries(Feature::EarlyExits, 35) {
            return self.branch(next);
        }
        match self.exit_target(exits).filter(|_| self.chance(60)) {
            Some(target) => self.branch(target),
            None if exits.in_continue => self.branch(next),
            None => {
                let aborts = [Op::Unreachable, Op::Kill, Op::TerminateInvocation];
                let abort = self.run.random.pick(&aborts).filter(|&op| self.can_abort_with(op));
                match abort.filter(|_| self.chance(60)) {
                    Some(op) => self.end_block(op, &[], &[]),
                    None => self.leave_function(),
                }
            }
        }
    }

    fn can_abort_with(&self, op: Op) -> bool {
        let m = self.module();
        self.run.swarm.has_op(op)
            && (op == Op::Unreachable || m.is_all_fragment())
            && (op != Op::TerminateInvocation || m.has_terminate_invocation())
    }

    fn exit_target(&mut self, exits: Exits) -> Option<Id> {
        let targets = [exits.selection, exits.switch, exits.loop_merge, exits.loop_continue];
        self.run.random.pick_from(targets.into_iter().flatten())
    }

    /// A break or continue with no construct of its own.
    fn conditional_exit(&mut self, exits: Exits) -> Option<()> {
        let Some(target) = self.exit_target(exits) else { return Some(()) };
        let (condition, next) = (self.number(Numeric::BOOL)?, self.run.fresh());
        self.branch_either_way(condition, [target, next])?;
        self.open(next, &[])
    }

    fn selection(&mut self, exits: Exits) -> Option<()> {
        let (condition, merge) = (self.number(Numeric::BOOL)?, self.run.fresh());
        let mut arms = [self.run.fresh(), if self.chance(50) { self.run.fresh() } else { merge }];
        if self.module().allows_equal_labels() && self.run.tries(Feature::DegenerateFlow, 10) {
            arms[0] = arms[1];
        }
        let control = self.hint(SelectionControl::FLATTEN.bits());
        self.write(Op::SelectionMerge, 0, 0, &[merge, control]);
        let outer = self.scope.clone();
        self.branch_either_way(condition, arms)?;
        for arm in arms {
            if arm != merge && self.is_awaited(arm) {
                self.open(arm, &outer)?;
                self.arm(Exits { selection: Some(merge), ..exits }, merge)?;
            }
        }
        self.open_merge(merge, &outer, exits)
    }

    fn switch(&mut self, exits: Exits) -> Option<()> {
        let (integer, merge) = (self.integer(), self.run.fresh());
        let selector = self.number(integer)?;
        let least = u32::from(!self.run.swarm.has(Feature::DegenerateFlow));
        let count = self.run.random.range(least..=4);
        let arms = self.run.fresh_ids(count as usize);
        let default = self.run.random.pick(&arms).filter(|_| self.chance(70)).unwrap_or(merge);

        // An arm may fall through only into the one that is listed next.
        let (mut args, mut targets) = (vec![selector, default], vec![default]);
        let mut literal = self.run.random.pick(&[0, 0, u64::MAX - 1, integer.mask() / 2])?;
        for &target in arms.iter().chain([&merge]) {
            let is_optional = target == default || target == merge;
            for _ in 0..usize::from(!is_optional) + usize::from(self.chance(25)) {
                args.extend(integer.encode(literal));
                args.push(target);
                targets.push(target);
                literal = literal.wrapping_add(1);
            }
        }
        let control = self.hint(SelectionControl::FLATTEN.bits());
        self.write(Op::SelectionMerge, 0, 0, &[merge, control]);
        import_selector(self.code.module_mut(), &self.run.cx.module, selector)?;
        let outer = self.scope.clone();
        self.end_block(Op::Switch, &args, &targets)?;

        for (index, &arm) in arms.iter().enumerate() {
            let next = arms.get(index + 1).filter(|_| self.run.tries(Feature::FallThrough, 50));
            self.open(arm, &outer)?;
            self.arm(Exits { switch: Some(merge), ..exits }, next.copied().unwrap_or(merge))?;
        }
        self.open_merge(merge, &outer, exits)
    }

    pub(super) fn leave_function(&mut self) -> Option<()> {
        if self.module().is_void(self.return_type) {
            return self.end_block(Op::Return, &[], &[]);
        }
        let value = self.value(self.return_type)?;
        self.end_block(Op::ReturnValue, &[value], &[])
    }

    pub(super) fn branch(&mut self, target: Id) -> Option<()> {
        self.end_block(Op::Branch, &[target], &[target])
    }

    pub(super) fn branch_on(&mut self, condition: Id, targets: [Id; 2]) -> Option<()> {
        self.end_block(Op::BranchConditional, &[condition, targets[0], targets[1]], &targets)
    }

    fn branch_either_way(&mut self, condition: Id, mut targets: [Id; 2]) -> Option<()> {
        self.run.random.shuffle(&mut targets);
        self.branch_on(condition, targets)
    }

    fn end_block(&mut self, op: Op, args: &[u32], targets: &[Id]) -> Option<()> {
        self.write(op, 0, 0, args);
        let from = self.block.take()?;
        for &to in targets {
            if !self.edges.iter().any(|edge| (edge.from, edge.to) == (from, to)) {
                self.edges.push(Edge { from, to, scope: self.scope.clone() });
            }
        }
        Some(())
    }

    pub(super) fn is_awaited(&self, label: Id) -> bool {
        self.edges.iter().any(|edge| edge.to == label)
    }

    /// Starts a block that all its predecessors come before. With none, it sees only `outer`.
    pub(super) fn open(&mut self, label: Id, outer: &[Value]) -> Option<()> {
        let edges: Vec<Edge> = self.edges.extract_if(.., |edge| edge.to == label).collect();
        // What every way here has defined dominates the block.
        self.scope = edges.first().map_or(outer, |edge| &edge.scope).to_vec();
        for edge in &edges {
            let shared = self.scope.iter().zip(&edge.scope).take_while(|(a, b)| a == b).count();
            self.scope.truncate(shared);
        }
        self.start_block(label);
        let chance = [0, 10, 65][edges.len().min(2)];
        for _ in 0..3 {
            if self.run.tries(Feature::Phis, chance) {
                self.phi(&edges)?;
            }
        }
        Some(())
    }

    fn phi(&mut self, edges: &[Edge]) -> Option<()> {
        let latest = edges[self.run.random.below(edges.len())].scope.last().map(|value| value.ty);
        let ty = latest.filter(|&ty| is_small(self.module(), ty)).or_else(|| self.some_type())?;
        let mut args = Ids::new();
        for edge in edges {
            let newest = edge.scope.iter().rev().filter(|value| value.ty == ty).take(3);
            let known = self.run.random.pick_from(newest).filter(|_| self.chance(80));
            args.extend([known.map(|value| value.id).or_else(|| self.constant(ty))?, edge.from]);
        }
        let id = self.run.fresh();
        self.scope.push(Value { id, ty });
        self.write(Op::Phi, ty, id, &args);
        Some(())
    }

    pub(super) fn open_merge(&mut self, merge: Id, outer: &[Value], exits: Exits) -> Option<()> {
        let goes_on = self.is_awaited(merge)
            || exits.in_continue
            || self.run.tries(Feature::UnreachableCode, 70);
        self.open(merge, outer)?;
        if goes_on { Some(()) } else { self.end_block(Op::Unreachable, &[], &[]) }
    }
}
