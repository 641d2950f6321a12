//! What a run leaves behind, as a digest and as JSON.

use std::io::{self, Write};
use std::sync::Arc;

use serde::Serializer as _;
use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use super::allowed::{Allowed, Reading};
use super::format::Format;
use super::number::Number;
use crate::semantics::{Risks, Value};

/// The final contents of everything that the shader could write.
#[derive(Clone, Debug)]
pub(crate) struct Output {
    pub(super) results: Vec<Written>,
    /// The interpreter's count; 0 from a driver.
    pub steps: u64,
    pub risks: Risks,
    /// Even an open value has bits that some correct device leaves.
    pub has_plain_values: bool,
    /// What a driver printed.
    pub log: String,
}

/// One number of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub result: usize,
    pub index: usize,
}

#[derive(Clone, Debug)]
pub(super) struct Written {
    pub name: String,
    pub layout: Layout,
    pub bytes: Vec<u8>,
    /// One for each number, if the interpreter wrote them.
    pub allowed: Vec<Allowed>,
    /// Which numbers depend on what a device is free to choose, such as its subgroups. It is empty
    /// if none does.
    pub chosen: Vec<bool>,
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

    fn field(&self, index: usize) -> Field {
        match &self.layout {
            Layout::Fields(fields) => fields[index],
            &Layout::Texels { format: Format { number, .. }, .. } => {
                Field { offset: index * number.size, number }
            }
        }
    }

    /// The type and bits of one number.
    pub fn get(&self, index: usize) -> (Number, u64) {
        let Field { offset, number } = self.field(index);
        (number, number.load(&self.bytes, offset))
    }

    fn values(&self) -> impl Iterator<Item = (Number, u64)> {
        (0..self.len()).map(|index| self.get(index))
    }

    fn packing(&self) -> Option<Format> {
        match self.layout {
            Layout::Texels { format, .. } if !format.packed_fields().is_empty() => Some(format),
            _ => None,
        }
    }

    /// What is allowed on any device.
    fn allowed_anywhere(&self, index: usize) -> Allowed {
        match self.allowed.get(index) {
            Some(_) if self.chosen.get(index) == Some(&true) => Allowed::Open,
            allowed => allowed.copied().unwrap_or(Allowed::Exact),
        }
    }

    /// The keys are in the order of the alphabet.
    fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let allowed = || (0..self.len()).map(|index| (index, self.allowed_anywhere(index)));
        let is_judged = !self.allowed.is_empty();
        write!(out, "{{")?;
        if is_judged {
            let bounded = allowed().filter_map(|(index, allowed)| match allowed {
                Allowed::Within { low, high } => Some((index, low, high)),
                _ => None,
            });
            write_list(out, "\"bounded\":", bounded)?;
            write!(out, ",")?;
        }
        if let Layout::Texels { width, format } = self.layout {
            let (channels, height) = (format.channels, self.len() / format.channels / width);
            write!(out, r#""channels":{channels},"format":"{format}","height":{height},"#)?;
        }
        write!(out, "\"name\":{}", Json::from(self.name.as_str()))?;
        if is_judged {
            let open = allowed().filter(|(_, allowed)| *allowed == Allowed::Open);
            write_list(out, ",\"open\":", open.map(|(index, _)| index))?;
            let undefined =
                allowed().filter(|(_, allowed)| matches!(allowed, Allowed::Undefined(_)));
            write_list(out, ",\"undefined\":", undefined.map(|(index, _)| index))?;
        }
        // JSON has no numbers for NaN and the infinities, so they stay strings.
        let to_value = |text: String| text.parse().map_or(Json::String(text), Json::Number);
        write_list(out, ",\"values\":", self.values().map(|(n, bits)| to_value(n.show(bits))))?;
        if let Layout::Texels { width, .. } = self.layout {
            write!(out, ",\"width\":{width}")?;
        }
        write!(out, "}}")
    }
}

/// Writes item by item, as a tree of a large picture's values would take gigabytes.
fn write_list(
    out: &mut dyn Write,
    key: &str,
    items: impl Iterator<Item = impl serde::Serialize>,
) -> io::Result<()> {
    out.write_all(key.as_bytes())?;
    Ok(serde_json::Serializer::new(out).collect_seq(items)?)
}

impl Output {
    /// What to say where [`Self::is_flat`] holds.
    pub(crate) const FLAT: &str = "results are all one value, which hides most wrong code; \
        a job, a scene file or --size may give it the inputs that it needs";

    /// Whether the shader has nowhere to write, so that any two runs agree.
    pub(crate) fn is_empty(&self) -> bool {
        self.results.is_empty()
    }

    pub(crate) fn may_be_undefined(&self) -> bool {
        self.risks != Risks::default()
    }

