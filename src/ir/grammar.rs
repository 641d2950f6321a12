//! What each word of an instruction means, according to rspirv's grammar tables.
//!
//! rspirv's parser is not used: it refuses enumerants newer than itself and panics on damaged input.

use std::sync::LazyLock;

pub(crate) use rspirv::grammar::OperandKind;
use rspirv::grammar::{self, Instruction, LogicalOperand, OperandQuantifier};
use smallvec::SmallVec;
use spirv::MemoryAccess;

use super::{ExtSet, Module, Op};

/// A kind for each operand word.
pub(crate) type Kinds = SmallVec<[OperandKind; 16]>;

/// The grammar by opcode; rspirv's own lookup is linear.
static BY_OPCODE: LazyLock<Vec<Option<&'static Instruction<'static>>>> = LazyLock::new(|| {
    let mut table = Vec::new();
    for entry in grammar::INSTRUCTION_TABLE.iter() {
        let opcode = entry.opcode as usize;
        table.resize(table.len().max(opcode + 1), None);
        table[opcode].get_or_insert(entry);
    }
    table
});

fn operands_of(op: Op) -> &'static [LogicalOperand] {
    BY_OPCODE.get(op as usize).copied().flatten().map_or(&[], |entry| entry.operands)
}

/// The capabilities of which a module needs one to use the opcode; most opcodes have none.
pub(crate) fn enabling_capabilities(op: Op) -> &'static [spirv::Capability] {
    BY_OPCODE.get(op as usize).copied().flatten().map_or(&[], |entry| entry.capabilities)
}

/// Whether the opcode has a result type, and whether it has a result id.
pub(crate) fn result_layout(op: Op) -> (bool, bool) {
    match operands_of(op).first().map(|operand| operand.kind) {
        Some(OperandKind::IdResultType) => (true, true),
        Some(OperandKind::IdResult) => (false, true),
        _ => (false, false),
    }
}

fn in_operands_of(op: Op) -> &'static [LogicalOperand] {
    let (has_type, has_id) = result_layout(op);
    &operands_of(op)[usize::from(has_type) + usize::from(has_id)..]
}

pub(super) fn is_id(kind: OperandKind) -> bool {
    matches!(kind, OperandKind::IdRef | OperandKind::IdScope | OperandKind::IdMemorySemantics)
}

impl Module {
    /// The kind of each word of `args`, or `None` if they do not fit the opcode.
    pub(crate) fn operand_kinds(&self, op: Op, args: &[u32]) -> Option<Kinds> {
        let mut decoder = Decoder { module: self, op, args, kinds: Kinds::new() };
        decoder.operands(in_operands_of(op))?;
        (decoder.kinds.len() == args.len()).then_some(decoder.kinds)
    }
}

struct Decoder<'a> {
    module: &'a Module,
    op: Op,
    args: &'a [u32],
    kinds: Kinds,
}

impl Decoder<'_> {
    fn at_end(&self) -> bool {
        self.kinds.len() == self.args.len()
    }

    fn word(&mut self, kind: OperandKind) -> Option<u32> {
        let word = *self.args.get(self.kinds.len())?;
        self.kinds.push(kind);
        Some(word)
    }

    fn rest(&mut self, kind: OperandKind) {
        self.kinds.resize(self.args.len(), kind);
    }

    fn operands(&mut self, operands: &[LogicalOperand]) -> Option<()> {
        for operand in operands {
            match operand.quantifier {
                OperandQuantifier::One => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrOne if self.at_end() => {}
                OperandQuantifier::ZeroOrOne => self.operand(operand.kind)?,
                OperandQuantifier::ZeroOrMore => {
                    while !self.at_end() {
                        self.operand(operand.kind)?;
                    }
                }
            }
        }
        Some(())
    }

    fn operand(&mut self, kind: OperandKind) -> Option<()> {
        use OperandKind::*;
        match kind {
            LiteralString => while !self.word(kind)?.to_le_bytes().contains(&0) {},
            PairIdRefIdRef => self.words(&[IdRef, IdRef])?,
            PairIdRefLiteralInteger => self.words(&[IdRef, LiteralInteger])?,
            PairLiteralIntegerIdRef => {
                let selector = self.module.numeric(self.module.type_of(self.args[0]));
                if selector.is_some_and(|selector| selector.width > 32) {
                    self.word(LiteralContextDependentNumber)?;
                }
                self.words(&[LiteralContextDependentNumber, IdRef])?;
            }
            LiteralSpecConstantOpInteger => {
                let inner = Op::from_u32(self.word(kind)?).filter(|&inner| inner != self.op)?;
                self.operands(in_operands_of(inner))?;
            }
            LiteralExtInstInteger => self.extended_operands()?,
            MemoryAccess => self.memory_operands()?,
            _ => {
                self.word(kind)?;
                self.parameters(kind);
            }
        }
        Some(())
    }

    fn words(&mut self, kinds: &[OperandKind]) -> Option<()> {
        kinds.iter().try_for_each(|&kind| self.word(kind).map(drop))
    }

    /// These operands come last and their parameters are all of one sort, so even an enumerant
    /// that the grammar does not know can be decoded.
    fn parameters(&mut self, kind: OperandKind) {
        use OperandKind::*;
        match (kind, self.op) {
            (ImageOperands | TensorOperands | TensorAddressingOperands, _)
            | (ExecutionMode, Op::ExecutionModeId)
            | (Decoration, Op::DecorateId) => self.rest(IdRef),
            (Decoration, Op::DecorateString | Op::MemberDecorateString) => self.rest(LiteralString),
            (Decoration | ExecutionMode | LoopControl, _) => self.rest(LiteralInteger),
            (LiteralContextDependentNumber, _) => self.rest(kind),
            _ => {}
        }
    }

    fn memory_operands(&mut self) -> Option<()> {
        let mask = MemoryAccess::from_bits_retain(self.word(OperandKind::MemoryAccess)?);
        let parameters = [
            (MemoryAccess::ALIGNED, OperandKind::LiteralInteger),
            (MemoryAccess::MAKE_POINTER_AVAILABLE, OperandKind::IdScope),
            (MemoryAccess::MAKE_POINTER_VISIBLE, OperandKind::IdScope),
            (MemoryAccess::ALIAS_SCOPE_INTEL_MASK, OperandKind::IdRef),
            (MemoryAccess::NO_ALIAS_INTEL_MASK, OperandKind::IdRef),
        ];
        for (bit, kind) in parameters {
            if mask.contains(bit) {
                self.word(kind)?;
            }
        }
        Some(())
    }

    /// Most sets take only ids, which is what the core grammar goes on to say; three mix in literals.
    fn extended_operands(&mut self) -> Option<()> {
        let number = self.word(OperandKind::LiteralExtInstInteger)?;
        let table = match self.module.ext_set(self.args[0]) {
            ExtSet::OpenCl => &grammar::OPENCL_STD_100_INSTRUCTION_TABLE,
            ExtSet::OpenClDebug => &grammar::OPENCL_DEBUGINFO_100_INSTRUCTION_TABLE,
            ExtSet::OldDebug => &grammar::DEBUGINFO_INSTRUCTION_TABLE,
            _ => return Some(()),
        };
        if let Some(entry) = table.lookup_opcode(number) {
            self.operands(entry.operands)?;
        }
        self.rest(OperandKind::LiteralInteger);
        Some(())
    }
}
