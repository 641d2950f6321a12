//! `OpImageSampleImplicitLod %vec4 %image %uv` takes `OpCompositeConstruct %vec3 %uv %anything`
//! instead; the lanes that an image has no use for are ignored.

use crate::transformations::prelude::*;

/// No coordinate is longer.
const MAX_LANES: u32 = 4;

/// The sampling instructions. The sparse projective ones are left out: their opcodes are reserved.
pub(crate) fn accepts(op: Op) -> bool {
    within(op, Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod)
        || within(op, Op::ImageSparseSampleImplicitLod, Op::ImageSparseSampleDrefExplicitLod)
        || op == Op::ImageSampleFootprintNV
}

impl Transform for AddImageSampleUnusedComponents {
    /// The coordinate operand.
    type Site = Use;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let inst = cx.locate(self.instruction_descriptor).filter(|&inst| accepts(m.op(inst)))?;
        let coordinate = Use { inst, index: OpImageAccess::COORDINATE };
        let old = m.arg(inst, coordinate.index);
        let new = self.coordinate_with_unused_components_id;
        require!(m.numeric_of(old)?.lanes != MAX_LANES);

        // The image reads the leading lanes, so the new vector must begin with the old coordinate.
        let construct = m.def_as(new, Op::CompositeConstruct)?;
        let [first_constituent] = m.leading_args(construct);
        require!(first_constituent == old);
        // A struct or an array could begin with it too.
        require!(m.numeric_of(new).is_some());
        require!(m.is_available_at_use(new, coordinate));
        Some(coordinate)
    }

    fn apply(&self, cx: &mut Context, Use { inst, index }: Self::Site) {
        cx.module.set_arg(inst, index, self.coordinate_with_unused_components_id);
    }

    fn describe(&self) -> String {
        format!(
            "give {} the longer coordinate %{}",
            place(self.instruction_descriptor),
            self.coordinate_with_unused_components_id
        )
    }
}
