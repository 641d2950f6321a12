//! Passes that create synonyms, and those that put them to use.

use super::prelude::*;
use crate::transformations::synonyms::add_synonym::{SynonymType, identity};
use crate::transformations::synonyms::equation_instruction::result_type;

pub(super) fn close_synonyms(run: &mut Run) -> usize {
    if run.cx.facts.synonyms.may_close() {
        run.apply(ComputeDataSynonymFactClosure { maximum_equivalence_class_size: 1000 });
    }
    2 * run.cx.facts.synonyms.values().len()
}

/// Picks a recent value or a part of it, then a use of one of its synonyms that it can serve.
pub(super) fn apply_synonym(run: &mut Run) -> Option<()> {
    let (m, synonyms) = (&run.cx.module, &run.cx.facts.synonyms);
    let recent = &synonyms.values()[synonyms.values().len().saturating_sub(256)..];
    let source = run.random.pick(recent)?;
    let ty = m.value_type(source)?;
    let path = if run.random.chance(35) { run.path_into(ty) } else { None };
    let (path, ty) = path.unwrap_or((Vec::new(), ty));

    let (m, synonyms) = (&run.cx.module, &run.cx.facts.synonyms);
    let class = synonyms.equal_to(source, &path);
    let is_target = |&id: &Id| {
        id != source && m.uses(id).next().is_some() && m.equal_up_to_sign(m.type_of(id), ty)
    };
    let target =
        (0..6).find_map(|_| synonyms.whole_value(run.random.pick(class)?).filter(is_target))?;
    let used = run.use_of(target, |cx, used| {
        let m = &cx.module;
        m.is_available_at_use(source, used)
            && (m.type_of(target) == ty || m.ignores_sign(used))
            && cx.is_replaceable(used)
    })?;

    let mut synonymous_id = source;
    if !path.is_empty() {
        let at = run.cx.module.last_point_before_use(used).filter(|&at| run.cx.may_run(at))?;
        synonymous_id = run.extract(at, source, path)?;
    }
    run.replace_with_synonym(used, synonymous_id)
}

impl Run<'_> {
    pub(super) fn replace_with_synonym(&mut self, used: Use, synonymous_id: Id) -> Option<()> {
        self.apply(ReplaceIdWithSynonym {
            id_use_descriptor: describe_use(&self.cx.module, used),
            synonymous_id,
        })
    }

    fn extract(&mut self, at: Inst, composite_id: Id, index: Vec<u32>) -> Option<Id> {
        let instruction_to_insert_before = describe(&self.cx.module, at);
        self.define(|fresh_id| CompositeExtract {
            instruction_to_insert_before,
            fresh_id,
            composite_id,
            index,
        })
    }

    pub(super) fn construct(
        &mut self,
        at: Inst,
        composite_type_id: Id,
        component: Vec<Id>,
    ) -> Option<Id> {
        let instruction_to_insert_before = describe(&self.cx.module, at);
        self.define(|fresh_id| CompositeConstruct {
            composite_type_id,
            component,
            instruction_to_insert_before,
            fresh_id,
        })
    }

    fn synonym(&mut self, at: Inst, result_id: Id, kind: SynonymType) -> Option<()> {
        let (synonym_fresh_id, insert_before) = (self.fresh(), describe(&self.cx.module, at));
        self.apply(AddSynonym {
            result_id,
            synonym_type: kind.into(),
            synonym_fresh_id,
            insert_before,
        })
    }

    pub(super) fn equation(&mut self, at: Inst, op: Op, operands: &[Id]) -> Option<Id> {
        let m = &self.cx.module;
        self.numeric_type(result_type(m, op, m.numeric_of(operands[0])?)?)?;
        let (in_operand_id, instruction_to_insert_before) =
            (operands.to_vec(), describe(&self.cx.module, at));
        self.define(|fresh_id| EquationInstruction {
            fresh_id,
            opcode: op as u32,
            in_operand_id,
            instruction_to_insert_before,
        })
    }

    /// Replaces a use of a constant by another with the same bits.
    fn interchange(&mut self, used: Use, constant1_id: Id, constant2_id: Id) -> Option<()> {
        if !self.cx.are_synonyms(constant1_id, constant2_id) {
            self.apply(RecordSynonymousConstants { constant1_id, constant2_id })?;
        }
        self.replace_with_synonym(used, constant2_id)
    }
}

pub(super) fn copy_object(run: &mut Run, at: Inst) -> Option<()> {
    require!(run.cx.may_run(at));
    let id = run.value(at, |cx, id, ty| {
        (is_small(&cx.module, ty) || cx.module.is_pointer(ty)) && cx.can_make_synonym_of(id)
    })?;
    run.synonym(at, id, SynonymType::CopyObject)
}

