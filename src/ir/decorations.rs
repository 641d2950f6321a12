//! Names and decorations.

use smallvec::SmallVec;

use super::{Decoration, Id, Ids, Inst, Module, Op, Owner, Section, Use};

/// One decoration of an id, direct or through a group.
#[derive(Clone, Copy)]
pub(crate) struct Decorated<'a> {
    /// The struct member that it applies to.
    pub member: Option<u32>,
    pub number: u32,
    pub parameters: &'a [u32],
}

impl Decorated<'_> {
    pub(crate) fn is(&self, decoration: Decoration) -> bool {
        self.number == decoration as u32
    }
}

impl Module {
    /// The decorations of an id and of its members, in no particular order.
    pub(crate) fn decorations(&self, id: Id) -> SmallVec<[Decorated<'_>; 2]> {
        let mut found = SmallVec::new();
        for note in self.notes(id) {
            let member = match (self.op(note.inst), note.index) {
                (Op::GroupDecorate, 1..) => None,
                (Op::GroupMemberDecorate, 1..) => Some(self.arg(note.inst, note.index + 1)),
                _ => {
                    found.extend(self.direct_decoration(note));
                    continue;
                }
            };
            let group = self.notes(self.arg(note.inst, 0));
            let shared = group.filter_map(|note| self.direct_decoration(note));
            found.extend(shared.map(|decorated| Decorated { member, ..decorated }));
        }
        found
    }

    fn direct_decoration(&self, note: Use) -> Option<Decorated<'_>> {
        match (self.op(note.inst), note.index, self.args(note.inst)) {
            (
                Op::Decorate | Op::DecorateId | Op::DecorateString,
                0,
                [_, number, parameters @ ..],
            ) => Some(Decorated { member: None, number: *number, parameters }),
            (
                Op::MemberDecorate | Op::MemberDecorateString,
                0,
                [_, member, number, parameters @ ..],
            ) => Some(Decorated { member: Some(*member), number: *number, parameters }),
            _ => None,
        }
    }

    pub(crate) fn is_decorated(&self, id: Id) -> bool {
        self.notes(id).any(|note| self.decorates(note))
    }

    /// Whether a note decorates the id that it mentions.
    fn decorates(&self, note: Use) -> bool {
        let is_group = matches!(self.op(note.inst), Op::GroupDecorate | Op::GroupMemberDecorate);
        self.owner(note.inst) == Owner::Section(Section::Annotations)
            && (note.index > 0) == is_group
    }

    /// Whether the id itself, rather than a member, has the decoration.
    pub(crate) fn has_decoration(&self, id: Id, decoration: Decoration) -> bool {
        self.decoration(id, None, decoration).is_some()
    }

    /// The parameters of a decoration of an id, or of one of its members.
    pub(crate) fn decoration(
        &self,
        id: Id,
        member: Option<u32>,
        decoration: Decoration,
    ) -> Option<&[u32]> {
        let found =
            self.decorations(id).into_iter().find(|d| d.member == member && d.is(decoration));
        found.map(|decorated| decorated.parameters)
    }

    /// The first parameter of a decoration such as Binding.
    pub(crate) fn decoration_value(&self, id: Id, decoration: Decoration) -> Option<u32> {
        self.decoration(id, None, decoration)?.first().copied()
    }

    /// Whether the id or any of its members has one of the decorations.
    pub(crate) fn has_any_decoration(&self, id: Id, wanted: &[Decoration]) -> bool {
        self.decorations(id).iter().any(|found| wanted.iter().any(|&one| found.is(one)))
    }

    /// Whether anything in the module has the decoration.
    pub(crate) fn uses_decoration(&self, wanted: Decoration) -> bool {
        self.section(Section::Annotations).any(|inst| match self.op(inst) {
            Op::Decorate => self.arg(inst, 1) == wanted as u32,
            Op::MemberDecorate => self.arg(inst, 2) == wanted as u32,
            _ => false,
        })
    }

    /// Whether any pointer is promised not to alias another.
    pub(crate) fn has_restrict(&self) -> bool {
        self.uses_decoration(Decoration::Restrict)
            || self.uses_decoration(Decoration::RestrictPointer)
    }

    pub(crate) fn decorate(&mut self, id: Id, decoration: Decoration) {
        self.emit(Section::Annotations, Op::Decorate, &[id, decoration as u32]);
    }

    /// The names and decorations that target `id`, in module order within each section.
    fn labelling_notes(&self, id: Id) -> SmallVec<[Use; 2]> {
        let is_name = |note: &Use| matches!(self.op(note.inst), Op::Name | Op::MemberName);
        let mut notes: SmallVec<[Use; 2]> =
            self.notes(id).filter(|note| is_name(note) || self.decorates(*note)).collect();
        notes.sort_unstable_by_key(|note| (self.position(note.inst), note.index));
        notes
    }

    /// Removes the names and decorations of an id.
    pub(crate) fn strip(&mut self, id: Id) {
        for Use { inst, index } in self.labelling_notes(id).into_iter().rev() {
            if self.op(inst) == Op::GroupDecorate && self.args(inst).len() > 2 {
                let mut args = Ids::from_slice(self.args(inst));
                args.swap_remove(index);
                self.set_args(inst, &args);
            } else {
                self.remove(inst);
            }
        }
    }

    /// Gives `to` the decorations of `from`.
    pub(crate) fn copy_decorations(&mut self, from: Id, to: Id) {
        for note in self.labelling_notes(from) {
            if self.op(note.inst) == Op::GroupDecorate {
                self.push_args(note.inst, &[to]);
            } else if self.decorates(note) {
                self.copy(
                    Section::Annotations,
                    note.inst,
                    0,
                    |id| if id == from { to } else { id },
                );
            }
        }
    }

    /// Removes an OpDecorationGroup, and gives its decorations to each of its targets.
    pub(crate) fn ungroup(&mut self, group: Inst) {
        let id = self.id(group);
        let notes: SmallVec<[Inst; 4]> = self.notes(id).map(|note| note.inst).collect();
        for &list in &notes {
            if self.op(list) == Op::GroupDecorate {
                for target in Ids::from_slice(&self.args(list)[1..]) {
                    self.copy_decorations(id, target);
                }
            }
        }
        self.erase(group);
    }

    /// Points the names and decorations of `from` at `to`. Of two equal decorations the first stays.
    pub(crate) fn retarget_notes(&mut self, from: Id, to: Id) {
        for note in self.labelling_notes(from) {
            self.set_arg(note.inst, note.index, to);
            if let Some(twin) = self.twin_decoration(note.inst, to) {
                let later = std::cmp::max_by_key(twin, note.inst, |&inst| self.position(inst));
                self.remove(later);
            }
        }
    }

    fn twin_decoration(&self, inst: Inst, target: Id) -> Option<Inst> {
        let same = |other| self.op(other) == self.op(inst) && self.args(other) == self.args(inst);
        let decorations =
            self.notes(target).filter(|&note| note.index == 0 && self.decorates(note));
        decorations.map(|note| note.inst).find(|&other| other != inst && same(other))
    }
}
