//! The stage that interprets a compiler's output, and the check that a variant is sound.

use std::borrow::Cow;

use super::baseline::Baseline;
use super::verdict::{Failure, Verdict, Witness};
use crate::Shader;
use crate::campaign::signature::{Kind, Signature};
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
        return Verdict::Passed;
    };
    let mut judgement = judge_bytes(right, output, inputs);
    if !matches!(judgement, Judgement::Same(_) | Judgement::Unknown(_)) {
        match results_of(input, baseline) {
            Ok(Some(Cow::Owned(of_variant))) => {
                judgement = judge_bytes(&of_variant, output, inputs)
            }
            Ok(_) => {}
            Err(verdict) => return verdict,
        }
    }
    let failure = |signature, what: &dyn std::fmt::Display| {
        let log = format!("on the interpreter, the input against the output: {what}");
        Failure::new(Witness::Interpreter, signature, &log)
    };
    match judgement {
        Judgement::Same(_) => Verdict::Passed,
        Judgement::Different(found, difference) => {
            Failure { computed: Some(found), ..failure(Signature::wrong_result(), &difference) }
                .into()
        }
        Judgement::Undefined(undefined) => {
            let signature = Signature::vague(Kind::UndefinedBehaviour, undefined.kind);
            failure(signature, &format!("only the output is undefined: {}", undefined.message))
                .into()
        }
        Judgement::Endless => {
            failure(Signature::vague(Kind::WrongResult, "does not end"), &"the output does not end")
                .into()
        }
        Judgement::Unknown(reason) => {
            Verdict::Inconclusive(format!("the interpreter cannot run the output: {reason}"))
        }
    }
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
            Verdict::Unsound(format!("the variant computes something else\n{difference}"))
        }
        Judgement::Undefined(undefined) => Verdict::Unsound(format!(
            "the variant is undefined: {}\n{}",
            undefined.kind, undefined.message
        )),
        Judgement::Endless => Verdict::Unsound("the variant does not end".to_owned()),
        Judgement::Unknown(reason) => {
            Verdict::Inconclusive(format!("the interpreter cannot run the variant: {reason}"))
        }
    })
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::campaign::{Compiler, Target};
    use crate::ir::{Module, Op};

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
        let compiler = Compiler::new(&["cp", "{}", "{out}"].map(str::to_owned)).ok();
        let target = Target::new((compiler, None), None, true, Default::default(), Duration::MAX);
        let original = std::fs::read("fuzz_corpus/crc_bits.spv").unwrap();
        let module = Module::from_bytes(&original).unwrap();
        let baseline = target.baseline(&module, &Default::default(), true).unwrap();
        for new in [Op::BitwiseOr, Op::UDiv] {
            let changed = with_all_replaced(&module, Op::BitwiseXor, new);
            assert!(matches!(check_output(&original, &changed, &baseline), Verdict::Failed(_)));
            assert!(matches!(check_output(&changed, &changed, &baseline), Verdict::Unsound(_)));
        }
        assert!(matches!(check_output(&original, &original, &baseline), Verdict::Passed));
    }
}
