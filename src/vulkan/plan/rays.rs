//! The partners of a ray-tracing shader. A driver may inline the whole pipeline into its ray
//! generation shader, so the tested one must be called, and what it calls must be there.

use anyhow::Result;

use super::Plan;
use super::partner::{Partner, point_at, word_buffer};
use super::shader::{Link, Shader};
use crate::ir::ExecutionModel::{self, *};
use crate::ir::StorageClass::{self, *};
use crate::ir::{Id, Module, Numeric, Op};
use crate::scene::setup::{DescriptorKind, Slot};

pub(super) fn is_ray_stage(stage: ExecutionModel) -> bool {
    matches!(
        stage,
        RayGenerationKHR | IntersectionKHR | AnyHitKHR | ClosestHitKHR | MissKHR | CallableKHR
    )
}

impl Plan {
    pub(super) fn add_ray_partners(&mut self, tested: &Shader) -> Result<()> {
        let first = |class| tested.links(class).first().copied();
        let payload = first(IncomingRayPayloadKHR).or(first(RayPayloadKHR));
        if tested.stage != RayGenerationKHR {
            let slot = self.interface.spare_slot();
            self.interface.descriptors.insert(slot, (DescriptorKind::StorageBuffer, 1));
            let passed = first(IncomingCallableDataKHR).or(payload);
            self.partners.push(generation(tested, passed, slot)?);
        }
        if tested.stage == IntersectionKHR || first(RayPayloadKHR).is_some() {
            let attribute = first(HitAttributeKHR).filter(|_| tested.stage == IntersectionKHR);
            for (stage, attribute) in [(MissKHR, None), (ClosestHitKHR, attribute)] {
                self.partners.push(callee(tested, stage, payload, attribute)?);
            }
        }
        if let Some(data) = first(CallableDataKHR) {
            self.partners.push(callee(tested, CallableKHR, Some(data), None)?);
        }
        Ok(())
    }
}

/// Like the tested shader's, or a float if it has none.
fn payload(partner: &mut Partner, like: Option<Link>, class: StorageClass) -> Result<Id> {
    let float = partner.code.numeric_type(Numeric::FLOAT);
    match like {
        Some(link) => partner.mirror(link, class, None),
        None => Ok(partner.variable(class, float)),
    }
}

/// Traces a ray or calls a callable shader, and stores what comes back in the buffer at `slot`.
fn generation(tested: &Shader, passed: Option<Link>, slot: Slot) -> Result<Module> {
    let mut partner = Partner::new(tested, RayGenerationKHR);
    let is_call = tested.stage == CallableKHR;
    let data =
        payload(&mut partner, passed, if is_call { CallableDataKHR } else { RayPayloadKHR })?;
    partner.write(data);
    let record = partner.unknown(Numeric::UINT);
    if is_call {
        partner.code.emit(Op::ExecuteCallableKHR, &[record, data]);
    } else {
        let address = partner.unknown(Numeric::UINT.with_lanes(2));
        let ty = partner.code.intern(Op::TypeAccelerationStructureKHR, 0, &[]);
        let scene = partner.code.value(Op::ConvertUToAccelerationStructureKHR, ty, &[address]);
        let (flags, mask) = (partner.uint(0), partner.uint(0xff));
        let [origin, near, direction, far] =
            [3, 1, 3, 1].map(|lanes| partner.unknown(Numeric::FLOAT.with_lanes(lanes)));
        let ray = [scene, flags, mask, record, record, record, origin, near, direction, far, data];
        partner.code.emit(Op::TraceRayKHR, &ray);
    }
    partner.read(data);

    let buffer = word_buffer(&mut partner.code, slot);
    partner.list(buffer);
    let (uint, zero) = (partner.code.numeric_type(Numeric::UINT), partner.uint(0));
    let result = point_at(&mut partner.code, buffer, &[zero, partner.invocation], uint);
    partner.write(result);
    Ok(partner.finish())
}

/// Changes what is passed to it.
fn callee(
    tested: &Shader,
    stage: ExecutionModel,
    passed: Option<Link>,
    attribute: Option<Link>,
) -> Result<Module> {
    let mut partner = Partner::new(tested, stage);
    let class = if stage == CallableKHR { IncomingCallableDataKHR } else { IncomingRayPayloadKHR };
    let data = payload(&mut partner, passed, class)?;
    partner.read(data);
    if let Some(attribute) = attribute {
        let attribute = partner.mirror(attribute, HitAttributeKHR, None)?;
        partner.read(attribute);
    }
    partner.write(data);
    Ok(partner.finish())
}
