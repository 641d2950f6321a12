//! Scene files: TOML that gives a shader its buffers, textures, push constants and dispatch.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::{files, input_files};
use crate::ir::Module;
use crate::scene::description::{
    Address, Buffer, Choices, Description, MAX_NUMBERS, Texels, Texture, Values,
};
use crate::scene::setup::Slot;
use crate::scene::{Inputs, MAX_SIZE};

pub(super) const SUFFIX: &str = ".scene.toml";
const NUMBERS_ON_A_LINE: usize = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct SceneFile {
    entry_point: Option<String>,
    workgroups: Option<Vec<u32>>,
    size: Option<Vec<u32>>,
    #[serde(default)]
    spec_constants: BTreeMap<u32, toml::Value>,
    push_constants: Option<PushConstants>,
    #[serde(default)]
    buffer: Vec<BufferTable>,
    #[serde(default)]
    texture: Vec<TextureTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PushConstants {
    values: Option<Values>,
    #[serde(default)]
    members: BTreeMap<String, Values>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BufferTable {
    name: Option<String>,
    set: Option<u32>,
    binding: Option<u32>,
    #[serde(default)]
    element: u32,
    length: Option<std::num::NonZeroU32>,
    values: Option<Values>,
    #[serde(default)]
    members: BTreeMap<String, Values>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TextureTable {
    name: Option<String>,
    set: Option<u32>,
    binding: Option<u32>,
    #[serde(default)]
    element: u32,
    size: Option<Vec<u32>>,
    values: Option<Values>,
    file: Option<PathBuf>,
}

pub(crate) fn path_beside(module: &Path) -> PathBuf {
    files::with_suffix(&module.with_extension(""), SUFFIX)
}

/// Pictures are looked for in `folder`.
pub(crate) fn parse(text: &str, folder: &Path) -> Result<Description> {
    let file: SceneFile = toml::from_str(text)?;
    let constant = |(spec_id, value)| match value {
        toml::Value::String(text) => (spec_id, text),
        other => (spec_id, other.to_string()),
    };
    let workgroups = file.workgroups.map(|counts| dimensions(&counts, u32::MAX));
    let choices = Choices {
        entry_point: file.entry_point,
        workgroups: workgroups.transpose().context("`workgroups`")?,
        size: file.size.map(|sides| picture_size(&sides)).transpose().context("`size`")?,
        may_grow: false,
        specialization: file.spec_constants.into_iter().map(constant).collect(),
    };
    let mut scene = Description { choices, ..Description::default() };
    scene.buffers.extend(file.push_constants.map(|PushConstants { values, members }| Buffer {
        address: Address::PushConstants,
        length: None,
        values,
        members,
    }));
    for (number, table) in (1..).zip(file.buffer) {
        let BufferTable { name, set, binding, element, length, values, members } = table;
        let address =
            address(name, set, binding, element).with_context(|| format!("buffer {number}"))?;
        scene.buffers.push(Buffer { address, length: length.map(u32::from), values, members });
    }
    for (number, table) in (1..).zip(file.texture) {
        scene.textures.push(table.read(folder).with_context(|| format!("texture {number}"))?);
    }
    Ok(scene)
}

/// Those that are left off are 1.
pub(super) fn dimensions<const N: usize>(given: &[u32], largest: u32) -> Result<[u32; N]> {
    let is_in_range = given.iter().all(|side| (1..=largest).contains(side));
    ensure!(
        (1..=N).contains(&given.len()) && is_in_range,
        "expected 1 to {N} numbers, each from 1 to {largest}"
    );
    Ok(std::array::from_fn(|index| given.get(index).copied().unwrap_or(1)))
}

pub(super) fn picture_size(given: &[u32]) -> Result<[u32; 2]> {
    ensure!(given.len() == 2, "expected a width and a height");
    dimensions(given, MAX_SIZE)
}

fn address(
    name: Option<String>,
    set: Option<u32>,
    binding: Option<u32>,
    element: u32,
) -> Result<Address> {
    match (name, set, binding) {
        (Some(name), None, None) => Ok(Address::Name(name, element)),
        (None, set, Some(binding)) => {
            Ok(Address::Slot(Slot { set: set.unwrap_or(0), binding }, element))
        }
        _ => bail!("give either its `name`, or its `binding` and perhaps its `set`"),
    }
}

impl TextureTable {
    fn read(self, folder: &Path) -> Result<Texture> {
        let address = address(self.name, self.set, self.binding, self.element)?;
        let size =
            self.size.map(|sides| dimensions(&sides, 1 << 16)).transpose().context("`size`")?;
        match (self.values, self.file) {
            (Some(values), None) => Ok(Texture { address, size, texels: Texels::Values(values) }),
            (None, Some(file)) => {
                let path = folder.join(file);
                let ([width, height], colours) = decode_png(&input_files::read(&path)?)
                    .with_context(|| format!("cannot read '{}' as a PNG", path.display()))?;
                let size = size.or(Some([width, height, 1]));
                Ok(Texture { address, size, texels: Texels::Colours(colours) })
            }
            _ => bail!("give either its `values` or its `file`"),
        }
    }
}

fn decode_png(bytes: &[u8]) -> Result<([u32; 2], Vec<[u8; 4]>)> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::normalize_to_color8());
    let mut reader = decoder.read_info()?;
    let (width, height) = reader.info().size();
    let (pixels, most) = (width as usize * height as usize, MAX_NUMBERS / 4);
    ensure!(pixels <= most, "it has over {most} pixels");
    let mut levels = vec![0; 4 * pixels];
    let channels = reader.next_frame(&mut levels)?.color_type.samples();
    let colour = |pixel: &[u8]| match *pixel {
        [grey] => [grey, grey, grey, 255],
        [grey, alpha] => [grey, grey, grey, alpha],
        _ => std::array::from_fn(|channel| pixel.get(channel).copied().unwrap_or(255)),
    };
    Ok(([width, height], levels.chunks(channels).take(pixels).map(colour).collect()))
}

/// A file that gives `module` these inputs again, along with their facts. `None` if none is needed.
pub(crate) fn of(module: &Module, inputs: &Inputs) -> Result<Option<Vec<u8>>> {
    let text = inputs.description(module)?.map(text_of).transpose()?;
    Ok(text.filter(|text| !text.is_empty()).map(String::into_bytes))
}

/// A file that spells out every buffer, and so needs no facts.
pub(crate) fn whole(module: &Module, inputs: &Inputs) -> Result<String> {
    text_of(inputs.whole_description(module)?)
}

fn text_of(Description { choices, buffers, textures, .. }: Description) -> Result<String> {
    let mut text = String::new();
    let quoted = |text: String| toml::Value::String(text);
    let settings = [
        choices.entry_point.map(|name| format!("entry-point = {}\n", quoted(name))),
        choices.workgroups.map(|counts| format!("workgroups = {counts:?}\n")),
        choices.size.map(|sides| format!("size = {sides:?}\n")),
    ];
    text.extend(settings.into_iter().flatten());
    for (spec_id, value) in choices.specialization {
        writeln!(text, "spec-constants.{spec_id} = {}", quoted(value))?;
    }
    for Buffer { address, values, .. } in buffers {
        text += &heading("buffer", &address);
        text.extend(values.as_ref().map(values_line));
    }
    for Texture { address, size, texels } in textures {
        text += &heading("texture", &address);
        text.extend(size.map(|sides| format!("size = {sides:?}\n")));
        if let Texels::Values(values) = texels {
            text += &values_line(&values);
        }
    }
    Ok(text.trim_start().to_owned())
}

fn heading(table: &str, address: &Address) -> String {
    match address {
        Address::Slot(Slot { set, binding }, element) => {
            let element = Some(element).filter(|&&index| index > 0);
            let element = element.map(|index| format!("element = {index}\n")).unwrap_or_default();
            format!("\n[[{table}]]\nset = {set}\nbinding = {binding}\n{element}")
        }
        _ => "\n[push-constants]\n".to_owned(),
    }
}

fn values_line(values: &Values) -> String {
    let list = match values {
        Values::Every(literal) => return format!("values = {literal}\n"),
        Values::List(list) => Vec::from_iter(list.iter().map(ToString::to_string)),
    };
    let lines = Vec::from_iter(list.chunks(NUMBERS_ON_A_LINE).map(|numbers| numbers.join(", ")));
    match &lines[..] {
        [line] => format!("values = [{line}]\n"),
        _ => format!("values = [\n  {}\n]\n", lines.join(",\n  ")),
    }
}
