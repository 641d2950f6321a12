//! One run of a program on a scene: its state, its limits, and how it reports what went wrong.

use std::cell::Cell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::Contended;
use super::compute::{place, volume};
use super::derivatives::Taken;
use super::fragment::Triangle;
use super::invocation::Invocation;
use super::memory::Memory;
use super::program::{Pc, Pin, Program, Slot, Slots};
use super::races::Order;
use super::uniformity::Precedents;
use super::{Offence, Seen};
use crate::ir::Id;
use crate::scene::Undefined;
use crate::scene::setup::{Scene, Work};
use crate::semantics::{Cause, Danger, Doubt, Origin, Risks, Value};

/// The most bytes for the slots of all invocations and for following shared memory.
const MAX_BYTES: usize = 1 << 30;
/// The steps that a run may spend on the paths that its plain values do not take.
const EXPLORING_STEPS: i64 = 1 << 24;

/// Why a run ends early.
pub(super) enum Halt {
    Undefined(Box<Undefined>),
    Unsupported(String),
    OutOfSteps,
}

impl From<anyhow::Error> for Halt {
    fn from(error: anyhow::Error) -> Self {
        Self::Unsupported(format!("{error:#}"))
    }
}

pub(super) struct Run<'a> {
    pub program: &'a Program<'a>,
    pub scene: &'a Scene,
    /// Whatever a device may choose is open.
    pub assumes_nothing: bool,
    pub has_met_choice: Cell<bool>,
    pub memories: Vec<Memory>,
    pub order: Order,
    pub precedents: Precedents,
    pub triangle: Triangle,
    /// Those of the quad that is running.
    pub derivatives: Vec<Taken>,
    pub steps_left: i64,
    pub exploring_left: i64,
    /// Undefined behaviour is possible, so all results are open.
    pub is_void: bool,
    pub risks: Risks,
    /// What the plain path met after that, and stopped at.
    pub cut_short: Option<Box<Undefined>>,
    /// The plain path missed a meeting, so the bits of open values are not those of any device.
    pub lacks_plain_values: bool,
    /// If this grows, earlier reads were wrongly taken for sure, and the run must be repeated.
    pub contended: FxHashSet<Contended>,
    /// Some atomic's old value was taken for sure.
    pub has_trusted: bool,
    pub deferred: Option<Box<Undefined>>,
    pub seen: FxHashMap<Id, Seen>,
    /// Only an audit keeps them.
    pub offences: Option<Vec<Offence>>,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a Program<'a>, scene: &'a Scene, step_limit: u64) -> Self {
        Self {
            program,
            scene,
            assumes_nothing: false,
            has_met_choice: Cell::new(program.has_choices),
            memories: Memory::all(scene, program),
            order: Order::default(),
            precedents: Precedents::default(),
            triangle: Triangle::default(),
            derivatives: Vec::new(),
            steps_left: step_limit as i64,
            exploring_left: EXPLORING_STEPS,
            is_void: false,
            risks: Risks::default(),
            cut_short: None,
            lacks_plain_values: false,
            contended: FxHashSet::default(),
            has_trusted: false,
            deferred: None,
            seen: FxHashMap::default(),
            offences: None,
        }
    }

    pub fn complete(&mut self) -> Result<(), Halt> {
        self.order.follows_memory_model = self.program.follows_memory_model;
        self.order.assumes_nothing = self.assumes_nothing;
        if self.assumes_nothing {
            for (buffer, memory) in self.scene.buffers.iter().zip(&mut self.memories) {
                buffer.pointers.iter().for_each(|&(offset, _)| memory.doubt_address(offset));
            }
        }
        let ending = match &self.scene.work {
            Work::Dispatch { groups, .. } => self.dispatch(*groups),
            Work::Draw(draw) => self.draw(draw),
            Work::Vertices { count, captures } => self.capture_vertices(*count, captures),
        };
        match (self.deferred.take(), ending) {
            (Some(undefined), _) => Err(Halt::Undefined(undefined)),
            (_, Err(Halt::Undefined(undefined))) if self.is_void => {
                self.cut_short = Some(undefined);
                Ok(())
            }
            (_, ending) => ending,
        }
    }

    /// The slots for so many invocations at once.
    pub fn invocations(&self, count: usize) -> Result<Vec<Invocation>, Halt> {
        let is_tracked = |memory: &&Memory| memory.class.is_some() || memory.grid.is_some();
        let tracking: usize =
            self.memories.iter().filter(is_tracked).map(Memory::tracking_cost).sum();
        if tracking + count * size_of_val(&self.program.slots[..]) > MAX_BYTES {
            return Err(Halt::Unsupported(format!(
                "the interpreter would need over {} MiB for it",
                MAX_BYTES >> 20
            )));
        }
        Ok(vec![Invocation::new(self.program); count])
    }

    /// Sets the inputs of an invocation.
    pub fn feed(
        &mut self,
        invocation: &mut Invocation,
        value: impl Fn(&Self, Pin) -> Option<Value>,
    ) -> Result<(), Halt> {
        self.charge(16 + 2 * self.program.inputs.len());
        for &pin in &self.program.inputs {
            let lacks = || {
                Halt::Unsupported(format!("the input {} is not implemented", pin.wire.port.group()))
            };
            invocation.values[pin.slot as usize] = value(self, pin).ok_or_else(lacks)?;
        }
        Ok(())
    }

    /// What an invocation leaves in a slot when it ends.
    pub fn output(&self, invocation: &Invocation, slot: Slot) -> Value {
        match invocation.get(slot) {
            value if invocation.is_lost => Value::open(value.bits),
            value => value.stored_by(invocation.number),
        }
    }

    /// An output that the scene has and the module lacks.
    pub fn unwritten(&self, invocation: u32) -> Value {
        let origin =
            Origin { cause: Cause::UnwrittenOutput, inst: None, invocation: Some(invocation) };
        Value { bits: 0, doubt: Doubt::Undefined(origin) }
    }

    /// Vulkan lets vertex and fragment shaders run more than once.
    pub fn may_run_twice(&self) -> bool {
        !matches!(self.scene.work, Work::Dispatch { .. })
    }

    /// Counts work that is worth so many more steps.
    #[inline]
    pub fn charge(&mut self, steps: usize) {
        self.steps_left -= steps as i64;
    }

    pub fn observe(&mut self, invocation: &Invocation, id: Id, slots: Slots) {
        self.charge(slots.len as usize);
        let lanes = invocation.lanes(slots);
        let is_exact = lanes.iter().all(|lane| {
            lane.is_exact() || matches!(lane.doubt, Doubt::Rounded { low, high, .. } if low == high)
        });
        let bits = lanes.iter().map(|lane| lane.bits);
        let seen = self.seen.entry(id).or_insert(Seen { scalars: Vec::new(), is_constant: true });
        if is_exact && seen.scalars.is_empty() {
            seen.scalars.extend(bits.clone());
        }
        seen.is_constant &= is_exact && bits.eq(seen.scalars.iter().copied());
    }

    pub fn face(&mut self, invocation: &Invocation, danger: Danger) -> Result<(), Halt> {
        match danger {
            Danger::None => {}
            Danger::Remote(cause) => self.risks.add(cause),
            Danger::Possible => self.is_void = true,
            Danger::Certain(cause) => return Err(self.fault(invocation, cause, "")),
        }
        Ok(())
    }

    /// Undefined behaviour that may rest on an atomic's old value is not reported before we know
    /// whether a later invocation contends for it.
    pub fn defer(&mut self, halt: Halt) -> Result<(), Halt> {
        match halt {
            Halt::Undefined(undefined) if self.has_trusted && !self.is_void => {
                self.deferred.get_or_insert(undefined);
                Ok(())
            }
            halt => Err(halt),
        }
    }

    #[cold]
    pub fn fault(&self, invocation: &Invocation, cause: Cause, detail: &str) -> Halt {
        self.fault_at(invocation.pc, invocation.number, cause, detail)
    }

    pub fn fault_at(&self, pc: Pc, invocation: u32, cause: Cause, detail: &str) -> Halt {
        let kind = cause.text();
        let message = format!("{kind}, at {} in {}{detail}", self.quote(pc), self.name(invocation));
        Halt::Undefined(Box::new(Undefined { kind, cause, message, output: None }))
    }

    #[cold]
    pub fn unsupported(&self, invocation: &Invocation, reason: &str) -> Halt {
        Halt::Unsupported(format!(
            "the interpreter cannot run {}: {reason}",
            self.quote(invocation.pc)
        ))
    }

    fn quote(&self, pc: Pc) -> String {
        format!("`{:.200}`", self.program.module.show(self.program.sources[pc as usize].inst))
    }

    /// Where an undefined value came from, as the end of a sentence.
    pub fn provenance(&self, origin: Origin) -> String {
        format!("; it is {}{}", origin.cause.text(), source(self.program, origin))
    }

    pub fn name(&self, invocation: u32) -> String {
        invocation_name(self.program, self.scene, invocation)
    }
}

pub(super) fn source(program: &Program, origin: Origin) -> String {
    origin
        .inst
        .map_or_else(String::new, |inst| format!(", from `{:.200}`", program.module.show(inst)))
}

pub(super) fn invocation_name(program: &Program, scene: &Scene, number: u32) -> String {
    match &scene.work {
        Work::Dispatch { groups, .. } => {
            let (size, number) = (program.workgroup.size, u64::from(number));
            let ([x, y, z], [i, j, k]) =
                (place(number % volume(size), size), place(number / volume(size), *groups));
            format!("invocation ({x}, {y}, {z}) of workgroup ({i}, {j}, {k})")
        }
        // A row has room for a helper invocation past its end.
        Work::Draw(draw) => {
            let row = draw.size[0] + 1;
            format!("the invocation of pixel ({}, {})", number % row, number / row)
        }
        Work::Vertices { .. } => format!("the invocation of vertex {number}"),
    }
}
