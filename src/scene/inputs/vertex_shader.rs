//! Generates a vertex shader that covers the picture with one triangle, and has an output of the
//! same type for each input of the fragment shader.

use anyhow::{Context, Result, ensure};
use spirv::{BuiltIn, FunctionControl, SelectionControl};

use super::{Builder, defaults};
use crate::ir::{
    self, Capability, Decoration, EntryPoint, ExecutionModel, Id, Numeric, Op, Scalar,
    StorageClass, Version,
};
use crate::scene::number::{Class, Number};

/// The corners, where the picture spans 0 to 1.
const CORNERS: [[f64; 2]; 3] = [[0.0, 0.0], [2.0, 0.0], [0.0, 2.0]];
const FLOAT: Number = Number { class: Class::Float, size: 4 };
/// More than the inputs of any device can hold.
const MAX_PARTS: u32 = 512;
const PLACEMENT: [Decoration; 2] = [Decoration::Location, Decoration::Component];

/// A type of the vertex shader, and its constant at each corner.
#[derive(Clone, Copy)]
struct Varying {
    ty: Id,
    corners: [Id; 3],
}

struct Generator<'a> {
    source: &'a Builder<'a>,
    out: ir::Builder,
    /// Each output variable, with its values.
    outputs: Vec<(Id, [Id; 3])>,
    vectors: u32,
    parts: u32,
}

/// The vertex shader for a fragment shader, and the locations at which its outputs start.
pub(super) fn feeding(source: &Builder<'_>, fragment: &EntryPoint) -> Result<(Vec<u32>, Vec<u32>)> {
    let module = source.module;
    let out = ir::Builder::shader(Version::V1_0);
    let mut generator = Generator { source, out, outputs: Vec::new(), vectors: 0, parts: 0 };
    let mut locations = Vec::new();
    for input in source.interface(fragment, StorageClass::Input) {
        let is_built_in = |id| module.has_any_decoration(id, &[Decoration::BuiltIn]);
        if is_built_in(input.id) || is_built_in(input.pointee) {
            continue;
        }
        // Such an input is an array of what the three vertices wrote.
        let is_per_vertex = module.has_decoration(input.id, Decoration::PerVertexKHR);
        let ty = if is_per_vertex { module.arg_of(input.pointee, 0) } else { input.pointee };
        let varying = generator.mirror(ty).with_context(|| format!("input %{}", input.id))?;
        let output = generator.add_output(varying);
        for decoration in PLACEMENT {
            if let Some(value) = module.decoration_value(input.id, decoration) {
                generator.out.decorate(output, decoration, &[value]);
            }
        }
        locations.extend(module.decoration_value(input.id, Decoration::Location));
    }
    Ok((generator.finish(), locations))
}

