//! A function while it is being invented: its instructions so far, and the values in scope.

use spirv::FunctionControl;

use super::counters::Counter;
use super::palette::{Palette, Surroundings};
use super::prelude::*;
use crate::semantics::Operation;

/// Its id is not in the module yet, so it carries its type along.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Value {
    pub id: Id,
    pub ty: Id,
}

/// A branch to a block that is still to come, and the values that are in scope on it.
pub(super) struct Edge {
    pub from: Id,
    pub to: Id,
    pub scope: Vec<Value>,
}

/// Where structured control flow lets a block branch to.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    /// The merge block of the innermost construct, if that is an if.
    pub selection: Option<Id>,
    /// The merge block of the innermost switch, unless a loop lies between.
    pub switch: Option<Id>,
    pub loop_merge: Option<Id>,
    pub loop_continue: Option<Id>,
    /// Every path must get to a back edge, so none may end the function.
    pub in_continue: bool,
    pub nesting: u32,
    pub loops: u32,
    /// All invocations come here together.
    pub is_uniform: bool,
}

/// What a function is for, which decides its signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    /// It may have parameters and a result.
    Helper,
    /// It has neither.
    Procedure,
    EntryPoint,
    /// It has no parameters, and returns a 32-bit unsigned integer.
    Computation,
}

/// What a chain needs an operand to be.
#[derive(Clone, Copy)]
pub(super) enum Wanted {
    Constant,
    /// It has so many links.
    Chain(u32),
}

pub(super) struct Draft<'a> {
    pub host: &'a mut dyn Host,
    pub palette: &'a mut Palette,
    pub role: Role,
    /// Builds the function in a module of its own.
    pub code: Builder,
    /// The number of instructions so far, without the variables.
    pub written: usize,
    /// The values whose definitions dominate the end of the open block, oldest first.
    pub scope: Vec<Value>,
    /// The variables and the parameters that are pointers.
    pub pointers: Vec<Value>,
    /// The open block; `None` after a terminator.
    pub block: Option<Id>,
    /// The branches to blocks that are still to come.
    pub edges: Vec<Edge>,
    /// Those of the loops that the open block is in, the innermost last.
    pub counters: Vec<Counter>,
    pub return_type: Id,
    /// With this many instructions, it is time to come to an end.
    size: usize,
    /// How deep in an expression we are.
    pub depth: u32,
    pub next_value: Option<Wanted>,
    pub calls: u32,
    /// In a program, the number of the invocation; in a computation, the variable for its result.
    pub anchor: Id,
    /// Some invocations may have ended, so the rest cannot meet.
    pub may_have_left: bool,
    /// An entry point has only just begun, so all invocations are here.
    pub is_opening: bool,
}

/// Adds a function of up to about `largest` instructions.
pub(crate) fn invent_function(
    host: &mut dyn Host,
    palette: &mut Palette,
    role: Role,
    largest: u32,
) -> Option<Function> {
    let least = if host.is_live() { largest / 2 } else { largest / 4 };
    let mut draft = Draft {
        size: host.random().range(least..=largest) as usize,
        code: Builder::on(host.module().blank()),
        host,
        palette,
        role,
        written: 0,
        scope: Vec::new(),
        pointers: Vec::new(),
        block: None,
        edges: Vec::new(),
        counters: Vec::new(),
        return_type: 0,
        depth: 0,
        next_value: None,
        calls: 0,
        anchor: 0,
        may_have_left: false,
        is_opening: false,
    };
    let id = draft.header()?;
    draft.body()?;
    draft.host.add_function(draft.code.module())?;
    draft.host.module().function(id)
}

