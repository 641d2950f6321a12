//! Adds an unused pointer, clamping every index that does not select a struct member:
//!
//! ```text
//! %fits    = OpULessThanEqual %bool %index %last
//! %clamped = OpSelect %int %fits %index %last
//! %chain   = OpAccessChain %pointer %base %clamped
//! ```

use smallvec::SmallVec;

use crate::transformations::prelude::*;

/// Limits one index.
pub(crate) struct Clamp {
    pub index: Id,
    /// The constant that holds the largest valid index.
    pub limit: Id,
    pub comparison: Id,
    pub clamped: Id,
}

impl Clamp {
    /// Finds the limit for indexing `ty`: the first constant with its value, even an irrelevant one.
    pub(crate) fn limit(m: &Module, index_type: Id, count: u32) -> Option<Id> {
        // The comparison needs the type.
        m.find_numeric(Numeric::BOOL)?;
        m.declared(Op::Constant, index_type, &[count.checked_sub(1)?]).next()
    }

    /// Both operands are read twice, and both reads must agree.
    pub(crate) fn hazard(&self, cx: &Context) -> Option<Hazard> {
        Hazard::IrrelevantOperand.when(cx.is_irrelevant(self.index) || cx.is_irrelevant(self.limit))
    }

    pub(crate) fn insert(&self, m: &mut Module, at: Inst) {
        let boolean = m.find_numeric(Numeric::BOOL).unwrap_or_default();
        m.insert(at, Op::ULessThanEqual, boolean, self.comparison, &[self.index, self.limit]);
        let choice = [self.comparison, self.index, self.limit];
        m.insert(at, Op::Select, m.type_of(self.limit), self.clamped, &choice);
    }
}

pub(crate) struct Site {
    at: Inst,
    ty: Id,
    args: Ids,
    clamps: SmallVec<[Clamp; 2]>,
    /// A clamped index is no constant, so this needs a device feature.
    picks_descriptor: bool,
    /// Why the clamps might not hold.
    escape: Option<Hazard>,
}

impl Transform for AccessChain {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let at = cx.locate_gap(self.instruction_to_insert_before)?;
        let (class, mut ty) = cx.usable_pointer(self.pointer_id, at)?;
        let picks_descriptor = !self.index_id.is_empty() && m.is_descriptor_array(class, ty);
        let (mut args, mut fresh): (Ids, Ids) =
            (smallvec![self.pointer_id], smallvec![self.fresh_id]);
        let (mut clamps, mut pairs) = (SmallVec::new(), self.fresh_ids_for_clamping.iter());
        require!(self.index_id.len() <= MAX_INDICES);
        for &index in &self.index_id {
            let index_type = m.operand_type(index, at)?;
            require!(m.numeric(index_type)?.is_int32());
            if m.op_of(ty) == Op::TypeStruct {
                let member = m.arg(m.def_as(index, Op::Constant)?, OpConstant::LOW_WORD);
                ty = m.member_type(ty, member)?;
                args.push(index);
            } else {
                // A runtime array has no count to clamp to.
                let limit = Clamp::limit(m, index_type, m.member_count(ty)?)?;
                let pair = pairs.next()?;
                clamps.push(Clamp { index, limit, comparison: pair.first, clamped: pair.second });
                fresh.extend([pair.first, pair.second]);
                args.push(pair.second);
                ty = m.element_type(ty, 0)?;
            }
        }
        require!(cx.are_fresh(&fresh));
        // An undefined index may pass the comparison, and then be selected as another value.
        let escape = clamps.iter().find_map(|clamp: &Clamp| {
            clamp
                .hazard(cx)
                .or_else(|| Hazard::UndefinedValue.when(cx.may_be_undefined(clamp.index)))
        });
        let ty = m.find_pointer_type(class, ty)?;
        Some(Site { at, ty, args, clamps, picks_descriptor, escape })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        // Vulkan allows only dynamically uniform indices there, and we know that of constants alone.
        let varies_in_push_constants = || {
            matches!(cx.module.pointer(site.ty), Some((StorageClass::PushConstant, _)))
                && site.clamps.iter().any(|clamp| cx.fixed_value(clamp.index).is_none())
        };
        cx.static_use_hazard(self.pointer_id, site.at)
            .or(Hazard::DeviceLimit.when(site.picks_descriptor))
            .or_else(|| Hazard::StaticUse.when(cx.touches_built_in_block(self.pointer_id)))
            .or_else(|| {
                Hazard::Decoration
                    .when(cx.module.has_decoration(self.pointer_id, Decoration::NonUniform))
            })
            .or_else(|| {
                require!(cx.may_run(site.at));
                site.escape.or_else(|| Hazard::NonUniformIndex.when(varies_in_push_constants()))
            })
    }

    fn apply(&self, cx: &mut Context, site: Self::Site) {
        site.clamps.iter().for_each(|clamp| clamp.insert(&mut cx.module, site.at));
        cx.module.insert(site.at, Op::AccessChain, site.ty, self.fresh_id, &site.args);
        cx.mark_if(
            cx.has_irrelevant_pointee(self.pointer_id),
            self.fresh_id,
            Mark::IRRELEVANT_POINTEE,
        );
        cx.mark_if(site.escape.is_none(), self.fresh_id, Mark::CLAMPED);
    }

    fn fresh_ids(&self) -> Ids {
        let clamping =
            self.fresh_ids_for_clamping.iter().flat_map(|pair| [pair.first, pair.second]);
        clamping.chain([self.fresh_id]).collect()
    }

    fn describe(&self) -> String {
        format!(
            "derive the pointer %{} from %{} with the clamped indices {}",
            self.fresh_id,
            self.pointer_id,
            list(&self.index_id)
        )
    }
}
