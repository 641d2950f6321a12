//! Runs both arms of a selection in turn, guarding each instruction that is not simple:
//!
//! ```text
//! if (c) { x = a + 1; *p = x; } else { y = b; }     x = a + 1; if (c) { *p = x; } y = b;
//! z = phi(x, y);                                    z = select(c, x, y);
//! ```

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::opcodes::is_access_chain;
use crate::proto::SideEffectWrapperInfo as Guard;
use crate::transformations::prelude::*;

/// The sides of a selection, as indices of its arms.
const TRUE_ARM: usize = 0;
const FALSE_ARM: usize = 1;

/// A selection whose arms are chains of blocks.
pub(crate) struct Diamond {
    header: Block,
    condition: Id,
    /// The true arm and the false arm; either may be empty.
    arms: [Vec<Block>; 2],
    /// Where the arms meet: the merge block, or one before it.
    pub meeting: Block,
}

fn needs_guard(op: Op) -> bool {
    !is_simple(op) && !matches!(op, Op::Phi | Op::Branch)
}

impl Diamond {
    /// The shape of the selection at `header`, if it can be flattened.
    pub(crate) fn find(cx: &Context, header: Block) -> Option<Self> {
        let m = &cx.module;
        let (merge, branch) = (m.merge_inst(header)?, m.terminator(header));
        let (end, condition) =
            (m.merge_block(merge)?, m.arg(branch, OpBranchConditional::CONDITION));
        require!(m.op(merge) == Op::SelectionMerge && m.op(branch) == Op::BranchConditional);
        require!(m.dominates(header, end));
        // Each guard and each select reads the condition, and all must agree.
        require!(!cx.is_irrelevant(condition));
        let is_inside = |block| m.nesting(block).construct == Some(merge);
        let mut arms =
            [OpBranchConditional::TRUE_LABEL, OpBranchConditional::FALSE_LABEL].map(|index| {
                let next = |&block: &Block| {
                    m.branch_target(block)
                        .filter(|_| is_inside(block) && m.merge_inst(block).is_none())
                };
                std::iter::successors(m.target(branch, index), next).collect::<Vec<_>>()
            });
        let in_false_arm: FxHashSet<&Block> = arms[FALSE_ARM].iter().collect();
        let meeting = *arms[TRUE_ARM].iter().find(|block| in_false_arm.contains(block))?;
        for arm in &mut arms {
            arm.truncate(arm.iter().position(|&block| block == meeting)?);
        }
        // A conditional break to the merge block would lose its construct.
        let breaks = |from| m.successors(from).any(is_inside);
        let is_plain_tail = || !m.incoming(end).any(breaks);
        require!(
            meeting == end
                || (is_inside(meeting) && is_plain_tail() && m.post_dominates(end, meeting))
        );
        // Only its role as a merge block lets unreachable code branch there too.
        require!(!m.reconverges_maximally() || m.incoming(end).all(|from| m.is_reachable(from)));

        let diamond = Self { header, condition, arms, meeting };
        for &block in diamond.arms.iter().flatten() {
            require!(m.only_incoming(block).is_some());
            // Dead code may do anything, and would now run.
            require!(cx.is_dead(header) || !cx.is_dead(block));
        }
        require!(diamond.insts(m).all(|inst| can_flatten(cx, inst)));
        Some(diamond)
    }

    fn insts(&self, m: &Module) -> impl Iterator<Item = Inst> + Clone {
        self.arms.iter().flatten().flat_map(|&block| m.insts(block))
    }

    pub(crate) fn guarded(&self, m: &Module) -> impl Iterator<Item = Inst> {
        self.insts(m).filter(|&inst| needs_guard(m.op(inst)))
    }

    fn has_choice(&self) -> bool {
        self.arms.iter().any(|arm| !arm.is_empty())
    }
}

