//! Whole programs, and computations for other shaders.

use spirv::{BuiltIn, ExecutionMode, FunctionControl, GlslStd450Op};

use super::draft::{Role, invent_function};
use super::features::{Audience, FEATURES, Feature};
use super::interface::{Outline, buffer, built_in};
use super::palette::{Palette, Surroundings};
use super::prelude::*;
use super::repair::repair;
use super::stages::{STAGES, Stage};
use super::swarm::Swarm;
use super::workshop::Workshop;
use crate::random::Random;
use crate::scene::{Inputs, Output, Place};
use crate::semantics::Operation;
use crate::semantics::features::{Features, features_of};
use crate::semantics::named_features::{self, BEFORE_LEGALIZATION, stage_name, version_name};

const WIDTHS: [Capability; 5] = [
    Capability::Int8,
    Capability::Int16,
    Capability::Int64,
    Capability::Float16,
    Capability::Float64,
];

/// Wrong code lives where several of these meet, so three programs in four have each.
const EDGES: [Habit; 5] =
    [Habit::ExtremeNumbers, Habit::OtherWidths, Habit::MixedSigns, Habit::Vectors, Habit::Hints];
/// Of the programs without features, so many in 100 are fragment shaders, and the rest compute shaders.
const FRAGMENT_PERCENT: u32 = 8;
/// Each source of a feature takes about as much room in the results as so many instructions do.
const SIZE_OF_A_FEATURE: u32 = 30;

/// What the programs to be drawn have in common.
pub(crate) struct Recipe<'a> {
    pub version: Option<Version>,
    pub stage: Option<&'static Stage>,
    /// About how many instructions compute something. Storing the results takes as many again.
    pub size: u32,
    /// Those that it may use for arithmetic: of the widths, GroupNonUniform and DotProduct.
    pub capabilities: &'a [Capability],
    /// Whether its stage and its features may bring in others.
    pub takes_other_capabilities: bool,
    /// Whether it draws features, and a stage of any kind.
    pub is_wide: bool,
    /// Whether it may draw those that are not exact, or that not every tool takes.
    pub takes_all_features: bool,
    pub required: &'a [&'static Feature],
    /// A draft with one of these is dropped.
    pub lacking: &'a Features,
    /// It does without these where there is another way.
    pub avoided: &'a [Operation],
    pub avoided_habits: &'a [Habit],
}

pub(crate) struct Program {
    pub module: Module,
    /// Whether it is defined, and all its results are exact.
    pub is_exact: bool,
    pub features: Features,
    /// If they are exact: its standard inputs, and its results on them.
    pub results: Option<(Inputs, Output)>,
}

struct Plan {
    stage: &'static Stage,
    features: Vec<&'static Feature>,
    version: Version,
}

impl Recipe<'_> {
    fn versions(&self) -> impl Iterator<Item = Version> {
        let all = (0..=Version::V1_6.minor()).map(Version::with_minor);
        all.filter(|&it| {
            self.version.is_none_or(|only| it == only) && !self.lacking.contains(version_name(it))
        })
    }

    fn has_version_for(&self, least: Version) -> bool {
        self.versions().any(|version| version >= least)
    }

    fn draw_stage(&self, random: &mut Random) -> Option<&'static Stage> {
        let fits = |stage: &&Stage| {
            self.has_version_for(stage.version)
                && !self.lacking.contains(stage_name(stage.model))
                && self.required.iter().all(|feature| (feature.suits)(stage))
        };
        if let Some(stage) = self.stage {
            return Some(stage).filter(fits);
        }
        let usual = &STAGES[usize::from(random.chance(FRAGMENT_PERCENT))];
        if !self.is_wide && fits(&usual) {
            return Some(usual);
        }
        let allowed = STAGES.iter().filter(|stage| stage.runs() || self.takes_all_features);
        random.pick_from(allowed.filter(fits).flat_map(|it| std::iter::repeat_n(it, it.weight)))
    }

    fn draw_plan(&self, random: &mut Random) -> Option<Plan> {
        let stage = self.draw_stage(random)?;
        let is_drawn = |feature: &&Feature| {
            let is_plain = feature.is_exact && feature.audience == Audience::All;
            self.required.iter().any(|required| required.name == feature.name)
                || self.is_wide
                    && (is_plain || self.takes_all_features)
                    && (feature.suits)(stage)
                    && self.has_version_for(feature.version)
                    && !self.lacking.contains(feature.name)
                    && random.chance(feature.percent)
                    && random.below(feature.growth as usize) == 0
        };
        let mut features = Vec::from_iter(FEATURES.iter().filter(is_drawn));
        if features.iter().any(|feature| feature.name == BEFORE_LEGALIZATION) {
            features.retain(|feature| feature.is_in_hlsl);
        }
        let least = features.iter().map(|it| it.version).fold(stage.version, Version::max);
        let version = random.pick_from(self.versions().filter(|&version| version >= least))?;
        Some(Plan { stage, features, version })
    }

    fn takes(&self, module: &Module) -> bool {
        let is_offered = |inst| {
            let capability = Capability::from_u32(module.arg(inst, 0));
            let is_optional = capability.is_some_and(|it| WIDTHS.contains(&it));
            capability.is_some_and(|it| self.capabilities.contains(&it))
                || !is_optional && self.takes_other_capabilities
                || capability.is_some_and(is_for_arithmetic)
        };
        module.preamble_insts(Op::Capability).all(is_offered)
    }
}

