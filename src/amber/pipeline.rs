//! The shaders of a script, its pipeline, and the command that runs it.

use std::fmt::Write as _;

use anyhow::{Context as _, Result, bail, ensure};
use spirv::BuiltIn;

use super::resources::{Declared, name};
use crate::ir::{Decoration, Module, Section};
use crate::scene::setup::{Binding, Buffer, DescriptorKind, Draw, Resource, Scene, Slot, Work};
use crate::vulkan::harness::{Harness, Vertices};

/// The tested shader's stage, as Amber spells it.
pub(super) fn stage(scene: &Scene) -> &'static str {
    match scene.work {
        Work::Dispatch { .. } => "compute",
        Work::Draw(_) => "fragment",
        Work::Vertices { .. } => "vertex",
    }
}

pub(super) fn shaders(Harness { module, scene, .. }: &Harness) -> Result<String> {
    let mut text = String::new();
    if let Work::Draw(draw) = &scene.work {
        let mut globals = module.section(Section::Globals).map(|inst| module.id(inst));
        let facing = Some(BuiltIn::FrontFacing as u32);
        let tells_faces =
            globals.any(|id| module.decoration_value(id, Decoration::BuiltIn) == facing);
        ensure!(!tells_faces, "it depends on which face is the front");
        let corners = Vec::from_iter(draw.vertex_shader.iter().flat_map(|word| word.to_le_bytes()));
        text += &shader("vertex", "corners", &Module::from_bytes(&corners)?)?;
    }
    Ok(text + &shader(stage(scene), "tested", module)?)
}

fn shader(stage: &str, name: &str, module: &Module) -> Result<String> {
    let (version, assembly) = (module.version().minor(), module.assembly());
    // Amber takes those letters for the end of the shader, wherever they stand.
    ensure!(!assembly.contains("END"), "its assembly has the letters END in it");
    Ok(format!("\nSHADER {stage} {name} SPIRV-ASM TARGET_ENV spv1.{version}\n{assembly}END\n"))
}

pub(super) fn pipeline_and_run(Harness { scene, vertices, .. }: &Harness) -> Result<String> {
    let is_sampler =
        |kind| matches!(kind, DescriptorKind::Sampler | DescriptorKind::CombinedImageSampler);
    let has_sampler = scene.bindings.values().any(|binding| is_sampler(binding.kind));
    let sampler = if has_sampler { "\nSAMPLER nearest\n" } else { "" };
    let tested = attach_and_bind(scene)?;
    let (state, vertex_count) = match &scene.work {
        Work::Dispatch { groups: [x, y, z], .. } => {
            return Ok(format!(
                "{sampler}\nPIPELINE compute pipeline\n{tested}END\n\nRUN pipeline {x} {y} {z}\n"
            ));
        }
        Work::Draw(draw) => (format!("  ATTACH corners\n{tested}{}", targets(draw)), 3),
        Work::Vertices { count, .. } => (tested + "  FRAMEBUFFER_SIZE 1 1\n", *count),
    };
    let (buffer, attributes) = vertex_input(vertices, vertex_count)?;
    Ok(format!(
        "{sampler}{buffer}\nPIPELINE graphics pipeline\n{state}{attributes}END\n\n\
        RUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT {vertex_count}\n"
    ))
}

fn targets(draw: &Draw) -> String {
    let [width, height] = draw.size;
    let mut text = format!("  FRAMEBUFFER_SIZE {width} {height}\n");
    for (location, target) in &draw.targets {
        let image = name(Resource::Image(target.image));
        _ = writeln!(text, "  BIND BUFFER {image} AS color LOCATION {location}");
    }
    text
}

/// The vertex buffer, and the pipeline's commands that bind it.
fn vertex_input(vertices: &Vertices, count: u32) -> Result<(String, String)> {
    let Vertices { bytes, stride, attributes } = vertices;
    if attributes.is_empty() {
        let buffer = format!(
            "\n# A draw needs vertex data, though the vertex shader reads none.\n\
            BUFFER vertices DATA_TYPE float SIZE {count} FILL 0.0\n"
        );
        return Ok((buffer, "  VERTEX_DATA vertices LOCATION 0\n".to_owned()));
    }
    let buffer = Buffer { bytes: bytes.clone(), ..Buffer::default() };
    let buffer = Declared::buffer("vertices".to_owned(), &buffer, Vec::new())?.command();
    let bind = |(location, format, offset): &(u32, _, usize)| {
        format!(
            "  VERTEX_DATA vertices LOCATION {location} OFFSET {offset} STRIDE {stride} FORMAT {format}\n"
        )
    };
    Ok((buffer, attributes.iter().map(bind).collect()))
}

fn attach_and_bind(scene: &Scene) -> Result<String> {
    let is_plain_name = scene.entry_point.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_plain_name, "its entry point has no plain name");
    let mut text = format!("  ATTACH tested ENTRY_POINT {}", scene.entry_point);
    for (id, bytes) in &scene.specialization {
        let word =
            bytes[..].try_into().ok().context("a specialization constant is not of 32 bits")?;
        write!(text, " SPECIALIZE {id} AS uint32 {}", u32::from_le_bytes(word))?;
    }
    text += "\n";
    for (Slot { set, binding: number }, binding) in &scene.bindings {
        writeln!(text, "  BIND {} DESCRIPTOR_SET {set} BINDING {number}", bound(binding)?)?;
    }
    if let Some(index) = scene.push_constants {
        writeln!(text, "  BIND BUFFER {} AS push_constant", name(Resource::Buffer(index)))?;
    }
    Ok(text)
}

/// The middle of a BIND command.
fn bound(binding: &Binding) -> Result<String> {
    use DescriptorKind::*;
    ensure!(!binding.compares, "it compares depths");
    let array = if binding.count > 1 { "_ARRAY" } else { "" };
    let role = match binding.kind {
        Sampler => return Ok(format!("SAMPLER{array}{}", " nearest".repeat(binding.count))),
        UniformBuffer => "uniform",
        StorageBuffer => "storage",
        UniformTexelBuffer => "uniform_texel_buffer",
        StorageTexelBuffer => "storage_texel_buffer",
        SampledImage => "sampled_image",
        CombinedImageSampler => "combined_image_sampler SAMPLER nearest",
        StorageImage => "storage_image",
        kind @ (InputAttachment | AccelerationStructure) => bail!("it needs an {kind:?}"),
    };
    let names = Vec::from_iter(binding.resources.iter().copied().map(name)).join(" ");
    Ok(format!("BUFFER{array} {names} AS {role}"))
}
