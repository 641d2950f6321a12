//! Passes on variables, loads, stores, copies and access chains.

use super::prelude::*;

pub(super) fn global_variable(run: &mut Run) -> Option<()> {
    let is_compute = run.cx.module.all_stages(|model| model == ExecutionModel::GLCompute);
    let class = if is_compute && run.random.chance(30) {
        StorageClass::Workgroup
    } else {
        StorageClass::Private
    };
    let ty = run.some_type()?;
    run.variable(class, ty, None).map(drop)
}

pub(super) fn local_variables(run: &mut Run, function: Function) -> Option<()> {
    for _ in 0..run.random.range(1..=4) {
        let ty = run.some_type()?;
        run.variable(StorageClass::Function, ty, Some(function))?;
    }
    Some(())
}

impl Run<'_> {
    /// A place, which is `at` or else in dead code, and a pointer that can be read there.
    fn readable(
        &mut self,
        at: Inst,
        test: impl Fn(&Module, StorageClass, Id) -> bool,
    ) -> Option<(Inst, Id, Id)> {
        let at = self.random.chance(25).then(|| self.gap_in_dead_code()).flatten().unwrap_or(at);
        let pointer = self.value(at, |cx, id, ty| {
            cx.module.pointer(ty).is_some_and(|(class, pointee)| test(&cx.module, class, pointee))
                && cx.read_hazard(id, at).is_none()
        })?;
        Some((at, pointer, self.cx.module.pointer_of(pointer)?.1))
    }
}

pub(super) fn load(run: &mut Run, at: Inst) -> Option<()> {
    let (at, pointer_id, ty) = run.readable(at, |m, _, ty| m.part_count(ty) <= 256)?;
    let m = &run.cx.module;
    let mut step =
        Load { pointer_id, instruction_to_insert_before: describe(m, at), ..Load::default() };
    // Vulkan allows an atomic at Invocation scope only in the older form of storage buffer.
    let allows_atomic =
        m.pointer_of(pointer_id)?.0 == StorageClass::Uniform && is_in_storage_buffer(m, pointer_id);
    if allows_atomic && m.numeric(ty).is_some_and(Numeric::is_int32) && run.random.coin() {
        step.is_atomic = true;
        step.memory_scope_id = run.index(spirv::Scope::Invocation as u32)?;
        step.memory_semantics_id = run.index(0)?;
    }
    run.define(|fresh_id| Load { fresh_id, ..step }).map(drop)
}

pub(super) fn store_sites(run: &mut Run) -> usize {
    8 * (run.sites.dead_blocks.len() + run.sites.irrelevant_pointers.len())
}

pub(super) fn store(run: &mut Run) -> Option<()> {
    let sites = store_sites(run);
    if run.random.below(sites) < 8 * run.sites.dead_blocks.len() {
        let at = run.gap_in_dead_code()?;
        return store_in_dead_code(run, at);
    }
    let pointer = run.random.pick(&run.sites.irrelevant_pointers)?;
    let at = run.gap_after(pointer)?;
    store_to(run, pointer, at)
}

/// A store to memory that matters is what keeps a compiler from deleting added code unseen.
pub(super) fn store_in_dead_code(run: &mut Run, at: Inst) -> Option<()> {
    let pointer = run.value(at, |cx, id, ty| {
        cx.module.pointer(ty).is_some_and(|(class, _)| {
            cx.module.is_writable_class(class) && class != StorageClass::Uniform
        }) && !cx.has_irrelevant_pointee(id)
    })?;
    store_to(run, pointer, at)
}

fn store_to(run: &mut Run, pointer_id: Id, at: Inst) -> Option<()> {
    let (_, ty) = run.cx.usable_pointer(pointer_id, at)?;
    let value_id = run.member_value(at, ty)?;
    run.apply(Store {
        pointer_id,
        value_id,
        instruction_to_insert_before: describe(&run.cx.module, at),
        ..Store::default()
    })
}

pub(super) fn access_chain(run: &mut Run, at: Inst) -> Option<()> {
    let (at, pointer, _) = run.readable(at, |m, class, ty| {
        m.member_count(ty).is_some() && !m.is_descriptor_array(class, ty)
    })?;
    let (class, _) = run.cx.module.pointer_of(pointer)?;
    // The clamp makes any index safe, so it may as well be one that the compiler cannot know.
    let dynamic_chance = if class == StorageClass::PushConstant { 0 } else { 50 };
    run.chain(pointer, at, 85, dynamic_chance).map(drop)
}

