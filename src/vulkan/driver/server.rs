//! Does one job after another, and keeps the devices and scenes that they share.

use std::collections::hash_map::Entry;
use std::fs::File;

use anyhow::Context as _;
use rustc_hash::FxHashMap;

use super::commands::{self, Recorder};
use super::device::{Adapter, Gpu, Loader};
use super::features::{Features, Key};
use super::layout::Layout;
use super::loaded::Loaded;
use super::pipeline::{Pipeline, Request, stage_flag};
use super::{Step, limits, unsupported};
use crate::ir::Module;
use crate::scene::Interface;
use crate::scene::setup::{Scene, Work};
use crate::vulkan::job::{self, Access, DeviceInfo, Job, Phase, Reply};
use crate::vulkan::plan::{Plan, Shader, capture};

/// What one process takes on. The first bounds a driver's leaks, and Vulkan promises 4,096
/// allocations and 4,000 samplers.
const MAX_JOBS: usize = 500;
const MAX_DEVICES: usize = 8;
const MAX_ALLOCATIONS: usize = 3000;
const MAX_BYTES: usize = 64 << 20;

pub(super) struct Server<'a> {
    parent: &'a File,
    adapter: Option<Adapter>,
    devices: FxHashMap<Key, Opened>,
    jobs: usize,
    allocations: usize,
    bytes: usize,
}

struct Opened {
    gpu: Gpu,
    /// By their encoding.
    scenes: FxHashMap<Vec<u8>, Loaded>,
}

impl<'a> Server<'a> {
    pub fn new(parent: &'a File) -> Self {
        let devices = FxHashMap::default();
        Self { parent, adapter: None, devices, jobs: 0, allocations: 0, bytes: 0 }
    }

    pub fn perform(&mut self, job: Job) -> Step<Reply> {
        self.jobs += 1;
        let adapter = self.adapter.clone().context("no device was chosen");
        match job {
            Job::ListDevices => Ok(Reply::Devices(Loader::start()?.devices())),
            Job::Open { wanted, pinned } => {
                let loader = Loader::start()?;
                let devices = loader.devices();
                let device = match pinned {
                    Some(pinned) => pinned.find_again(&devices)?,
                    None => DeviceInfo::choose(&devices, wanted.as_deref())?,
                };
                self.adapter = Some(loader.adapter(device.index));
                Ok(Reply::Opened(Box::new(device.clone())))
            }
            _ if self.jobs > MAX_JOBS || self.devices.len() > MAX_DEVICES => Ok(Reply::Spent),
            Job::Probe => self.probe(&adapter?),
            Job::Compile { module, interface } => self.compile(&adapter?, &module, interface),
            Job::Run { module, scene, access } => self.run(&adapter?, &module, scene, access),
        }
    }

