//! Replaces a call at the end of a block by a renamed copy of the callee's body.

use crate::transformations::prelude::*;

pub(crate) struct Site {
    call: Inst,
    block: Block,
    next: Block,
    callee: Function,
    ids: IdMap,
}

/// The labels but the first, and the results, of a function's blocks.
pub(crate) fn ids_to_inline(m: &Module, callee: Function) -> impl Iterator<Item = Id> {
    m.blocks(callee).flat_map(|block| {
        let label = (!m.is_entry_block(block)).then(|| m.label(block));
        let results = m.insts(block).map(|inst| m.id(inst)).filter(|&id| id != 0);
        label.into_iter().chain(results)
    })
}

/// Whether a function can only end at one return, outside every construct.
pub(crate) fn has_single_exit(m: &Module, function: Function) -> bool {
    let mut exits = m.blocks(function).filter(|&block| !is_branch(m.terminator_op(block)));
    let is_plain_return = |exit| {
        is_return(m.terminator_op(exit))
            && m.is_reachable(exit)
            && m.nesting(exit).construct.is_none()
    };
    exits.next().is_some_and(is_plain_return) && exits.next().is_none()
}

/// Each parameter of `callee`, with what `call` passes for it.
fn bindings(m: &Module, callee: Function, call: Inst) -> impl Iterator<Item = (Id, Id)> + Clone {
    let parameters = m.parameters(callee).map(|parameter| m.id(parameter));
    parameters.zip(m.call_arguments(call).iter().copied())
}

impl Transform for InlineFunction {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (call, block) = cx.local(self.function_call_id)?;
        let callee = cx.function(m.function_id(m.callee(call)?))?;
        let next = m.branch_target(block)?;
        require!(m.next(call) == Some(m.terminator(block)) && callee != m.parent(block));
        // The return becomes a branch, which could not leave a construct.
        require!(has_single_exit(m, callee));
        // Nothing takes over the id of a call that has no value.
        require!(!m.is_void(m.ty(call)) || m.mention_count(self.function_call_id, 1) == 0);
        require!(m.blocks(callee).all(|inner| m.can_nest(block, m.nesting(inner).depth)));
        require!(bindings(m, callee, call).all(|(parameter, id)| m.can_substitute(parameter, id)));
        // Further blocks go just before the next one, which must not put them ahead of what they need.
        if m.blocks(callee).nth(1).is_some() {
            require!(m.block_position(next) > m.block_position(block));
            require!(m.uses(self.function_call_id).all(|used| may_be_defined_at(m, used, next)));
        }
        let offered = id_map(&self.result_id_map);
        require!(cx.are_fresh_with(&offered, &[]));
        require!(m.parameters(callee).all(|parameter| !offered.contains_key(&m.id(parameter))));
        let ids: IdMap =
            ids_to_inline(m, callee).filter_map(|id| Some((id, *offered.get(&id)?))).collect();
        require!(cx.has_overflow_ids(ids_to_inline(m, callee).count() - ids.len()));
        Some(Site { call, block, next, callee, ids })
    }

    fn hazard(
        &self,
        cx: &Context,
        &Site { call, block, callee, .. }: &Self::Site,
    ) -> Option<Hazard> {
        let m = &cx.module;
        let mut arguments = bindings(m, callee, call);
        if arguments.clone().any(|(_, argument)| m.holds(m.type_of(argument), Traits::OPAQUE)) {
            return Some(Hazard::OpaqueHandle);
        }
        require!(cx.may_run(call));
        let mut values = m.parameters(callee).chain(m.body(callee)).chain([call]);
        // A hoisted variable is initialised once, not in every iteration.
        let goes_stale =
            |inst| m.initialiser(m.id(inst)).is_some() && !cx.has_irrelevant_pointee(m.id(inst));
        // One use of an irrelevant id becomes many, which may then change one by one.
        let is_spread = |(parameter, argument)| {
            cx.is_irrelevant(argument)
                && !cx.is_irrelevant(parameter)
                && m.uses(parameter).nth(1).is_some()
        };
        // The copies have no decorations.
        Hazard::Decoration
            .when(values.any(|inst| m.is_decorated(m.id(inst))))
            .or_else(|| {
                Hazard::MemoryOrder
                    .when(m.nesting(block).loop_depth > 0 && m.body(callee).any(goes_stale))
            })
            .or_else(|| Hazard::IrrelevantOperand.when(arguments.any(is_spread)))
    }

    fn apply(&self, cx: &mut Context, Site { call, block, next, callee, mut ids }: Self::Site) {
        for id in ids_to_inline(&cx.module, callee).collect::<Vec<_>>() {
            cx.map_or_overflow(&mut ids, id);
        }
        let m = &mut cx.module;
        ids.extend(bindings(m, callee, call));
        ids.extend(m.entry(callee).map(|entry| (m.label(entry), m.label(block))));
        let rename = |id| *ids.get(&id).unwrap_or(&id);
        let (result_type, caller_entry) = (m.ty(call), m.entry(m.parent(block)).unwrap_or(block));
        m.strip(self.function_call_id);
        m.remove(call);
        // The old branch stays until the end, so that the block is never empty.
        let old_branch = m.terminator(block);
        let mut returning = block;
        for original in m.blocks(callee).collect::<Vec<_>>() {
            let copy = if m.is_entry_block(original) {
                block
            } else {
                m.add_block_before(next, rename(m.label(original)))
            };
            for inst in m.insts(original).collect::<Vec<_>>() {
                match m.op(inst) {
                    op if is_variable(op) => {
                        _ = m.copy(m.first(caller_entry), inst, rename(m.id(inst)), rename)
                    }
                    op if is_return(op) => {
                        if op == Op::ReturnValue {
                            let (id, value) =
                                (self.function_call_id, m.arg(inst, OpReturnValue::VALUE));
                            m.insert(copy, Op::CopyObject, result_type, id, &[rename(value)]);
                        }
                        m.emit(copy, Op::Branch, &[m.label(next)]);
                        returning = copy;
                    }
                    // It describes the callee, and would be invalid in the caller.
                    _ if m.is_debug_info(inst) && m.uses(m.id(inst)).next().is_none() => {}
                    _ => _ = m.copy(copy, inst, rename(m.id(inst)), rename),
                }
            }
        }
        m.remove(old_branch);
        m.rename_parent(next, m.label(block), m.label(returning));
    }

    fn fresh_ids(&self) -> Ids {
        seconds(&self.result_id_map).collect()
    }

    fn describe(&self) -> String {
        format!("inline the call %{}", self.function_call_id)
    }
}