impl Draft<'_> {
    fn header(&mut self) -> Option<Id> {
        let is_helper = self.role == Role::Helper;
        let void = self.module().find_type(Op::TypeVoid, &[]);
        self.return_type = match self.role {
            Role::Computation => self.host.numeric_type(Numeric::UINT),
            _ => void.filter(|_| !is_helper || self.chance(30)).or_else(|| self.some_type()),
        }?;
        let mut signature = vec![self.return_type];
        for _ in 0..self.host.random().below(if is_helper { 4 } else { 0 }) {
            let ty = self.some_type()?;
            let is_pointer = self.chance(35);
            signature.push(if is_pointer {
                self.host.pointer_type(StorageClass::Function, ty)?
            } else {
                ty
            });
        }
        let (id, function_type) = (self.host.fresh(), self.host.function_type(&signature)?);
        let control = self.function_control();
        self.write(Op::Function, self.return_type, id, &[control, function_type]);
        for &ty in &signature[1..] {
            self.emit(Op::FunctionParameter, ty, &[])?;
        }
        let module = self.host.module();
        self.pointers.extend(self.scope.iter().filter(|value| module.is_pointer(value.ty)));
        self.pointers
            .extend(self.palette.globals.iter().map(|&id| Value { id, ty: module.type_of(id) }));
        Some(id)
    }

    /// Pure and Const are promises, which only a function that reaches no memory but its own keeps.
    fn function_control(&mut self) -> u32 {
        let inlining = if self.role == Role::EntryPoint {
            0
        } else {
            self.hint(FunctionControl::DONT_INLINE.bits())
        };
        let is_closed = self.role == Role::Computation && self.host.tries(Habit::Hints, 50);
        let promises = [FunctionControl::PURE, FunctionControl::CONST];
        let promise = self.host.random().pick(&promises).filter(|_| is_closed);
        inlining | promise.map_or(0, |promise| promise.bits())
    }

    fn body(&mut self) -> Option<()> {
        let entry = self.host.fresh();
        self.start_block(entry);
        self.prologue()?;
        if self.role == Role::EntryPoint {
            let written = self.written;
            self.use_features()?;
            self.written = written;
        }
        while self.block.is_some() && self.has_room() {
            // A statement may add nothing.
            self.written += 1;
            let is_uniform = self.role == Role::EntryPoint && !self.may_have_left;
            self.statement(Exits { is_uniform, ..Exits::default() })?;
        }
        if self.block.is_some() {
            self.publish();
            self.publish_variables();
            self.leave_function()?;
        }
        Some(())
    }

    pub(super) fn module(&self) -> &Module {
        self.host.module()
    }

    pub(super) fn is_live(&self) -> bool {
        self.host.is_live()
    }

    pub(super) fn is_closed(&self) -> bool {
        self.role == Role::Computation || matches!(self.palette.surroundings, Surroundings::Closed)
    }

    /// Whether an operation is not one that the search turns away from.
    pub(super) fn allows(&self, op: Op) -> bool {
        self.host.swarm().allows(Operation::Core(op))
    }

    /// Whether most of the function is written.
    pub(super) fn is_near_end(&self) -> bool {
        4 * self.written > 3 * self.size
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.host.random().chance(percent)
    }

    pub(super) fn has_room(&self) -> bool {
        self.written < self.size && !self.host.is_full() && self.has_words()
    }

    pub(super) fn some_type(&mut self) -> Option<Id> {
        self.host.random().pick(&self.palette.types)
    }

    /// A control mask. In each sort, 1 asks for a transformation and 2 forbids it.
    pub(super) fn hint(&mut self, likely: u32) -> u32 {
        match self.host.tries(Habit::Hints, 70) {
            true => self.host.random().pick(&[likely, likely, 1, 2]).unwrap_or(0),
            false => 0,
        }
    }

    pub(super) fn write(&mut self, op: Op, ty: Id, id: Id, args: &[u32]) -> Inst {
        self.written += 1;
        self.code.write(op, ty, id, args)
    }

    /// Adds an instruction with a result, which comes into scope.
    pub(super) fn emit(&mut self, op: Op, ty: Id, args: &[u32]) -> Option<Value> {
        let is_constant = args.first().is_some_and(|&id| self.module().op_of(id).is_constant());
        // Drivers evaluate these before anything else, and a fault with aggregates would hide the rest.
        let percent = if self.module().numeric(ty).is_some() { 70 } else { 5 };
        if is_constant
            && !self.is_closed()
            && self.host.tries(Habit::SpecConstants, percent)
            && let Some(id) = self.host.specialise(op, ty, args)
        {
            return Some(Value { id, ty });
        }
        let value = Value { id: self.host.fresh(), ty };
        self.write(op, ty, value.id, args);
        self.scope.extend((!self.module().is_void(ty)).then_some(value));
        Some(value)
    }

    pub(super) fn start_block(&mut self, label: Id) {
        self.block = Some(label);
        self.write(Op::Label, 0, label, &[]);
    }

    /// Other code does not get to know it, as it would read it before it is set.
    pub(super) fn unset_variable(&mut self, pointee: Id) -> Option<Value> {
        let ty = self.host.pointer_type(StorageClass::Function, pointee)?;
        Some(Value { id: self.unlisted(Op::Variable, ty, &[StorageClass::Function as u32]), ty })
    }

    pub(super) fn local_variable(&mut self, pointee: Id) -> Option<Value> {
        let ty = self.host.pointer_type(StorageClass::Function, pointee)?;
        let mut args = vec![StorageClass::Function as u32];
        let initial = self.host.odd_constant(pointee)?;
        let has_initialiser = !self.host.tries(Habit::UndefinedValues, 70);
        args.extend(has_initialiser.then_some(initial));
        let variable = Value { id: self.host.fresh(), ty };
        let inst = self.code.write(Op::Variable, ty, variable.id, &args);
        if self.is_live() && !has_initialiser {
            // The prologue follows the variables, so this store comes before every load.
            let sketch = self.code.module_mut();
            let prologue = sketch.next(inst)?;
            sketch.emit(At::Before(prologue), Op::Store, &[variable.id, initial]);
        }
        self.pointers.push(variable);
        Some(variable)
    }

    /// One of the newest values in scope that pass `test`, which is given the type.
    pub(super) fn recent(&mut self, test: impl Fn(&Module, Id) -> bool) -> Option<Value> {
        let (m, random) = self.host.module_and_random();
        let newest = self.scope.iter().rev().copied().filter(|value| test(m, value.ty));
        random.pick_from(newest.take(5))
    }
}
