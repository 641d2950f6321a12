//! The shell commands that show a failure to someone else.

use std::fmt::Write as _;
use std::path::Path;

use anyhow::{Context as _, Result};

use super::passage::NOTHING_WRITTEN;
use super::{Failure, Target, Witness};
use crate::campaign::compiler::{Compiler, INPUT, OUTPUT, OUTPUT_FILE};
use crate::campaign::signature::regex;
use crate::scene::{Settings, Tolerance};
use crate::system::memory;
use crate::system::process::Ending;
use crate::system::validator::Validator;

/// Beside `{}` and `{out}`: the module whose results are right.
const REFERENCE: &str = "{reference}";
/// Before the name of a file that one command hands to the next.
const WORK: &str = "{work}";
pub(super) const COMPILE_ONLY: &str = "--compile-only";
const OWN_PROGRAM: &str = "spirv-fuzz";
/// What `timeout` exits with when the time is up.
const TIMED_OUT: i32 = 124;
/// What `run` and `compare` exit with on a failure.
const FINDING: i32 = 2;

/// Of files in a finding's folder.
#[derive(Clone, Copy)]
pub(crate) struct FileNames<'a> {
    pub tested: &'a str,
    /// The original, if the tested module is held to that and not to itself.
    pub reference: Option<&'a str>,
}

impl Target {
    /// A command that shows the failure when run in the finding's folder.
    pub(crate) fn reproduction(
        &self,
        failure: &Failure,
        names: FileNames,
        module: &[u8],
        is_for_vulkan: bool,
    ) -> String {
        let fill_in = |word: &String| {
            let word = word.replace(REFERENCE, names.reference.unwrap_or(names.tested));
            word.replace(INPUT, names.tested).replace(OUTPUT, OUTPUT_FILE).replace(WORK, "")
        };
        let line = |words: &Vec<String>| shell_line(&Vec::from_iter(words.iter().map(fill_in)));
        let commands = self.command_lines(failure, names, module, is_for_vulkan);
        Vec::from_iter(commands.iter().map(line)).join(" && ")
    }

    /// A script that exits with 0 if the failure comes within so many tries.
    pub(crate) fn test_script(
        &self,
        failure: &Failure,
        names: FileNames,
        (module, is_for_vulkan): (&[u8], bool),
        tries: u32,
    ) -> Result<String> {
        let signature = &failure.signature;
        let mut commands = self.command_lines(failure, names, module, is_for_vulkan);
        let mut script = "#!/bin/sh\n# Exits with 0 while the bug is there. An argument names another module to test.\n".to_owned();
        writeln!(script, "here=$(dirname \"$0\")\nmodule=${{1:-$here/{}}}", names.tested)?;
        let uses_us = commands.iter().any(|words| words[0] == OWN_PROGRAM);
        if uses_us && let Some(folder) = own_folder_unless_on_path() {
            writeln!(script, "PATH=$PATH:{}", shell_line([&folder]))?;
        }
        if let Some(compiler) = self.compiler() {
            let position = compiler.environment_words().len();
            let program = std::mem::replace(&mut commands[0][position], "{compiler}".to_owned());
            let program = shell_line([&program]);
            writeln!(script, "[ -n \"$COMPILER\" ] || COMPILER={program}")?;
        }
        script += "work=$(mktemp -d) || exit 1\ntrap 'rm -rf \"$work\"' EXIT\n\nfails() {\n";
        script += "    rm -f \"$work\"/*\n";

        let lines = Vec::from_iter(commands.iter().map(|words| script_line(words, names)));
        let (last, earlier) = lines.split_last().expect("a target has a stage");
        for line in earlier {
            writeln!(script, "    {line} || return 1")?;
        }
        if signature.text == NOTHING_WRITTEN {
            let (_, output) = self.chain(failure, module);
            writeln!(script, "    [ ! -e {} ]", script_line(&[output], names))?;
        } else if failure.witness == Witness::Command(Ending::OutOfMemory) {
            writeln!(script, "    ! (ulimit -v {} && {last})", memory::limit_in_kib())?;
        } else {
            let (limit, status) = match failure.witness {
                Witness::Command(Ending::TimedOut) => {
                    (format!("timeout {} ", self.time_limit.as_secs_f64()), TIMED_OUT)
                }
                Witness::Command(Ending::Exited(status)) => (String::new(), status),
                Witness::Command(Ending::Signalled(signal)) => (String::new(), 128 + signal),
                Witness::Validator => (String::new(), 1),
                _ => (String::new(), FINDING),
            };
            writeln!(script, "    {limit}{last} >\"$work/log\" 2>&1")?;
            write!(script, "    status=$?\n    cat \"$work/log\"\n    [ $status = {status} ]")?;
            if let Some(quotation) = &failure.quotation {
                write!(script, " && grep -qF -e {} \"$work/log\"", quote(quotation))?;
            }
            script += "\n";
        }
        script += "}\n\n";
        Ok(match tries {
            1 => script + "fails\n",
            _ => {
                script
                    + &format!(
                        "# The failure comes only sometimes.\nfor try in $(seq {tries}); do fails && exit 0; done\nexit 1\n"
                    )
            }
        })
    }

