//! What a few invented functions are made of. With few types, their values meet often.

use crate::analysis::Access;
use crate::passes::declare::aggregate_type;
use crate::passes::prelude::*;

pub(super) struct Palette {
    /// Scalars, and the vectors' number of lanes.
    pub scalars: Vec<Numeric>,
    pub lanes: u32,
    pub types: Vec<Id>,
    /// The shader's global variables that dead code may read, and those that it may write.
    pub sources: Vec<Id>,
    pub sinks: Vec<Id>,
    pub callees: Vec<Function>,
    /// The percentage of operands that are constants.
    pub constants: u32,
}

const SCALARS: [Scalar; 3] =
    [Scalar::Int { signed: true }, Scalar::Int { signed: false }, Scalar::Float];
/// How many of the global variables are considered.
const MAX_VARIABLES: usize = 24;

impl Palette {
    /// For functions that a call at `at` leads to.
    pub(super) fn draw(run: &mut Run, at: Inst) -> Option<Self> {
        let mut scalars = vec![Numeric::BOOL];
        for _ in 0..run.random.range(1..=3) {
            let (scalar, width) = (run.random.pick(&SCALARS)?, run.random.pick(&[8, 16, 64])?);
            let is_other =
                run.tries(Feature::OtherWidths, 80) && run.cx.module.supports_width(scalar, width);
            scalars.push(Numeric { scalar, width: if is_other { width } else { 32 }, lanes: 1 });
        }
        let lanes = run.random.range(2..=4);
        let mut types = Vec::new();
        for &scalar in &scalars {
            types.extend(run.numeric_type(scalar));
            if run.random.chance(60) {
                types.extend(run.numeric_type(scalar.with_lanes(lanes)));
            }
        }
        if run.tries(Feature::Matrices, 60) {
            let column = run.numeric_type(Numeric::FLOAT.with_lanes(lanes))?;
            let columns = run.random.range(2..=4);
            types.extend([column, run.matrix_type(column, columns)?]);
        }
        for _ in 0..3 {
            if run.tries(Feature::Aggregates, 70) {
                let aggregate = aggregate_type(run, |run| run.random.pick(&types));
                types.extend(aggregate.filter(|&ty| is_small(&run.cx.module, ty)));
            }
        }

        let (cx, m) = (&run.cx, &run.cx.module);
        let first = run.random.below(run.sites.variables.len().saturating_sub(MAX_VARIABLES));
        let variables = run.sites.variables.iter().copied().skip(first).take(MAX_VARIABLES);
        let (mut sources, mut sinks) = (Vec::new(), Vec::new());
        for variable in variables.filter(|&id| cx.access(id, at) == Access::Established) {
            let Some((class, ty)) = m.pointer_of(variable) else { continue };
            if m.holds(ty, Traits::OPAQUE | Traits::BUILT_IN)
                || m.is_descriptor_array(class, ty)
                || m.has_decoration(variable, Decoration::BuiltIn)
            {
                continue;
            }
            if m.is_readable_class(class) && !memory_has(m, variable, &[Decoration::NonReadable]) {
                sources.push(variable);
            }
            let is_uniform = class == StorageClass::Uniform && !is_in_storage_buffer(m, variable);
            let is_seen = !is_uniform && class != StorageClass::Private;
            if is_seen && m.is_writable_class(class) && cx.is_freely_writable(variable) {
                sinks.push(variable);
            }
        }
        let constants = run.random.range(15..=65);
        Some(Self { scalars, lanes, types, sources, sinks, callees: Vec::new(), constants })
    }
}
