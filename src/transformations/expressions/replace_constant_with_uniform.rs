//! One use of a constant becomes a load of a uniform that is known to hold its value:
//!
//! ```text
//! %p = OpAccessChain %pointer %block %member
//! %x = OpLoad %int %p
//! ```

use crate::analysis::{Access, Demand};
use crate::transformations::prelude::*;

pub(crate) struct Site {
    used: Use,
    at: Inst,
    pointer_type: Id,
    /// The variable and the indices.
    chain: Ids,
}

/// Whether a constant is the same when a load keeps only 16 bits of precision.
fn survives_mediump(m: &Module, constant: Id) -> bool {
    m.numeric_of(constant).zip(m.constant_bits(constant)).is_some_and(|(number, bits)| {
        let float = f32::from_bits(bits as u32);
        match (number.width, number.is_float()) {
            (32, true) => half::f16::from_f32(float).to_f32() == float,
            (32, false) => i16::try_from(number.ordering_key(bits)).is_ok(),
            _ => true,
        }
    })
}

impl Transform for ReplaceConstantWithUniform {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let unset = Default::default();
        let used = cx.locate_use(self.id_use_descriptor)?;
        let descriptor = self.uniform_descriptor.as_ref().unwrap_or(&unset);
        let constant = m.def_as(m.arg(used.inst, used.index), Op::Constant)?;
        let uniform = cx.facts.uniforms.iter().find(|uniform| uniform.descriptor == *descriptor)?;
        require!(uniform.ty == m.ty(constant) && uniform.words == m.args(constant));
        require!(cx.are_fresh(&self.fresh_ids()));
        // Some operands, such as the index of a struct member, must stay constants.
        require!(m.demand(used) == Demand::Nothing);
        require!(cx.access(uniform.variable, used.inst) != Access::Invalid);
        // Stored sequences take the last such type, and the first constant for each index.
        let pointer_type = last_plain_pointer_type(m, StorageClass::Uniform, uniform.ty)?;
        let int = m.find_numeric(Numeric::INT)?;
        let indices = descriptor.index.iter().map(|&index| m.find_constant(int, index.into()));
        let chain = [Some(uniform.variable)].into_iter().chain(indices).collect::<Option<_>>()?;
        Some(Site { used, at: m.last_point_before_use(used)?, pointer_type, chain })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        let (m, variable) = (&cx.module, site.chain[OpAccessChain::BASE]);
        let constant = m.arg(site.used.inst, site.used.index);
        // A loaded denormal, -0, infinity or NaN need not behave as the folded constant does.
        let is_fragile = m.numeric_of(constant)?.is_float()
            && !cx.is_portable_float(constant)
            && !cx.is_irrelevant(constant);
        let is_narrowed = || {
            !survives_mediump(m, constant)
                && memory_has(m, variable, &[Decoration::RelaxedPrecision])
        };
        // A storage buffer can be written, so the fact need not hold at the load.
        Hazard::MemoryOrder
            .when(is_in_storage_buffer(m, variable))
            .or(Hazard::InexactFloat.when(is_fragile))
            .or_else(|| Hazard::Decoration.when(is_narrowed()))
            .or_else(|| cx.static_use_hazard(variable, site.at))
            .or_else(|| cx.dynamic_operand_hazard(site.used))
            .or_else(|| cx.purity_hazard(m.function_of(site.at)?, false))
    }

    fn apply(&self, cx: &mut Context, Site { used, at, pointer_type, chain }: Self::Site) {
        let m = &mut cx.module;
        let mut code = Builder::before(&mut *m, at).with_ids(&self.fresh_ids());
        let pointer = code.value(Op::AccessChain, pointer_type, &chain);
        let loaded = code.load(pointer);
        m.set_arg(used.inst, used.index, loaded);
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id_for_access_chain, self.fresh_id_for_load]
    }

    fn describe(&self) -> String {
        format!(
            "replace {} by %{}, loaded from a uniform",
            operand(self.id_use_descriptor),
            self.fresh_id_for_load
        )
    }
}
