//! After `%x = OpLoad %type %source`, `OpStore %target %x` becomes `OpCopyMemory %target %source`.

use super::replace_copy_memory_with_load_store::copied_type;
use crate::transformations::prelude::*;

fn between(m: &Module, load: Inst, store: Inst) -> impl Iterator<Item = Inst> {
    m.onwards(load).take_while(move |&inst| inst != store)
}

impl Transform for ReplaceLoadStoreWithCopyMemory {
    type Site = (Inst, Inst);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let load =
            cx.locate(self.load_instruction_descriptor).filter(|&inst| m.op(inst) == Op::Load)?;
        let store =
            cx.locate(self.store_instruction_descriptor).filter(|&inst| m.op(inst) == Op::Store)?;
        require!(m.arg(store, 1) == m.id(load) && m.block_of(load) == m.block_of(store));
        copied_type(m, m.arg(store, 0), m.arg(load, 0))?;
        let ignores_barriers = {
            use StorageClass::*;
            matches!(
                m.pointer_of(m.arg(load, 0))?.0,
                UniformConstant | Input | Uniform | Private | Function
            )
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
        let (m, source) = (&cx.module, cx.module.arg(load, 0));
        let is_quiet = |inst| match m.op(inst) {
            Op::Load | Op::SampledImage => true,
            Op::ExtInst => m.is_pure_extended(inst) || m.is_debug_info(inst),
            op => is_simple(op) || is_image_read(op),
        };
        let may_differ = !between(m, load, store).all(is_quiet)
            || m.memory_has(source, &[Decoration::Volatile, Decoration::Coherent])
            || m.has_memory_semantics(load)
            || m.has_memory_semantics(store);
        // Later steps may write irrelevant memory between the load and the copy.
        let is_free = |pointer| cx.has_irrelevant_pointee(m.pointer_root(pointer));
        Hazard::MemoryOrder
            .when(may_differ || (is_free(source) && !is_free(m.arg(store, 0))))
            .or_else(|| {
                Hazard::Decoration.when(m.has_decoration(m.id(load), Decoration::NonUniform))
            })
    }

    fn apply(&self, cx: &mut Context, (load, store): Self::Site) {
        let m = &mut cx.module;
        m.replace(store, Op::CopyMemory, &[m.arg(store, 0), m.arg(load, 0)]);
    }

    fn describe(&self) -> String {
        format!(
            "turn {} into a copy from the source of {}",
            place(self.store_instruction_descriptor),
            place(self.load_instruction_descriptor)
        )
    }
}
