//! Running some of the passes of a compiler that has a list of them.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;

use super::command::{INPUT, OUTPUT, PassSyntax, empty_shader};
use super::{Command, Target};

/// A target whose command has a flag for each pass.
pub(crate) struct Passes<'a> {
    target: &'a Target,
    command: &'a Command,
    /// The arguments before the first that runs passes, and the others that run none.
    leading: Vec<String>,
    trailing: Vec<String>,
    pub all: Vec<Pass>,
}

pub(crate) struct Pass {
    pub name: String,
    pub folds: bool,
    pub flag: String,
}

impl<'a> Passes<'a> {
    /// `None` unless the target has one command, and that names passes.
    pub(crate) fn of(target: &'a Target) -> Result<Option<Self>> {
        let [command] = Vec::from_iter(target.commands())[..] else { return Ok(None) };
        let Some(syntax) = &command.passes else { return Ok(None) };
        let (mut leading, mut trailing, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for argument in &command.args {
            let names = passes_of(argument, command, syntax, target)?;
            if names.is_empty() {
                if all.is_empty() { &mut leading } else { &mut trailing }.push(argument.clone());
            }
            for name in &names {
                let is_shorthand = names.len() > 1;
                let own_flag = format!("{}{}", syntax.prefix, name.trim_end_matches("-pass"));
                // A shorthand may run a pass that has no flag of its own.
                if is_shorthand && passes_of(&own_flag, command, syntax, target)?.is_empty() {
                    continue;
                }
                let flag = if is_shorthand { own_flag } else { argument.clone() };
                let name = name.split('=').next().unwrap_or(name).to_owned();
                all.push(Pass { folds: syntax.folding.contains(&name), name, flag });
            }
        }
        Ok((!all.is_empty()).then_some(Self { target, command, leading, trailing, all }))
    }

    /// The target with only these passes.
    pub(crate) fn only(&self, range: Range<usize>) -> Target {
        let flags = self.all[range].iter().map(|pass| &pass.flag);
        let arguments = self.leading.iter().chain(flags).chain(&self.trailing).cloned().collect();
        self.target.with_command(self.command.with_arguments(arguments))
    }

    /// What the passes before this one make of a module.
    pub(crate) fn input_of(&self, pass: usize, module: &[u8]) -> Result<Option<Vec<u8>>> {
        let earlier = self.only(0..pass);
        match earlier.commands().next() {
            Some(command) if pass > 0 => {
                let limits = (earlier.checks.time_limit, earlier.checks.memory_limit_mib);
                Ok(command.fitted_to(module).run(&[], module, limits)?.output)
            }
            _ => Ok(Some(module.to_vec())),
        }
    }
}

fn passes_of(
    argument: &str,
    command: &Command,
    syntax: &PassSyntax,
    target: &Target,
) -> Result<Vec<String>> {
    /// Every failure needs the list, and a program gives the same one each time.
    static LISTED: Mutex<BTreeMap<Vec<String>, Vec<String>>> = Mutex::new(BTreeMap::new());

    if argument.contains(INPUT) || argument.contains(OUTPUT) {
        return Ok(Vec::new());
    }
    if syntax.listing.is_empty() {
        return Ok(Vec::from_iter(argument.strip_prefix(&syntax.prefix).map(str::to_owned)));
    }
    if !argument.starts_with('-') {
        return Ok(Vec::new());
    }
    // The flag comes last, so that one which takes a value finds none.
    let listing = command.with_arguments([&syntax.listing[..], &[argument.to_owned()]].concat());
    let listed = || LISTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(names) = listed().get(&listing.words()) {
        return Ok(names.clone());
    }
    let limits = (target.checks.confirming_limit(), target.checks.memory_limit_mib);
    let said = listing.run(&[], &empty_shader(), limits)?.finished.output();
    let names = said.lines().filter_map(|line| line.strip_prefix(&syntax.announcement));
    let names = Vec::from_iter(names.map(|name| name.trim().to_owned()));
    listed().insert(listing.words(), names.clone());
    Ok(names)
}
