//! Reading the state formats 1 and 2. Nothing outside this folder knows of them.
//!
//! Each finding keeps its name and title. Its other samples become audits, so a campaign that
//! resumes finds out whether they do share its cause.

mod names;
mod toolchain;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::Value;

use super::{Plan, Positions, Run, Score, Tally};
use crate::campaign::corpus::{Check, SetAside, Unused};
use crate::campaign::findings::files::{self, EARLIER_TEST, Files, TEST};
use crate::campaign::findings::{Details, Frequency, Reduced, Retest, Sample, Shrinking};
use crate::campaign::toolchain::{BISECTING, Checks, Choice, Judge, Kind, Scale, Signature};
use crate::system::text::{digest, regex};

const STAND_IN_FOR_A_TEST: &str = r#"# The script of this finding is from an earlier release and names local paths, so it stays in the
# campaign's folder. The campaign writes one that works anywhere when it is resumed.
here=$(cd "$(dirname "$0")" && pwd) || exit 125
script="$here/../../state/paths/$(basename "$here").earlier.sh"
[ -f "$script" ] || exit 125
exec sh -c '. "$2"' "$here/test.sh" "${1:-}" "$script"
"#;

#[derive(Deserialize)]
struct OldState {
    runs: Vec<OldRun>,
}

/// The fields with a default came with format 2.
#[derive(Deserialize)]
struct OldRun {
    id: u32,
    plan: Plan,
    target: Option<Value>,
    versions: Vec<String>,
    build: Option<u32>,
    seconds: f64,
    tested: Positions,
    set_aside: Vec<SetAside>,
    #[serde(default)]
    checks: Vec<Check>,
    #[serde(default)]
    unused: Vec<Unused>,
    buckets: Vec<Bucket>,
    tallies: Vec<Tally>,
    #[serde(default)]
    scores: BTreeMap<String, OldScore>,
}

#[derive(Deserialize)]
struct OldScore {
    tests: u64,
    counted: u64,
    skipped: u64,
}

