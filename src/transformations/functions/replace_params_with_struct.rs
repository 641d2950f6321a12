//! `f(a, b, c)` becomes `f(b, Struct(a, c))`, and `f` begins by taking the struct apart.

use super::signature::{demote_parameter, edit_calls, update_function_type};
use crate::transformations::prelude::*;

pub(crate) struct Site {
    function: Function,
    positions: Vec<usize>,
    ty: Id,
    /// The id of the struct that each call passes.
    composites: IdMap,
}

impl Transform for ReplaceParamsWithStruct {
    type Site = Site;

    fn resolve(&self, cx: &Context) -> Option<Self::Site> {
        let m = &cx.module;
        let (_, function) = cx.removable_parameter(*self.parameter_id.first()?)?;
        let mut positions = Vec::new();
        for &id in &self.parameter_id {
            let (position, owner) = cx.removable_parameter(id)?;
            require!(owner == function && !positions.contains(&position));
            positions.push(position);
        }
        let members: Ids = self.parameter_id.iter().map(|&id| m.type_of(id)).collect();
        let composites = id_map(&self.caller_id_to_fresh_composite_id);
        require!(m.calls(function).all(|call| composites.contains_key(&m.id(call))));
        let own_ids = [self.fresh_function_type_id, self.fresh_parameter_id];
        require!(cx.are_fresh_with(&composites, &own_ids));
        // Only certain stages may mention a struct of built-ins.
        let ty =
            m.find_type(Op::TypeStruct, &members).filter(|&ty| !m.holds(ty, Traits::BUILT_IN))?;
        Some(Site { function, positions, ty, composites })
    }

    fn hazard(&self, cx: &Context, site: &Self::Site) -> Option<Hazard> {
        // The struct that was found may narrow its members with RelaxedPrecision.
        cx.signature_hazard(site.function)
            .or(Hazard::Decoration.when(cx.module.is_decorated(site.ty)))
    }

    fn apply(&self, cx: &mut Context, Site { function, positions, ty, composites }: Self::Site) {
        let m = &mut cx.module;
        m.add_parameter(function, ty, self.fresh_parameter_id);
        edit_calls(m, function, |m, call, arguments| {
            let id = composites[&m.id(call)];
            let members: Ids = positions.iter().map(|&at| arguments[at]).collect();
            m.insert(call, Op::CompositeConstruct, ty, id, &members);
            let kept =
                (0..arguments.len()).filter(|at| !positions.contains(at)).map(|at| arguments[at]);
            *arguments = kept.chain([id]).collect();
        });
        for (member, &id) in (0..).zip(&self.parameter_id) {
            let source = [self.fresh_parameter_id, member];
            demote_parameter(m, function, id, Op::CompositeExtract, &source);
        }
        update_function_type(m, function, self.fresh_function_type_id);
    }

    fn fresh_ids(&self) -> Ids {
        seconds(&self.caller_id_to_fresh_composite_id)
            .chain([self.fresh_function_type_id, self.fresh_parameter_id])
            .collect()
    }

    fn describe(&self) -> String {
        format!(
            "pack the parameters {} into the struct %{}",
            list(&self.parameter_id),
            self.fresh_parameter_id
        )
    }
}
