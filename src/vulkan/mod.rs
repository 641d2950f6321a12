//! A Vulkan driver as a [`Device`]. The driver is only ever loaded by a child process, so its
//! crashes and hangs are [`Outcome`]s. One such process serves many tests.

mod child;
mod driver;
pub(crate) mod harness;
mod job;
pub(crate) mod needs;
mod plan;
mod pool;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

pub(crate) use driver::serve;

use crate::ir::Module;
use crate::scene::{Allowed, Device, Inputs, Interface, Outcome, Output, Settings};
use crate::system::process::Ending;
use child::{Answer, Child, STARTING_TIME};
use job::{Access, DeviceInfo, Job, Phase, Reply};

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

    /// Runs a module without robust access, as applications do. [`is_defined`] must hold for what
    /// the interpreter makes of this very module on these inputs. `anew` is [`Device::run_anew`].
    pub(crate) fn run_defined(
        &self,
        module: &[u8],
        inputs: &Inputs,
        time_limit: Duration,
        anew: bool,
    ) -> Result<Outcome> {
        let age = if anew { pool::Age::New } else { pool::Age::Any };
        self.run_in(age, Access::Unchecked, module, inputs, time_limit)
    }

    fn run_in(
        &self,
        age: pool::Age,
        access: Access,
        module: &[u8],
        inputs: &Inputs,
        limit: Duration,
    ) -> Result<Outcome> {
        if let Some(symptom) = pool::why_nothing_executes(self)? {
            return Ok(Outcome::Unsupported(format!(
                "the device executes nothing ({symptom}), so it can only be used with --compile-only"
            )));
        }
        let scene = postcard::to_stdvec(&inputs.scene)?;
        let job = Job::Run { module: module.to_vec(), scene, access };
        outcome(pool::perform(self, age, &job, limit)?, Some(inputs))
    }
}

impl Device for Driver {
    fn run(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        self.run_in(pool::Age::Any, Access::Robust, module, inputs, time_limit)
    }

    fn run_anew(&self, module: &[u8], inputs: &Inputs, time_limit: Duration) -> Result<Outcome> {
        self.run_in(pool::Age::New, Access::Robust, module, inputs, time_limit)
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

/// Whether the interpreter's output shows that no access leaves its bounds, on any device. What
/// rests on the size of a subgroup is shown for the interpreter's own size alone.
pub(crate) fn is_defined(interpreted: &Output) -> bool {
    let is_chosen = |place| interpreted.allowed(place) != interpreted.allowed_here(place);
    let is_unset = |place| matches!(interpreted.allowed_here(place), Allowed::Undefined(_));
    !interpreted.may_be_undefined() && !interpreted.places().any(|it| is_chosen(it) || is_unset(it))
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
    fn a_module_whose_index_may_leave_its_bounds_is_not_taken_for_defined() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.comp");
        for (index, expected) in [("1", true), ("gl_SubgroupSize % 3", false), ("1 << 20", false)] {
            let source = format!(
                "#version 450\n#extension GL_KHR_shader_subgroup_basic : require
                buffer B {{ uint words[]; }};
                void main() {{ if (gl_WorkGroupID.x == 0) words[0] = words[{index}]; }}"
            );
            std::fs::write(&path, source).unwrap();
            let module = crate::system::module_file::read(&path).unwrap();
            let module = Module::from_bytes(&module).unwrap();
            let inputs = Inputs::derive(&module, &Default::default(), &Settings::default());
            let outcome = crate::interpreter::interpret(&module, &inputs.unwrap());
            assert_eq!(outcome.output().is_some_and(is_defined), expected, "{index}");
        }
    }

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
