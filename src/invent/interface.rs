//! A program's global variables, and what its code can do with them.

use std::rc::Rc;

use spirv::BuiltIn;

use super::draft::{Draft, Value};
use super::palette::Palette;
use super::prelude::*;
use super::stages::Stage;
use super::workshop::Workshop;
use crate::scene::Settings;

/// The scene gives a runtime array at least this many elements.
const RUNTIME_WORDS: u32 = 256;
/// Vulkan promises four colour attachments.
pub(super) const OUTPUTS: u32 = 4;
/// The rows of the buffer that hold the scene's hashes for good, and then those that are variables.
pub(super) const INPUT_ROWS: u32 = 2;
pub(super) const FIRST_RESULT_ROW: u32 = INPUT_ROWS + 2;
/// A stage that is never run takes itself to have so many invocations.
pub(super) const NOMINAL_INVOCATIONS: u32 = 8;

/// Writes code that gives a value which a compiler cannot know.
pub(super) type Source = Rc<dyn Fn(&mut Draft) -> Option<Value>>;
/// Writes a statement.
pub(super) type Effect = Rc<dyn Fn(&mut Draft) -> Option<()>>;

pub(crate) struct Interface {
    pub(super) stage: &'static Stage,
    /// The block `{ ivec4; vec4; uvec4; }`, in each of whose members the first lane is zero.
    pub(super) uniforms: Id,
    /// The built-in that tells invocations apart.
    pub(super) position: Id,
    pub(super) results: Results,
    /// The next result, and the number of them.
    pub(super) next: u32,
    pub(super) end: u32,
    /// An entry point begins with each of these once. Any later code may have sources and effects too.
    pub(super) openings: Vec<Effect>,
    pub(super) sources: Vec<Source>,
    pub(super) effects: Vec<Effect>,
    /// A task shader ends by handing this on.
    pub(super) payload: Option<Id>,
}

#[derive(Clone, Copy)]
pub(super) enum Results {
    Rows(Rows),
    /// Each has four words.
    Outputs([Id; OUTPUTS as usize]),
}

/// A buffer with rows of a word for each invocation.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    /// Two variables for one buffer, or one twice.
    pub buffers: [Id; 2],
    pub invocations: u32,
    pub workgroup_size: u32,
    /// A workgroup array that has an element for each invocation.
    pub shared: Option<Id>,
}

/// A program before its code is written. Its stage and its features add to this.
pub(super) struct Outline<'a> {
    pub shop: &'a mut Workshop,
    pub palette: &'a mut Palette,
    pub interface: Interface,
    /// Whether all its results must be exact.
    pub is_exact: bool,
    pub entry_points: u32,
    next_binding: u32,
    /// The next location of an input, and of an output.
    pub locations: [u32; 2],
}

