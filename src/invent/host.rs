//! The module that invented code is for, and through which it declares what it needs.

use super::constants;
use super::prelude::*;
use super::swarm::Swarm;
use crate::random::Random;

/// Larger types make steps slow and reports long, and find little more.
const MAX_SMALL_PARTS: u32 = 48;

pub(crate) fn is_small(module: &Module, ty: Id) -> bool {
    module.is_plain(ty) && module.part_count(ty) <= MAX_SMALL_PARTS
}

/// Each method that returns an id finds the type or constant, or else declares it. `None` means
/// that the module cannot have it.
pub(crate) trait Host {
    fn module(&self) -> &Module;
    fn module_and_random(&mut self) -> (&Module, &mut Random);
    fn swarm(&self) -> Swarm;
    /// Whether the code will run.
    fn is_live(&self) -> bool;
    fn is_full(&self) -> bool;
    fn fresh(&mut self) -> Id;

    fn numeric_type(&mut self, numeric: Numeric) -> Option<Id>;
    fn matrix_type(&mut self, column: Id, columns: u32) -> Option<Id>;
    fn array_type(&mut self, element: Id, length: u32) -> Option<Id>;
    fn struct_type(&mut self, members: &[Id]) -> Option<Id>;
    fn pointer_type(&mut self, class: StorageClass, pointee: Id) -> Option<Id>;
    /// `signature` is the return type, then the parameter types.
    fn function_type(&mut self, signature: &[Id]) -> Option<Id>;

    /// A scalar or vector constant.
    fn lanes(&mut self, numeric: Numeric, lanes: &[u64]) -> Option<Id>;
    fn composite_constant(&mut self, ty: Id, members: &[Id]) -> Option<Id>;
    fn null(&mut self, ty: Id) -> Option<Id>;
    fn undef(&mut self, ty: Id) -> Option<Id>;
    /// A new specialization constant, whose default is this scalar or vector constant.
    fn spec_constant(&mut self, default: Id) -> Option<Id>;
    /// An OpSpecConstantOp, if the operands are constants on which the operation is defined.
    fn specialise(&mut self, op: Op, ty: Id, args: &[u32]) -> Option<Id>;

    /// A new variable that has an initialiser.
    fn private_variable(&mut self, pointee: Id) -> Option<Id>;
    /// Adds the one function of `sketch`.
    fn add_function(&mut self, sketch: &Module) -> Option<()>;

    /// Only a module that starts from nothing takes any declaration.
    fn declarations(&mut self) -> Option<&mut Builder> {
        None
    }

    fn random(&mut self) -> &mut Random {
        self.module_and_random().1
    }

    /// Whether to follow a habit this time.
    fn tries(&mut self, habit: Habit, percent: u32) -> bool {
        self.swarm().has(habit) && self.random().chance(percent)
    }

    fn fresh_ids(&mut self, count: usize) -> Vec<Id> {
        (0..count).map(|_| self.fresh()).collect()
    }

    /// A scalar, or a vector with these bits in every lane.
    fn number(&mut self, numeric: Numeric, bits: u64) -> Option<Id> {
        self.lanes(numeric, &vec![bits; numeric.lanes as usize])
    }

    /// An integer of either signedness.
    fn index(&mut self, value: u32) -> Option<Id> {
        let width = if self.tries(Habit::LongIndices, 50) { 64 } else { 32 };
        let numeric = Numeric { width, ..Numeric::int(self.random().coin()) };
        self.number(numeric, value.into())
    }

    /// A constant that a folder may stumble over.
    fn odd_constant(&mut self, ty: Id) -> Option<Id> {
        constants::odd_constant(self, ty)
    }

    /// A struct or array with the same members as `ty`, which may be `ty` itself.
    fn twin_type(&mut self, ty: Id) -> Option<Id> {
        let m = self.module();
        match m.op_of(ty) {
            Op::TypeStruct => self.struct_type(&Ids::from_slice(m.args_of(ty))),
            Op::TypeArray => {
                self.array_type(m.arg_of(ty, OpTypeArray::ELEMENT_TYPE), m.member_count(ty)?)
            }
            _ => None,
        }
    }

    /// An array or struct of some of these types.
    fn aggregate_type(&mut self, types: &[Id]) -> Option<Id> {
        let random = self.random();
        if random.coin() {
            let longest = random.pick(&[3, 12])?;
            let (element, length) = (random.pick(types)?, random.range(1..=longest));
            return self.array_type(element, length);
        }
        let members: Ids =
            (0..random.range(1..=4)).map(|_| random.pick(types)).collect::<Option<_>>()?;
        self.struct_type(&members)
    }

    /// A path of at least one index into a composite type, and the type at its end.
    fn path_into(&mut self, mut ty: Id) -> Option<(Vec<u32>, Id)> {
        let (m, random) = self.module_and_random();
        let mut path = Vec::new();
        while let Some(count) = m.member_count(ty).filter(|_| path.is_empty() || random.coin()) {
            let index = random.below(count as usize) as u32;
            ty = m.member_type(ty, index)?;
            path.push(index);
        }
        (!path.is_empty()).then_some((path, ty))
    }
}