/// [`workshop`] declares these only where the recipe allows it.
fn is_for_arithmetic(capability: Capability) -> bool {
    use Capability::*;
    matches!(capability, Shader | DerivativeControl | DotProductInputAll)
        || matches!(capability, GroupNonUniformVote | GroupNonUniformArithmetic)
        || capability == GroupNonUniformBallot
}

/// `None` if these draws give nothing that suits the recipe, or nothing that can be repaired.
pub(crate) fn program(mut random: Random, recipe: &Recipe) -> Option<Program> {
    let Plan { stage, features, version } = recipe.draw_plan(&mut random)?;
    let is_exact = stage.runs() && features.iter().all(|feature| feature.is_exact);
    // A fragment shader runs for every pixel, and has few results.
    let share = if stage.model == ExecutionModel::Fragment { 3 } else { 1 };
    let size = recipe.size.div_ceil(share) * features.iter().map(|it| it.growth).product::<u32>();
    let room = size + SIZE_OF_A_FEATURE * features.len() as u32;

    let mut shop = workshop(random, version, stage, recipe);
    let mut palette = Palette::draw(&mut shop, Surroundings::Closed)?;
    let mut outline = Outline::new(&mut shop, &mut palette, (stage, is_exact), room)?;
    (stage.declare)(&mut outline)?;
    features.iter().try_for_each(|feature| (feature.declare)(&mut outline))?;
    let Outline { interface, entry_points, .. } = outline;
    if let Some(rows) = interface.rows().filter(|_| stage.has_workgroups()) {
        shop.modes.push((ExecutionMode::LocalSize, vec![rows.workgroup_size, 1, 1]));
    }
    palette.surroundings = Surroundings::Program(Box::new(interface));
    write_functions(&mut shop, &mut palette, entry_points, size)?;
    features.iter().try_for_each(|feature| (feature.finish)(&mut shop))?;
    add_entry_points(&mut shop, stage);

    // What cannot be made exact is still repaired as far as it runs.
    require!(recipe.takes(shop.module()));
    // A plan has no named feature that is lacking, but a draft may have anything else.
    if recipe.lacking.iter().any(|name| named_features::all().all(|named| named != name)) {
        require!(recipe.lacking.is_disjoint(&features_of(shop.module())));
    }
    let results = repair(&mut shop, room);
    require!(results.is_some() || !is_exact);
    let module = shop.code.finish();
    let features = features_of(&module);
    require!(recipe.lacking.is_disjoint(&features));
    require!(recipe.required.iter().all(|feature| features.contains(feature.name)));
    Some(Program { module, is_exact, features, results })
}

