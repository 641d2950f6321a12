//! Invented statements, selections and ways to leave them.

use spirv::SelectionControl;

use super::draft::{Draft, Edge, Exits, Role, Value};
use super::prelude::*;
use crate::transformations::messages::import_selector;

const MAX_NESTING: u32 = 4;
const MAX_DEEP_NESTING: u32 = 40;
/// Live loops multiply the time of a run.
const MAX_LIVE_LOOPS: u32 = 3;

struct Statement {
    /// How often it is drawn, beside the others. One that does not fit gives way to a result.
    weight: usize,
    fits: fn(&Draft, Exits) -> bool,
    write: Writer,
}

enum Writer {
    /// If it fails, the function cannot be finished.
    Construct(fn(&mut Draft, Exits) -> Option<()>),
    /// If it fails, it is left out.
    Simple(fn(&mut Draft, Exits) -> Option<()>),
}

const RESULT: Statement = Statement {
    weight: 3,
    fits: |_, _| true,
    write: Writer::Simple(|draft, _| draft.publish().or_else(|| draft.store())),
};
const STATEMENTS: &[Statement] = &[
    RESULT,
    Statement {
        weight: 12,
        fits: |draft, _| {
            draft.is_live() && !draft.is_closed() && draft.host.swarm().has(Habit::Peepholes)
        },
        write: Writer::Simple(|draft, _| draft.peephole()),
    },
    Statement {
        weight: 3,
        fits: |draft, exits| draft.may_nest(exits),
        write: Writer::Construct(|draft, exits| draft.selection(exits.in_branch())),
    },
    Statement {
        weight: 2,
        fits: |draft, exits| draft.may_nest(exits) && draft.host.swarm().has_op(Op::Switch),
        write: Writer::Construct(|draft, exits| draft.switch(exits.in_branch())),
    },
    Statement {
        weight: 3,
        fits: |draft, exits| draft.may_loop(exits),
        write: Writer::Construct(|draft, exits| draft.repetition(exits.nested())),
    },
    Statement {
        weight: 2,
        fits: |draft, _| draft.host.swarm().has(Habit::EarlyExits),
        write: Writer::Construct(|draft, exits| draft.conditional_exit(exits)),
    },
    Statement {
        weight: 1,
        fits: |_, _| true,
        write: Writer::Simple(|draft, _| {
            draft.call(|_| true).and_then(|result| draft.publish_if_live(result))
        }),
    },
    Statement {
        weight: 3,
        fits: |draft, exits| {
            let is_mixed = draft.host.swarm().has(Habit::MixedExpressions);
            !draft.is_live() || is_mixed || draft.may_nest(exits)
        },
        write: Writer::Simple(|draft, _| draft.store()),
    },
    Statement {
        weight: 1,
        fits: |draft, _| draft.is_live(),
        write: Writer::Simple(|draft, it| draft.cooperate(it.is_uniform && !draft.may_have_left)),
    },
    Statement {
        weight: 2,
        fits: |draft, _| draft.interface().is_some_and(|it| !it.effects.is_empty()),
        write: Writer::Simple(|draft, _| draft.effect()),
    },
];

impl Exits {
    fn nested(self) -> Self {
        Self { nesting: self.nesting + 1, selection: None, ..self }
    }

    fn in_branch(self) -> Self {
        Self { is_uniform: false, ..self.nested() }
    }
}

