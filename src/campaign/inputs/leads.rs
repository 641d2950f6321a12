//! Modules on which the tested build and its base differ. Their neighbours are likely to reach the change too.

use std::sync::Arc;

use super::{Input, Inputs, Restraint, Test};
use crate::Shader;
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{Choice, Lane, Verdict};

pub(in crate::campaign) struct Lead {
    /// The module comes of this.
    original: Arc<Original>,
    module: Vec<u8>,
    lanes: [Lane; 1],
    /// Its tests get the same flags.
    pub choice: Choice,
}

impl Lead {
    /// `None` for a module that is yet to be legalised, as no one promises that for its neighbours.
    pub(in crate::campaign) fn new(test: &Test, lane: Lane, choice: &Choice) -> Option<Self> {
        let (original, module) = (test.original.clone(), test.variant.module.clone());
        let is_legal = !original.baseline.rules.is_before_legalization;
        is_legal.then(|| Self { original, module, lanes: [lane], choice: choice.clone() })
    }
}

pub(super) struct Following<'a>(pub &'a Inputs, pub &'a Lead);

impl Input for Following<'_> {
    fn name(&self) -> &str {
        &self.1.original.name
    }

    fn lanes(&self) -> &[Lane] {
        &self.1.lanes
    }

    fn make(&self, _: u32, _: &Restraint) -> Result<Test, Verdict> {
        let Lead { original, module, .. } = self.1;
        if original.baseline.is_original(module) {
            return Ok(Test::of(original.clone()));
        }
        let shader = super::ours(|| Shader::load(module))?;
        super::shaders::as_original(shader, self.name(), original, &self.0.toolchain)
    }
}
