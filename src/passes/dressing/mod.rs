//! Passes that add what must not matter. Each has one site, the module.

mod debug_info;
mod names;

pub(super) use debug_info::{opencl_debug_info, shader_debug_info};
pub(super) use names::{entry_point, names};

use super::prelude::*;
use crate::transformations::dressing::debug_info::OWN_SETS;

/// The most that one pass adds of one thing, however large the module is.
const MOST: u32 = 24;

impl Run<'_> {
    fn string(&mut self, text: &str) -> Option<Id> {
        self.define(|fresh_id| AddString { fresh_id, text: text.to_owned() })
    }

    fn import(&mut self, name: &str) -> Option<Id> {
        self.define(|fresh_id| AddInstructionSet { fresh_id, name: name.to_owned() })
    }

    /// Makes a few attempts, of which any may fail.
    fn several(&mut self, mut attempt: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        (0..self.random.range(MOST / 6..=MOST)).for_each(|_| _ = attempt(self));
        Some(())
    }

    /// The result of any instruction in a block.
    fn local_result(&mut self) -> Option<Id> {
        self.random.pick(&self.sites.code).map(|inst| self.cx.module.id(inst))
    }
}

pub(super) fn lines(run: &mut Run) -> Option<()> {
    let files = [run.string("shader.glsl")?, run.string("C:\\my \"shaders\"\\common.h")?, 0];
    run.several(|run| {
        let (at, file_id) = (run.gap()?, run.random.pick(&files)?);
        let (line, column) = (run.random.range(1..=9), run.random.range(0..=3));
        run.apply(AddLine { file_id, line, column, insert_before: describe(run.module(), at) })
    })
}

pub(super) fn non_semantic_instructions(run: &mut Run) -> Option<()> {
    let set_id = run.import(&format!("{OWN_SETS}Notes"))?;
    let mut earlier = vec![run.string("a note")?];
    run.several(|run| {
        let at = if run.random.coin() { Some(run.gap()?) } else { None };
        let operand = |run: &mut Run| match (run.random.below(4), at) {
            (0, _) => run.random.pick(&earlier),
            (1, _) => run.random.pick(&run.sites.types),
            (_, Some(at)) => Some(run.cx.module.id(run.cx.module.prev(at)?)),
            (_, None) => run.random.pick(&run.sites.globals),
        };
        let operand_id = (0..run.random.below(4)).map(|_| operand(run)).collect::<Option<_>>()?;
        let (number, insert_before) =
            (run.random.range(1..=120), at.and_then(|at| describe(run.module(), at)));
        let id = run.define(|fresh_id| AddNonSemanticInstruction {
            fresh_id,
            set_id,
            number,
            operand_id,
            literal: Vec::new(),
            insert_before,
        })?;
        earlier.extend(at.is_none().then_some(id));
        Some(())
    })
}

pub(super) fn harmless_decorations(run: &mut Run) -> Option<()> {
    use Decoration::*;
    run.several(|run| {
        let target_id = run.random.pick(&run.sites.variables)?;
        let decoration =
            run.random.pick(&[Coherent, Volatile, Aliased, Invariant, UserSemantic])?;
        run.apply(AddHarmlessDecoration { target_id, decoration: decoration as u32 })
    })
}

pub(super) fn decoration_groups(run: &mut Run) -> Option<()> {
    run.several(|run| {
        let (m, random) = run.module_and_random();
        let all = m.section(Section::Annotations).filter(|&it| m.op(it) == Op::Decorate);
        let chosen = random.pick_from(all.clone())?;
        let is_with_it = |&it: &Inst| {
            m.args(it)[1..] == m.args(chosen)[1..] && (it == chosen || random.chance(70))
        };
        let mut target_id = Vec::from_iter(all.filter(is_with_it).map(|it| m.arg(it, 0)));
        target_id.sort_unstable();
        let decoration = m.arg(chosen, 1);
        run.define(|fresh_id| GroupDecoration { fresh_id, decoration, target_id }).map(drop)
    })
}

/// A twin of a struct or an array is not used, yet a compiler that looks types up by shape may find it.
pub(super) fn twin_types(run: &mut Run) -> Option<()> {
    run.several(|run| {
        let (ty, variable) =
            (run.random.pick(&run.sites.types)?, run.random.pick(&run.sites.variables));
        let members = run.module().args_of(ty).to_vec();
        let twin = match run.module().op_of(ty) {
            Op::TypeStruct => {
                run.define(|fresh_id| AddTypeStruct { fresh_id, member_type_id: members })
            }
            Op::TypeArray => run.define(|fresh_id| AddTypeArray {
                fresh_id,
                element_type_id: members[0],
                size_id: members[1],
            }),
            _ => {
                let pointer_id =
                    if run.random.chance(25) { variable? } else { run.local_result()? };
                run.define(|fresh_id| RetypePointer { fresh_id, pointer_id })
            }
        };
        twin.map(drop)
    })
}
