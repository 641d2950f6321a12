//! What experiments have shown a failure to need. Two failures with one cause are one finding.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::campaign::toolchain::Signature;
use crate::system::text::{folder_name, regex};

/// This is a part of the stored state.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Cause {
    /// What the guilty pass does by itself, or the whole target if it has no such pass.
    pub symptom: String,
    /// The first pass after which the module is bad.
    pub pass: Option<String>,
    /// The flag that runs that pass.
    pub flag: Option<String>,
    /// With no pass, a bare signal, status or hang is known by its route and stage. Any other failure
    /// is not, as routes share stages.
    pub place: Option<String>,
    /// That pass folds operations, in code that all such passes share.
    pub is_in_folder: bool,
    /// The module must have one trait of each set. The first of a set's members names it.
    pub trigger: BTreeMap<String, BTreeSet<String>>,
    /// What the validator says of one bad value depends on where the value is used.
    pub other_symptoms: BTreeSet<String>,
}

/// The part of a signature that comes from the bug, and not from the module around it.
pub(crate) fn symptom(signature: &Signature) -> String {
    // One wrong value gives a wrong result or undefined behaviour, by what is done with it.
    let is_on_driver = signature.text == Signature::DRIVERS_FAULT;
    let is_wrong_code = signature.kind.is_wrong_code() && !is_on_driver;
    let place = signature.target().map(|target| format!("{target}: ")).unwrap_or_default();
    if is_wrong_code {
        return format!("{place}wrong code");
    }
    // A validator names the sorts of the types that it compares, which are chance.
    let text = regex!(r" \(OpType\w+\)").replace_all(&signature.text, "");
    // A driver has one compiler for all sorts of pipeline.
    let text = regex!(r"vkCreate\w+Pipelines\w*").replace(&text, "vkCreatePipelines");
    format!("{place}{}: {text}", signature.kind)
}

impl Cause {
    /// The code that is at fault, as far as passes tell.
    fn part(&self) -> &str {
        if self.is_in_folder {
            "folding"
        } else {
            self.pass.as_deref().or(self.place.as_deref()).unwrap_or_default()
        }
    }

    /// It depends on nothing but the cause, so every seed and every shard gives the same one.
    pub(crate) fn name(&self) -> String {
        let trigger = Vec::from_iter(self.trigger.keys().map(String::as_str)).join(", ");
        let kind = regex!(r"^(\S+: )?(wrong [a-z]+|invalid output|crash|hang|rejection)");
        let kind = kind.find(&self.symptom).map_or("", |found| found.as_str());
        let message = self.symptom[kind.len()..].trim_start_matches(": ");
        let words = match self.part() {
            "" => format!("{kind} {message} {trigger}"),
            part => format!("{kind} {part} {trigger} {message}"),
        };
        let identity = format!("{}\n{}\n{trigger}", self.symptom, self.part());
        folder_name(&words, &identity)
    }

    /// Whether a failure of this pass with this symptom may be one of its own. `other` has no trigger.
    pub(crate) fn may_explain(&self, other: &Self) -> bool {
        self.part() == other.part()
            && (self.symptom == other.symptom || self.other_symptoms.contains(&other.symptom))
    }

    /// Takes in what another failure with the same name has shown.
    pub(crate) fn absorb(&mut self, other: &Self) {
        self.other_symptoms.extend(other.other_symptoms.iter().cloned());
        for (name, traits) in &mut self.trigger {
            traits.extend(other.trigger.get(name).into_iter().flatten().cloned());
        }
    }
}
