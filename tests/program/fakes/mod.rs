//! Small fake compilers for campaigns. They look at a module with `spirv-dis`.

// Each test file uses a different part.
#![allow(dead_code)]

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Short variants keep the tests quick. Invented code would be a second source of hints.
pub const CAMPAIGN: &str =
    "campaign shaders --max-transformations 60 --disable-passes invent-functions";

/// Neither original has what these look for, and a single step brings it in.
pub const HAS_HINT: &str = "has 'OpSelectionMerge.*Flatten'";
pub const HAS_INLINE: &str = "has 'OpFunction .*Inline'";

/// A sandbox with two originals in `shaders/`, and `body` as the compiler `./cc`.
pub fn with_compiler(body: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    sandbox.add_shader("crc_bits", "shaders/a");
    sandbox.add_shader("collatz_steps", "shaders/b");
    sandbox.compiler(body);
    sandbox
}

pub trait Campaigns {
    fn compiler(&self, body: &str);
    fn report(&self, folder: &str) -> Value;
    /// One field of each entry of a list in the report.
    fn column(&self, folder: &str, list: &str, field: &str) -> Vec<Value>;
    /// The only finding in `bugs`, and its folder.
    fn only_finding(&self) -> (Value, String);
}

impl Campaigns for Sandbox {
    fn compiler(&self, body: &str) {
        let start = r#"[ "$1" = --version ] && echo 'fake 1.2' && exit
            text=$(spirv-dis "$1")
            has() { printf '%s\n' "$text" | grep -q "$1"; }"#;
        self.script("cc", &format!("{start}\n{body}\nexit 0"));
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
