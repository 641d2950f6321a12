//! A driver's failure as an AmberScript test, the form that the Vulkan conformance suite takes.

mod expectations;
mod features;

use std::fmt::Write as _;

use anyhow::{Context as _, Result, bail, ensure};
use spirv::BuiltIn;

use crate::ir::{Decoration, Module, Section};
use crate::scene::format::{Format, FormatKind};
use crate::scene::number::{Class, Number};
use crate::scene::setup::{
    Binding, DescriptorKind, Draw, Image, Resource, Role, Scene, Shape, Slot, Work,
};
pub(super) use expectations::Expected;

const FLOAT: Number = Number { class: Class::Float, size: 4 };
const VALUES_IN_A_LINE: usize = 8;

/// The error says what AmberScript cannot express.
pub(super) fn script(module: &Module, scene: &Scene, expected: Option<Expected>) -> Result<String> {
    ensure!(!scene.needs_buffer_addresses(), "it needs buffer addresses");
    let is_plain_name = scene.entry_point.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    ensure!(is_plain_name, "its entry point has no plain name");
    let mut script = Script { text: "#!amber\n".to_owned(), scene, expected };
    for feature in features::of(module, scene) {
        writeln!(script.text, "DEVICE_FEATURE {feature}")?;
    }
    match &scene.work {
        Work::Dispatch { groups: [x, y, z], .. } => {
            script.shader("compute", "tested", module)?;
            script.resources()?;
            script.text += "\nPIPELINE compute pipeline\n";
            script.attach_and_bind()?;
            writeln!(script.text, "END\n\nRUN pipeline {x} {y} {z}")?;
        }
        Work::Draw(draw) => script.draw(module, draw)?,
        Work::Vertices { .. } => bail!("it is a vertex shader"),
    }
    if let Some(expected) = expected {
        for (result, &resource) in scene.results.iter().enumerate() {
            let element = script.element(resource);
            script.text += &expected.lines(scene, result, &name(resource), element);
        }
    }
    Ok(script.text)
}

struct Script<'a> {
    text: String,
    scene: &'a Scene,
    expected: Option<Expected<'a>>,
}

fn name(resource: Resource) -> String {
    match resource {
        Resource::Buffer(index) => format!("buffer{index}"),
        Resource::Image(index) => format!("image{index}"),
    }
}

/// Amber tells a float from an integer by its point, and reads no exponent without one.
fn literal(number: Number, bits: u64) -> String {
    if number.class == Class::Float { decimal(number.decode(bits)) } else { number.show(bits) }
}

fn decimal(value: f64) -> String {
    let text = value.to_string();
    if text.contains('.') { text } else { text + ".0" }
}

