//! Turns the functions that an entry point reaches into a [`Program`].

mod flow;
mod layout;
mod pointers;
mod sharing;
mod values;
mod variables;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;
use spirv::ExecutionMode;

use super::program::{IS_HELPER, Pc, Program, Slot, Slots, Source, Step, Tables, Workgroup};
use super::races::Sharing;
use super::subgroups;
use crate::ir::{Decoration, EntryPoint, Function, Id, Inst, Module, Op, Section};
use crate::scene::setup::{self, Scene};
use crate::semantics::{Cause, Constants, FloatControls, Value};
use layout::View;

/// The most scalars that one invocation may hold.
const MAX_SLOTS: usize = 1 << 22;
/// The most scalars that may be listed in all the tables of layouts.
const MAX_LISTED: usize = 1 << 23;

struct Lowering<'a> {
    module: &'a Module,
    scene: &'a Scene,
    constants: Constants<'a>,
    program: Program<'a>,
    is_observed: bool,
    has_relaxed: bool,
    has_descriptor_arrays: bool,
    /// Whether invocations must know which instance of a step they are at.
    counts_iterations: bool,
    /// Of the steps that are being added.
    source: Source,
    slots: FxHashMap<Id, Slots>,
    /// The pointers whose bits are known before the run.
    addresses: FxHashMap<Id, u64>,
    /// What pointers inherit from the way to their pointees.
    views: FxHashMap<Id, View>,
    /// The indices into arrays of push constants that are on the way to a pointer, and may vary.
    push_indices: FxHashMap<Id, Vec<Slot>>,
    layouts: FxHashMap<View, u32>,
    relaxed: FxHashMap<(Id, bool), Option<u32>>,
    listed: usize,
    regions: FxHashMap<setup::Slot, u64>,
    /// Private and output variables, which each invocation sets up anew.
    own_globals: Vec<(Inst, Slots)>,
    /// Each function that is called, with the slots of its result.
    functions: Vec<Function>,
    results: FxHashMap<Function, Slots>,
    calls: Vec<(Pc, Function)>,
}

/// With `is_observed`, the run records what each id holds.
pub(super) fn lower<'a>(
    module: &'a Module,
    entry_point: &EntryPoint,
    scene: &'a Scene,
    is_observed: bool,
) -> Result<Program<'a>> {
    let mut lowering = Lowering::new(module, entry_point, scene, is_observed);
    let main = module.function(entry_point.function).context("its entry point has no body")?;
    lowering.declare_interface(entry_point)?;
    lowering.result_of(main)?;
    let mut starts = FxHashMap::default();
    // The list grows as calls are found.
    while let Some(&function) = lowering.functions.get(starts.len()) {
        starts.insert(function, lowering.here());
        lowering.function(function)?;
    }

    lowering.program.start = lowering.here();
    lowering.set_up_globals()?;
    lowering.push(Step::Call(starts[&main]));
    lowering.push(Step::Finish);
    for (pc, callee) in lowering.calls {
        lowering.program.steps[pc as usize] = Step::Call(starts[&callee]);
    }
    Ok(lowering.program)
}

impl<'a> Lowering<'a> {
    fn new(
        module: &'a Module,
        entry_point: &EntryPoint,
        scene: &'a Scene,
        is_observed: bool,
    ) -> Self {
        let numbers =
            module.section(Section::Globals).filter_map(|inst| module.numeric(module.id(inst)));
        let widths = numbers.filter(|numeric| !numeric.is_bool()).map(|numeric| numeric.width);
        let code = module.functions().iter().flat_map(|&function| module.body(function));
        let has_op =
            |is_wanted: fn(Op) -> bool| code.clone().any(|inst| is_wanted(module.op(inst)));
        let has_mode = |wanted| module.modes_of(entry_point).any(|(mode, _)| mode == wanted);
        let constants = scene.constants(module);
        let has_descriptor_arrays = scene.bindings.values().any(|binding| binding.count > 1);
        let program = Program {
            module,
            steps: Vec::new(),
            sources: Vec::new(),
            start: 0,
            slots: vec![Value::ZERO; IS_HELPER as usize + 1],
            tables: Tables::default(),
            inputs: Vec::new(),
            outputs: Vec::new(),
            regions: (0..(scene.buffers.len() + scene.images.len() + 1) as u32).collect(),
            workgroup: Workgroup::default(),
            granule: widths.min().unwrap_or(32).clamp(8, 32).next_power_of_two() / 8,
            has_meetings: has_op(values::is_meeting),
            has_choices: scene.buffers.iter().any(|buffer| !buffer.pointers.is_empty()),
            writes_shared: false,
            may_not_reconverge: has_op(subgroups::is_implemented)
                && !has_mode(ExecutionMode::MaximallyReconvergesKHR),
            has_quad_derivatives: has_mode(ExecutionMode::QuadDerivativesKHR),
            follows_memory_model: module.has_vulkan_memory_model(),
            has_restrict: module.has_restrict(),
            controls: FloatControls::of(module, entry_point, &constants),
        };
        Self {
            module,
            scene,
            constants,
            counts_iterations: program.has_meetings
                || has_descriptor_arrays
                || scene.push_constants.is_some(),
            program,
            is_observed,
            has_relaxed: module.uses_decoration(Decoration::RelaxedPrecision),
            has_descriptor_arrays,
            source: Source {
                inst: entry_point.inst,
                inner_loop: None,
                inner_switch: None,
                sharing: Sharing::default(),
            },
            push_indices: FxHashMap::default(),
            slots: FxHashMap::default(),
            addresses: FxHashMap::default(),
            views: FxHashMap::default(),
            layouts: FxHashMap::default(),
            relaxed: FxHashMap::default(),
            listed: 0,
            regions: FxHashMap::default(),
            own_globals: Vec::new(),
            functions: Vec::new(),
            results: FxHashMap::default(),
            calls: Vec::new(),
        }
    }