    /// The commands that ran, each on the file that the last one wrote, and the file at the end.
    fn chain(&self, failure: &Failure, module: &[u8]) -> (Vec<Vec<String>>, String) {
        let compilers = Vec::from_iter(self.commands().take(failure.commands_run.max(1)));
        let last_writer = compilers.iter().rposition(|compiler| compiler.writes_module());
        let (mut commands, mut input) = (Vec::new(), INPUT.to_owned());
        for (index, compiler) in compilers.into_iter().enumerate() {
            let extension = compiler.wiring().writes.as_deref().unwrap_or("spv");
            let output = match last_writer == Some(index) {
                true => OUTPUT.to_owned(),
                false => format!("{WORK}stage{}.{extension}", index + 1),
            };
            let words = compiler.fitted_to(module).anchored_words();
            let wired =
                words.iter().map(|word| word.replace(OUTPUT, &output).replace(INPUT, &input));
            commands.push(wired.collect());
            if compiler.has_output() {
                input = output;
            }
        }
        (commands, input)
    }

    /// The stages up to the one that fails, with placeholders for the files.
    fn command_lines(
        &self,
        failure: &Failure,
        names: FileNames,
        module: &[u8],
        is_for_vulkan: bool,
    ) -> Vec<Vec<String>> {
        let (mut commands, tested) = self.chain(failure, module);
        let tested = tested.as_str();
        let ours = |words: &[&str], flags: Vec<String>| {
            [OWN_PROGRAM].iter().chain(words).map(|&word| word.to_owned()).chain(flags).collect()
        };
        let compare = ["compare", REFERENCE, tested];
        commands.extend(match failure.witness {
            Witness::Command(_) => None,
            Witness::Validator => Some(self.validator_command(tested, module, is_for_vulkan)),
            Witness::Interpreter => Some(ours(
                &[&compare[..], &["--device", "interpreter"]].concat(),
                self.scene_flags(),
            )),
            Witness::DriverAndInterpreter => Some(ours(
                &[&compare[..], &["--reference", "interpreter"]].concat(),
                self.running_flags(None),
            )),
            Witness::DriverCompiler => {
                Some(ours(&["run", tested, COMPILE_ONLY], self.running_flags(None)))
            }
            Witness::Driver if names.reference.is_none() && failure.computed.is_none() => {
                Some(ours(&["run", tested], self.running_flags(None)))
            }
            Witness::Driver => {
                let given = self.driver().and_then(|driver| driver.tolerance);
                let tolerance = given.or((!self.interprets).then_some(Tolerance::DEFAULT));
                Some(ours(&compare, self.running_flags(tolerance)))
            }
        });
        commands
    }

    fn validator_command(&self, tested: &str, module: &[u8], is_for_vulkan: bool) -> Vec<String> {
        let validator = self.validator_for(module, is_for_vulkan);
        let validator = validator.unwrap_or_else(|| Validator::new("spirv-val".into()));
        let mut words = vec![portable(&validator.program)];
        let environment = validator.target_env.map(|env| ["--target-env".to_owned(), env]);
        words.extend(environment.into_iter().flatten());
        words.extend(validator.flags);
        words.push(tested.to_owned());
        words
    }

