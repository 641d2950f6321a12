//! Runs one step on a small module and checks the outcome, with `spirv-val` as the judge.
//!
//! ```ignore
//! let sum = module("%sum = OpIAdd %int %int_1 %int_2");
//! let swap = step!(swap_commutable_operands { instruction_descriptor: at("%sum", "OpIAdd") });
//! sum.changes(swap, "- %sum = OpIAdd %int %int_1 %int_2; + %sum = OpIAdd %int %int_2 %int_1");
//! ```
//!
//! [`crate::assembly`] says how a fragment becomes a module. In steps and facts, `"%name"` stands
//! for an id (a fresh one, if nothing defines it), `"OpLoad"` for an opcode and `"Private"` for a
//! storage class. Ids that have no name, such as overflow ids, print as `%new1`, `%new2`, ...
//!
//! A change is a patch to the disassembly: `- ` and `+ ` lines among unmarked lines of context,
//! with `...` between hunks. A hunk of only `+ ` lines appends declarations to their section.

use std::collections::{BTreeSet, HashMap};
use std::io::Write;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::{Value, json};
pub use spirv_fuzz::Hazard::{self, *};
use spirv_fuzz::proto::{FactSequence, Transformation};
use spirv_fuzz::{Mutator, Outcome, ReplayOptions, Shader, replay};

use crate::assembly::{self, Section};
use crate::environments::VULKAN_ENVIRONMENTS;

/// A message inside a step or a fact.
macro_rules! fields {
    ($($field:ident: $value:expr),* $(,)?) => {
        serde_json::json!({ $((stringify!($field)): $value),* })
    };
}

/// A step or a fact, by its field's name in the schema.
macro_rules! step {
    ($kind:ident { $($fields:tt)* }) => {
        serde_json::json!({ (stringify!($kind)): fields!($($fields)*) })
    };
}

pub type Step = Value;

/// The first instruction with this opcode, from `base` on.
pub fn at(base: &str, opcode: &str) -> Value {
    nth(base, opcode, 0)
}

pub fn nth(base: &str, opcode: &str, skip: u32) -> Value {
    fields!(base_instruction_result_id: base, target_instruction_opcode: opcode, num_opcodes_to_ignore: skip)
}

/// The `OpReturn` of a `%main` that has one block.
pub fn end() -> Value {
    at("%entry", "OpReturn")
}

pub fn operand(id: &str, instruction: Value, index: u32) -> Value {
    fields!(id_of_interest: id, enclosing_instruction: instruction, in_operand_index: index)
}

/// Pairs of ids, written `"%a %b, %c %d"`.
pub fn pairs(text: &str) -> Value {
    let ids: Vec<&str> = assembly::names(text).collect();
    ids.chunks(2).map(|pair| fields!(first: pair[0], second: pair[1])).collect()
}

/// A list of ids, written `"%a %b"`.
pub fn ids(text: &str) -> Value {
    assembly::names(text).collect()
}

/// A value or a part of one, written `"%v"` or `"%m 1 0"`.
fn data(text: &str) -> Value {
    let mut words = text.split(' ');
    let object = words.next();
    fields!(object: object, index: words.map(|index| index.parse().unwrap()).collect::<Vec<u32>>())
}

/// A module, what is known about it, and the steps that come before the one under test.
#[derive(Clone)]
pub struct Case {
    fragment: String,
    minor_version: u32,
    facts: Vec<Value>,
    earlier: Vec<Step>,
}

/// A SPIR-V 1.3 module.
pub fn module(fragment: impl Into<String>) -> Case {
    Case { fragment: fragment.into(), minor_version: 3, facts: Vec::new(), earlier: Vec::new() }
}

impl Case {
    fn edited(&self, edit: impl FnOnce(&mut Self)) -> Self {
        let mut case = self.clone();
        edit(&mut case);
        case
    }

    /// As SPIR-V 1.`minor`.
    pub fn version(&self, minor: u32) -> Self {
        self.edited(|case| case.minor_version = minor)
    }

    /// With more assembly at the end.
    pub fn and(&self, fragment: &str) -> Self {
        self.edited(|case| case.fragment = format!("{}\n{fragment}", case.fragment))
    }

    /// With every `old` in the assembly replaced.
    #[track_caller]
    pub fn replace(&self, old: &str, new: &str) -> Self {
        assert!(self.fragment.contains(old), "the module has no `{old}`");
        self.edited(|case| case.fragment = case.fragment.replace(old, new))
    }

