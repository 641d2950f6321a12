//! A driver's failing module as GLSL, which its maintainers would rather read than assembly.

use crate::campaign::toolchain::{Checks, Command};

/// `None` if there is no SPIRV-Cross on `PATH`, or it cannot translate the module.
pub(super) fn of(module: &[u8], checks: &Checks) -> Option<Vec<u8>> {
    let words = "spirv-cross --vulkan-semantics --version 460 --no-es {} --output {out}".split(' ');
    let command = Command::new(&Vec::from_iter(words.map(str::to_owned))).ok()?;
    let compiled = command.run(&[], module, (checks.time_limit, checks.memory_limit_mib)).ok()?;
    compiled.output.filter(|_| compiled.finished.succeeded())
}