    /// A command that runs the module `{}` on the driver, and starts no other process.
    pub(crate) fn driver_command(&self, failure: &Failure) -> Result<Compiler> {
        let program = std::env::current_exe().context("cannot find our own executable")?;
        let words = [&program.display().to_string(), "run", INPUT, "--skip-validation"];
        let mut words = [words.map(str::to_owned).into(), self.running_flags(None)].concat();
        words.extend((failure.witness == Witness::DriverCompiler).then(|| COMPILE_ONLY.to_owned()));
        Compiler::new(&words)
    }

    /// The flags that make `run` and `compare` use the driver as we do.
    pub(super) fn running_flags(&self, tolerance: Option<Tolerance>) -> Vec<String> {
        let driver = self.driver().map(|driver| driver.device().flags()).unwrap_or_default();
        let tolerance = given_flags([("--tolerance", tolerance.map(|value| value.to_string()))]);
        [driver, tolerance, self.scene_flags()].concat()
    }

    fn scene_flags(&self) -> Vec<String> {
        let (settings, defaults) = (&self.settings, Settings::default());
        let dimensions = |sizes: &[u32], default: &[u32]| {
            (sizes != default).then(|| Vec::from_iter(sizes.iter().map(u32::to_string)).join("x"))
        };
        let flags = [
            ("--entry-point", settings.entry_point.clone()),
            ("--workgroups", dimensions(&settings.workgroups, &defaults.workgroups)),
            ("--size", dimensions(&settings.size, &defaults.size)),
        ];
        let constants = (settings.specialization.iter())
            .map(|(id, value)| ("--spec-constant", Some(format!("{id}={value}"))));
        given_flags(flags.into_iter().chain(constants))
    }
}

fn given_flags(flags: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<String> {
    flags
        .into_iter()
        .filter_map(|(flag, value)| Some([flag.to_owned(), value?]))
        .flatten()
        .collect()
}

/// The bare name if that finds the same program, and otherwise a path that holds in any folder.
fn portable(program: &Path) -> String {
    let name = program.file_name().unwrap_or_default();
    let is_found_by_name =
        program == name || which::which(name).is_ok_and(|found| found == program);
    let anchored = std::path::absolute(program).unwrap_or_else(|_| program.to_owned());
    if is_found_by_name { name.display().to_string() } else { anchored.display().to_string() }
}

fn own_folder_unless_on_path() -> Option<String> {
    let own = std::env::current_exe().ok().filter(|_| which::which(OWN_PROGRAM).is_err())?;
    Some(own.parent()?.display().to_string())
}

/// A command whose placeholders have become the script's variables.
fn script_line(words: &[String], names: FileNames) -> String {
    let variable = |placeholder: &str| match (placeholder, names.reference) {
        ("{compiler}", _) => "\"$COMPILER\"".to_owned(),
        (WORK, _) => "\"$work\"/".to_owned(),
        (OUTPUT, _) => "\"$work/out.spv\"".to_owned(),
        (REFERENCE, Some(reference)) => format!("\"$here/{reference}\""),
        _ => "\"$module\"".to_owned(),
    };
    let quoted = |text: &str| if text.is_empty() { String::new() } else { quote(text) };
    let filled_in = |word: &String| {
        let (mut filled, mut done) = (String::new(), 0);
        for found in regex!(r"\{(out|reference|compiler|work)?\}").find_iter(word) {
            filled += &(quoted(&word[done..found.start()]) + &variable(found.as_str()));
            done = found.end();
        }
        if done == 0 { quote(word) } else { filled + &quoted(&word[done..]) }
    };
    Vec::from_iter(words.iter().map(filled_in)).join(" ")
}

fn quote(text: &str) -> String {
    // Only a NUL cannot be quoted, and no argument holds one.
    shlex::try_quote(text).unwrap_or_default().into_owned()
}

pub(crate) fn shell_line<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quoted = |word: &String| match word.as_str() {
        INPUT | OUTPUT => word.clone(),
        _ => quote(word),
    };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}
