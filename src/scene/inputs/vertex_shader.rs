//! Generates a vertex shader that covers the picture with one triangle, and has an output of the
//! same type for each input of the fragment shader.

use anyhow::{Context, Result, ensure};
use rspirv::binary::Assemble;
use rspirv::dr::{self, Operand};
use spirv::{AddressingModel, BuiltIn, FunctionControl, MemoryModel, SelectionControl};

use super::{Builder, defaults};
use crate::ir::{Capability, Decoration, EntryPoint, ExecutionModel, Id, Op, StorageClass};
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
    out: dr::Builder,
    /// Each output variable, with its values.
    outputs: Vec<(Id, [Id; 3])>,
    vectors: u32,
    parts: u32,
}

/// The vertex shader for a fragment shader, and the locations at which its outputs start.
pub(super) fn feeding(source: &Builder<'_>, fragment: &EntryPoint) -> Result<(Vec<u32>, Vec<u32>)> {
    let module = source.module;
    let mut generator =
        Generator { source, out: dr::Builder::new(), outputs: Vec::new(), vectors: 0, parts: 0 };
    generator.out.set_version(1, 0);
    generator.out.capability(Capability::Shader);
    generator.out.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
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
                generator.out.decorate(output, decoration, [Operand::LiteralBit32(value)]);
            }
        }
        locations.extend(module.decoration_value(input.id, Decoration::Location));
    }
    Ok((generator.finish()?, locations))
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
                let uint = self.scalar_type(Number::UINT);
                let length = self.out.constant_bit32(uint, count);
                self.out.type_array(first.ty, length)
            } else {
                self.out.type_matrix(first.ty, count)
            };
            return Ok(self.compose(ty, &members));
        }
        let members = module.args_of(ty).iter().map(|&member| self.mirror(member));
        let members = members.collect::<Result<Vec<_>>>()?;
        let copy = self.out.id();
        self.out.type_struct_id(Some(copy), members.iter().map(|member| member.ty));
        self.copy_struct_decorations(ty, copy, count);
        Ok(self.compose(copy, &members))
    }

    fn copy_struct_decorations(&mut self, ty: Id, copy: Id, members: u32) {
        let module = self.source.module;
        if module.has_decoration(ty, Decoration::Block) {
            self.out.decorate(copy, Decoration::Block, []);
        }
        for (member, decoration) in (0..members).flat_map(|m| PLACEMENT.map(|d| (m, d))) {
            if let Some(&[value]) = module.decoration(ty, Some(member), decoration) {
                self.out.member_decorate(copy, member, decoration, [Operand::LiteralBit32(value)]);
            }
        }
    }

    fn scalar_type(&mut self, number: Number) -> Id {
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
            self.out.set_version(1, 3);
        }
        match number.class {
            Class::Float => self.out.type_float(width, None),
            class => self.out.type_int(width, (class == Class::Sint).into()),
        }
    }

    /// A scalar or vector whose values come from a function of the lane and the corner.
    fn vector(
        &mut self,
        number: Number,
        lanes: u32,
        value: impl Fn(u32, [f64; 2]) -> f64,
    ) -> Varying {
        let ty = self.scalar_type(number);
        let mut constant = |value| match number.size {
            8 => self.out.constant_bit64(ty, number.encode(value)),
            _ => self.out.constant_bit32(ty, number.encode(value) as u32),
        };
        let lane = |lane| Varying { ty, corners: CORNERS.map(|at| constant(value(lane, at))) };
        match &(0..lanes).map(lane).collect::<Vec<_>>()[..] {
            &[scalar] => scalar,
            members => {
                let vector = self.out.type_vector(ty, lanes);
                self.compose(vector, members)
            }
        }
    }

    fn compose(&mut self, ty: Id, members: &[Varying]) -> Varying {
        let at = |corner: usize| members.iter().map(move |member| member.corners[corner]);
        Varying { ty, corners: [0, 1, 2].map(|corner| self.out.constant_composite(ty, at(corner))) }
    }

    fn add_variable(&mut self, class: StorageClass, ty: Id) -> Id {
        let pointer = self.out.type_pointer(None, class, ty);
        self.out.variable(pointer, None, class, None)
    }

    fn add_output(&mut self, varying: Varying) -> Id {
        let variable = self.add_variable(StorageClass::Output, varying.ty);
        self.outputs.push((variable, varying.corners));
        variable
    }

    /// Adds the position, and a `main` that switches on the vertex index.
    fn finish(mut self) -> Result<Vec<u32>> {
        let position = self.vector(FLOAT, 4, |lane, [u, v]| {
            [2.0 * u - 1.0, 2.0 * v - 1.0, 0.25 + u / 4.0 + v / 8.0, 1.0][lane as usize]
        });
        let position = self.add_output(position);
        let uint = self.scalar_type(Number::UINT);
        let index = self.add_variable(StorageClass::Input, uint);
        let Self { mut out, outputs, .. } = self;
        out.decorate(position, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::Position)]);
        out.decorate(index, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::VertexIndex)]);

        let void = out.type_void();
        let signature = out.type_function(void, []);
        let main = out.begin_function(void, None, FunctionControl::NONE, signature)?;
        let (cases, merge) = ([out.id(), out.id(), out.id()], out.id());
        out.begin_block(None)?;
        let selector = out.load(uint, None, index, None, [])?;
        out.selection_merge(merge, SelectionControl::NONE)?;
        let numbered = [1, 2].map(|n| (Operand::LiteralBit32(n), cases[n as usize]));
        out.switch(selector, cases[0], numbered)?;
        for (corner, case) in cases.into_iter().enumerate() {
            out.begin_block(Some(case))?;
            for (variable, values) in &outputs {
                out.store(*variable, values[corner], None, [])?;
            }
            out.branch(merge)?;
        }
        out.begin_block(Some(merge))?;
        out.ret()?;
        out.end_function()?;
        let interface: Vec<Id> = outputs.iter().map(|&(id, _)| id).chain([index]).collect();
        out.entry_point(ExecutionModel::Vertex, main, "main", interface);
        Ok(out.module().assemble())
    }
}
