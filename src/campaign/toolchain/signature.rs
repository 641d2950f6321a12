//! Reduces what a failing program said to one line that is the same for each repeat of a bug.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::system::process::{Ending, Finished};
use crate::system::text::logs::{
    crash_report, error_message, error_words, first_line, is_noise, mesa_report, normalise,
};
use crate::system::text::{MAX_CHARACTERS, one_line, regex, without_colours};

/// Ends the text of a failure of a driver that was asked to run nothing.
const IN_COMPILING: &str = ", in the driver's compiler";
/// This stands in a signature for any words.
const WILDCARD: &str = "‹…›";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Kind {
    WrongResult,
    /// The compiler has brought it in.
    UndefinedBehaviour,
    InvalidOutput,
    Crash,
    Hang,
    Rejection,
}

impl Kind {
    pub(crate) fn is_wrong_code(self) -> bool {
        matches!(self, Self::WrongResult | Self::UndefinedBehaviour)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::WrongResult => "wrong result",
            Self::UndefinedBehaviour => "undefined behaviour",
            Self::InvalidOutput => "invalid output",
            Self::Crash => "crash",
            Self::Hang => "hang",
            Self::Rejection => "rejection",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Signature {
    pub kind: Kind,
    pub text: String,
    /// The text says too little to tell one bug from another.
    pub vague: bool,
    /// For a target with a name: that, and any names of its route and stage, between slashes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}: {}", self.heading(), self.kind, self.text)
    }
}

impl Signature {
    /// The text for a compiler's output that the interpreter passes, and a driver gets wrong.
    pub(crate) const DRIVERS_FAULT: &str = "the driver gets a correct output wrong";

    /// The text starts so for an output that is valid only by the rules before legalisation.
    pub(super) const STILL_ILLEGAL: &str = "still illegal: ";

    pub(super) fn is_still_illegal(&self) -> bool {
        self.kind == Kind::InvalidOutput && self.text.starts_with(Self::STILL_ILLEGAL)
    }

    pub(crate) fn vague(kind: Kind, text: impl ToString) -> Self {
        Self { kind, text: text.to_string(), vague: true, place: None }
    }

    fn telling(kind: Kind, text: &str) -> Self {
        Self { kind, text: one_line(text), vague: false, place: None }
    }

    /// What stands before its kind in a title.
    pub(crate) fn heading(&self) -> String {
        self.place.as_ref().map(|place| format!("{place}: ")).unwrap_or_default()
    }

    pub(crate) fn target(&self) -> Option<&str> {
        self.place.as_ref()?.split('/').next()
    }

    pub(crate) fn wrong_result() -> Self {
        Self::vague(Kind::WrongResult, "differs from the original")
    }

    pub(crate) fn is_out_of_memory(&self) -> bool {
        self.text == Ending::OutOfMemory.to_string()
    }

    pub(crate) fn hang() -> Self {
        Self::vague(Kind::Hang, Ending::TimedOut)
    }

    /// For a command that did not succeed.
    pub(crate) fn of_command(finished: &Finished) -> Self {
        let ending = match finished.ending {
            Ending::TimedOut => return Self::hang(),
            Ending::OutOfMemory => return Self::telling(Kind::Crash, &finished.ending.to_string()),
            // How a wrapper script passes on its child's death.
            Ending::Exited(status @ 129..=159) => Ending::Signalled(status - 128),
            ending => ending,
        };
        let kind = if matches!(ending, Ending::Exited(_)) { Kind::Rejection } else { Kind::Crash };
        Self::of_streams(kind, &ending.to_string(), &finished.stderr, &finished.stdout)
    }

    /// A driver goes on after many an error, such as a GPU that it cannot open, so its last counts.
    pub(crate) fn of_driver(kind: Kind, cause: &str, log: &str) -> Self {
        let log = without_colours(log);
        let last_error = error_words().find_iter(&log).last().map_or(0, |found| found.start());
        let line_start = log[..last_error].rfind('\n').map_or(0, |end| end + 1);
        let has_report = mesa_report(&log).or_else(|| crash_report(&log)).is_some();
        Self::of_streams(kind, cause, if has_report { &log } else { &log[line_start..] }, "")
    }

    pub(crate) fn in_compiling(self) -> Self {
        let room = MAX_CHARACTERS - IN_COMPILING.len();
        Self { text: self.text.chars().take(room).chain(IN_COMPILING.chars()).collect(), ..self }
    }

    /// Nothing ran, so the module need not be defined.
    pub(crate) fn is_in_compiling(&self) -> bool {
        self.text.ends_with(IN_COMPILING)
    }