    fn here(&self) -> Pc {
        self.program.steps.len() as Pc
    }

    fn push(&mut self, step: Step) {
        self.program.steps.push(step);
        self.program.sources.push(self.source);
    }

    /// Adds the steps of one instruction, or else a step that says why there are none.
    fn attempt(&mut self, inst: Inst, lower: impl FnOnce(&mut Self) -> Result<()>) {
        self.source.inst = inst;
        if let Err(error) = lower(self) {
            let reason = self.program.tables.reasons.len() as u32;
            self.program.tables.reasons.push(format!("{error:#}"));
            self.push(Step::Unsupported(reason));
        }
    }

    fn size(&self, ty: Id) -> Result<u32> {
        self.constants.size(ty).with_context(|| match self.module.def(ty) {
            Some(inst) => {
                format!("`{:.100}` is too large, or not implemented", self.module.show(inst))
            }
            None => format!("%{ty} is no type"),
        })
    }

    fn allocate(&mut self, len: u32) -> Result<Slots> {
        let start = self.program.slots.len();
        ensure!(start + len as usize <= MAX_SLOTS, "an invocation holds over {MAX_SLOTS} scalars");
        self.program.slots.resize(start + len as usize, Value::undefined(Cause::Undef, None));
        Ok(Slots { start: start as Slot, len })
    }

    fn constant(&mut self, value: Value) -> Result<Slot> {
        let slots = self.allocate(1)?;
        self.program.slots[slots.start as usize] = value;
        Ok(slots.start)
    }

    /// The slots of a value, which it gets when it is first met.
    fn slots(&mut self, id: Id) -> Result<Slots> {
        if let Some(&slots) = self.slots.get(&id) {
            return Ok(slots);
        }
        let slots = if let Some(address) = self.address(id)? {
            Slots { start: self.constant(Value::exact(address))?, len: 1 }
        } else {
            let inst = self.module.def(id).with_context(|| format!("%{id} is not defined"))?;
            let slots = self.allocate(self.size(self.module.ty(inst))?)?;
            if self.module.function_of(inst).is_none() {
                let lanes = self.constants.get(id);
                let lanes = lanes.with_context(|| format!("the value of %{id} is not known"))?;
                self.program.slots[slots.range()].copy_from_slice(lanes);
            }
            slots
        };
        self.slots.insert(id, slots);
        Ok(slots)
    }

    fn scalar(&mut self, id: Id) -> Result<Slot> {
        let slots = self.slots(id)?;
        ensure!(slots.len == 1, "%{id} is no scalar");
        Ok(slots.start)
    }

    fn copy(&mut self, to: Slots, from: Slots) -> Result<()> {
        ensure!(to.len == from.len, "its types do not match");
        if to.len > 0 {
            self.push(Step::Copy { to: to.start, from: from.start, len: to.len });
        }
        Ok(())
    }

    /// Where a function leaves its result. Asking puts it among those to lower.
    fn result_of(&mut self, function: Function) -> Result<Slots> {
        if let Some(&slots) = self.results.get(&function) {
            return Ok(slots);
        }
        let slots = self.allocate(self.size(self.module.return_type(function))?)?;
        self.results.insert(function, slots);
        self.functions.push(function);
        Ok(slots)
    }
}
