//! What a run leaves behind, as a digest, as JSON and as a picture.

use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::format::Format;
use super::number::Number;

/// The final contents of everything that the shader could write.
#[derive(Clone, Debug)]
pub(crate) struct Output(pub(super) Vec<Written>);

#[derive(Clone, Debug)]
pub(super) struct Written {
    pub name: String,
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Debug)]
pub(super) enum Layout {
    /// The numbers of a buffer. Padding and addresses are no part of a result.
    Fields(Arc<[Field]>),
    /// Rows of texels; layers and slices follow each other.
    Texels { width: usize, format: Format },
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Field {
    pub offset: usize,
    pub number: Number,
}

impl Written {
    pub fn len(&self) -> usize {
        match &self.layout {
            Layout::Fields(fields) => fields.len(),
            Layout::Texels { format, .. } => self.bytes.len() / format.number.size,
        }
    }

    /// The type and bits of one number.
    pub fn get(&self, index: usize) -> (Number, u64) {
        let Field { offset, number } = match &self.layout {
            Layout::Fields(fields) => fields[index],
            &Layout::Texels { format: Format { number, .. }, .. } => {
                Field { offset: index * number.size, number }
            }
        };
        (number, number.load(&self.bytes, offset))
    }

    pub fn values(&self) -> impl Iterator<Item = (Number, u64)> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// Where a number is, in words.
    pub fn place(&self, index: usize) -> String {
        match &self.layout {
            Layout::Fields(fields) => {
                format!("{}, value {index} (byte {})", self.name, fields[index].offset)
            }
            Layout::Texels { width, format } => {
                let (texel, channel) = (index / format.channels, index % format.channels);
                let channel = ["red", "green", "blue", "alpha"][channel];
                format!("{}, pixel ({}, {}), {channel}", self.name, texel % width, texel / width)
            }
        }
    }

    /// A texel as 8-bit RGBA: integers keep their low byte, and other numbers are clamped.
    pub fn colour(&self, texel: usize, format: Format) -> [u8; 4] {
        let mut colour = [0, 0, 0, 255];
        for (channel, byte) in colour.iter_mut().enumerate().take(format.channels) {
            *byte = match self.get(texel * format.channels + channel) {
                (number, bits) if number.is_integer() => bits as u8,
                (number, bits) => (number.decode(bits) * 255.0).round() as u8,
            };
        }
        colour
    }

    fn to_json(&self) -> Value {
        // JSON has no numbers for NaN and the infinities, so they stay strings.
        let to_value = |text: String| text.parse().map_or(Value::String(text), Value::Number);
        let values: Value = self.values().map(|(n, bits)| to_value(n.show(bits))).collect();
        match &self.layout {
            Layout::Fields(_) => json!({ "name": self.name, "values": values }),
            Layout::Texels { width, format } => json!({
                "name": self.name,
                "format": format.to_string(),
                "width": width,
                "height": self.len() / format.channels / width,
                "channels": format.channels,
                "values": values,
            }),
        }
    }
}

impl Output {
    /// Whether the shader has nowhere to write, so that any two runs agree.
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The first 64 bits of the SHA-256 of every number's bytes, in hexadecimal.
    pub(crate) fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (number, bits) in self.0.iter().flat_map(Written::values) {
            hasher.update(&bits.to_le_bytes()[..number.size]);
        }
        hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub(crate) fn to_json(&self) -> String {
        let results: Value = self.0.iter().map(Written::to_json).collect();
        format!("{}\n", json!({ "version": 1, "digest": self.digest(), "results": results }))
    }

    /// All the images, one below the other; `None` if there is none.
    pub(crate) fn to_png(&self) -> Result<Option<Vec<u8>>> {
        self.paint(|result, texel, format| self.0[result].colour(texel, format))
    }

    /// Encodes a picture whose colours come from a function of the result and the texel.
    pub(super) fn paint(
        &self,
        colour: impl Fn(usize, usize, Format) -> [u8; 4],
    ) -> Result<Option<Vec<u8>>> {
        let (mut pixels, mut picture_width) = (Vec::new(), None);
        for (index, written) in self.0.iter().enumerate() {
            if let Layout::Texels { width, format } = written.layout {
                // One setting gives every writable image its width.
                picture_width = Some(width);
                let texels = 0..written.len() / format.channels;
                pixels.extend(texels.flat_map(|texel| colour(index, texel, format)));
            }
        }
        let Some(width) = picture_width else { return Ok(None) };
        let mut file = Vec::new();
        let height = pixels.len() / 4 / width;
        let mut encoder = png::Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(png::ColorType::Rgba);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&pixels)?;
        writer.finish()?;
        Ok(Some(file))
    }
}
