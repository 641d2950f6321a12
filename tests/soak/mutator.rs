//! The soak of the mutator.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use spirv_fuzz::{GenerateOptions, Mutator};

use crate::common::checks::Input;
use crate::common::mutation::{GENERATIONS, Tally};
use crate::{Args, for_each_seed};

/// Every other lineage starts from nothing, and the others from the inputs in turn.
pub fn soak(args: &Args, inputs: &[Input]) -> Result<()> {
    let mutator = Mutator::new(GenerateOptions::default())?;
    let (tallies, failures) = (Mutex::new(Vec::new()), Mutex::new(0));
    for_each_seed(args, args.runs.div_ceil(GENERATIONS), |seed| {
        let input = (seed % 2 == 1).then(|| &inputs[seed as usize / 2 % inputs.len()]);
        let mut module = input.map(|input| input.shader.to_bytes()).unwrap_or_default();
        let mut tally = Tally::default();
        if let Err(error) = tally.follow(&mutator, &mut module, seed) {
            println!("FAILED {:?} with seed {seed}: {error:#}", input.map(|input| &input.path));
            *failures.lock().unwrap() += 1;
            if let Some(folder) = &args.keep {
                std::fs::create_dir_all(folder).unwrap();
                std::fs::write(folder.join(format!("{seed}.spv")), module).unwrap();
            }
        }
        tallies.lock().unwrap().push(tally);
    });
    let (tallies, failures) = (tallies.into_inner()?, failures.into_inner()?);
    let total = |count: fn(&Tally) -> u32| tallies.iter().map(count).sum::<u32>();
    let (modules, changed) = (total(|it| it.modules), total(|it| it.changed));
    println!("{modules} mutated modules: {failures} failed, and {changed} differ from their input");
    let (before, after) = (total(|it| it.from_defined), total(|it| it.still_defined));
    println!("{before} come of a module with known results, and {after} of those have some too");
    ensure!(failures == 0, "some runs failed");
    Ok(())
}
