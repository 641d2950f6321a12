//! Running a suite on any toolchain.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::file::{Expect, Suite, TestFile};
use crate::campaign::corpus::Original;
use crate::campaign::toolchain::{
    Choice, Judge, Kind, Passes, Signature, Target, Toolchain, Verdict,
};
use crate::parallel::map_in_parallel;
use crate::system::source_text::assemble;
use crate::system::text::{regex, without_local_paths};

/// A reduced module compiles in a moment, so a hang that is expected need not be waited for any longer.
const PATIENCE_FOR_A_KNOWN_HANG: Duration = Duration::from_secs(1);

pub(crate) enum Fate {
    Passes,
    FailsAsExpected,
    /// It passes, though it is expected to fail.
    Fixed,
    /// It is expected to pass, or to fail in another way. This is the failure.
    FailsAnew(String),
}

impl Suite {
    /// The error of a test is why it has no verdict.
    pub(crate) fn run(
        &self,
        toolchain: &Toolchain,
        jobs: NonZeroUsize,
    ) -> Result<Vec<(PathBuf, Result<Fate>)>> {
        map_in_parallel(&self.tests, jobs, |(path, test)| {
            let test = test.as_ref().map_err(|error| anyhow!("{error:#}"));
            (path.clone(), test.and_then(|test| test.run(toolchain)))
        })
    }
}

impl TestFile {
    fn run(&self, toolchain: &Toolchain) -> Result<Fate> {
        let mut toolchain = toolchain.clone();
        // A module that was reduced for a crash may never end.
        toolchain.checks.interprets &= self.inputs.is_some();
        toolchain.each_driver(|driver| driver.compile_only |= self.inputs.is_none());
        let module = assemble(&self.module).context("its module")?;
        let original = self.original(&module, &toolchain)?;
        let limit = match (self.kind, self.expect) {
            (Kind::Hang, Expect::Fail) => {
                PATIENCE_FOR_A_KNOWN_HANG.min(toolchain.checks.time_limit)
            }
            _ => toolchain.checks.time_limit,
        };

        let (mut fails, mut doubt) = (false, None);
        for target in self.targets(&toolchain)? {
            match target.test(&module, &original.baseline, limit)? {
                Verdict::Failed(it) if self.expect == Expect::Fail && self.is(&it.signature) => {
                    fails = true;
                }
                Verdict::Failed(it)
                    if it.signature.kind == Kind::Rejection && target.rejects_empty_shader()? =>
                {
                    bail!("the target rejects even an empty shader: {}", it.signature.text)
                }
                Verdict::Failed(it) => {
                    let line = it.computed.as_ref().and(it.log.lines().next());
                    let detail = line.map(|line| format!("; {line}")).unwrap_or_default();
                    return Ok(Fate::FailsAnew(format!("{}{detail}", it.signature)));
                }
                Verdict::Passed(judges) if self.is_checked_by(&judges, &target) => {}
                Verdict::Passed(_) => doubt = Some(format!("the target cannot show {}", self.kind)),
                Verdict::Skipped(limit) => doubt = Some(format!("it is refused: {limit}")),
                Verdict::NoAnswer { reason, .. } => doubt = Some(reason),
            }
        }
        match (doubt, self.expect) {
            _ if fails => Ok(Fate::FailsAsExpected),
            (Some(doubt), _) => bail!("{doubt}"),
            (None, Expect::Fail) => Ok(Fate::Fixed),
            (None, Expect::Pass) => Ok(Fate::Passes),
        }
    }

    /// The interpreter says what is right, and it must agree with the file.
    fn original(&self, module: &[u8], toolchain: &Toolchain) -> Result<Original> {
        let own = self.original.as_deref().map(assemble).transpose().context("its original")?;
        let (module, scene) = (own.unwrap_or_else(|| module.to_vec()), self.inputs.clone());
        let (facts, scene) = (Default::default(), scene.map(String::into_bytes));
        let original = Original::stored(&self.title, module, facts, scene, toolchain)?;
        if let Some(right) = original.baseline.right.as_ref().filter(|_| !self.expected.is_empty())
        {
            let mut missing = self.expected.clone();
            for (place, value) in right.in_words(right.places()) {
                if let Some(listed) = missing.remove(&place) {
                    ensure!(
                        listed == value,
                        "it expects {listed} at {place}, but {value} is right"
                    );
                }
            }
            if let Some(place) = missing.keys().next() {
                bail!("it expects a value at {place}, where the module has no result");
            }
        }
        Ok(original)
    }

    /// The route on which it was found, if the toolchain has that, and otherwise every route.
    fn targets(&self, toolchain: &Toolchain) -> Result<Vec<Target>> {
        let choice =
            Choice { route: self.route.clone(), flags: self.flags.clone(), is_drawn: false };
        let targets = match toolchain.routes.iter().any(|route| route.label == self.route) {
            true => vec![toolchain.repeating(&choice)?],
            false => toolchain.lanes().into_iter().map(|lane| toolchain.on(lane, 0)).collect(),
        };
        // The file may come from someone else, so only a pass of the user's own command is run.
        let with_pass_alone = |target: Target| {
            let passes = if self.pass.is_some() { Passes::of(&target)? } else { None };
            let alone = passes.and_then(|passes| {
                let index =
                    passes.all.iter().position(|it| Some(&it.flag) == self.pass.as_ref())?;
                Some(passes.only(index..index + 1))
            });
            Ok(alone.unwrap_or(target))
        };
        targets.into_iter().map(with_pass_alone).collect()
    }

    /// Whether this is the failure that the file describes, on whichever line the compiler has it now.
    fn is(&self, found: &Signature) -> bool {
        let plain = |text: &str| Signature {
            text: regex!(r"(\.\w+):\d+").replace_all(&without_local_paths(text), "$1").into(),
            ..found.clone()
        };
        found.kind == self.kind && plain(&self.message).covers(&plain(&found.text))
    }

    /// A pass means something only if the check that once failed has run.
    fn is_checked_by(&self, judges: &[Judge], target: &Target) -> bool {
        let has = |judge| judges.contains(&judge);
        match self.kind {
            kind if kind.is_wrong_code() => has(Judge::Interpreter) || has(Judge::DriverResults),
            Kind::InvalidOutput => has(Judge::Validator) || target.commands().next().is_none(),
            _ => true,
        }
    }
}
