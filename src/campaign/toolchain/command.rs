//! A stage that is a command: `{}` stands for the file to read, and `{out}` for the one to write.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{MAIN_SEPARATOR, Path, PathBuf, is_separator};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde::{Deserialize, Serialize};
use spirv::{ExecutionMode, FunctionControl};

use crate::ir::{Builder, ExecutionModel, Module, Op, Version};
use crate::system::process::{self, Finished};
use crate::system::text::{Secrets, shell_word};
use crate::system::validator::Rules;
use crate::system::{files, interrupt};

pub(super) const INPUT: &str = "{}";
pub(super) const OUTPUT: &str = "{out}";
/// This word stands for a set of flags.
pub(super) const FLAGS: &str = "{flags}";
/// These stand for the module's stage as glslang, Slang and DXC name it, and the next for its version.
const STAGES: [&str; 3] = ["{stage}", "{long-stage}", "{profile}"];
const VERSION: &str = "{spirv}";
const UBSAN_OPTIONS: &str = "UBSAN_OPTIONS";
pub(crate) const INPUT_FILE: &str = "variant.spv";
pub(super) const OUTPUT_FILE: &str = "out.spv";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Command {
    pub program: String,
    pub args: Vec<String>,
    /// Findings name the stage by this.
    pub name: Option<String>,
    pub env: BTreeMap<String, String>,
    /// The extensions of `{}` and `{out}`, where they are no SPIR-V.
    pub reads: Option<String>,
    pub writes: Option<String>,
    /// Whether the module that it writes is handed on with no check.
    pub is_unchecked: bool,
    /// Whether that module may compute something else, so that only the validator sees it.
    pub changes_results: bool,
    /// It is not under test, so its own failures are no findings.
    pub is_helper: bool,
    /// It defines its language, so a text that it rejects is wrong.
    pub is_reference: bool,
    /// Another compiler of the text that it reads.
    pub second_opinion: Option<Box<Command>>,
    pub passes: Option<PassSyntax>,
    /// With one of these among its arguments, it must make a module legal that is not.
    pub legalizing: Vec<String>,
    /// With one of these, its output need not be legal yet.
    pub not_legalizing: Vec<String>,
    /// Parts of the messages with which it refuses what it is not meant to take.
    pub limits: Vec<String>,
}

/// How a compiler is told to run single passes. This is the table `passes` of a target file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct PassSyntax {
    /// What stands before a pass's name to make it a flag.
    pub prefix: String,
    /// With one more flag, these arguments make the compiler name each pass of that flag. Without
    /// them, each argument that has the prefix is a pass.
    #[serde(default)]
    pub listing: Vec<String>,
    /// What stands before each name in the listing, on a line of either stream.
    #[serde(default)]
    pub announcement: String,
    /// The passes that fold operations. They share that code, and so its bugs.
    #[serde(default)]
    pub folding: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Compiled {
    pub finished: Finished,
    /// What it left at `{out}`.
    pub output: Option<Vec<u8>>,
}

impl Command {
    pub(crate) fn new(words: &[String]) -> Result<Self> {
        let (program, args) = words.split_first().context("the command is empty")?;
        ensure!(
            args.iter().any(|arg| arg.contains(INPUT)),
            "the command needs an argument {INPUT}, which stands for the module; no shell splits it"
        );
        Ok(Self { program: program.clone(), args: args.to_vec(), ..Self::default() })
    }

    pub(super) fn with_arguments(&self, args: Vec<String>) -> Self {
        Self { args, ..self.clone() }
    }

    /// Fills in the module's stage and version.
    pub(crate) fn fitted_to(&self, module: &[u8]) -> Self {
        let marks = || STAGES.into_iter().chain([VERSION]);
        let is_wanted = self.args.iter().any(|arg| marks().any(|mark| arg.contains(mark)));
        let Some(Ok(module)) = is_wanted.then(|| Module::from_bytes(module)) else {
            return self.clone();
        };
        let stage = module.entry_points().first().and_then(|entry| entry.model);
        let (names, version) =
            (stage_names(stage.unwrap_or(ExecutionModel::GLCompute)), module.version().to_string());
        let fill_in = |arg: &String| {
            let values = marks().zip(names.into_iter().chain([version.as_str()]));
            values.fold(arg.clone(), |arg, (mark, value)| arg.replace(mark, value))
        };
        self.with_arguments(self.args.iter().map(fill_in).collect())
    }

    pub(super) fn check_exists(&self) -> Result<()> {
        let found = which::which(&self.program);
        found.map(drop).with_context(|| format!("cannot run '{}'", self.program.escape_debug()))
    }

    pub(super) fn has_output(&self) -> bool {
        self.args.iter().any(|arg| arg.contains(OUTPUT))
    }

    pub(crate) fn writes_module(&self) -> bool {
        self.has_output() && self.writes.is_none()
    }

    /// Whether the validator sees what it writes.
    pub(super) fn is_judged(&self) -> bool {
        self.writes_module() && !self.is_unchecked
    }

    pub(super) fn legalizes(&self) -> bool {
        self.args.iter().any(|arg| self.legalizing.contains(arg))
    }

    /// The rules for its output, given those that the input meets.
    pub(crate) fn rules_for_output(&self, rules: Rules) -> Rules {
        let may_be_illegal = self.args.iter().any(|arg| self.not_legalizing.contains(arg));
        Rules { is_before_legalization: rules.is_before_legalization || may_be_illegal, ..rules }
    }

