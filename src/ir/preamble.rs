//! The header and what the preamble declares: version, capabilities, extensions, entry points.

use rspirv::dr::Operand;
use spirv::{ExecutionMode, MemoryModel};

use super::{Capability, ExecutionModel, Function, Id, Inst, Module, Op, Section};

/// A SPIR-V version, as in the header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Version(pub u32);

impl Version {
    pub(crate) const V1_0: Self = Self(0x0001_0000);
    pub(crate) const V1_3: Self = Self(0x0001_0300);
    pub(crate) const V1_4: Self = Self(0x0001_0400);
    pub(crate) const V1_5: Self = Self(0x0001_0500);
    pub(crate) const V1_6: Self = Self(0x0001_0600);

    pub(crate) fn with_minor(minor: u32) -> Self {
        Self(Self::V1_0.0 | minor << 8)
    }

    pub(crate) fn minor(self) -> u32 {
        self.0 >> 8 & 0xff
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}.{}", self.0 >> 16, self.minor())
    }
}

/// An extended instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum ExtSet {
    Glsl,
    OpenCl,
    /// `DebugInfo`.
    OldDebug,
    /// `OpenCL.DebugInfo.100`.
    OpenClDebug,
    /// `NonSemantic.Shader.DebugInfo.*`.
    ShaderDebug,
    /// Any other `NonSemantic.*`.
    NonSemantic,
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct EntryPoint {
    pub inst: Inst,
    /// `None` for a stage newer than our grammar.
    pub model: Option<ExecutionModel>,
    pub function: Id,
    pub name: String,
    /// The operand at which the interface list begins.
    interface_start: usize,
}

#[derive(Clone, Default)]
pub(super) struct Preamble {
    pub version: Version,
    pub generator: u32,
    pub schema: u32,
    /// Declared and implied.
    capabilities: Vec<u32>,
    extensions: Vec<String>,
    sets: Vec<(Id, ExtSet)>,
    entry_points: Vec<EntryPoint>,
    modes: Vec<u32>,
}

#[cfg(feature = "cli")]
impl Module {
    /// Its binary with the entry point named as the first of `original`, if it has only one and the names differ.
    /// A round trip through another language may rename it.
    pub(crate) fn with_entry_point_of(&self, original: &Self) -> Option<Vec<u8>> {
        let ([own], [wanted, ..]) = (self.entry_points(), original.entry_points()) else {
            return None;
        };
        (own.name != wanted.name).then(|| {
            let (args, name) = (self.args(own.inst), super::builder::string_words(&wanted.name));
            let mut renamed = self.clone();
            renamed.set_args(own.inst, &[&args[..2], &name, &args[own.interface_start..]].concat());
            renamed.to_bytes()
        })
    }
}

/// The text of a literal string that starts at `words[0]`.
pub(crate) fn literal_string(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes.collect::<Vec<u8>>()).into_owned()
}

impl Module {
    /// Takes note of an instruction that has just joined the preamble.
    pub(super) fn index_preamble(&mut self, inst: Inst) {
        let (id, args) = (self.id(inst), self.args(inst).to_vec());
        let op = self.op(inst);
        let preamble = &mut self.preamble;
        match op {
            Op::Capability => preamble.add_capability(args[0]),
            Op::Extension => preamble.extensions.push(literal_string(&args)),
            Op::ExecutionMode | Op::ExecutionModeId => preamble.modes.push(args[1]),
            Op::ExtInstImport => {
                let set = match literal_string(&args).as_str() {
                    "GLSL.std.450" => ExtSet::Glsl,
                    "OpenCL.std" => ExtSet::OpenCl,
                    "DebugInfo" => ExtSet::OldDebug,
                    "OpenCL.DebugInfo.100" => ExtSet::OpenClDebug,
                    name if name.starts_with("NonSemantic.Shader.DebugInfo.") => {
                        ExtSet::ShaderDebug
                    }
                    name if name.starts_with("NonSemantic.") => ExtSet::NonSemantic,
                    _ => ExtSet::Other,
                };
                preamble.sets.push((id, set));
            }
            Op::EntryPoint => {
                let name_words = args[2..].iter().take_while(|w| !w.to_le_bytes().contains(&0));
                preamble.entry_points.push(EntryPoint {
                    inst,
                    model: ExecutionModel::from_u32(args[0]),
                    function: args[1],
                    name: literal_string(&args[2..]),
                    interface_start: 3 + name_words.count(),
                });
            }
            _ => {}
        }
    }

