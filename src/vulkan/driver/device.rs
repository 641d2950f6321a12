//! Finds the devices, and opens one.

use std::ffi::{CStr, FromBytesUntilNulError};

use ash::vk;

use super::Step;
use super::features::Features;
use crate::vulkan::job::{DeviceInfo, Reply};

const NO_DRIVER: &str = "no Vulkan driver was found; Mesa's lavapipe (the package \
    mesa-vulkan-drivers on Debian) needs no GPU, and VK_ICD_FILENAMES picks a driver";

pub(super) struct Loader {
    /// The newest version of Vulkan that it passes on.
    version: u32,
    instance: ash::Instance,
    physical: Vec<vk::PhysicalDevice>,
}

/// A physical device.
#[derive(Clone)]
pub(super) struct Adapter {
    pub instance: ash::Instance,
    pub physical: vk::PhysicalDevice,
    /// The version of Vulkan that we may use with it.
    pub version: u32,
    pub limits: vk::PhysicalDeviceLimits,
}

/// A logical device.
pub(super) struct Gpu {
    pub adapter: Adapter,
    pub device: ash::Device,
    pub queue_family: u32,
}

fn text(name: Result<&CStr, FromBytesUntilNulError>) -> String {
    name.unwrap_or_default().to_string_lossy().into_owned()
}

pub(super) fn version_text(version: u32) -> String {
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
        let mut info = vk::InstanceCreateInfo::default().application_info(&application);
        // SAFETY: neither call has a precondition.
        let (version, offered) = unsafe {
            let version = entry.try_enumerate_instance_version()?.unwrap_or(vk::API_VERSION_1_0);
            (version, entry.enumerate_instance_extension_properties(None)?)
        };
        // Without it the loader hides devices that do not conform in full, such as MoltenVK.
        let portability = ash::khr::portability_enumeration::NAME;
        let extensions = [portability.as_ptr()];
        if offered.iter().any(|it| it.extension_name_as_c_str() == Ok(portability)) {
            let flags = vk::InstanceCreateFlags::ENUMERATE_PORTABILITY_KHR;
            info = info.enabled_extension_names(&extensions).flags(flags);
        }
        let no_driver = |error| Reply::Failed(format!("{NO_DRIVER} (VK_{error:?})"));
        // SAFETY: `info` is complete, and borrows what it points to.
        let instance = unsafe { entry.create_instance(&info, None) }.map_err(no_driver)?;
        // SAFETY: the instance is valid.
        let physical = unsafe { instance.enumerate_physical_devices() }.map_err(no_driver)?;
        if physical.is_empty() {
            return Err(Reply::Failed(NO_DRIVER.to_owned()));
        }
        Ok(Self { version, instance, physical })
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
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        if properties.api_version.min(self.version) >= vk::API_VERSION_1_2 {
            let mut named = vk::PhysicalDeviceDriverProperties::default();
            let mut all =
                vk::PhysicalDeviceProperties2::default().push_next(&mut named).push_next(&mut ids);
            // SAFETY: a Vulkan 1.2 device knows these structures.
            unsafe {
                self.instance.get_physical_device_properties2(self.physical[index], &mut all)
            };
            let parts = [named.driver_name_as_c_str(), named.driver_info_as_c_str()];
            driver = parts.map(text).join(" ").trim_end().to_owned();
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
            uuids: [ids.device_uuid, ids.driver_uuid],
        }
    }

    pub fn adapter(&self, index: usize) -> Adapter {
        let physical = self.physical[index];
        let properties = self.properties(physical);
        let version = properties.api_version.min(self.version);
        Adapter { instance: self.instance.clone(), physical, version, limits: properties.limits }
    }
}

impl Adapter {
    /// The device must know the structure, by its version or by an extension.
    pub fn properties<T: Default + vk::ExtendsPhysicalDeviceProperties2>(&self) -> T {
        let mut properties = T::default();
        let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut properties);
        // SAFETY: nothing is asked of a device below Vulkan 1.2.
        unsafe { self.instance.get_physical_device_properties2(self.physical, &mut all) };
        properties
    }

    pub fn format_properties(&self, format: vk::Format) -> vk::FormatProperties {
        // SAFETY: the handle came from this instance.
        unsafe { self.instance.get_physical_device_format_properties(self.physical, format) }
    }

    pub fn open(&self, features: &mut Features) -> Step<Gpu> {
        let Self { instance, physical, .. } = self;
        // SAFETY: the handle came from this instance.
        let families = unsafe { instance.get_physical_device_queue_family_properties(*physical) };
        let both = vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE;
        let Some(queue_family) = families.iter().position(|f| f.queue_flags.contains(both)) else {
            return Err(Reply::Unsupported("the device has no graphics queue".to_owned()));
        };
        let queue_family = queue_family as u32;
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let extensions = features.extension_names();
        let mut info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions);
        info.p_next = features.chain_to_enable();
        // SAFETY: the chain holds what the device reported, and `features` outlives the call.
        let device = unsafe { instance.create_device(*physical, &info, None) }?;
        Ok(Gpu { adapter: self.clone(), device, queue_family })
    }
}
