//! Checks that descriptors without `NonUniform`, and indices into push constants, are dynamically
//! uniform: the same wherever a workgroup or a draw runs one instance of an access.

use rustc_hash::FxHashMap;

use super::invocation::Invocation;
use super::program::{REGION, Slot};
use super::run::{Halt, Run};
use crate::scene::setup::Slot as Binding;
use crate::semantics::{Cause, Danger};

/// Later instances go unchecked.
const MAX_INSTANCES: usize = 1 << 20;

/// What a slot holds that must be uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Uniform {
    Pointer,
    Image,
    /// Its sampler must be uniform too.
    SampledImage,
    /// An image of which only the size or the like is asked.
    Queried,
    PushIndex,
}

/// What the first invocation at an instance of an access used.
#[derive(Clone, Copy)]
pub(super) struct Precedent {
    value: u64,
    invocation: u32,
    is_sure: bool,
}

/// By the instance, the subgroup if that counts, and the binding.
pub(super) type Precedents = FxHashMap<(u64, u32, Option<Binding>), Precedent>;

impl Run<'_> {
    pub fn agree(&mut self, invocation: &Invocation, slot: Slot, on: Uniform) -> Result<(), Halt> {
        let bits = invocation.get(slot).bits;
        let (memory, value) = match on {
            Uniform::PushIndex => (None, bits),
            Uniform::Pointer => {
                let Ok((memory, _)) = self.follow(invocation, slot) else { return Ok(()) };
                (Some(memory), memory as u64)
            }
            Uniform::Image | Uniform::Queried => (Some((bits % REGION) as usize), bits % REGION),
            Uniform::SampledImage => (Some((bits % REGION) as usize), bits),
        };
        let array = memory.and_then(|memory| self.memories.get(memory)?.array);
        if invocation.is_helper()
            || array.is_none() && matches!(on, Uniform::Pointer | Uniform::Image | Uniform::Queried)
        {
            return Ok(());
        }
        self.charge(8);
        // A descriptor need only be uniform in a subgroup. A shader that knows its subgroups may rely
        // on that, and the run that assumes nothing finds out whether it holds for all devices.
        let knows_subgroups = self.has_met_choice.get() && !self.assumes_nothing;
        let subgroup = match on != Uniform::PushIndex && knows_subgroups && !self.may_run_twice() {
            true => self.order.subgroup_of(invocation.number),
            false => 0,
        };
        let key = (invocation.instance(self.program), subgroup, array);
        let is_sure = self.stamp(invocation).is_sure;
        let Some(&first) = self.precedents.get(&key) else {
            if self.precedents.len() < MAX_INSTANCES {
                let invocation = invocation.number;
                self.precedents.insert(key, Precedent { value, invocation, is_sure });
            }
            return Ok(());
        };
        if first.value == value {
            return Ok(());
        }
        // Vulkan does not say clearly whether a query is an access, so no one is blamed either way.
        if !is_sure || !first.is_sure || self.is_void || on == Uniform::Queried {
            return self.face(invocation, Danger::Possible);
        }
        let cause = match on {
            Uniform::PushIndex => Cause::DivergentPushIndex,
            _ => Cause::DivergentDescriptor,
        };
        let detail = format!(", as {} uses another", self.name(first.invocation));
        Err(self.fault(invocation, cause, &detail))
    }
}
