//! The images of an output as a PNG.

use anyhow::Result;

use super::compare::Yardstick;
use super::format::Format;
use super::output::{Layout, Output, Place, Written};

impl Written {
    /// A texel as 8-bit RGBA: integers keep their low byte, and other numbers are clamped.
    fn colour(&self, texel: usize, format: Format) -> [u8; 4] {
        let mut colour = [0, 0, 0, 255];
        for (channel, byte) in colour.iter_mut().enumerate().take(format.channels) {
            *byte = match self.get(texel * format.channels + channel) {
                (number, bits) if number.is_integer() => bits as u8,
                (number, bits) => (number.decode(bits) * 255.0).round() as u8,
            };
        }
        colour
    }
}

impl Output {
    /// All the images, one below the other; `None` if there is none.
    pub(crate) fn to_png(&self) -> Result<Option<Vec<u8>>> {
        self.paint(|result, texel, format| self.results[result].colour(texel, format))
    }

    /// A PNG that is red where the images differ, and a dim grey copy of this one elsewhere; `None`
    /// if there is no image.
    pub(crate) fn difference_png<'a>(
        &self,
        other: &Self,
        yardstick: impl Into<Yardstick<'a>>,
    ) -> Result<Option<Vec<u8>>> {
        let yardstick = yardstick.into();
        self.paint(|result, texel, format| {
            let mut channels = texel * format.channels..(texel + 1) * format.channels;
            if !channels.all(|index| yardstick.admits(self, other, Place { result, index })) {
                return [255, 0, 0, 255];
            }
            let colour = self.results[result].colour(texel, format);
            let grey = colour[..3].iter().map(|channel| channel / 8).sum();
            [grey, grey, grey, 255]
        })
    }

    /// Encodes a picture whose colours come from a function of the result and the texel.
    fn paint(&self, colour: impl Fn(usize, usize, Format) -> [u8; 4]) -> Result<Option<Vec<u8>>> {
        let (mut pixels, mut picture_width) = (Vec::new(), None);
        for (index, written) in self.results.iter().enumerate() {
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