fn can_flatten(cx: &Context, inst: Inst) -> bool {
    let (m, id) = (&cx.module, cx.module.id(inst));
    // A synonym holds only where the arm runs.
    !cx.facts.synonyms.mentions(id)
        && match m.op(inst) {
            // Stored sequences never put a barrier in a selection of its own.
            Op::ControlBarrier
            | Op::MemoryBarrier
            | Op::NamedBarrierInitialize
            | Op::MemoryNamedBarrier => false,
            op if !needs_guard(op) || id == 0 => true,
            // The guard hides the id, and only a value can come back through a phi.
            _ if m.is_void(m.ty(inst)) => m.mention_count(id, 1) == 0,
            _ => m.can_phi(m.ty(inst)) && !is_tied_to_operation(m, id),
        }
}

pub(crate) struct Site {
    diamond: Diamond,
    guards: FxHashMap<Inst, Guard>,
}

/// A guard takes this many ids for its blocks, and in all if it guards a value.
const IDS_FOR_EFFECT: usize = 2;
const IDS_FOR_VALUE: usize = 5;

fn guard_ids(guard: &Guard) -> [Id; IDS_FOR_VALUE] {
    [
        guard.merge_block_id,
        guard.execute_block_id,
        guard.actual_result_id,
        guard.alternative_block_id,
        guard.placeholder_result_id,
    ]
}

/// The placeholder for a guarded value whose message has no entry; 0 stands for OpUndef.
fn default_placeholder(cx: &Context, ty: Id) -> Id {
    cx.find_zero(ty, Irrelevant).or_else(|| cx.find_zero(ty, Relevant)).unwrap_or(0)
}

impl FlattenConditionalBranch {
    fn selectors(&self) -> [Id; 3] {
        [
            self.fresh_id_for_bvec2_selector,
            self.fresh_id_for_bvec3_selector,
            self.fresh_id_for_bvec4_selector,
        ]
    }

    /// The lanes and id of the boolean vector that selects values of a type, if the message has one.
    fn selector(&self, m: &Module, ty: Id) -> Option<(u32, Id)> {
        let lanes = m.numeric(ty)?.lanes;
        let [two, three, four] = self.selectors();
        let id = match lanes {
            2 => two,
            3 => three,
            4 => four,
            _ => 0,
        };
        (id != 0).then_some((lanes, id))
    }

    fn can_select(&self, m: &Module, diamond: &Diamond, phi: Inst) -> bool {
        let ty = m.ty(phi);
        let has_condition = match self.selector(m, ty) {
            Some((lanes, _)) => m.find_numeric(Numeric::BOOL.with_lanes(lanes)).is_some(),
            // Before SPIR-V 1.4, OpSelect needs a condition for each lane.
            None => m.version() >= Version::V1_4 || !m.is_composite(ty),
        };
        // A third pair, from a back edge or from unreachable code, has no place in a select.
        let becomes_select = m.can_phi(ty) && m.phi_pairs(phi).len() == 2;
        has_condition && (becomes_select || !diamond.has_choice())
    }

    fn turn_phis_into_selects(&self, m: &mut Module, diamond: &Diamond) {
        let true_parent = m.label(*diamond.arms[TRUE_ARM].last().unwrap_or(&diamond.header));
        let mut selectors = Vec::new();
        for phi in m.phis(diamond.meeting).collect::<Vec<_>>() {
            let selector = self.selector(m, m.ty(phi));
            selectors.extend(selector);
            let condition = selector.map_or(diamond.condition, |(_, id)| id);
            let [first, first_parent, second] = m.leading_args(phi);
            let (yes, no) =
                if first_parent == true_parent { (first, second) } else { (second, first) };
            m.replace(phi, Op::Select, &[condition, yes, no]);
        }
        selectors.sort_unstable();
        selectors.dedup();
        for (lanes, id) in selectors {
            let ty = m.find_numeric(Numeric::BOOL.with_lanes(lanes)).unwrap_or_default();
            let splat = Ids::from_elem(diamond.condition, lanes as usize);
            m.insert(m.first(diamond.meeting), Op::CompositeConstruct, ty, id, &splat);
        }
    }
}

