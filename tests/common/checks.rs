//! The properties that every variant must have. The tests check a sample; the soak checks many.

use std::fs;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context as _, Result, bail, ensure};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng as _, SeedableRng as _};
use serde_json::Value;
use sha2::{Digest as _, Sha256};
use spirv::Op;
use spirv_fuzz::proto::Transformation;
use spirv_fuzz::{
    FuzzOptions, Fuzzer, Interpretation, Outcome, Replay, ReplayOptions, Shader, Strategy, Variant,
    interpret, replay,
};

use super::environments;

pub struct Input {
    pub path: PathBuf,
    pub shader: Shader,
    /// The SPIR-V version is 1 point this.
    pub minor_version: u8,
    /// `None` if it is undefined, or the interpreter cannot run it.
    meaning: OnceLock<Option<Interpretation>>,
}

/// The modules in a folder, with their facts, in order of name; or the one module at `path`.
pub fn inputs(path: &Path) -> Result<Vec<Input>> {
    let mut paths = vec![path.to_owned()];
    if path.is_dir() {
        paths = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        paths.retain(|path| path.extension().is_some_and(|extension| extension == "spv"));
        paths.sort();
    }
    paths
        .into_iter()
        .map(|path| Input::load(&path).with_context(|| path.display().to_string()))
        .collect()
}

/// One module of the corpus, or all of them for an empty name.
pub fn corpus(name: &str) -> Vec<Input> {
    inputs(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_corpus").join(name)).unwrap()
}

/// The SHA-256, in hexadecimal.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u32) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed.into()))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit.max(1)
    }
}

pub fn kind_of(step: &Transformation) -> String {
    // The name comes first in the debug form, so a full buffer may cut the rest short.
    let mut start = [0; 64];
    _ = write!(&mut start[..], "{:?}", step.transformation);
    String::from_utf8_lossy(&start).split('(').nth(1).unwrap_or_default().to_owned()
}

/// Each opcode with the words that follow it.
pub fn instructions(module: &[u8]) -> Vec<(Op, Vec<u32>)> {
    let words = module.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    let (mut words, mut found) = (words.skip(5), Vec::new());
    while let Some(first) = words.next() {
        let rest = words.by_ref().take((first >> 16) as usize - 1);
        found.push((Op::from_u32(first & 0xffff).unwrap(), rest.collect()));
    }
    found
}

pub fn opcodes(module: &[u8]) -> Vec<Op> {
    instructions(module).into_iter().map(|(op, _)| op).collect()
}

pub fn count(module: &[u8], op: Op) -> usize {
    opcodes(module).into_iter().filter(|&found| found == op).count()
}

/// Runs `spirv-val` for the oldest Vulkan that takes the module's own version.
pub fn check_valid(module: &[u8]) -> Result<()> {
    check_valid_at(module, module[5])
}

