//! The buffers and images of a script. Amber has no structures: it reads all of a resource as one
//! type, so we choose the type in which the wrong value shows.

use std::fmt::Write as _;

use anyhow::{Result, bail, ensure};

use super::values::{Value, sign_bit};
use crate::scene::format::{Format, FormatKind};
use crate::scene::number::{Class, Number};
use crate::scene::setup::{Buffer, Image, Resource, Role, Scene, Shape};

pub(super) const VALUES_IN_A_LINE: usize = 8;

/// A resource as the script declares it.
pub(super) struct Declared<'a> {
    pub name: String,
    /// Of one element.
    pub format: Format,
    pub bytes: &'a [u8],
    /// Its results, if it has any.
    pub values: Vec<Value>,
    /// The command, up to its data.
    head: String,
}

pub(super) fn name(resource: Resource) -> String {
    match resource {
        Resource::Buffer(index) => format!("buffer{index}"),
        Resource::Image(index) => format!("image{index}"),
    }
}

/// The scene's buffers and then its images, each with its share of the values.
pub(super) fn declare(scene: &Scene, values: Vec<(Resource, Value)>) -> Result<Vec<Declared<'_>>> {
    let buffers = scene.buffers.len();
    let mut shares = Vec::from_iter((0..buffers + scene.images.len()).map(|_| Vec::new()));
    for (resource, value) in values {
        match resource {
            Resource::Buffer(index) => shares[index].push(value),
            Resource::Image(index) => shares[buffers + index].push(value),
        }
    }
    let declare = |(index, values): (usize, _)| match index.checked_sub(buffers) {
        None => Declared::buffer(name(Resource::Buffer(index)), &scene.buffers[index], values),
        Some(index) => Declared::image(name(Resource::Image(index)), &scene.images[index], values),
    };
    shares.into_iter().enumerate().map(declare).collect()
}

impl<'a> Declared<'a> {
    pub(super) fn buffer(name: String, buffer: &'a Buffer, values: Vec<Value>) -> Result<Self> {
        let bytes = &buffer.bytes[..];
        let (format, ty) = match buffer.texel_format {
            Some(format) => (format, format_name(format, bytes)?),
            None => {
                let number = element(bytes, &values);
                (Format { kind: FormatKind::Plain, channels: 1, number }, type_name(number))
            }
        };
        Ok(Self { head: format!("BUFFER {name} DATA_TYPE {ty}"), name, format, bytes, values })
    }

    fn image(name: String, image: &'a Image, values: Vec<Value>) -> Result<Self> {
        let Image { role, format, shape, extent: [width, height, depth], .. } = *image;
        ensure!(role != Role::InputAttachment, "it reads an input attachment");
        ensure!(!image.arrayed && !image.multisampled, "it uses an arrayed or multisampled image");
        let size = match shape {
            Shape::Line => format!("DIM_1D WIDTH {width}"),
            Shape::Plane => format!("DIM_2D WIDTH {width} HEIGHT {height}"),
            Shape::Volume => format!("DIM_3D WIDTH {width} HEIGHT {height} DEPTH {depth}"),
            Shape::Cube => bail!("it uses a cube map"),
        };
        let head = format!("IMAGE {name} FORMAT {} {size}", format_name(format, &image.texels)?);
        Ok(Self { name, format, bytes: &image.texels, values, head })
    }

    pub(super) fn command(&self) -> String {
        let number = self.format.number;
        let mut text = format!("\n{} DATA\n", self.head);
        for line in self.bytes.chunks(VALUES_IN_A_LINE * number.size) {
            let values = contents(number, line).map(|bits| literal(number, bits));
            _ = writeln!(text, "  {}", Vec::from_iter(values).join(" "));
        }
        text + "END\n"
    }
}

fn contents(number: Number, bytes: &[u8]) -> impl Iterator<Item = u64> {
    bytes.chunks_exact(number.size).map(move |value| number.load(value, 0))
}

/// The type of a buffer's elements. Floats that share a buffer with other numbers are read as bits.
fn element(bytes: &[u8], values: &[Value]) -> Number {
    let chief = values.iter().find(|value| value.is_wrong()).or(values.first());
    let mut number = chief.map_or(Number::UINT, |value| value.number);
    if number.class == Class::Float {
        let is_uniform = values.iter().all(|value| value.number == number);
        let fills_buffer = bytes.len().is_multiple_of(number.size);
        if number.size >= 4 && is_uniform && fills_buffer && can_spell(number, bytes) {
            return number;
        }
        // Of a range around zero, signed bits show the upper end, and unsigned ones the lower.
        let is_positive = chief.and_then(|it| it.found).is_some_and(|it| it < sign_bit(number));
        number.class = if is_positive { Class::Sint } else { Class::Uint };
    }
    while !bytes.len().is_multiple_of(number.size) {
        number.size /= 2;
    }
    number
}

/// Amber loses the bits of a NaN, and has no subnormal halves.
fn can_spell(number: Number, bytes: &[u8]) -> bool {
    let is_plain = |value: f64| {
        value.is_finite()
            && (number.size > 2 || value == 0.0 || value.abs() >= half::f16::MIN_POSITIVE.into())
    };
    number.class != Class::Float || contents(number, bytes).all(|it| is_plain(number.decode(it)))
}

fn format_name(format: Format, bytes: &[u8]) -> Result<String> {
    ensure!(format.kind == FormatKind::Plain, "it uses the format {format}");
    ensure!(
        can_spell(format.number, bytes),
        "its {format} texels hold a float that Amber cannot spell"
    );
    Ok(format.to_string())
}

fn type_name(Number { class, size }: Number) -> String {
    match (class, size) {
        (Class::Float, 8) => "double".to_owned(),
        (Class::Float, _) => "float".to_owned(),
        (Class::Sint, _) => format!("int{}", 8 * size),
        _ => format!("uint{}", 8 * size),
    }
}

/// Amber tells a float from an integer by its point, and has no word for an infinity.
pub(super) fn literal(number: Number, bits: u64) -> String {
    if number.class != Class::Float {
        return number.show(bits);
    }
    let text = format!("{:?}", number.decode(bits)).replace("inf", "1.0e999");
    if text.contains('.') { text } else { text.replace('e', ".0e") }
}
