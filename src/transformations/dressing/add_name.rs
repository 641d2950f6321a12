//! Adds `OpName %x "half"`, or `OpMemberName %struct 1 "half"`.

use super::{is_storage_only, literal};
use crate::transformations::prelude::*;

/// An application finds resources, specialization constants and entry points by their names.
fn is_internal(m: &Module, id: Id) -> bool {
    let Some(inst) = m.def(id) else { return false };
    let own = [StorageClass::Function, StorageClass::Private, StorageClass::Workgroup];
    match (m.op(inst), m.function(id)) {
        (_, Some(function)) => !m.is_entry_point(function),
        (Op::TypeStruct, _) => m.is_plain(id),
        (op, _) if is_variable(op) => {
            m.pointer_of(id).is_some_and(|(class, _)| own.contains(&class))
        }
        (Op::Constant | Op::ConstantComposite, _) => !m.is_decorated(id),
        _ => m.function_of(inst).is_some(),
    }
}

impl Transform for AddName {
    /// The opcode and its operands.
    type Site = (Op, Vec<u32>);

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let (m, id) = (&cx.module, self.target_id);
        require!(is_internal(m, id) && !is_storage_only(m, id));
        let (op, target) = if self.is_member {
            require!(m.op_of(id) == Op::TypeStruct && self.member < m.member_count(id)?);
            (Op::MemberName, vec![id, self.member])
        } else {
            (Op::Name, vec![id])
        };
        require!(
            !m.notes(id)
                .any(|note| m.op(note.inst) == op && m.args(note.inst).starts_with(&target))
        );
        Some((op, [target, literal(&self.name)?].concat()))
    }

    fn apply(&self, cx: &mut Context, (op, args): Self::Site) {
        Builder::on(&mut cx.module).emit(op, &args);
    }

    fn describe(&self) -> String {
        let member =
            if self.is_member { format!("member {} of ", self.member) } else { String::new() };
        format!("name {member}%{} {:?}", self.target_id, self.name)
    }
}
