//! Holding a compiler's output to the interpreter's results, and the check that a variant is sound.

use std::borrow::Cow;

use super::{Baseline, Failure, Judge, Kind, Signature, Verdict, Witness};
use crate::Shader;
use crate::interpreter::{Judgement, judge};
use crate::scene::{Inputs, Output};

/// The interpreter takes only verified modules.
fn judge_bytes(right: &Output, module: &[u8], inputs: &Inputs) -> Judgement {
    match Shader::load(module) {
        Ok(shader) => judge(right, shader.module(), inputs),
        Err(error) => Judgement::Unknown(format!("{error:#}")),
    }
}

/// Blames the compiler only if its output is wrong for both the original and its input.
pub(super) fn check_output(input: &[u8], output: &[u8], baseline: &Baseline) -> Verdict {
    let (Some(inputs), Some(right)) = (&baseline.inputs, &baseline.right) else {
        return Verdict::Passed(Vec::new());
    };
    if baseline.is_original(output) {
        return Verdict::Passed(vec![Judge::Interpreter]);
    }
    let mut judgement = judge_bytes(right, output, inputs);
    if !matches!(judgement, Judgement::Same(_) | Judgement::Unknown(_)) {
        match results_of(input, baseline) {
            Ok(Some(Cow::Owned(own))) => judgement = judge_bytes(&own, output, inputs),
            Ok(_) => {}
            Err(verdict) => return verdict,
        }
    }
    let may_be_in_dead_code = match &judgement {
        Judgement::Undefined(undefined) => undefined.output.is_none(),
        other => matches!(other, Judgement::Endless),
    };
    let (signature, what, computed) = match judgement {
        Judgement::Same(_) => return Verdict::Passed(vec![Judge::Interpreter]),
        Judgement::Unknown(reason) => {
            return Verdict::no_answer(format!("the interpreter cannot run the output: {reason}"));
        }
        Judgement::Different(found, how) => (
            Signature::wrong_result(),
            format!("the output is wrong at {}", how.in_plain_words()),
            Some(found),
        ),
        Judgement::Undefined(undefined) => {
            let what = format!("only the output is undefined: {}", undefined.message);
            (Signature::vague(Kind::UndefinedBehaviour, undefined.kind), what, None)
        }
        Judgement::Endless => {
            let what = "the output does not end".to_owned();
            (Signature::vague(Kind::WrongResult, "does not end"), what, None)
        }
    };
    let log = format!("on the interpreter, {what}");
    Verdict::of(
        Failure {
            computed,
            may_be_in_dead_code,
            ..Failure::new(Witness::Interpreter, signature, &log)
        },
        &[],
    )
}

/// What a variant must compute, if the interpreter knows what its original must. That can be less
/// strict, as a step may change how floats round. The error is why nobody else can be blamed.
pub(super) fn results_of<'a>(
    variant: &[u8],
    baseline: &'a Baseline,
) -> Result<Option<Cow<'a, Output>>, Verdict> {
    let (Some(inputs), Some(right)) = (&baseline.inputs, &baseline.right) else { return Ok(None) };
    if baseline.is_original(variant) {
        return Ok(Some(Cow::Borrowed(right)));
    }
    Err(match judge_bytes(right, variant, inputs) {
        Judgement::Same(own) => return Ok(Some(Cow::Owned(own))),
        Judgement::Different(_, difference) => {
            Verdict::own_fault(format!("the variant computes something else\n{difference}"))
        }
        Judgement::Undefined(undefined) => Verdict::own_fault(format!(
            "the variant is undefined: {}\n{}",
            undefined.kind, undefined.message
        )),
        Judgement::Endless => Verdict::own_fault("the variant does not end"),
        Judgement::Unknown(reason) => {
            Verdict::no_answer(format!("the interpreter cannot run the variant: {reason}"))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::campaign::toolchain::Fault;
    use crate::ir::{Module, Op};
    use crate::system::validator::Rules;

    fn with_all_replaced(module: &Module, old: Op, new: Op) -> Vec<u8> {
        let mut module = module.clone();
        for inst in module.all_insts() {
            if module.op(inst) == old {
                let operands = module.args(inst).to_vec();
                module.replace(inst, new, &operands);
            }
        }
        module.to_bytes()
    }

    #[test]
    fn a_variant_that_differs_from_its_original_is_never_the_compilers_fault() {
        let original = std::fs::read("fuzz_corpus/crc_bits.spv").unwrap();
        let (module, (facts, settings)) =
            (Module::from_bytes(&original).unwrap(), Default::default());
        let baseline = Baseline::new(&module, &facts, Rules::VULKAN, &settings, Some(1 << 28));
        for new in [Op::BitwiseOr, Op::UDiv] {
            let changed = with_all_replaced(&module, Op::BitwiseXor, new);
            assert!(matches!(check_output(&original, &changed, &baseline), Verdict::Failed(_)));
            let verdict = check_output(&changed, &changed, &baseline);
            assert!(matches!(verdict, Verdict::NoAnswer { fault: Fault::Ours, .. }));
        }
        assert!(matches!(check_output(&original, &original, &baseline), Verdict::Passed(_)));
    }
}