fn write_functions(
    shop: &mut Workshop,
    palette: &mut Palette,
    entry_points: u32,
    size: u32,
) -> Option<()> {
    let has_calls = shop.swarm.has_op(Op::FunctionCall) || entry_points > 1;
    for _ in 0..if has_calls { shop.random.range(1..=3) } else { 0 } {
        let role = if shop.random.chance(15) { Role::Computation } else { Role::Helper };
        let helper = invent_function(shop, palette, role, size / 4)?;
        palette.callees.push(helper);
    }
    let first_result = palette.interface()?.next;
    for number in 1..=entry_points {
        // Only one entry point runs, so each can have all the results that the helpers have left.
        palette.interface()?.next = first_result;
        let function = invent_function(shop, palette, Role::EntryPoint, size / number)?;
        shop.entry_points.push(shop.module().function_id(function));
    }
    Some(())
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
    let stage = &STAGES[0];
    let mut shop = Workshop::new(like.version(), Random::new(seed));
    add_arithmetic(&mut shop, stage, &capabilities, &avoided);
    let mut palette = Palette::draw(&mut shop, Surroundings::Closed)?;
    let function = invent_function(&mut shop, &mut palette, Role::Computation, size)?;
    let function = shop.module().function_id(function);

    let code = &mut shop.code;
    let (void, uint, zero) =
        (code.void_type(), code.numeric_type(Numeric::UINT), code.constant(Numeric::UINT, 0));
    let buffer = buffer(code, 2);
    let position =
        built_in(code, StorageClass::Input, BuiltIn::GlobalInvocationId, stage.position.1);
    let pointer = code.pointer_type(code.module().pointer_of(buffer)?.0, uint);
    let (main, _) = code.begin_function(void, &[], FunctionControl::NONE);
    let (value, position) = (code.value(Op::FunctionCall, uint, &[function]), code.load(position));
    let index = code.extract(position, 0);
    let word = code.value(Op::AccessChain, pointer, &[buffer, zero, index]);
    code.emit(Op::Store, &[word, value]);
    code.emit(Op::Return, &[]);
    shop.entry_points.push(main);
    shop.modes.push((ExecutionMode::LocalSize, vec![1; 3]));
    add_entry_points(&mut shop, stage);
    let value = repair(&mut shop, size)?.1.bits(Place { result: 0, index: 0 }) as u32;
    Some(Computed { module: shop.code.finish(), function, value })
}

fn workshop(random: Random, version: Version, stage: &Stage, recipe: &Recipe) -> Workshop {
    let mut shop = Workshop::new(version, random);
    shop.enable(&[stage.capability]);
    add_arithmetic(&mut shop, stage, recipe.capabilities, recipe.avoided);
    recipe.avoided_habits.iter().for_each(|&habit| shop.swarm.remove(habit));
    shop
}

/// Settles the swarm, and declares the capabilities that it calls for.
fn add_arithmetic(
    shop: &mut Workshop,
    stage: &Stage,
    offered: &[Capability],
    avoided: &[Operation],
) {
    use Capability::*;
    for habit in EDGES {
        if shop.random.coin() {
            shop.swarm.add(habit);
        }
    }
    avoided.iter().for_each(|&operation| shop.swarm.avoid(operation));
    let (swarm, version): (Swarm, _) = (shop.swarm, shop.module().version());
    if swarm.has(Habit::OtherWidths) {
        shop.enable(&Vec::from_iter(WIDTHS.into_iter().filter(|width| offered.contains(width))));
    }
    if stage.model == ExecutionModel::Fragment && swarm.has(Habit::Derivatives) {
        shop.enable(&[DerivativeControl]);
    }
    if stage.model == ExecutionModel::GLCompute
        && offered.contains(&GroupNonUniform)
        && version >= Version::V1_3
        && shop.tries(Habit::Subgroups, 30)
    {
        shop.enable(&[GroupNonUniformVote, GroupNonUniformArithmetic, GroupNonUniformBallot]);
    }
    if offered.contains(&DotProduct) && version >= Version::V1_6 && swarm.has_op(Op::SDot) {
        shop.enable(&[DotProduct, DotProductInputAll]);
    }
}

fn add_entry_points(shop: &mut Workshop, stage: &Stage) {
    let Workshop { code, entry_points, modes, .. } = shop;
    let module = code.module();
    let variables =
        module.section(Section::Globals).filter(|&inst| opcodes::is_variable(module.op(inst)));
    let variables = Vec::from_iter(variables.map(|inst| module.id(inst)));
    for (&function, name) in entry_points.iter().zip(["main", "other"]) {
        let entry_point = code.entry_point(stage.model, function, name);
        variables.iter().for_each(|&variable| code.add_to_interface(entry_point, variable));
        let own = modes.iter().map(|(mode, literals)| (*mode, &literals[..]));
        for (mode, literals) in stage.modes.iter().copied().chain(own) {
            code.execution_mode(function, mode, literals);
        }
    }
}