    fn open(&mut self, adapter: &Adapter, features: &mut Features) -> Step<&mut Opened> {
        Ok(match self.devices.entry(features.key()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Opened { gpu: adapter.open(features)?, scenes: FxHashMap::default() })
            }
        })
    }

    fn probe(&mut self, adapter: &Adapter) -> Step<Reply> {
        let parent = self.parent;
        // A device that is too old says so for each module.
        let Ok(mut features) = Features::basic(adapter, Access::Robust) else {
            return Ok(Reply::Probed(None));
        };
        let gpu = &self.open(adapter, &mut features)?.gpu;
        enter(parent, Phase::Running)?;
        let symptom = match commands::sentinel(gpu) {
            Err(_) => Some("it has no memory"),
            Ok(mut sentinel) => {
                let written = Recorder::begin(gpu).and_then(|it| it.finish_surely(&mut sentinel));
                written.err().map(|_| "a command to write one word has no effect")
            }
        };
        Ok(Reply::Probed(symptom.map(str::to_owned)))
    }

    fn compile(&mut self, adapter: &Adapter, bytes: &[u8], interface: Interface) -> Step<Reply> {
        let parent = self.parent;
        let module = Module::from_bytes(bytes).map_err(unsupported)?;
        let tested = Shader::new(&module, &interface).map_err(unsupported)?;
        // What the device lacks says more than what we then cannot make.
        let mut features = Features::basic(adapter, Access::Robust)?;
        features.add_shader(&tested)?;
        let plan = Plan::for_compiling(&tested, interface).map_err(unsupported)?;
        admit(adapter, &mut features, &tested, &plan)?;
        let gpu = &self.open(adapter, &mut features)?.gpu;

        enter(parent, Phase::Compiling)?;
        let mut stages = stage_flag(tested.stage);
        if plan.traces_rays() {
            stages |= ash::vk::ShaderStageFlags::RAYGEN_KHR;
        }
        let layout = Layout::create(gpu, &plan.interface, stages)?;
        let request =
            Request { plan: &plan, code: &words(bytes)?, size: [1, 1], subgroup_size: None };
        Pipeline::create(gpu, &request, &layout)?.destroy(gpu);
        layout.destroy(gpu);
        Ok(Reply::Compiled)
    }

    fn run(
        &mut self,
        adapter: &Adapter,
        bytes: &[u8],
        encoded: Vec<u8>,
        access: Access,
    ) -> Step<Reply> {
        let parent = self.parent;
        let mut scene: Scene = postcard::from_bytes(&encoded).map_err(anyhow::Error::from)?;
        let capture_slot = capture::add_buffer(&mut scene);
        let interface = Interface::of(&scene);
        let module = Module::from_bytes(bytes).map_err(unsupported)?;
        let tested = Shader::new(&module, &interface).map_err(unsupported)?;
        let mut plan = Plan::alone(&tested, interface).map_err(unsupported)?;
        let (mut code, mut size, mut invocations) = (words(bytes)?, [1, 1], 1);
        match (&scene.work, capture_slot) {
            (Work::Vertices { captures, .. }, Some(slot)) => {
                code =
                    capture::instrument(&tested, captures, slot).map_err(unsupported)?.to_words();
            }
            (Work::Draw(draw), _) => {
                let feeding = draw.vertex_shader.iter().flat_map(|word| word.to_le_bytes());
                plan.partners.push(Module::from_bytes(&Vec::from_iter(feeding))?);
                size = draw.size;
            }
            (Work::Dispatch { local_size, .. }, _) => {
                invocations = local_size.iter().fold(1, |all, &n| n.saturating_mul(all));
            }
            (Work::Vertices { .. }, None) => unreachable!("it has a capture buffer"),
        }
        let mut features = Features::basic(adapter, access)?;
        features.add_shader(&tested)?;
        features.add_scene(&scene, &tested)?;
        admit(adapter, &mut features, &tested, &plan)?;
        limits::check_scene(&adapter.limits, &scene)?;
        let subgroup_size = features.subgroup_size(&tested, invocations);

        if !self.open(adapter, &mut features)?.scenes.contains_key(&encoded) {
            self.make_room(&scene, encoded.len())?;
        }
        let Opened { gpu, scenes } = self.open(adapter, &mut features)?;
        enter(parent, Phase::Preparing)?;
        let loaded = match scenes.entry(encoded) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Loaded::create(gpu, scene, stage_flag(tested.stage))?)
            }
        };
        enter(parent, Phase::Compiling)?;
        let request = Request { plan: &plan, code: &code, size, subgroup_size };
        let pipeline = Pipeline::create(gpu, &request, &loaded.layout)?;
        enter(parent, Phase::Running)?;
        let results = loaded.run(gpu, pipeline.handle, &plan.attributes)?;
        pipeline.destroy(gpu);
        Ok(Reply::Finished(results))
    }

    /// Counts a scene that is about to be kept. The first always fits.
    fn make_room(&mut self, scene: &Scene, bytes: usize) -> Step<()> {
        let is_first = self.bytes == 0;
        // Beyond the resources, a sampler for each binding and some for the sentinel and the rays.
        self.allocations += scene.buffers.len() + 2 * scene.images.len() + scene.bindings.len() + 8;
        self.bytes += bytes;
        let fits = self.allocations <= MAX_ALLOCATIONS && self.bytes <= MAX_BYTES;
        if is_first || fits { Ok(()) } else { Err(Reply::Spent) }
    }
}

/// Checks that the device can take the whole pipeline, and adds what the partners need.
fn admit(adapter: &Adapter, features: &mut Features, tested: &Shader, plan: &Plan) -> Step<()> {
    limits::check_shader(adapter, tested)?;
    for partner in plan.partners.iter().map(Shader::partner) {
        features.add_shader(&partner)?;
        limits::check_shader(adapter, &partner)?;
    }
    limits::check_plan(adapter, plan)
}

fn enter(parent: &File, phase: Phase) -> Step<()> {
    Ok(job::send(parent, &Reply::Entered(phase))?)
}

/// This also turns a big-endian module round.
fn words(module: &[u8]) -> Step<Vec<u32>> {
    Ok(ash::util::read_spv(&mut std::io::Cursor::new(module)).map_err(anyhow::Error::from)?)
}
