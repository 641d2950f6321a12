//! The shell commands that show a failure to someone else.

use std::collections::BTreeSet;
use std::fmt::Write as _;

use anyhow::{Context as _, Result};

use super::command::{INPUT, OUTPUT, OUTPUT_FILE};
use super::passage::NOTHING_WRITTEN;
use super::{Command, Failure, Kind, Target, Witness};
use crate::scene::{Settings, Tolerance};
use crate::system::process::Ending;
use crate::system::text::{is_driver_setting, regex, shell_word, without_local_paths};
use crate::system::validator::{Rules, Validator};

pub(super) const COMPILE_ONLY: &str = "--compile-only";
const OWN_PROGRAM: &str = "spirv-fuzz";
/// What `timeout` exits with when the time is up.
const TIMED_OUT: i32 = 124;
/// What `run` and `compare` exit with on a failure.
const FINDING: i32 = 2;

/// No argument holds a NUL, so a pair of them can mark a part of a word that is filled in later.
const MARK: char = '\0';
const TESTED: &str = "\0tested\0";
/// This is the module whose results are right.
const REFERENCE: &str = "\0reference\0";
/// This stands before the name of a file that a command writes.
const WORK: &str = "\0work\0";

/// The place of a driver's manifest differs between machines, so a shell fills it in.
pub(crate) const ICD_FLAG: &str = r#"${ICD:+--icd "$ICD"}"#;
const MANIFEST: &str = "\0manifest\0";

/// Every `test.sh` starts so.
pub(crate) const BISECTING: &str = r#"#!/bin/sh
# Exits with 0 while the bug is there, with 1 once the check passes, and with 125 if it cannot tell.
# With --bisect first, 0 and 1 change places, as `git bisect run` wants.
if [ "$1" = --bisect ]; then
    shift
    sh "$0" "$@"
    case $? in 0) exit 1 ;; 1) exit 0 ;; *) exit 125 ;; esac
fi
"#;

const SCRIPT_START: &str = r#"# An argument names another module to test, COMPILER another build, and ICD another driver's manifest.
here=$(cd "$(dirname "$0")" && pwd) || exit 125
# The campaign's folder knows where the tools were. Anywhere else, they must be on PATH.
paths="$here/../../state/paths/$(basename "$here").sh"
[ -f "$paths" ] && . "$paths"
work=$(mktemp -d) || exit 125
trap 'rm -rf "$work"' EXIT
export UBSAN_OPTIONS="halt_on_error=1:$UBSAN_OPTIONS"
"#;

/// The names of files in a finding's folder.
#[derive(Clone, Copy)]
pub(crate) struct FileNames<'a> {
    pub tested: &'a str,
    /// The original, if the tested module is held to that and not to itself.
    pub reference: Option<&'a str>,
}

/// The stages of a target up to the one that fails, as commands.
pub(crate) struct Reproduction<'a> {
    target: &'a Target,
    failure: &'a Failure,
    names: FileNames<'a>,
    commands: Vec<Vec<String>>,
    /// The file that the last of the target's commands reads or writes.
    last_file: String,
    /// The variables whose values come from the environment.
    secrets: BTreeSet<String>,
}

/// `test.sh`, and the part of it that is about this machine.
pub(crate) struct Script {
    pub public: String,
    pub paths: String,
}

impl<'a> Reproduction<'a> {
    pub(crate) fn new(
        target: &'a Target,
        failure: &'a Failure,
        names: FileNames<'a>,
        module: &[u8],
        rules: Rules,
    ) -> Self {
        let (commands, secrets) = Default::default();
        let mut this = Self { target, failure, names, commands, last_file: TESTED.into(), secrets };
        let started = Vec::from_iter(target.commands().take(failure.commands_run));
        let rules = started.last().map_or(rules, |command| command.rules_for_output(rules));
        let last_writer = started.iter().rposition(|command| command.writes_module());
        for (index, command) in started.into_iter().enumerate() {
            let extension = command.writes.as_deref().unwrap_or("spv");
            let output = match last_writer == Some(index) {
                true => format!("{WORK}{OUTPUT_FILE}"),
                false => format!("{WORK}stage{}.{extension}", index + 1),
            };
            let mut words = Vec::from_iter(command.env.iter().map(|it| this.setting(it)));
            if !words.is_empty() {
                words.insert(0, "env".to_owned());
            }
            let wired =
                |word: String| word.replace(OUTPUT, &output).replace(INPUT, &this.last_file);
            words.extend(command.fitted_to(module).anchored_words().into_iter().map(wired));
            this.commands.push(words);
            if command.has_output() {
                this.last_file = output;
            }
        }
        let check = this.check(module, rules);
        this.commands.extend(check);
        this
    }

