//! Assembly text with raw ids, for diffs and messages.

use std::fmt::Write as _;

use super::{Inst, Module, Op, OperandKind, grammar, literal_string};

impl Module {
    /// One line for each instruction.
    pub(crate) fn disassemble(&self) -> String {
        let mut text = String::new();
        self.for_each_inst(|inst| {
            text += &self.show(inst);
            text.push('\n');
        });
        text
    }

    pub(crate) fn show(&self, inst: Inst) -> String {
        let (op, args) = (self.op(inst), self.args(inst));
        if self.is_unknown(inst) {
            return args.iter().map(|word| format!("!{word:#x}")).collect::<Vec<_>>().join(" ");
        }
        let mut text = match self.id(inst) {
            0 => format!("Op{op:?}"),
            id => format!("%{id} = Op{op:?}"),
        };
        if self.ty(inst) != 0 {
            _ = write!(text, " %{}", self.ty(inst));
        }
        let kinds = self.operand_kinds(op, args).unwrap_or_default();
        for (index, &kind) in kinds.iter().enumerate() {
            let continues = index > 0 && kinds[index - 1] == kind;
            let operand = match kind {
                OperandKind::LiteralString | OperandKind::LiteralContextDependentNumber
                    if continues =>
                {
                    continue;
                }
                OperandKind::LiteralString => format!("{:?}", literal_string(&args[index..])),
                OperandKind::LiteralContextDependentNumber => self.show_number(inst, index),
                _ => self.show_word(inst, index, kind),
            };
            _ = write!(text, " {operand}");
        }
        text
    }

    fn show_number(&self, inst: Inst, index: usize) -> String {
        let ty = if self.op(inst) == Op::Switch {
            self.type_of(self.arg(inst, 0))
        } else {
            self.ty(inst)
        };
        let Some(numeric) = self.numeric(ty) else { return self.arg(inst, index).to_string() };
        let high = if numeric.width > 32 { self.arg(inst, index + 1) } else { 0 };
        let bits = u64::from(high) << 32 | u64::from(self.arg(inst, index));
        match (numeric.is_float() && numeric.is_finite(bits), numeric.width) {
            (true, 32) => format!("{:?}", f32::from_bits(bits as u32)),
            (true, 64) => format!("{:?}", f64::from_bits(bits)),
            _ if numeric.is_float() => format!("!{bits:#x}"),
            _ => numeric.ordering_key(bits).to_string(),
        }
    }

    fn show_word(&self, inst: Inst, index: usize, kind: OperandKind) -> String {
        let word = self.arg(inst, index);
        macro_rules! name {
            (values: $($value:ident)*; masks: $($mask:ident)*) => {
                match kind {
                    $(OperandKind::$value => spirv::$value::from_u32(word).map(|v| format!("{v:?}")),)*
                    $(OperandKind::$mask => spirv::$mask::from_bits(word).map(|mask| {
                        use rspirv::binary::Disassemble as _;
                        mask.disassemble()
                    }),)*
                    _ if grammar::is_id(kind) => Some(format!("%{word}")),
                    OperandKind::LiteralExtInstInteger => self.glsl_op(inst).map(|op| format!("{op:?}")),
                    OperandKind::LiteralSpecConstantOpInteger => Op::from_u32(word).map(|op| format!("{op:?}")),
                    _ => None,
                }
            };
        }
        let name = name!(
            values: Capability AddressingModel MemoryModel ExecutionModel ExecutionMode SourceLanguage
                StorageClass Decoration ImageFormat GroupOperation;
            masks: ImageOperands SelectionControl LoopControl FunctionControl MemoryAccess
        );
        name.unwrap_or_else(|| word.to_string())
    }
}
