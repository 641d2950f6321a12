//! `OpLoopMerge %m %c DependencyLength 4` becomes `OpLoopMerge %m %c Unroll`.

use spirv::LoopControl as Control;

use crate::transformations::prelude::*;

/// The promises that have a literal, in the order of the literals.
const COUNTED_PROMISES: Control = Control::DEPENDENCY_LENGTH
    .union(Control::MIN_ITERATIONS)
    .union(Control::MAX_ITERATIONS)
    .union(Control::ITERATION_MULTIPLE);
/// These say something about the loop, so they can be dropped but never introduced.
pub(crate) const PROMISES: Control = COUNTED_PROMISES.union(Control::DEPENDENCY_INFINITE);
const COUNTS: Control = Control::PEEL_COUNT.union(Control::PARTIAL_COUNT);

impl Transform for SetLoopControl {
    type Site = (Inst, Ids);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let merge = m.loop_merge(cx.block_around(self.block_id)?)?;
        let old = Control::from_bits_retain(m.arg(merge, OpLoopMerge::CONTROL));
        let new = Control::from_bits_retain(self.loop_control);
        let allowed = (old & PROMISES) | COUNTS | Control::UNROLL | Control::DONT_UNROLL;
        require!(allowed.contains(new));
        require!(!new.intersects(COUNTS) || m.version() >= Version::V1_4);
        // Peeling and partial unrolling contradict DontUnroll, as Unroll does.
        require!(!new.contains(Control::DONT_UNROLL) || !new.intersects(COUNTS | Control::UNROLL));

        let [merge_block, continue_target] = m.leading_args(merge);
        let mut args: Ids = smallvec![merge_block, continue_target, self.loop_control];
        let old_literals = &m.args(merge)[OpLoopMerge::PARAMETERS..];
        for (promise, &literal) in (old & COUNTED_PROMISES).iter().zip(old_literals) {
            args.extend(new.contains(promise).then_some(literal));
        }
        let counts =
            [(Control::PEEL_COUNT, self.peel_count), (Control::PARTIAL_COUNT, self.partial_count)];
        for (bit, count) in counts {
            require!(new.contains(bit) || count == 0);
            args.extend(new.contains(bit).then_some(count));
        }
        Some((merge, args))
    }

    fn apply(&self, cx: &mut Context, (merge, args): Self::Site) {
        cx.module.set_args(merge, &args);
    }

    fn describe(&self) -> String {
        format!("set the control of the loop at %{} to {:#x}", self.block_id, self.loop_control)
    }
}
