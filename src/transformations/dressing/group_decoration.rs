//! `OpDecorate %a Flat; OpDecorate %b Flat` becomes
//! `OpDecorate %g Flat; %g = OpDecorationGroup; OpGroupDecorate %g %a %b`.

use super::is_storage_only;
use crate::transformations::prelude::*;

/// Validators follow these through a group.
const GROUPABLE: [Decoration; 11] = [
    Decoration::RelaxedPrecision,
    Decoration::NoContraction,
    Decoration::Coherent,
    Decoration::Volatile,
    Decoration::Aliased,
    Decoration::Restrict,
    Decoration::NonWritable,
    Decoration::NonReadable,
    Decoration::Invariant,
    Decoration::Flat,
    Decoration::DescriptorSet,
];

impl Transform for GroupDecoration {
    /// The OpDecorate of each target.
    type Site = Vec<Inst>;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        require!(m.is_fresh(self.fresh_id) && self.target_id.is_sorted_by(|a, b| a < b));
        require!(GROUPABLE.iter().any(|&it| it as u32 == self.decoration));
        require!((1..MAX_OPERANDS).contains(&self.target_id.len()));
        require!(!self.target_id.iter().any(|&id| is_storage_only(m, id)));
        let own = |&id: &Id| {
            let is_wanted =
                |&it: &Inst| m.op(it) == Op::Decorate && m.arg(it, 1) == self.decoration;
            m.notes(id).map(|note| note.inst).find(is_wanted).filter(|_| m.type_of(id) != 0)
        };
        let all: Vec<Inst> = self.target_id.iter().map(own).collect::<Option<_>>()?;
        all.iter().all(|&it| m.args(it)[1..] == m.args(all[0])[1..]).then_some(all)
    }

    fn apply(&self, cx: &mut Context, decorations: Self::Site) {
        let (m, group) = (&mut cx.module, self.fresh_id);
        m.copy(Section::Annotations, decorations[0], 0, |_| group);
        m.insert(Section::Annotations, Op::DecorationGroup, 0, group, &[]);
        m.emit(Section::Annotations, Op::GroupDecorate, &[&[group], &self.target_id[..]].concat());
        decorations.into_iter().for_each(|inst| m.remove(inst));
    }

    fn fresh_ids(&self) -> Ids {
        smallvec![self.fresh_id]
    }

    fn describe(&self) -> String {
        let (decoration, targets) = (decoration_name(self.decoration), list(&self.target_id));
        format!("give {targets} their {decoration} through the group %{}", self.fresh_id)
    }
}
