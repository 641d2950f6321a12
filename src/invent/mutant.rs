//! Mutants: real shaders with a few changes that give them another meaning.
//!
//! A mutant has every feature of its original, with no generator for any of them.

use super::operations::{FAMILIES, Family, Operand, Source};
use super::prelude::*;
use super::repair::mend_dangers;
use super::workshop::Workshop;
use crate::analysis::verify;
use crate::random::Random;
use crate::scene::Inputs;
use crate::semantics::Operation;

const MOST_MUTATIONS: u32 = 8;
/// Each attempt makes fewer changes than the last.
const ATTEMPTS: u32 = 4;
/// So many earlier instructions are searched for another operand.
const REACH: usize = 40;

type Mutation = fn(&mut Workshop, Inst) -> Option<()>;

const MUTATIONS: [Mutation; 5] =
    [other_operation, other_operand, constant_operand, other_type, further_operation];

/// What keeps a mutant of a defined shader defined.
pub(crate) struct Definedness<'a> {
    pub inputs: &'a Inputs,
    pub step_limit: u64,
}

/// `None` if the shader computes nothing, or no attempt gave a defined module.
pub(crate) fn mutant(
    original: &Module,
    definedness: Option<&Definedness>,
    mut random: Random,
) -> Option<Module> {
    let code = original.functions().iter().filter(|&&function| !original.is_frozen(function));
    let code = code.flat_map(|&function| original.body(function));
    let sites = Vec::from_iter(code.filter(|&inst| is_site(original, inst)));
    (0..ATTEMPTS).find_map(|attempt| {
        let mut shop = Workshop::on(original.clone(), random.fork());
        let wanted = random.range(1..=MOST_MUTATIONS >> attempt) as usize;
        let mut mutate = || {
            // A mutation may have put another instruction in the place of the original's.
            let inst = shop.module().def(original.id(random.pick(&sites)?))?;
            random.pick(&MUTATIONS)?(&mut shop, inst)
        };
        require!((0..8 * wanted).filter_map(|_| mutate()).take(wanted).count() > 0);
        verify(shop.module()).ok()?;
        if let Some(&Definedness { inputs, step_limit }) = definedness {
            mend_dangers(&mut shop, inputs, step_limit)?;
        }
        Some(shop.code.finish())
    })
}

/// A computation on plain numbers. Decorations such as `NonUniform` may not suit another one.
fn is_site(module: &Module, inst: Inst) -> bool {
    let is_number = |ty| module.numeric(ty).is_some() && module.is_plain(ty);
    let is_kept = |it: &Decorated| it.is(Decoration::RelaxedPrecision);
    let is_value = module.op(inst) == Op::Load
        || Operation::of(module, inst).is_computed()
            && operands(module, inst).iter().all(|&id| is_number(module.type_of(id)));
    is_value
        && is_number(module.ty(inst))
        && module.decorations(module.id(inst)).iter().all(is_kept)
}

fn first_operand(module: &Module, inst: Inst) -> usize {
    if module.op(inst) == Op::ExtInst { 2 } else { 0 }
}

/// A load has none that could change.
fn operands(module: &Module, inst: Inst) -> Ids {
    let ids = module.id_args(inst).filter(|&(index, _)| index >= first_operand(module, inst));
    ids.map(|(_, id)| id).filter(|_| module.op(inst) != Op::Load).collect()
}

/// An operation that takes so many operands of the type that it gives.
fn uniform_operation(shop: &mut Workshop, result: Numeric, count: usize) -> Option<Operation> {
    let takes_result =
        |it: &Operand| !matches!(it, Operand::Lane | Operand::Field | Operand::Exponents);
    let fits = |family: &&Family| {
        matches!(family.source, Source::Result)
            && (family.yields)(result)
            && family.operands.len() == count
            && family.operands.iter().all(takes_result)
    };
    let families = FAMILIES.iter().filter(fits).flat_map(|it| std::iter::repeat_n(it, it.weight));
    let family = shop.random.pick_from(families)?;
    shop.random.pick_from(family.operations.iter())
}

/// The opcode and the words of an operation on these operands.
fn encode(shop: &mut Workshop, operation: Operation, operands: &[Id]) -> (Op, Vec<u32>) {
    match operation {
        Operation::Core(op) => (op, operands.to_vec()),
        Operation::Glsl(op) => (Op::ExtInst, [&[shop.code.glsl(), op as u32], operands].concat()),
    }
}

