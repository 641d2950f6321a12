//! What the parent and the driver's process say to each other. Both are the same executable, so
//! the encoding is free to change.

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use crate::scene::setup::Scene;

pub(super) const JOB_FILE: &str = "job";
pub(super) const REPLY_FILE: &str = "reply";

#[derive(Serialize, Deserialize)]
pub(super) enum Job {
    ListDevices,
    Run { device: Option<String>, module: Vec<u8>, scene: Box<Scene> },
}

#[derive(Serialize, Deserialize)]
pub(super) enum Reply {
    Devices(Vec<DeviceInfo>),
    /// The final bytes of each of [`Scene::results`].
    Finished(Vec<Vec<u8>>),
    /// The driver would not compile the module.
    Rejected(String),
    DeviceLost,
    Unsupported(String),
    /// Something other than the module is at fault, such as a missing loader.
    Failed(String),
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
}

impl std::fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { name, kind, vulkan_version, driver, .. } = self;
        write!(f, "{name}; {kind}; Vulkan {vulkan_version}; {driver}")
    }
}