impl<'a> Outline<'a> {
    /// Leaves room for the results of `size` instructions.
    pub(super) fn new(
        shop: &'a mut Workshop,
        palette: &'a mut Palette,
        (stage, is_exact): (&'static Stage, bool),
        size: u32,
    ) -> Option<Self> {
        let uniforms = uniforms(&mut shop.code);
        let (position, numeric) = stage.position;
        let position = built_in(&mut shop.code, StorageClass::Input, position, numeric);
        let (results, next, end) = match stage.model {
            ExecutionModel::Vertex | ExecutionModel::Fragment => {
                (Results::Outputs(outputs(&mut shop.code)), 0, size.max(4 * OUTPUTS))
            }
            model => {
                let (rows, end) = rows(shop, palette, model, size)?;
                (Results::Rows(rows), FIRST_RESULT_ROW, end)
            }
        };
        let locations = [0, if matches!(results, Results::Outputs(_)) { OUTPUTS } else { 0 }];
        let (openings, sources, effects, payload) = Default::default();
        let interface = Interface {
            stage,
            uniforms,
            position,
            results,
            next,
            end,
            openings,
            sources,
            effects,
            payload,
        };
        Some(Self {
            shop,
            palette,
            interface,
            is_exact,
            entry_points: 1,
            next_binding: 2,
            locations,
        })
    }

    pub(super) fn opening(&mut self, effect: impl Fn(&mut Draft) -> Option<()> + 'static) {
        self.interface.openings.push(Rc::new(effect));
    }

    pub(super) fn source(&mut self, source: impl Fn(&mut Draft) -> Option<Value> + 'static) {
        self.interface.sources.push(Rc::new(source));
    }

    pub(super) fn effect(&mut self, effect: impl Fn(&mut Draft) -> Option<()> + 'static) {
        self.interface.effects.push(Rc::new(effect));
    }

    pub(super) fn chance(&mut self, percent: u32) -> bool {
        self.shop.random.chance(percent)
    }

    /// Only a stage with rows may write to resources. Vertices and fragments can run more than once.
    pub(super) fn rows(&self) -> Option<Rows> {
        self.interface.rows()
    }

    /// A variable with a descriptor of its own.
    pub(super) fn resource(&mut self, class: StorageClass, ty: Id) -> Id {
        let variable = self.shop.code.variable(class, ty, None);
        self.bind(variable);
        variable
    }

    pub(super) fn bind(&mut self, variable: Id) {
        let set = if self.chance(70) { 0 } else { self.shop.random.range(1..=3) };
        self.shop.code.decorate(variable, Decoration::DescriptorSet, &[set]);
        self.shop.code.decorate(variable, Decoration::Binding, &[self.next_binding]);
        self.next_binding += 1;
    }
}

impl Interface {
    pub(super) fn rows(&self) -> Option<Rows> {
        if let Results::Rows(rows) = self.results { Some(rows) } else { None }
    }
}

fn outputs(code: &mut Builder) -> [Id; OUTPUTS as usize] {
    let words = code.numeric_type(Numeric::UINT.with_lanes(4));
    std::array::from_fn(|location| {
        let output = code.variable(StorageClass::Output, words, None);
        code.decorate(output, Decoration::Location, &[location as u32]);
        output
    })
}

/// The buffer, and the number of its rows.
fn rows(
    shop: &mut Workshop,
    palette: &Palette,
    model: ExecutionModel,
    size: u32,
) -> Option<(Rows, u32)> {
    let is_compute = model == ExecutionModel::GLCompute;
    let shares_memory = is_compute && shop.tries(Habit::WorkgroupMemory, 50);
    let workgroup_size = shop.random.pick(if shares_memory { &[2, 3, 4] } else { &[1, 1, 2] })?;
    let invocations = if is_compute {
        workgroup_size * Settings::default().workgroups[0]
    } else {
        NOMINAL_INVOCATIONS
    };
    let end = (FIRST_RESULT_ROW + size / 3).max(RUNTIME_WORDS / invocations);
    let mut buffers = [buffer(&mut shop.code, end * invocations); 2];
    if shop.tries(Habit::Aliasing, 30) {
        let (class, block) = shop.module().pointer_of(buffers[0])?;
        buffers[1] = bound_variable(&mut shop.code, class, block, [0, 1]);
        buffers.iter().for_each(|&buffer| shop.code.decorate(buffer, Decoration::Aliased, &[]));
    }
    let mut shared = None;
    if shares_memory {
        let element = shop.random.pick(&palette.types)?;
        let array = shop.array_type(element, workgroup_size)?;
        shared = Some(shop.code.variable(StorageClass::Workgroup, array, None));
    }
    Some((Rows { buffers, invocations, workgroup_size, shared }, end))
}

pub(super) fn built_in(
    code: &mut Builder,
    class: StorageClass,
    built_in: BuiltIn,
    numeric: Numeric,
) -> Id {
    let ty = code.numeric_type(numeric);
    let variable = code.variable(class, ty, None);
    code.decorate(variable, Decoration::BuiltIn, &[built_in as u32]);
    variable
}

fn bound_variable(code: &mut Builder, class: StorageClass, ty: Id, [set, binding]: [u32; 2]) -> Id {
    let variable = code.variable(class, ty, None);
    code.decorate(variable, Decoration::DescriptorSet, &[set]);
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
    bound_variable(code, StorageClass::Uniform, block, [0, 0])
}

/// The class of storage buffers in this version, and the decoration of their blocks.
pub(super) fn storage_class(module: &Module) -> (StorageClass, Decoration) {
    if module.version() >= Version::V1_3 {
        (StorageClass::StorageBuffer, Decoration::Block)
    } else {
        (StorageClass::Uniform, Decoration::BufferBlock)
    }
}

/// A storage buffer of at least so many words.
pub(super) fn buffer(code: &mut Builder, words: u32) -> Id {
    let uint = code.numeric_type(Numeric::UINT);
    let array = if words <= RUNTIME_WORDS {
        code.value(Op::TypeRuntimeArray, 0, &[uint])
    } else {
        let length = code.constant(Numeric::UINT, words.into());
        code.value(Op::TypeArray, 0, &[uint, length])
    };
    code.decorate(array, Decoration::ArrayStride, &[4]);
    let block = code.value(Op::TypeStruct, 0, &[array]);
    let (class, decoration) = storage_class(code.module());
    code.decorate(block, decoration, &[]);
    code.decorate_member(block, 0, Decoration::Offset, &[0]);
    bound_variable(code, class, block, [0, 1])
}