fn check_valid_at(module: &[u8], minor_version: u8) -> Result<()> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, module)?;
    let environment = environments::VULKAN_ENVIRONMENTS[usize::from(minor_version)];
    let mut validator = Command::new("spirv-val");
    let output = validator
        .args(["--target-env", environment])
        .arg(file.path())
        .output()
        .context("spirv-val")?;
    ensure!(output.status.success(), "spirv-val: {:.600}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

impl Input {
    fn load(path: &Path) -> Result<Self> {
        let bytes = fs::read(path)?;
        let mut shader = Shader::load(&bytes)?;
        ensure!(
            shader.to_bytes() == bytes,
            "it does not save to the bytes that it was loaded from"
        );
        if let Ok(facts) = fs::read(path.with_extension("facts")) {
            let warnings = shader.add_facts(&serde_json::from_slice(&facts)?);
            ensure!(warnings.is_empty(), "{warnings:?}");
        }
        Ok(Self {
            path: path.to_owned(),
            shader,
            minor_version: bytes[5],
            meaning: OnceLock::new(),
        })
    }

    /// A fuzzer whose strategy and swarm setting vary with the seed.
    pub fn varied_fuzzer(&self, seed: u32, mut options: FuzzOptions) -> Result<Fuzzer> {
        options.strategy =
            [Strategy::Looped, Strategy::Random, Strategy::Simple][seed as usize % 3];
        options.all_passes = seed.is_multiple_of(7);
        options.dressing = seed % 5 < 2;
        Fuzzer::new(&self.shader, options)
    }

    pub fn replay(&self, steps: &[Transformation]) -> Result<Replay> {
        replay(&self.shader, steps, &ReplayOptions::default())
    }

    /// Runs `spirv-val` for the oldest Vulkan that takes this module's version.
    pub fn check_valid(&self, module: &[u8]) -> Result<()> {
        check_valid_at(module, self.minor_version)
    }

    /// The variant is valid, and its sequence gives it again with no skip and no hazard.
    pub fn check_variant(&self, variant: &Variant) -> Result<()> {
        let again = self.replay(&variant.sequence.transformation)?;
        let odd = again.outcomes.iter().position(|&outcome| outcome != Outcome::Applied);
        ensure!(odd.is_none(), "step {odd:?} is skipped or hazardous on replay");
        ensure!(again.variant.module == variant.module, "it replays to another module");
        self.check_valid(&variant.module)
    }

    /// A variant of a defined original is defined, and has its results. Returns whether the original
    /// is such a one.
    pub fn check_meaning(&self, variant: &[u8]) -> Result<bool> {
        let defined = || interpret(&self.shader).ok().filter(|it| it.undefined().is_none());
        let Some(expected) = self.meaning.get_or_init(defined) else { return Ok(false) };
        match expected.difference(&Shader::load(variant)?).context("it cannot be interpreted")? {
            Some(difference) => bail!("on the interpreter, {difference}"),
            None => Ok(true),
        }
    }

    /// Replays a random subsequence, which must give a valid module that its own sequence gives again.
    pub fn check_subsequence(&self, variant: &Variant, dice: &mut Dice) -> Result<Replay> {
        let dropped_per_mille = [3, 20, 100, 400][dice.below(4)];
        let mut steps = variant.sequence.transformation.clone();
        steps.retain(|_| dice.below(1000) >= dropped_per_mille);
        let thinned = self.replay(&steps)?;
        let again = self.replay(&thinned.variant.sequence.transformation)?;
        ensure!(
            again.variant.module == thinned.variant.module,
            "the written sequence replays to another module"
        );
        self.check_valid(&thinned.variant.module)?;
        Ok(thinned)
    }

    /// Alters a field in a share of the steps. Each must be refused or leave the module valid.
    pub fn check_altered(&self, variant: &Variant, dice: &mut Dice) -> Result<()> {
        let mut steps = Vec::new();
        let mut carries_code = false;
        for step in &variant.sequence.transformation {
            let holds_code = matches!(
                kind_of(step).as_str(),
                "AddFunction" | "AddComputedConstant" | "AddSpecConstantOp"
            );
            // The altered step comes first, so that it meets the state that the original was made for.
            if dice.below(8) == 0 && (!holds_code || dice.below(4) == 0) {
                let mut json = serde_json::to_value(step)?;
                alter(&mut json, dice);
                steps.push(serde_json::from_value(json)?);
                carries_code |= holds_code;
            }
            steps.push(step.clone());
        }
        // Replay runs the built-in verifier, which is all that arbitrary instructions must pass.
        let module = self.replay(&steps)?.variant.module;
        if carries_code { Ok(()) } else { self.check_valid(&module) }
    }
}

/// Changes one number, flag or list somewhere inside a message.
fn alter(json: &mut Value, dice: &mut Dice) {
    match json {
        Value::Object(fields) => {
            let chosen = dice.below(fields.len());
            fields.values_mut().nth(chosen).into_iter().for_each(|field| alter(field, dice));
        }
        Value::Array(items) if !items.is_empty() => {
            let chosen = dice.below(items.len());
            match dice.below(6) {
                0 => _ = items.remove(chosen),
                1 => items.push(items[chosen].clone()),
                _ => alter(&mut items[chosen], dice),
            }
        }
        Value::Number(number) => {
            let old = number.as_u64().unwrap_or(0) as usize;
            let choices = [
                0,
                old + 1,
                old.saturating_sub(1 + dice.below(8)),
                dice.below(old),
                dice.below(64),
                u32::MAX as usize,
            ];
            *json = (choices[dice.below(choices.len())] as u32).into();
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(name) => *name = "COPY_OBJECT".into(),
        _ => {}
    }
}
