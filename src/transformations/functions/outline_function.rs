//! Moves a region into a new function. The values that it reads become arguments, and those that it
//! provides come back in a struct.

use crate::analysis::{MAX_MEMBERS, MAX_PARAMETERS, Region};
use crate::transformations::prelude::*;

/// A region that can be outlined.
pub(crate) struct Outline {
    region: Region,
    pub inputs: Vec<Id>,
    pub outputs: Vec<Id>,
}

impl Outline {
    pub(crate) fn find(m: &Module, entry: Block, exit: Block) -> Option<Self> {
        // The entry becomes a first block, which has no phis and to which nothing may branch.
        require!(m.op(m.first(entry)) != Op::Phi && !m.is_loop_header(entry));
        // The exit's label goes to the new function and its branch stays, which no role survives.
        require!(!m.is_loop_header(exit) && !m.is_merge_or_continue(exit));
        // Stored sequences skip an entry that unreachable code branches to.
        require!(m.incoming(entry).all(|from| m.is_reachable(from)));
        let region = m.region(entry, exit)?;
        let (end, mut inputs, mut outputs) = (m.terminator(exit), Vec::new(), Vec::new());
        for inst in region.insts(m) {
            // These belong to the first block of the old function.
            require!(!is_variable(m.op(inst)) && !is_function_definition(m, inst));
            let is_input = |&def: &Inst| match m.op(def) {
                Op::FunctionParameter => true,
                Op::Label => false,
                _ => inst != end && m.block_of(def).is_some_and(|home| !region.contains(home)),
            };
            inputs.extend(m.id_args(inst).filter_map(|(_, id)| m.def(id)).filter(is_input));
            if m.uses(m.id(inst)).any(|used| used.inst == end || !region.holds(m, used.inst)) {
                // An output becomes a member of a new struct.
                require!(
                    !m.holds(m.ty(inst), Traits::NOT_A_VALUE | Traits::BUILT_IN | Traits::TOO_DEEP)
                );
                // Unreachable code may use a value that only some paths to the exit compute.
                require!(m.is_available_before(m.id(inst), end));
                require!(!is_tied_to_operation(m, m.id(inst)));
                outputs.push(m.id(inst));
            }
        }
        // Stored sequences fix the order: parameters, then the rest as laid out.
        inputs.sort_unstable_by_key(|&def| {
            (m.block_of(def).map(|home| m.block_position(home)), m.position(def))
        });
        inputs.dedup();
        let can_pass = |&def: &Inst| match m.pointer(m.ty(def)) {
            Some((class, pointee)) => {
                matches!(m.op(def), Op::Variable | Op::FunctionParameter)
                    && m.can_pass_pointer(class)
                    && !m.is_pointer(m.without_arrays(pointee))
            }
            None => {
                m.op_of(m.ty(def)) != Op::TypeUntypedPointerKHR
                    && !m.holds(m.ty(def), Traits::NOT_DATA | Traits::STORAGE_ONLY)
            }
        };
        require!(inputs.len() <= MAX_PARAMETERS && outputs.len() <= MAX_MEMBERS);
        require!(inputs.iter().all(can_pass));
        Some(Self { region, inputs: inputs.into_iter().map(|def| m.id(def)).collect(), outputs })
    }
}

impl OutlineFunction {
    fn own_ids(&self) -> [Id; 6] {
        [
            self.new_function_struct_return_type_id,
            self.new_function_type_id,
            self.new_function_id,
            self.new_function_region_entry_block,
            self.new_caller_result_id,
            self.new_callee_result_id,
        ]
    }

    /// Finds or declares the return type and the type of the new function.
    fn declare_types(&self, m: &mut Module, Outline { inputs, outputs, .. }: &Outline) -> (Id, Id) {
        let mut returned = m.find_type(Op::TypeVoid, &[]).unwrap_or_default();
        if !outputs.is_empty() {
            returned = self.new_function_struct_return_type_id;
            let members: Ids = outputs.iter().map(|&id| m.type_of(id)).collect();
            m.declare(Op::TypeStruct, 0, returned, &members);
        }
        let signature: Ids =
            [returned].into_iter().chain(inputs.iter().map(|&id| m.type_of(id))).collect();
        let ty = m.find_type(Op::TypeFunction, &signature).unwrap_or_else(|| {
            m.declare(Op::TypeFunction, 0, self.new_function_type_id, &signature);
            self.new_function_type_id
        });
        (returned, ty)
    }

    /// Moves the region's code, all but its last branch, and returns the block where it now ends.
    fn move_region(&self, m: &mut Module, region: &Region, function: Function) -> Block {
        let (merge, end) = (m.merge_inst(region.exit), m.terminator(region.exit));
        let start = m.add_block(function, None, self.new_function_region_entry_block);
        m.move_tail(m.first(region.entry), start);
        for &block in region.blocks.iter().filter(|&&block| block != region.entry) {
            m.transfer_block(block, function);
        }
        m.move_tail(merge.unwrap_or(end), region.entry);
        m.replace_uses(self.entry_block, m.label(start), |m, used| {
            m.function_of(used.inst) == Some(function)
        });
        m.rename_parent_in_successors(region.entry, self.exit_block, self.entry_block);
        if region.entry == region.exit { start } else { region.exit }
    }
}

