//! Checks one function: its signature, layout, phis, and that definitions dominate uses.

use anyhow::{Context as _, Result, bail, ensure};

use super::{at, exists, operands_fit, structure};
use crate::ir::opcodes::{is_branch, is_merge, is_variable, preamble_rank};
use crate::ir::{
    Block, Blocks, Capability, DominatorTree, Edges, Function, Graph, Id, Inst, Module, Op, Owner,
    StorageClass, Version,
};

pub(crate) fn verify_function(module: &Module, function: Function) -> Result<()> {
    let name = || format!("function %{}", module.function_id(function));
    for block in module.blocks(function) {
        verify_labels(module, block).with_context(|| at(module, module.terminator(block)))?;
    }
    if module.is_frozen(function) {
        let mut operands = module.body(function).flat_map(|inst| module.id_args(inst));
        ensure!(operands.all(|(_, id)| exists(module, id)), "{} uses an undefined id", name());
        return Ok(());
    }
    verify_signature(module, function).with_context(name)?;
    let Some(entry) = module.entry(function) else { return Ok(()) };
    ensure!(module.incoming(entry).next().is_none(), "{} branches to its first block", name());

    let graph = Graph::new(module, function);
    let tree = DominatorTree::new(&graph, Edges::Branches);
    let checker = Checker { module, function, tree };
    let mut laid_out = vec![false; module.slot_count(function)];
    for block in module.blocks(function) {
        let follows_dominator =
            checker.tree.idom(module.slot(block)).is_none_or(|idom| laid_out[idom]);
        ensure!(follows_dominator, "block %{} comes before its dominator", module.label(block));
        laid_out[module.slot(block)] = true;
        checker.verify_block(block)?;
    }
    if module.has(Capability::Shader) {
        structure::verify(module, function, &graph)?;
    }
    Ok(())
}

fn verify_signature(module: &Module, function: Function) -> Result<()> {
    let declared = module.def_as(module.arg(module.function_inst(function), 1), Op::TypeFunction);
    let declared = module.args(declared.context("its type is not a function type")?);
    let parameters = module.parameters(function).map(|parameter| module.ty(parameter));
    let actual = std::iter::once(module.return_type(function)).chain(parameters);
    ensure!(actual.eq(declared.iter().copied()), "its signature differs from its type");
    Ok(())
}

fn verify_labels(module: &Module, block: Block) -> Result<()> {
    let terminator = module.terminator(block);
    let op = module.op(terminator);
    let targets =
        module.id_args(terminator).filter(|_| is_branch(op)).skip(usize::from(op != Op::Branch));
    let declared = module.merge_inst(block).into_iter().flat_map(|merge| module.id_args(merge));
    for (_, label) in targets.chain(declared) {
        let is_local =
            module.block(label).is_some_and(|b| module.parent(b) == module.parent(block));
        ensure!(is_local, "%{label} is not a block of this function");
    }
    Ok(())
}

struct Checker<'a> {
    module: &'a Module,
    function: Function,
    tree: DominatorTree,
}

impl Checker<'_> {
    fn verify_block(&self, block: Block) -> Result<()> {
        let module = self.module;
        let mut in_head = true;
        for inst in module.insts(block) {
            let op = module.op(inst);
            let is_placed = match op {
                Op::Phi => in_head && !module.is_entry_block(block),
                _ if is_variable(op) => {
                    let is_local = module.arg(inst, 0) == StorageClass::Function as u32;
                    in_head && is_local && module.is_entry_block(block)
                }
                Op::LoopMerge | Op::SelectionMerge => {
                    let other = if op == Op::LoopMerge { Op::Branch } else { Op::Switch };
                    let next = module.next(inst).map(|next| module.op(next));
                    next == Some(Op::BranchConditional) || next == Some(other)
                }
                _ => {
                    in_head = in_head && module.is_debug_info(inst);
                    !(op.is_type()
                        || op.is_constant()
                        || op.is_annotation()
                        || preamble_rank(op).is_some())
                }
            };
            ensure!(is_placed, "{} is out of place", at(module, inst));
            self.verify_inst(block, inst).with_context(|| at(module, inst))?;
        }
        Ok(())
    }

    fn verify_inst(&self, block: Block, inst: Inst) -> Result<()> {
        let module = self.module;
        let (op, ty, args) = (module.op(inst), module.ty(inst), module.args(inst));
        ensure!(ty == 0 || module.is_type(ty), "%{ty} is not a type");
        match op {
            Op::Phi => self.verify_phi(block, inst)?,
            Op::Branch => {}
            _ if is_merge(op) => {}
            _ if is_branch(op) => self.verify_operand(args[0], block, Some(inst))?,
            _ => module
                .id_args(inst)
                .try_for_each(|(_, id)| self.verify_operand(id, block, Some(inst)))?,
        }
        let returned = module.return_type(self.function);
        let fits = match op {
            Op::Return => module.is_void(returned),
            Op::ReturnValue => module.value_type(args[0]) == Some(returned),
            _ => operands_fit(module, op, ty, args),
        };
        ensure!(fits, "its operands have the wrong types");
        let has_equal_labels = op == Op::BranchConditional && args[1] == args[2];
        ensure!(!has_equal_labels || module.version() < Version::V1_6, "its targets are equal");
        Ok(())
    }

    fn verify_phi(&self, block: Block, phi: Inst) -> Result<()> {
        let module = self.module;
        let mut parents = Blocks::new();
        for pair in module.args(phi).chunks_exact(2) {
            let parent = module.block(pair[1]).filter(|&b| module.parent(b) == self.function);
            let parent = parent.context("a parent is not a block of this function")?;
            self.verify_operand(pair[0], parent, None)?;
            parents.push(parent);
        }
        parents.sort_unstable_by_key(|&parent| module.block_position(parent));
        ensure!(parents == module.predecessors(block), "it needs one value for each predecessor");
        Ok(())
    }

    /// `user` is `None` for a phi, which reads at the end of `block`.
    #[inline]
    fn verify_operand(&self, id: Id, block: Block, user: Option<Inst>) -> Result<()> {
        let module = self.module;
        let Some(def) = module.def(id) else { bail!("%{id} is not defined") };
        let is_local =
            matches!(module.owner(def), Owner::Block(_)) || module.op(def) == Op::FunctionParameter;
        if !is_local {
            return Ok(());
        }
        ensure!(
            module.function_of(def) == Some(self.function),
            "%{id} belongs to another function"
        );
        let Some(home) = module.block_of(def) else { return Ok(()) };
        if home == block {
            let precedes = user.is_none_or(|user| module.position(def) < module.position(user));
            ensure!(precedes, "%{id} is used before its definition");
            return Ok(());
        }
        ensure!(module.op(def) != Op::SampledImage, "%{id} is a sampled image from another block");
        let is_sound = match self.tree.is_reachable(module.slot(block)) {
            true => self.tree.dominates(module.slot(home), module.slot(block)),
            false => user.is_none() || module.is_laid_out_by(id, block),
        };
        ensure!(is_sound, "the definition of %{id} does not dominate this use");
        Ok(())
    }
}
