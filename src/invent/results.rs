//! What invented code reads that a compiler cannot know, and where it leaves what it computes.
//!
//! In a program each value gets result words of its own, so that one bug does not hide another.

use super::draft::{Draft, Role, Value};
use super::interface::{FIRST_RESULT_ROW, INPUT_ROWS, Interface, OUTPUTS, Results, Rows};
use super::palette::Surroundings;
use super::prelude::*;
use crate::semantics::Precision;

/// The most scalars of a composite that get a result word.
const MAX_PUBLISHED: u32 = 4;
/// So many unknown values in 100 come from a feature, if the program has any.
const FEATURE_PERCENT: u32 = 35;
/// A feature's code has expressions of its own, which must come to an end.
const DEEPEST_FEATURE: u32 = 4;

impl Draft<'_> {
    pub(super) fn interface(&self) -> Option<&Interface> {
        match &self.palette.surroundings {
            Surroundings::Program(interface) if !self.is_closed() => Some(interface),
            _ => None,
        }
    }

    pub(super) fn rows(&self) -> Option<Rows> {
        self.interface()?.rows()
    }

    /// Only a program has a stage.
    pub(super) fn stage(&self) -> Option<ExecutionModel> {
        Some(self.interface()?.stage.model)
    }

    pub(super) fn has_words(&self) -> bool {
        self.interface().is_none_or(|interface| interface.next < interface.end)
    }

    /// Takes the next result.
    pub(super) fn next_result(&mut self) -> Option<u32> {
        let interface = self.palette.interface()?;
        require!(interface.next < interface.end);
        interface.next += 1;
        Some(interface.next - 1)
    }

    /// What a live function begins with. It is never empty.
    pub(super) fn prologue(&mut self) -> Option<()> {
        if !self.is_live() {
            return Some(());
        }
        let uint = self.host.numeric_type(Numeric::UINT)?;
        let Some(position) = self.interface().map(|interface| interface.position) else {
            let (ty, one) = (
                self.host.pointer_type(StorageClass::Function, uint)?,
                self.host.number(Numeric::UINT, 1)?,
            );
            self.anchor = self.host.fresh();
            self.write(Op::Variable, ty, self.anchor, &[StorageClass::Function as u32]);
            self.write(Op::Store, 0, 0, &[self.anchor, one]);
            return Some(());
        };
        self.anchor = self.invocation_number(position)?;
        if let Results::Outputs(outputs) = self.interface()?.results {
            let zero = self.host.number(Numeric::UINT.with_lanes(4), 0)?;
            for output in outputs.into_iter().filter(|_| self.role == Role::EntryPoint) {
                self.code.emit(Op::Store, &[output, zero]);
            }
            return Some(());
        }
        for row in INPUT_ROWS..FIRST_RESULT_ROW {
            if self.host.tries(Habit::BufferVariables, 70) {
                let pointer = self.own_word(row)?;
                self.pointers.push(pointer);
            }
        }
        self.take_shared_element()
    }

    fn invocation_number(&mut self, position: Id) -> Option<Id> {
        let (ty, uint) =
            (self.module().pointer_of(position)?.1, self.host.numeric_type(Numeric::UINT)?);
        let (lane, whole) = (self.module().lane_type(ty), self.emit(Op::Load, ty, &[position])?);
        let mut number = whole;
        if lane != ty {
            number = self.emit(Op::CompositeExtract, lane, &[whole.id, 0])?;
        }
        if self.stage()? == ExecutionModel::Fragment {
            let y = self.emit(Op::CompositeExtract, lane, &[whole.id, 1])?;
            number = self.emit(Op::FAdd, lane, &[number.id, y.id])?;
        }
        let number = self.convert(number, uint)?.id;
        match self.rows() {
            Some(rows) if self.stage()? != ExecutionModel::GLCompute => {
                Some(self.masked(number, Numeric::UINT, (rows.invocations - 1).into())?.id)
            }
            _ => Some(number),
        }
    }

    /// An entry point begins by using all that its features have declared.
    pub(super) fn use_features(&mut self) -> Option<()> {
        let Interface { openings, sources, effects, .. } = self.interface()?;
        let (openings, sources, effects) = (openings.clone(), sources.clone(), effects.clone());
        self.is_opening = true;
        openings.iter().try_for_each(|opening| opening(self))?;
        for source in sources {
            if let Some(value) = source(self) {
                self.scope.extend(is_small(self.module(), value.ty).then_some(value));
                self.publish_if_live(value);
            }
        }
        effects.iter().for_each(|effect| _ = effect(self));
        self.is_opening = false;
        Some(())
    }

    /// A statement of one of the program's features.
    pub(super) fn effect(&mut self) -> Option<()> {
        let effects = self.interface()?.effects.clone();
        effects.get(self.host.random().below(effects.len()))?(self)
    }

    /// A value from one of the program's features.
    fn read_feature(&mut self, ty: Id) -> Option<Value> {
        let count = self.interface()?.sources.len();
        require!(count > 0 && self.depth <= DEEPEST_FEATURE && self.has_room());
        require!(self.chance(if self.is_opening { 10 } else { FEATURE_PERCENT }));
        let index = self.host.random().below(count);
        let source = self.interface()?.sources[index].clone();
        self.depth += 2;
        let value = source(self);
        self.depth -= 2;
        self.written += 1;
        self.derive(value?, ty)
    }

    /// A pointer to this invocation's word in a row of the buffer.
    pub(super) fn own_word(&mut self, row: u32) -> Option<Value> {
        let uint = self.host.numeric_type(Numeric::UINT)?;
        let start = self.host.number(Numeric::UINT, (row * self.rows()?.invocations).into())?;
        let index = self.unlisted(Op::IAdd, uint, &[self.anchor, start]);
        self.word(index)
    }

    pub(super) fn word(&mut self, index: Id) -> Option<Value> {
        let buffers = self.rows()?.buffers;
        let (buffer, zero) =
            (self.host.random().pick(&buffers)?, self.host.number(Numeric::UINT, 0)?);
        let pointer = self.part_of(buffer, Numeric::UINT, &[zero, index])?;
        self.detour(pointer, 10)
    }

    fn part_of(&mut self, variable: Id, part: Numeric, indices: &[Id]) -> Option<Value> {
        let (class, part) = (self.module().pointer_of(variable)?.0, self.host.numeric_type(part)?);
        let ty = self.host.pointer_type(class, part)?;
        Some(Value { id: self.unlisted(Op::AccessChain, ty, &[&[variable], indices].concat()), ty })
    }

    /// Adds an instruction that is only plumbing: it does not come into scope, or count to the size.
    pub(super) fn unlisted(&mut self, op: Op, ty: Id, args: &[u32]) -> Id {
        let id = self.host.fresh();
        self.code.write(op, ty, id, args);
        id
    }

    /// Adds an instruction that has no result.
    pub(super) fn statement_of(&mut self, op: Op, args: &[u32]) -> Option<()> {
        self.write(op, 0, 0, args);
        Some(())
    }

    /// A value that the compiler cannot know.
    pub(super) fn unknown(&mut self, ty: Id) -> Option<Value> {
        if !self.is_live() {
            return self.read_shader_memory(ty);
        }
        self.interface()?;
        if let Some(value) = self.read_feature(ty) {
            return Some(value);
        }
        let Some(number) = self.module().numeric(ty) else {
            let seed = self.unknown_scalar(Numeric::UINT)?;
            return self.derive(seed, ty);
        };
        let lane = |_| self.unknown_scalar(number.with_lanes(1)).map(|lane| lane.id);
        match (0..number.lanes.min(2)).map(lane).collect::<Option<Ids>>()?[..] {
            [id] => Some(Value { id, ty }),
            ref lanes => {
                let members: Ids =
                    lanes.iter().copied().cycle().take(number.lanes as usize).collect();
                self.emit(Op::CompositeConstruct, ty, &members)
            }
        }
    }

    fn unknown_scalar(&mut self, scalar: Numeric) -> Option<Value> {
        let (ty, uint) = (self.host.numeric_type(scalar)?, self.host.numeric_type(Numeric::UINT)?);
        let source = match self.host.random().below(8) {
            0 => Value { id: self.anchor, ty: uint },
            1..=4 if self.rows().is_some() => {
                let row = self.host.random().below(INPUT_ROWS as usize) as u32;
                let pointer = self.own_word(row)?;
                let hash = self.emit(Op::Load, uint, &[pointer.id])?;
                match scalar.scalar {
                    Scalar::Int { .. } => hash,
                    Scalar::Float => self.masked(hash.id, Numeric::UINT, 15)?,
                    Scalar::Bool => self.masked(hash.id, Numeric::UINT, 0x100)?,
                }
            }
            _ => {
                let lane = self.host.random().range(0..=3);
                self.uniform(scalar, lane)?
            }
        };
        let value = self.convert(source, ty)?;
        // An edge value, of which a compiler does not know that it is one.
        if scalar.is_int() && self.chance(25) {
            let edge = self.host.odd_constant(ty)?;
            return self.emit(Op::BitwiseXor, ty, &[value.id, edge]);
        }
        Some(value)
    }

    /// A lane of the uniform vector that is most like `scalar`.
    pub(super) fn uniform(&mut self, scalar: Numeric, lane: u32) -> Option<Value> {
        let members = [Numeric::INT, Numeric::FLOAT, Numeric::UINT];
        let member = members.iter().position(|member| member.scalar == scalar.scalar).unwrap_or(0);
        let (uniforms, ty) = (self.interface()?.uniforms, self.host.numeric_type(members[member])?);
        if self.host.tries(Habit::Snapshots, 20) {
            let block = self.module().pointer_of(uniforms)?.1;
            let whole = self.unlisted(Op::Load, block, &[uniforms]);
            return self.emit(Op::CompositeExtract, ty, &[whole, member as u32, lane]);
        }
        let indices = [self.host.index(member as u32)?, self.host.index(lane)?];
        let pointer = self.part_of(uniforms, members[member], &indices)?;
        self.emit(Op::Load, ty, &[pointer.id])
    }

    /// An integer constant as a value that a compiler cannot know, and that all invocations share.
    pub(super) fn hidden(&mut self, constant: Id, integer: Numeric) -> Option<Id> {
        self.interface()?;
        let (ty, zero) = (self.host.numeric_type(integer)?, self.uniform(integer, 0)?);
        let zero = self.convert(zero, ty)?;
        Some(self.emit(Op::IAdd, ty, &[zero.id, constant])?.id)
    }

    /// Computes something and leaves it in the results, so that it cannot be dropped unseen.
    pub(super) fn publish(&mut self) -> Option<()> {
        let percent = if self.is_live() { 10 } else { 40 };
        let value = match self.recent(is_small).filter(|_| self.chance(percent)) {
            Some(value) => value,
            None => self.some_type().and_then(|ty| Some(Value { id: self.value(ty)?, ty }))?,
        };
        if self.is_live() { self.publish_if_live(value) } else { self.write_shader_memory(value) }
    }

    /// What is left in variables when a live function ends is a result too.
    pub(super) fn publish_variables(&mut self) -> Option<()> {
        require!(self.is_live());
        for pointer in self.pointers.clone() {
            let (class, ty) = self.module().pointer(pointer.ty)?;
            if class == StorageClass::Function || self.role == Role::EntryPoint {
                let value = self.emit(Op::Load, ty, &[pointer.id])?;
                self.publish_if_live(value)?;
            }
        }
        Some(())
    }

    pub(super) fn publish_if_live(&mut self, value: Value) -> Option<()> {
        require!(self.is_live() && is_small(self.module(), value.ty) && self.has_words());
        let mut paths = Vec::new();
        scalars_in(self.module(), value.ty, &mut Vec::new(), &mut paths);
        self.host.random().shuffle(&mut paths);
        // Code that looks at only some lanes tempts an optimiser to drop the others.
        let count = if self.chance(30) { 1 } else { MAX_PUBLISHED };
        for (path, ty) in paths.into_iter().take(count as usize) {
            let id = if path.is_empty() {
                value.id
            } else {
                self.unlisted(Op::CompositeExtract, ty, &[&[value.id], &path[..]].concat())
            };
            for word in self.words(Value { id, ty })? {
                self.store_result(word)?;
            }
        }
        Some(())
    }

    /// A scalar as unsigned words. Each way has another, in case a compiler gets one wrong.
    fn words(&mut self, value: Value) -> Option<Ids> {
        let (scalar, uint) =
            (self.module().numeric(value.ty)?, self.host.numeric_type(Numeric::UINT)?);
        let casts = self.allows(Op::Bitcast) && self.host.swarm().has_op(Op::Bitcast);
        let word = match (scalar.scalar, scalar.width) {
            (Scalar::Bool, _) => {
                let args = [
                    value.id,
                    self.host.number(Numeric::UINT, 1)?,
                    self.host.number(Numeric::UINT, 0)?,
                ];
                self.unlisted(Op::Select, uint, &args)
            }
            (Scalar::Float, 32) if casts && self.chance(25) => {
                self.unlisted(Op::Bitcast, uint, &[value.id])
            }
            (Scalar::Float, _) => self.rounded(value, scalar)?,
            (Scalar::Int { signed: false }, 32) => value.id,
            (_, 32) if casts => self.unlisted(Op::Bitcast, uint, &[value.id]),
            (_, 32) => {
                let zero = self.host.number(scalar, 0)?;
                self.unlisted(Op::BitwiseOr, uint, &[value.id, zero])
            }
            (_, 64) if casts => {
                let pair = self.host.numeric_type(Numeric::UINT.with_lanes(2))?;
                let pair = self.unlisted(Op::Bitcast, pair, &[value.id]);
                return Some(
                    (0..2)
                        .map(|half| self.unlisted(Op::CompositeExtract, uint, &[pair, half]))
                        .collect(),
                );
            }
            (_, 64) => {
                let half = self.host.number(Numeric::UINT, 32)?;
                let high = self.unlisted(Op::ShiftRightLogical, value.ty, &[value.id, half]);
                return Some(
                    [value.id, high]
                        .iter()
                        .map(|&half| self.unlisted(Op::UConvert, uint, &[half]))
                        .collect(),
                );
            }
            _ => {
                let is_signed = !self.allows(Op::UConvert)
                    || self.allows(Op::SConvert) && self.host.swarm().has_op(Op::SConvert);
                self.unlisted(
                    if is_signed { Op::SConvert } else { Op::UConvert },
                    uint,
                    &[value.id],
                )
            }
        };
        Some(Ids::from_elem(word, 1))
    }

    /// A float in steps of a sixteenth, away from their borders, so that rounding cannot show.
    fn rounded(&mut self, value: Value, float: Numeric) -> Option<Id> {
        let (single, uint) =
            (self.host.numeric_type(Numeric::FLOAT)?, self.host.numeric_type(Numeric::UINT)?);
        let [scale, offset] =
            [16.0, 0.375].map(|it| self.host.number(Numeric::FLOAT, Precision::SINGLE.encode(it)));
        let wide = if float.width == 32 {
            value.id
        } else {
            self.unlisted(Op::FConvert, single, &[value.id])
        };
        let scaled = self.unlisted(Op::FMul, single, &[wide, scale?]);
        let shifted = self.unlisted(Op::FAdd, single, &[scaled, offset?]);
        Some(self.unlisted(Op::ConvertFToS, uint, &[shifted]))
    }

    fn store_result(&mut self, word: Id) -> Option<()> {
        let (pointer, accumulates) = match self.interface().map(|interface| interface.results) {
            None => (self.anchor, true),
            Some(Results::Outputs(outputs)) => {
                let result = self.next_result()? % (4 * OUTPUTS);
                let lane = self.host.number(Numeric::UINT, (result % 4).into())?;
                (self.part_of(outputs[result as usize / 4], Numeric::UINT, &[lane])?.id, true)
            }
            Some(Results::Rows(_)) => {
                let row = self.next_result()?;
                // A plain store in a loop would show only the last iteration.
                let may_repeat = self.is_in_loop() || self.role != Role::EntryPoint;
                (self.own_word(row)?.id, may_repeat && self.chance(50))
            }
        };
        let mut stored = word;
        if accumulates {
            let (uint, factor) =
                (self.host.numeric_type(Numeric::UINT)?, self.host.number(Numeric::UINT, 31)?);
            let old = self.unlisted(Op::Load, uint, &[pointer]);
            let product = self.unlisted(Op::IMul, uint, &[old, factor]);
            stored = self.unlisted(Op::IAdd, uint, &[product, word]);
        }
        self.write(Op::Store, 0, 0, &[pointer, stored]);
        Some(())
    }

    /// A phi of a loop's header lacks its back edge until the loop is closed.
    fn is_in_loop(&self) -> bool {
        let sketch = self.code.module();
        self.scope
            .iter()
            .any(|value| sketch.op_of(value.id) == Op::Phi && sketch.args_of(value.id).len() == 2)
    }
}

/// Lists the path to each scalar in a small type, with that scalar's type.
fn scalars_in(module: &Module, ty: Id, path: &mut Vec<u32>, found: &mut Vec<(Vec<u32>, Id)>) {
    let Some(count) = module.member_count(ty) else { return found.push((path.clone(), ty)) };
    for index in 0..count {
        path.push(index);
        scalars_in(module, module.member_type(ty, index).unwrap_or_default(), path, found);
        path.pop();
    }
}