    /// After a step, which must not be skipped.
    pub fn after(&self, step: Step) -> Self {
        self.edited(|case| case.earlier.push(step))
    }

    /// With an initial fact, which must be accepted.
    pub fn fact(&self, fact: Value) -> Self {
        self.edited(|case| case.facts.push(fact))
    }

    pub fn dead(&self, block: &str) -> Self {
        self.fact(step!(block_is_dead_fact { block_id: block }))
    }

    pub fn livesafe(&self, function: &str) -> Self {
        self.fact(step!(function_is_livesafe_fact { function_id: function }))
    }

    pub fn irrelevant(&self, id: &str) -> Self {
        self.fact(step!(id_is_irrelevant { result_id: id }))
    }

    pub fn irrelevant_pointee(&self, pointer: &str) -> Self {
        self.fact(step!(pointee_value_is_irrelevant_fact { pointer_id: pointer }))
    }

    /// Each side is written `"%v"` or `"%m 1 0"`.
    pub fn synonyms(&self, first: &str, second: &str) -> Self {
        self.fact(step!(data_synonym_fact { data1: data(first), data2: data(second) }))
    }

    fn is_too_new(&self) -> bool {
        let recent = [
            "MaximallyReconverges",
            "UntypedPointers",
            "BFloat16",
            "FloatControls2",
            "Replicated",
            "CooperativeMatrixKHR",
        ];
        recent.iter().any(|feature| self.fragment.contains(feature) && tools_predate(feature))
    }

    /// The step applies without a hazard, and makes exactly this change.
    #[track_caller]
    pub fn changes(&self, step: Step, patch: &str) {
        if self.is_too_new() {
            return;
        }
        let run = self.expect(step, Outcome::Applied);
        let (before, after) = (run.disassemble(&run.before), run.disassemble(&run.after));
        let expected = patched(&before, patch);
        let diff = similar::TextDiff::from_lines(&expected, &after).unified_diff().to_string();
        assert!(expected == after, "expected (-) and got (+):\n{diff}\n{}", run.report());
    }

    /// The step applies without a hazard.
    #[track_caller]
    pub fn applies(&self, step: Step) {
        if self.is_too_new() {
            return;
        }
        self.expect(step, Outcome::Applied);
    }

    /// The step is skipped, and the module stays as it was.
    #[track_caller]
    pub fn refuses(&self, step: Step) {
        if self.is_too_new() {
            return;
        }
        let run = self.expect(step, Outcome::Skipped);
        assert!(run.before == run.after, "a skipped step changed the module\n{}", run.report());
    }

    /// The step applies, with this hazard.
    #[track_caller]
    pub fn flags(&self, step: Step, hazard: Hazard) {
        if self.is_too_new() {
            return;
        }
        self.expect(step, Outcome::Hazardous(hazard));
    }

    #[track_caller]
    pub fn takes_its_facts(&self) {
        assert_eq!(self.load("").warnings, [""; 0]);
    }

    #[track_caller]
    pub fn ignores_its_last_fact(&self) {
        let (warnings, last) = (self.load("").warnings, self.facts.len() - 1);
        let is_about_last = |warning: &String| warning.starts_with(&format!("fact {last} "));
        let fact = &self.facts[last];
        assert!(warnings.len() == 1 && is_about_last(&warnings[0]), "{fact}: {warnings:?}");
    }

    #[track_caller]
    pub fn binary(&self) -> Vec<u8> {
        self.assemble("").0
    }

    #[track_caller]
    fn load(&self, mentions: &str) -> Loaded {
        let facts = json!({ "fact": self.facts });
        let (binary, names) = self.assemble(&format!("{facts} {mentions}"));
        let facts: FactSequence = serde_json::from_value(names.resolve(&facts)).unwrap();
        let mut shader = Shader::load(&binary).unwrap();
        let warnings = shader.add_facts(&facts);
        Loaded { binary, names, shader, warnings }
    }

    #[track_caller]
    fn expect(&self, step: Step, expected: Outcome) -> Run {
        let run = self.run(step);
        assert!(run.outcome == expected, "expected {expected:?}\n{}", run.report());
        run
    }

    /// Both validators accept the module.
    #[track_caller]
    pub fn loads(&self) {
        if self.is_too_new() {
            return;
        }
        Shader::load(&self.assemble("").0).unwrap();
    }

