//! Telling what a sequence does, in plain words.

use std::fmt;

use anyhow::Result;

use super::replay::{ReplayOptions, replay};
use crate::ir::{Module, diff};
use crate::proto::Transformation;
use crate::shader::Shader;
use crate::transformations::Outcome;

/// What a sequence does to a shader. It displays as a line for each step, and one of totals.
#[derive(Clone)]
#[non_exhaustive]
pub struct Explanation {
    /// Every step, skipped or not, in order.
    pub steps: Vec<ExplainedStep>,
    original: Shader,
    variant: Vec<u8>,
}

/// One step of an [`Explanation`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExplainedStep {
    /// The name of its kind, such as `SplitBlock`.
    pub kind: &'static str,
    /// What it does. The wording may change between releases.
    pub description: String,
    /// What became of it.
    pub outcome: Outcome,
}

/// Replays the steps and describes each. Fails where [`replay`] does.
pub fn explain(shader: &Shader, steps: &[Transformation]) -> Result<Explanation> {
    let replay = replay(shader, steps, &ReplayOptions::default())?;
    let explained = |(step, outcome): (&Transformation, Outcome)| ExplainedStep {
        kind: step.kind_name(),
        description: step.describe(),
        outcome,
    };
    Ok(Explanation {
        steps: steps.iter().zip(replay.outcomes).map(explained).collect(),
        original: shader.clone(),
        variant: replay.variant.module,
    })
}

impl Explanation {
    /// A unified diff from the original's disassembly to the variant's.
    pub fn diff(&self) -> Result<String> {
        Ok(diff::unified(self.original.module(), &Module::from_bytes(&self.variant)?))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.steps.len();
        let width = total.saturating_sub(1).to_string().len();
        let (mut skipped, mut hazards) = (0, 0);
        for (index, step) in self.steps.iter().enumerate() {
            write!(f, "{index:>width$}  {}: {}", step.kind, step.description)?;
            match step.outcome {
                Outcome::Applied => writeln!(f)?,
                Outcome::Skipped => {
                    skipped += 1;
                    writeln!(f, " [skipped]")?;
                }
                Outcome::Hazardous(hazard) => {
                    hazards += 1;
                    writeln!(f, " [hazard: {hazard}]")?;
                }
            }
        }
        let noun = if total == 1 { "step" } else { "steps" };
        writeln!(f, "{total} {noun}, {skipped} skipped, {hazards} with a hazard")
    }
}
