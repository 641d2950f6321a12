//! Sequences and facts as files, in the binary and the JSON form.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use prost::Message as _;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::ser::PrettyFormatter;
use serde_path_to_error::Segment;

use super::text::shortened;
use super::{files, input_files};
use crate::proto::{FactSequence, Transformation, TransformationSequence};

/// A module's `.facts` file.
#[derive(Clone)]
pub(crate) struct FactsFile {
    pub path: PathBuf,
    /// As read, for copying beside an output.
    pub bytes: Vec<u8>,
    pub facts: FactSequence,
}

pub(crate) fn facts_path(module: &Path) -> PathBuf {
    module.with_extension("facts")
}

/// Reads the facts beside a module, if it has any.
pub(crate) fn read_facts_beside(module: &Path) -> Result<Option<FactsFile>> {
    let path = facts_path(module);
    let Some(bytes) = files::read_if_present(&path)? else { return Ok(None) };
    input_files::record(&path);
    let facts = parse_facts(&bytes)
        .with_context(|| format!("the facts in '{}' are malformed", path.display()))?;
    Ok(Some(FactsFile { path, bytes, facts }))
}

pub(crate) fn parse_facts(bytes: &[u8]) -> Result<FactSequence> {
    let json = files::without_comment_lines(&files::text(bytes));
    // More likely the remains of a failed export than a way to say nothing.
    ensure!(!json.trim().is_empty(), "the file is empty; delete it, or write {{}} for no facts");
    parse_json(&json, "fact")
}

/// Reads a message that is a list of `item`s. The error names the item and the field, as serde's own
/// would list a hundred other fields, or speak of the generated code.
fn parse_json<T: DeserializeOwned>(json: &str, item: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    let message = serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        if !error.inner().is_data() {
            return anyhow!(error.into_inner());
        }
        let index = error.path().iter().find_map(|segment| match segment {
            Segment::Seq { index } => Some(format!("{item} {index}: ")),
            _ => None,
        });
        let (line, column) = (error.inner().line(), error.inner().column());
        anyhow!(
            "{}unknown or repeated field, or a value of the wrong type, at {:?} (line {line} column {column})",
            index.unwrap_or_default(),
            shortened(&error.path().to_string()),
        )
    })?;
    reader.end()?;
    Ok(message)
}

/// Reads a sequence in either form, whatever the file is called.
pub(crate) fn read_sequence(path: &Path) -> Result<TransformationSequence> {
    parse_sequence(&input_files::read(path)?)
        .with_context(|| format!("the sequence in '{}' is damaged", path.display()))
}

pub(crate) fn parse_sequence(bytes: &[u8]) -> Result<TransformationSequence> {
    // A binary sequence can start like JSON, with a line feed and `{`, so it is tried first.
    decode_steps(bytes).or_else(|error| {
        let json = files::without_comment_lines(&files::text(bytes));
        let is_text = !json.contains(|c: char| c.is_control() && !c.is_whitespace());
        if is_text && json.trim_start().starts_with('{') {
            parse_json(&json, "step")
        } else {
            Err(error)
        }
    })
}

/// Stricter than protobuf, which skips unknown fields and so takes many a wrong file for an empty
/// sequence.
fn decode_steps(mut bytes: &[u8]) -> Result<TransformationSequence> {
    const STEP_TAG: u8 = 1 << 3 | 2;
    let mut steps = Vec::new();
    while let Some((&tag, rest)) = bytes.split_first() {
        bytes = rest;
        let index = steps.len();
        ensure!(tag == STEP_TAG, "step {index} does not start as a transformation does");
        let step = Transformation::decode_length_delimited(&mut bytes);
        steps.push(step.with_context(|| format!("step {index}"))?);
    }
    Ok(TransformationSequence { transformation: steps })
}

/// The reference's layout has a line for each field and element, and one space for each level.
pub(super) fn write_json(out: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 << 10, out);
    let layout = PrettyFormatter::with_indent(b" ");
    message.serialize(&mut serde_json::Serializer::with_formatter(&mut out, layout))?;
    out.write_all(b"\n")?;
    out.flush()
}

pub(crate) fn to_json(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    write_json(&mut json, message)?;
    Ok(json)
}
