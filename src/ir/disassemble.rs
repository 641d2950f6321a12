//! Assembly text in the syntax of `spirv-as`. A word that has no certain spelling is written raw,
//! as in `!0x2a`.

use std::fmt::Write as _;

use rspirv::binary::Disassemble as _;
use rspirv::dr::Operand;

use super::names::Names;
use super::{ExtSet, Id, Inst, Module, Op, OperandKind, grammar, literal_string, string_words};

/// Where opcodes start in [`Module::assembly`].
const OPCODE_COLUMN: usize = 15;

impl Module {
    /// One line for each instruction, with raw ids.
    pub(crate) fn disassemble(&self) -> String {
        self.all_insts().into_iter().map(|inst| self.show(inst) + "\n").collect()
    }

    pub(crate) fn show(&self, inst: Inst) -> String {
        self.line(inst, &Names::default(), 0)
    }

    /// Text for a bug report. The command on its first line gives this module again, but for the
    /// header's generator word. Ids get names only if the assembler would number those as they are
    /// numbered now, since a bug may depend on the numbers.
    pub(crate) fn assembly(&self) -> String {
        let is_in_order = self.ids_by_first_mention().into_iter().eq(1..self.bound());
        let (names, flag) = match is_in_order {
            true => (Names::of(self), ""),
            false => (Names::default(), " --preserve-numeric-ids"),
        };
        let mut text = format!("; spirv-as --target-env spv{}{flag}\n", self.version());
        self.for_each_inst(|inst| _ = writeln!(text, "{}", self.line(inst, &names, OPCODE_COLUMN)));
        text
    }

    fn line(&self, inst: Inst, names: &Names, indent: usize) -> String {
        if self.is_unknown(inst) {
            return raw(self.args(inst));
        }
        let result = match self.id(inst) {
            0 => String::new(),
            id => format!("{} = ", names.show(id)),
        };
        let mut text = format!("{result:>indent$}Op{:?}", self.op(inst));
        if self.ty(inst) != 0 {
            _ = write!(text, " {}", names.show(self.ty(inst)));
        }
        // After a raw word the assembler takes no more names of enumerants, and no typed numbers.
        let mut is_raw = false;
        for (kind, words) in self.operands(inst) {
            let operand = match self.spell(inst, kind, words).filter(|_| !is_raw) {
                _ if grammar::is_id(kind) => names.show(words[0]),
                Some(spelling) => spelling,
                None => {
                    is_raw = true;
                    raw(words)
                }
            };
            _ = write!(text, " {operand}");
        }
        text
    }

    /// Each operand's kind and words.
    fn operands(&self, inst: Inst) -> Vec<(OperandKind, &[u32])> {
        use OperandKind::*;
        let args = self.args(inst);
        let mut kinds = self.operand_kinds(self.op(inst), args).unwrap_or_default();
        // The decoder takes all parameters of a decoration or a mode for plain numbers.
        if let Some(at) = kinds.iter().position(|kind| matches!(kind, Decoration | ExecutionMode)) {
            let declared = enumerant(kinds[at], args[at]).map(|it| it.additional_operands());
            let parameters = kinds[at + 1..].iter_mut().enumerate();
            for (index, kind) in parameters.filter(|(_, kind)| **kind == LiteralInteger) {
                let parameter = declared.iter().flatten().take(index + 1).last();
                *kind =
                    parameter.map(|it| it.kind).filter(|&it| !grammar::is_id(it)).unwrap_or(*kind);
            }
        }
        let mut rest = args;
        let is_one = |a: &OperandKind, b: &OperandKind| {
            a == b && matches!(a, LiteralString | LiteralContextDependentNumber)
        };
        let take = |run: &[OperandKind]| Some((run[0], rest.split_off(..run.len())?));
        kinds.chunk_by(is_one).filter_map(take).collect()
    }

    fn spell(&self, inst: Inst, kind: OperandKind, words: &[u32]) -> Option<String> {
        let word = words[0];
        match kind {
            OperandKind::LiteralInteger => Some(word.to_string()),
            OperandKind::LiteralString => quoted(words),
            OperandKind::LiteralContextDependentNumber => match self.op(inst) {
                Op::Switch => self.spell_number(self.type_of(self.arg(inst, 0)), words),
                _ => self.spell_number(self.ty(inst), words),
            },
            OperandKind::LiteralExtInstInteger => match self.ext_set(self.arg(inst, 0)) {
                ExtSet::ShaderDebug | ExtSet::NonSemantic => Some(word.to_string()),
                _ => self.glsl_op(inst).map(|op| format!("{op:?}")),
            },
            OperandKind::LiteralSpecConstantOpInteger => {
                Op::from_u32(word).map(|op| format!("{op:?}"))
            }
            _ => enumerant(kind, word).map(|operand| operand.disassemble()),
        }
    }

    /// `None` for a float that decimal text might not give back: a denormal, an infinity or a NaN.
    pub(super) fn spell_number(&self, ty: Id, words: &[u32]) -> Option<String> {
        let numeric = self.numeric(ty).filter(|_| !self.holds(ty, super::Traits::ENCODED_FLOAT))?;
        let bits = words.iter().rev().fold(0, |bits: u64, &word| bits << 32 | u64::from(word));
        let magnitude = bits & numeric.mask() >> 1;
        match numeric.width {
            _ if numeric.encode(bits)[..] != *words => None,
            _ if !numeric.is_float() => Some(numeric.ordering_key(bits).to_string()),
            _ if !numeric.is_portable(magnitude) => None,
            // The assembler reads a half as a float, and then rounds towards zero.
            16 => Some(format!("{:?}", half::f16::from_bits(bits as u16).to_f32())),
            32 => Some(format!("{:?}", f32::from_bits(bits as u32))),
            64 => Some(format!("{:?}", f64::from_bits(bits))),
            _ => None,
        }
    }
}

fn raw(words: &[u32]) -> String {
    words.iter().map(|word| format!("!{word:#x}")).collect::<Vec<_>>().join(" ")
}

/// `None` unless the words are one string that is safe to print on one line.
fn quoted(words: &[u32]) -> Option<String> {
    let text = literal_string(words);
    let is_plain = string_words(&text) == words && !text.contains(char::is_control);
    is_plain.then(|| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
}

pub(super) fn enumerant(kind: OperandKind, word: u32) -> Option<Operand> {
    macro_rules! decode {
        (values: $($value:ident)*; masks: $($mask:ident)*) => {
            match kind {
                $(OperandKind::$value => spirv::$value::from_u32(word).map(Operand::$value),)*
                $(OperandKind::$mask => spirv::$mask::from_bits(word).map(Operand::$mask),)*
                _ => None,
            }
        };
    }
    decode!(
        values: Capability AddressingModel MemoryModel ExecutionModel ExecutionMode SourceLanguage
            StorageClass Decoration BuiltIn Dim ImageFormat AccessQualifier GroupOperation
            FPRoundingMode FunctionParameterAttribute PackedVectorFormat;
        masks: ImageOperands SelectionControl LoopControl FunctionControl MemoryAccess FPFastMathMode
    )
}
