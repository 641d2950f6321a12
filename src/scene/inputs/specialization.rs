//! The values of specialization constants, which may size arrays and workgroups.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use crate::ir::{Decoration, Id, Inst, Module, Op, Section};
use crate::scene::number::{Class, Number};

/// The SpecIds of a module, each with its constant.
pub(super) fn declared(module: &Module) -> Vec<(u32, Id)> {
    let ids = module.section(Section::Globals).map(|inst| module.id(inst));
    ids.filter_map(|id| Some((module.decoration_value(id, Decoration::SpecId)?, id))).collect()
}

pub(super) struct Constants<'a> {
    module: &'a Module,
    /// By SpecId.
    chosen: BTreeMap<u32, (Number, u64)>,
    /// The lanes of each scalar or vector constant that we can evaluate.
    values: FxHashMap<Id, Vec<u64>>,
}

impl<'a> Constants<'a> {
    pub fn new(module: &'a Module, settings: &[(u32, String)]) -> Result<Self> {
        let mut constants = Self { module, chosen: BTreeMap::new(), values: FxHashMap::default() };
        let declared = declared(module);
        for (spec_id, text) in settings {
            let found = declared.iter().find(|(found, _)| found == spec_id);
            let numeric = found.and_then(|&(_, id)| module.numeric_of(id));
            let numeric =
                numeric.with_context(|| format!("it has no specialization constant {spec_id}"))?;
            let value = parse(Number::of(numeric), text).with_context(|| {
                format!("{text:?} does not fit the type of specialization constant {spec_id}")
            })?;
            constants.chosen.insert(*spec_id, value);
        }
        // Operands come before their users, so one pass is enough.
        for inst in module.section(Section::Globals) {
            if let Some(lanes) = constants.evaluate(inst) {
                constants.values.insert(module.id(inst), lanes);
            }
        }
        Ok(constants)
    }

    /// The chosen values as Vulkan takes them.
    pub fn encoded(&self) -> BTreeMap<u32, Vec<u8>> {
        let encode = |&(number, bits): &(Number, u64)| bits.to_le_bytes()[..number.size].to_vec();
        self.chosen.iter().map(|(&spec_id, value)| (spec_id, encode(value))).collect()
    }

    /// The value of a constant that is a length or a size.
    pub fn count(&self, id: Id) -> Result<u32> {
        let value = self.values.get(&id).and_then(|lanes| u32::try_from(*lanes.first()?).ok());
        value.with_context(|| format!("the size that %{id} gives cannot be worked out"))
    }

    fn evaluate(&self, inst: Inst) -> Option<Vec<u64>> {
        let module = self.module;
        let (id, args) = (module.id(inst), module.args(inst));
        let numeric = module.numeric(module.ty(inst)).filter(|numeric| numeric.lanes <= 4)?;
        let spec_id = module.decoration_value(id, Decoration::SpecId);
        if let Some(&(_, bits)) = spec_id.and_then(|spec_id| self.chosen.get(&spec_id)) {
            return Some(vec![bits]);
        }
        let lanes = match (module.op(inst), args) {
            (Op::SpecConstantTrue, _) => vec![1],
            (Op::SpecConstantFalse, _) => vec![0],
            (Op::SpecConstant, &[low]) => vec![low.into()],
            (Op::SpecConstant, &[low, high]) => vec![u64::from(high) << 32 | u64::from(low)],
            (Op::SpecConstantComposite, _) => {
                args.iter().map(|&lane| self.lane(lane, 0)).collect::<Option<_>>()?
            }
            (Op::SpecConstantOp, [op, operands @ ..]) => {
                let op = Op::from_u32(*op)?;
                let lanes = 0..numeric.lanes as usize;
                lanes.map(|lane| self.operate(op, operands, lane)).collect::<Option<_>>()?
            }
            _ => module.constant_lanes(id)?.to_vec(),
        };
        Some(lanes.into_iter().map(|bits| bits & numeric.mask()).collect())
    }

    fn lane(&self, id: Id, lane: usize) -> Option<u64> {
        self.values.get(&id)?.get(lane).copied()
    }

    fn operate(&self, op: Op, operands: &[u32], lane: usize) -> Option<u64> {
        let unsigned = |index: usize| self.lane(*operands.get(index)?, lane);
        let signed = |index: usize| {
            Some(self.module.numeric_of(*operands.get(index)?)?.sign_extend(unsigned(index)?))
        };
        let shift = || u32::try_from(unsigned(1)?).ok();
        Some(match (op, operands) {
            (Op::CompositeExtract, &[vector, index]) => self.lane(vector, index as usize)?,
            (Op::VectorShuffle, [a, b, picks @ ..]) => {
                let mut both = self.values.get(a)?.iter().chain(self.values.get(b)?);
                *both.nth(*picks.get(lane)? as usize)?
            }
            (Op::Select, _) => unsigned(if unsigned(0)? != 0 { 1 } else { 2 })?,
            (Op::UConvert, _) => unsigned(0)?,
            (Op::SConvert, _) => signed(0)? as u64,
            (Op::SNegate, _) => unsigned(0)?.wrapping_neg(),
            (Op::Not | Op::LogicalNot, _) => !unsigned(0)?,
            (Op::IAdd, _) => unsigned(0)?.wrapping_add(unsigned(1)?),
            (Op::ISub, _) => unsigned(0)?.wrapping_sub(unsigned(1)?),
            (Op::IMul, _) => unsigned(0)?.wrapping_mul(unsigned(1)?),
            (Op::UDiv, _) => unsigned(0)?.checked_div(unsigned(1)?)?,
            (Op::SDiv, _) => signed(0)?.checked_div(signed(1)?)? as u64,
            (Op::UMod, _) => unsigned(0)?.checked_rem(unsigned(1)?)?,
            // They differ only for negative operands, which Vulkan leaves undefined.
            (Op::SRem | Op::SMod, _) => signed(0)?.checked_rem(signed(1)?)? as u64,
            (Op::ShiftLeftLogical, _) => unsigned(0)?.checked_shl(shift()?)?,
            (Op::ShiftRightLogical, _) => unsigned(0)?.checked_shr(shift()?)?,
            (Op::ShiftRightArithmetic, _) => signed(0)?.checked_shr(shift()?)? as u64,
            (Op::BitwiseAnd | Op::LogicalAnd, _) => unsigned(0)? & unsigned(1)?,
            (Op::BitwiseOr | Op::LogicalOr, _) => unsigned(0)? | unsigned(1)?,
            (Op::BitwiseXor, _) => unsigned(0)? ^ unsigned(1)?,
            (Op::IEqual | Op::LogicalEqual, _) => (unsigned(0)? == unsigned(1)?).into(),
            (Op::INotEqual | Op::LogicalNotEqual, _) => (unsigned(0)? != unsigned(1)?).into(),
            (Op::ULessThan, _) => (unsigned(0)? < unsigned(1)?).into(),
            (Op::ULessThanEqual, _) => (unsigned(0)? <= unsigned(1)?).into(),
            (Op::UGreaterThan, _) => (unsigned(0)? > unsigned(1)?).into(),
            (Op::UGreaterThanEqual, _) => (unsigned(0)? >= unsigned(1)?).into(),
            (Op::SLessThan, _) => (signed(0)? < signed(1)?).into(),
            (Op::SLessThanEqual, _) => (signed(0)? <= signed(1)?).into(),
            (Op::SGreaterThan, _) => (signed(0)? > signed(1)?).into(),
            (Op::SGreaterThanEqual, _) => (signed(0)? >= signed(1)?).into(),
            _ => return None,
        })
    }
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