    /// Whether every image has one colour, and every buffer one number many times over. Such a shader
    /// most likely lacks its inputs.
    pub(crate) fn is_flat(&self) -> bool {
        let is_flat = |written: &Written| {
            let period = match written.layout {
                Layout::Fields(_) => 1,
                Layout::Texels { format, .. } => format.channels,
            };
            let repeats = |index| written.get(index) == written.get(index - period);
            written.len() > period && (period..written.len()).all(repeats)
        };
        !self.is_empty() && self.results.iter().all(is_flat)
    }

    /// The number of values.
    pub(crate) fn len(&self) -> usize {
        self.results.iter().map(Written::len).sum()
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = Place> + use<'_> {
        let places = |(result, written): (usize, &Written)| {
            (0..written.len()).map(move |index| Place { result, index })
        };
        self.results.iter().enumerate().flat_map(places)
    }

    /// What a correct device may leave there, whatever its subgroups are.
    pub(crate) fn allowed(&self, place: Place) -> Allowed {
        self.results[place.result].allowed_anywhere(place.index)
    }

    /// The values that are neither exact nor bounded.
    pub(crate) fn open_count(&self) -> usize {
        self.places().filter(|&place| !self.allowed(place).is_pinned()).count()
    }

    /// What is allowed there on the device that ran the shader.
    pub(crate) fn allowed_here(&self, place: Place) -> Allowed {
        self.results[place.result].allowed.get(place.index).copied().unwrap_or(Allowed::Exact)
    }

    pub(crate) fn has(&self, place: Place) -> bool {
        self.results.get(place.result).is_some_and(|written| place.index < written.len())
    }

    pub(crate) fn number(&self, place: Place) -> Number {
        self.results[place.result].get(place.index).0
    }

    pub(crate) fn bits(&self, place: Place) -> u64 {
        self.results[place.result].get(place.index).1
    }

    pub(super) fn reading(&self, place: Place) -> Reading {
        let written = &self.results[place.result];
        let (number, bits) = written.get(place.index);
        Reading { number, bits, packing: written.packing(), allowed: self.allowed_here(place) }
    }

    /// The name of a value's result, and its offset there in bytes.
    pub(crate) fn locate(&self, place: Place) -> (&str, usize) {
        let written = &self.results[place.result];
        (&written.name, written.field(place.index).offset)
    }

    /// Where a value is, in words.
    pub(crate) fn name(&self, place: Place) -> String {
        let ((name, offset), index) = (self.locate(place), place.index);
        match self.results[place.result].layout {
            Layout::Fields(_) => format!("{name}, value {index} (byte {offset})"),
            Layout::Texels { width, format } => {
                let (texel, channel) = (index / format.channels, index % format.channels);
                let channel = ["red", "green", "blue", "alpha"][channel];
                format!("{name}, pixel ({}, {}), {channel}", texel % width, texel / width)
            }
        }
    }

    /// Records what is allowed, from a function of the result, the offset and the type.
    pub(crate) fn qualify(&mut self, value: impl Fn(usize, usize, Number) -> Value) {
        for (result, written) in self.results.iter_mut().enumerate() {
            let is_packed = written.packing().is_some();
            let allowed = |Field { offset, number }| {
                Allowed::of(value(result, offset, number), number, is_packed)
            };
            written.allowed = (0..written.len()).map(|i| allowed(written.field(i))).collect();
        }
    }

    /// Marks the values that `anywhere`, a run that assumed nothing of the device, leaves open.
    pub(crate) fn mark_chosen(&mut self, anywhere: Option<&Self>) {
        for (result, written) in self.results.iter_mut().enumerate() {
            let is_chosen = |(index, allowed): (usize, &Allowed)| {
                let place = Place { result, index };
                allowed.is_pinned() && anywhere.is_none_or(|it| it.allowed(place) != *allowed)
            };
            written.chosen = written.allowed.iter().enumerate().map(is_chosen).collect();
        }
    }

    /// The first 64 bits of the SHA-256 of every number's bytes, in hexadecimal.
    pub(crate) fn digest(&self) -> String {
        let mut hasher = Sha256::new();
        for (number, bits) in self.results.iter().flat_map(Written::values) {
            hasher.update(&bits.to_le_bytes()[..number.size]);
        }
        hasher.finalize()[..8].iter().map(|byte| format!("{byte:02x}")).collect()
    }

    pub(crate) fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        write!(out, r#"{{"digest":"{}","results":["#, self.digest())?;
        for (index, written) in self.results.iter().enumerate() {
            out.write_all(if index > 0 { b"," } else { b"" })?;
            written.write_json(out)?;
        }
        writeln!(out, r#"],"version":1}}"#)
    }
}