impl Script<'_> {
    fn shader(&mut self, stage: &str, name: &str, module: &Module) -> Result<()> {
        let (version, assembly) = (module.version().minor(), module.assembly());
        // Amber takes those letters for the end of the shader, wherever they stand.
        ensure!(!assembly.contains("END"), "its assembly has the letters END in it");
        Ok(write!(
            self.text,
            "\nSHADER {stage} {name} SPIRV-ASM TARGET_ENV spv1.{version}\n{assembly}END\n"
        )?)
    }

    /// The type in which a resource is declared, and so compared. Amber has no structures.
    fn element(&self, resource: Resource) -> Number {
        let index = match resource {
            Resource::Image(index) => return self.scene.images[index].format.number,
            Resource::Buffer(index) => index,
        };
        let buffer = &self.scene.buffers[index];
        let result =
            self.scene.results.iter().position(|r| matches!(r, Resource::Buffer(i) if *i == index));
        let holds_floats =
            self.expected.zip(result).is_some_and(|(all, result)| all.holds_only(result, FLOAT));
        buffer
            .texel_format
            .map_or(if holds_floats { FLOAT } else { Number::UINT }, |format| format.number)
    }

    fn resources(&mut self) -> Result<()> {
        let plain = |format: Format| {
            ensure!(format.kind == FormatKind::Plain, "it uses the format {format}");
            Ok(format.to_string())
        };
        for (index, buffer) in self.scene.buffers.iter().enumerate() {
            let resource = Resource::Buffer(index);
            let element = self.element(resource);
            let ty = match buffer.texel_format {
                Some(format) => plain(format)?,
                None => if element == FLOAT { "float" } else { "uint32" }.to_owned(),
            };
            write!(self.text, "\nBUFFER {} DATA_TYPE {ty}", name(resource))?;
            self.data(element, &buffer.bytes)?;
        }
        for (index, image) in self.scene.images.iter().enumerate() {
            let Image { role, format, shape, extent: [width, height, depth], .. } = *image;
            ensure!(role != Role::InputAttachment, "it reads an input attachment");
            ensure!(
                !image.arrayed && !image.multisampled,
                "it uses an arrayed or multisampled image"
            );
            let size = match shape {
                Shape::Line => format!("DIM_1D WIDTH {width}"),
                Shape::Plane => format!("DIM_2D WIDTH {width} HEIGHT {height}"),
                Shape::Volume => format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}"),
                Shape::Cube => bail!("it uses a cube map"),
            };
            write!(
                self.text,
                "\nIMAGE {} FORMAT {} {size}",
                name(Resource::Image(index)),
                plain(format)?
            )?;
            self.data(format.number, &image.texels)?;
        }
        let is_sampler =
            |kind| matches!(kind, DescriptorKind::Sampler | DescriptorKind::CombinedImageSampler);
        if self.scene.bindings.values().any(|binding| is_sampler(binding.kind)) {
            self.text += "\nSAMPLER nearest\n";
        }
        Ok(())
    }

    fn data(&mut self, element: Number, bytes: &[u8]) -> Result<()> {
        self.text += " DATA\n";
        for line in bytes.chunks(VALUES_IN_A_LINE * element.size) {
            let values = line
                .chunks_exact(element.size)
                .map(|value| literal(element, element.load(value, 0)));
            writeln!(self.text, "  {}", Vec::from_iter(values).join(" "))?;
        }
        self.text += "END\n";
        Ok(())
    }

    fn attach_and_bind(&mut self) -> Result<()> {
        let scene = self.scene;
        write!(self.text, "  ATTACH tested ENTRY_POINT {}", scene.entry_point)?;
        for (id, bytes) in &scene.specialization {
            let word =
                bytes[..].try_into().ok().context("a specialization constant is not of 32 bits")?;
            write!(self.text, " SPECIALIZE {id} AS uint32 {}", u32::from_le_bytes(word))?;
        }
        self.text += "\n";
        for (Slot { set, binding: number }, binding) in &scene.bindings {
            writeln!(
                self.text,
                "  BIND {} DESCRIPTOR_SET {set} BINDING {number}",
                bound(binding)?
            )?;
        }
        if let Some(index) = scene.push_constants {
            writeln!(
                self.text,
                "  BIND BUFFER {} AS push_constant",
                name(Resource::Buffer(index))
            )?;
        }
        Ok(())
    }

    fn draw(&mut self, module: &Module, draw: &Draw) -> Result<()> {
        let mut globals = module.section(Section::Globals).map(|inst| module.id(inst));
        let facing = Some(BuiltIn::FrontFacing as u32);
        let tells_faces =
            globals.any(|id| module.decoration_value(id, Decoration::BuiltIn) == facing);
        ensure!(!tells_faces, "it depends on which face is the front");
        let vertex_shader =
            Vec::from_iter(draw.vertex_shader.iter().flat_map(|word| word.to_le_bytes()));
        self.shader("vertex", "corners", &Module::from_bytes(&vertex_shader)?)?;
        self.shader("fragment", "tested", module)?;
        self.resources()?;
        self.text += "\n# A draw needs vertex data, though the vertex shader reads none.\n";
        self.text += "BUFFER vertices DATA_TYPE float SIZE 3 FILL 0.0\n";
        self.text += "\nPIPELINE graphics pipeline\n  ATTACH corners\n";
        self.attach_and_bind()?;
        let [width, height] = draw.size;
        writeln!(
            self.text,
            "  VERTEX_DATA vertices LOCATION 0\n  FRAMEBUFFER_SIZE {width} {height}"
        )?;
        for (location, target) in &draw.targets {
            let image = name(Resource::Image(target.image));
            writeln!(self.text, "  BIND BUFFER {image} AS color LOCATION {location}")?;
        }
        self.text += "END\n\nRUN pipeline DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3\n";
        Ok(())
    }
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpreter::interpret;
    use crate::scene::{Inputs, Output, Place, Settings};

    fn of_corpus(name: &str) -> (Result<String>, Output) {
        let module =
            Module::from_bytes(&std::fs::read(format!("fuzz_corpus/{name}.spv")).unwrap()).unwrap();
        let inputs = Inputs::derive(&module, &Default::default(), &Settings::default()).unwrap();
        let output = interpret(&module, &inputs).output().unwrap().clone();
        let expected = Expected { output: &output, tolerance: None };
        (script(&module, &inputs.scene, Some(expected)), output)
    }

    #[test]
    fn a_compute_shader_gets_its_inputs_and_every_expected_word() {
        let (script, output) = of_corpus("crc_bits");
        let script = script.unwrap();
        assert!(
            script.starts_with("#!amber\n\nSHADER compute tested SPIRV-ASM TARGET_ENV spv1.0\n")
        );
        assert!(
            script.contains(" AS storage DESCRIPTOR_SET 0 BINDING 1\nEND\n\nRUN pipeline 2 1 1\n")
        );
        let equalities = script.lines().filter_map(|line| line.split_once(" EQ "));
        let expected =
            equalities.flat_map(|(_, values)| values.split(' ').map(|v| v.parse().unwrap()));
        let bits = |place: Place| output.bits(place);
        assert_eq!(expected.collect::<Vec<u64>>(), Vec::from_iter(output.places().map(bits)));
    }

    #[test]
    fn a_fragment_shader_gets_its_texture_and_bounds_for_its_colours() {
        let script = of_corpus("texture_blur").0.unwrap();
        for part in [
            "FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 8 HEIGHT 8 DATA\n  5 0 0 255 ",
            " AS combined_image_sampler SAMPLER nearest DESCRIPTOR_SET 0 BINDING 2\n",
            " AS color LOCATION 0\n",
            " GE ",
        ] {
            assert!(script.contains(part), "no {part:?} in {script}");
        }
    }

    #[test]
    fn what_amber_cannot_express_is_named() {
        assert_eq!(of_corpus("jointed").0.unwrap_err().to_string(), "it is a vertex shader");
    }
}