impl Run<'_> {
    /// A pointer to some scalar behind `pointer`, by constant indices.
    pub(super) fn chain_to_scalar(&mut self, pointer: Id, at: Inst) -> Option<Id> {
        let (_, ty) = self.cx.module.pointer_of(pointer)?;
        if self.cx.module.is_composite(ty) {
            self.chain(pointer, at, 100, 0)
        } else {
            Some(pointer)
        }
    }

    /// The chances are those of going a level deeper, and of an index that is no constant.
    fn chain(
        &mut self,
        pointer_id: Id,
        at: Inst,
        deeper_chance: u32,
        dynamic_chance: u32,
    ) -> Option<Id> {
        let (class, mut ty) = self.cx.module.pointer_of(pointer_id)?;
        let (mut index_id, mut fresh_ids_for_clamping) = (Vec::new(), Vec::new());
        while let Some(count) =
            self.cx.module.member_count(ty).filter(|_| self.random.chance(deeper_chance))
        {
            let member = self.random.below(count as usize) as u32;
            let mut index = self.index(member)?;
            if self.cx.module.op_of(ty) != Op::TypeStruct {
                let is_index = |cx: &Context, id, ty| {
                    cx.module.numeric(ty).is_some_and(Numeric::is_int32) && !cx.is_irrelevant(id)
                };
                if self.random.chance(dynamic_chance) {
                    index = self
                        .value(at, is_index)
                        .filter(|&id| self.is_pinned(id, at))
                        .unwrap_or(index);
                }
                self.numeric_type(Numeric::BOOL)?;
                self.number(self.cx.module.numeric_of(index)?, (count - 1).into())?;
                fresh_ids_for_clamping.push(self.fresh_pair());
            }
            index_id.push(index);
            ty = self.cx.module.member_type(ty, member)?;
        }
        self.pointer_type(class, ty)?;
        let instruction_to_insert_before = describe(&self.cx.module, at);
        self.define(|fresh_id| AccessChain {
            fresh_id,
            pointer_id,
            index_id,
            instruction_to_insert_before,
            fresh_ids_for_clamping,
        })
    }
}

pub(super) fn copy_memory(run: &mut Run, at: Inst) -> Option<()> {
    let (at, source_id, ty) = run.readable(at, |m, _, ty| is_small(m, ty))?;
    let (storage_class, initializer_id) = run.scratch(ty)?;
    let instruction_descriptor = describe(&run.cx.module, at);
    run.define(|fresh_id| AddCopyMemory {
        instruction_descriptor,
        fresh_id,
        source_id,
        storage_class,
        initializer_id,
    })
    .map(drop)
}

pub(super) fn toggle_access_chain(run: &mut Run, chain: Inst) -> Option<()> {
    run.apply(ToggleAccessChainInstruction {
        instruction_descriptor: describe(&run.cx.module, chain),
    })
}

pub(super) fn push_through_variable(run: &mut Run, at: Inst) -> Option<()> {
    let value_id = run.value(at, |cx, _, ty| is_small(&cx.module, ty))?;
    let (variable_storage_class, initializer_id) = run.scratch(run.cx.module.type_of(value_id))?;
    let (value_synonym_id, variable_id, instruction_descriptor) =
        (run.fresh(), run.fresh(), describe(&run.cx.module, at));
    run.apply(PushIdThroughVariable {
        value_id,
        value_synonym_id,
        variable_id,
        initializer_id,
        variable_storage_class,
        instruction_descriptor,
    })
}

pub(super) fn copy_object_to_store_load(run: &mut Run, copy: Inst) -> Option<()> {
    let copy_object_result_id = run.cx.module.id(copy);
    let (variable_storage_class, variable_initializer_id) = run.scratch(run.cx.module.ty(copy))?;
    let fresh_variable_id = run.fresh();
    run.apply(ReplaceCopyObjectWithStoreLoad {
        copy_object_result_id,
        fresh_variable_id,
        variable_storage_class,
        variable_initializer_id,
    })
}

pub(super) fn copy_memory_to_load_store(run: &mut Run, copy: Inst) -> Option<()> {
    let (fresh_id, copy_memory_instruction_descriptor) =
        (run.fresh(), describe(&run.cx.module, copy));
    run.apply(ReplaceCopyMemoryWithLoadStore { fresh_id, copy_memory_instruction_descriptor })
}

pub(super) fn load_store_to_copy_memory(run: &mut Run, store: Inst) -> Option<()> {
    let m = &run.cx.module;
    let load = m.def_as(m.arg(store, OpStore::OBJECT), Op::Load)?;
    run.apply(ReplaceLoadStoreWithCopyMemory {
        load_instruction_descriptor: describe(m, load),
        store_instruction_descriptor: describe(m, store),
    })
}

pub(super) fn mutate_pointer(run: &mut Run, at: Inst) -> Option<()> {
    use StorageClass::{Function, Private, Workgroup};
    let (at, pointer_id, ty) = run.readable(at, |m, class, ty| {
        matches!(class, Function | Private | Workgroup) && is_small(m, ty)
    })?;
    run.zero(ty, Irrelevant)?;
    let (fresh_id, insert_before) = (run.fresh(), describe(&run.cx.module, at));
    run.apply(MutatePointer { pointer_id, fresh_id, insert_before })
}

pub(super) fn swap_variables(run: &mut Run, variable: Inst) -> Option<()> {
    let m = &run.cx.module;
    let later = m.onwards(variable).skip(1).take(16).take_while(|&inst| m.op(inst) == Op::Variable);
    let other = run.random.pick_from(later)?;
    run.apply(SwapFunctionVariables { result_id1: m.id(variable), result_id2: m.id(other) })
}
