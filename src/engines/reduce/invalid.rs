//! Reducing a module that our verifier refuses, such as a compiler's bad output.
//!
//! The ordinary passes go first if they can edit the module. They mend what they break, and so
//! may mend the very fault that the test needs. Plain deletions of instructions therefore follow,
//! which assume nothing of a module but its word counts.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::draft::{Base, StandIns};
use super::search::Judge;
use super::{ReduceOptions, Reduced, passes};
use crate::engines::verdicts::{Halt, Predicate, Verdicts};
use crate::ir::{Id, Inst, Module, Op, Owner, Section};

const HEADER_BYTES: usize = 20;
/// Runs up to this length are tried at every place, since a label goes only with its branch.
const LONGEST_SLIDING_RUN: usize = 3;

/// The instructions of a binary module. Whatever follows a bad word count is one more.
pub(crate) fn instructions(module: &[u8]) -> Vec<Range<usize>> {
    let is_little_endian = module.starts_with(&spirv::MAGIC_NUMBER.to_le_bytes());
    let (mut found, mut start) = (Vec::new(), HEADER_BYTES);
    while start < module.len() {
        let count = match module[start..] {
            [_, _, low, high, ..] if is_little_endian => u16::from_le_bytes([low, high]),
            [high, low, _, _, ..] => u16::from_be_bytes([high, low]),
            _ => 0,
        };
        let end = match count {
            0 => module.len(),
            _ => module.len().min(start + 4 * usize::from(count)),
        };
        found.push(start..end);
        start = end;
    }
    found
}

/// `on_best` gets the input once it has proved interesting, and then each smaller module.
pub(crate) fn reduce_invalid(
    input: &[u8],
    options: &ReduceOptions,
    is_interesting: Predicate,
    on_best: &mut dyn FnMut(&[u8]) -> Result<()>,
) -> Result<Reduced> {
    ensure!(!options.keep_defined, "an invalid module cannot be kept defined");
    let mut verdicts = Verdicts::new(is_interesting, options.jobs, options.step_limit);
    verdicts.start("the input", input)?;
    on_best(input)?;
    let mut search = Search { best: input.to_vec(), verdicts, on_best };
    let is_complete = Halt::is_complete(search.run())?;
    Ok(Reduced { module: search.best, is_complete })
}

/// The module, if it has what the passes rely on: types and global values that are declared before
/// their use, and branches that stay in their functions.
fn editable(binary: &[u8]) -> Option<Module> {
    let module = Module::from_bytes(binary).ok()?;
    let is_declared_before = |id: Id, user: Inst| {
        let is_earlier = |def| {
            module.function_of(user).is_some()
                || module.op(def) == Op::TypePointer
                || module.position(def) < module.position(user)
        };
        let is_global = |&def: &Inst| module.owner(def) == Owner::Section(Section::Globals);
        module.def(id).filter(is_global).is_some_and(is_earlier)
    };
    let is_sound = |inst: Inst| {
        let (op, ty) = (module.op(inst), module.ty(inst));
        let has_type = ty == 0 || module.is_type(ty) && is_declared_before(ty, inst);
        let mut operands = module.id_args(inst).map(|(_, id)| id);
        let is_local = |label| {
            module
                .block(label)
                .is_some_and(|it| Some(module.parent(it)) == module.function_of(inst))
        };
        has_type
            && match op {
                Op::Function => operands.all(|id| module.op_of(id) == Op::TypeFunction),
                Op::BranchConditional | Op::Switch => operands.skip(1).all(is_local),
                Op::Branch | Op::SelectionMerge | Op::LoopMerge => operands.all(is_local),
                _ if op.is_type() || op.is_constant() => {
                    module.function_of(inst).is_none()
                        && operands.all(|id| is_declared_before(id, inst))
                }
                _ => true,
            }
    };
    module.all_insts().into_iter().all(is_sound).then_some(module)
}

struct Search<'a, 'b> {
    best: Vec<u8>,
    verdicts: Verdicts<'a>,
    on_best: &'b mut dyn FnMut(&[u8]) -> Result<()>,
}

impl Search<'_, '_> {
    fn run(&mut self) -> Result<(), Halt> {
        if let Some(module) = editable(&self.best) {
            self.run_passes(module)?;
        }
        while self.delete_runs()? {}
        Ok(())
    }

    fn offer(
        &mut self,
        module: Vec<u8>,
        upcoming: impl Iterator<Item = Vec<u8>>,
    ) -> Result<bool, Halt> {
        self.verdicts.attempt(&module)?;
        let is_best = self.verdicts.ask(&module, upcoming)?;
        if is_best {
            (self.on_best)(&module)?;
            self.best = module;
        }
        Ok(is_best)
    }

    fn run_passes(&mut self, module: Module) -> Result<(), Halt> {
        let admit = |edited: &Module| {
            let binary = edited.to_bytes();
            editable(&binary).is_some().then_some(binary)
        };
        let mut offer = |_: &Module, binary, upcoming: &mut dyn Iterator<Item = Vec<u8>>| {
            self.offer(binary, upcoming)
        };
        // There is no validity to keep, so the edits that need a validator are made too.
        let base = Base::new(module, StandIns::Any, true);
        passes::run_all(&mut Judge { base, admit: &admit, offer: &mut offer }, None, false)
    }

    /// Tries ever shorter runs of instructions, and returns whether any went.
    fn delete_runs(&mut self) -> Result<bool, Halt> {
        let before = self.best.len();
        let mut length = instructions(&self.best).len();
        while length > 0 {
            self.delete_runs_of(length)?;
            length = match length > LONGEST_SLIDING_RUN {
                true => (length / 2).max(LONGEST_SLIDING_RUN),
                false => length - 1,
            };
        }
        Ok(self.best.len() < before)
    }

    /// Works from the end, so that a value's users are gone before its turn comes.
    fn delete_runs_of(&mut self, length: usize) -> Result<(), Halt> {
        let stride = if length > LONGEST_SLIDING_RUN { length } else { 1 };
        let (mut module, mut parts) = (self.best.clone(), instructions(&self.best));
        let mut end = parts.len();
        while end >= length {
            let without = |end: usize| {
                [&module[..parts[end - length].start], &module[parts[end - 1].end..]].concat()
            };
            let upcoming = (length..=end).rev().step_by(stride).skip(1).map(without);
            if self.offer(without(end), upcoming)? {
                (module, parts) = (self.best.clone(), instructions(&self.best));
                end -= length;
            } else {
                end -= stride;
            }
        }
        Ok(())
    }
}
