//! Decoding a binary module. This checks only that it can be stored; the verifier does the rest.

use anyhow::{Context as _, Result, bail, ensure};

use super::grammar::{self, Kinds};
use super::opcodes::{is_terminator, preamble_rank};
use super::{
    ExtSet, Function, Handle, Id, Inst, MAX_BOUND, Module, Op, Owner, Section, Version,
    result_layout,
};

const HEADER_WORDS: usize = 5;

impl Module {
    /// Decodes a module of either endianness.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self> {
        ensure!(!bytes.is_empty(), "it is empty");
        let (chunks, rest) = bytes.as_chunks::<4>();
        let decode = match chunks.first().map(|&magic| u32::from_le_bytes(magic)) {
            Some(spirv::MAGIC_NUMBER) => u32::from_le_bytes,
            Some(magic) if magic.swap_bytes() == spirv::MAGIC_NUMBER => u32::from_be_bytes,
            _ => bail!("it does not start with the SPIR-V magic number"),
        };
        ensure!(
            rest.is_empty(),
            "it is truncated: {} bytes are not a whole number of words",
            bytes.len()
        );
        Self::from_words(&chunks.iter().map(|&chunk| decode(chunk)).collect::<Vec<u32>>())
    }

    fn from_words(words: &[u32]) -> Result<Self> {
        let &[_, version, generator, bound, schema, ..] = words else {
            bail!("it is truncated inside the header");
        };
        let version = Version(version);
        ensure!(
            (Version::V1_0..=Version::V1_6).contains(&version) && version.0 & 0xff == 0,
            "its version, {version}, is not one of SPIR-V 1.0 to 1.6"
        );
        ensure!(bound <= MAX_BOUND, "its id bound, {bound}, is above the limit of {MAX_BOUND}");

        let mut module = Self { bound, ..Self::default() };
        module.preamble.version = version;
        module.preamble.generator = generator;
        module.preamble.schema = schema;
        let instructions = split_instructions(&words[HEADER_WORDS..])?;
        module.insts.reserve(instructions.len());
        let mut reader = Reader::new(module);
        let section_of = section_finder(&instructions);
        for (index, words) in instructions.iter().enumerate() {
            if matches!(reader.owner, Owner::Section(_)) {
                reader.owner = Owner::Section(section_of(index));
            }
            reader.read(words).with_context(|| match opcode(words) {
                Some(op) => format!("instruction {index} (Op{op:?})"),
                None => format!("instruction {index}"),
            })?;
        }
        reader.finish()
    }

    /// Appends a function given as (opcode, result type, result id, operands) from OpFunction to
    /// OpFunctionEnd. After an error the module is of no further use.
    pub(crate) fn read_function<'a>(
        &mut self,
        instructions: impl Iterator<Item = (Op, Id, Id, &'a [u32])>,
    ) -> Result<Function> {
        let count = self.functions.len();
        let mut reader = Reader::new(std::mem::take(self));
        reader.id_limit = MAX_BOUND;
        let mut outcome = Ok(());
        for (op, ty, id, args) in instructions {
            let started = reader.module.functions.len() > count;
            if matches!(reader.owner, Owner::Footer(_)) || started == (op == Op::Function) {
                outcome = Err(anyhow::anyhow!("the instructions are not one function"));
            }
            outcome = outcome.and_then(|()| reader.add(op, [ty, id], args));
            if outcome.is_err() {
                break;
            }
        }
        *self = reader.module;
        match outcome.map(|()| reader.owner)? {
            Owner::Footer(function) => Ok(function),
            _ => bail!("the function has no OpFunctionEnd"),
        }
    }
}

fn opcode(words: &[u32]) -> Option<Op> {
    Op::from_u32(words[0] & 0xffff)
}

fn split_instructions(mut words: &[u32]) -> Result<Vec<&[u32]>> {
    let mut instructions = Vec::with_capacity(words.len() / 4);
    while let Some(first) = words.first() {
        let (index, length) = (instructions.len(), (first >> 16) as usize);
        ensure!(length > 0, "instruction {index} has a word count of 0");
        let Some((instruction, rest)) = words.split_at_checked(length) else {
            bail!("it is truncated inside instruction {index}");
        };
        instructions.push(instruction);
        words = rest;
    }
    Ok(instructions)
}

/// A section ends at the last instruction known to belong to it, which places unknown ones too.
fn section_finder(instructions: &[&[u32]]) -> impl Fn(usize) -> Section + use<> {
    let ops = instructions.iter().map(|words| opcode(words).unwrap_or(Op::Nop));
    let (mut preamble_end, mut annotations_end) = (0, 0);
    for (index, op) in ops.take_while(|&op| op != Op::Function).enumerate() {
        if preamble_rank(op).is_some() {
            preamble_end = index + 1;
        } else if op.is_annotation() {
            annotations_end = index + 1;
        }
    }
    move |index| match index {
        _ if index < preamble_end => Section::Preamble,
        _ if index < annotations_end => Section::Annotations,
        _ => Section::Globals,
    }
}

struct Reader {
    module: Module,
    owner: Owner,
    id_limit: u32,
    /// The latest line instruction that has no instruction to attach to yet.
    line: Option<Inst>,
    has_unknown: bool,
}

impl Reader {
    fn new(module: Module) -> Self {
        let (owner, id_limit) = (Owner::Section(Section::Globals), module.bound);
        Self { module, owner, id_limit, line: None, has_unknown: false }
    }

