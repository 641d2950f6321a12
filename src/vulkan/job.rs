//! What the parent and the driver's process say to each other. Both are the same executable, so
//! the encoding is free to change.

use std::io::{Read, Write};

use anyhow::{Context as _, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::scene::Interface;

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    ListDevices,
    /// Chooses the device for the jobs that follow.
    Open {
        wanted: Option<String>,
        pinned: Option<DeviceInfo>,
    },
    /// Finds out whether the device executes commands.
    Probe,
    Compile {
        module: Vec<u8>,
        interface: Interface,
    },
    /// The scene stays encoded, as its bytes are the key under which it is kept.
    Run {
        module: Vec<u8>,
        scene: Vec<u8>,
        access: Access,
    },
}

/// Whether the device guards accesses to buffers and images. Its compiler takes another path if so.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Access {
    Robust,
    Unchecked,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    /// The job goes on.
    Entered(Phase),
    Devices(Vec<DeviceInfo>),
    Opened(Box<DeviceInfo>),
    /// How it shows that the device executes nothing, if it does not.
    Probed(Option<String>),
    Compiled,
    /// The final bytes of each of the scene's results.
    Finished(Vec<Vec<u8>>),
    /// The driver would not compile the module.
    Rejected(String),
    DeviceLost,
    Unsupported(String),
    /// Something other than the module is at fault, such as a missing loader.
    Failed(String),
    /// The process has kept too much to take this job.
    Spent,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Phase {
    /// The driver has seen nothing of the module or its scene.
    Starting,
    Preparing,
    Compiling,
    Running,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Starting => "starting",
            Self::Preparing => "making the resources",
            Self::Compiling => "compiling",
            Self::Running => "running",
        }
    }
}

pub(super) fn send(mut stream: impl Write, message: &impl Serialize) -> Result<()> {
    let body = postcard::to_stdvec(message)?;
    Ok(stream.write_all(&[&(body.len() as u64).to_le_bytes(), &body[..]].concat())?)
}

pub(super) fn receive<T: DeserializeOwned>(mut stream: impl Read) -> Result<T> {
    let (mut length, mut body) = ([0; 8], Vec::new());
    stream.read_exact(&mut length)?;
    stream.take(u64::from_le_bytes(length)).read_to_end(&mut body)?;
    Ok(postcard::from_bytes(&body)?)
}

/// A Vulkan device.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct DeviceInfo {
    /// Its place in the loader's list.
    pub index: usize,
    pub name: String,
    /// Such as "discrete GPU".
    pub kind: String,
    pub vulkan_version: String,
    /// The driver's name and version.
    pub driver: String,
    /// The device's and the driver's, as two drivers may offer one GPU.
    pub uuids: [[u8; 16]; 2],
}

impl DeviceInfo {
    /// The device with this index, or else the first with this in its name or its driver's.
    pub(super) fn choose<'a>(devices: &'a [Self], wanted: Option<&str>) -> Result<&'a Self> {
        let wanted = wanted.unwrap_or("0");
        let part = wanted.to_lowercase();
        let has_part = |text: &str| text.to_lowercase().contains(&part);
        let found = match wanted.parse::<usize>() {
            Ok(index) => devices.get(index),
            Err(_) => devices.iter().find(|d| has_part(&d.name) || has_part(&d.driver)),
        };
        found.with_context(|| {
            format!("no Vulkan device matches '{wanted}'; `spirv-fuzz devices` lists them")
        })
    }

    /// This device in a later list, whatever its place there.
    pub(super) fn find_again<'a>(&self, devices: &'a [Self]) -> Result<&'a Self> {
        let found = devices.iter().find(|d| d.uuids == self.uuids && d.name == self.name);
        found.with_context(|| format!("the device is gone: {self}"))
    }
}

impl std::fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, kind, vulkan_version, driver, .. } = self;
        write!(f, "{name}; {kind}; Vulkan {vulkan_version}; {driver}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_found_again_by_its_uuid_and_no_other_stands_in() {
        let device = |index, uuid| DeviceInfo {
            index,
            name: "twin".to_owned(),
            kind: String::new(),
            vulkan_version: String::new(),
            driver: String::new(),
            uuids: [[uuid; 16], [0; 16]],
        };
        let first = device(0, 7);
        assert_eq!(first.find_again(&[device(0, 8), device(1, 7)]).unwrap().index, 1);
        assert!(first.find_again(&[device(0, 8)]).is_err());
    }
}
