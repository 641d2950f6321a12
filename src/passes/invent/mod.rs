//! Invents functions at random and calls them from dead code. As they never run, they may hold
//! whatever is valid, including much that no front end emits. They read and write the shader's real
//! memory, so a compiler has to keep and translate them.

mod composites;
mod draft;
mod expressions;
mod flow;
mod loops;
mod memory;
mod operations;
mod palette;

use super::functions::{call_at, inlined_size};
use super::prelude::*;
use draft::Draft;
use palette::Palette;

pub(super) fn invent(run: &mut Run) -> Option<()> {
    require!(run.cx.module.has(Capability::Shader));
    let at = (0..4).find_map(|_| run.hidden_dead_end())?;
    let caller = run.cx.module.function_of(at)?;
    let mut palette = Palette::draw(run, at)?;
    if run.random.chance(30) {
        palette.callees.extend(existing_callee(run, caller));
    }
    let helpers = if run.swarm.has_op(Op::FunctionCall) { run.random.below(3) } else { 0 };
    for _ in 0..helpers {
        let helper = Draft::new(run, &palette, 40).add_function(true)?;
        palette.callees.push(helper);
    }
    // Parameters cannot be shrunk away, and the shader's memory has values enough.
    let passes_values = palette.sources.is_empty() || run.random.chance(15);
    let root = Draft::new(run, &palette, 160).add_function(passes_values)?;
    call_at(run, root, at, |run, ty| match run.cx.module.is_pointer(ty) {
        true => run.irrelevant_argument(ty, at),
        false => run.member_value(at, ty),
    })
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
