//! What invented code reads that a compiler cannot know, and where it leaves what it computes.
//!
//! In a program each value gets result words of its own, so that one bug does not hide another.

use super::draft::{Draft, Role, Value};
use super::palette::Surroundings;
use super::prelude::*;
use crate::semantics::Precision;

/// The most scalars of a composite that get a result word.
const MAX_PUBLISHED: u32 = 4;
/// The rows of the buffer that hold the scene's hashes for good, and then those that are variables.
const INPUT_ROWS: u32 = 2;
const VARIABLE_ROWS: u32 = 2;
/// Vulkan promises four colour attachments.
pub(super) const OUTPUTS: u32 = 4;

/// The variables of a generated program.
pub(crate) struct Interface {
    /// The block `{ ivec4; vec4; uvec4; }`, in each of whose members the first lane is zero.
    pub(super) uniforms: Id,
    /// GlobalInvocationId or FragCoord.
    pub(super) position: Id,
    pub(super) stage: Stage,
    /// The next result, and the number of them.
    pub(super) next: u32,
    pub(super) end: u32,
}

pub(super) enum Stage {
    Compute(Compute),
    /// Its outputs, of four words each.
    Fragment([Id; OUTPUTS as usize]),
}

#[derive(Clone, Copy)]
pub(super) struct Compute {
    /// Two variables for one buffer, or one twice. It has rows of a word for each invocation.
    pub buffers: [Id; 2],
    pub invocations: u32,
    pub workgroup_size: u32,
    /// A workgroup array that has an element for each invocation.
    pub shared: Option<Id>,
}

impl Compute {
    pub const FIRST_RESULT_ROW: u32 = INPUT_ROWS + VARIABLE_ROWS;
}

impl Draft<'_> {
    fn interface(&self) -> Option<&Interface> {
        match &self.palette.surroundings {
            Surroundings::Program(interface) if !self.is_closed() => Some(interface),
            _ => None,
        }
    }

    pub(super) fn compute(&self) -> Option<Compute> {
        match self.interface()?.stage {
            Stage::Compute(compute) => Some(compute),
            Stage::Fragment(_) => None,
        }
    }

    pub(super) fn has_words(&self) -> bool {
        self.interface().is_none_or(|interface| interface.next < interface.end)
    }

    /// Takes the next result.
    pub(super) fn next_result(&mut self) -> Option<u32> {
        let Surroundings::Program(interface) = &mut self.palette.surroundings else { return None };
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
        let vector = self.module().pointer_of(position)?.1;
        let (lane, position) =
            (self.module().lane_type(vector), self.emit(Op::Load, vector, &[position])?);
        let x = self.emit(Op::CompositeExtract, lane, &[position.id, 0])?;
        if self.compute().is_none() {
            return self.fragment_prologue(position, x);
        }
        self.anchor = x.id;
        for row in INPUT_ROWS..Compute::FIRST_RESULT_ROW {
            if self.host.tries(Feature::BufferVariables, 70) {
                let pointer = self.own_word(row)?;
                self.pointers.push(pointer);
            }
        }
        self.take_shared_element()
    }

    fn fragment_prologue(&mut self, position: Value, x: Value) -> Option<()> {
        let uint = self.host.numeric_type(Numeric::UINT)?;
        let y = self.emit(Op::CompositeExtract, x.ty, &[position.id, 1])?;
        let sum = self.emit(Op::FAdd, x.ty, &[x.id, y.id])?;
        self.anchor = self.emit(Op::ConvertFToU, uint, &[sum.id])?.id;
        let Stage::Fragment(outputs) = self.interface()?.stage else { return None };
        if self.role == Role::EntryPoint {
            let zero = self.host.number(Numeric::UINT.with_lanes(4), 0)?;
            for output in outputs {
                self.write(Op::Store, 0, 0, &[output, zero]);
            }
        }
        Some(())
    }

    /// A pointer to this invocation's word in a row of the buffer.
    pub(super) fn own_word(&mut self, row: u32) -> Option<Value> {
        let uint = self.host.numeric_type(Numeric::UINT)?;
        let start = self.host.number(Numeric::UINT, (row * self.compute()?.invocations).into())?;
        let index = self.unlisted(Op::IAdd, uint, &[self.anchor, start]);
        self.word(index)
    }

    pub(super) fn word(&mut self, index: Id) -> Option<Value> {
        let buffers = self.compute()?.buffers;
        let (buffer, zero) =
            (self.host.random().pick(&buffers)?, self.host.number(Numeric::UINT, 0)?);
        self.part_of(buffer, Numeric::UINT, &[zero, index])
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

    /// A value that the compiler cannot know.
    pub(super) fn unknown(&mut self, ty: Id) -> Option<Value> {
        if !self.is_live() {
            return self.read_shader_memory(ty);
        }
        self.interface()?;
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
            1..=4 if self.compute().is_some() => {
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
        if self.host.tries(Feature::Snapshots, 20) {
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
        let (pointer, accumulates) = match self.interface().map(|interface| &interface.stage) {
            None => (self.anchor, true),
            Some(&Stage::Fragment(outputs)) => {
                let result = self.next_result()? % (4 * OUTPUTS);
                let lane = self.host.number(Numeric::UINT, (result % 4).into())?;
                (self.part_of(outputs[result as usize / 4], Numeric::UINT, &[lane])?.id, true)
            }
            Some(Stage::Compute(_)) => {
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
