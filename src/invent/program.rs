//! Whole programs, and computations for other shaders, whose results are all exact.

use spirv::{BuiltIn, ExecutionMode, FunctionControl, GlslStd450Op};

use super::draft::{Role, invent_function};
use super::palette::{Palette, Surroundings};
use super::prelude::*;
use super::repair::repair;
use super::results::{Compute, Interface, OUTPUTS, Stage};
use super::swarm::Swarm;
use super::workshop::Workshop;
use crate::random::Random;
use crate::scene::{Place, Settings};
use crate::semantics::Operation;

/// The scene gives a runtime array at least this many elements.
const RUNTIME_WORDS: u32 = 256;
const WIDTHS: [Capability; 5] = [
    Capability::Int8,
    Capability::Int16,
    Capability::Int64,
    Capability::Float16,
    Capability::Float64,
];

/// Wrong code lives where several of these meet, so three programs in four have each.
const EDGES: [Feature; 5] = [
    Feature::ExtremeNumbers,
    Feature::OtherWidths,
    Feature::MixedSigns,
    Feature::Vectors,
    Feature::Hints,
];

/// All that is settled before a program is drawn.
pub(crate) struct Recipe<'a> {
    pub version: Version,
    pub is_fragment: bool,
    /// About how many instructions compute something. Storing the results takes as many again.
    pub size: u32,
    /// Those that it may use: of the widths, GroupNonUniform and DotProduct.
    pub capabilities: &'a [Capability],
    pub avoided: &'a [Operation],
}

/// `None` if this seed gives nothing that can be repaired.
pub(crate) fn program(seed: u32, recipe: &Recipe) -> Option<Module> {
    let mut shop = workshop(seed, recipe);
    let mut palette = Palette::draw(&mut shop, Surroundings::Closed)?;
    let interface = interface(&mut shop, &palette, recipe)?;
    let workgroup_size = match interface.stage {
        Stage::Compute(compute) => Some(compute.workgroup_size),
        Stage::Fragment(_) => None,
    };
    palette.surroundings = Surroundings::Program(Box::new(interface));
    let has_calls = shop.swarm.has_op(Op::FunctionCall);
    for _ in 0..if has_calls { shop.random.range(1..=3) } else { 0 } {
        let role = if shop.random.chance(15) { Role::Computation } else { Role::Helper };
        let helper = invent_function(&mut shop, &mut palette, role, recipe.size / 4)?;
        palette.callees.push(helper);
    }
    let main = invent_function(&mut shop, &mut palette, Role::EntryPoint, recipe.size)?;
    let main = shop.module().function_id(main);
    add_entry_point(&mut shop.code, main, workgroup_size);
    repair(&mut shop, recipe.size)?;
    Some(shop.code.finish())
}

/// A function that computes a number from nothing, in a shader that stores that number.
pub(crate) struct Computed {
    pub module: Module,
    /// It has no parameters, calls nothing, and uses no memory but its own.
    pub function: Id,
    pub value: u32,
}

/// Uses the version, the widths and the extended instructions of `like`.
pub(crate) fn computation(seed: u32, like: &Module, size: u32) -> Option<Computed> {
    let capabilities = Vec::from_iter(WIDTHS.into_iter().filter(|&width| like.has(width)));
    let extended = (1..).map_while(GlslStd450Op::from_u32).map(Operation::Glsl);
    let avoided = Vec::from_iter(extended.filter(|_| like.find_import(ExtSet::Glsl).is_none()));
    let recipe = Recipe {
        version: like.version(),
        is_fragment: false,
        size,
        capabilities: &capabilities,
        avoided: &avoided,
    };
    let mut shop = workshop(seed, &recipe);
    let mut palette = Palette::draw(&mut shop, Surroundings::Closed)?;
    let function = invent_function(&mut shop, &mut palette, Role::Computation, size)?;
    let function = shop.module().function_id(function);

    let code = &mut shop.code;
    let (void, uint, zero) =
        (code.void_type(), code.numeric_type(Numeric::UINT), code.constant(Numeric::UINT, 0));
    let (buffer, position) = (buffer(code, 2), global_invocation_id(code));
    let pointer = code.pointer_type(code.module().pointer_of(buffer)?.0, uint);
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    let (value, position) = (code.value(Op::FunctionCall, uint, &[function]), code.load(position));
    let index = code.extract(position, 0);
    let word = code.value(Op::AccessChain, pointer, &[buffer, zero, index]);
    code.emit(Op::Store, &[word, value]);
    code.emit(Op::Return, &[]);
    add_entry_point(code, main, Some(1));
    let value = repair(&mut shop, size)?.bits(Place { result: 0, index: 0 }) as u32;
    Some(Computed { module: shop.code.finish(), function, value })
}

fn workshop(seed: u32, recipe: &Recipe) -> Workshop {
    let mut random = Random::new(seed);
    let mut swarm = Swarm::new(&mut random);
    for feature in EDGES {
        if random.coin() {
            swarm.add(feature);
        }
    }
    recipe.avoided.iter().for_each(|&operation| swarm.avoid(operation));
    let mut shop = Workshop::new(recipe.version, random, swarm);
    let is_offered = |capability| recipe.capabilities.contains(&capability);
    let mut wanted = Vec::from_iter(
        WIDTHS.into_iter().filter(|&it| is_offered(it) && swarm.has(Feature::OtherWidths)),
    );
    if recipe.is_fragment {
        wanted.extend(swarm.has(Feature::Derivatives).then_some(Capability::DerivativeControl));
    } else if is_offered(Capability::GroupNonUniform)
        && recipe.version >= Version::V1_3
        && shop.tries(Feature::Subgroups, 30)
    {
        wanted.extend([
            Capability::GroupNonUniformVote,
            Capability::GroupNonUniformArithmetic,
            Capability::GroupNonUniformBallot,
        ]);
    }
    if is_offered(Capability::DotProduct)
        && recipe.version >= Version::V1_6
        && swarm.has_op(Op::SDot)
    {
        wanted.extend([Capability::DotProduct, Capability::DotProductInputAll]);
    }
    wanted.into_iter().for_each(|capability| shop.code.capability(capability));
    shop
}

