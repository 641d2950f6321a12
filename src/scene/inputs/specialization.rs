//! The values that the user gives to specialization constants.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::ir::{Decoration, Id, Module, Section};
use crate::scene::number::{Class, Number};

/// The SpecIds of a module, each with its constant.
pub(super) fn declared(module: &Module) -> Vec<(u32, Id)> {
    let ids = module.section(Section::Globals).map(|inst| module.id(inst));
    ids.filter_map(|id| Some((module.decoration_value(id, Decoration::SpecId)?, id))).collect()
}

/// The chosen values as Vulkan takes them, by SpecId.
pub(super) fn encode(
    module: &Module,
    settings: &[(u32, String)],
) -> Result<BTreeMap<u32, Vec<u8>>> {
    let declared = declared(module);
    let encode = |(spec_id, text): &(u32, String)| {
        let found = declared.iter().find(|(found, _)| found == spec_id);
        let numeric = found.and_then(|&(_, id)| module.numeric_of(id));
        let numeric =
            numeric.with_context(|| format!("it has no specialization constant {spec_id}"))?;
        let (number, bits) = parse(Number::of(numeric), text).with_context(|| {
            format!("{text:?} does not fit the type of specialization constant {spec_id}")
        })?;
        Ok((*spec_id, bits.to_le_bytes()[..number.size].to_vec()))
    };
    settings.iter().map(encode).collect()
}

/// Reads a value for a number, or else for a boolean, which Vulkan takes as 32 bits.
fn parse(number: Option<Number>, text: &str) -> Option<(Number, u64)> {
    let Some(number) = number else {
        return match text {
            "true" | "1" => Some((Number::UINT, 1)),
            "false" | "0" => Some((Number::UINT, 0)),
            _ => None,
        };
    };
    let fits = |bits: &u64| *bits <= number.mask();
    let bits = match (text.strip_prefix("0x"), number.class) {
        (Some(digits), _) => u64::from_str_radix(digits, 16).ok().filter(fits)?,
        (None, Class::Float) => number.encode(text.parse().ok()?),
        (None, Class::Sint) => {
            let value: i64 = text.parse().ok()?;
            Some(value as u64 & number.mask()).filter(|&bits| number.signed(bits) == value)?
        }
        (None, _) => text.parse().ok().filter(fits)?,
    };
    Some((number, bits))
}