pub(super) fn identity_operation(run: &mut Run, at: Inst) -> Option<()> {
    use SynonymType::*;
    require!(run.cx.may_run(at));
    let id = run.synonym_source(at, |m, ty| m.numeric(ty).is_some())?;
    let number = run.cx.module.numeric_of(id)?;
    let kinds =
        [AddZero, SubZero, MulOne, LogicalOr, LogicalAnd, BitwiseOr, BitwiseXor].into_iter();
    let (kind, (_, bits)) =
        run.random.pick_from(kinds.filter_map(|kind| Some((kind, identity(kind, number)?))))?;
    run.number(number, bits)?;
    run.synonym(at, id, kind)
}

pub(super) fn composite_construct(run: &mut Run, at: Inst) -> Option<()> {
    let ty = (0..4).find_map(|_| {
        run.some_type()
            .filter(|&ty| run.cx.module.member_count(ty).is_some_and(|count| count <= 12))
    })?;
    let (count, is_vector) =
        (run.cx.module.member_count(ty)?, run.cx.module.op_of(ty) == Op::TypeVector);
    let (mut members, mut filled) = (Vec::new(), 0);
    while filled < count {
        let member = run.cx.module.member_type(ty, filled)?;
        let room = (count - filled).min(count - 1);
        let fits = |m: &Module, found| {
            m.lane_type(found) == member && m.member_count(found).is_some_and(|lanes| lanes <= room)
        };
        let part = (is_vector && room > 1 && run.random.chance(30))
            .then(|| run.synonym_source(at, fits))
            .flatten();
        filled += part.and_then(|part| run.cx.module.numeric_of(part)).map_or(1, |part| part.lanes);
        members.push(part.or_else(|| run.member_value(at, member))?);
    }
    run.construct(at, ty, members).map(drop)
}

pub(super) fn composite_extract(run: &mut Run, at: Inst) -> Option<()> {
    let composite = run.value(at, |cx, _, ty| cx.module.is_composite(ty))?;
    let (path, _) = run.path_into(run.cx.module.type_of(composite))?;
    run.extract(at, composite, path).map(drop)
}

pub(super) fn composite_insert(run: &mut Run, at: Inst) -> Option<()> {
    let composite_id =
        run.value(at, |cx, _, ty| cx.module.is_composite(ty) && is_small(&cx.module, ty))?;
    let (index, ty) = run.path_into(run.cx.module.type_of(composite_id))?;
    let (object_id, instruction_to_insert_before) =
        (run.member_value(at, ty)?, describe(&run.cx.module, at));
    run.define(|fresh_id| CompositeInsert {
        instruction_to_insert_before,
        fresh_id,
        composite_id,
        object_id,
        index,
    })
    .map(drop)
}

pub(super) fn vector_shuffle(run: &mut Run, at: Inst) -> Option<()> {
    let vector1 = run.value(at, |cx, _, ty| cx.module.op_of(ty) == Op::TypeVector)?;
    let first = run.cx.module.numeric_of(vector1)?;
    let is_partner = |cx: &Context, _, ty| {
        cx.module
            .numeric(ty)
            .is_some_and(|other| other.lanes > 1 && other.with_lanes(first.lanes) == first)
    };
    let ty = run.cx.module.type_of(vector1);
    let vector2 =
        if run.random.chance(15) { run.odd_constant(ty) } else { run.value(at, is_partner) }
            .unwrap_or(vector1);
    let (sources, lanes) =
        (first.lanes + run.cx.module.numeric_of(vector2)?.lanes, run.random.range(2..=4));
    run.numeric_type(first.with_lanes(lanes))?;
    let draw_lane = |_| match run.random.chance(6) {
        true => UNDEFINED_LANE,
        false => run.random.range(0..=sources - 1),
    };
    let component = (0..lanes).map(draw_lane).collect();
    let instruction_to_insert_before = describe(&run.cx.module, at);
    run.define(|fresh_id| VectorShuffle {
        instruction_to_insert_before,
        fresh_id,
        vector1,
        vector2,
        component,
    })
    .map(drop)
}