    pub(crate) fn version(&self) -> Version {
        self.preamble.version
    }

    /// Whether a capability is declared, or implied by one that is.
    pub(crate) fn has(&self, capability: Capability) -> bool {
        self.preamble.capabilities.contains(&(capability as u32))
    }

    pub(crate) fn has_extension(&self, name: &str) -> bool {
        self.preamble.extensions.iter().any(|extension| extension == name)
    }

    /// Whether any entry point has this execution mode.
    pub(crate) fn has_mode(&self, mode: ExecutionMode) -> bool {
        self.preamble.modes.contains(&(mode as u32))
    }

    /// The execution modes of one entry point, with their operands.
    pub(crate) fn modes_of(
        &self,
        entry_point: &EntryPoint,
    ) -> impl Iterator<Item = (ExecutionMode, &[u32])> {
        let function = entry_point.function;
        self.section(Section::Preamble).filter_map(move |inst| {
            match (self.op(inst), self.args(inst)) {
                (Op::ExecutionMode | Op::ExecutionModeId, [target, mode, operands @ ..])
                    if *target == function =>
                {
                    Some((ExecutionMode::from_u32(*mode)?, operands))
                }
                _ => None,
            }
        })
    }

    pub(crate) fn has_vulkan_memory_model(&self) -> bool {
        self.section(Section::Preamble).any(|inst| {
            self.op(inst) == Op::MemoryModel && self.arg(inst, 1) == MemoryModel::Vulkan as u32
        })
    }

    pub(crate) fn ext_set(&self, import: Id) -> ExtSet {
        let found = self.preamble.sets.iter().find(|(id, _)| *id == import);
        found.map_or(ExtSet::Other, |&(_, set)| set)
    }

    pub(crate) fn find_import(&self, set: ExtSet) -> Option<Id> {
        self.preamble.sets.iter().find(|(_, found)| *found == set).map(|&(id, _)| id)
    }

    /// The set and number of an extended instruction.
    pub(crate) fn ext_inst(&self, inst: Inst) -> Option<(ExtSet, u32)> {
        matches!(self.op(inst), Op::ExtInst | Op::ExtInstWithForwardRefsKHR)
            .then(|| (self.ext_set(self.arg(inst, 0)), self.arg(inst, 1)))
    }

    pub(crate) fn glsl_op(&self, inst: Inst) -> Option<spirv::GlslStd450Op> {
        let (_, number) = self.ext_inst(inst).filter(|&(set, _)| set == ExtSet::Glsl)?;
        spirv::GlslStd450Op::from_u32(number)
    }

    /// Whether an extended instruction is known to touch no memory.
    pub(crate) fn is_pure_extended(&self, inst: Inst) -> bool {
        use spirv::GlslStd450Op::*;
        self.glsl_op(inst).is_some_and(|op| {
            !matches!(
                op,
                Modf | Frexp | InterpolateAtCentroid | InterpolateAtSample | InterpolateAtOffset
            )
        })
    }

    pub(crate) fn is_debug_info(&self, inst: Inst) -> bool {
        use ExtSet::*;
        matches!(self.ext_inst(inst), Some((OldDebug | OpenClDebug | ShaderDebug, _)))
    }

    pub(crate) fn entry_points(&self) -> &[EntryPoint] {
        &self.preamble.entry_points
    }

    pub(crate) fn is_entry_point(&self, function: Function) -> bool {
        self.notes(self.function_id(function)).any(|note| self.op(note.inst) == Op::EntryPoint)
    }

    pub(crate) fn interface(&self, entry_point: &EntryPoint) -> &[Id] {
        &self.args(entry_point.inst)[entry_point.interface_start..]
    }

    pub(crate) fn preamble_insts(&self, op: Op) -> impl Iterator<Item = Inst> {
        self.section(Section::Preamble).filter(move |&inst| self.op(inst) == op)
    }
}

impl Preamble {
    pub fn without_entry_points(&self) -> Self {
        Self { entry_points: Vec::new(), ..self.clone() }
    }

    pub fn header_only(&self) -> Self {
        let Self { version, generator, schema, .. } = *self;
        Self { version, generator, schema, ..Self::default() }
    }

    fn add_capability(&mut self, number: u32) {
        if self.capabilities.contains(&number) {
            return;
        }
        if let Some(capability) = Capability::from_u32(number) {
            self.capabilities.push(number);
            for implied in Operand::Capability(capability).required_capabilities() {
                self.add_capability(implied as u32);
            }
        }
    }
}
