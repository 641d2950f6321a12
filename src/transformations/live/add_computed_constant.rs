//! Adds a function whose result for some constants is known, and makes a synonym of a constant from
//! a call. If `%f` gives 40, and the constant is 7:
//!
//! ```text
//! %correction = OpConstant %int -33
//! %call       = OpFunctionCall %uint %f %arguments..
//! %seven      = OpIAdd %int %call %correction
//! ```
//!
//! For true or false, the call is compared with 40 instead. The message says what `%f` gives, so
//! replay runs nothing, and the shrinker may cut `%f` down and work that out anew.

use std::sync::Arc;

use crate::interpreter;
use crate::scene::{Outcome as Ending, Place};
use crate::transformations::functions::add_function::checked_sketch;
use crate::transformations::messages;
use crate::transformations::prelude::*;

/// The most scalar operations that one call may take.
const MAX_STEPS: u64 = 5000;

pub(crate) struct Site {
    at: Inst,
    /// The function, in a module with all that it and the call use.
    sketch: Module,
    function: Function,
    /// Makes the constant from the call and the correction.
    op: Op,
    correction: u32,
}

impl AddComputedConstant {
    fn sketch(&self, m: &Module) -> Option<(Module, Function)> {
        let (mut sketch, function) = checked_sketch(m, &self.instruction)?;
        require!(m.numeric(sketch.return_type(function))?.is_int32());
        let parameters = sketch.parameters(function).map(|parameter| sketch.ty(parameter));
        require!(parameters.eq(self.argument_id.iter().map(|&id| m.type_of(id))));
        require!(self.argument_id.iter().all(|&id| m.has_known_value(id)));
        // Anything more could be invalid in the stages that the call is in.
        require!(sketch.body(function).all(|inst| is_self_contained(m, &sketch, inst)));
        sketch.import(m, self.argument_id.iter().copied());
        Some((sketch, function))
    }

    fn run(&self, sketch: Module, function: Function) -> Result<u32, Hazard> {
        let function = sketch.function_id(function);
        match interpreter::call(sketch, function, &self.argument_id, MAX_STEPS) {
            Ending::Finished(output) if output.open_count() == 0 && !output.may_be_undefined() => {
                Ok(output.bits(Place { result: 0, index: 0 }) as u32)
            }
            Ending::Finished(_) => Err(Hazard::OpenValue),
            Ending::Undefined(_) => Err(Hazard::UndefinedValue),
            _ => Err(Hazard::NotLivesafe),
        }
    }

    /// Sets the claim to what the function gives. `None` if it is not sure to give one value.
    pub(crate) fn with_true_claim(self, m: &Module) -> Option<Self> {
        let (sketch, function) = self.sketch(m)?;
        Some(Self { claimed_result: self.run(sketch, function).ok()?, ..self })
    }
}

/// Whether an instruction computes from constants and the function's own values and memory.
fn is_self_contained(real: &Module, sketch: &Module, inst: Inst) -> bool {
    let is_own_or_fixed = |(_, id)| {
        // The interpreter sees whether an undefined value comes to matter.
        real.def(id).is_none()
            || real.has_known_value(id)
            || matches!(real.op_of(id), Op::ExtInstImport | Op::Undef)
    };
    let is_plain = match sketch.op(inst) {
        Op::ExtInst => sketch.is_pure_extended(inst),
        Op::FunctionCall => false,
        op => is_ordinary(op),
    };
    is_plain && sketch.id_args(inst).all(is_own_or_fixed)
}

impl Transform for AddComputedConstant {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.insert_before)?;
        // Values in a dead block are irrelevant, so none can be a synonym.
        require!(cx.may_run(at) && cx.can_make_synonym_of(self.constant_id));
        require!(m.has(Capability::Shader) && cx.are_fresh(&self.fresh_ids()));
        let goal = m.constant_bits(self.constant_id)? as u32;
        let (op, correction) = match m.numeric_of(self.constant_id)? {
            Numeric::BOOL if goal == 1 => (Op::IEqual, self.claimed_result),
            Numeric::BOOL => (Op::INotEqual, self.claimed_result),
            Numeric::INT | Numeric::UINT => (Op::IAdd, goal.wrapping_sub(self.claimed_result)),
            _ => return None,
        };
        let (sketch, function) = self.sketch(m)?;
        Some(Site { at, sketch, function, op, correction })
    }

    fn hazard(&self, cx: &Context, Site { sketch, function, .. }: &Site) -> Option<Hazard> {
        let operands = sketch.body(*function).flat_map(|inst| sketch.id_args(inst));
        let mut used = operands.map(|(_, id)| id).chain(self.argument_id.iter().copied());
        // A later step could put another value in the place of such a constant.
        if used.any(|id| cx.is_irrelevant(id)) {
            return Some(Hazard::IrrelevantOperand);
        }
        // The sketch has no decorations, but RelaxedPrecision on a member would change a value.
        let is_decorated = |inst| {
            let ty = sketch.ty(inst);
            cx.module
                .holds(sketch.pointer(ty).map_or(ty, |(_, pointee)| pointee), Traits::DECORATED)
        };
        if sketch.body(*function).any(is_decorated) {
            return Some(Hazard::Decoration);
        }
        // Every invocation takes the same path through the function, so none part in it.
        match self.run(sketch.clone(), *function) {
            Ok(result) => Hazard::FalseFact.when(result != self.claimed_result),
            Err(hazard) => Some(hazard),
        }
    }

    fn apply(&self, cx: &mut Context, Site { at, op, correction, .. }: Site) {
        let m = &mut cx.module;
        let function = messages::read_function(m, &self.instruction)
            .expect("the sketch took the same function");
        let (returned, ty) = (m.return_type(function), m.type_of(self.constant_id));
        let operands = [&[m.function_id(function)], &self.argument_id[..]].concat();
        m.declare(Op::Constant, returned, self.correction_id, &[correction]);
        m.insert(at, Op::FunctionCall, returned, self.call_id, &operands);
        m.insert(at, op, ty, self.fresh_id, &[self.call_id, self.correction_id]);
        Arc::make_mut(&mut cx.usage).add_function(&cx.module, function);
        cx.equate(self.fresh_id, self.constant_id);
    }

    fn fresh_ids(&self) -> Ids {
        let results = self.instruction.iter().map(|inst| inst.result_id).filter(|&id| id != 0);
        results.chain([self.correction_id, self.call_id, self.fresh_id]).collect()
    }

    fn describe(&self) -> String {
        format!(
            "compute %{}, a synonym of %{}, from a new function of {} instructions that gives {} for {}",
            self.fresh_id,
            self.constant_id,
            self.instruction.len(),
            self.claimed_result,
            list(&self.argument_id)
        )
    }
}
