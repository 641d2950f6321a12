//! Making a module from assembly or GLSL, with the user's own `spirv-as` and glslang.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};

use super::validator::{BlockLayout, Rules, Validator};
use super::{files, interrupt, process};
use crate::Shader;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const VULKAN_VERSIONS: [&str; 4] = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"];
/// For shaders that were written for OpenGL, as GraphicsFuzz's are. Others compile as without them.
const RELAXED_RULES: [&str; 3] = ["-R", "--auto-map-bindings", "--auto-map-locations"];
const LINES_OF_AN_ERROR: usize = 8;

pub(crate) fn assemble(text: &str) -> Result<Vec<u8>> {
    let mut command = Command::new(find(&["spirv-as"], "spirv-tools")?);
    // The ids in sequences, facts and messages are then those of the text.
    command.args(["--preserve-numeric-ids", "-"]);
    let text = files::with_plain_spacing(text);
    match stated_environment(&text) {
        Some(environment) => translate(command.arg("--target-env").arg(environment), &text),
        None => translate(&mut command, &text).map(at_oldest_valid_version),
    }
}

/// From `; Version: 1.3`, as `spirv-dis` writes, or from a comment that quotes the command.
fn stated_environment(text: &str) -> Option<String> {
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.map_while(|line| line.strip_prefix(';')).find_map(|comment| {
        let words = Vec::from_iter(comment.split_whitespace());
        let is_name = |word: &&str| word.contains(|c: char| c.is_ascii_digit());
        match words[..] {
            ["Version:", version] if version.starts_with("1.") => Some(format!("spv{version}")),
            _ => {
                let mut from_flag = words.into_iter().skip_while(|word| *word != "--target-env");
                from_flag.nth(1).filter(is_name).map(str::to_owned)
            }
        }
    })
}

/// The assembler takes its newest version, at which most older modules are invalid.
fn at_oldest_valid_version(module: Vec<u8>) -> Vec<u8> {
    let validator = Validator::on_path();
    let is_valid =
        |module: &Vec<u8>| Shader::load(module).is_ok() && passes(validator.as_ref(), module);
    let at_minor = |minor: u8| Some([module.get(..5)?, &[minor], module.get(6..)?].concat());
    (0..=6).filter_map(at_minor).find(is_valid).unwrap_or(module)
}

/// Whether a module is valid at its version, in any layout. With no validator, nothing objects.
fn passes(validator: Option<&Validator>, module: &[u8]) -> bool {
    let rules = Rules { for_vulkan: false, layout: BlockLayout::LAXEST, ..Rules::VULKAN };
    validator.is_none_or(|it| matches!(it.under(rules, module).objection(module), Ok(None)))
}

/// For the oldest Vulkan that has the features which the shader uses. Only glslang knows which that is,
/// and another choice would give a stored sequence another module to replay on.
pub(super) fn compile(text: &str, stage: &str, path: &Path) -> Result<Vec<u8>> {
    let program = find(&["glslang", "glslangValidator"], "glslang-tools")?;
    let path = std::path::absolute(path)?;
    let is_too_old = |line: &str| line.split_whitespace().eq(["#version", "300", "es"]);
    let compile_for = |vulkan: &str| {
        let mut command = Command::new(&program);
        command.args(["-V", "--stdin", "-S", stage, "--target-env", vulkan]).args(RELAXED_RULES);
        if text.lines().any(is_too_old) {
            command.args(["--glsl-version", "310es"]);
        }
        // `#include` looks there.
        translate(command.current_dir(path.parent().unwrap_or(&path)), text)
    };
    // glslang refuses some features that are too new, and writes an invalid module for others.
    let validator = Validator::on_path();
    let (mut oldest_invalid, mut refusal) = (None, None);
    for vulkan in VULKAN_VERSIONS {
        match compile_for(vulkan) {
            Ok(module) if passes(validator.as_ref(), &module) => return Ok(module),
            Ok(module) => _ = oldest_invalid.get_or_insert(module),
            Err(error) => {
                let asks_for_newer = error.to_string().contains("SPIR-V");
                refusal = Some(error);
                if !asks_for_newer {
                    break;
                }
            }
        }
    }
    oldest_invalid.ok_or_else(|| refusal.unwrap_or_else(|| anyhow!("glslang wrote no module")))
}

fn find(names: &[&str], package: &str) -> Result<PathBuf> {
    let found = names.iter().find_map(|name| which::which(name).ok());
    let found = found.with_context(|| {
        format!("there is no {} on PATH; Debian's package is {package}", names.join(" or "))
    })?;
    Ok(std::path::absolute(found)?)
}

/// The text goes through standard input, as neither tool reads UTF-16.
fn translate(command: &mut Command, text: &str) -> Result<Vec<u8>> {
    let (folder, _removal) = interrupt::temporary_folder()?;
    let output = folder.join("module.spv");
    let program = Path::new(command.get_program()).display().to_string();
    command.arg("-o").arg(&output);
    let finished = process::supervise(command, Some(text.as_bytes()), Some(TIME_LIMIT))
        .with_context(|| format!("cannot run '{program}'"))?;
    if finished.succeeded() {
        return files::read(&output);
    }
    let said = finished.output().replace("stdin:", "line ");
    let lines = said.lines().map(str::trim).filter(|line| !["", "stdin"].contains(line));
    Err(match Vec::from_iter(lines.take(LINES_OF_AN_ERROR)).join("\n") {
        lines if lines.is_empty() => anyhow!("{program} failed ({})", finished.ending),
        lines => anyhow!("{program} says: {lines}"),
    })
}