/// Adds an operation, and often the one that undoes it: chance alone seldom would.
pub(super) fn equation(run: &mut Run, at: Inst) -> Option<()> {
    require!(run.cx.may_run(at));
    let a = run.synonym_source(at, |m, ty| m.numeric(ty).is_some())?;
    let (number, ty, undoes) =
        (run.cx.module.numeric_of(a)?, run.cx.module.type_of(a), run.random.chance(60));
    let choices: &[Op] = match number.scalar {
        Scalar::Bool => &[Op::LogicalNot],
        Scalar::Float => &[Op::Bitcast],
        Scalar::Int { .. } => &[
            Op::IAdd,
            Op::IAdd,
            Op::ISub,
            Op::ISub,
            Op::SNegate,
            Op::Bitcast,
            Op::ConvertSToF,
            Op::ConvertUToF,
        ],
    };
    let op = run.random.pick(choices)?;
    if !matches!(op, Op::IAdd | Op::ISub) {
        let result = run.equation(at, op, &[a])?;
        require!(undoes && matches!(op, Op::SNegate | Op::LogicalNot));
        return run.equation(at, op, &[result]).map(drop);
    }
    let b = match run.random.chance(25) {
        true => run.odd_constant(ty),
        false => run.synonym_source(at, |m, other| m.equal_up_to_sign(other, ty)),
    }?;
    require!(run.is_pinned(a, at) && run.is_pinned(b, at));
    let result = run.equation(at, op, &[a, b])?;
    require!(undoes);
    run.equation(at, if op == Op::IAdd { Op::ISub } else { Op::IAdd }, &[result, b]).map(drop)
}

pub(super) fn phi_synonym(run: &mut Run, block: Block) -> Option<()> {
    let predecessors = run.cx.module.predecessors(block);
    require!(!run.cx.is_dead(block));
    let leading =
        run.synonym_source(run.cx.module.terminator(*predecessors.first()?), |_, _| true)?;
    let (m, synonyms) = (&run.cx.module, &run.cx.facts.synonyms);
    let mut pred_to_id = Vec::new();
    for from in predecessors {
        let class = synonyms
            .equal_to(leading, &[])
            .iter()
            .rev()
            .take(8)
            .filter_map(|&part| synonyms.whole_value(part));
        let suits = |&id: &Id| m.operand_type(id, m.terminator(from)) == Some(m.type_of(leading));
        let second = run.random.pick_from(class.chain([leading]).filter(suits))?;
        pred_to_id.push(UInt32Pair { first: m.label(from), second });
    }
    let block_id = m.label(block);
    run.define(|fresh_id| AddOpphiSynonym { block_id, pred_to_id, fresh_id }).map(drop)
}

pub(super) fn bit_by_bit(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (instruction_result_id, count) = (m.id(inst), (m.args(inst).len() + 2) * 32 - 1);
    // Each use adds over a hundred instructions, so never one that this pass added itself.
    let [operand] = m.leading_args(inst);
    let is_a_bit = m.op_of(operand) == Op::BitFieldUExtract;
    require!(
        m.numeric(m.ty(inst))?.is_int32()
            && run.cx.may_run(inst)
            && !is_a_bit
            && !run.cx.facts.synonyms.knows(instruction_result_id)
    );
    (0..32).try_for_each(|bit| run.number(Numeric::UINT, bit).map(drop))?;
    let fresh_ids = run.fresh_ids(count);
    run.apply(AddBitInstructionSynonym { instruction_result_id, fresh_ids })
}

/// Computes a constant that `at` reads, or else any other, in a loop just before it.
pub(super) fn loop_for_constant(run: &mut Run, at: Inst) -> Option<()> {
    require!(run.cx.may_run(at) && run.random.chance(25));
    let is_integer = |cx: &Context, id, ty| {
        cx.module.numeric(ty).is_some_and(Numeric::is_int)
            && cx.module.constant_lanes(id).is_some()
            && !cx.is_irrelevant(id)
    };
    let constant = run.value(at, is_integer)?;
    count_to(run, constant, at).map(drop)
}

/// Adds a loop before `at` that computes an integer constant, and returns its result.
pub(super) fn count_to(run: &mut Run, constant_id: Id, at: Inst) -> Option<Id> {
    let (m, block) = (&run.cx.module, run.cx.module.block_of(at)?);
    let (number, targets) = (m.numeric_of(constant_id)?, m.constant_lanes(constant_id)?);
    let most = 32 / run.multiplicity(block).1.max(1).isqrt();
    require!(most >= 2);

    let iterations = run.random.range(1..=most as u32);
    let steps: Vec<u64> =
        targets.iter().map(|_| run.random.bits() >> run.random.below(64)).collect();
    let initials: Vec<u64> = targets
        .iter()
        .zip(&steps)
        .map(|(target, step)| target.wrapping_add(step.wrapping_mul(iterations.into())))
        .collect();
    let after = run.split(at)?;
    run.numeric_type(Numeric::BOOL)?;
    run.number(Numeric::INT, 0)?;
    run.number(Numeric::INT, 1)?;
    let step = AddLoopToCreateIntConstantSynonym {
        constant_id,
        initial_val_id: run.lanes(number, &initials)?,
        step_val_id: run.lanes(number, &steps)?,
        num_iterations_id: run.index(iterations)?,
        block_after_loop_id: run.cx.module.label(after),
        syn_id: run.fresh(),
        loop_id: run.fresh(),
        ctr_id: run.fresh(),
        temp_id: run.fresh(),
        eventual_syn_id: run.fresh(),
        incremented_ctr_id: run.fresh(),
        cond_id: run.fresh(),
        additional_block_id: if run.random.chance(65) { run.fresh() } else { 0 },
    };
    let result = step.syn_id;
    run.apply(step).map(|()| result)
}

