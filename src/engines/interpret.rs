//! The interpreter, as the library offers it.

use anyhow::{Context as _, Result, bail};

use crate::interpreter::{self, Judgement};
use crate::scene::setup::Work;
use crate::scene::{Inputs, Outcome, Output, Resource, Settings};
use crate::shader::Shader;

/// What a shader must compute on the standard inputs, with the uniform values of its facts.
pub struct Interpretation {
    inputs: Inputs,
    outcome: Outcome,
}

/// Runs a compute, fragment or vertex shader with no driver.
///
/// ```
/// use spirv_fuzz::{FuzzOptions, Fuzzer, Shader, interpret};
///
/// let shader = Shader::load(&std::fs::read("fuzz_corpus/insertion_sort.spv")?)?;
/// let expected = interpret(&shader)?;
/// assert_eq!(expected.undefined(), None);
/// let variant = Fuzzer::new(&shader, FuzzOptions::default())?.fuzz(7)?;
/// assert_eq!(expected.difference(&Shader::load(&variant.module)?)?, None);
/// # anyhow::Ok(())
/// ```
///
/// # Errors
/// Fails if the shader needs what the interpreter lacks, or is past its limits of steps or memory.
pub fn interpret(shader: &Shader) -> Result<Interpretation> {
    let inputs = Inputs::derive(shader.module(), &shader.given_facts, &Settings::default())?;
    match interpreter::interpret(shader.module(), &inputs) {
        Outcome::Unsupported(reason) => bail!(reason),
        outcome => Ok(Interpretation { inputs, outcome }),
    }
}

impl Interpretation {
    pub(super) fn of(inputs: Inputs, output: Output) -> Self {
        Self { inputs, outcome: Outcome::Finished(output) }
    }

    /// The name of the entry point that ran.
    pub fn entry_point(&self) -> &str {
        &self.inputs.scene.entry_point
    }

    /// The workgroups to dispatch, if it is a compute shader.
    pub fn workgroups(&self) -> Option<[u32; 3]> {
        match self.inputs.scene.work {
            Work::Dispatch { groups, .. } => Some(groups),
            _ => None,
        }
    }

    /// Every buffer and image, as it is before the run.
    pub fn inputs(&self) -> Vec<Resource> {
        self.inputs.resources()
    }

    /// Those that the shader can write, as they are after the run. Where a number is bounded or open,
    /// this is one of its right values. There are none after undefined behaviour.
    pub fn results(&self) -> Vec<Resource> {
        self.outcome.output().map(|output| self.inputs.resources_in(output)).unwrap_or_default()
    }

    /// Says how the resources that your own device has left differ from what is allowed, if they do.
    /// They are matched by their bindings, so they may be all the [inputs](Self::inputs).
    ///
    /// # Errors
    /// Fails if this shader's behaviour is undefined, or a result is missing or has another size.
    pub fn difference_in(&self, resources: &[Resource]) -> Result<Option<String>> {
        let difference = self.expected()?.check(&self.inputs.output_from(resources)?);
        Ok(difference.map(|difference| difference.to_string()))
    }

    fn expected(&self) -> Result<&Output> {
        self.outcome.output().with_context(|| format!("the original is {}", self.outcome))
    }

    /// If the shader is undefined: what happened, at which instruction and in which invocation.
    pub fn undefined(&self) -> Option<&str> {
        match &self.outcome {
            Outcome::Undefined(undefined) => Some(&undefined.message),
            _ => None,
        }
    }

    /// The digest that `spirv-fuzz run` prints; `None` after undefined behaviour.
    pub fn digest(&self) -> Option<String> {
        self.outcome.output().map(|output| output.digest())
    }

    /// The numbers in the results; 0 after undefined behaviour.
    pub fn result_count(&self) -> usize {
        self.outcome.output().map_or(0, |output| output.len())
    }

    /// How many of them are neither exact nor bounded on every device.
    pub fn open_count(&self) -> usize {
        self.outcome.output().map_or(0, |output| output.open_count())
    }

    /// Runs another shader on the same inputs, and says how it differs, if it does. Results that are
    /// open or undefined here are left out.
    ///
    /// # Errors
    /// Fails if this shader's behaviour is undefined, or the other cannot be run.
    pub fn difference(&self, other: &Shader) -> Result<Option<String>> {
        match interpreter::judge(self.expected()?, other.module(), &self.inputs) {
            Judgement::Unknown(reason) => bail!(reason),
            judgement => Ok(judgement.objection()),
        }
    }
}
