//! The JSON file of a GraphicsFuzz shader job.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::files;
use super::scene_file::{dimensions, picture_size};
use crate::scene::description::{Address, Buffer, Description, Uniform, Values};
use crate::scene::setup::Slot;

/// Other JSON files lie beside shaders too, such as the results of `run`.
pub(super) fn is_job(text: &str) -> bool {
    ["glUniform", "$compute", "$framebuffer"].iter().any(|mark| text.contains(mark))
}

#[derive(Deserialize)]
struct UniformEntry {
    func: String,
    args: Option<Values>,
    binding: Option<u32>,
    #[serde(default)]
    push_constant: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Compute {
    num_groups: Vec<u32>,
    buffer: Option<StorageBuffer>,
}

#[derive(Deserialize)]
struct StorageBuffer {
    binding: u32,
    fields: Vec<Field>,
}

/// Its `type` is left aside, as the module knows it.
#[derive(Deserialize)]
struct Field {
    data: Values,
}

#[derive(Deserialize)]
struct Framebuffer {
    width: u32,
    height: u32,
}

pub(super) fn parse(text: &str) -> Result<Description> {
    let entries: BTreeMap<String, Value> =
        serde_json::from_str(&files::without_comment_lines(text))?;
    let mut job = Description::default();
    for (name, mut entry) in entries {
        make_whole(&mut entry);
        add(&mut job, &name, entry).with_context(|| format!("{name:?}"))?;
    }
    job.choices.may_grow = job.choices.size.is_none() && job.choices.workgroups.is_none();
    Ok(job)
}

/// Some exporters write every number with a point, as in `"binding": 1.0`.
fn make_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_whole),
        _ => {
            let is_whole = |number: &f64| f64::from(*number as u32).to_bits() == number.to_bits();
            if let Some(number) = value.as_f64().filter(is_whole) {
                *value = (number as u32).into();
            }
        }
    }
}

fn add(job: &mut Description, name: &str, entry: Value) -> Result<()> {
    let in_set_0 = |binding| Address::Slot(Slot { set: 0, binding }, 0);
    match name {
        "$compute" => {
            let Compute { num_groups, buffer } = serde_json::from_value(entry)?;
            job.choices.workgroups = Some(dimensions(&num_groups, u32::MAX).context("num_groups")?);
            job.buffers.extend(buffer.map(|StorageBuffer { binding, fields }| {
                let numbers = fields.into_iter().flat_map(|field| match field.data {
                    Values::Every(literal) => vec![literal],
                    Values::List(literals) => literals,
                });
                let values = Some(Values::List(numbers.collect()));
                Buffer {
                    address: in_set_0(binding),
                    length: None,
                    values,
                    members: BTreeMap::new(),
                }
            }));
        }
        "$framebuffer" => {
            let Framebuffer { width, height } = serde_json::from_value(entry)?;
            job.choices.size = Some(picture_size(&[width, height])?);
        }
        // It shapes the vertices, which a fragment shader does not see.
        "$grid" => {}
        _ => {
            let UniformEntry { func, args, binding, push_constant } =
                serde_json::from_value(entry)?;
            // A job can only ask for the default texture.
            if func.starts_with("sampler") {
                return Ok(());
            }
            ensure!(func.starts_with("glUniform"), "{func:?} is no glUniform function or sampler");
            let block = push_constant.then_some(Address::PushConstants).or(binding.map(in_set_0));
            let values = args.context("missing field `args`")?;
            job.uniforms.push(Uniform { name: name.to_owned(), block, values });
        }
    }
    Ok(())
}
