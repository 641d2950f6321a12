//! Derives everything that a run needs from a module. Nothing here calls Vulkan.

mod addresses;
mod buffers;
mod defaults;
mod descriptors;
mod fragment;
mod given;
mod images;
#[cfg(feature = "cli")]
mod interface;
mod layout;
mod resolving;
mod restating;
mod specialization;
mod uniform_facts;
mod vertex_shader;
mod vertices;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use spirv::{BuiltIn, ExecutionMode};

use super::output::{Layout, Output, Written};
use super::setup::{DescriptorKind, Draw, Resource, Scene, Work};
use crate::ir::{Decoration, EntryPoint, ExecutionModel, Id, Module, Op, Section, StorageClass};
use crate::proto::FactSequence;
use crate::semantics::Constants;
use addresses::{Addresses, Pointee};
pub(crate) use defaults::attribute;
pub(crate) use given::Given;
#[cfg(feature = "cli")]
pub(crate) use interface::Interface;
use uniform_facts::{FactReview, UniformFacts};

/// The largest width or height of a picture.
pub(crate) const MAX_SIZE: u32 = 2048;
/// Vulkan promises 4,096 allocations, and an image takes two.
const MAX_RESOURCES: usize = 2000;
const MAX_BYTES: usize = 1 << 29;

/// The choices that a module leaves open.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct Settings {
    /// By default, the first compute or fragment entry point, or else the first vertex one.
    pub entry_point: Option<String>,
    pub workgroups: [u32; 3],
    /// Of the targets and storage images; at most [`MAX_SIZE`].
    pub size: [u32; 2],
    /// SpecIds, each with a value that is read according to the constant's type.
    pub specialization: Vec<(u32, String)>,
    /// What one shader's own files say, which goes before the other choices.
    #[serde(skip)]
    pub given: Arc<Given>,
}

impl Default for Settings {
    fn default() -> Self {
        let (specialization, given) = Default::default();
        Self { entry_point: None, workgroups: [2, 1, 1], size: [16, 16], specialization, given }
    }
}

impl Settings {
    /// Without the specialization constants that a module lacks, as an optimiser may remove them.
    pub(crate) fn fitted_to(&self, module: &Module) -> Self {
        let mut settings = self.clone();
        let declared = specialization::declared(module);
        settings.specialization.retain(|(id, _)| declared.iter().any(|(found, _)| found == id));
        settings
    }
}

/// The pipeline and input values of an original, on which its variants run too.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub(crate) scene: Scene,
    /// The original declares the Vulkan memory model.
    pub(crate) has_memory_model: bool,
    /// The name and layout of each of the scene's results.
    results: Vec<(String, Layout)>,
    facts: FactSequence,
    review: FactReview,
    settings: Settings,
    /// The locations that the vertex shader feeds.
    varyings: Vec<u32>,
}

impl Inputs {
    /// Uniforms take their values from `facts`. An error says why the module cannot be run.
    pub(crate) fn derive(
        module: &Module,
        facts: &FactSequence,
        settings: &Settings,
    ) -> Result<Self> {
        Self::build(module, facts, settings, false)
    }

    /// With `has_addresses`, other inputs than these will give the module its addresses.
    fn build(
        module: &Module,
        facts: &FactSequence,
        settings: &Settings,
        has_addresses: bool,
    ) -> Result<Self> {
        let entry_point = choose_entry_point(module, settings.entry_point.as_deref())?;
        let mut builder = Builder::new(module, facts, settings)?;
        // A wrong address would crash the driver.
        ensure!(
            has_addresses || !builder.addresses.has_stray,
            "it turns integers into buffer addresses"
        );
        let mut varyings = Vec::new();
        builder.scene.entry_point = entry_point.name.clone();
        builder.scene.work = match entry_point.model {
            Some(ExecutionModel::GLCompute) => {
                let local_size = local_size(module, &builder.constants, entry_point)?;
                Work::Dispatch { groups: settings.workgroups, local_size }
            }
            Some(ExecutionModel::Vertex) => builder.add_vertices(entry_point)?,
            _ => {
                let (vertex_shader, fed) = vertex_shader::feeding(&builder, entry_point)?;
                varyings = fed;
                Work::Draw(Draw { vertex_shader, ..builder.add_targets(entry_point)? })
            }
        };
        builder.add_descriptors(entry_point)?;
        builder.add_push_constants(entry_point)?;
        let Builder { scene, results, facts, .. } = builder;
        let settings = Settings { entry_point: Some(entry_point.name.clone()), ..settings.clone() };
        let (facts, review) = facts.finish();
        let has_memory_model = module.has_vulkan_memory_model();
        Ok(Self { scene, has_memory_model, results, facts, review, settings, varyings })
    }

