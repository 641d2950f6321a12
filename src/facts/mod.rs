//! What is known about a module beyond its instructions. Facts are never retracted.

mod closure;
mod equations;
mod synonyms;
mod uniforms;

use anyhow::{Context as _, Result, bail, ensure};

pub(crate) use synonyms::Synonyms;
pub(crate) use uniforms::Uniform;

use crate::ir::{Block, Id, Module, Op};
use crate::proto::{self, fact::Fact};

bitflags::bitflags! {
    /// Facts about a single id.
    #[derive(Clone, Copy, Default)]
    pub(crate) struct Mark: u8 {
        const DEAD_BLOCK = 1;
        const LIVESAFE = 1 << 1;
        const IRRELEVANT = 1 << 2;
        const IRRELEVANT_POINTEE = 1 << 3;
        // The rest have no message. They only decide hazards.
        /// A function cut out of another, whose preconditions only its own call establishes.
        const OUTLINED = 1 << 4;
        /// An access chain whose indices were clamped into range.
        const CLAMPED = 1 << 5;
        /// A variable that carries an argument from a store to the call after it.
        const CARRIES_ARGUMENT = 1 << 6;
    }
}

#[derive(Clone, Default)]
pub(crate) struct Facts {
    marks: Vec<Mark>,
    pub synonyms: Synonyms,
    pub uniforms: Vec<Uniform>,
}

impl Facts {
    pub(crate) fn has(&self, id: Id, mark: Mark) -> bool {
        self.marks.get(id as usize).is_some_and(|marks| marks.contains(mark))
    }

    /// Records a fact about a defined id, unless the store's rules reject it.
    pub(crate) fn mark(&mut self, module: &Module, id: Id, mark: Mark) -> bool {
        let is_pointer = module.is_pointer(module.type_of(id));
        let is_accepted = if mark.contains(Mark::DEAD_BLOCK) {
            module.block(id).is_some()
        } else if mark.contains(Mark::LIVESAFE) {
            module.function(id).is_some_and(|function| !module.is_entry_point(function))
        } else if mark.contains(Mark::IRRELEVANT) {
            module.type_of(id) != 0 && !is_pointer && !self.synonyms.knows(id)
        } else if mark.contains(Mark::IRRELEVANT_POINTEE) {
            is_pointer && !self.synonyms.knows(id)
        } else {
            module.def(id).is_some()
        };
        if is_accepted {
            self.marks.resize(self.marks.len().max(id as usize + 1), Mark::empty());
            self.marks[id as usize] |= mark;
        }
        is_accepted
    }

    pub(crate) fn is_dead(&self, module: &Module, block: Block) -> bool {
        self.has(module.label(block), Mark::DEAD_BLOCK)
    }

    /// Declared irrelevant, or a non-pointer result in a dead block.
    pub(crate) fn is_irrelevant(&self, module: &Module, id: Id) -> bool {
        self.has(id, Mark::IRRELEVANT)
            || module.def(id).is_some_and(|def| {
                module.block_of(def).is_some_and(|block| self.is_dead(module, block))
                    && module.ty(def) != 0
                    && !module.is_pointer(module.ty(def))
            })
    }

    /// Records that two parts of values are equal, unless either value is irrelevant.
    pub(crate) fn equate(&mut self, module: &Module, a: (Id, &[u32]), b: (Id, &[u32])) -> bool {
        !self.is_irrelevant(module, a.0)
            && !self.is_irrelevant(module, b.0)
            && self.synonyms.equate(module, a, b)
    }

    /// Records `result = op(operands)`, unless any of the ids is irrelevant.
    pub(crate) fn add_equation(
        &mut self,
        module: &Module,
        result: Id,
        op: Op,
        operands: &[Id],
    ) -> bool {
        let mut ids = operands.iter().chain([&result]);
        ids.all(|&id| !self.is_irrelevant(module, id))
            && self.synonyms.add_equation(module, result, op, operands)
    }

    /// Adds a fact from a file, or says why it does not fit the module.
    pub(crate) fn add(&mut self, module: &Module, fact: &proto::Fact) -> Result<()> {
        let mut mark = |id, mark, needed| {
            ensure!(self.mark(module, id, mark), "%{id} is not {needed}");
            Ok(())
        };
        match &fact.fact {
            Some(Fact::BlockIsDeadFact(fact)) => mark(fact.block_id, Mark::DEAD_BLOCK, "a block"),
            Some(Fact::FunctionIsLivesafeFact(fact)) => {
                mark(fact.function_id, Mark::LIVESAFE, "a function other than an entry point")
            }
            Some(Fact::IdIsIrrelevant(fact)) => {
                mark(fact.result_id, Mark::IRRELEVANT, "a non-pointer value without synonyms")
            }
            Some(Fact::PointeeValueIsIrrelevantFact(fact)) => {
                mark(fact.pointer_id, Mark::IRRELEVANT_POINTEE, "a pointer without synonyms")
            }
            Some(Fact::ConstantUniformFact(fact)) => {
                self.uniforms.push(Uniform::new(module, fact)?);
                Ok(())
            }
            Some(Fact::DataSynonymFact(fact)) => {
                let (a, b) =
                    fact.data1.as_ref().zip(fact.data2.as_ref()).context("a side is missing")?;
                let is_accepted = self.equate(module, (a.object, &a.index), (b.object, &b.index));
                ensure!(
                    is_accepted,
                    "%{}{:?} and %{}{:?} are not both relevant values",
                    a.object,
                    a.index,
                    b.object,
                    b.index
                );
                Ok(())
            }
            Some(Fact::IdEquationFact(fact)) => {
                let op = Op::from_u32(fact.opcode)
                    .with_context(|| format!("{} is no opcode", fact.opcode))?;
                let is_accepted = self.add_equation(module, fact.lhs_id, op, &fact.rhs_id);
                ensure!(
                    is_accepted,
                    "the equation for %{} needs other operands, all relevant values",
                    fact.lhs_id
                );
                Ok(())
            }
            None => bail!("it has no kind"),
        }
    }
}
