//! Samples whose files have been damaged. Each costs only itself.

use anyhow::{Context as _, Result, ensure};

use super::evidence::{self, Files, ORIGINAL, PASS, REDUCED, SEQUENCE, TEST, VARIANT};
use super::sample::{Origin, Sample};
use super::state::Run;
use crate::Shader;
use crate::ir::Module;
use crate::system::messages;

/// Passes the files on if they can be this sample's.
pub(super) fn checked(sample: &Sample, files: Files) -> Result<Files> {
    let damaged = |name: &str| format!("'{name}' is damaged");
    Shader::load(&files[ORIGINAL]).with_context(|| damaged(ORIGINAL))?;
    ensure!(files[VARIANT].len() == sample.bytes, damaged(VARIANT));
    let steps = messages::parse_sequence(&files[SEQUENCE]).with_context(|| damaged(SEQUENCE))?;
    ensure!(steps.transformation.len() == sample.steps, damaged(SEQUENCE));
    evidence::facts(&files, evidence::FACTS).with_context(|| damaged(evidence::FACTS))?;
    for (name, bytes) in &files {
        if [VARIANT, REDUCED.module, PASS.module].contains(name) {
            let module = Module::from_bytes(bytes).with_context(|| damaged(name))?;
            ensure!(!module.all_insts().is_empty(), damaged(name));
        }
        let may_be_empty = ![TEST, evidence::LOG, REDUCED.log, REDUCED.assembly].contains(name);
        ensure!(may_be_empty || !bytes.is_empty(), "'{name}' is empty");
    }
    Ok(files)
}

impl Run {
    /// Drops a sample, and has its test run again.
    pub(super) fn forget(&mut self, sample: &Sample) {
        for bucket in &mut self.buckets {
            let Some(index) = bucket.samples.iter().position(|it| it.key() == sample.key()) else {
                continue;
            };
            bucket.samples.remove(index);
            match sample.origin {
                Origin::Original => _ = bucket.originals.remove(&sample.shader),
                _ => bucket.hits = bucket.hits.saturating_sub(1),
            }
        }
        if sample.origin != Origin::Original {
            let routes = self.target.as_ref().map_or(0, |target| target.routes().len());
            self.tested.remove(self.plan.position(sample.number / routes.max(1) as u64));
        }
    }
}
