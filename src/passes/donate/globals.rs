//! Adapts a donor's types, constants and global variables, as its code comes to need them.

use super::Donation;
use crate::passes::prelude::*;

const MAX_DEPTH: usize = 16;
/// An array with more values than this is shortened.
const MAX_ARRAY_PARTS: u32 = 64;

impl Donation<'_, '_> {
    /// The recipient's counterpart of a global id of the donor.
    pub(super) fn global(&mut self, id: Id) -> Option<Id> {
        if let Some(&known) = self.globals.get(&id) {
            return known;
        }
        let inst = self.donor.def(id).filter(|_| self.depth < MAX_DEPTH)?;
        self.depth += 1;
        let adapted =
            if self.donor.is_type(id) { self.adapt_type(inst) } else { self.adapt_value(inst) };
        self.depth -= 1;
        self.globals.insert(id, adapted);
        adapted
    }

    pub(super) fn all_globals(&mut self, ids: &[Id]) -> Option<Ids> {
        ids.iter().map(|&id| self.global(id)).collect()
    }

    fn adapt_type(&mut self, inst: Inst) -> Option<Id> {
        use StorageClass::*;
        let (donor, id, args) = (self.donor, self.donor.id(inst), self.donor.args(inst));
        match donor.op(inst) {
            Op::TypeVoid => self.run.cx.module.find_type(Op::TypeVoid, &[]),
            Op::TypeBool | Op::TypeInt | Op::TypeFloat | Op::TypeVector => {
                require!(!donor.holds(id, Traits::ENCODED_FLOAT | Traits::STORAGE_ONLY));
                self.run.numeric_type(donor.numeric(id)?)
            }
            Op::TypeMatrix => {
                let column = self.global(args[OpTypeMatrix::COLUMN_TYPE])?;
                self.run.matrix_type(column, args[OpTypeMatrix::COLUMN_COUNT])
            }
            Op::TypeArray | Op::TypeRuntimeArray => {
                let element = self.global(args[OpTypeArray::ELEMENT_TYPE])?;
                let length =
                    donor.member_count(id).filter(|_| donor.part_count(id) <= MAX_ARRAY_PARTS);
                let length = length.unwrap_or_else(|| self.run.random.range(1..=8));
                self.run.array_type(element, length)
            }
            Op::TypeStruct => {
                self.all_globals(args).and_then(|members| self.run.struct_type(&members))
            }
            Op::TypePointer => {
                let class = match donor.pointer(id)?.0 {
                    Function => Function,
                    Private | Workgroup | Input | Output | Uniform | PushConstant
                    | StorageBuffer => Private,
                    _ => return None,
                };
                let pointee = self.global(args[OpTypePointer::POINTEE])?;
                require!(self.run.cx.module.is_plain(pointee));
                self.run.pointer_type(class, pointee)
            }
            Op::TypeFunction => {
                let [returned] = donor.leading_args(inst);
                require!(!donor.is_pointer(returned));
                self.all_globals(args).and_then(|signature| self.run.function_type(&signature))
            }
            _ => None,
        }
    }

    fn adapt_value(&mut self, inst: Inst) -> Option<Id> {
        let (donor, args) = (self.donor, self.donor.args(inst));
        match donor.op(inst) {
            Op::ExtInstImport if donor.ext_set(donor.id(inst)) == ExtSet::Glsl => {
                return self.run.cx.module.find_import(ExtSet::Glsl);
            }
            Op::Function => return None,
            _ => {}
        }
        let ty = self.global(donor.ty(inst))?;
        let adapted = match donor.op(inst) {
            Op::Variable => {
                return self.run.variable(
                    StorageClass::Private,
                    self.run.cx.module.pointer(ty)?.1,
                    None,
                );
            }
            Op::ConstantTrue | Op::SpecConstantTrue => self.run.scalar(ty, 1, Relevant),
            Op::Constant | Op::SpecConstant => {
                let [low, high] = donor.leading_args(inst).map(u64::from);
                self.run.scalar(ty, high << 32 | low, Relevant)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self
                .all_globals(args)
                .and_then(|members| self.run.composite(ty, &members, Relevant)),
            Op::ConstantNull => self.run.null(ty),
            Op::Undef if !self.is_livesafe => self.run.undef(ty),
            Op::SpecConstantOp => self.adapt_operation(ty, args),
            _ => None,
        };
        adapted.or_else(|| self.run.zero(ty, Relevant))
    }

    fn adapt_operation(&mut self, type_id: Id, args: &[u32]) -> Option<Id> {
        let (&opcode, operands) = args.split_first()?;
        let op = Op::from_u32(opcode)?;
        let kinds = self.donor.operand_kinds(op, operands)?;
        let adapt = |(&word, &kind)| {
            if kind == OperandKind::IdRef { self.global(word) } else { Some(word) }
        };
        let words: Ids = operands.iter().zip(&kinds).map(adapt).collect::<Option<_>>()?;
        self.run.specialise(op, type_id, &words)
    }
}