impl Generator<'_> {
    fn mirror(&mut self, ty: Id) -> Result<Varying> {
        let module = self.source.module;
        self.parts += 1;
        ensure!(self.parts <= MAX_PARTS, "the stage inputs are too large");
        if let Some(numeric) = module.numeric(ty).filter(|numeric| numeric.lanes <= 4) {
            let number = Number::of(numeric).context("it is not a number")?;
            let ordinal = self.vectors;
            self.vectors += 1;
            let value = |lane, corner| defaults::varying(number, ordinal, lane, corner);
            return Ok(self.vector(number, numeric.lanes, value));
        }
        let (op, element) = (module.op_of(ty), module.arg_of(ty, 0));
        let count = match op {
            Op::TypeArray => self.source.constants.count(module.arg_of(ty, 1))?,
            _ => module.member_count(ty).context("its type cannot be fed")?,
        };
        ensure!((1..=MAX_PARTS).contains(&count), "it is empty or too large");
        if op != Op::TypeStruct {
            let first = self.mirror(element)?;
            // A struct type is declared anew each time, so its elements must share one value.
            let is_shared = module.op_of(module.without_arrays(element)) == Op::TypeStruct
                || module.op_of(element) == Op::TypeArray;
            let rest = (1..count).map(|_| if is_shared { Ok(first) } else { self.mirror(element) });
            let members: Vec<_> = std::iter::once(Ok(first)).chain(rest).collect::<Result<_>>()?;
            let ty = if op == Op::TypeArray {
                self.out.array_type(first.ty, count)
            } else {
                self.out.intern(Op::TypeMatrix, 0, &[first.ty, count])
            };
            return Ok(self.compose(ty, &members));
        }
        let members = module.args_of(ty).iter().map(|&member| self.mirror(member));
        let members = members.collect::<Result<Vec<_>>>()?;
        let member_types: Vec<Id> = members.iter().map(|member| member.ty).collect();
        let copy = self.out.value(Op::TypeStruct, 0, &member_types);
        self.copy_struct_decorations(ty, copy, count);
        Ok(self.compose(copy, &members))
    }

    fn copy_struct_decorations(&mut self, ty: Id, copy: Id, members: u32) {
        let module = self.source.module;
        if module.has_decoration(ty, Decoration::Block) {
            self.out.decorate(copy, Decoration::Block, &[]);
        }
        for (member, decoration) in (0..members).flat_map(|m| PLACEMENT.map(|d| (m, d))) {
            if let Some(&[value]) = module.decoration(ty, Some(member), decoration) {
                self.out.decorate_member(copy, member, decoration, &[value]);
            }
        }
    }

    /// The scalar for a number, with the capabilities that an output of it needs.
    fn enable(&mut self, number: Number) -> Numeric {
        let width = number.size as u32 * 8;
        let needed: &[Capability] = match (number.is_integer(), width) {
            (true, 16) => &[Capability::Int16, Capability::StorageInputOutput16],
            (false, 16) => &[Capability::Float16, Capability::StorageInputOutput16],
            (true, 64) => &[Capability::Int64],
            (false, 64) => &[Capability::Float64],
            _ => &[],
        };
        needed.iter().for_each(|&capability| self.out.capability(capability));
        if width == 16 {
            self.out.require_version(Version::V1_3);
        }
        let scalar = match number.class {
            Class::Float => Scalar::Float,
            class => Scalar::Int { signed: class == Class::Sint },
        };
        Numeric { scalar, width, lanes: 1 }
    }

    /// A scalar or vector whose values come from a function of the lane and the corner.
    fn vector(
        &mut self,
        number: Number,
        lanes: u32,
        value: impl Fn(u32, [f64; 2]) -> f64,
    ) -> Varying {
        let scalar = self.enable(number);
        let ty = self.out.numeric_type(scalar);
        let mut constant = |value| self.out.constant(scalar, number.encode(value));
        let lane = |lane| Varying { ty, corners: CORNERS.map(|at| constant(value(lane, at))) };
        match &(0..lanes).map(lane).collect::<Vec<_>>()[..] {
            &[scalar] => scalar,
            members => {
                let vector = self.out.numeric_type(scalar.with_lanes(lanes));
                self.compose(vector, members)
            }
        }
    }

    fn compose(&mut self, ty: Id, members: &[Varying]) -> Varying {
        let at = |corner: usize| Vec::from_iter(members.iter().map(|it| it.corners[corner]));
        Varying { ty, corners: [0, 1, 2].map(|corner| self.out.composite(ty, &at(corner))) }
    }

    fn add_output(&mut self, varying: Varying) -> Id {
        let variable = self.out.variable(StorageClass::Output, varying.ty, None);
        self.outputs.push((variable, varying.corners));
        variable
    }

    /// Adds the position, and a `main` that switches on the vertex index.
    fn finish(mut self) -> Vec<u32> {
        let position = self.vector(FLOAT, 4, |lane, [u, v]| {
            [2.0 * u - 1.0, 2.0 * v - 1.0, 0.25 + u / 4.0 + v / 8.0, 1.0][lane as usize]
        });
        let position = self.add_output(position);
        let Self { mut out, outputs, .. } = self;
        let uint = out.numeric_type(Numeric::UINT);
        let index = out.variable(StorageClass::Input, uint, None);
        out.decorate(position, Decoration::BuiltIn, &[BuiltIn::Position as u32]);
        out.decorate(index, Decoration::BuiltIn, &[BuiltIn::VertexIndex as u32]);

        let void = out.void_type();
        let (main, _) = out.begin_function(void, &[], FunctionControl::NONE);
        let [first, second, third, merge] = [(); 4].map(|()| out.fresh());
        let selector = out.load(index);
        out.emit(Op::SelectionMerge, &[merge, SelectionControl::NONE.bits()]);
        out.emit(Op::Switch, &[selector, first, 1, second, 2, third]);
        for (corner, case) in [first, second, third].into_iter().enumerate() {
            out.begin_block(case);
            for (variable, values) in &outputs {
                out.emit(Op::Store, &[*variable, values[corner]]);
            }
            out.emit(Op::Branch, &[merge]);
        }
        out.begin_block(merge);
        out.emit(Op::Return, &[]);

        let entry_point = out.entry_point(ExecutionModel::Vertex, main, "main");
        for variable in outputs.iter().map(|&(id, _)| id).chain([index]) {
            out.add_to_interface(entry_point, variable);
        }
        out.finish().to_words()
    }
}
