//! Finds the devices, and opens one.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::vk;

use super::Step;
use super::features::Features;
use crate::ir::{Module, Version};
use crate::scene::setup::Scene;
use crate::vulkan::job::{DeviceInfo, Reply};

const NO_DRIVER: &str = "no Vulkan driver was found; Mesa's lavapipe (the package \
    mesa-vulkan-drivers on Debian) needs no GPU, and VK_ICD_FILENAMES picks a driver";

pub(super) struct Loader {
    /// Keeps the library loaded.
    entry: &'static ash::Entry,
    instance: ash::Instance,
    physical: Vec<vk::PhysicalDevice>,
}

pub(super) struct Gpu {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    pub device: ash::Device,
    pub queue_family: u32,
    pub limits: vk::PhysicalDeviceLimits,
    pub has_buffer_addresses: bool,
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

fn version_text(version: u32) -> String {
    format!("{}.{}", vk::api_version_major(version), vk::api_version_minor(version))
}

impl Loader {
    pub fn start() -> Step<Self> {
        // SAFETY: the system's loader is trusted to initialise soundly, and is never unloaded.
        let entry = unsafe { ash::Entry::load() }.map_err(|error| {
            Reply::Failed(format!("cannot load Vulkan (the package libvulkan1 on Debian): {error}"))
        })?;
        let entry = &*Box::leak(Box::new(entry));
        let application = vk::ApplicationInfo::default()
            .application_name(c"spirv-fuzz")
            .api_version(vk::API_VERSION_1_3);
        let info = vk::InstanceCreateInfo::default().application_info(&application);
        let no_driver = |error| Reply::Failed(format!("{NO_DRIVER} (VK_{error:?})"));
        // SAFETY: `info` is complete, and borrows what it points to.
        let instance = unsafe { entry.create_instance(&info, None) }.map_err(no_driver)?;
        // SAFETY: the instance is valid.
        let physical = unsafe { instance.enumerate_physical_devices() }.map_err(no_driver)?;
        if physical.is_empty() {
            return Err(Reply::Failed(NO_DRIVER.to_owned()));
        }
        Ok(Self { entry, instance, physical })
    }

    pub fn devices(&self) -> Vec<DeviceInfo> {
        (0..self.physical.len()).map(|index| self.describe(index)).collect()
    }

    fn properties(&self, physical: vk::PhysicalDevice) -> vk::PhysicalDeviceProperties {
        // SAFETY: the handle came from this instance.
        unsafe { self.instance.get_physical_device_properties(physical) }
    }

    fn describe(&self, index: usize) -> DeviceInfo {
        let properties = self.properties(self.physical[index]);
        let mut driver = format!("driver {:#x}", properties.driver_version);
        if properties.api_version >= vk::API_VERSION_1_2 {
            let mut named = vk::PhysicalDeviceDriverProperties::default();
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut named);
            // SAFETY: a Vulkan 1.2 device knows both structures.
            unsafe {
                self.instance.get_physical_device_properties2(self.physical[index], &mut all)
            };
            let parts = [named.driver_name_as_c_str(), named.driver_info_as_c_str()];
            driver = parts.map(text).join(" ");
        }
        let kind = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => "discrete GPU",
            vk::PhysicalDeviceType::INTEGRATED_GPU => "integrated GPU",
            vk::PhysicalDeviceType::VIRTUAL_GPU => "virtual GPU",
            vk::PhysicalDeviceType::CPU => "CPU",
            _ => "other",
        };
        DeviceInfo {
            index,
            name: text(properties.device_name_as_c_str()),
            kind: kind.to_owned(),
            vulkan_version: version_text(properties.api_version),
            driver,
        }
    }

    /// Opens a device with the features that `module` and `scene` need.
    pub fn open(self, wanted: Option<&str>, module: &Module, scene: &Scene) -> Step<Gpu> {
        let physical = self.physical[DeviceInfo::choose(&self.devices(), wanted)?.index];
        let properties = self.properties(physical);
        // SAFETY: the call has no precondition.
        let loader_version = unsafe { self.entry.try_enumerate_instance_version() }?;
        let version = properties.api_version.min(loader_version.unwrap_or(vk::API_VERSION_1_0));
        let is_newest = module.version() >= Version::V1_6;
        let needed = if is_newest { vk::API_VERSION_1_3 } else { vk::API_VERSION_1_2 };
        if version < needed {
            let [needed, version] = [needed, version].map(version_text);
            let reason = format!("it takes Vulkan {needed}, and the device has {version}");
            return Err(Reply::Unsupported(reason));
        }

        let instance = self.instance;
        // SAFETY: the handle came from this instance.
        let families = unsafe { instance.get_physical_device_queue_family_properties(physical) };
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let Some(queue_family) = families.iter().position(|f| f.queue_flags.contains(both)) else {
            return Err(Reply::Unsupported("the device has no graphics queue".to_owned()));
        };
        let queue_family = queue_family as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let mut features = Features::for_module(&instance, physical, version, module, scene)?;
        let extensions = features.extension_names();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        info.p_next = features.chain();
        // SAFETY: the chain holds what the device reported, and `features` outlives the call.
        let device = unsafe { instance.create_device(physical, &info, None) }?;
        let has_buffer_addresses = scene.needs_buffer_addresses();
        let limits = properties.limits;
        Ok(Gpu { instance, physical, device, queue_family, limits, has_buffer_addresses })
    }
}