fn interface(shop: &mut Workshop, palette: &Palette, recipe: &Recipe) -> Option<Interface> {
    let uniforms = uniforms(&mut shop.code);
    if recipe.is_fragment {
        let code = &mut shop.code;
        let position = built_in(code, BuiltIn::FragCoord, Numeric::FLOAT.with_lanes(4));
        let words = code.numeric_type(Numeric::UINT.with_lanes(4));
        let outputs = std::array::from_fn(|location| {
            let output = code.variable(StorageClass::Output, words, None);
            code.decorate(output, Decoration::Location, &[location as u32]);
            output
        });
        let end = recipe.size.max(4 * OUTPUTS);
        return Some(Interface {
            uniforms,
            position,
            stage: Stage::Fragment(outputs),
            next: 0,
            end,
        });
    }
    let shares_memory = shop.tries(Feature::WorkgroupMemory, 50);
    let workgroup_size = shop.random.pick(if shares_memory { &[2, 3, 4] } else { &[1, 1, 2] })?;
    let invocations = workgroup_size * Settings::default().workgroups[0];
    let end = (Compute::FIRST_RESULT_ROW + recipe.size / 3).max(RUNTIME_WORDS / invocations);
    let mut buffers = [buffer(&mut shop.code, end * invocations); 2];
    if shop.tries(Feature::Aliasing, 30) {
        let (class, block) = shop.module().pointer_of(buffers[0])?;
        buffers[1] = bound_variable(&mut shop.code, class, block, 1);
        buffers.iter().for_each(|&buffer| shop.code.decorate(buffer, Decoration::Aliased, &[]));
    }
    let element = shop.random.pick(&palette.types).filter(|_| shares_memory);
    let array = element.and_then(|element| shop.array_type(element, workgroup_size));
    let shared = array.map(|array| shop.code.variable(StorageClass::Workgroup, array, None));
    let stage = Stage::Compute(Compute { buffers, invocations, workgroup_size, shared });
    let position = global_invocation_id(&mut shop.code);
    Some(Interface { uniforms, position, stage, next: Compute::FIRST_RESULT_ROW, end })
}

fn built_in(code: &mut Builder, built_in: BuiltIn, numeric: Numeric) -> Id {
    let ty = code.numeric_type(numeric);
    let variable = code.variable(StorageClass::Input, ty, None);
    code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
    variable
}

fn global_invocation_id(code: &mut Builder) -> Id {
    built_in(code, BuiltIn::GlobalInvocationId, Numeric::UINT.with_lanes(3))
}

fn bound_variable(code: &mut Builder, class: StorageClass, block: Id, binding: u32) -> Id {
    let variable = code.variable(class, block, None);
    code.decorate(variable, Decoration::DescriptorSet, &[0]);
    code.decorate(variable, Decoration::Binding, &[binding]);
    variable
}

/// The block that the scene knows from the corpus.
fn uniforms(code: &mut Builder) -> Id {
    let members = [Numeric::INT, Numeric::FLOAT, Numeric::UINT]
        .map(|lane| code.numeric_type(lane.with_lanes(4)));
    let block = code.value(Op::TypeStruct, 0, &members);
    code.decorate(block, Decoration::Block, &[]);
    (0..3)
        .for_each(|member| code.decorate_member(block, member, Decoration::Offset, &[16 * member]));
    bound_variable(code, StorageClass::Uniform, block, 0)
}

/// A storage buffer of at least so many words.
fn buffer(code: &mut Builder, words: u32) -> Id {
    let uint = code.numeric_type(Numeric::UINT);
    let array = if words <= RUNTIME_WORDS {
        code.value(Op::TypeRuntimeArray, 0, &[uint])
    } else {
        let length = code.constant(Numeric::UINT, words.into());
        code.value(Op::TypeArray, 0, &[uint, length])
    };
    code.decorate(array, Decoration::ArrayStride, &[4]);
    let block = code.value(Op::TypeStruct, 0, &[array]);
    let (class, decoration) = match code.module().version() >= Version::V1_3 {
        true => (StorageClass::StorageBuffer, Decoration::Block),
        false => (StorageClass::Uniform, Decoration::BufferBlock),
    };
    code.decorate(block, decoration, &[]);
    code.decorate_member(block, 0, Decoration::Offset, &[0]);
    bound_variable(code, class, block, 1)
}

/// Without a workgroup size, it is a fragment shader.
fn add_entry_point(code: &mut Builder, main: Id, workgroup_size: Option<u32>) {
    let model =
        if workgroup_size.is_some() { ExecutionModel::GLCompute } else { ExecutionModel::Fragment };
    let entry_point = code.entry_point(model, main, "main");
    match workgroup_size {
        Some(size) => code.execution_mode(main, ExecutionMode::LocalSize, &[size, 1, 1]),
        None => code.execution_mode(main, ExecutionMode::OriginUpperLeft, &[]),
    }
    let module = code.module();
    let variables =
        module.section(Section::Globals).filter(|&inst| module.op(inst) == Op::Variable);
    for variable in Vec::from_iter(variables.map(|inst| module.id(inst))) {
        code.add_to_interface(entry_point, variable);
    }
}
