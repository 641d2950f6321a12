//! What a few invented functions are made of. With few types and operations, they meet often.

use super::interface::Interface;
use super::operations::{FAMILIES, Family};
use super::prelude::*;
use crate::semantics::Operation;

pub(crate) struct Palette {
    /// Scalars, and the vectors' number of lanes.
    pub(super) scalars: Vec<Numeric>,
    pub(super) lanes: u32,
    pub(super) types: Vec<Id>,
    pub(super) operations: Vec<(&'static Family, Operation)>,
    /// The percentage of operands that are constants.
    pub(super) constants: u32,
    pub callees: Vec<Function>,
    /// The private variables that the functions share.
    pub(super) globals: Vec<Id>,
    pub(super) surroundings: Surroundings,
}

/// Where values that a compiler cannot know come from, and where results go.
pub(crate) enum Surroundings {
    /// The global variables of a shader that dead code may read, and those that it may write.
    Shader {
        sources: Vec<Id>,
        sinks: Vec<Id>,
    },
    Program(Box<Interface>),
    /// Nothing comes in, and the results are mixed into the one that the function returns.
    Closed,
}

const SCALARS: [Scalar; 3] =
    [Scalar::Int { signed: true }, Scalar::Int { signed: false }, Scalar::Float];

impl Palette {
    pub(super) fn interface(&mut self) -> Option<&mut Interface> {
        if let Surroundings::Program(it) = &mut self.surroundings { Some(it) } else { None }
    }

    pub(crate) fn draw(host: &mut dyn Host, surroundings: Surroundings) -> Option<Self> {
        let scalars = draw_scalars(host)?;
        let lanes = host.random().range(2..=4);
        let mut types = Vec::new();
        for &scalar in &scalars {
            // A boolean says little of a computation, so other results are commoner.
            let copies = if scalar.is_bool() { 1 } else { 2 };
            types.extend(std::iter::repeat_n(host.numeric_type(scalar), copies).flatten());
            if host.tries(Habit::Vectors, 80) {
                types.extend(host.numeric_type(scalar.with_lanes(lanes)));
            }
        }
        if let Some(float) =
            scalars.iter().find(|it| it.is_float()).filter(|_| host.tries(Habit::Matrices, 80))
        {
            let column = host.numeric_type(float.with_lanes(lanes))?;
            let columns = host.random().range(2..=4);
            types.extend([column, host.matrix_type(column, columns)?]);
        }
        for _ in 0..3 {
            if host.tries(Habit::Aggregates, 70) {
                let aggregate = host.aggregate_type(&types);
                types.extend(aggregate.filter(|&ty| is_small(host.module(), ty)));
            }
        }
        let operations = draw_operations(host, &scalars, lanes);
        let constants = host.random().range(15..=75);
        let (callees, globals) = Default::default();
        Some(Self { scalars, lanes, types, operations, constants, callees, globals, surroundings })
    }
}

fn draw_scalars(host: &mut dyn Host) -> Option<Vec<Numeric>> {
    let mut scalars = vec![Numeric::BOOL];
    for _ in 0..host.random().range(1..=3) {
        let (scalar, width) =
            (host.random().pick(&SCALARS)?, host.random().pick(&[8, 16, 64, 64])?);
        let is_other =
            host.tries(Habit::OtherWidths, 60) && host.module().supports_width(scalar, width);
        scalars.push(Numeric { scalar, width: if is_other { width } else { 32 }, lanes: 1 });
    }
    Some(scalars)
}

/// For each scalar, a few of the operations that give it or its vector, the weighty ones likelier.
fn draw_operations(
    host: &mut dyn Host,
    scalars: &[Numeric],
    lanes: u32,
) -> Vec<(&'static Family, Operation)> {
    let swarm = host.swarm();
    let (module, random) = host.module_and_random();
    let mut operations = Vec::new();
    for &scalar in scalars {
        let fits = |family: &&Family| {
            let shapes = [scalar, scalar.with_lanes(lanes)];
            shapes.into_iter().any(family.yields)
                && family.capability.is_none_or(|it| module.has(it))
        };
        let weighted = FAMILIES
            .iter()
            .filter(fits)
            .flat_map(|family| std::iter::repeat_n(family, family.weight));
        let families: Vec<_> = weighted.collect();
        for _ in 0..random.pick(&[2, 3, 5, 8, 16]).unwrap_or_default() {
            let family = random.pick(&families);
            let drawn = family
                .and_then(|family| Some((family, random.pick_from(family.operations.iter())?)));
            operations.extend(drawn.filter(|&(_, operation)| swarm.allows(operation)));
        }
    }
    operations
}
