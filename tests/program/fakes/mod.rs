//! Small fake compilers for campaigns. They look at a module with `spirv-dis`.

use std::process::Command;

use serde_json::Value;

use crate::common::seed;
use crate::sandbox::{Run, Sandbox, lavapipe};

/// The start of a command line. Naming the passes keeps new ones from upsetting the tests, and
/// these give each of the hints below to about half of all variants, whatever the seed.
pub fn hinting() -> String {
    let passes = "adjust-function-controls,adjust-selection-controls";
    format!(
        "campaign shaders --max-transformations 60 --passes {passes} --seed {} {PATIENT}",
        seed(0)
    )
}

/// On a loaded machine, a healthy run must not be taken for a hang.
const PATIENT: &str = "--timeout 5m";

/// Neither original has what these look for, and a single step brings it in.
pub const HAS_HINT: &str = "has 'OpSelectionMerge.*Flatten'";
pub const HAS_INLINE: &str = "has 'OpFunction .*Inline'";

/// Hints alone may leave a shader as it was, so add `--passes split-blocks` if no variant must be.
pub const IS_ORIGINAL: &str = r#"{ cmp -s "$1" shaders/a.spv || cmp -s "$1" shaders/b.spv; }"#;

/// In a fake compiler, this moves the clock of [`on_stopped_clock`] by so many seconds.
pub fn passing(seconds: u32) -> String {
    format!("head -c {seconds} /dev/zero >>clock")
}

/// A campaign for which time passes only when its compiler says so.
pub fn on_stopped_clock(sandbox: &Sandbox, flags: &str) -> Run {
    let args = format!("{} -o bugs {flags} -- ./cc {{}}", hinting());
    Run::of(sandbox.command().env("SPIRV_FUZZ_TEST_CLOCK", "clock").args(args.split_whitespace()))
}

/// A sandbox with two originals in `shaders/`, and `body` as the compiler `./cc`.
pub fn with_compiler(body: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.add_shader("crc_bits", "shaders/a");
    sandbox.add_shader("collatz_steps", "shaders/b");
    sandbox.compiler(body);
    sandbox
}

/// Adds a compute shader in which one invocation runs `body` on the buffer `data`.
pub fn add_shader(sandbox: &Sandbox, name: &str, body: &str) {
    let source = format!("{name}.comp");
    let start = "#version 450\nlayout(binding = 0) buffer Data { uint data[8]; };";
    sandbox.write(
        &source,
        format!("{start}\nvoid main() {{ if (gl_WorkGroupID.x == 0) {{ {body} }} }}"),
    );
    let module = format!("shaders/{name}.spv");
    sandbox.write(&module, "");
    sandbox.tool("glslangValidator", ["-V", &source, "-o", &module]).success();
}

pub trait Campaigns {
    fn compiler(&self, body: &str);
    fn report(&self, folder: &str) -> Value;
    /// One field of each entry of a list in the report.
    fn column(&self, folder: &str, list: &str, field: &str) -> Vec<Value>;
    /// The only finding in `bugs`, and its folder.
    fn only_finding(&self) -> (Value, String);
    /// Runs a finding's `test.sh` from somewhere else.
    fn test_script(&self, folder: &str) -> Run;
}

impl Campaigns for Sandbox {
    fn compiler(&self, body: &str) {
        let start = r#"[ "$1" = --version ] && echo 'fake 1.2' && exit
            text=$(spirv-dis "$1")
            has() { printf '%s\n' "$text" | grep -q "$1"; }"#;
        self.script("cc", &format!("{start}\n{body}\nexit 0"));
    }

    fn test_script(&self, folder: &str) -> Run {
        let mut shell = Command::new(self.path(folder).join("test.sh"));
        shell.current_dir("/");
        Run::of(shell.env("VK_ICD_FILENAMES", lavapipe()))
    }

    #[track_caller]
    fn report(&self, folder: &str) -> Value {
        serde_json::from_slice(&self.read(&format!("{folder}/report.json"))).unwrap()
    }

    #[track_caller]
    fn column(&self, folder: &str, list: &str, field: &str) -> Vec<Value> {
        let report = self.report(folder);
        report[list].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
    }

    #[track_caller]
    fn only_finding(&self) -> (Value, String) {
        let report = self.report("bugs");
        let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report:#}") };
        let name = finding["name"].as_str().unwrap();
        assert_eq!(self.list("bugs/findings"), [name]);
        (finding.clone(), format!("bugs/findings/{name}"))
    }
}
