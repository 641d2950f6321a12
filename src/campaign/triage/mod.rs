//! Deciding what a failure is: a fault of ours, a fluke, a repeat of a known bug, or something new.
//!
//! A [`Case`] runs modules in search of one failure. [`isolate`] finds the guilty pass and its input,
//! and [`explain`] cures the [`trigger`] of each known cause there, to see whether the failure goes.

mod case;
mod explain;
mod isolate;

use std::time::Duration;

use anyhow::{Result, bail};

pub(super) use case::{Budget, Case, OutOfBudget, Standard};
pub(super) use explain::{Explanation, KnownCause, explain};
pub(super) use isolate::{Isolated, isolate};

use super::findings::{Known, symptom};
use super::inputs::{Inputs, Test};
use super::toolchain::{Failure, Kind, OnBase, Signature, Target};
use crate::engines::trigger;

/// After so many rejections of an original that it used to take, a target is broken.
const REJECTIONS_OF_A_BROKEN_TARGET: usize = 12;
/// So many muted signatures get a sample each. Later ones count toward one that the same line mutes.
const MOST_MUTED_SAMPLES: usize = 300;
/// The search makes so many calls for each audit, which takes about a hundred.
const CALLS_FOR_AN_AUDIT: u64 = 250;
/// Failures with one pass and symptom may look new and then reduce to a known cause. That may take this
/// share of the search's calls, and so many more.
const SHARE_FOR_ONE_SYMPTOM: f64 = 0.25;
const SPARE_CALLS: f64 = 2000.0;
/// Once one pass has given one message for so many triggers, it most likely has one bug that nearly any
/// code can set off.
const MOST_CAUSES_OF_A_MESSAGE: usize = 5;
/// The user's own shaders are too important to be explained away, so this many are always audited.
const AUDITS_OF_ORIGINALS: u32 = 24;

/// What the campaign has found so far.
#[derive(Default)]
pub(super) struct Knowledge {
    pub causes: Vec<KnownCause>,
    /// The signatures of the samples that still fail, each with the sample's id.
    pub signatures: Vec<(Signature, String)>,
    /// The calls of the target that the search has made.
    pub calls: u64,
    /// The base has been seen to hang too.
    pub has_old_hang: bool,
}

pub(super) enum Decision {
    /// It counts toward the sample with this id.
    Repeat(String),
    /// It is to be reduced. With the id of a sample, that is only to check that it repeats that one.
    Keep {
        audits: Option<String>,
        on_base: Option<OnBase>,
    },
    /// The base fails in the same way.
    Old,
    NotReproduced,
    /// The target fails so on any module, which says nothing of this one.
    NoAnswer(String),
    /// The validator objects to the module.
    OwnFault(String),
}

impl Knowledge {
    /// A cure may take away another bug's trigger too, so some repeats are reduced all the same.
    pub(super) fn wants_audit(&self, known: &KnownCause, is_users_shader: bool) -> bool {
        if is_users_shader && known.audits < AUDITS_OF_ORIGINALS {
            return true;
        }
        let is_due = known.hits > (u64::from(known.audits) + 1).pow(2);
        let audits: u64 = self.causes.iter().map(|known| u64::from(known.audits)).sum();
        is_due && audits * CALLS_FOR_AN_AUDIT <= self.calls
    }

    fn sample_for_muted(&self, signature: &Signature, known: &Known) -> Option<String> {
        let line = |signature: &Signature| known.line_for(&signature.to_string());
        let own_line = line(signature)?;
        let mut samples = self.signatures.iter();
        if let Some((_, id)) = samples.clone().find(|(other, _)| other == signature) {
            return Some(id.clone());
        }
        if self.signatures.len() < MOST_MUTED_SAMPLES {
            return None;
        }
        samples.find(|(other, _)| line(other) == Some(own_line)).map(|(_, id)| id.clone())
    }
}

/// One failure on its way to a decision.
pub(super) struct Triage<'a> {
    pub inputs: &'a Inputs,
    pub knowledge: &'a Knowledge,
    pub known: &'a Known,
    pub budget: &'a Budget,
    pub test: &'a Test,
    pub target: &'a Target,
    /// The time limit under which the test has failed.
    pub patience: Duration,
}

