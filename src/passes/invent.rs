//! Invents functions at random and calls them from dead code. As they never run, they may hold
//! whatever is valid, including much that no front end emits. They read and write the shader's real
//! memory, so a compiler has to keep and translate them.

use super::functions::{call_at, inlined_size};
use super::prelude::*;
use crate::analysis::Access;
use crate::invent::{Palette, Role, Surroundings, invent_function};

/// How many of the global variables are considered.
const MAX_VARIABLES: usize = 24;

pub(super) fn invent(run: &mut Run) -> Option<()> {
    require!(run.cx.module.has(Capability::Shader));
    let at = (0..4).find_map(|_| run.hidden_dead_end())?;
    let caller = run.cx.module.function_of(at)?;
    let (sources, sinks) = memory_at(run, at);
    let has_sources = !sources.is_empty();
    let mut palette = Palette::draw(run, Surroundings::Shader { sources, sinks })?;
    if run.random.chance(30) {
        palette.callees.extend(existing_callee(run, caller));
    }
    let helpers = if run.swarm.has_op(Op::FunctionCall) { run.random.below(3) } else { 0 };
    for _ in 0..helpers {
        let helper = invent_function(run, &mut palette, Role::Helper, 40)?;
        palette.callees.push(helper);
    }
    // Parameters cannot be shrunk away, and the shader's memory has values enough.
    let role = if has_sources && run.random.chance(85) { Role::Procedure } else { Role::Helper };
    let root = invent_function(run, &mut palette, role, 160)?;
    call_at(run, root, at, |run, ty| match run.cx.module.is_pointer(ty) {
        true => run.irrelevant_argument(ty, at),
        false => run.member_value(at, ty),
    })
}

/// The global variables that code called from `at` may read, and those that it may write.
fn memory_at(run: &mut Run, at: Inst) -> (Vec<Id>, Vec<Id>) {
    let (cx, m) = (&run.cx, &run.cx.module);
    let first = run.random.below(run.sites.variables.len().saturating_sub(MAX_VARIABLES));
    let variables = run.sites.variables.iter().copied().skip(first).take(MAX_VARIABLES);
    let (mut sources, mut sinks) = (Vec::new(), Vec::new());
    for variable in variables.filter(|&id| cx.access(id, at) == Access::Established) {
        let Some((class, ty)) = m.pointer_of(variable) else { continue };
        if m.holds(ty, Traits::OPAQUE | Traits::BUILT_IN)
            || m.is_descriptor_array(class, ty)
            || m.has_decoration(variable, Decoration::BuiltIn)
        {
            continue;
        }
        if m.is_readable_class(class) && !memory_has(m, variable, &[Decoration::NonReadable]) {
            sources.push(variable);
        }
        let is_uniform = class == StorageClass::Uniform && !is_in_storage_buffer(m, variable);
        let is_seen = !is_uniform && class != StorageClass::Private;
        if is_seen && m.is_writable_class(class) && cx.is_freely_writable(variable) {
            sinks.push(variable);
        }
    }
    (sources, sinks)
}

/// A function that invented code can pass arguments to, and that does not lead back to `caller`.
fn existing_callee(run: &mut Run, caller: Function) -> Option<Function> {
    let m = &run.cx.module;
    let callee = run.random.pick(m.functions())?;
    let is_easy = |ty| match m.pointer(ty) {
        Some((class, pointee)) => class == StorageClass::Function && is_small(m, pointee),
        None => is_small(m, ty),
    };
    let returned = m.return_type(callee);
    require!(m.is_void(returned) || is_small(m, returned));
    require!(m.parameters(callee).all(|parameter| is_easy(m.ty(parameter))));
    require!(!m.is_entry_point(callee) && !m.with_callers(caller).contains(&callee));
    inlined_size(m, callee).map(|_| callee)
}