impl Transform for FlattenConditionalBranch {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let diamond = Diamond::find(cx, cx.block(self.header_block_id)?)?;
        let mut fresh: Ids = self.selectors().into_iter().filter(|&id| id != 0).collect();
        let mut guards = FxHashMap::default();
        for guard in &self.side_effect_wrapper_info {
            // An entry that names nothing is ignored, as is a second one for an instruction.
            let Some(inst) = cx.locate(guard.instruction).filter(|inst| !guards.contains_key(inst))
            else {
                continue;
            };
            let value_type = m.value_type(m.id(inst));
            require!(
                value_type.is_none() || m.operand_type(guard.value_to_copy_id, inst) == value_type
            );
            let needed = if value_type.is_some() { IDS_FOR_VALUE } else { IDS_FOR_EFFECT };
            fresh.extend_from_slice(&guard_ids(guard)[..needed]);
            guards.insert(inst, *guard);
        }
        let unlisted = diamond.guarded(m).filter(|inst| !guards.contains_key(inst)).count();
        require!(cx.are_fresh(&fresh) && cx.has_overflow_ids(IDS_FOR_VALUE * unlisted));
        require!(m.phis(diamond.meeting).all(|phi| self.can_select(m, &diamond, phi)));
        Some(Site { diamond, guards })
    }

    fn hazard(&self, cx: &Context, Site { diamond, guards }: &Self::Site) -> Option<Hazard> {
        require!(!cx.is_dead(diamond.header));
        let m = &cx.module;
        let mut values = diamond.guarded(m).filter(|&inst| m.value_type(m.id(inst)).is_some());
        let placeholder = |inst| {
            guards
                .get(&inst)
                .map_or_else(|| default_placeholder(cx, m.ty(inst)), |guard| guard.value_to_copy_id)
        };
        let is_partial = |inst| is_simple(m.op(inst)) && !cx.is_total(inst);
        // A guarded instruction gets a new id, and its decorations stay on the phi.
        let is_decorated = |inst| m.is_decorated(m.id(inst));
        let has_undefined_placeholder = |inst| cx.may_be_undefined(placeholder(inst));
        Hazard::Speculation
            .when(diamond.insts(m).any(is_partial) || indexes_by_placeholder(m, diamond))
            .or_else(|| Hazard::Decoration.when(diamond.guarded(m).any(is_decorated)))
            .or_else(|| Hazard::Convergence.when(cx.runs_subgroup_operation(diamond.insts(m))))
            .or_else(|| Hazard::UndefinedValue.when(values.any(has_undefined_placeholder)))
    }

    fn apply(&self, cx: &mut Context, Site { diamond, guards }: Self::Site) {
        if diamond.has_choice() {
            self.turn_phis_into_selects(&mut cx.module, &diamond);
        }
        let Diamond { header, condition, mut arms, meeting } = diamond;
        let [first, second] =
            if self.true_branch_first { [TRUE_ARM, FALSE_ARM] } else { [FALSE_ARM, TRUE_ARM] };
        let mut previous = header;
        for &block in arms[first].iter().chain(&arms[second]) {
            cx.module.move_block_after(block, previous);
            previous = block;
        }

        let starts = arms.each_ref().map(|arm| arm.first().copied());
        let mut marks = Vec::new();
        // Stored sequences give overflow ids to the second arm first.
        for side in [second, first] {
            for block in &mut arms[side] {
                let m = &cx.module;
                let guarded: Vec<Inst> =
                    m.insts(*block).filter(|&inst| needs_guard(m.op(inst))).collect();
                for inst in guarded {
                    let guard =
                        guards.get(&inst).copied().unwrap_or_else(|| overflow_guard(cx, inst));
                    marks.extend(guard_marks(cx, *block, inst, &guard));
                    *block =
                        wrap(&mut cx.module, *block, inst, &guard, (condition, side == TRUE_ARM));
                }
            }
        }

        let m = &mut cx.module;
        let after_first = starts[second].unwrap_or(meeting);
        m.remove(m.body_end(header));
        let start = starts[first].unwrap_or(after_first);
        m.replace(m.terminator(header), Op::Branch, &[m.label(start)]);
        if let Some(&last) = arms[first].last() {
            m.set_arg(m.terminator(last), OpBranch::TARGET, m.label(after_first));
            m.rename_parent(after_first, m.label(header), m.label(last));
        }
        marks.into_iter().for_each(|(id, mark)| cx.mark(id, mark));
    }

    fn fresh_ids(&self) -> Ids {
        self.side_effect_wrapper_info.iter().flat_map(guard_ids).chain(self.selectors()).collect()
    }

    fn describe(&self) -> String {
        format!("flatten the selection at block %{}", self.header_block_id)
    }
}