    /// Whatever the mutator removes to meet a limit on size, `spirv-val` accepts the rest.
    #[track_caller]
    pub fn stays_valid_when_cut(&self) {
        let (binary, mutator) = (self.binary(), Mutator::new(Default::default()).unwrap());
        let cuts = (0..200).filter_map(|seed| mutator.mutate(&binary, seed, binary.len() - 4));
        let cuts = BTreeSet::from_iter(cuts);
        assert!(!cuts.is_empty());
        for cut in cuts {
            self.validate(&cut).unwrap();
        }
    }

    /// Both validators reject the module, and ours gives this reason.
    #[track_caller]
    pub fn is_rejected(&self, reason: &str) {
        let (binary, names, text) = self.assemble_unchecked("");
        let binary = binary.unwrap();
        assert!(self.validate(&binary).is_err(), "the input is valid:\n{text}");
        let error = Shader::load(&binary).err().map(|error| names.restore(&format!("{error:#}")));
        assert!(error.as_ref().is_some_and(|e| e.contains(reason)), "got {error:?} for\n{text}");
    }

    /// The module's ids are numbered in the order of the names.
    fn assemble_unchecked(&self, mentions: &str) -> (Result<Vec<u8>, String>, Names, String) {
        let text = assembly::complete(&self.fragment, mentions);
        let mut names = Names(Vec::new());
        for name in assembly::names(&text).chain(assembly::names(mentions)) {
            if !names.0.iter().any(|known| known == name) {
                names.0.push(name.to_owned());
            }
        }
        let numbered = rename(&text, |name| format!("%{}", names.id(name)));
        let version = format!("spv1.{}", self.minor_version);
        let arguments = ["--preserve-numeric-ids", "--target-env", &version, "-o", "-"];
        (tool("spirv-as", &arguments, numbered.as_bytes()), names, text)
    }

    #[track_caller]
    fn assemble(&self, mentions: &str) -> (Vec<u8>, Names) {
        let (binary, names, text) = self.assemble_unchecked(mentions);
        match binary.and_then(|binary| self.validate(&binary).map(|_| binary)) {
            Ok(binary) => (binary, names),
            Err(error) => panic!("the input is invalid: {}\n{text}", names.restore(&error)),
        }
    }

    fn validate(&self, binary: &[u8]) -> Result<Vec<u8>, String> {
        // Vulkan has no kernels, and no linking, so no functions without a body.
        let is_foreign = ["OpCapability Kernel", "OpCapability Linkage", "INTEL"]
            .iter()
            .any(|text| self.fragment.contains(text));
        let environment = match is_foreign {
            true => &format!("spv1.{}", self.minor_version),
            false => VULKAN_ENVIRONMENTS[self.minor_version as usize],
        };
        tool("spirv-val", &["--target-env", environment], binary)
    }

    #[track_caller]
    fn run(&self, step: Step) -> Run {
        let steps: Value = self.earlier.iter().chain([&step]).cloned().collect();
        let Loaded { binary, names, shader, warnings } = self.load(&steps.to_string());
        assert_eq!(warnings, [""; 0]);
        let steps: Vec<Transformation> = serde_json::from_value(names.resolve(&steps)).unwrap();

        let mut options = ReplayOptions::default();
        options.verify_each_step = true;
        let before = replay(&shader, &steps[..steps.len() - 1], &options).unwrap();
        let outcomes = before.outcomes;
        assert!(!outcomes.contains(&Outcome::Skipped), "earlier steps: {outcomes:?}");
        let after = match replay(&shader, &steps, &options) {
            Ok(after) => after,
            Err(error) => panic!("{}\n{step}", names.restore(&format!("{error:#}"))),
        };
        let run = Run {
            outcome: after.outcomes[steps.len() - 1],
            before: before.variant.module,
            after: after.variant.module,
            names,
            step,
        };
        if run.after != binary
            && let Err(error) = self.validate(&run.after)
        {
            panic!("the result is invalid: {}\n{}", run.names.restore(&error), run.report());
        }
        run
    }
}

struct Loaded {
    binary: Vec<u8>,
    names: Names,
    shader: Shader,
    warnings: Vec<String>,
}

struct Run {
    step: Step,
    outcome: Outcome,
    before: Vec<u8>,
    after: Vec<u8>,
    names: Names,
}

impl Run {
    fn disassemble(&self, binary: &[u8]) -> String {
        let text = tool("spirv-dis", &["--raw-id", "--no-header", "--no-indent"], binary).unwrap();
        self.names.restore(&String::from_utf8(text).unwrap())
    }