    fn setting(&mut self, (name, value): (&String, &String)) -> String {
        if is_driver_setting(name, value) {
            return format!("{name}={value}");
        }
        self.secrets.insert(name.clone());
        format!("{name}={MARK}${name}{MARK}")
    }

    /// The command that shows the failure, unless the target's own last one does.
    fn check(&mut self, module: &[u8], rules: Rules) -> Option<Vec<String>> {
        let (Target { checks, .. }, tested) = (self.target, &self.last_file.clone());
        let (mut tolerance, is_crash) = (None, self.failure.computed.is_none());
        let words = match self.failure.witness {
            Witness::Command(_) => return None,
            Witness::Validator if self.failure.signature.text == NOTHING_WRITTEN => return None,
            Witness::Validator => {
                let validator = checks.validator.clone();
                let validator = validator.unwrap_or_else(|| Validator::new("spirv-val".into()));
                let strict = validator.after_legalization(rules, module);
                let strict = strict.filter(|_| self.failure.signature.is_still_illegal());
                return Some(validator_command(
                    strict.unwrap_or(validator.under(rules, module)),
                    tested,
                ));
            }
            Witness::Interpreter => vec!["compare", REFERENCE, tested, "--device", "interpreter"],
            Witness::DriverAndInterpreter => {
                vec!["compare", REFERENCE, tested, "--reference", "interpreter"]
            }
            Witness::DriverCompiler => vec!["run", tested, COMPILE_ONLY],
            Witness::Driver if is_crash => vec!["run", tested],
            Witness::Driver => {
                let given = self.target.driver().and_then(|driver| driver.tolerance);
                tolerance = given.or((!checks.interprets).then_some(Tolerance::DEFAULT));
                vec!["compare", REFERENCE, tested]
            }
        };
        let mut words = Vec::from_iter([OWN_PROGRAM].into_iter().chain(words).map(str::to_owned));
        if let (Some(driver), true) = (self.target.driver(), self.failure.involves_driver()) {
            let mut device = driver.device();
            let (env, _) = (std::mem::take(&mut device.env), device.icd.take());
            words.extend(device.flags().into_iter().chain([MANIFEST.to_owned()]));
            words.extend(env.iter().flat_map(|it| ["--driver-env".to_owned(), self.setting(it)]));
        }
        if self.failure.signature.kind == Kind::Hang {
            words.extend(["--timeout".into(), format!("{}ms", checks.time_limit.as_millis())]);
        }
        Some([words, tolerance_flags(tolerance), scene_flags(&checks.settings)].concat())
    }

    /// A command that shows the failure when it is run in the finding's folder.
    pub(crate) fn command(&self) -> String {
        let FileNames { tested, reference } = self.names;
        let plain = |word: &String| {
            let word = word.replace(REFERENCE, reference.unwrap_or(tested));
            self.quoted(&word.replace(TESTED, tested).replace(WORK, ""), &mut shell_word)
        };
        let manifest = self.manifest().map(|path| format!("--icd {}", shell_word(&path)));
        let plain =
            |word: &String| if word == MANIFEST { manifest.clone() } else { Some(plain(word)) };
        let line = |words: &Vec<String>| Vec::from_iter(words.iter().filter_map(plain)).join(" ");
        Vec::from_iter(self.commands.iter().map(line)).join(" && ")
    }