    /// The facts that hold when a module runs on these inputs.
    pub(crate) fn facts(&self) -> &FactSequence {
        &self.facts
    }

    pub(crate) fn given(&self) -> &Arc<Given> {
        &self.settings.given
    }

    pub(crate) fn fact_review(&self) -> &FactReview {
        &self.review
    }

    /// Checks that `other` asks for nothing that these inputs lack. A variant never does.
    pub(crate) fn check_fit(&self, other: &Module) -> Result<()> {
        let settings = self.settings.fitted_to(other);
        let has_addresses = self.scene.needs_buffer_addresses();
        let theirs = Self::build(other, &FactSequence::default(), &settings, has_addresses)?;
        let (ours, wanted) = (&self.scene, &theirs.scene);
        let stage = |scene: &Scene| std::mem::discriminant(&scene.work);
        ensure!(stage(ours) == stage(wanted), "its entry point is of another stage");
        for (slot, wanted) in &wanted.bindings {
            use DescriptorKind::*;
            let fits = ours.bindings.get(slot).is_some_and(|given| {
                let is_half = matches!(wanted.kind, Sampler | SampledImage);
                given.count >= wanted.count
                    && (given.kind == wanted.kind || is_half && given.kind == CombinedImageSampler)
            });
            ensure!(fits, "it needs another resource at {slot}");
        }
        let push_size = |scene: &Scene| scene.push_constants.map(|i| scene.buffers[i].bytes.len());
        ensure!(push_size(wanted) <= push_size(ours), "it needs more push constants");
        match theirs.varyings.iter().find(|location| !self.varyings.contains(location)) {
            Some(location) => bail!("it needs another input at location {location}"),
            None => Ok(()),
        }
    }

    /// What the results hold before a run.
    #[cfg(feature = "cli")]
    pub(crate) fn before_run(&self) -> Output {
        let contents = |resource: &Resource| match *resource {
            Resource::Buffer(index) => self.scene.buffers[index].bytes.clone(),
            Resource::Image(index) => self.scene.images[index].texels.clone(),
        };
        self.output(self.scene.results.iter().map(contents).collect())
    }

    /// Labels the bytes that a device left in the results.
    pub(crate) fn output(&self, contents: Vec<Vec<u8>>) -> Output {
        let written = self.results.iter().cloned().zip(contents);
        let results = written.map(|((name, layout), bytes)| Written {
            name,
            layout,
            bytes,
            allowed: Vec::new(),
            chosen: Vec::new(),
        });
        Output {
            results: results.collect(),
            steps: 0,
            risks: Default::default(),
            has_plain_values: true,
            log: String::new(),
        }
    }
}

/// Those with this name, or all. There is at least one.
fn named_entry_points<'a>(module: &'a Module, name: Option<&str>) -> Result<Vec<&'a EntryPoint>> {
    let named = module.entry_points().iter().filter(|e| name.is_none_or(|n| e.name == n));
    let named: Vec<_> = named.collect();
    match name {
        _ if !named.is_empty() => Ok(named),
        Some(name) => bail!("it has no entry point named {name:?}"),
        None => bail!("it has no entry point"),
    }
}

fn choose_entry_point<'a>(module: &'a Module, name: Option<&str>) -> Result<&'a EntryPoint> {
    use ExecutionModel::{Fragment, GLCompute, Vertex};
    let named = named_entry_points(module, name)?;
    let (first, mut named) = (named[0], named.into_iter());
    let preferred = named.clone().find(|entry| matches!(entry.model, Some(Fragment | GLCompute)));
    preferred.or_else(|| named.find(|entry| entry.model == Some(Vertex))).with_context(|| {
        let stage = first.model.map_or("unknown".to_owned(), |model| format!("{model:?}"));
        format!("its stage is {stage}, and only compute, fragment and vertex shaders can be run")
    })
}