    fn report(&self) -> String {
        let (before, after) = (self.disassemble(&self.before), self.disassemble(&self.after));
        let diff = similar::TextDiff::from_lines(&before, &after);
        format!("{}\nwas {:?}:\n{}", self.step, self.outcome, diff.unified_diff())
    }
}

/// The name of each id, from 1.
struct Names(Vec<String>);

impl Names {
    fn id(&self, name: &str) -> usize {
        self.0.iter().position(|known| known == name).unwrap() + 1
    }

    fn resolve(&self, value: &Value) -> Value {
        static ENUMERANTS: LazyLock<HashMap<String, u32>> = LazyLock::new(|| {
            let op = |n| Some((format!("Op{:?}", spirv::Op::from_u32(n)?), n));
            let class = |n| Some((format!("{:?}", spirv::StorageClass::from_u32(n)?), n));
            (0..7000).filter_map(op).chain((0..7000).filter_map(class)).collect()
        });
        match value {
            Value::String(name) if name.starts_with('%') => self.id(name).into(),
            Value::String(name) if ENUMERANTS.contains_key(name) => ENUMERANTS[name].into(),
            Value::Array(items) => items.iter().map(|item| self.resolve(item)).collect(),
            Value::Object(map) => map.iter().map(|(k, v)| (k.clone(), self.resolve(v))).collect(),
            other => other.clone(),
        }
    }

    fn restore(&self, text: &str) -> String {
        let number = |name: &str| name[1..].parse::<usize>().ok().filter(|&id| id > 0);
        let unnamed: BTreeSet<usize> =
            assembly::names(text).filter_map(number).filter(|&id| id > self.0.len()).collect();
        rename(text, |name| match number(name) {
            Some(id) if id <= self.0.len() => self.0[id - 1].clone(),
            Some(id) => format!("%new{}", unnamed.range(..=id).count()),
            None => name.to_owned(),
        })
    }
}

fn rename(text: &str, new_name: impl Fn(&str) -> String) -> String {
    let (mut renamed, mut rest) = (String::new(), text);
    for name in assembly::names(text) {
        let (head, tail) = rest.split_once(name).unwrap();
        renamed += head;
        renamed += &new_name(name);
        rest = tail;
    }
    renamed + rest
}

/// Each hunk applies at the first place where it fits.
#[track_caller]
fn patched(before: &str, patch: &str) -> String {
    let mut text: Vec<&str> = before.lines().collect();
    let patch: Vec<&str> = assembly::lines(patch).collect();
    for hunk in patch.split(|&line| line == "...") {
        let side = |mine, theirs| -> Vec<&str> {
            let lines = hunk.iter().filter(|line| !line.starts_with(theirs));
            lines.map(|line| line.strip_prefix(mine).unwrap_or(line)).collect()
        };
        let (old, new) = (side("- ", "+ "), side("+ ", "- "));
        if old.is_empty() {
            for line in new {
                let section = assembly::section(line);
                assert!(section < Section::Main, "`{line}` needs a line of context");
                let is_later =
                    |line: &&str| line.contains("OpFunction ") || assembly::section(line) > section;
                text.insert(text.iter().position(is_later).unwrap(), line);
            }
        } else if let Some(start) = text.windows(old.len()).position(|window| window == old) {
            text.splice(start..start + old.len(), new);
        } else {
            panic!("the module has no lines {old:#?}\n{before}");
        }
    }
    text.join("\n") + "\n"
}

/// Whether SPIRV-Tools is as old as Debian 12's. If so, says that a case for `feature` is skipped.
pub fn tools_predate(feature: &str) -> bool {
    static ARE_OLD: LazyLock<bool> =
        LazyLock::new(|| tool("spirv-as", &["-o", "-"], b"OpCapability BFloat16TypeKHR").is_err());
    if *ARE_OLD {
        // Unlike `eprintln!`, this is not captured.
        let notice = format!("SKIPPED a case for {feature}: it needs SPIRV-Tools 2025 or later\n");
        std::io::stderr().write_all(notice.as_bytes()).unwrap();
    }
    *ARE_OLD
}

/// The tool's output for `input`, or its complaint.
fn tool(name: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
    let mut child = Command::new(name)
        .args(arguments)
        .arg("-")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap_or_else(|error| {
            panic!("these tests need {name}, of SPIRV-Tools, on PATH: {error}")
        });
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    if output.status.success() {
        Ok(output.stdout)
    } else {
        Err(String::from_utf8_lossy(&[output.stderr, output.stdout].concat()).into_owned())
    }
}
