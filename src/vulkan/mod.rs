//! A Vulkan driver as a [`Device`]. The driver is only ever loaded by a child process, so its
//! crashes and hangs are [`Outcome`]s. One such process serves many tests.

mod child;
mod driver;
mod job;
mod plan;
mod pool;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub(crate) use driver::serve;

use crate::ir::Module;
use crate::scene::{Device, Inputs, Interface, Outcome, Settings};
use crate::system::process::Ending;
use child::{Answer, Child, STARTING_TIME};
use job::{DeviceInfo, Job, Phase, Reply};

/// The hidden subcommand that calls [`serve`].
pub(crate) const CHILD_COMMAND: &str = "vulkan-child";
/// Starts a line of the log of a run that succeeded only at the second attempt.
pub(crate) const NOT_AGAIN: &str =
    "the driver failed after other modules, but not in a new process";
/// The shortest time after which the usual kernels reset a GPU that is still busy.
const WATCHDOG_TIME: Duration = Duration::from_secs(2);

/// Which driver to load, and how. Equal ones share their processes.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Driver {
    /// An index or a part of a name; by default it is the first device.
    pub wanted: Option<String>,
    /// The driver's manifest; by default the loader looks for them.
    pub icd: Option<PathBuf>,
    /// Set in the driver's process alone.
    pub env: BTreeMap<String, String>,
}

impl Driver {
    pub(crate) fn devices(&self) -> Result<Vec<DeviceInfo>> {
        match Child::start(self)?.ask(&Job::ListDevices, STARTING_TIME)?.reply {
            Ok(Reply::Devices(devices)) => Ok(devices),
            Ok(Reply::Failed(reason)) => bail!("{reason}"),
            Ok(_) => bail!("the driver's process answered another question"),
            Err(ending) => bail!("listing the Vulkan devices ended with {ending}"),
        }
    }

    /// A null device only compiles.
    pub(crate) fn executes(&self) -> Result<bool> {
        Ok(pool::why_nothing_executes(self)?.is_none())
    }

    /// The flags that choose it.
    pub(crate) fn flags(&self) -> Vec<String> {
        let device = self.wanted.clone().map(|wanted| ("--device", wanted));
        let icd = self.icd.as_ref().map(|path| ("--icd", path.display().to_string()));
        let env = self.env.iter().map(|(name, value)| ("--driver-env", format!("{name}={value}")));
        let given = device.into_iter().chain(icd).chain(env);
        given.flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }

    fn run_in(
        &self,
        age: pool::Age,
        module: &[u8],
        inputs: &Inputs,
        limit: Duration,
    ) -> Result<Outcome> {
        if let Some(symptom) = pool::why_nothing_executes(self)? {
            return Ok(Outcome::Unsupported(format!(
                "the device executes nothing ({symptom}), so it can only be used with --compile-only"
            )));
        }
        let job = Job::Run { module: module.to_vec(), scene: postcard::to_stdvec(&inputs.scene)? };
        outcome(pool::perform(self, age, &job, limit)?, Some(inputs))
    }
}

impl Device for Driver {
    fn run(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        self.run_in(pool::Age::Any, module, inputs, time_limit)
    }

    fn run_anew(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        self.run_in(pool::Age::New, module, inputs, time_limit)
    }

    fn compile(&self, module: &[u8], settings: &Settings, time_limit: Duration) -> Result<Outcome> {
        let interface = Module::from_bytes(module).and_then(|it| Interface::derive(&it, settings));
        let job = match interface {
            Ok(interface) => Job::Compile { module: module.to_vec(), interface },
            Err(error) => return Ok(Outcome::Unsupported(format!("{error:#}"))),
        };
        outcome(pool::perform(self, pool::Age::Any, &job, time_limit)?, None)
    }

    fn description(&self) -> Result<String> {
        Ok(pool::device(self)?.to_string())
    }
}

fn outcome(answer: Answer, inputs: Option<&Inputs>) -> Result<Outcome> {
    let Answer { reply, phase, time_in_phase, log } = answer;
    let log = log.trim().to_owned();
    Ok(match (reply, inputs) {
        (Ok(Reply::Finished(contents)), Some(inputs)) => {
            let mut output = inputs.output(contents);
            output.log = log;
            Outcome::Finished(output)
        }
        (Ok(Reply::Compiled), None) => Outcome::Compiled { log },
        (Ok(Reply::Rejected(cause)), _) => Outcome::Rejected { cause, log },
        (Ok(Reply::Unsupported(reason)), _) => Outcome::Unsupported(reason),
        (Ok(Reply::DeviceLost), _) if phase == Phase::Running && time_in_phase >= WATCHDOG_TIME => {
            Outcome::Hung { during: "running, until the GPU was reset", log }
        }
        (Ok(Reply::DeviceLost), _) => Outcome::Crashed { cause: "device lost".to_owned(), log },
        (Ok(_), _) => bail!("the driver's process answered another question"),
        (Err(Ending::TimedOut), _) => Outcome::Hung { during: phase.name(), log },
        (Err(ending), _) => Outcome::Crashed { cause: ending.to_string(), log },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_that_is_lost_late_in_a_run_met_the_watchdog() {
        let lost = |phase, seconds| {
            let (reply, time_in_phase) = (Ok(Reply::DeviceLost), Duration::from_secs(seconds));
            let answer = Answer { reply, phase, time_in_phase, log: String::new() };
            outcome(answer, None).unwrap().to_string()
        };
        assert_eq!(lost(Phase::Running, 0), "crash: device lost");
        assert_eq!(lost(Phase::Compiling, 10), "crash: device lost");
        assert!(lost(Phase::Running, 10).starts_with("hang: "));
    }
}
