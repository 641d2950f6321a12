//! Making a module smaller at random, with no test to guide the edits.

use super::draft::{Base, StandIns};
use super::edit::{Edit, Reach};
use super::{calls, candidate, declarations, flow, values};
use crate::analysis::verify;
use crate::ir::{Module, Use};
use crate::random::Random;

/// The edits of these passes need no validator.
const PASSES: [fn(&Base) -> Vec<Edit>; 9] = [
    declarations::clutter,
    calls::functions,
    calls::inlinings,
    flow::skips,
    flow::choices,
    flow::joins,
    values::statements,
    values::shortcuts,
    values::constants,
];

/// Makes so many in 100 of one pass's edits, and at least one. The result may be undefined.
pub(crate) fn cut_at_random(module: &Module, percent: u32, random: &mut Random) -> Option<Module> {
    let base = Base::new(module.clone(), StandIns::Any, false);
    let edits = random.pick(&PASSES)?(&base);
    // Neighbouring edits tend to free the same values, so a run of them removes more than a sample does.
    let count = (edits.len() * percent as usize / 100).max(1);
    let chosen = edits.get(random.below(edits.len().checked_sub(count)? + 1)..)?.iter().take(count);
    let edited = candidate::edited(&base, chosen, Reach::Deep)?;
    // Either way it is read anew, so that the verdict does not rest on what it has cached.
    let module = edited.renumbered().or_else(|| Module::from_bytes(&edited.to_bytes()).ok())?;
    (verify(&module).is_ok() && !has_negative_index(&module)).then_some(module)
}

/// An edit may make a constant of an index. The verifier lets that pass, as older validators do.
fn has_negative_index(module: &Module) -> bool {
    let mut code = module.functions().iter().flat_map(|&function| module.body(function));
    code.any(|inst| {
        module.id_args(inst).any(|(index, id)| module.is_negative_index(Use { inst, index }, id))
    })
}

#[cfg(test)]
mod tests {
    use spirv::FunctionControl;

    use super::*;
    use crate::ir::{Builder, Numeric, Op};

    #[test]
    fn any_one_piece_of_an_unused_function_can_go_first() {
        let mut code = Builder::on(
            Module::from_bytes(&std::fs::read("fuzz_corpus/empty_main.spv").unwrap()).unwrap(),
        );
        let (void, int) = (code.void_type(), code.numeric_type(Numeric::INT));
        code.begin_function(void, &[int], FunctionControl::NONE);
        code.emit(Op::Return, &[]);
        let base = Base::new(code.finish(), StandIns::Any, false);
        let edits = declarations::clutter(&base);
        assert!(edits.len() >= 3);
        for edit in &edits {
            verify(&candidate::edited(&base, [edit], Reach::Deep).unwrap()).unwrap();
        }
    }
}
