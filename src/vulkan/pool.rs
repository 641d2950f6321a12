//! Keeps the drivers' processes between tests, and decides when a test needs a new one.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};

use super::child::{Answer, Child, STARTING_TIME};
use super::job::{DeviceInfo, Job, Phase, Reply};
use super::{Driver, NOT_AGAIN};

/// The milliseconds to wait before each new attempt to start. A device that has worked before gets
/// them all, as a GPU takes seconds to come back from a reset.
const PAUSES: [u64; 6] = [50, 200, 1000, 2000, 5000, 10_000];
const PAUSES_AT_FIRST: usize = 2;

/// What is known of a driver.
#[derive(Default)]
struct Record {
    /// The one that it first opened. Indices and names may come to mean another.
    device: Option<DeviceInfo>,
    /// Set once it has been probed; holds how the probe failed, if it did.
    probed: Option<Option<String>>,
    idle: Vec<Child>,
}

fn with_record<T>(driver: &Driver, action: impl FnOnce(&mut Record) -> T) -> T {
    static RECORDS: Mutex<BTreeMap<Driver, Record>> = Mutex::new(BTreeMap::new());
    let mut records = RECORDS.lock().unwrap_or_else(PoisonError::into_inner);
    action(records.entry(driver.clone()).or_default())
}

/// Which process may take a job.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Age {
    Any,
    New,
}

pub(super) fn device(driver: &Driver) -> Result<DeviceInfo> {
    loop {
        if let Some(device) = with_record(driver, |record| record.device.clone()) {
            return Ok(device);
        }
        let child = patiently(driver, || open(driver))?;
        with_record(driver, |record| record.idle.push(child));
    }
}

/// A null device or a shim takes commands and drops them, or fails as soon as it is given any.
pub(super) fn why_nothing_executes(driver: &Driver) -> Result<Option<String>> {
    if let Some(verdict) = with_record(driver, |record| record.probed.clone()) {
        return Ok(verdict);
    }
    let probe = |age| {
        anyhow::Ok(match perform(driver, age, &Job::Probe, STARTING_TIME)?.reply {
            Ok(Reply::Probed(symptom)) => symptom,
            Ok(_) => Some("it takes no commands".to_owned()),
            Err(ending) => Some(format!("a first command ends with {ending}")),
        })
    };
    let symptom = if probe(Age::Any)?.is_some() { probe(Age::New)? } else { None };
    with_record(driver, |record| record.probed = Some(symptom.clone()));
    Ok(symptom)
}

/// A failure that it returns happened in a process that had done nothing else.
pub(super) fn perform(
    driver: &Driver,
    age: Age,
    job: &Job,
    time_limit: Duration,
) -> Result<Answer> {
    let idle = with_record(driver, |record| record.idle.pop());
    let mut idle = idle.filter(|child| age == Age::Any || !child.is_used);
    let mut has_lost_device = false;
    let mut earlier_failure = None;
    patiently(driver, || {
        loop {
            let mut child = idle.take().map_or_else(|| open(driver), Ok)?;
            let was_used = child.is_used;
            let mut answer = child.ask(job, time_limit)?;
            match &answer.reply {
                Ok(
                    Reply::Finished(_) | Reply::Compiled | Reply::Unsupported(_) | Reply::Probed(_),
                ) => {
                    with_record(driver, |record| record.idle.push(child));
                    if let Some(ending) = earlier_failure {
                        answer.log += &format!("\n{NOT_AGAIN}: {ending}");
                    }
                    return Ok(answer);
                }
                Err(ending) if was_used => earlier_failure = Some(*ending),
                _ if was_used => {}
                // When a GPU is reset, every process on it loses its device.
                Ok(Reply::DeviceLost) if !has_lost_device => has_lost_device = true,
                Ok(Reply::Failed(_)) => return Err(trouble(answer)),
                _ if answer.phase == Phase::Starting => {
                    return Err(trouble(answer));
                }
                _ => return Ok(answer),
            }
        }
    })
}

/// Starts a process, and has it find the device.
fn open(driver: &Driver) -> Result<Child> {
    let pinned = with_record(driver, |record| record.device.clone());
    let mut child = Child::start(driver)?;
    let answer = child.ask(&Job::Open { wanted: driver.wanted.clone(), pinned }, STARTING_TIME)?;
    let Ok(Reply::Opened(device)) = answer.reply else { return Err(trouble(answer)) };
    with_record(driver, |record| _ = record.device.get_or_insert(*device));
    Ok(child)
}

/// For a failure that no module is to blame for.
fn trouble(Answer { reply, log, .. }: Answer) -> Error {
    let reason = match reply {
        Ok(Reply::Failed(reason)) => reason,
        Ok(_) => "the device was lost as it started".to_owned(),
        Err(ending) => format!("starting the device ended with {ending}"),
    };
    anyhow!("{}", format!("{reason}\n{log}").trim_end())
}

fn patiently<T>(driver: &Driver, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    let has_worked = with_record(driver, |record| record.device.is_some());
    for &pause in &PAUSES[..if has_worked { PAUSES.len() } else { PAUSES_AT_FIRST }] {
        match attempt() {
            Ok(value) => return Ok(value),
            Err(_) => std::thread::sleep(Duration::from_millis(pause)),
        }
    }
    attempt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passing_error_in_starting_is_waited_out_and_a_lasting_one_is_reported() {
        let failing = |mut times: usize| {
            patiently(&Driver::default(), || {
                times = times.wrapping_sub(1);
                if times == usize::MAX { Ok(()) } else { Err(anyhow!("busy")) }
            })
        };
        assert!(failing(PAUSES_AT_FIRST).is_ok());
        assert_eq!(failing(PAUSES_AT_FIRST + 1).unwrap_err().to_string(), "busy");
    }
}
