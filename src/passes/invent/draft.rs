//! A function while it is being invented: its instructions so far, and the values in scope.

use spirv::FunctionControl;

use super::palette::Palette;
use crate::passes::prelude::*;
use crate::transformations::messages::only_function;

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
}

pub(super) struct Draft<'r, 'a> {
    pub run: &'r mut Run<'a>,
    pub palette: &'r Palette,
    /// Builds the function in a module of its own.
    pub code: Builder,
    /// The number of instructions so far, without the variables.
    written: usize,
    /// The values whose definitions dominate the end of the open block, oldest first.
    pub scope: Vec<Value>,
    /// The variables and the parameters that are pointers.
    pub pointers: Vec<Value>,
    /// The open block; `None` after a terminator.
    pub block: Option<Id>,
    /// The branches to blocks that are still to come.
    pub edges: Vec<Edge>,
    pub return_type: Id,
    /// With this many instructions, it is time to come to an end.
    size: usize,
    /// How deep in an expression we are.
    pub depth: u32,
    pub calls: u32,
}

impl<'r, 'a> Draft<'r, 'a> {
    pub(super) fn new(run: &'r mut Run<'a>, palette: &'r Palette, largest: u32) -> Self {
        Self {
            size: run.random.range(largest / 4..=largest) as usize,
            code: Builder::on(run.cx.module.blank()),
            run,
            palette,
            written: 0,
            scope: Vec::new(),
            pointers: Vec::new(),
            block: None,
            edges: Vec::new(),
            return_type: 0,
            depth: 0,
            calls: 0,
        }
    }

    /// With `passes_values`, it may have parameters and a result.
    pub(super) fn add_function(mut self, passes_values: bool) -> Option<Function> {
        let void = self
            .module()
            .find_type(Op::TypeVoid, &[])
            .filter(|_| !passes_values || self.chance(30));
        self.return_type = void.or_else(|| self.some_type())?;
        let mut signature = vec![self.return_type];
        for _ in 0..self.run.random.below(if passes_values { 4 } else { 0 }) {
            let ty = self.some_type()?;
            let is_pointer = self.chance(35);
            signature.push(if is_pointer {
                self.run.pointer_type(StorageClass::Function, ty)?
            } else {
                ty
            });
        }
        let (id, function_type) = (self.run.fresh(), self.run.function_type(&signature)?);
        let control = self.hint(FunctionControl::DONT_INLINE.bits());
        self.write(Op::Function, self.return_type, id, &[control, function_type]);
        for &ty in &signature[1..] {
            self.emit(Op::FunctionParameter, ty, &[])?;
        }
        self.pointers
            .extend(self.scope.iter().filter(|value| self.run.cx.module.is_pointer(value.ty)));

        let entry = self.run.fresh();
        self.start_block(entry);
        while self.block.is_some() && self.has_room() {
            self.statement(Exits::default())?;
        }
        if self.block.is_some() {
            self.publish();
            self.leave_function()?;
        }
        let instruction = only_function(self.code.module())?;
        self.run.apply(AddFunction { instruction, ..Default::default() })?;
        self.run.cx.module.function(id)
    }

    pub(super) fn module(&self) -> &Module {
        &self.run.cx.module
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.run.random.chance(percent)
    }

    pub(super) fn has_room(&self) -> bool {
        self.written < self.size && !self.run.is_full()
    }

    pub(super) fn some_type(&mut self) -> Option<Id> {
        self.run.random.pick(&self.palette.types)
    }

    /// A control mask. In each sort, 1 asks for a transformation and 2 forbids it.
    pub(super) fn hint(&mut self, likely: u32) -> u32 {
        match self.run.tries(Feature::Hints, 70) {
            true => self.run.random.pick(&[likely, likely, 1, 2]).unwrap_or(0),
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
            && self.run.tries(Feature::SpecConstants, percent)
            && let Some(id) = self.run.specialise(op, ty, args)
        {
            return Some(Value { id, ty });
        }
        let value = Value { id: self.run.fresh(), ty };
        self.write(op, ty, value.id, args);
        self.scope.extend((!self.module().is_void(ty)).then_some(value));
        Some(value)
    }

    pub(super) fn start_block(&mut self, label: Id) {
        self.block = Some(label);
        self.write(Op::Label, 0, label, &[]);
    }

    pub(super) fn local_variable(&mut self, pointee: Id) -> Option<Value> {
        let ty = self.run.pointer_type(StorageClass::Function, pointee)?;
        let mut args = vec![StorageClass::Function as u32];
        if !self.run.tries(Feature::UndefinedValues, 50) {
            args.push(self.run.odd_constant(pointee)?);
        }
        let variable = Value { id: self.run.fresh(), ty };
        self.code.write(Op::Variable, ty, variable.id, &args);
        self.pointers.push(variable);
        Some(variable)
    }

    /// One of the newest values in scope that pass `test`, which is given the type.
    pub(super) fn recent(&mut self, test: impl Fn(&Module, Id) -> bool) -> Option<Value> {
        let m = &self.run.cx.module;
        let newest = self.scope.iter().rev().copied().filter(|value| test(m, value.ty));
        self.run.random.pick_from(newest.take(5))
    }
}
