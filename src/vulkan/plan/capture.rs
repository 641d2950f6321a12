//! Keeps the outputs of a vertex shader, by having it copy them to a storage buffer as it returns.
//!
//! A later stage could not do it: clipping loses positions, and not every device has geometry
//! shaders or transform feedback.

use anyhow::{Context as _, Result};
use half::f16;
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, FunctionControl};

use super::Shader;
use super::partner::{point_at, word_buffer};
use super::shader::scalar_paths;
use crate::ir::{Builder, Decoration, Id, Module, Numeric, Op, StorageClass};
use crate::scene::Interface;
use crate::scene::number::Class;
use crate::scene::ports::Port;
use crate::scene::setup::{Binding, Buffer, Capture, DescriptorKind, Resource, Scene, Slot, Work};

/// Each scalar has two words in the buffer, and each vertex all its scalars in a row.
pub(crate) const BYTES_PER_SCALAR: usize = 8;

/// Where a scalar is: a variable, the indices into it, and its type.
type Source = (Id, Vec<u32>, Id);

/// Adds a last buffer, to which a vertex shader copies its outputs, and says where it is bound.
pub(in crate::vulkan) fn add_buffer(scene: &mut Scene) -> Option<Slot> {
    let Work::Vertices { count, captures } = &scene.work else { return None };
    let size = BYTES_PER_SCALAR * captures.len().max(1) * *count as usize;
    let slot = Interface::of(scene).spare_slot();
    let resources = vec![Resource::Buffer(scene.buffers.len())];
    scene.buffers.push(Buffer { bytes: vec![0; size], ..Buffer::default() });
    let kind = DescriptorKind::StorageBuffer;
    scene.bindings.insert(slot, Binding { kind, count: 1, resources, compares: false });
    Some(slot)
}

/// The module, with the code that copies `captures` to the buffer at `slot`.
pub(in crate::vulkan) fn instrument(
    shader: &Shader,
    captures: &[Capture],
    slot: Slot,
) -> Result<Module> {
    let inputs = sources(shader, StorageClass::Input)?;
    let outputs = sources(shader, StorageClass::Output)?;
    let mut code = Builder::on(shader.module.clone());
    let (void, uint) = (code.void_type(), code.numeric_type(Numeric::UINT));
    let buffer = word_buffer(&mut code, slot);
    let index =
        inputs.get(&Port::built_in(BuiltIn::VertexIndex, 0)).cloned().unwrap_or_else(|| {
            let variable = code.variable(StorageClass::Input, uint, None);
            code.decorate(variable, Decoration::BuiltIn, &[BuiltIn::VertexIndex as u32]);
            (variable, Vec::new(), uint)
        });

    let (copy, _) = code.begin_function(void, &[], FunctionControl::NONE);
    let vertex = load(&mut code, &index);
    let row_length = code.constant(Numeric::UINT, 2 * captures.len() as u64);
    let row = code.value(Op::IMul, uint, &[vertex, row_length]);
    let (class, _) = code.module().pointer_of(buffer).expect("it is a variable");
    let (word_pointer, zero) = (code.pointer_type(class, uint), code.constant(Numeric::UINT, 0));
    for (first, capture) in (0..).step_by(2).zip(captures) {
        // A compiler may have removed an output that was never written.
        let Some(source) = outputs.get(&capture.port) else { continue };
        let value = load(&mut code, source);
        for (offset, word) in (first..).zip(words(&mut code, value)) {
            let offset = code.constant(Numeric::UINT, offset);
            let at = code.value(Op::IAdd, uint, &[row, offset]);
            let pointer = code.value(Op::AccessChain, word_pointer, &[buffer, zero, at]);
            code.emit(Op::Store, &[pointer, word]);
        }
    }
    code.emit(Op::Return, &[]);

    let (original, main) = (shader.module, shader.entry_point.function);
    for entry_point in original.entry_points().iter().filter(|entry| entry.function == main) {
        code.add_to_interface(entry_point.inst, buffer);
        code.add_to_interface(entry_point.inst, index.0);
    }
    let mut module = code.finish();
    let main = original.function(main).context("its entry point is no function")?;
    for exit in original.body(main).filter(|&inst| original.op(inst) == Op::Return) {
        Builder::before(&mut module, exit).value(Op::FunctionCall, void, &[copy]);
    }
    Ok(module)
}

/// Moves what the shader copied to where the scene has it.
pub(in crate::vulkan) fn scatter(copied: &[u8], captures: &[Capture], buffers: &mut [&mut [u8]]) {
    let scalars = copied.as_chunks::<BYTES_PER_SCALAR>().0;
    for (index, (&bytes, capture)) in scalars.iter().zip(captures.iter().cycle()).enumerate() {
        let Capture { number, buffer, offset, stride, .. } = *capture;
        let mut bits = u64::from_le_bytes(bytes);
        if (number.class, number.size) == (Class::Float, 2) {
            bits = f16::from_f32(f32::from_bits(bits as u32)).to_bits().into();
        }
        number.store(buffers[buffer], offset + index / captures.len() * stride, bits);
    }
}

fn sources(shader: &Shader, class: StorageClass) -> Result<FxHashMap<Port, Source>> {
    let count = |ty| shader.constants.member_count(ty).unwrap_or(0);
    let mut found = FxHashMap::default();
    for link in shader.links(class) {
        let wires = shader.wires(link)?;
        let paths = scalar_paths(shader.module, &count, link.ty, wires.len());
        for (wire, (path, ty)) in wires.iter().zip(paths) {
            found.insert(wire.port, (link.variable, path, ty));
        }
    }
    Ok(found)
}

fn load(code: &mut Builder, (variable, path, ty): &Source) -> Id {
    let path = Vec::from_iter(path.iter().map(|&i| code.constant(Numeric::UINT, i.into())));
    let pointer = point_at(code, *variable, &path, *ty);
    code.load(pointer)
}

/// The bits of a scalar. A module may be unable to do anything with 16 bits but widen them.
fn words(code: &mut Builder, value: Id) -> Vec<Id> {
    let numeric = code.module().numeric_of(value).expect("a wire is a number");
    let uint = code.numeric_type(Numeric::UINT);
    match numeric.width {
        64 => {
            let pair = code.numeric_type(Numeric::UINT.with_lanes(2));
            let pair = code.value(Op::Bitcast, pair, &[value]);
            vec![code.extract(pair, 0), code.extract(pair, 1)]
        }
        32 if numeric == Numeric::UINT => vec![value],
        32 => vec![code.value(Op::Bitcast, uint, &[value])],
        _ if numeric.is_int() => vec![code.value(Op::UConvert, uint, &[value])],
        _ => {
            let float = code.numeric_type(Numeric::FLOAT);
            let wide = code.value(Op::FConvert, float, &[value]);
            vec![code.value(Op::Bitcast, uint, &[wide])]
        }
    }
}