fn other_operation(shop: &mut Workshop, inst: Inst) -> Option<()> {
    let module = shop.code.module();
    let (own, ty, operands) =
        (Operation::of(module, inst), module.ty(inst), operands(module, inst));
    let other = if operands.iter().all(|&id| module.type_of(id) == ty) {
        uniform_operation(shop, module.numeric(ty)?, operands.len())?
    } else {
        let family = FAMILIES.iter().find(|family| family.operations.iter().any(|it| it == own))?;
        shop.random.pick_from(family.operations.iter())?
    };
    require!(other != own);
    let (op, args) = encode(shop, other, &operands);
    shop.code.module_mut().replace(inst, op, &args);
    Some(())
}

fn change_operand(
    shop: &mut Workshop,
    inst: Inst,
    new: fn(&mut Workshop, Inst, Id) -> Option<Id>,
) -> Option<()> {
    let operands = operands(shop.module(), inst);
    let index = shop.random.below(operands.len());
    let old = *operands.get(index)?;
    let new = new(shop, inst, shop.module().type_of(old)).filter(|&new| new != old)?;
    let index = first_operand(shop.module(), inst) + index;
    shop.code.module_mut().set_arg(inst, index, new);
    Some(())
}

fn earlier_value(shop: &mut Workshop, inst: Inst, ty: Id) -> Option<Id> {
    let (module, random) = shop.module_and_random();
    let earlier = std::iter::successors(module.prev(inst), |&it| module.prev(it)).take(REACH);
    random.pick_from(earlier.filter(|&it| module.ty(it) == ty).map(|it| module.id(it)))
}

fn other_operand(shop: &mut Workshop, inst: Inst) -> Option<()> {
    change_operand(shop, inst, earlier_value)
}

fn constant_operand(shop: &mut Workshop, inst: Inst) -> Option<()> {
    change_operand(shop, inst, |shop, _, ty| shop.odd_constant(ty))
}

/// Computes at another width or with the other signedness, and converts the result back.
fn other_type(shop: &mut Workshop, inst: Inst) -> Option<()> {
    let module = shop.code.module();
    let (own, ty, operands) =
        (Operation::of(module, inst), module.ty(inst), operands(module, inst));
    let number = module.numeric(ty).filter(|it| !it.is_bool())?;
    let other = match (shop.random.pick(&[8, 16, 32, 64])?, number.is_int()) {
        (width, true) if width == number.width => {
            number.with_scalar(Scalar::Int { signed: !number.is_signed() })
        }
        (width, _) => Numeric { width, ..number },
    };
    let family = FAMILIES.iter().find(|family| family.operations.iter().any(|it| it == own))?;
    require!(matches!(family.source, Source::Result) && (family.yields)(other));
    require!(other != number && operands.iter().all(|&id| module.type_of(id) == ty));
    let conversion = match other.scalar {
        _ if other.width == number.width => Op::Bitcast,
        Scalar::Float => Op::FConvert,
        Scalar::Int { signed: true } => Op::SConvert,
        _ => Op::UConvert,
    };
    let other = shop.numeric_type(other)?;
    let mut code = Builder::before(shop.code.module_mut(), inst);
    let converted = Ids::from_iter(operands.iter().map(|&id| code.value(conversion, other, &[id])));
    let (op, args) = encode(shop, own, &converted);
    let result = Builder::before(shop.code.module_mut(), inst).value(op, other, &args);
    shop.code.module_mut().replace(inst, conversion, &[result]);
    Some(())
}

/// Sends a result through one more operation. Only other computations and stores see the change.
fn further_operation(shop: &mut Workshop, inst: Inst) -> Option<()> {
    let module = shop.code.module();
    let (id, ty, next) = (module.id(inst), module.ty(inst), module.next(inst)?);
    let (number, count) = (module.numeric(ty)?, shop.random.range(1..=3) as usize);
    let (operation, mut operands) = (uniform_operation(shop, number, count)?, vec![id]);
    while operands.len() < count {
        let earlier = if shop.random.coin() { earlier_value(shop, inst, ty) } else { None };
        operands.push(earlier.or_else(|| shop.odd_constant(ty))?);
    }
    shop.random.shuffle(&mut operands);
    let (op, args) = encode(shop, operation, &operands);
    let module = shop.code.module_mut();
    let new = Builder::before(&mut *module, next).value(op, ty, &args);
    module.replace_uses(id, new, |module, used| {
        let is_user =
            module.op(used.inst) == Op::Store || Operation::of(module, used.inst).is_computed();
        is_user && module.id(used.inst) != new
    });
    Some(())
}