    fn manifest(&self) -> Option<String> {
        Some(self.target.driver()?.icd.as_ref()?.display().to_string())
    }

    /// A word for the shell. `literal` quotes the parts that are not marked.
    fn quoted(&self, word: &str, literal: &mut dyn FnMut(&str) -> String) -> String {
        if !word.contains(MARK) {
            return literal(word);
        }
        let part = |(index, part): (usize, &str)| match (part, self.names.reference) {
            ("", _) => String::new(),
            _ if index % 2 == 0 && regex!(r"^\w+=$").is_match(part) => part.to_owned(),
            _ if index % 2 == 0 => literal(part),
            ("manifest", _) => ICD_FLAG.to_owned(),
            ("work", _) => "\"$work\"/".to_owned(),
            ("reference", Some(reference)) => format!("\"$here/{reference}\""),
            ("reference" | "tested", _) => "\"$module\"".to_owned(),
            _ if regex!(r"^\$[A-Za-z_]\w*$").is_match(part) => format!("\"{part}\""),
            _ => format!("\"$(printenv {})\"", shell_word(&part[1..])),
        };
        word.split(MARK).enumerate().map(part).collect()
    }

    /// The script gives a failure so many tries to come.
    pub(crate) fn script(&self, tries: u32) -> Result<Script> {
        let (mut public, mut paths) = ([BISECTING, SCRIPT_START].concat(), String::new());
        if let Some(path) = self.manifest() {
            writeln!(paths, "[ -n \"$ICD\" ] || ICD={}", shell_word(&path))?;
        }
        writeln!(public, "module=${{1:-$here/{}}}", self.names.tested)?;
        public += "[ -f \"$module\" ] || exit 125\n";
        for name in self.secrets.iter().map(|name| shell_word(name)) {
            writeln!(public, "printenv {name} >/dev/null || {{ echo set {name} >&2; exit 125; }}")?;
        }
        if self.commands.iter().any(|words| words[0] == OWN_PROGRAM) {
            let own = std::env::current_exe().context("cannot find our own executable")?;
            let folder = own.parent().unwrap_or(&own).display().to_string();
            writeln!(paths, "PATH=$PATH:{}", shell_word(&folder))?;
        }

        let mut locals = Vec::new();
        let mut literal = |text: &str| {
            if bare(text) == text {
                return shell_word(text);
            }
            locals.push(text.to_owned());
            format!("\"$local{}\"", locals.len())
        };
        let mut lines =
            Vec::from_iter(self.commands.iter().map(|words| {
                Vec::from_iter(words.iter().map(|word| self.quoted(word, &mut literal)))
            }));
        for (number, local) in (1..).zip(&locals) {
            writeln!(paths, "local{number}={}", shell_word(local))?;
            let bare = shell_word(&bare(local));
            writeln!(public, "[ -n \"$local{number}\" ] || local{number}={bare}")?;
        }
        if let Some(first) = self.target.commands().next() {
            let position = if first.env.is_empty() { 0 } else { first.env.len() + 1 };
            let program = std::mem::replace(&mut lines[0][position], "\"$COMPILER\"".to_owned());
            writeln!(public, "[ -n \"$COMPILER\" ] || COMPILER={program}")?;
        }

        public += &self.function(&Vec::from_iter(lines.iter().map(|words| words.join(" "))))?;
        if tries > 1 {
            public += "# The failure comes only sometimes.\n";
            writeln!(public, "for try in $(seq {tries}); do\n    check; status=$?")?;
            public += "    [ $status = 1 ] || exit $status\ndone\nexit 1\n";
        } else {
            public += "check\n";
        }
        Ok(Script { public, paths })
    }

