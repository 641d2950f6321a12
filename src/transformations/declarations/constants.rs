//! Declares constants and undefined values. An equal one may exist already.

use super::{Declaration, Declare, declares};
use crate::analysis::operands_fit;
use crate::transformations::prelude::*;

impl Declare for AddConstantBoolean {
    declares!(self: "the constant {}", self.is_true);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let op = if self.is_true { Op::ConstantTrue } else { Op::ConstantFalse };
        Declaration::of_value(op, module.find_numeric(Numeric::BOOL)?, &[])
    }

    fn is_irrelevant(&self) -> bool {
        self.is_irrelevant
    }
}

impl Declare for AddConstantScalar {
    declares!(self: "a constant of type %{} with the words {:?}", self.type_id, self.word);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let number =
            module.numeric(self.type_id).filter(|number| number.lanes == 1 && !number.is_bool())?;
        require!(module.is_value_type(self.type_id));
        require!(self.word.len() as u32 == number.width.div_ceil(32));
        // The bits above a narrow value must be zeros, or its sign.
        if let &[word] = &self.word[..] {
            require!(number.width >= 32 || number.encode(word.into())[..] == [word]);
        }
        Declaration::of_value(Op::Constant, self.type_id, &self.word)
    }

    fn is_irrelevant(&self) -> bool {
        self.is_irrelevant
    }
}

impl Declare for AddConstantComposite {
    declares!(self: "a constant of type %{} made of {}", self.type_id, list(&self.constituent_id));

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let ty = self.type_id;
        require!(module.member_count(ty)? as usize == self.constituent_id.len());
        require!(module.is_value_type(ty) && !module.is_block_struct(ty));
        let fits = |(index, &id): (usize, &Id)| {
            use Op::*;
            // A specialization constant would need OpSpecConstantComposite.
            let is_fixed = matches!(
                module.op_of(id),
                Constant
                    | ConstantTrue
                    | ConstantFalse
                    | ConstantNull
                    | ConstantComposite
                    | ConstantCompositeReplicateEXT
                    | Undef
            );
            let is_global = module.home_of(id).is_none();
            is_fixed
                && is_global
                && module.element_type(ty, index as u32) == Some(module.type_of(id))
        };
        require!(self.constituent_id.iter().enumerate().all(fits));
        Declaration::of_value(Op::ConstantComposite, ty, &self.constituent_id)
    }

    fn is_irrelevant(&self) -> bool {
        self.is_irrelevant
    }
}

impl Declare for AddConstantNull {
    declares!(self: "the null constant of type %{}", self.type_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let has_null = match (module.op_of(self.type_id), module.pointer(self.type_id)) {
            (Op::TypeEvent | Op::TypeDeviceEvent | Op::TypeReserveId | Op::TypeQueue, _) => true,
            // Only a variable pointer can be null.
            (_, Some((StorageClass::StorageBuffer, _))) => {
                module.has(Capability::VariablePointersStorageBuffer)
            }
            (_, Some((StorageClass::Workgroup, _))) => module.has(Capability::VariablePointers),
            _ => module.is_value_type(self.type_id),
        };
        require!(has_null);
        Declaration::of_value(Op::ConstantNull, self.type_id, &[])
    }
}

impl Declare for AddGlobalUndef {
    declares!(self: "an undefined value of type %{}", self.type_id);

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        require!(module.is_value_type(self.type_id));
        Declaration::of_value(Op::Undef, self.type_id, &[])
    }
}

impl Declare for AddSpecConstantOp {
    declares!(self: "a specialization constant of type %{} computed by {}", self.type_id, op_name(self.opcode));

    fn declaration(&self, module: &Module) -> Option<Declaration> {
        let op = Op::from_u32(self.opcode).filter(|&op| can_specialise(module, op))?;
        let operands: Ids = self.operand.iter().flat_map(|it| &it.operand_data).copied().collect();
        let kinds = module.operand_kinds(op, &operands)?;
        let is_constant = |(&word, &kind): (&u32, &OperandKind)| {
            kind != OperandKind::IdRef
                || (module.op_of(word).is_constant() && module.is_value_type(module.type_of(word)))
        };
        require!(operands.iter().zip(&kinds).all(is_constant));
        require!(
            module.is_value_type(self.type_id) && operands_fit(module, op, self.type_id, &operands)
        );
        let args = [&[self.opcode], &operands[..]].concat();
        Declaration::of_value(Op::SpecConstantOp, self.type_id, &args)
    }

    /// Specialization divides whether or not anything uses the result.
    fn risk(&self, cx: &Context, declaration: &Declaration) -> Option<Hazard> {
        use Op::*;
        let op = Op::from_u32(self.opcode)?;
        require!(matches!(op, UDiv | SDiv | UMod | SRem | SMod));
        let (_opcode, operands) = declaration.args.split_first()?;
        let proposal = Proposal { op, ty: self.type_id, args: operands };
        Hazard::Speculation.when(!cx.operation_is_total(proposal, |id| cx.module.type_of(id)))
    }
}

/// Whether OpSpecConstantOp may perform an operation.
pub(crate) fn can_specialise(module: &Module, op: Op) -> bool {
    use Op::*;
    match op {
        SConvert | FConvert | SNegate | Not | IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem
        | SMod => true,
        BitwiseOr | BitwiseXor | BitwiseAnd | VectorShuffle | CompositeExtract
        | CompositeInsert => true,
        LogicalOr | LogicalAnd | LogicalNot | LogicalEqual | LogicalNotEqual | Select => true,
        UConvert => module.version() >= Version::V1_4,
        QuantizeToF16 => module.has(spirv::Capability::Shader),
        _ => is_shift(op) || is_integer_comparison(op),
    }
}