    /// Runs it, as the last words of the `wrapper` if that has any.
    pub(crate) fn run(
        &self,
        wrapper: &[&str],
        module: &[u8],
        (time_limit, memory_limit_mib): (Duration, u64),
    ) -> Result<Compiled> {
        let (folder, _removal) = interrupt::temporary_folder()?;
        let path = |name, extension: &Option<String>| {
            folder.join(name).with_extension(extension.as_deref().unwrap_or("spv"))
        };
        let (input, output) = (path(INPUT_FILE, &self.reads), path(OUTPUT_FILE, &self.writes));
        let no_room = || format!("cannot write in '{}'", folder.display());
        fs::write(&input, module).with_context(no_room)?;

        let programs = [wrapper, &[&self.program]].concat();
        let mut command = std::process::Command::new(programs[0]);
        let args = self.args.iter().map(|arg| fill_in(arg, &input, &output));
        command.args(&programs[1..]).args(args).envs(&self.env);
        command.env(UBSAN_OPTIONS, self.ubsan_options());
        let mut finished =
            process::run_within(&mut command, Some(time_limit), Some(memory_limit_mib))?;
        let (prefix, secrets) =
            (format!("{}{MAIN_SEPARATOR}", folder.display()), Secrets::among(&self.env));
        for stream in [&mut finished.stdout, &mut finished.stderr] {
            *stream = secrets.hide(&stream.replace(&prefix, ""));
        }
        // On a full disk a compiler fails, or leaves a part of its output, through no fault of its own.
        fs::write(folder.join(".probe"), module).with_context(no_room)?;
        // To read a named pipe or a device would never end.
        let output = if output.is_file() { files::read(&output).ok() } else { None };
        Ok(Compiled { finished, output })
    }

    /// UndefinedBehaviorSanitizer goes on after a report by default, and the command would then pass.
    /// The user's own options come later, and so overrule this one.
    fn ubsan_options(&self) -> String {
        let own =
            self.env.get(UBSAN_OPTIONS).cloned().or_else(|| std::env::var(UBSAN_OPTIONS).ok());
        format!("halt_on_error=1:{}", own.unwrap_or_default())
    }

    pub(super) fn words(&self) -> Vec<String> {
        std::iter::once(&self.program).chain(&self.args).cloned().collect()
    }

    /// The words to run in another folder, from where relative paths would lead nowhere.
    pub(super) fn anchored_words(&self) -> Vec<String> {
        let anchored = |(position, word): (usize, String)| {
            let is_path =
                Path::new(&word).is_file() && (position > 0 || word.contains(is_separator));
            match std::path::absolute(&word) {
                Ok(path) if is_path => path.display().to_string(),
                _ => word,
            }
        };
        self.words().into_iter().enumerate().map(anchored).collect()
    }

    /// The executable, and any file among the arguments, which may be a script that it runs.
    pub(super) fn files(&self) -> impl Iterator<Item = PathBuf> {
        let named = self.args.iter().map(PathBuf::from).filter(|path| path.is_file());
        which::which(&self.program).into_iter().chain(named)
    }

    pub(super) fn version_line(&self) -> String {
        let version = self.version().unwrap_or_else(|| "no answer".to_owned());
        format!("{} --version: {version}", shell_word(&self.program))
    }

    fn version(&self) -> Option<String> {
        // A wrapper script may take the flag for a file, so it gets a folder that does not matter.
        let folder = tempfile::tempdir().ok()?;
        let program = std::path::absolute(which::which(&self.program).ok()?).ok()?;
        let mut command = std::process::Command::new(program);
        command.arg("--version").current_dir(&folder).envs(&self.env);
        let finished = process::run(&mut command, Some(Duration::from_secs(2))).ok()?;
        if !finished.succeeded() {
            return None;
        }
        finished.output().lines().next().map(str::to_owned)
    }
}

/// A compiler that fails even on this says nothing by failing on another module.
pub(crate) fn empty_shader() -> Vec<u8> {
    let mut code = Builder::shader(Version::V1_0);
    let void = code.void_type();
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    code.emit(Op::Return, &[]);
    code.entry_point(ExecutionModel::GLCompute, main, "main");
    code.execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1]);
    code.finish().to_bytes()
}

/// The folder's name need not be UTF-8.
fn fill_in(arg: &str, input: &Path, output: &Path) -> OsString {
    let around_outputs = |text: &str| {
        let parts = Vec::from_iter(text.split(OUTPUT).map(OsString::from));
        parts.join(output.as_os_str())
    };
    Vec::from_iter(arg.split(INPUT).map(around_outputs)).join(input.as_os_str())
}

fn stage_names(model: ExecutionModel) -> [&'static str; STAGES.len()] {
    use ExecutionModel::*;
    match model {
        Vertex => ["vert", "vertex", "vs"],
        TessellationControl => ["tesc", "hull", "hs"],
        TessellationEvaluation => ["tese", "domain", "ds"],
        Geometry => ["geom", "geometry", "gs"],
        Fragment => ["frag", "fragment", "ps"],
        GLCompute | Kernel => ["comp", "compute", "cs"],
        TaskNV | TaskEXT => ["task", "amplification", "as"],
        MeshNV | MeshEXT => ["mesh", "mesh", "ms"],
        RayGenerationKHR => ["rgen", "raygeneration", "lib"],
        IntersectionKHR => ["rint", "intersection", "lib"],
        AnyHitKHR => ["rahit", "anyhit", "lib"],
        ClosestHitKHR => ["rchit", "closesthit", "lib"],
        MissKHR => ["rmiss", "miss", "lib"],
        CallableKHR => ["rcall", "callable", "lib"],
    }
}