    fn read(&mut self, words: &[u32]) -> Result<()> {
        let Some(op) = opcode(words) else {
            self.add_unknown(words);
            return Ok(());
        };
        let (has_type, has_id) = result_layout(op);
        let start = 1 + usize::from(has_type) + usize::from(has_id);
        let args = words.get(start..).context("it is too short")?;
        let result =
            [if has_type { words[1] } else { 0 }, if has_id { words[start - 1] } else { 0 }];
        self.add(op, result, args)
    }

    fn add(&mut self, op: Op, [ty, id]: [Id; 2], args: &[u32]) -> Result<()> {
        ensure!(result_layout(op) == (ty != 0, id != 0), "0 is not an id");
        let kinds =
            self.module.operand_kinds(op, args).context("its operands do not fit its opcode")?;
        let operands = args.iter().zip(&kinds).filter(|(_, kind)| grammar::is_id(**kind));
        let largest = operands.map(|(&id, _)| id).fold(ty.max(id), Id::max);
        ensure!(largest < self.id_limit, "id {largest} is not below the bound, {}", self.id_limit);
        ensure!(self.module.def(id).is_none(), "%{id} is defined twice");

        if self.is_line(op, args) {
            self.line = Some(self.create(Owner::Attached, op, [ty, id], args, &kinds));
            return Ok(());
        }
        self.enter(op, id)?;
        let inst = self.create(self.owner, op, [ty, id], args, &kinds);
        if self.owner == Owner::Section(Section::Preamble) {
            self.module.index_preamble(inst);
        }
        Ok(())
    }

    fn is_line(&self, op: Op, args: &[u32]) -> bool {
        const SCOPES: [u32; 2] = [23, 24];
        const LINES: [u32; 2] = [103, 104];
        match op {
            Op::Line | Op::NoLine => true,
            Op::ExtInst => match self.module.ext_set(args[0]) {
                ExtSet::ShaderDebug => SCOPES.contains(&args[1]) || LINES.contains(&args[1]),
                ExtSet::OldDebug | ExtSet::OpenClDebug => SCOPES.contains(&args[1]),
                _ => false,
            },
            _ => false,
        }
    }

    /// Moves on to the list that an instruction with this opcode belongs in.
    fn enter(&mut self, op: Op, id: Id) -> Result<()> {
        let module = &mut self.module;
        let (function, between_blocks) = match self.owner {
            Owner::Header(function) => (Some(function), true),
            Owner::Block(block) => {
                // An unknown instruction may be a terminator.
                let last = module.terminator(block);
                let ended = is_terminator(module.op(last));
                let closes = matches!(op, Op::Label | Op::FunctionEnd);
                ensure!(
                    ended == closes || module.is_unknown(last),
                    "a block must end at its terminator"
                );
                (Some(module.parent(block)), closes)
            }
            _ => (None, false),
        };
        self.owner = match (op, function) {
            (Op::Function, None) => Owner::Header(module.new_function()),
            (Op::Label, Some(function)) => Owner::Block(module.new_block(function, None, id)),
            (Op::FunctionEnd, Some(function)) => Owner::Footer(function),
            (Op::FunctionParameter, _) if matches!(self.owner, Owner::Header(_)) => self.owner,
            (Op::Function | Op::Label | Op::FunctionEnd | Op::FunctionParameter, _) => {
                bail!("it is out of place")
            }
            _ => {
                ensure!(!between_blocks || op == Op::ExtInst, "it is not in a block");
                self.owner
            }
        };
        Ok(())
    }

    fn create(
        &mut self,
        owner: Owner,
        op: Op,
        result: [Id; 2],
        args: &[u32],
        kinds: &Kinds,
    ) -> Inst {
        let inst = self.module.create(owner, op, result, args, kinds);
        self.module.insts[inst.index()].line = self.line.take();
        self.module.link(inst, owner, None);
        inst
    }

    fn add_unknown(&mut self, words: &[u32]) {
        let inst = self.create(self.owner, Op::Nop, [0, 0], words, &Kinds::new());
        self.module.insts[inst.index()].unknown = true;
        self.has_unknown = true;
        for &word in words[1..].iter().filter(|&&word| word < self.id_limit) {
            self.module.ids.entry(word).reserved = true;
        }
    }

    fn finish(mut self) -> Result<Module> {
        ensure!(
            matches!(self.owner, Owner::Section(_) | Owner::Footer(_)),
            "it is truncated: the last function has no OpFunctionEnd"
        );
        // A line that nothing follows stands in the list itself.
        if let Some(line) = self.line {
            self.module.link(line, self.owner, None);
        }
        if self.has_unknown {
            self.module.freeze_what_is_unknown();
        }
        Ok(self.module)
    }
}

impl Module {
    /// Freezes each function that holds an unknown instruction, or uses what one defines.
    fn freeze_what_is_unknown(&mut self) {
        for function in self.function_order.clone() {
            let is_hidden = |id| id != 0 && self.def(id).is_none();
            let mut insts = self.onwards(self.function_inst(function)).chain(self.body(function));
            let frozen = insts.any(|inst| {
                self.is_unknown(inst)
                    || is_hidden(self.ty(inst))
                    || self.id_args(inst).any(|(_, id)| is_hidden(id))
            });
            drop(insts);
            self.functions[function.index()].frozen = frozen;
        }
    }
}
