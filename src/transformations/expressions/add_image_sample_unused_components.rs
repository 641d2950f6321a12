//! `OpImageSampleImplicitLod %vec4 %image %uv` takes `OpCompositeConstruct %vec3 %uv %anything`
//! instead; the lanes that an image has no use for are ignored.

use crate::transformations::prelude::*;

const COORDINATE: usize = 1;

pub(crate) fn accepts(op: Op) -> bool {
    within(op, Op::ImageSampleImplicitLod, Op::ImageSampleProjDrefExplicitLod)
        || within(op, Op::ImageSparseSampleImplicitLod, Op::ImageSparseSampleDrefExplicitLod)
        || op == Op::ImageSampleFootprintNV
}

impl Transform for AddImageSampleUnusedComponents {
    type Site = Inst;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let inst = cx.locate(self.instruction_descriptor).filter(|&inst| accepts(m.op(inst)))?;
        let (old, new) = (m.arg(inst, COORDINATE), self.coordinate_with_unused_components_id);
        let construct = m.def_as(new, Op::CompositeConstruct)?;
        require!(
            m.numeric_of(old)?.lanes != 4
                && m.numeric_of(new).is_some()
                && m.arg(construct, 0) == old
        );
        require!(m.is_available_at_use(new, Use { inst, index: COORDINATE }));
        Some(inst)
    }

    fn apply(&self, cx: &mut Context, inst: Self::Site) {
        cx.module.set_arg(inst, COORDINATE, self.coordinate_with_unused_components_id);
    }

    fn describe(&self) -> String {
        format!(
            "give {} the longer coordinate %{}",
            place(self.instruction_descriptor),
            self.coordinate_with_unused_components_id
        )
    }
}
