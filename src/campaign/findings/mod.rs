//! What is kept of failures. A [`Sample`] is one failure with its [`files`]. Its [`Cause`] gives it a
//! name, and the samples of one name are a [`Finding`].

mod cause;
pub(super) mod files;
mod glsl;
mod group;
mod known;
mod sample;

pub(super) use cause::{Cause, symptom};
pub(super) use group::{Finding, group};
pub(crate) use known::Known;
pub(super) use sample::{Details, Frequency, Novelty, Reduced, Sample, Shrinking, Source};
pub(crate) use sample::{Retest, Status};
