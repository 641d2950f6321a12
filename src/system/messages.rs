//! Sequences and facts as files, in the binary and the JSON form.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};
use prost::Message as _;
use serde::{Deserialize as _, Serialize};

use super::{files, input_files, json_layout};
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
    serde_json::from_str(&json).map_err(brief)
}

/// Rewords what serde says of its own workings, and drops its list of up to 88 other fields.
fn brief(error: serde_json::Error) -> anyhow::Error {
    let not_a_number = "data did not match any variant of untagged enum Content";
    let text = error.to_string().replace(not_a_number, "expected a whole number");
    match text.split_once(", expected one of").filter(|_| text.len() > 300) {
        Some((cause, _)) => anyhow!("{cause} at line {} column {}", error.line(), error.column()),
        None => anyhow!(text),
    }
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
        if is_text && json.trim_start().starts_with('{') { parse_steps(&json) } else { Err(error) }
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

fn parse_steps(json: &str) -> Result<TransformationSequence> {
    serde_json::from_str(json).map_err(|error| match first_bad_step(json) {
        Some(index) => brief(error).context(format!("step {index}")),
        None => brief(error),
    })
}

fn first_bad_step(json: &str) -> Option<usize> {
    let document: serde_json::Value = serde_json::from_str(json).ok()?;
    let steps = document.get("transformation")?.as_array()?;
    steps.iter().position(|step| Transformation::deserialize(step).is_err())
}

/// In the reference's layout.
pub(crate) fn to_json(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut json = Vec::new();
    json_layout::write(&mut json, message)?;
    Ok(json)
}
