//! A failure that is kept, and what has been learnt of it. All of this is a part of the stored state.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::Cause;
use crate::campaign::toolchain::{
    Checks, Choice, Judge, Kind, OnBase, Opinion, Scale, Signature, Toolchain,
};
use crate::system::text::{one_line, regex};

/// One wrong pointer is often followed in a helper that all code calls, so one frame is too few.
const FRAMES_IN_A_TITLE: usize = 2;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sample {
    pub id: String,
    /// This digest of its files is in their folder's name, so the state never names a half-replaced one.
    pub revision: u32,
    /// The name of its finding. Until the cause is known, it is a guess or a stand-in.
    pub name: String,
    /// An earlier release gave it its name and this title, and both stay.
    pub stored_title: Option<String>,
    /// A known cause seems to explain it, and it is kept to check that.
    pub is_audit: bool,
    /// The failures that were put down to it, apart from those of the user's own shaders.
    pub hits: u64,
    /// How many of those came from flags that were drawn at random.
    pub drawn_hits: u64,
    pub originals: BTreeSet<String>,
    /// The other signatures that those failures had.
    pub other_signatures: BTreeSet<Signature>,
    /// How many of them were audited, and the calls spent on others that looked new.
    pub audits: u32,
    pub wasted_calls: u64,
    /// Seconds into the run.
    pub found_after: f64,
    pub details: Details,
    pub retest: Option<Retest>,
    /// A merge left its files behind, as better samples show the same.
    pub lacks_files: bool,
    /// Its files are damaged, so it can be neither run nor called fixed.
    #[serde(skip)]
    pub is_damaged: bool,
}

/// The part of a sample that goes with its files.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Details {
    pub signature: Signature,
    /// How the reduced module fails, if it shows the guilty pass alone and that fails in another way.
    pub signature_of_pass: Option<Signature>,
    /// How the base does on the smallest module so far, if the campaign has one.
    pub on_base: Option<OnBase>,
    /// This is for the smallest module so far too.
    pub opinion: Option<Opinion>,
    pub shader: String,
    pub seed: u32,
    /// These three say how it was tested, and so how it must be tested again.
    pub choice: Choice,
    pub checks: Checks,
    pub judge: Option<Judge>,
    /// The versions of the programs with which it was found.
    pub versions: Vec<String>,
    /// The next five describe the variant. `kinds` leaves out the steps that only prepare for others.
    pub shrinking: Shrinking,
    pub steps: usize,
    pub bytes: usize,
    pub kinds: BTreeSet<String>,
    pub reproduction: String,
    /// It is absent if the failure came every time.
    pub frequency: Option<Frequency>,
    pub reduced: Option<Reduced>,
    pub scale: Scale,
    pub cause: Option<Cause>,
    /// The trigger as the reduced module has it, in words.
    pub trigger: String,
    /// Nothing more can be done to make it smaller.
    pub is_finished: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Shrinking {
    #[default]
    Unshrunk,
    /// The budget ran out, or the failure comes only sometimes.
    PartlyShrunk,
    /// No single step can go.
    Minimal,
}

/// The smallest module that shows a failure. This is in `report.json` too.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Reduced {
    pub instructions: usize,
    /// It shows the failure when it is run in the finding's folder.
    pub command: String,
    pub is_complete: bool,
    /// Why the variant stands in for the reduced module, if it does.
    pub obstacle: Option<String>,
    pub pass: Option<String>,
    pub pass_instructions: Option<usize>,
    pub pass_command: Option<String>,
    /// The innermost functions of a backtrace that are the target's own.
    pub frames: Vec<String>,
    pub operations: BTreeSet<String>,
    /// It is there if the compiler reads a helper's text. `command` then compiles that.
    pub source: Option<Source>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Source {
    pub file: String,
    pub lines: usize,
    /// Its last statement that passes arguments. In a reduced source that is mostly the one that matters.
    pub statement: String,
}

