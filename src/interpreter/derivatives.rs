//! Derivatives, which the four invocations of a quad take together.

use super::invocation::Invocation;
use super::program::Instruction;
use super::run::{Halt, Run};
use crate::ir::{Op, opcodes};
use crate::scene::setup::Work;
use crate::semantics::{Cause, Precision, Real, Value};

pub(super) fn is_explicit(op: Op) -> bool {
    opcodes::within(op, Op::DPdx, Op::FwidthCoarse)
}

/// An explicit derivative that a quad took. Without QuadDerivativesKHR, every quad of a primitive
/// must take the same ones.
#[derive(Clone, Copy)]
pub(super) struct Taken {
    /// Of its position.
    pub hash: u64,
    pub pc: u32,
    pub invocation: u32,
}

impl Run<'_> {
    /// Also checks the flow at a sampling that has an implicit level of detail.
    pub fn differentiate(
        &mut self,
        quad: &mut [Invocation],
        lanes: &[usize],
        it: &Instruction,
    ) -> Result<(), Halt> {
        let first = &quad[lanes[0]];
        if !matches!(self.scene.work, Work::Draw(_)) {
            return Err(self.unsupported(first, "it is implemented only for fragment shaders"));
        }
        let is_whole = lanes.len() == 4;
        if !is_whole && quad.iter().any(|invocation| invocation.has_strayed) {
            self.lacks_plain_values |= is_explicit(it.op());
            lanes.iter().for_each(|&lane| quad[lane].open(it.result.slots));
        } else if !is_explicit(it.op()) {
            // Textures have one level, so the derivative itself is not needed.
            let undefined = Value::undefined(Cause::DivergentSampling, Some(it.inst));
            for &lane in lanes.iter().filter(|_| !is_whole) {
                quad[lane].set(it.result.slots, std::iter::repeat(undefined));
            }
        } else if is_whole {
            let hash = first.instance(self.program);
            self.derivatives.push(Taken { hash, pc: first.pc, invocation: first.number });
            self.charge(32 * it.result.slots.len as usize);
            take_derivative(quad, it);
        } else {
            return Err(self.fault(first, Cause::DivergentDerivative, ""));
        }
        Ok(())
    }

    /// Checks that the quad that has just run took the derivatives that the first one did.
    pub fn check_derivatives(
        &mut self,
        quad: &[Invocation],
        first: &mut Option<Vec<Taken>>,
    ) -> Result<(), Halt> {
        let taken = std::mem::take(&mut self.derivatives);
        if self.program.has_quad_derivatives || quad.iter().any(|it| it.has_strayed) {
            return Ok(());
        }
        let expected = first.get_or_insert_with(|| taken.clone());
        let same = expected.iter().zip(&taken).take_while(|(a, b)| a.hash == b.hash).count();
        match taken.get(same).or(expected.get(same)) {
            None => Ok(()),
            Some(odd) => {
                let detail = ", which other quads of the triangle do not reach";
                Err(self.fault_at(odd.pc, odd.invocation, Cause::DivergentDerivative, detail))
            }
        }
    }
}

/// The lanes of a quad are its top left, top right, bottom left and bottom right.
fn take_derivative(quad: &mut [Invocation], it: &Instruction) {
    let operand = it.operand(0);
    let precision =
        Precision { is_relaxed: it.decorations.is_relaxed, ..Precision::of(operand.numeric.width) };
    let is_fine = opcodes::within(it.op(), Op::DPdxFine, Op::FwidthFine);
    let is_coarse = opcodes::within(it.op(), Op::DPdxCoarse, Op::FwidthCoarse);
    for (from, to) in operand.slots.range().zip(it.result.slots.range()) {
        let at: [Real; 4] =
            std::array::from_fn(|lane| Real::new(quad[lane].values[from], precision));
        for (lane, invocation) in quad.iter_mut().enumerate() {
            // `along` is the bit of a lane's number that differs along the axis.
            let slope = |along: usize| {
                let across = 3 - along;
                let own = if is_coarse { 0 } else { lane & across };
                let [near, far] = [own, own ^ across].map(|start| at[start + along] - at[start]);
                if is_fine { near } else { near.hull(far) }
            };
            let result = match it.op() {
                Op::DPdx | Op::DPdxFine | Op::DPdxCoarse => slope(1),
                Op::DPdy | Op::DPdyFine | Op::DPdyCoarse => slope(2),
                _ => slope(1).abs() + slope(2).abs(),
            };
            invocation.values[to] = result.value();
        }
    }
}
