//! A target that is a command: `{}` stands for the module, and `{out}` for the one that it writes.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};

use super::pipeline::PassSyntax;
use super::target::shell_line;
use crate::ir::{ExecutionModel, Module};
use crate::system::files;
use crate::system::interrupt;
use crate::system::process::{self, Finished};

pub(super) const INPUT: &str = "{}";
pub(super) const OUTPUT: &str = "{out}";
/// Of the module under test: its stage as glslang names it, and its version.
const STAGE: &str = "{stage}";
const VERSION: &str = "{spirv}";
pub(crate) const INPUT_FILE: &str = "variant.spv";
pub(crate) const OUTPUT_FILE: &str = "out.spv";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Compiler {
    program: String,
    args: Vec<String>,
    passes: Option<PassSyntax>,
    #[serde(default)]
    wiring: Wiring,
}

/// How a command stands in a route.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Wiring {
    pub name: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The extensions of `{}` and `{out}`, where they are no SPIR-V.
    pub reads: Option<String>,
    pub writes: Option<String>,
}

pub(crate) struct Compiled {
    pub finished: Finished,
    /// What it left at `{out}`.
    pub output: Option<Vec<u8>>,
}

impl Compiler {
    pub(crate) fn new(words: &[String]) -> Result<Self> {
        let (program, args) = words.split_first().context("the command is empty")?;
        ensure!(
            args.iter().any(|arg| arg.contains(INPUT)),
            "the command needs an argument {INPUT}, which stands for the module; no shell splits it"
        );
        let passes = PassSyntax::of_program(program);
        Ok(Self {
            program: program.clone(),
            args: args.to_vec(),
            passes,
            wiring: Wiring::default(),
        })
    }

    pub(super) fn wired(self, wiring: Wiring) -> Self {
        Self { wiring, ..self }
    }

    pub(super) fn wiring(&self) -> &Wiring {
        &self.wiring
    }

    /// With `{stage}` and `{spirv}` filled in.
    pub(super) fn fitted_to(&self, module: &[u8]) -> Self {
        let is_wanted = self.args.iter().any(|arg| arg.contains(STAGE) || arg.contains(VERSION));
        let Some(Ok(module)) = is_wanted.then(|| Module::from_bytes(module)) else {
            return self.clone();
        };
        let stage = module.entry_points().first().and_then(|entry| entry.model);
        let (stage, version) = (stage.map_or("comp", stage_name), module.version().to_string());
        let fill_in = |arg: &String| arg.replace(STAGE, stage).replace(VERSION, &version);
        self.with_arguments(self.args.iter().map(fill_in).collect())
    }

    pub(super) fn check_exists(&self) -> Result<()> {
        let program = &self.program;
        which::which(program)
            .map(drop)
            .with_context(|| format!("cannot run '{}'", program.escape_debug()))
    }

    pub(super) fn with_arguments(&self, args: Vec<String>) -> Self {
        Self { args, ..self.clone() }
    }

    pub(super) fn pass_syntax(&self) -> Option<&PassSyntax> {
        self.passes.as_ref()
    }

    pub(crate) fn writes_module(&self) -> bool {
        self.has_output() && self.wiring.writes.is_none()
    }

    pub(super) fn has_output(&self) -> bool {
        self.args.iter().any(|arg| arg.contains(OUTPUT))
    }

    pub(crate) fn run(&self, module: &[u8], time_limit: Duration) -> Result<Compiled> {
        self.run_under(&[], module, time_limit)
    }

