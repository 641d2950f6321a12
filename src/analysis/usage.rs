//! What a module's entry points use. Steps only add to this, so it is gathered once.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{ExecutionMode, FunctionControl, GlslStd450Op};

use super::rules::has_workgroups;
use crate::ir::opcodes::{is_independent, is_subgroup, is_terminator};
use crate::ir::operands::{OpDecorate, OpFunction, OpMemberDecorate, OpVariable};
use crate::ir::{
    Decoration, EntryPoint, Function, Id, Inst, Module, Op, Section, StorageClass, Traits, Version,
};

/// What it means for code to mention a global variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Access {
    /// The pipeline's interface stays as it is.
    Established,
    /// Valid, but the pipeline must now supply it.
    New,
    Invalid,
}

#[derive(Clone, Default)]
pub(crate) struct Usage {
    used_by_every_entry_point: FxHashSet<Id>,
    pub subgroup_operations: bool,
    /// Barriers, derivatives and anything else that needs invocations to run together.
    pub convergent_operations: bool,
    /// Some function is marked Pure or Const.
    pub purity: bool,
    /// The sign of a zero, a denormal or a NaN payload can reach an integer, or is promised to last.
    pub float_bits: bool,
    /// Some output must be computed exactly as in another shader.
    pub invariance: bool,
}

impl Usage {
    pub(crate) fn new(module: &Module) -> Self {
        let mut usage = Self::default();
        for &function in module.functions() {
            usage.add_function(module, function);
            usage.float_bits |= module.body(function).any(|inst| module.reads_float_bits(inst));
        }
        usage.float_bits |= module.has_mode(ExecutionMode::DenormPreserve)
            || module.has_mode(ExecutionMode::DenormFlushToZero);
        let is_invariant = |inst| {
            let at = if module.op(inst) == Op::MemberDecorate {
                OpMemberDecorate::DECORATION
            } else {
                OpDecorate::DECORATION
            };
            module.arg(inst, at) == Decoration::Invariant as u32 && !module.is_id_arg(inst, at)
        };
        usage.invariance = module.section(Section::Annotations).any(is_invariant);

        let mut users = FxHashMap::<Id, usize>::default();
        for entry in module.entry_points() {
            let tree = module.function(entry.function).map(|root| module.with_callees(root));
            let tree: FxHashSet<Function> = tree.into_iter().flatten().collect();
            let in_tree = |inst| module.function_of(inst).is_some_and(|f| tree.contains(&f));
            for variable in
                module.section(Section::Globals).filter(|&i| module.op(i) == Op::Variable)
            {
                if module.uses(module.id(variable)).any(|used| in_tree(used.inst)) {
                    *users.entry(module.id(variable)).or_default() += 1;
                }
            }
        }
        users.retain(|_, count| *count == module.entry_points().len());
        usage.used_by_every_entry_point = users.into_keys().collect();
        usage
    }

    pub(crate) fn add_function(&mut self, module: &Module, function: Function) {
        self.purity |= module
            .function_control(function)
            .intersects(FunctionControl::PURE | FunctionControl::CONST);
        self.subgroup_operations |= module.is_frozen(function);
        for inst in module.body(function) {
            self.subgroup_operations |= is_subgroup(module.op(inst));
            self.convergent_operations |= module.is_convergent(inst);
        }
        self.convergent_operations |= self.subgroup_operations;
    }

    /// What follows if `function` mentions `id`. Anything but a global variable is established.
    pub(crate) fn access(&self, module: &Module, id: Id, function: Function) -> Access {
        self.access_from(module, id, || module.entry_points_reaching(function))
    }

    /// What follows if code that these entry points reach mentions `id`.
    pub(crate) fn access_from<'a>(
        &self,
        module: &'a Module,
        id: Id,
        entry_points: impl FnOnce() -> Vec<&'a EntryPoint>,
    ) -> Access {
        let Some(class) = module.global_class(id) else { return Access::Established };
        let listings =
            || module.notes(id).filter(|note| module.op(note.inst) == Op::EntryPoint).count();
        let is_free = class == StorageClass::Private
            && (module.version() < Version::V1_4 || listings() == module.entry_points().len());
        if is_free || self.used_by_every_entry_point.contains(&id) {
            return Access::Established;
        }
        let users: FxHashSet<Function> =
            module.uses(id).filter_map(|used| module.function_of(used.inst)).collect();
        let access = |entry: &EntryPoint| {
            let reaches = |&user: &Function| {
                module.with_callers(user).iter().any(|&f| module.function_id(f) == entry.function)
            };
            if users.iter().any(reaches) {
                Access::Established
            } else {
                first_access(module, entry, id, class)
            }
        };
        entry_points().into_iter().map(access).max().unwrap_or(Access::Established)
    }
}

fn first_access(module: &Module, entry: &EntryPoint, variable: Id, class: StorageClass) -> Access {
    use StorageClass::*;
    let needs_listing = module.version() >= Version::V1_4 || matches!(class, Input | Output);
    let is_built_in = module.has_decoration(variable, Decoration::BuiltIn);
    let is_other_block =
        |inst| module.id(inst) != variable && module.global_class(module.id(inst)) == Some(class);
    match class {
        _ if needs_listing && !module.interface(entry).contains(&variable) => Access::Invalid,
        Private => Access::Established,
        Workgroup if entry.model.is_some_and(has_workgroups) => Access::Established,
        Workgroup => Access::Invalid,
        Output if is_built_in => Access::Invalid,
        PushConstant if module.section(Section::Globals).any(is_other_block) => Access::Invalid,
        _ => Access::New,
    }
}

impl Module {
    /// The storage class of a global variable.
    pub(crate) fn global_class(&self, id: Id) -> Option<StorageClass> {
        let variable =
            self.def_as(id, Op::Variable).filter(|&inst| self.block_of(inst).is_none())?;
        // A class newer than our grammar is treated as the most restricted one.
        Some(
            StorageClass::from_u32(self.arg(variable, OpVariable::STORAGE_CLASS))
                .unwrap_or(StorageClass::Input),
        )
    }

    pub(crate) fn function_control(&self, function: Function) -> FunctionControl {
        FunctionControl::from_bits_retain(
            self.arg(self.function_inst(function), OpFunction::CONTROL),
        )
    }

    /// Whether an instruction may care which other invocations run it at the same time.
    pub(crate) fn is_convergent(&self, inst: Inst) -> bool {
        let op = self.op(inst);
        let is_solitary = is_independent(op) || (is_terminator(op) && op != Op::EmitMeshTasksEXT);
        !is_solitary || self.glsl_op(inst) == Some(GlslStd450Op::InterpolateAtOffset)
    }

    fn reads_float_bits(&self, inst: Inst) -> bool {
        use GlslStd450Op::*;
        let [operand] = self.leading_args(inst);
        let from_float = || self.numeric_of(operand).is_some_and(|from| from.is_float());
        (self.op(inst) == Op::Bitcast
            && from_float()
            && !self.holds(self.ty(inst), Traits::POINTER))
            || matches!(
                self.glsl_op(inst),
                Some(PackHalf2x16 | UnpackDouble2x32 | Frexp | FrexpStruct)
            )
    }
}