fn is_built_in(module: &Module, id: Id, built_in: BuiltIn) -> bool {
    module.decoration_value(id, Decoration::BuiltIn) == Some(built_in as u32)
}

pub(crate) fn local_size(
    module: &Module,
    constants: &Constants,
    entry_point: &EntryPoint,
) -> Result<[u32; 3]> {
    let evaluate = |ids: &[Id]| ids.iter().map(|&id| constants.count(id)).collect();
    let mut globals = module.section(Section::Globals).map(|inst| module.id(inst));
    let built_in = globals.find(|&id| is_built_in(module, id, BuiltIn::WorkgroupSize));
    let mut modes = module.modes_of(entry_point).filter_map(|(mode, size)| match mode {
        ExecutionMode::LocalSize => Some(Ok(size.to_vec())),
        ExecutionMode::LocalSizeId => Some(evaluate(size)),
        _ => None,
    });
    let size = built_in.and_then(|id| module.constituents(id)).map(|ids| evaluate(&ids));
    let size: Option<Vec<u32>> = size.or_else(|| modes.next()).transpose()?;
    let size = size.and_then(|size| <[u32; 3]>::try_from(size).ok());
    size.filter(|size| !size.contains(&0)).context("it has no usable workgroup size")
}

/// A global variable.
#[derive(Clone, Copy)]
struct Variable {
    id: Id,
    class: StorageClass,
    pointee: Id,
}

struct Builder<'a> {
    module: &'a Module,
    settings: &'a Settings,
    constants: Constants<'a>,
    facts: UniformFacts,
    scene: Scene,
    results: Vec<(String, Layout)>,
    addresses: Addresses,
    has_restrict: bool,
    /// The latest buffer for each type that physical pointers lead to, and the number of them all.
    pointees: FxHashMap<Pointee, usize>,
    pointee_count: usize,
    /// The pointees that are not filled yet, by buffer.
    unfilled: BTreeMap<usize, Pointee>,
    bytes: usize,
}

impl<'a> Builder<'a> {
    fn new(module: &'a Module, facts: &FactSequence, settings: &'a Settings) -> Result<Self> {
        let specialization = specialization::encode(module, &settings.specialization)?;
        let scene = Scene { specialization, ..Scene::default() };
        Ok(Self {
            module,
            settings,
            constants: scene.constants(module),
            scene,
            facts: UniformFacts::new(facts),
            results: Vec::new(),
            addresses: Addresses::find(module),
            has_restrict: module.has_restrict(),
            pointees: FxHashMap::default(),
            pointee_count: 0,
            unfilled: BTreeMap::new(),
            bytes: 0,
        })
    }

    fn variable(&self, id: Id) -> Option<Variable> {
        self.module.def_as(id, Op::Variable)?;
        let (class, pointee) = self.module.pointer_of(id)?;
        Some(Variable { id, class, pointee })
    }

    /// The global variables. Those of this entry point come first, so that they win a shared slot.
    fn variables(&self, entry_point: &EntryPoint) -> Vec<Variable> {
        let module = self.module;
        let ids = module.section(Section::Globals).map(|inst| module.id(inst));
        let mut variables: Vec<_> = ids.filter_map(|id| self.variable(id)).collect();
        let interface = module.interface(entry_point);
        variables.sort_by_cached_key(|v| (!interface.contains(&v.id), !self.is_used(v.id)));
        variables
    }

    fn is_used(&self, id: Id) -> bool {
        self.module.uses(id).any(|used| self.module.block_of(used.inst).is_some())
    }

    /// Accounts for one more resource, before its memory is taken.
    fn reserve(&mut self, bytes: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(bytes);
        ensure!(self.bytes <= MAX_BYTES, "its resources need over {} MiB", MAX_BYTES >> 20);
        let count = self.scene.buffers.len() + self.scene.images.len();
        ensure!(count < MAX_RESOURCES, "it needs over {MAX_RESOURCES} buffers and images");
        Ok(())
    }

    fn add_result(&mut self, resource: Resource, name: String, layout: Layout) {
        self.scene.results.push(resource);
        self.results.push((name, layout));
    }
}
