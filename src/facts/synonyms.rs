//! Classes of values, and parts of values, that hold the same bits.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::ir::{Id, Module, Op, Traits};

/// Equal composites are equated member by member for this many members, and the last.
const LEADING_MEMBERS: u32 = 10;
/// The most parts that one fact equates, as deep nesting makes their number explode.
const MAX_PARTS: u32 = 1 << 16;

/// A whole value or a member of one, at any depth.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Part(u32);

#[derive(Clone, Copy)]
pub(super) struct PartData {
    pub object: Id,
    pub ty: Id,
    /// The composite that this is a member of, and its index there.
    pub parent: Option<(Part, u32)>,
    /// `None` until it takes part in a fact.
    pub class: Option<u32>,
    /// Waits in `Synonyms::changed`.
    pub is_changed: bool,
}

/// The operands are the leaders that their classes had at the time. A unary one has it twice.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Equation {
    pub op: Op,
    pub operands: [Part; 2],
}

#[derive(Clone)]
pub(super) struct Class {
    pub leader: Part,
    pub members: SmallVec<[Part; 4]>,
    /// How members were computed.
    pub equations: Vec<Equation>,
    /// The floats that members were converted to, one for each opcode and type.
    pub conversions: Vec<(Op, Part)>,
    pub has_integer: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Synonyms {
    parts: Vec<PartData>,
    values: Vec<Id>,
    /// By id.
    wholes: Vec<Option<Part>>,
    members: FxHashMap<(Part, u32), Part>,
    classes: Vec<Class>,
    /// Composites with a member whose class has changed since the last closure.
    pub(super) changed: Vec<Part>,
    pub(super) merged_since_closure: bool,
    /// Composites by a hash of their type and their members' classes.
    pub(super) by_members: FxHashMap<u64, SmallVec<[Part; 2]>>,
}

/// Queries.
impl Synonyms {
    /// The part with these indices, if any fact has mentioned it or something inside it.
    pub(crate) fn find(&self, object: Id, indices: &[u32]) -> Option<Part> {
        let whole = (*self.wholes.get(object as usize)?)?;
        indices.iter().try_fold(whole, |part, &index| self.find_member(part, index))
    }

    pub(super) fn find_member(&self, part: Part, index: u32) -> Option<Part> {
        self.members.get(&(part, index)).copied()
    }

    /// Whether the whole value has taken part in a fact.
    pub(crate) fn knows(&self, id: Id) -> bool {
        self.find(id, &[]).is_some_and(|part| self.data(part).class.is_some())
    }

    /// Whether the value or any part of it has taken part in a fact.
    pub(crate) fn mentions(&self, id: Id) -> bool {
        self.find(id, &[]).is_some()
    }

    pub(crate) fn are_equal(&self, a: (Id, &[u32]), b: (Id, &[u32])) -> bool {
        self.find(a.0, a.1).zip(self.find(b.0, b.1)).is_some_and(|(a, b)| self.same_class(a, b))
    }

    /// Everything known to equal a part, itself included. Some may have left the module.
    pub(crate) fn equal_to(&self, id: Id, indices: &[u32]) -> &[Part] {
        self.find(id, indices).and_then(|part| self.class(part)).map_or(&[], |class| &class.members)
    }

    /// The values that facts mention, oldest first.
    pub(crate) fn values(&self) -> &[Id] {
        &self.values
    }

    /// The id of a part that is a whole value.
    pub(crate) fn whole_value(&self, part: Part) -> Option<Id> {
        self.data(part).parent.is_none().then(|| self.object(part))
    }

    /// Whether a closure could find anything.
    pub(crate) fn may_close(&self) -> bool {
        self.merged_since_closure && !self.changed.is_empty()
    }

    pub(crate) fn object(&self, part: Part) -> Id {
        self.data(part).object
    }

    pub(crate) fn ty(&self, part: Part) -> Id {
        self.data(part).ty
    }

    /// Whether a scalar or vector, or one of its lanes, is known to equal an integer.
    pub(crate) fn equals_an_integer(&self, module: &Module, id: Id) -> bool {
        let Some(whole) = self.find(id, &[]) else { return false };
        let lanes = 0..module.member_count(self.ty(whole)).unwrap_or(0);
        let mut parts = lanes.filter_map(|lane| self.find_member(whole, lane)).chain([whole]);
        parts.any(|part| self.class(part).is_some_and(|class| class.has_integer))
    }

    pub(super) fn data(&self, part: Part) -> &PartData {
        &self.parts[part.0 as usize]
    }

    pub(super) fn data_mut(&mut self, part: Part) -> &mut PartData {
        &mut self.parts[part.0 as usize]
    }

    pub(super) fn class(&self, part: Part) -> Option<&Class> {
        Some(&self.classes[self.data(part).class? as usize])
    }