    /// `cause` stands in when the streams say nothing of use.
    pub(crate) fn of_streams(kind: Kind, cause: &str, stderr: &str, stdout: &str) -> Self {
        let (stderr, stdout) = (without_colours(stderr), without_colours(stdout));
        if let Some(report) = mesa_report(&stderr) {
            return Self::telling(kind, &report);
        }
        if let Some(report) = crash_report(&stderr).or_else(|| crash_report(&stdout)) {
            return Self::telling(Kind::Crash, &report);
        }
        // A program chooses to abort or exit. What it said before a fault is beside the point.
        let was_deliberate = kind == Kind::Rejection || cause.ends_with("SIGABRT");
        let message = (error_message(&stderr).or_else(|| error_message(&stdout)))
            .or_else(|| stderr.lines().rfind(|line| !is_noise(line)))
            .filter(|_| was_deliberate)
            .map(normalise);
        match message.filter(|text| !text.is_empty()) {
            Some(text) => Self::telling(kind, &text),
            None => Self::vague(kind, cause),
        }
    }

    /// For what the validator says of a compiler's output.
    pub(crate) fn of_invalid_output(objection: &str) -> Self {
        Self::telling(Kind::InvalidOutput, &first_line(objection))
    }

    /// The longest run of its words that one line of `log` has as they are, for `grep` to look for.
    pub(crate) fn quotation<'a>(&'a self, log: &str) -> Option<&'a str> {
        let words = Vec::from_iter(regex!(r"[^ `]+").find_iter(&self.text));
        let runs_from = |first: usize| {
            let start = words[first].start();
            let runs = words[first..].iter().map(move |last| &self.text[start..last.end()]);
            // A dollar marks a value that was hidden.
            runs.take_while(|run| log.contains(run) && !run.contains('$'))
        };
        if self.vague {
            return None;
        }
        (0..words.len()).flat_map(runs_from).max_by_key(|run| run.len())
    }

    /// Whether this is a clean refusal that states a limit, in the usual words or in the listed ones.
    pub(crate) fn states_a_limit(&self, listed: &[String]) -> bool {
        let admission = regex!(
            r"(?ix) unsupported | unimplemented | not\ (yet\ |currently\ )?(supported|implemented)
            | (not|n't)\ (yet\ |currently\ )?support | only\ supported | no\ support\ for
            | requires?\ (at\ least\ )?(GLSL|ESSL|MSL|SM\ |shader\ model|Vulkan\ semantics)"
        );
        let is_listed = listed.iter().any(|limit| self.text.contains(&normalise(limit)));
        self.kind == Kind::Rejection
            && (is_listed || admission.is_match(&self.text) && !self.is_internal_error())
    }

    /// Whether the compiler owns up to a bug, so that its input is beside the point.
    pub(super) fn is_internal_error(&self) -> bool {
        regex!(r"(?i)internal ?(compiler )?error|\bassert").is_match(&self.text)
    }

    /// Whether its message is never the same twice.
    pub(crate) fn varies(&self) -> bool {
        self.text.contains(WILDCARD)
    }

    /// Whether `other` is this one, with any words in place of its wildcards.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        let [own, text] = [self, other].map(|it| it.text.trim_end_matches(IN_COMPILING));
        if (self.kind, &self.place) != (other.kind, &other.place) {
            return false;
        }
        let Some((start, rest)) = own.split_once(WILDCARD) else { return own == text };
        let (middle, end) = rest.rsplit_once(WILDCARD).unwrap_or(("", rest));
        let inside = text.strip_prefix(start.trim()).and_then(|it| it.strip_suffix(end.trim()));
        let after_middle = inside.and_then(|inside| {
            let mut parts = middle.split(WILDCARD);
            parts.try_fold(inside, |rest, part| Some(rest.split_once(part.trim())?.1))
        });
        after_middle.is_some()
    }

    /// One that covers this and the others, which are of its kind and place.
    pub(crate) fn shared_with(&self, others: &[Self]) -> Self {
        let is_shared = |word: &str| others.iter().all(|it| it.text.split(' ').any(|w| w == word));
        let words = self.text.split(' ').map(|word| if is_shared(word) { word } else { WILDCARD });
        let mut words = Vec::from_iter(words);
        words.dedup_by(|a, b| *a == WILDCARD && *b == WILDCARD);
        let shared = Self { text: words.join(" "), ..self.clone() };
        match words != [WILDCARD] && others.iter().all(|other| shared.covers(other)) {
            true => shared,
            false => Self { text: WILDCARD.to_owned(), vague: true, ..shared },
        }
    }
}
