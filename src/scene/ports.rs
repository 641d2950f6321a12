//! Where the scalars of a stage's inputs and outputs are connected.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use spirv::BuiltIn;

use crate::ir::{Decoration, Id, Module, Numeric, Op};
use crate::semantics::Constants;

/// More than the interface of any device can hold.
const MAX_SCALARS: u32 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Port {
    /// `index` counts the built-in's scalars.
    BuiltIn {
        number: u32,
        index: u32,
    },
    Location {
        location: u32,
        component: u32,
    },
}

impl Port {
    pub fn built_in(built_in: BuiltIn, index: u32) -> Self {
        Self::BuiltIn { number: built_in as u32, index }
    }

    /// The name of the built-in or location that it is a part of.
    pub fn group(self) -> String {
        match self {
            Self::BuiltIn { number, .. } => match BuiltIn::from_u32(number) {
                Some(built_in) => format!("{built_in:?}"),
                None => format!("built-in {number}"),
            },
            Self::Location { location, .. } => format!("location {location}"),
        }
    }
}

/// One scalar of an input or output variable.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wire {
    pub port: Port,
    pub numeric: Numeric,
    pub is_flat: bool,
    /// The member that it is in, if the variable is a struct.
    pub member: Option<u32>,
}

/// A wire for each scalar of a value of type `ty`, which `variable` holds, in order.
pub(crate) fn wires(
    module: &Module,
    constants: &Constants,
    variable: Id,
    ty: Id,
) -> Result<Vec<Wire>> {
    let is_small = constants.size(ty).is_some_and(|size| size <= MAX_SCALARS);
    ensure!(is_small, "the type of %{variable} is too large for an input or output");
    let port = Port::Location { location: 0, component: 0 };
    let next = Wire { port, numeric: Numeric::FLOAT, is_flat: false, member: None };
    let mut walk = Walk { module, constants, next, wires: Vec::new() };
    walk.place(variable, None);
    walk.visit(ty, true).with_context(|| format!("%{variable} is no usable input or output"))?;
    Ok(walk.wires)
}

struct Walk<'a> {
    module: &'a Module,
    constants: &'a Constants<'a>,
    next: Wire,
    wires: Vec<Wire>,
}

impl Walk<'_> {
    /// Applies the decorations of a variable or a member.
    fn place(&mut self, id: Id, member: Option<u32>) {
        let decoration = |wanted| self.module.decoration(id, member, wanted);
        let value = |wanted| decoration(wanted).and_then(<[u32]>::first).copied();
        self.next.is_flat |= decoration(Decoration::Flat).is_some();
        if let Some(number) = value(Decoration::BuiltIn) {
            self.next.port = Port::BuiltIn { number, index: 0 };
        } else if let Port::Location { location, component } = &mut self.next.port {
            *location = value(Decoration::Location).unwrap_or(*location);
            *component = value(Decoration::Component).unwrap_or(0);
        }
    }

    fn visit(&mut self, ty: Id, is_outermost: bool) -> Option<()> {
        if let Some(numeric) = self.module.numeric(ty) {
            self.add_vector(numeric);
        } else if self.constants.size(ty)? > 0 {
            let is_flat = self.next.is_flat;
            for index in 0..self.constants.member_count(ty)? {
                if self.module.op_of(ty) == Op::TypeStruct {
                    self.next.is_flat = is_flat;
                    self.next.member = if is_outermost { Some(index) } else { self.next.member };
                    self.place(ty, Some(index));
                }
                self.visit(self.module.element_type(ty, index)?, false)?;
            }
        }
        Some(())
    }

    /// A location has four components of 32 bits, and each vector starts in a new one.
    fn add_vector(&mut self, numeric: Numeric) {
        let step = numeric.width.div_ceil(32);
        for lane in 0..numeric.lanes {
            let port = match self.next.port {
                Port::BuiltIn { number, index } => Port::BuiltIn { number, index: index + lane },
                Port::Location { location, component } => {
                    let at = component.saturating_add(lane * step);
                    Port::Location { location: location.saturating_add(at / 4), component: at % 4 }
                }
            };
            self.wires.push(Wire { port, numeric: numeric.with_lanes(1), ..self.next });
        }
        match &mut self.next.port {
            Port::BuiltIn { index, .. } => *index += numeric.lanes,
            Port::Location { location, .. } => {
                *location = location.saturating_add((numeric.lanes * step).div_ceil(4));
            }
        }
    }
}