impl Triage<'_> {
    /// If the message varies from run to run, the failure gets a signature that covers them all.
    pub(super) fn decide(&self, failure: &mut Failure) -> Result<(Decision, &'static str)> {
        let decided = self.take_for_valid(failure)?;
        // Most failures are repeats, and to start the validator for each would be a waste.
        if matches!(decided.0, Decision::Repeat(_) | Decision::Old) {
            return Ok(decided);
        }
        let Test { original, variant, .. } = self.test;
        Ok(match self.target.checks.objection(&variant.module, original.baseline.rules) {
            Ok(None) => decided,
            Ok(Some(objection)) => (Decision::OwnFault(objection), "it is invalid"),
            Err(error) => (Decision::NoAnswer(error.to_string()), "it may be invalid"),
        })
    }

    fn take_for_valid(&self, failure: &mut Failure) -> Result<(Decision, &'static str)> {
        let Self { knowledge, test, target, .. } = *self;
        let module = &test.variant.module;
        let on_base = target.ask_base((module, &test.original.baseline), failure, self.patience)?;
        if on_base == Some(OnBase::FailsAlike) {
            return Ok((Decision::Old, "the base fails alike"));
        }
        let mut signatures = knowledge.signatures.iter().map(|(signature, _)| signature);
        let covers = |it: &&Signature| it.varies() && !it.vague && it.covers(&failure.signature);
        if let Some(varying) = signatures.find(covers) {
            failure.signature = varying.clone();
        }
        if let Some(decided) = self.as_repeat(failure, on_base)? {
            return Ok(decided);
        }

        let case = self.case(failure);
        if case.confirm(module, target.checks.confirming_limit())?.is_none() {
            let Some(others) = case.other_wordings(module)? else {
                return Ok((Decision::NotReproduced, "it did not come again"));
            };
            failure.signature = failure.signature.shared_with(&others);
            if let Some(decided) = self.as_repeat(failure, on_base)? {
                return Ok(decided);
            }
        }
        if failure.signature.kind == Kind::Rejection && self.rejects_anything(failure)? {
            let reason = format!("it rejects even an empty shader: {}", failure.signature.text);
            return Ok((Decision::NoAnswer(reason), "the target rejects any module so"));
        }
        Ok((Decision::Keep { audits: None, on_base }, "no known cause explains it"))
    }

    fn case<'b>(&'b self, failure: &Failure) -> Case<'b> {
        Case::new(self.target, &self.test.original, &failure.signature, self.budget)
    }

    /// `None` if the failure may be new.
    fn as_repeat(
        &self,
        failure: &Failure,
        on_base: Option<OnBase>,
    ) -> Result<Option<(Decision, &'static str)>> {
        let Self { knowledge, test, .. } = *self;
        if let Some(id) = knowledge.sample_for_muted(&failure.signature, self.known) {
            return Ok(Some((Decision::Repeat(id), "its signature is muted")));
        }
        let own = symptom(&failure.signature);
        let is_familiar = knowledge.signatures.iter().any(|(other, _)| symptom(other) == own);
        if !is_familiar || knowledge.causes.is_empty() || self.known.mutes(&failure.signature) {
            return Ok(None);
        }
        let isolated = isolate(&self.case(failure).beside(on_base), &test.variant.module, failure)?;
        if isolated.is_old {
            return Ok(Some((Decision::Old, "the base's guilty pass fails alike")));
        }
        let kinds = trigger::telling_kinds(&test.variant.sequence.transformation);
        let steps = trigger::of_steps(&kinds, &test.original.name);
        if let Explanation::By(known) = explain(&isolated, &steps, &knowledge.causes)? {
            // Each call of an audit would have to wait for the hang.
            if failure.signature.kind != Kind::Hang
                && knowledge.wants_audit(known, test.is_users_shader)
            {
                let audit = Decision::Keep { audits: Some(known.id.clone()), on_base };
                return Ok(Some((audit, "a known cause explains it, which an audit is to check")));
            }
            return Ok(Some((Decision::Repeat(known.id.clone()), "it needs a known trigger")));
        }
        // The exit status must never rest on a failure that was not examined, so one must be open.
        let alike = || knowledge.causes.iter().filter(|it| it.cause.may_explain(&isolated.cause));
        let wasted = alike().map(|known| known.wasted_calls).fold(0, u64::saturating_add);
        let is_splitting = !failure.signature.vague && alike().count() >= MOST_CAUSES_OF_A_MESSAGE;
        match alike().filter(|it| it.is_open).max_by_key(|it| it.wasted_calls) {
            Some(known) if is_splitting && !test.is_users_shader => {
                Ok(Some((Decision::Repeat(known.id.clone()), "its message has many triggers")))
            }
            Some(known)
                if wasted as f64 > SPARE_CALLS + SHARE_FOR_ONE_SYMPTOM * knowledge.calls as f64 =>
            {
                let why = "too many failures like it have been reduced to a known cause";
                Ok(Some((Decision::Repeat(known.id.clone()), why)))
            }
            _ => Ok(None),
        }
    }

    /// A mistyped flag or a lost licence makes a target reject everything. It is an error if the
    /// target took an original before, as no later verdict can then be trusted.
    fn rejects_anything(&self, failure: &Failure) -> Result<bool> {
        let (Inputs { corpus, toolchain, .. }, target) = (self.inputs, self.target);
        let is_alike = |lane| toolchain.on(lane, 0).choice == target.choice;
        let mut tried = corpus.tried();
        let Some((index, _)) = tried.find(|(_, it)| it.passed.iter().copied().any(is_alike)) else {
            return target.fails_on_anything(&failure.signature);
        };
        let original = corpus.original(index, toolchain)?;
        let (module, mut said) = (original.shader.to_bytes(), String::new());
        for _ in 0..REJECTIONS_OF_A_BROKEN_TARGET {
            match target.test(&module, &original.baseline, target.checks.time_limit)?.failure() {
                Some(it) if it.signature.kind == Kind::Rejection => said = it.signature.to_string(),
                _ => return Ok(false),
            }
        }
        let name = &original.name;
        bail!("the target has stopped working: it no longer takes the original '{name}' ({said})")
    }
}
