//! The edits that experiments make. Each takes one thing out of a compiler's sight.

use rustc_hash::FxHashMap;

use crate::interpreter::Seen;
use crate::ir::opcodes::{is_branch, is_return, is_terminator};
use crate::ir::{
    At, Builder, Decoration, ExtSet, Id, Inst, Module, Numeric, Op, Owner, Section, StorageClass,
};

/// A composite with more parts is not spelt out.
const MOST_PARTS: u32 = 256;

/// Puts a load in the place of an instruction. It gives the first value that the instruction gave,
/// or zero. `None` if no variable can hold that value.
pub(crate) fn hide_value(
    module: &mut Module,
    inst: Inst,
    values: &FxHashMap<Id, Seen>,
) -> Option<()> {
    let (id, ty, block) = (module.id(inst), module.ty(inst), module.block_of(inst)?);
    let variable = new_variable(module, inst, ty)?;
    let constant = new_constant(module, ty, values.get(&id));
    let place = if module.op(inst) == Op::Phi { module.body_start(block) } else { inst };
    let loaded = pass_through(module, place, variable, constant);
    module.replace_uses(id, loaded, |_, _| true);
    module.erase(inst);
    Some(())
}

/// Turns an instruction into a copy of the first value that it gave, and gives that copy.
pub(crate) fn copy_constant(
    module: &mut Module,
    inst: Inst,
    values: &FxHashMap<Id, Seen>,
) -> Option<Inst> {
    let is_plain = !matches!(module.op(inst), Op::Phi | Op::CopyObject | Op::FunctionCall);
    if !is_plain || module.block_of(inst).is_none() || !module.can_create_constant(module.ty(inst))
    {
        return None;
    }
    let constant = new_constant(module, module.ty(inst), values.get(&module.id(inst)));
    Some(module.replace(inst, Op::CopyObject, &[constant]))
}

/// Has an instruction take zeros from memory in the place of these undefined operands.
pub(crate) fn hide_undefined(module: &mut Module, inst: Inst, indices: &[usize]) {
    for &index in indices {
        let ty = module.type_of(module.arg(inst, index));
        if module.can_create_constant(ty) {
            let zero = new_constant(module, ty, None);
            module.set_arg(inst, index, zero);
        }
    }
    hide_operands(module, inst, indices);
}

/// Makes a switch a branch that goes to its default, and not to its first case. `None` for any other instruction.
pub(crate) fn turn_switch_into_branch(module: &mut Module, inst: Inst) -> Option<()> {
    if module.op(inst) != Op::Switch {
        return None;
    }
    let mut targets = module.id_args(inst).skip(1).map(|(_, label)| label);
    let (default, case) = (targets.next()?, targets.next());
    drop(targets);
    let merge = module.merge_label(module.merge_inst(module.block_of(inst)?)?);
    let condition = Builder::on(&mut *module).constant(Numeric::BOOL, 1);
    module.replace(inst, Op::BranchConditional, &[condition, default, case.unwrap_or(merge)]);
    Some(())
}

/// Has a function return where it ends the invocation in another way. `None` for any other instruction.
pub(crate) fn turn_abort_into_return(module: &mut Module, inst: Inst) -> Option<()> {
    let op = module.op(inst);
    let is_abort = is_terminator(op) && !is_branch(op) && !is_return(op) && op != Op::Unreachable;
    let returned = module.return_type(module.function_of(inst).filter(|_| is_abort)?);
    module.replace(inst, if module.is_void(returned) { Op::Return } else { Op::Unreachable }, &[]);
    Some(())
}

/// The module without a named feature, or `None` if we know of no way to take that out.
pub(super) fn without_feature(module: &Module, name: &str) -> Option<Module> {
    let belongs: fn(&Module, Inst) -> bool = match name {
        "shader-debug-info" | "opencl-debug-info" => Module::is_debug_info,
        "non-semantic" => |m, it| matches!(m.ext_inst(it), Some((ExtSet::NonSemantic, _))),
        "relaxed-precision" => {
            |m, it| m.op(it) == Op::Decorate && m.arg(it, 1) == Decoration::RelaxedPrecision as u32
        }
        "decoration-groups" => |m, it| m.op(it) == Op::DecorationGroup,
        _ => return None,
    };
    let mut edited = module.clone();
    edited.retain_lines(|m, line| !belongs(m, line));
    for inst in edited.all_insts() {
        match edited.op(inst) {
            _ if edited.owner(inst) == Owner::Removed || !belongs(&edited, inst) => {}
            Op::DecorationGroup => edited.ungroup(inst),
            _ => edited.erase(inst),
        }
    }
    Some(edited)
}

/// Stores each computed value to a variable, ahead of any other use.
pub(crate) fn store_each_value(module: &mut Module) {
    for inst in Vec::from_iter(super::code(module)) {
        if let Some(block) = module.block_of(inst)
            && module.op(inst) != Op::Load
            && let Some(variable) = new_variable(module, inst, module.ty(inst))
        {
            let is_phi = module.op(inst) == Op::Phi;
            let place = if is_phi { At::Before(module.body_start(block)) } else { At::After(inst) };
            module.insert(place, Op::Store, 0, 0, &[variable, module.id(inst)]);
        }
    }
}

