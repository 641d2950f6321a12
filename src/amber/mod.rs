//! A driver's failure as an AmberScript test, the form that the Vulkan conformance suite takes.

mod expectations;
mod features;
mod pipeline;
mod resources;
mod values;

use std::fmt::Write as _;

use anyhow::{Result, ensure};

use crate::ir::Module;
use crate::scene::Output;
use crate::scene::setup::Scene;
use crate::vulkan::harness::Harness;
use features::Requirements;
pub(crate) use values::Expected;

/// Starts the line of a script that has its command.
const HOW_TO_RUN: &str = "# Run it with: ";

/// A test that passes on a correct device, and fails on one that gives the `wrong` output. A crash
/// or a hang has no wrong output. The error says why AmberScript cannot express the test.
pub(crate) fn script(
    module: &Module,
    scene: &Scene,
    expected: Option<Expected>,
    wrong: Option<&Output>,
) -> Result<String> {
    ensure!(!scene.needs_buffer_addresses(), "it needs buffer addresses");
    let harness = Harness::new(module, scene)?;
    let scene = &harness.scene;
    let requirements = Requirements::of(module, &harness.demands, pipeline::stage(scene))?;
    let values = expected.map(|expected| expected.values(scene, wrong)).unwrap_or_default();
    let resources = resources::declare(scene, values)?;
    let expectations = Vec::from_iter(resources.iter().map(expectations::of));

    // Without -d, Amber does not start unless the validation layer is installed.
    let version = if requirements.needs_vulkan_1_3 { "1.3" } else { "1.2" };
    let validation = if requirements.fails_validation { " --disable-spirv-val" } else { "" };
    let mut text = format!("#!amber\n{HOW_TO_RUN}amber -d -v {version}{validation} FILE\n");
    if let Some(wrong) = wrong {
        let mut values = resources.iter().flat_map(|resource| &resource.values);
        let first = values.find(|value| value.is_wrong());
        ensure!(first.is_some(), "a correct device may give the wrong value on its own");
        let is_caught = expectations.iter().any(|it| it.catch_the_driver);
        ensure!(is_caught, "no EXPECT can tell the wrong value from a right one");
        if let Some((place, complaint)) = first.and_then(|it| Some((it.place, it.complaint()?))) {
            writeln!(text, "# At {}: {complaint}.", wrong.name(place))?;
        }
    }
    requirements.lines.iter().try_for_each(|line| writeln!(text, "{line}"))?;
    text += &pipeline::shaders(&harness)?;
    text.extend(resources.iter().map(|resource| resource.command()));
    text += &pipeline::pipeline_and_run(&harness)?;
    for expectations in expectations.iter().filter(|it| !it.text.is_empty()) {
        write!(text, "\n{}", expectations.text)?;
    }
    Ok(text)
}

/// The command that runs a script of ours from the file `name`, such as `amber -d -v 1.2 a.amber`.
pub(crate) fn command(script: &str, name: &str) -> Option<String> {
    let start = script.lines().nth(1)?.strip_prefix(HOW_TO_RUN)?.strip_suffix("FILE")?;
    Some(format!("{start}{name}"))
}

#[cfg(test)]
mod tests;