    /// Runs it as the last words of another command.
    pub(super) fn run_under(
        &self,
        wrapper: &[&str],
        module: &[u8],
        time_limit: Duration,
    ) -> Result<Compiled> {
        let (folder, _removal) = interrupt::temporary_folder()?;
        let path = |name, extension: &Option<String>| {
            folder.join(name).with_extension(extension.as_deref().unwrap_or("spv"))
        };
        let input = path(INPUT_FILE, &self.wiring.reads);
        let output = path(OUTPUT_FILE, &self.wiring.writes);
        fs::write(&input, module).with_context(|| format!("cannot write '{}'", input.display()))?;

        let prefix = format!("{}/", folder.display());
        let programs = [wrapper, &[&self.program]].concat();
        let mut command = Command::new(programs[0]);
        command
            .args(&programs[1..])
            .args(self.args.iter().map(|arg| fill_in(arg, &input, &output)));
        command.envs(&self.wiring.env);
        let mut finished = process::run(&mut command, Some(time_limit))?;
        for stream in [&mut finished.stdout, &mut finished.stderr] {
            *stream = stream.replace(&prefix, "");
        }
        if !finished.succeeded() {
            // A full disk is not the compiler's fault.
            let probe = fs::write(folder.join("probe"), module);
            probe.with_context(|| format!("cannot write in '{}'", folder.display()))?;
        }
        let output = files::read(&output).ok();
        Ok(Compiled { finished, output })
    }

    /// As it was given.
    pub(crate) fn words(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.program).chain(&self.args)
    }

    /// The command to run in another folder, from where relative paths would lead nowhere.
    pub(super) fn anchored_words(&self) -> Vec<String> {
        let anchored = |(position, word): (usize, &String)| {
            let is_path = Path::new(word).is_file() && (position > 0 || word.contains('/'));
            match std::path::absolute(word) {
                Ok(path) if is_path => path.display().to_string(),
                _ => word.clone(),
            }
        };
        self.environment_words().into_iter().chain(self.words().enumerate().map(anchored)).collect()
    }

    /// What stands before the program in a shell.
    pub(super) fn environment_words(&self) -> Vec<String> {
        let settings = self.wiring.env.iter().map(|(name, value)| format!("{name}={value}"));
        (!self.wiring.env.is_empty())
            .then(|| "env".to_owned())
            .into_iter()
            .chain(settings)
            .collect()
    }

    pub(super) fn version_line(&self) -> String {
        let version = self.version().unwrap_or_else(|| "no answer".to_owned());
        format!("{} --version: {version}", shell_line([&self.program]))
    }

    /// The executable, and any file among the arguments, which may be a script that it runs.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.args.iter().map(PathBuf::from).filter(|path| path.is_file());
        which::which(&self.program).into_iter().chain(named)
    }

    /// The first line of its answer to `--version`, if it has one.
    pub(crate) fn version(&self) -> Option<String> {
        // A wrapper script may take the flag for a file, so it gets a folder that does not matter.
        let folder = tempfile::tempdir().ok()?;
        let program = std::path::absolute(which::which(&self.program).ok()?).ok()?;
        let mut command = Command::new(program);
        command.arg("--version").current_dir(&folder).envs(&self.wiring.env);
        let finished = process::run(&mut command, Some(Duration::from_secs(2))).ok()?;
        finished.output().lines().next().filter(|_| finished.succeeded()).map(str::to_owned)
    }
}

/// The folder's name need not be UTF-8.
fn fill_in(arg: &str, input: &Path, output: &Path) -> OsString {
    let around_outputs = |text: &str| {
        let parts = Vec::from_iter(text.split(OUTPUT).map(OsString::from));
        parts.join(output.as_os_str())
    };
    Vec::from_iter(arg.split(INPUT).map(around_outputs)).join(input.as_os_str())
}

fn stage_name(model: ExecutionModel) -> &'static str {
    use ExecutionModel::*;
    match model {
        Vertex => "vert",
        TessellationControl => "tesc",
        TessellationEvaluation => "tese",
        Geometry => "geom",
        Fragment => "frag",
        GLCompute | Kernel => "comp",
        TaskNV | TaskEXT => "task",
        MeshNV | MeshEXT => "mesh",
        RayGenerationKHR => "rgen",
        IntersectionKHR => "rint",
        AnyHitKHR => "rahit",
        ClosestHitKHR => "rchit",
        MissKHR => "rmiss",
        CallableKHR => "rcall",
    }
}
