//! Compilers that run a list of passes, and the search for the pass that is at fault.

use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use spirv::{ExecutionMode, FunctionControl};

use super::compiler::Compiler;
use super::target::Target;
use crate::ir::{Builder, ExecutionModel, Op, Version};

/// How to learn which passes a flag stands for, and how to run one of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct PassSyntax {
    /// With one more flag, these arguments make the compiler name each pass of that flag.
    listing: Vec<String>,
    /// What stands before each name, on a line of either stream.
    announcement: String,
    /// What stands before a name to make it a flag.
    flag_prefix: String,
    /// The passes that fold operations. They share that code, which has a part for each operation.
    #[serde(default)]
    folding: Vec<String>,
}

impl PassSyntax {
    /// For the compilers that we know.
    pub(super) fn of_program(program: &str) -> Option<Self> {
        let name = Path::new(program).file_name()?.to_str()?;
        name.starts_with("spirv-opt").then(|| Self {
            listing: ["--print-all", "{}", "-o", "{out}"].map(str::to_owned).into(),
            announcement: "; IR before pass ".to_owned(),
            flag_prefix: "--".to_owned(),
            folding: ["simplify-instructions", "ccp", "fold-spec-const-op-composite"]
                .map(str::to_owned)
                .into(),
        })
    }
}

/// A command with a flag for each pass.
pub(crate) struct Pipeline {
    compiler: Compiler,
    /// The compiler's arguments, without those that run passes.
    other_arguments: Vec<String>,
    passes: Vec<Pass>,
}

struct Pass {
    name: String,
    flag: String,
}

impl Pipeline {
    /// `None` unless the compiler tells of passes in its command.
    pub(crate) fn of(target: &Target) -> Result<Option<Self>> {
        let Some(compiler) = target.compiler_with_passes() else { return Ok(None) };
        let Some(syntax) = compiler.pass_syntax() else { return Ok(None) };
        let (mut other_arguments, mut passes) = (Vec::new(), Vec::new());
        for argument in compiler.words().skip(1) {
            let names = match argument.starts_with('-') {
                true => listed_passes(compiler, syntax, argument, target)?,
                false => Vec::new(),
            };
            if names.is_empty() {
                other_arguments.push(argument.clone());
            }
            for name in &names {
                let is_shorthand = names.len() > 1;
                let own_flag = format!("{}{name}", syntax.flag_prefix);
                let flag = if is_shorthand { own_flag } else { argument.clone() };
                let without_settings = name.split('=').next().unwrap_or(name);
                passes.push(Pass { name: without_settings.to_owned(), flag });
            }
        }
        let compiler = compiler.clone();
        Ok((!passes.is_empty()).then_some(Self { compiler, other_arguments, passes }))
    }

    pub(super) fn len(&self) -> usize {
        self.passes.len()
    }

    pub(super) fn name(&self, pass: usize) -> &str {
        &self.passes[pass].name
    }

    pub(super) fn folds(&self, pass: &str) -> bool {
        self.compiler
            .pass_syntax()
            .is_some_and(|syntax| syntax.folding.iter().any(|name| name == pass))
    }

    /// The target with only these passes.
    pub(super) fn running(&self, target: &Target, passes: std::ops::Range<usize>) -> Target {
        let flags = self.passes[passes].iter().map(|pass| &pass.flag);
        let arguments = flags.chain(&self.other_arguments).cloned().collect();
        target.with_compiler(self.compiler.with_arguments(arguments))
    }

    /// A pass before which all is well, and after which it is not. All passes together must fail.
    /// `fails` gets the number of passes to run.
    pub(super) fn bisect(&self, fails: impl Fn(usize) -> Result<bool>) -> Result<usize> {
        let (mut good, mut bad) = (0, self.len());
        while bad - good > 1 {
            let middle = good.midpoint(bad);
            *(if fails(middle)? { &mut bad } else { &mut good }) = middle;
        }
        Ok(good)
    }
}

fn listed_passes(
    compiler: &Compiler,
    syntax: &PassSyntax,
    flag: &str,
    target: &Target,
) -> Result<Vec<String>> {
    // The flag comes last, so that one which takes a value finds none.
    let arguments = syntax.listing.iter().cloned().chain([flag.to_owned()]).collect();
    let listing = compiler.with_arguments(arguments).run(&empty_shader(), target.time_limit)?;
    let said = listing.finished.output();
    let names = said.lines().filter_map(|line| line.strip_prefix(&syntax.announcement));
    Ok(names.map(|name| name.trim().to_owned()).collect())
}

pub(super) fn empty_shader() -> Vec<u8> {
    let mut code = Builder::shader(Version::V1_0);
    let void = code.void_type();
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    code.emit(Op::Return, &[]);
    code.entry_point(ExecutionModel::GLCompute, main, "main");
    code.execution_mode(main, ExecutionMode::LocalSize, &[1, 1, 1]);
    code.finish().to_bytes()
}