pub(super) fn vector_reduction(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let [vector] = m.leading_args(inst);
    let (instruction_result_id, lanes) = (m.id(inst), m.numeric_of(vector)?.lanes);
    let fresh_ids = run.fresh_ids(2 * lanes as usize - 1);
    run.apply(ExpandVectorReduction { instruction_result_id, fresh_ids })
}

pub(super) fn wrap_in_vector(run: &mut Run, inst: Inst) -> Option<()> {
    let m = &run.cx.module;
    let (instruction_id, [left, right]) = (m.id(inst), m.leading_args(inst));
    let number = m.numeric(m.ty(inst)).filter(|number| number.lanes == 1)?;
    require!([instruction_id, left, right].into_iter().all(|id| run.cx.can_make_synonym_of(id)));
    let lanes = run.random.range(2..=4);
    let scalar_position = run.random.range(0..=lanes - 1);
    run.numeric_type(number.with_lanes(lanes))?;
    let mut wrap = |operand| {
        let ty = run.numeric_type(run.cx.module.numeric_of(operand)?.with_lanes(lanes))?;
        let mut members =
            vec![run.zero(run.cx.module.type_of(operand), Irrelevant)?; lanes as usize];
        members[scalar_position as usize] = operand;
        run.construct(inst, ty, members)
    };
    let (vector_operand1, vector_operand2) = (wrap(left)?, wrap(right)?);
    run.define(|fresh_id| WrapVectorSynonym {
        instruction_id,
        vector_operand1,
        vector_operand2,
        fresh_id,
        scalar_position,
    })
    .map(drop)
}

pub(super) fn replace_irrelevant(run: &mut Run) -> Option<()> {
    let values = &run.sites.irrelevant_values;
    // The few irrelevant constants have most of the uses in live code.
    let is_declared = |&id: &Id| {
        run.cx.facts.has(id, Mark::IRRELEVANT) && run.cx.module.uses(id).next().is_some()
    };
    let id = (0..3)
        .find_map(|_| run.random.pick(values).filter(is_declared))
        .or_else(|| run.random.pick(values))?;
    let used = run.use_of(id, |_, _| true)?;
    let (at, ty) = (run.cx.module.last_point_before_use(used)?, run.cx.module.type_of(id));
    let replacement_id = match run.random.chance(10) {
        true => run.odd_constant(ty),
        false => run.value(at, |_, other, found| found == ty && other != id),
    }?;
    run.apply(ReplaceIrrelevantId {
        id_use_descriptor: describe_use(&run.cx.module, used),
        replacement_id,
    })
}

pub(super) fn interchange_signedness(run: &mut Run, inst: Inst) -> Option<()> {
    let (id, used) =
        run.operand(inst, |m, id, used| m.ignores_sign(used) && m.constant_lanes(id).is_some())?;
    let (number, lanes) = (run.cx.module.numeric_of(id)?, run.cx.module.constant_lanes(id)?);
    require!(number.is_int() && !run.cx.is_irrelevant(id) && run.cx.is_replaceable(used));
    let twin =
        run.lanes(number.with_scalar(Scalar::Int { signed: !number.is_signed() }), &lanes)?;
    run.interchange(used, id, twin)
}

pub(super) fn interchange_zero(run: &mut Run, inst: Inst) -> Option<()> {
    let (id, used) = run.operand(inst, |m, id, _| {
        m.constant_lanes(id).is_some_and(|lanes| lanes.iter().all(|&bits| bits == 0))
    })?;
    require!(!run.cx.is_irrelevant(id) && run.cx.is_replaceable(used));
    let ty = run.cx.module.type_of(id);
    let twin = if run.cx.module.op_of(id) == Op::ConstantNull {
        run.zero(ty, Relevant)
    } else {
        run.null(ty)
    }?;
    run.interchange(used, id, twin)
}