    pub(super) fn same_class(&self, a: Part, b: Part) -> bool {
        self.data(a).class.is_some() && self.data(a).class == self.data(b).class
    }
}

/// Recording.
impl Synonyms {
    pub(super) fn equate(&mut self, module: &Module, a: (Id, &[u32]), b: (Id, &[u32])) -> bool {
        let exists = |(id, indices)| {
            module.value_type(id).and_then(|ty| module.walk_type(ty, indices)).is_some()
        };
        if !exists(a) || !exists(b) {
            return false;
        }
        let [a, b] = [a, b].map(|(object, indices)| {
            let whole = self.whole(module, object);
            indices.iter().fold(whole, |part, &index| self.member(module, part, index))
        });
        self.record(module, a, b);
        true
    }

    pub(super) fn record(&mut self, module: &Module, a: Part, b: Part) {
        self.record_within(module, a, b, &mut MAX_PARTS.clone());
    }

    fn record_within(&mut self, module: &Module, a: Part, b: Part, fuel: &mut u32) {
        self.merge(module, a, b);
        self.equate_conversions(module, a);
        let ty = self.ty(a);
        let count =
            module.member_count(ty).filter(|&count| module.member_count(self.ty(b)) == Some(count));
        let count = count.filter(|_| !module.holds(ty, Traits::TOO_DEEP)).unwrap_or(0);
        let last = (count > LEADING_MEMBERS).then(|| count - 1);
        for index in (0..count.min(LEADING_MEMBERS)).chain(last) {
            let Some(left) = fuel.checked_sub(1) else { return };
            *fuel = left;
            let (a, b) = (self.member(module, a, index), self.member(module, b, index));
            self.record_within(module, a, b, fuel);
        }
    }

    /// Joins two classes under the leader of the second.
    pub(super) fn merge(&mut self, module: &Module, a: Part, b: Part) {
        let mut kept = self.make_known(module, b);
        let leader = self.classes[kept].leader;
        let mut lost = self.make_known(module, a);
        if kept == lost {
            return;
        }
        if self.classes[kept].members.len() < self.classes[lost].members.len() {
            std::mem::swap(&mut kept, &mut lost);
        }
        let moved = std::mem::take(&mut self.classes[lost].members);
        for &part in &moved {
            self.set_class(part, kept);
        }
        let Ok([into, from]) = self.classes.get_disjoint_mut([kept, lost]) else { return };
        into.leader = leader;
        into.members.extend(moved);
        into.equations.append(&mut from.equations);
        into.conversions.append(&mut from.conversions);
        into.has_integer |= from.has_integer;
        if lost + 1 == self.classes.len() {
            self.classes.pop();
        }
        self.merged_since_closure = true;
    }

    pub(super) fn class_mut(&mut self, module: &Module, part: Part) -> &mut Class {
        let index = self.make_known(module, part);
        &mut self.classes[index]
    }

    fn make_known(&mut self, module: &Module, part: Part) -> usize {
        if let Some(class) = self.data(part).class {
            return class as usize;
        }
        self.classes.push(Class {
            leader: part,
            members: SmallVec::from_slice(&[part]),
            equations: Vec::new(),
            conversions: Vec::new(),
            has_integer: module.numeric(self.ty(part)).is_some_and(|numeric| numeric.is_int()),
        });
        self.set_class(part, self.classes.len() - 1);
        self.classes.len() - 1
    }

    fn set_class(&mut self, part: Part, class: usize) {
        self.data_mut(part).class = Some(class as u32);
        if let Some((parent, _)) = self.data(part).parent {
            self.mark_changed(parent);
        }
    }

    pub(super) fn mark_changed(&mut self, part: Part) {
        if !std::mem::replace(&mut self.data_mut(part).is_changed, true) {
            self.changed.push(part);
        }
    }

    pub(super) fn whole(&mut self, module: &Module, object: Id) -> Part {
        self.find(object, &[]).unwrap_or_else(|| {
            let part = self.add_part(object, module.type_of(object), None);
            self.values.push(object);
            self.wholes.resize(self.wholes.len().max(object as usize + 1), None);
            *self.wholes[object as usize].insert(part)
        })
    }

    fn member(&mut self, module: &Module, parent: Part, index: u32) -> Part {
        let next = Part(self.parts.len() as u32);
        let part = *self.members.entry((parent, index)).or_insert(next);
        if part == next {
            let ty = module.element_type(self.ty(parent), index).unwrap_or(0);
            self.add_part(self.object(parent), ty, Some((parent, index)));
        }
        part
    }

    fn add_part(&mut self, object: Id, ty: Id, parent: Option<(Part, u32)>) -> Part {
        self.parts.push(PartData { object, ty, parent, class: None, is_changed: false });
        Part(self.parts.len() as u32 - 1)
    }
}