/// Whether an access chain depends on a guarded value. On the other path that is a placeholder,
/// which defeats even a clamp if it stands for one of the clamp's constants.
fn indexes_by_placeholder(m: &Module, diamond: &Diamond) -> bool {
    let mut unsure = FxHashSet::default();
    diamond.insts(m).any(|inst| {
        let reads_unsure = m.id_args(inst).any(|(_, id)| unsure.contains(&id));
        if reads_unsure || needs_guard(m.op(inst)) {
            unsure.insert(m.id(inst));
        }
        reads_unsure && is_access_chain(m.op(inst))
    })
}

/// What will be known of the ids of the guard around `inst`, once they are defined.
fn guard_marks(cx: &Context, block: Block, inst: Inst, guard: &Guard) -> Vec<(Id, Mark)> {
    let has_value = cx.module.value_type(cx.module.id(inst)).is_some();
    let alternative = has_value.then_some(guard.alternative_block_id);
    let labels = [guard.merge_block_id, guard.execute_block_id].into_iter().chain(alternative);
    let dead = labels.filter(|_| cx.is_dead(block)).map(|label| (label, Mark::DEAD_BLOCK));
    dead.chain(has_value.then_some((guard.placeholder_result_id, Mark::IRRELEVANT))).collect()
}

fn overflow_guard(cx: &mut Context, inst: Inst) -> Guard {
    let mut guard = Guard {
        merge_block_id: cx.take_overflow_id(),
        execute_block_id: cx.take_overflow_id(),
        ..Guard::default()
    };
    if let Some(ty) = cx.module.value_type(cx.module.id(inst)) {
        guard.actual_result_id = cx.take_overflow_id();
        guard.alternative_block_id = cx.take_overflow_id();
        guard.placeholder_result_id = cx.take_overflow_id();
        guard.value_to_copy_id = default_placeholder(cx, ty);
    }
    guard
}

/// Puts `inst` in a selection of its own, and returns the block with what followed it.
fn wrap(
    m: &mut Module,
    block: Block,
    inst: Inst,
    guard: &Guard,
    (condition, runs_if): (Id, bool),
) -> Block {
    let (run, merge, id) = (guard.execute_block_id, guard.merge_block_id, m.id(inst));
    let execute = m.split_block(block, inst, run);
    let rest = m.split_block(execute, m.next(inst).unwrap_or(inst), merge);
    let mut skip = merge;
    if let Some(ty) = m.value_type(id) {
        skip = guard.alternative_block_id;
        let alternative = m.add_block_after(execute, skip);
        match guard.value_to_copy_id {
            0 => m.insert(alternative, Op::Undef, ty, guard.placeholder_result_id, &[]),
            value => {
                m.insert(alternative, Op::CopyObject, ty, guard.placeholder_result_id, &[value])
            }
        };
        m.emit(alternative, Op::Branch, &[merge]);
        m.set_id(inst, guard.actual_result_id);
        let pairs = [guard.actual_result_id, run, guard.placeholder_result_id, skip];
        m.insert(m.first(rest), Op::Phi, ty, id, &pairs);
    }
    let targets = if runs_if { [condition, run, skip] } else { [condition, skip, run] };
    let branch = m.replace(m.terminator(block), Op::BranchConditional, &targets);
    m.emit(branch, Op::SelectionMerge, &[merge, NO_CONTROL]);
    rest
}
