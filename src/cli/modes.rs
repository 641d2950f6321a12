//! The modes that flags choose, as in the reference: fuzz, replay, shrink and force red.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};

use super::fuzz::FuzzArgs;
use super::input::Input;
use super::output::Output;
use super::replay::ReplayArgs;
use super::shrink::{self, ShrinkArgs};
use super::validation::ValidatorArgs;
use super::{console, values};
use crate::engines::force_red::force_render_red;

#[derive(clap::Args)]
pub(super) struct ModeArgs {
    /// The module, as a binary, hexadecimal, assembly or GLSL; `-` is standard input. Its facts are read from INPUT's stem + `.facts`
    #[arg(value_hint = clap::ValueHint::FilePath)]
    input: Option<OsString>,
    /// With --shrink, the test: it gets a module as its last argument, and exits 0 if that is interesting
    test: Vec<OsString>,
    /// Where the module goes; `-` is standard output. With --count, a folder
    #[arg(short, long, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// How many variants to make, or tests to run, at once [default: all cores with --count, 1 with --shrink]
    #[arg(short, long, value_name = "J")]
    jobs: Option<NonZeroUsize>,
    /// Make a fragment shader write red, while it keeps its code
    #[arg(long)]
    force_render_red: bool,
    #[command(flatten)]
    fuzz: FuzzArgs,
    #[command(flatten)]
    replay: ReplayArgs,
    #[command(flatten)]
    shrink: ShrinkArgs,
    #[command(flatten)]
    validator: ValidatorArgs,
    /// Run spirv-val on the output too
    #[arg(long, conflicts_with = "skip_validation", help_heading = "Validation")]
    validate: bool,
}

enum Mode<'a> {
    Fuzz,
    Replay(&'a Path),
    Shrink(shrink::Request<'a>),
    ForceRed,
}

impl ModeArgs {
    pub(super) fn run(&self) -> Result<()> {
        if self.fuzz.list_passes {
            return super::fuzz::list_passes();
        }
        let input = values::file_name(&self.input).context("no input module was given")?;
        let mode = self.mode()?;
        let path = match &self.output[..] {
            [path] => path,
            [] => bail!("no output was given: add `-o FILE`"),
            _ => bail!("-o was given more than once"),
        };
        if self.fuzz.count.is_none() {
            Output::check_name(path)?;
        }
        let input = Input::load(input, self.validator.validator())?;
        let mut output = Output::new(path, &input, self.validate);
        match mode {
            Mode::Fuzz => self.fuzz.run(&input, &mut output, self.jobs),
            Mode::Replay(sequence) => self.replay.run(sequence, &input, &mut output),
            Mode::Shrink(request) => self.shrink.run(&request, &input, &output),
            Mode::ForceRed => {
                let module = force_render_red(&input.shader)
                    .with_context(|| format!("cannot make '{}' red", input.path.display()))?;
                output.save_module(&module)
            }
        }
    }

    fn mode(&self) -> Result<Mode<'_>> {
        let replay = values::file_name(&self.replay.replay);
        let shrink = values::file_name(&self.shrink.shrink);
        let mode = match (replay, shrink, self.force_render_red) {
            (None, None, false) => Mode::Fuzz,
            (Some(sequence), None, false) => Mode::Replay(sequence),
            (None, Some(sequence), false) => Mode::Shrink(shrink::Request {
                sequence,
                test: self
                    .test
                    .split_first()
                    .context("--shrink needs a test: add `-- COMMAND [ARGS]`")?,
                jobs: self.jobs.unwrap_or(NonZeroUsize::MIN),
                verify_each_step: self.replay.replay_validation,
            }),
            (None, None, true) => Mode::ForceRed,
            (_, _, true) => bail!("--force-render-red cannot be used with --replay or --shrink"),
            _ => bail!("--replay and --shrink cannot be used together"),
        };
        if matches!(mode, Mode::Replay(_) | Mode::Shrink(_)) {
            let donors = values::file_name(&self.fuzz.shape.donors);
            ensure!(donors.is_none(), "--donors cannot be used with --replay or --shrink");
        } else {
            let validation = self.replay.replay_validation;
            ensure!(!validation, "--replay-validation needs --replay or --shrink");
        }
        ensure!(
            self.fuzz.count.is_none() || matches!(mode, Mode::Fuzz),
            "--count cannot be used with --replay, --shrink or --force-render-red"
        );
        match (&mode, self.test.first()) {
            (Mode::Fuzz | Mode::Replay(_), Some(extra)) => bail!(
                "unexpected argument '{}': there is one input, and only --shrink takes a test",
                extra.display()
            ),
            (Mode::ForceRed, Some(extra)) => {
                console::warning(format_args!("ignoring the argument '{}'", extra.display()));
            }
            _ => {}
        }
        Ok(mode)
    }
}
