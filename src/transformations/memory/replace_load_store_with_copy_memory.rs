//! After `%x = OpLoad %type %source`, `OpStore %target %x` becomes `OpCopyMemory %target %source`.

use super::replace_copy_memory_with_load_store::copied_type;
use crate::transformations::memory_operands::has_memory_semantics;
use crate::transformations::prelude::*;

fn between(m: &Module, load: Inst, store: Inst) -> impl Iterator<Item = Inst> {
    m.onwards(load).take_while(move |&inst| inst != store)
}

impl Transform for ReplaceLoadStoreWithCopyMemory {
    type Site = (Inst, Inst);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let load = cx.locate_op(self.load_instruction_descriptor, Op::Load)?;
        let store = cx.locate_op(self.store_instruction_descriptor, Op::Store)?;
        let ([source], [target, stored]) = (m.leading_args(load), m.leading_args(store));
        require!(stored == m.id(load) && m.block_of(load) == m.block_of(store));
        copied_type(m, target, source)?;
        // The source is now read at the store. Stored sequences skip the step only for these
        // instructions in between; the others that may write are hazards.
        let (class, _) = m.pointer_of(source)?;
        let ignores_barriers = {
            use StorageClass::*;
            matches!(class, UniformConstant | Input | Uniform | Private | Function)
        };
        let intervenes = |inst| match m.op(inst) {
            Op::Store | Op::CopyMemory | Op::CopyMemorySized => true,
            Op::MemoryBarrier | Op::MemoryNamedBarrier => !ignores_barriers,
            op => is_atomic(op) && op != Op::AtomicLoad,
        };
        require!(!between(m, load, store).any(intervenes));
        Some((load, store))
    }

    fn hazard(&self, cx: &Context, &(load, store): &Self::Site) -> Option<Hazard> {
        require!(cx.may_run(store));
        let (m, source) = (&cx.module, cx.module.arg(load, OpLoad::POINTER));
        let is_quiet = |inst| match m.op(inst) {
            Op::Load | Op::SampledImage => true,
            Op::ExtInst => m.is_pure_extended(inst) || m.is_debug_info(inst),
            op => is_simple(op) || is_image_read(op),
        };
        let may_differ = !between(m, load, store).all(is_quiet)
            || memory_has(m, source, &[Decoration::Volatile, Decoration::Coherent])
            || has_memory_semantics(m, load)
            || has_memory_semantics(m, store);
        // Later steps may write irrelevant memory between the load and the copy.
        let is_free = |pointer| cx.has_irrelevant_pointee(pointer_root(m, pointer));
        Hazard::MemoryOrder
            .when(may_differ || (is_free(source) && !is_free(m.arg(store, OpStore::POINTER))))
            .or_else(|| {
                Hazard::Decoration.when(m.has_decoration(m.id(load), Decoration::NonUniform))
            })
    }

    fn apply(&self, cx: &mut Context, (load, store): Self::Site) {
        let m = &mut cx.module;
        m.replace(
            store,
            Op::CopyMemory,
            &[m.arg(store, OpStore::POINTER), m.arg(load, OpLoad::POINTER)],
        );
    }

    fn describe(&self) -> String {
        format!(
            "turn {} into a copy from the source of {}",
            place(self.store_instruction_descriptor),
            place(self.load_instruction_descriptor)
        )
    }
}
