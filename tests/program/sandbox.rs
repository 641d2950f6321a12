//! A temporary folder in which to run the program, and assertions on what it said.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use prost::Message as _;
use spirv_fuzz::proto::TransformationSequence;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_spirv-fuzz");

/// Campaigns note there which commands they have run. Each sandbox is a user of its own.
pub const STATE_HOME: &str = "XDG_STATE_HOME";

pub fn corpus(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz_corpus").join(name)
}

/// The manifest of Debian's software driver, for `VK_ICD_FILENAMES`.
pub fn lavapipe() -> PathBuf {
    let path = format!("/usr/share/vulkan/icd.d/lvp_icd.{}.json", std::env::consts::ARCH);
    let paths = [path.as_str(), "/usr/share/vulkan/icd.d/lvp_icd.json"].map(PathBuf::from);
    paths.into_iter().find(|path| path.exists()).expect("install mesa-vulkan-drivers")
}

/// A temporary folder in which commands run. File names are relative to it.
pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// Holds a corpus shader, such as `maze_walk.opt`, as `in.spv` and `in.facts`.
    pub fn with_shader(stem: &str) -> Self {
        let sandbox = Self::empty();
        sandbox.add_shader(stem, "in");
        sandbox
    }

    pub fn add_shader(&self, stem: &str, new_stem: &str) {
        self.write(&format!("{new_stem}.spv"), fs::read(corpus(&format!("{stem}.spv"))).unwrap());
        if let Ok(facts) = fs::read(corpus(&format!("{stem}.facts"))) {
            self.write(&format!("{new_stem}.facts"), facts);
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn exists(&self, name: &str) -> bool {
        self.path(name).exists()
    }

    /// The sorted names in a folder; "" is the sandbox itself.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    #[track_caller]
    pub fn sequence(&self, name: &str) -> TransformationSequence {
        TransformationSequence::decode(&self.read(name)[..]).unwrap()
    }

    /// Creates missing folders too.
    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Writes an executable shell script.
    pub fn script(&self, name: &str, body: &str) {
        // A copy made by another process cannot be "busy" in a child that another test is forking.
        let source = format!("{name}.source");
        self.write(&source, format!("#!/bin/sh\n{body}\n"));
        self.tool("cp", [&source, name]).success();
        fs::remove_file(self.path(&source)).unwrap();
        fs::set_permissions(self.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// The program, ready to be given arguments.
    pub fn command(&self) -> Command {
        let mut command = Command::new(PROGRAM);
        command.current_dir(self.0.path()).env(STATE_HOME, self.path(".state"));
        command
    }

    /// Runs the program with arguments that are separated by spaces.
    pub fn run(&self, args: &str) -> Run {
        self.run_args(args.split_whitespace())
    }

    pub fn run_args(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        Run::of(self.command().args(args))
    }

    /// Runs another program, such as `spirv-val`, which must be installed.
    pub fn tool(&self, program: &str, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
        let mut command = Command::new(program);
        Run::of(command.current_dir(self.0.path()).env(STATE_HOME, self.path(".state")).args(args))
    }

    #[track_caller]
    pub fn assert_valid(&self, module: &str, target_env: &str) {
        self.tool("spirv-val", ["--target-env", target_env, module]).success();
    }

    #[track_caller]
    pub fn assert_same(&self, a: &str, b: &str) {
        assert!(self.read(a) == self.read(b), "{a} and {b} differ");
    }
}

/// A finished command.
pub struct Run {
    command: String,
    pub output: Output,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        Self { command: format!("{command:?}"), output }
    }

    pub fn stdout(&self) -> String {
        String::from_utf8_lossy(&self.output.stdout).into_owned()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&self.output.stderr).into_owned()
    }

    #[track_caller]
    pub fn status(self, expected: i32) -> Self {
        let status = self.output.status.code();
        assert_eq!(status, Some(expected), "{}\n{}", self.command, self.stderr());
        self
    }

    #[track_caller]
    pub fn success(self) -> Self {
        self.status(0)
    }

    /// Asserts that standard error holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr().contains(text),
            "{}\nno {text:?} in:\n{}",
            self.command,
            self.stderr()
        );
        self
    }

    /// Asserts exit status 1, with `text` on standard error.
    #[track_caller]
    pub fn fails_with(self, text: &str) -> Self {
        self.status(1).says(text)
    }
}

#[track_caller]
pub fn wait_until(is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}