fn new_constant(module: &mut Module, ty: Id, seen: Option<&Seen>) -> Id {
    let id = module.bound();
    let declared = module.declare(Op::ConstantNull, ty, id, &[]);
    let scalars = seen.into_iter().flat_map(|seen| seen.scalars.iter().copied());
    spell_out(module, declared, &mut scalars.chain(std::iter::repeat(0)));
    id
}

/// Has an instruction take these operands from memory, so that it is not folded together with the
/// instructions that made them.
pub(crate) fn hide_operands(module: &mut Module, inst: Inst, indices: &[usize]) {
    for &index in indices {
        let operand = module.arg(inst, index);
        if let Some(variable) = new_variable(module, inst, module.type_of(operand)) {
            let loaded = pass_through(module, inst, variable, operand);
            module.set_arg(inst, index, loaded);
        }
    }
}

fn new_variable(module: &mut Module, user: Inst, ty: Id) -> Option<Id> {
    if !module.can_create_constant(ty) {
        return None;
    }
    let start = module.body_start(module.entry(module.function_of(user)?)?);
    let pointer = Builder::on(&mut *module).pointer_type(StorageClass::Function, ty);
    let variable = module.bound();
    module.insert(start, Op::Variable, pointer, variable, &[StorageClass::Function as u32]);
    Some(variable)
}

fn pass_through(module: &mut Module, before: Inst, variable: Id, value: Id) -> Id {
    let (ty, loaded) = (module.type_of(value), module.bound());
    module.insert(before, Op::Store, 0, 0, &[variable, value]);
    module.insert(before, Op::Load, ty, loaded, &[variable]);
    loaded
}

/// Turns a null constant into one with these scalars.
fn spell_out(module: &mut Module, null: Inst, scalars: &mut dyn Iterator<Item = u64>) {
    let ty = module.ty(null);
    if !module.can_create_constant(ty) || module.part_count(ty) > MOST_PARTS {
        return;
    }
    if let Some(count) = module.member_count(ty) {
        let mut members = Vec::new();
        for index in 0..count {
            let (ty, id) = (module.member_type(ty, index).unwrap_or_default(), module.bound());
            let member = module.insert(null, Op::ConstantNull, ty, id, &[]);
            spell_out(module, member, scalars);
            members.push(id);
        }
        module.replace(null, Op::ConstantComposite, &members);
    } else if let Some(scalar) = module.numeric(ty) {
        match scalars.next().unwrap_or_default() {
            0 if scalar.is_bool() => module.replace(null, Op::ConstantFalse, &[]),
            _ if scalar.is_bool() => module.replace(null, Op::ConstantTrue, &[]),
            bits => module.replace(null, Op::Constant, &scalar.encode(bits & scalar.mask())),
        };
    }
}

pub(super) fn sort_of_null(module: &Module, null: Inst) -> &'static str {
    match module.op_of(module.ty(null)) {
        Op::TypeArray => super::NULLS[1],
        Op::TypeStruct => super::NULLS[2],
        _ => super::NULLS[0],
    }
}

/// The module with zeros for its null constants of one sort, or `None` if it has none.
pub(crate) fn spell_out_nulls(module: &Module, sort: &str) -> Option<Module> {
    let is_null =
        |&inst: &Inst| module.op(inst) == Op::ConstantNull && sort_of_null(module, inst) == sort;
    let mut nulls = module.section(Section::Globals).filter(is_null).peekable();
    nulls.peek()?;
    let mut edited = module.clone();
    nulls.for_each(|null| spell_out(&mut edited, null, &mut std::iter::repeat(0)));
    Some(edited)
}

pub(super) fn is_negative(module: &Module, inst: Inst) -> bool {
    let integer = module.numeric(module.ty(inst)).filter(|number| number.is_int());
    let bits = module.constant_bits(module.id(inst));
    module.op(inst) == Op::Constant
        && integer.zip(bits).is_some_and(|(it, bits)| it.sign_extend(bits) < 0)
}

/// The module with `small` of each negative integer in its place, or `None` if it has none.
pub(crate) fn tame_constants(module: &Module, small: fn(i64) -> u64) -> Option<Module> {
    let globals = module.section(Section::Globals);
    let mut negative = globals.filter(|&inst| is_negative(module, inst)).peekable();
    negative.peek()?;
    let mut edited = module.clone();
    for inst in negative {
        let (integer, bits) =
            (module.numeric(module.ty(inst))?, module.constant_bits(module.id(inst))?);
        edited.replace(inst, Op::Constant, &integer.encode(small(integer.sign_extend(bits))));
    }
    Some(edited)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_feature_can_be_taken_from_a_module_that_has_a_decoration_group() {
        let mut code = Builder::shader(crate::ir::Version::V1_0);
        let group = code.fresh();
        code.module_mut().declare(Op::DecorationGroup, 0, group, &[]);
        code.decorate(group, Decoration::RelaxedPrecision, &[]);
        let module = code.finish();
        let named = crate::semantics::named_features::of;
        for name in named(&module) {
            assert!(without_feature(&module, name).is_none_or(|it| !named(&it).contains(&name)));
        }
        assert!(without_feature(&module, "relaxed-precision").is_some());
    }
}
