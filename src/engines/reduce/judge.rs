//! Holds the best module, and decides whether a candidate takes its place.

use std::sync::Arc;

use anyhow::Result;

use super::candidate::Candidate;
use super::draft::Base;
use crate::engines::verdicts::{Halt, Verdicts};
use crate::ir::Module;

pub(super) type OnBest<'a> = &'a mut dyn FnMut(&Module) -> Result<()>;

pub(super) struct Judge<'a> {
    verdicts: Verdicts<'a>,
    on_best: OnBest<'a>,
    /// The best module so far.
    pub base: Arc<Base>,
    /// Whether the base still carries the instructions that edits have removed.
    is_worn: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(base: Base, verdicts: Verdicts<'a>, on_best: OnBest<'a>) -> Self {
        Self { verdicts, on_best, base: Arc::new(base), is_worn: false }
    }

    /// Makes `candidate` the best if it is interesting. `upcoming` would be offered otherwise.
    pub(super) fn offer(
        &mut self,
        candidate: Candidate,
        upcoming: impl Iterator<Item = Candidate>,
    ) -> Result<bool, Halt> {
        self.verdicts.attempt(&candidate.bytes)?;
        if !self.verdicts.ask(&candidate.bytes, upcoming.map(|next| next.bytes))? {
            return Ok(false);
        }
        (self.on_best)(&candidate.module)?;
        self.rebase(candidate.module);
        self.is_worn = true;
        Ok(true)
    }

    /// Reads the best module anew, so that copies of it are as small as it is. Handles change.
    pub(super) fn renew_base(&mut self) -> Result<()> {
        if std::mem::take(&mut self.is_worn) {
            self.rebase(Module::from_bytes(&self.base.module.to_bytes())?);
        }
        Ok(())
    }

    fn rebase(&mut self, module: Module) {
        self.base = Arc::new(Base::new(module, self.base.has_validator));
    }
}