impl Source {
    pub(crate) fn new(file: &str, text: &str) -> Self {
        let statements =
            text.lines().filter(|line| line.starts_with([' ', '\t']) && line.ends_with(';'));
        let statements = statements.filter(|line| !line.ends_with("();"));
        let statement = statements.max_by_key(|line| line.contains('(')).unwrap_or_default().trim();
        Self { file: file.to_owned(), lines: text.lines().count(), statement: one_line(statement) }
    }
}

/// How often a failure came.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Frequency {
    pub failures: u32,
    pub runs: u32,
}

impl Frequency {
    const MOST_TRIES: u32 = 100;
    const CHANCE_OF_A_MISS: f64 = 0.001;

    /// After this many runs that pass, the failure is taken to be gone.
    pub(crate) fn tries(this: Option<Self>) -> u32 {
        let Some(Self { failures, runs }) = this else { return 1 };
        // One more passing run allows for an estimate that is too high.
        let chance_to_pass = 1.0 - f64::from(failures) / (f64::from(runs) + 1.0);
        let tries = Self::CHANCE_OF_A_MISS.log(chance_to_pass).ceil();
        (tries as u32).clamp(1, Self::MOST_TRIES)
    }
}

impl fmt::Display for Frequency {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} of {} runs", self.failures, self.runs)
    }
}

/// How a sample fared when it last got a verdict again.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Retest {
    pub status: Status,
    /// What happens now, where the status leaves that open.
    pub detail: String,
    pub target: String,
    pub versions: Vec<String>,
}

impl Retest {
    pub(crate) fn is_fixed(&self) -> bool {
        self.status == Status::Fixed
    }
}

/// These are in order from the worst to the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Status {
    StillFails,
    FailsInAnotherWay,
    Fixed,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::StillFails => "still fails",
            Self::FailsInAnotherWay => "fails in another way",
            Self::Fixed => "fixed",
        })
    }
}

impl Sample {
    pub(crate) fn new(id: String, name: String, details: Details) -> Self {
        Self {
            id,
            revision: 0,
            name,
            stored_title: None,
            is_audit: false,
            hits: 0,
            drawn_hits: details.choice.is_drawn.into(),
            originals: BTreeSet::new(),
            other_signatures: BTreeSet::new(),
            audits: 0,
            wasted_calls: 0,
            found_after: 0.0,
            details,
            retest: None,
            lacks_files: false,
            is_damaged: false,
        }
    }

    pub(crate) fn folder_name(&self) -> String {
        format!("{}-{}", self.id, self.revision)
    }

    pub(crate) fn status(&self) -> Status {
        self.retest.as_ref().map_or(Status::StillFails, |retest| retest.status)
    }

    /// Whether it can be run, and has its signature on the latest build.
    pub(crate) fn is_current(&self) -> bool {
        self.status() == Status::StillFails && !self.is_damaged && !self.lacks_files
    }

    pub(crate) fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let own = [&self.details.signature].into_iter().chain(&self.details.signature_of_pass);
        own.chain(&self.other_signatures)
    }

    /// Counts a failure. `original` names the user's shader if that failed as it is.
    pub(crate) fn count(&mut self, signature: &Signature, original: Option<String>) {
        match original {
            Some(original) => _ = self.originals.insert(original),
            None => self.hits = self.hits.saturating_add(1),
        }
        self.note(signature);
    }

    pub(crate) fn note(&mut self, signature: &Signature) {
        /// A bug whose message has a part of each module in it must not fill the state.
        const MOST_SIGNATURES: usize = 32;
        if *signature != self.details.signature && self.other_signatures.len() < MOST_SIGNATURES {
            self.other_signatures.insert(signature.clone());
        }
    }
}

/// Whether the change under test has brought a failure in. With no base, every failure is new.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Novelty {
    New,
    Old,
    /// Only its reduced module can tell.
    Undecided,
}

