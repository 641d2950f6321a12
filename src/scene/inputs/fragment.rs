//! Makes the targets of a fragment shader.

use anyhow::{Context, Result, ensure};
use spirv::BuiltIn;

use super::defaults::CLEAR_COLOUR;
use super::{Builder, Variable, is_built_in};
use crate::ir::{Decoration, EntryPoint, Op, StorageClass};
use crate::scene::format::Format;
use crate::scene::number::Number;
use crate::scene::setup::{Draw, Image, Role, Shape, Target};

const MAX_LOCATIONS: u32 = 32;

impl Builder<'_> {
    /// The variables of one storage class in an entry point's interface.
    pub(super) fn interface(&self, entry_point: &EntryPoint, class: StorageClass) -> Vec<Variable> {
        let mut ids = self.module.interface(entry_point).to_vec();
        // Before SPIR-V 1.4, a variable may be listed twice.
        ids.sort_unstable();
        ids.dedup();
        let mut variables: Vec<_> = ids.into_iter().filter_map(|id| self.variable(id)).collect();
        variables.retain(|variable| variable.class == class);
        variables.sort_by_key(|v| self.module.decoration_value(v.id, Decoration::Location));
        variables
    }

    /// A draw that lacks only its vertex shader and input attachments.
    pub(super) fn add_targets(&mut self, entry_point: &EntryPoint) -> Result<Draw> {
        let mut draw = Draw { size: self.settings.size, ..Draw::default() };
        let outputs = self.interface(entry_point, StorageClass::Output);
        for &output in &outputs {
            let value = |decoration| self.module.decoration_value(output.id, decoration);
            // The second source of a blend goes nowhere, as blending is off.
            if let (Some(location), None | Some(0)) =
                (value(Decoration::Location), value(Decoration::Index))
            {
                self.add_colour_output(&mut draw, output, location)
                    .with_context(|| format!("output location {location}"))?;
            }
        }
        let sets_depth = |v: &Variable| is_built_in(self.module, v.id, BuiltIn::FragDepth);
        if outputs.iter().any(|output| sets_depth(output) && self.is_used(output.id)) {
            draw.depth = Some(self.add_target(Format::DEPTH, "depth".to_owned(), [255; 4])?);
        }
        Ok(draw)
    }

    fn add_colour_output(&mut self, draw: &mut Draw, output: Variable, first: u32) -> Result<()> {
        let (module, ty) = (self.module, output.pointee);
        let (ty, count) = match module.op_of(ty) {
            Op::TypeArray => (module.arg_of(ty, 0), self.constants.count(module.arg_of(ty, 1))?),
            _ => (ty, 1),
        };
        let outputs = match module.op_of(ty) {
            Op::TypeStruct => module.args_of(ty),
            _ => std::slice::from_ref(&ty),
        };
        let total = count.saturating_mul(outputs.len() as u32);
        ensure!(first.saturating_add(total) <= MAX_LOCATIONS, "it is out of range");
        let component = module.decoration_value(output.id, Decoration::Component).unwrap_or(0);
        for (location, &ty) in (first..first + total).zip(outputs.iter().cycle()) {
            let numeric = module.numeric(ty).context("it is not a scalar or vector")?;
            let number = Number::of(numeric).context("it is not a number")?;
            let mut target = match draw.targets.get(&location) {
                Some(&target) => target,
                None => {
                    let (format, name) =
                        (Format::for_class(number.class), format!("location {location}"));
                    Target { image: self.add_target(format, name, CLEAR_COLOUR)?, channels: 0 }
                }
            };
            if self.is_used(output.id) {
                target.channels |= ((1 << numeric.lanes.min(4)) - 1) << component.min(4) & 0xf;
            }
            draw.targets.insert(location, target);
        }
        Ok(())
    }

    fn add_target(&mut self, format: Format, name: String, clear: [u8; 4]) -> Result<usize> {
        let [width, height] = self.settings.size;
        let image = Image {
            role: Role::Target,
            format,
            shape: Shape::Plane,
            arrayed: false,
            multisampled: false,
            extent: [width, height, 1],
            layers: 1,
            texels: Vec::new(),
        };
        self.add_image(image, Some(name), |_, _, _| clear)
    }
}
