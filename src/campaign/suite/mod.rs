//! Regression suites: a folder with one small text file for each finding, which needs no campaign.

mod export;
mod file;
mod run;

pub(crate) use export::export;
pub(crate) use file::Suite;
pub(crate) use run::Fate;
