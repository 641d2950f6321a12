//! Holding a compiler's output to its input, with no process and no driver.

use std::fmt;

use anyhow::{Context as _, Result, bail};

use crate::interpreter::{Judgement, interpret, judge};
use crate::scene::{Inputs, Outcome, Settings};
use crate::shader::Shader;

/// What [`check`] makes of a compiler's output. Each text says why, in words for a report.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[non_exhaustive]
pub enum Verdict {
    /// It computes what the input does.
    Passed,
    /// It computes something else, is undefined where the input is not, or does not end.
    Wrong(String),
    /// It breaks a rule of SPIR-V that the built-in verifier knows.
    Invalid(String),
    /// Its results could not be checked, as when the input is undefined. This is neither a pass nor a bug.
    NoAnswer(String),
}

impl Verdict {
    /// Whether the compiler has a bug, provided that its input was valid.
    pub fn is_bug(&self) -> bool {
        matches!(self, Self::Wrong(_) | Self::Invalid(_))
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Passed => f.write_str("passed"),
            Self::Wrong(how) => write!(f, "wrong result: {how}"),
            Self::Invalid(why) => write!(f, "invalid output: {why}"),
            Self::NoAnswer(why) => write!(f, "no answer: {why}"),
        }
    }
}

/// Verifies a compiler's output, then interprets it and the compiler's input on the standard inputs.
/// Both are binary modules, and the compiler must have kept the bindings and locations.
///
/// ```
/// use spirv_fuzz::{GenerateOptions, Verdict, check, generate};
///
/// let input = generate(1, &GenerateOptions::default())?;
/// assert_eq!(check(&input, &input), Verdict::Passed);
/// assert!(check(&input, &input[..input.len() - 4]).is_bug());
/// # anyhow::Ok(())
/// ```
pub fn check(input: &[u8], output: &[u8]) -> Verdict {
    verdict(input, output).unwrap_or_else(|reason| Verdict::NoAnswer(format!("{reason:#}")))
}

fn verdict(input: &[u8], output: &[u8]) -> Result<Verdict> {
    let input = Shader::load(input).context("the input is not a valid module")?;
    let output = match Shader::load(output) {
        Ok(output) => output,
        Err(error) => return Ok(Verdict::Invalid(format!("{error:#}"))),
    };
    let inputs = Inputs::derive(input.module(), &input.given_facts, &Settings::default());
    let inputs = inputs.context("the input cannot be run")?;
    let expected = match interpret(input.module(), &inputs) {
        Outcome::Finished(expected) => expected,
        outcome => bail!("the input is {outcome}"),
    };
    Ok(match judge(&expected, output.module(), &inputs) {
        Judgement::Same(_) if expected.open_count() == expected.len() => {
            bail!("the input has no result whose value is known")
        }
        Judgement::Same(_) => Verdict::Passed,
        Judgement::Different(_, difference) => Verdict::Wrong(difference.in_plain_words()),
        Judgement::Undefined(undefined) => {
            Verdict::Wrong(format!("only the output is undefined: {}", undefined.message))
        }
        Judgement::Endless => Verdict::Wrong("the output does not end".to_owned()),
        Judgement::Unknown(reason) => bail!("the output cannot be run: {reason}"),
    })
}