    /// A shell function that runs the `lines` once, and returns what the script exits with.
    fn function(&self, lines: &[String]) -> Result<String> {
        let (last, earlier) = lines.split_last().context("a target has no stage")?;
        let Self { target: Target { checks, .. }, failure, .. } = self;
        let mut text = "\ncheck() {\n    rm -f \"$work\"/*\n".to_owned();
        for line in earlier {
            writeln!(text, "    {line} || return 125")?;
        }
        let (run, status) = match failure.witness {
            Witness::Command(Ending::OutOfMemory) => {
                let kib = checks.memory_limit_mib.saturating_mul(1024);
                (format!("(ulimit -v {kib} || exit 126; {last})"), None)
            }
            Witness::Command(Ending::TimedOut) => {
                (format!("timeout {} {last}", checks.time_limit.as_secs_f64()), Some(TIMED_OUT))
            }
            Witness::Command(Ending::Exited(status)) => (last.clone(), Some(status)),
            Witness::Command(Ending::Signalled(signal)) => (last.clone(), Some(128 + signal)),
            Witness::Validator => (last.clone(), Some(1)),
            _ => (last.clone(), Some(FINDING)),
        };
        writeln!(text, "    {run} >\"$work/log\" 2>&1\n    status=$?\n    cat \"$work/log\"")?;
        let last_file = self.quoted(&self.last_file, &mut shell_word);
        writeln!(text, "    [ $status = 0 ] && [ -f {last_file} ] && return 1")?;
        let mut is_there = match status {
            _ if failure.signature.text == NOTHING_WRITTEN => "[ $status = 0 ]".to_owned(),
            Some(status) => format!("[ $status = {status} ]"),
            None => "[ $status != 0 ] && [ $status != 126 ] && [ $status != 127 ]".to_owned(),
        };
        if let (Some(quotation), Some(_)) = (&failure.quotation, status)
            && failure.signature.text != NOTHING_WRITTEN
        {
            write!(is_there, " && grep -qF -e {} \"$work/log\"", shell_word(quotation))?;
        }
        Ok(text + &format!("    {is_there} && return 0\n    return 125\n}}\n\n"))
    }
}

/// One word with its folders left out.
fn bare(word: &str) -> String {
    if std::path::Path::new(word).has_root() && !word.starts_with("/dev/") {
        return word
            .rsplit(std::path::is_separator)
            .find(|name| !name.is_empty())
            .unwrap_or(word)
            .to_owned();
    }
    without_local_paths(&format!(" {word}"))[1..].to_owned()
}

fn validator_command(validator: Validator, tested: &str) -> Vec<String> {
    let name = validator.program.file_name().unwrap_or_default();
    let is_on_path = validator.program == name
        || which::which(name).is_ok_and(|found| found == validator.program);
    let program = match std::path::absolute(&validator.program) {
        Ok(path) if !is_on_path => path.display().to_string(),
        _ => name.display().to_string(),
    };
    let environment = given_flags([("--target-env", validator.target_env)]);
    [vec![program], environment, validator.flags, vec![tested.to_owned()]].concat()
}

impl Target {
    /// A command that runs the module `{}` on the driver, and starts no other process.
    pub(crate) fn driver_command(&self, failure: &Failure) -> Result<Command> {
        let program = std::env::current_exe().context("cannot find our own executable")?;
        let words = [&program.display().to_string(), "run", INPUT, "--skip-validation"];
        let mut words = Vec::from(words.map(str::to_owned));
        words.extend(self.driver().into_iter().flat_map(|driver| driver.device().flags()));
        words.extend(scene_flags(&self.checks.settings));
        words.extend((failure.witness == Witness::DriverCompiler).then(|| COMPILE_ONLY.to_owned()));
        Command::new(&words)
    }
}

pub(super) fn tolerance_flags(tolerance: Option<Tolerance>) -> Vec<String> {
    given_flags([("--tolerance", tolerance.map(|value| value.to_string()))])
}

/// The flags that make `run` and `compare` use the scene as we do.
pub(super) fn scene_flags(settings: &Settings) -> Vec<String> {
    let defaults = Settings::default();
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

fn given_flags(flags: impl IntoIterator<Item = (&'static str, Option<String>)>) -> Vec<String> {
    let given = flags.into_iter().filter_map(|(flag, value)| Some([flag.to_owned(), value?]));
    given.flatten().collect()
}