impl Transform for OutlineFunction {
    type Site = (Outline, [IdMap; 2]);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        require!(cx.are_fresh(&self.fresh_ids()));
        let outline = Outline::find(m, cx.block(self.entry_block)?, cx.block(self.exit_block)?)?;
        require!(!outline.outputs.is_empty() || m.find_type(Op::TypeVoid, &[]).is_some());
        let (input_ids, output_ids) =
            (id_map(&self.input_id_to_fresh_id), id_map(&self.output_id_to_fresh_id));
        let missing =
            |ids: &[Id], map: &IdMap| ids.iter().filter(|id| !map.contains_key(id)).count();
        let unmapped =
            missing(&outline.inputs, &input_ids) + missing(&outline.outputs, &output_ids);
        require!(cx.has_overflow_ids(unmapped));
        Some((outline, [input_ids, output_ids]))
    }

    fn hazard(
        &self,
        cx: &Context,
        (Outline { region, inputs, outputs }, _): &Self::Site,
    ) -> Option<Hazard> {
        let m = &cx.module;
        let is_handle = |&id: &Id| m.holds(data_type(m, id), Traits::OPAQUE);
        // An output's decorations stay on its extraction, and a parameter has none.
        let output_loses = |&id: &Id| m.is_decorated(id) || m.holds(m.type_of(id), Traits::BLOCK);
        let needed = [Decoration::NonUniform, Decoration::Volatile, Decoration::Aliased];
        let input_loses = |&id: &Id| m.has_any_decoration(id, &needed);
        let is_decorated = outputs.iter().any(output_loses) || inputs.iter().any(input_loses);
        Hazard::OpaqueHandle
            .when(inputs.iter().any(is_handle))
            .or(Hazard::Decoration.when(is_decorated && !cx.is_dead(region.entry)))
    }

    fn apply(&self, cx: &mut Context, (outline, [mut input_ids, mut output_ids]): Self::Site) {
        let Outline { region, inputs, outputs } = &outline;
        let parameters: Ids =
            inputs.iter().map(|&id| cx.map_or_overflow(&mut input_ids, id)).collect();
        let results: Ids =
            outputs.iter().map(|&id| cx.map_or_overflow(&mut output_ids, id)).collect();
        let m = &mut cx.module;
        // Stored sequences count every id on offer, used or not.
        self.own_ids()
            .into_iter()
            .chain(input_ids.into_values())
            .chain(output_ids.into_values())
            .for_each(|id| m.raise_bound(id));

        let (returned, ty) = self.declare_types(m, &outline);
        let function = m.add_function(returned, self.new_function_id, &[NO_CONTROL, ty]);
        let last = self.move_region(m, region, function);
        for (&old, &new) in inputs.iter().zip(&parameters) {
            m.add_parameter(function, m.type_of(old), new);
        }
        for (&old, &new) in inputs.iter().zip(&parameters).chain(outputs.iter().zip(&results)) {
            m.replace_uses(old, new, |m, used| m.function_of(used.inst) == Some(function));
        }
        if outputs.is_empty() {
            m.emit(last, Op::Return, &[]);
        } else {
            m.insert(last, Op::CompositeConstruct, returned, self.new_callee_result_id, &results);
            m.emit(last, Op::ReturnValue, &[self.new_callee_result_id]);
        }

        let at = m.body_end(region.entry);
        let call = self.new_caller_result_id;
        let operands = [&[self.new_function_id], &inputs[..]].concat();
        m.insert(at, Op::FunctionCall, returned, call, &operands);
        for (member, (&old, &new)) in (0..).zip(outputs.iter().zip(&results)) {
            if let Some(def) = m.def(old) {
                m.set_id(def, new);
                m.insert(at, Op::CompositeExtract, m.ty(def), old, &[call, member]);
            }
        }

        let caller = m.function_id(m.parent(region.entry));
        for (&input, &parameter) in inputs.iter().zip(&parameters) {
            cx.mark_if(cx.has_irrelevant_pointee(input), parameter, Mark::IRRELEVANT_POINTEE);
        }
        let (is_livesafe, is_dead) =
            (cx.facts.has(caller, Mark::LIVESAFE), cx.is_dead(region.entry));
        cx.mark_if(is_livesafe, self.new_function_id, Mark::LIVESAFE | Mark::OUTLINED);
        cx.mark_if(is_dead, self.new_function_region_entry_block, Mark::DEAD_BLOCK);
    }

    fn fresh_ids(&self) -> Ids {
        self.own_ids()
            .into_iter()
            .chain(seconds(&self.input_id_to_fresh_id))
            .chain(seconds(&self.output_id_to_fresh_id))
            .collect()
    }

    fn describe(&self) -> String {
        format!(
            "move the blocks from %{} to %{} into a new function %{}",
            self.entry_block, self.exit_block, self.new_function_id
        )
    }
}
