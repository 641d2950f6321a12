//! Generated programs, each of which is its own original.

use std::sync::Arc;

use super::{Input, Restraint, Test};
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{Doubt, Lane, Toolchain, Verdict};
use crate::scene::Settings;
use crate::semantics::features::operation_named;
use crate::{GenerateOptions, Shader, generate};

pub(super) struct Program<'a> {
    pub toolchain: &'a Toolchain,
    pub lanes: &'a [Lane],
}

impl Input for Program<'_> {
    fn name(&self) -> &str {
        "generated"
    }

    fn lanes(&self) -> &[Lane] {
        self.lanes
    }

    /// `spirv-val` sees a program only if it fails, like a variant.
    fn make(&self, seed: u32, restraint: &Restraint) -> Result<Test, Verdict> {
        let Restraint { lacking, avoided, .. } = restraint;
        let mut options = GenerateOptions { avoided: avoided.clone(), ..Default::default() };
        options.avoided.extend(lacking.iter().filter_map(|name| operation_named(name)));
        options.do_without(|capability| lacking.contains(&format!("{capability:?}")));
        let shader = super::ours(|| Shader::load(&generate(seed, &options)?))?;

        let baseline = self.toolchain.baseline_of_program(shader.module());
        let baseline = baseline.map_err(|reason| Verdict::no_answer(format!("{reason:#}")))?;
        match &baseline.doubt {
            // A program is made to be defined only on the standard scene.
            Some(Doubt::Undefined(why))
                if self.toolchain.checks.settings == Settings::default() =>
            {
                return Err(Verdict::own_fault(why));
            }
            Some(doubt) if !baseline.is_only_compiled => {
                return Err(Verdict::no_answer(doubt.reason()));
            }
            _ => {}
        }
        let original = Original::with_baseline(self.name(), shader, &Default::default(), baseline);
        let variant = original.as_variant();
        Ok(Test { original: Arc::new(original), variant, is_users_shader: false })
    }
}