impl Details {
    pub(crate) fn novelty(&self) -> Novelty {
        match self.on_base {
            None => Novelty::New,
            Some(OnBase::Passes) if self.reduced.is_some() => Novelty::New,
            Some(_) if self.cause.is_some() => Novelty::Old,
            Some(_) => Novelty::Undecided,
        }
    }

    /// The name that its cause gives it. An old bug must not take the name of a new one that is like it.
    pub(crate) fn name_by_cause(&self) -> Option<String> {
        let suffix = if self.novelty() == Novelty::Old { "-old" } else { "" };
        Some(self.cause.as_ref()?.name() + suffix)
    }

    /// The toolchain with the checks and the limits under which this failure was seen.
    pub(crate) fn under_stored_checks(&self, toolchain: &Toolchain) -> Toolchain {
        let (stored, mut checks) = (&self.checks, toolchain.checks.clone());
        (checks.interprets, checks.settings) = (stored.interprets, stored.settings.clone());
        checks.is_always_robust = stored.is_always_robust;
        if self.signature.kind == Kind::Hang {
            checks.time_limit = stored.time_limit;
        }
        if self.signature.is_out_of_memory() {
            checks.memory_limit_mib = stored.memory_limit_mib;
        }
        // The program is never the stored one, as the folder may come from someone else.
        if let (Some(own), Some(stored)) = (&mut checks.validator, &stored.validator) {
            if self.judge == Some(Judge::Validator) {
                (own.target_env, own.flags) = (None, Vec::new());
            }
            *own = own.clone().or_as(Some(stored));
        }
        Toolchain { checks, ..toolchain.clone() }
    }

    /// The signature that the report and its script show.
    pub(crate) fn shown_signature(&self) -> &Signature {
        self.signature_of_pass.as_ref().unwrap_or(&self.signature)
    }

    /// Such as "wrong result in ccp: SMin".
    pub(crate) fn title(&self) -> String {
        let (signature @ Signature { kind, text, .. }, reduced) =
            (self.shown_signature(), self.reduced.as_ref());
        // The maintainers of a front end think in its language.
        let source =
            reduced.and_then(|it| it.source.as_ref()).filter(|it| !it.statement.is_empty());
        let trigger = source.map_or(&self.trigger, |source| &source.statement);
        let pass = reduced.and_then(|it| it.pass.as_ref()).map(|pass| format!(" in {pass}"));
        let frames = reduced.iter().flat_map(|it| it.frames.iter().take(FRAMES_IN_A_TITLE));
        let frames = Vec::from_iter(frames.map(|frame| without_namespaces(frame))).join(" from ");
        let says_nothing = *kind == Kind::Hang || *text == Signature::wrong_result().text;
        let what = match (frames.is_empty(), trigger.is_empty()) {
            // A tracker cuts a title short, so the message must come early.
            _ if !signature.vague => regex!(r"^\S+ threw an exception: ").replace(text, "").into(),
            (false, _) => format!("{text} at {frames}"),
            (true, true) => text.clone(),
            (true, false) if says_nothing => trigger.clone(),
            (true, false) => format!("{text} [{trigger}]"),
        };
        let driver = self.driver().map(|name| format!("{name}: ")).unwrap_or_default();
        format!("{driver}{}{kind}{}: {what}", signature.heading(), pass.unwrap_or_default())
    }

    /// The name of the driver that failed, if one did and the versions leave no doubt which.
    fn driver(&self) -> Option<&str> {
        let is_drivers = !matches!(self.judge, None | Some(Judge::Validator | Judge::Interpreter));
        // A device's line ends with the name of its driver, and then that one's version.
        let name = regex!(r"^device: .*; Vulkan [\d.]+; (\w+)");
        let mut names = self.versions.iter().filter_map(|line| name.captures(line)?.get(1));
        let only = names.next().filter(|_| is_drivers && names.next().is_none());
        only.map(|name| name.as_str())
    }
}

/// Gives `c::d` for `a::b::c::d`.
fn without_namespaces(function: &str) -> &str {
    function.rmatch_indices("::").nth(1).map_or(function, |(at, _)| &function[at + 2..])
}