#[derive(Deserialize)]
struct Bucket {
    signature: Signature,
    hits: u64,
    #[serde(default)]
    originals: BTreeSet<String>,
    samples: Vec<OldSample>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct OldSample {
    run: u32,
    number: u64,
    origin: Origin,
    shader: String,
    seed: u32,
    choice: Option<Choice>,
    found_after: f64,
    stage: Shrinking,
    steps: usize,
    bytes: usize,
    kinds: BTreeSet<String>,
    reproduction: String,
    versions: Vec<String>,
    naming: String,
    repeats: u64,
    frequency: Option<Frequency>,
    reduction: Option<Reduction>,
    lacks_files: bool,
    retest: Option<Retest>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Origin {
    #[default]
    Variant,
    Original,
    Lead(u32),
}

#[derive(Deserialize)]
struct Reduction {
    /// It is "complete", "partial", or a table with the reason why it is "impossible".
    extent: Value,
    scale: Scale,
    case: SmallCase,
    pass_case: Option<SmallCase>,
    cause: OldCause,
    done_after: f64,
}

#[derive(Deserialize)]
struct SmallCase {
    instructions: usize,
    command: String,
}

#[derive(Deserialize)]
struct OldCause {
    pass: Option<String>,
    is_in_folder: bool,
    frames: Vec<String>,
    operations: BTreeSet<String>,
    circumstance: Option<String>,
}

/// Gives the runs, and for the id of each sample the folder that holds its files.
pub(super) fn read(bytes: &[u8], state: &Path) -> Result<(Vec<Run>, BTreeMap<String, String>)> {
    let OldState { runs: old_runs } = serde_json::from_slice(bytes)?;
    let buckets = old_runs.iter().flat_map(|run| &run.buckets);
    let groups = names::group(buckets.flat_map(|it| it.samples.iter().map(|s| (&it.signature, s))));
    let mut named = BTreeMap::new();
    for group in &groups {
        let Some(shown) = group.shown() else { continue };
        for (_, sample) in &group.members {
            let title = std::ptr::eq(*sample, shown).then(|| group.title());
            named.insert(sample.folder_name(), (group.name(), title));
        }
    }
    // Format 1 took fewer files for originals, and so did a campaign that had begun in it.
    let roster = std::fs::read(state.join("originals.json")).unwrap_or_default();
    let has_same_shaders =
        serde_json::from_slice(&roster).is_ok_and(|it: Value| it["is_plain"] == false);

    let (mut runs, mut folders) = (Vec::new(), BTreeMap::new());
    for old in &old_runs {
        let mut run = old.to_run(has_same_shaders)?;
        for bucket in &old.buckets {
            let name_of = |sample: &OldSample| named.get(&sample.folder_name());
            let is_shared =
                BTreeSet::from_iter(bucket.samples.iter().filter_map(name_of).map(|it| &it.0))
                    .len()
                    > 1;
            for (index, old_sample) in bucket.samples.iter().enumerate() {
                let Some((name, title)) = name_of(old_sample) else { continue };
                let id = format!("{:08x}-{}", old.start(), run.samples.len());
                folders.insert(id.clone(), old_sample.folder_name());
                let details = old_sample.to_details(&bucket.signature, &run.toolchain.checks);
                // Those releases too gave a finding another name once they had worked on it.
                let is_settled = old_sample.reduction.is_some()
                    || old_sample.naming != "cause" && old_sample.is_shrunk();
                let mut sample = Sample {
                    stored_title: if is_settled {
                        title.as_ref().map(|it| run.toolchain.hide_secrets(it))
                    } else {
                        None
                    },
                    is_audit: title.is_none(),
                    found_after: old_sample.found_after,
                    retest: old_sample.retest.clone(),
                    lacks_files: old_sample.lacks_files,
                    ..Sample::new(id, name.clone(), details)
                };
                if is_shared && old_sample.origin == Origin::Original {
                    (sample.hits, sample.originals) =
                        (old_sample.repeats, [old_sample.shader.clone()].into());
                } else if is_shared {
                    sample.hits = old_sample.repeats.saturating_add(1);
                } else if index == 0 {
                    (sample.hits, sample.originals) = (bucket.hits, bucket.originals.clone());
                }
                run.samples.push(sample);
            }
        }
        runs.push(run);
    }
    Ok((runs, folders))
}

/// Keeps the old `test.sh` out of the finding's folder, and reads the limit that only it has.
pub(super) fn adapt_files(files: &mut Files, details: &mut Details) {
    let script = files::text(files, TEST);
    if let Some(found) = regex!(r"ulimit -v (\d+)").captures(&script) {
        details.checks.memory_limit_mib = found[1].parse::<u64>().unwrap_or_default() / 1024;
    }
    if !script.is_empty() {
        files.insert(EARLIER_TEST, script.into_bytes());
        files.insert(TEST, [BISECTING, STAND_IN_FOR_A_TEST].concat().into());
    }
}

impl OldRun {
    /// All copies of one run on one build have the same number.
    fn start(&self) -> u32 {
        digest(format!("{} {:?}", self.id, self.build))
    }

    fn to_run(&self, has_same_shaders: bool) -> Result<Run> {
        let toolchain = match self.target.clone() {
            Some(target) => toolchain::of_format_2(target),
            None => toolchain::of_format_1(&self.plan.target, &self.versions),
        };
        let mut run = Run::new(self.plan.clone(), toolchain.context("its target is damaged")?);
        if !has_same_shaders {
            run.plan.shaders = None;
        }
        run.clock.insert(self.start(), (self.seconds * 1000.0) as u64);
        (run.versions, run.seconds) = (self.versions.clone(), self.seconds);
        (run.tested, run.round) = (self.tested.clone(), self.tested.clone());
        (run.set_aside, run.checks) = (self.set_aside.clone(), self.checks.clone());
        (run.unused, run.tallies) = (self.unused.clone(), self.tallies.clone());
        // Format 1 kept no score, and had one route.
        let tests = self.tested.count();
        let uncounted = self.tallies.iter().map(|tally| tally.count).fold(0, u64::saturating_add);
        let derived = OldScore { tests, counted: tests.saturating_sub(uncounted), skipped: 0 };
        for route in &run.toolchain.routes {
            let old = self.scores.get(&route.label).or(route.label.is_empty().then_some(&derived));
            let Some(&OldScore { tests, counted, skipped }) = old else { continue };
            let score =
                Score { tests, counted, skipped, has_passed: counted > 0, ..Score::default() };
            run.scores.insert(route.label.clone(), score);
        }
        Ok(run)
    }
}

impl OldSample {
    fn is_shrunk(&self) -> bool {
        self.stage != Shrinking::Unshrunk
    }

    fn cause(&self) -> Option<&OldCause> {
        self.reduction.as_ref().filter(|done| done.extent.is_string()).map(|done| &done.cause)
    }

    fn folder_name(&self) -> String {
        let origin = match self.origin {
            Origin::Variant => String::new(),
            Origin::Original => "-original".to_owned(),
            Origin::Lead(index) => format!("-lead{index}"),
        };
        let stage = match self.reduction {
            Some(_) => "-reduced",
            None if self.is_shrunk() => "-shrunk",
            None => "",
        };
        format!("{:08x}-{}{origin}{stage}", self.run, self.number)
    }

    /// The last command of the reproduction tells which check saw the failure.
    fn judge(&self, kind: Kind, checks: &Checks) -> Option<Judge> {
        let last = self.reproduction.rsplit(" && ").next().unwrap_or_default();
        match kind {
            Kind::InvalidOutput => checks.validator.as_ref().map(|_| Judge::Validator),
            _ if !last.starts_with("spirv-fuzz ") => None,
            _ if last.contains("--device interpreter") => Some(Judge::Interpreter),
            _ if last.contains("--compile-only") => Some(Judge::DriverCompiler),
            Kind::WrongResult => Some(Judge::DriverResults),
            _ => Some(Judge::DriverRun),
        }
    }

    fn to_details(&self, signature: &Signature, checks: &Checks) -> Details {
        let reduced = self.reduction.as_ref().map(|done| Reduced {
            source: None,
            instructions: done.case.instructions,
            command: done.case.command.clone(),
            is_complete: done.extent == "complete",
            obstacle: done.extent["impossible"].as_str().map(str::to_owned),
            pass: done.cause.pass.clone(),
            pass_instructions: done.pass_case.as_ref().map(|case| case.instructions),
            pass_command: done.pass_case.as_ref().map(|case| case.command.clone()),
            frames: done.cause.frames.clone(),
            operations: done.cause.operations.clone(),
        });
        Details {
            signature_of_pass: None,
            on_base: None,
            opinion: None,
            signature: signature.clone(),
            shader: self.shader.clone(),
            seed: self.seed,
            choice: self.choice.clone().unwrap_or_default(),
            checks: checks.clone(),
            judge: self.judge(signature.kind, checks),
            versions: self.versions.clone(),
            shrinking: self.stage,
            steps: self.steps,
            bytes: self.bytes,
            kinds: self.kinds.clone(),
            reproduction: self.reproduction.clone(),
            frequency: self.frequency,
            reduced,
            scale: self.reduction.as_ref().map_or(Scale::Full, |done| done.scale),
            cause: None,
            trigger: String::new(),
            is_finished: false,
        }
    }
}