impl Draft<'_> {
    /// `None` means that the function cannot be finished.
    pub(super) fn statement(&mut self, exits: Exits) -> Option<()> {
        if self.may_nest(exits) && self.host.tries(Habit::DeepNesting, 60) {
            return self.selection(exits.in_branch());
        }
        let drawn = self.host.random().pick_weighted(STATEMENTS, |it| it.weight)?;
        match if (drawn.fits)(self, exits) { &drawn.write } else { &RESULT.write } {
            Writer::Construct(write) => write(self, exits),
            Writer::Simple(write) => write(self, exits).or(Some(())),
        }
    }

    fn may_nest(&self, exits: Exits) -> bool {
        let swarm = self.host.swarm();
        let most = if swarm.has(Habit::DeepNesting) { MAX_DEEP_NESTING } else { MAX_NESTING };
        exits.nesting < most && (!self.is_live() || swarm.has(Habit::Branches))
    }

    fn may_loop(&self, exits: Exits) -> bool {
        let is_wanted = if self.is_live() {
            exits.loops < MAX_LIVE_LOOPS && self.allows(Op::LoopMerge)
        } else {
            self.host.swarm().has_op(Op::LoopMerge)
        };
        is_wanted && self.may_nest(exits)
    }

    pub(super) fn statements(&mut self, exits: Exits) -> Option<()> {
        for _ in 0..self.host.random().below(4) {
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
        if !self.host.tries(Habit::EarlyExits, 35) {
            return self.branch(next);
        }
        match self.exit_target(exits).filter(|_| self.chance(60)) {
            Some(target) => self.branch(target),
            None if exits.in_continue => self.branch(next),
            // What follows an early return of a live entry point might never run.
            None if self.role == Role::EntryPoint && !self.is_near_end() => self.branch(next),
            None => {
                self.may_have_left = true;
                let aborts: &[Op] = match self.stage() {
                    Some(ExecutionModel::AnyHitKHR) => {
                        &[Op::IgnoreIntersectionKHR, Op::TerminateRayKHR]
                    }
                    _ => &[Op::Unreachable, Op::Kill, Op::TerminateInvocation],
                };
                let abort = self.host.random().pick(aborts).filter(|&op| self.can_abort_with(op));
                match abort.filter(|_| self.chance(60)) {
                    Some(op) => self.end_block(op, &[], &[]),
                    None => self.leave_function(),
                }
            }
        }
    }

    fn can_abort_with(&self, op: Op) -> bool {
        let m = self.module();
        let is_allowed = match self.is_live() {
            true => {
                let can_discard =
                    self.stage() == Some(ExecutionModel::Fragment) && self.role == Role::EntryPoint;
                op != Op::Unreachable
                    && (can_discard || self.stage() == Some(ExecutionModel::AnyHitKHR))
            }
            false => op == Op::Unreachable || m.is_all_fragment(),
        };
        self.host.swarm().has_op(op)
            && is_allowed
            && (op != Op::TerminateInvocation || m.has_terminate_invocation())
    }

    fn exit_target(&mut self, exits: Exits) -> Option<Id> {
        let targets = [exits.selection, exits.switch, exits.loop_merge, exits.loop_continue];
        self.host.random().pick_from(targets.into_iter().flatten())
    }

    /// A break or continue with no construct of its own.
    fn conditional_exit(&mut self, exits: Exits) -> Option<()> {
        let Some(target) = self.exit_target(exits) else { return Some(()) };
        let (condition, next) = (self.condition()?, self.host.fresh());
        self.branch_either_way(condition, [target, next])?;
        self.open(next, &[])
    }

    pub(super) fn selection(&mut self, exits: Exits) -> Option<()> {
        let (condition, merge) = (self.condition()?, self.host.fresh());
        let mut arms = [self.host.fresh(), if self.chance(50) { self.host.fresh() } else { merge }];
        if self.module().allows_equal_labels() && self.host.tries(Habit::DegenerateFlow, 10) {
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
        let (integer, merge) = (self.integer(), self.host.fresh());
        let mut literal = self.host.random().pick(&[0, 0, u64::MAX - 1, integer.mask() / 2])?;
        let selector = self.selector(integer, literal)?;
        let least = u32::from(!self.host.swarm().has(Habit::DegenerateFlow));
        let count = self.host.random().range(least..=4);
        let arms = self.host.fresh_ids(count as usize);
        let default = self.host.random().pick(&arms).filter(|_| self.chance(70)).unwrap_or(merge);

        // An arm may fall through only into the one that is listed next.
        let (mut args, mut targets) = (vec![selector, default], vec![default]);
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
        import_selector(self.code.module_mut(), self.host.module(), selector)?;
        let outer = self.scope.clone();
        self.end_block(Op::Switch, &args, &targets)?;

        for (index, &arm) in arms.iter().enumerate() {
            let next = arms.get(index + 1).filter(|_| self.host.tries(Habit::FallThrough, 50));
            self.open(arm, &outer)?;
            self.arm(Exits { switch: Some(merge), ..exits }, next.copied().unwrap_or(merge))?;
        }
        self.open_merge(merge, &outer, exits)
    }

    /// A live selector is most often near the first literal, or only the default would run.
    fn selector(&mut self, integer: Numeric, first: u64) -> Option<Id> {
        if !self.is_live() || self.chance(20) {
            return self.number(integer);
        }
        let (ty, offset) = (self.host.numeric_type(integer)?, self.at_most(integer, 3)?);
        if first == 0 {
            return Some(offset);
        }
        let first = self.host.number(integer, first & integer.mask())?;
        Some(self.emit(Op::IAdd, ty, &[offset, first])?.id)
    }

    /// A phi of two values, behind a selection that does nothing else.
    pub(super) fn chosen_by_branch(&mut self, [taken, other]: [Value; 2]) -> Option<Id> {
        let (condition, header) = (self.condition()?, self.block?);
        let [arm, merge] = [(); 2].map(|()| self.host.fresh());
        self.write(Op::SelectionMerge, 0, 0, &[merge, NO_CONTROL]);
        let outer = self.scope.clone();
        self.branch_either_way(condition, [arm, merge])?;
        self.open(arm, &outer)?;
        self.branch(merge)?;
        self.open(merge, &outer)?;
        Some(self.unlisted(Op::Phi, taken.ty, &[taken.id, arm, other.id, header]))
    }

    pub(super) fn leave_function(&mut self) -> Option<()> {
        if self.role == Role::EntryPoint && self.stage() == Some(ExecutionModel::TaskEXT) {
            let (count, one) =
                (self.at_most(Numeric::UINT, 3)?, self.host.number(Numeric::UINT, 1)?);
            let args =
                Ids::from_iter([count, one, one].into_iter().chain(self.interface()?.payload));
            return self.end_block(Op::EmitMeshTasksEXT, &args, &[]);
        }
        if self.module().is_void(self.return_type) {
            return self.end_block(Op::Return, &[], &[]);
        }
        let value = match self.role {
            Role::Computation => self.emit(Op::Load, self.return_type, &[self.anchor])?.id,
            _ => self.value(self.return_type)?,
        };
        self.end_block(Op::ReturnValue, &[value], &[])
    }

    pub(super) fn branch(&mut self, target: Id) -> Option<()> {
        self.end_block(Op::Branch, &[target], &[target])
    }

    pub(super) fn branch_on(&mut self, condition: Id, targets: [Id; 2]) -> Option<()> {
        self.end_block(Op::BranchConditional, &[condition, targets[0], targets[1]], &targets)
    }

    fn branch_either_way(&mut self, condition: Id, mut targets: [Id; 2]) -> Option<()> {
        self.host.random().shuffle(&mut targets);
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
            if self.host.tries(Habit::Phis, chance) {
                self.phi(&edges)?;
            }
        }
        Some(())
    }

    fn phi(&mut self, edges: &[Edge]) -> Option<()> {
        let latest =
            edges[self.host.random().below(edges.len())].scope.last().map(|value| value.ty);
        let ty = latest.filter(|&ty| is_small(self.module(), ty)).or_else(|| self.some_type())?;
        let mut args = Ids::new();
        for edge in edges {
            let newest = edge.scope.iter().rev().filter(|value| value.ty == ty).take(3);
            let known = self.host.random().pick_from(newest).filter(|_| self.chance(80));
            args.extend([known.map(|value| value.id).or_else(|| self.constant(ty))?, edge.from]);
        }
        let id = self.host.fresh();
        self.scope.push(Value { id, ty });
        self.write(Op::Phi, ty, id, &args);
        Some(())
    }

    pub(super) fn open_merge(&mut self, merge: Id, outer: &[Value], exits: Exits) -> Option<()> {
        let goes_on = self.is_awaited(merge)
            || exits.in_continue
            || !self.is_live() && self.host.tries(Habit::UnreachableCode, 70);
        self.open(merge, outer)?;
        if !goes_on {
            return self.end_block(Op::Unreachable, &[], &[]);
        }
        // What a construct carries out is where a fault in it shows.
        let sketch = self.code.module();
        let is_new_phi =
            |value: &&Value| sketch.op_of(value.id) == Op::Phi && !outer.contains(value);
        for phi in Vec::from_iter(self.scope.iter().filter(is_new_phi).copied()) {
            self.publish_if_live(phi);
        }
        Some(())
    }
}
