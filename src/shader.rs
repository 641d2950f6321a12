//! The inputs and outputs of the engines.

use anyhow::Result;

use crate::analysis::verify;
use crate::ir::Module;
use crate::proto::{FactSequence, TransformationSequence};
use crate::transformations::Context;

/// A verified SPIR-V module, and what is known about it.
#[derive(Clone)]
pub struct Shader {
    pub(crate) context: Context,
    /// As they were added. They give the uniforms their values in a run.
    pub(crate) given_facts: FactSequence,
}

impl Shader {
    /// Decodes a binary module of either endianness, and checks it with the built-in verifier.
    pub fn load(bytes: &[u8]) -> Result<Self> {
        let module = Module::from_bytes(bytes)?;
        verify(&module)?;
        Ok(Self { context: Context::new(module), given_facts: FactSequence::default() })
    }

    /// Adds facts, which are taken on trust. Returns a warning for each that does not fit the module.
    pub fn add_facts(&mut self, facts: &FactSequence) -> Vec<String> {
        self.given_facts.fact.extend_from_slice(&facts.fact);
        let Context { module, facts: known, .. } = &mut self.context;
        let warning = |(index, fact)| {
            let cause = known.add(module, fact).err()?;
            Some(format!("fact {index} is ignored: {cause}"))
        };
        facts.fact.iter().enumerate().filter_map(warning).collect()
    }

    /// The module as a little-endian binary.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.module().to_bytes()
    }

    pub(crate) fn module(&self) -> &Module {
        &self.context.module
    }
}

/// A transformed module, with the steps that make it from the original.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Variant {
    /// The little-endian binary.
    pub module: Vec<u8>,
    /// Replaying this on the original, with its facts, gives `module`.
    pub sequence: TransformationSequence,
}
