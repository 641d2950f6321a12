//! The EXPECT commands for one resource. They hold on every correct device.

use std::fmt::Write as _;

use super::resources::{Declared, VALUES_IN_A_LINE, literal};
use super::values::{Rank, Value, bits_of, extremes, rank, sign_bit};
use crate::scene::number::{Class, Number};

/// Amber reads the offset of an EXPECT as a 32-bit float.
const MAX_OFFSET: usize = 1 << 24;
/// The rank of the least normal half. Amber reads all that are below it as zero.
const LEAST_NORMAL_HALF: Rank = 0x400;

/// The range of each number that Amber reads, unless anything may be there.
type Ranges = Vec<Option<[Rank; 2]>>;

#[derive(Default)]
pub(super) struct Expectations {
    pub text: String,
    /// Whether one of them fails on what the driver left.
    pub catch_the_driver: bool,
}

/// What a run of elements is held to.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    Equality,
    Range,
    /// One texel, of which some channels are open.
    PartialRange,
    Nothing,
}

pub(super) fn of(resource: &Declared) -> Expectations {
    let mut expectations = Expectations::default();
    if resource.values.is_empty() {
        return expectations;
    }
    let (number, channels) = (resource.format.number, resource.format.channels);
    let (ranges, found) = (ranges(resource), found(resource));
    let check_of = |element: &[Option<[Rank; 2]>]| {
        // Amber's EQ lets a double be off by millions of steps.
        let is_exact = element.iter().flatten().all(|[low, high]| low == high)
            && (number.class, number.size) != (Class::Float, 8);
        match element.iter().flatten().count() {
            0 => Check::Nothing,
            count if count < channels => Check::PartialRange,
            _ if is_exact => Check::Equality,
            _ => Check::Range,
        }
    };
    let checks = Vec::from_iter(ranges.chunks(channels).map(check_of));
    let mut start = 0;
    for run in checks.chunk_by(|a, b| a == b && *a != Check::PartialRange) {
        for line in run.chunks(VALUES_IN_A_LINE / channels) {
            let lanes = start..start + line.len() * channels;
            let command = format!("EXPECT {} IDX {}", resource.name, start * number.size);
            if start * number.size < MAX_OFFSET {
                expectations.add(
                    &command,
                    line[0],
                    number,
                    &ranges[lanes.clone()],
                    &found[lanes.clone()],
                );
            }
            start = lanes.end;
        }
    }
    expectations
}

impl Expectations {
    fn add(
        &mut self,
        command: &str,
        check: Check,
        number: Number,
        ranges: &[Option<[Rank; 2]>],
        found: &[Rank],
    ) {
        let whole = extremes(number);
        let ends =
            |side: usize| Vec::from_iter(ranges.iter().map(|range| range.unwrap_or(whole)[side]));
        let mut compare = |comparison: &str, ranks: Vec<Rank>| {
            let values = ranks.into_iter().map(|rank| literal(number, bits_of(number, rank)));
            _ = writeln!(self.text, "{command} {comparison} {}", Vec::from_iter(values).join(" "));
        };
        match check {
            Check::Nothing => return,
            Check::Equality => compare("EQ", ends(0)),
            Check::Range | Check::PartialRange => {
                for (side, comparison) in ["GE", "LE"].into_iter().enumerate() {
                    if ends(side).iter().any(|&end| end != whole[side]) {
                        compare(comparison, ends(side));
                    }
                }
            }
        }
        // A NaN passes GE and LE. It can be ruled out only up to the first open channel.
        let pinned = ranges.iter().take_while(|range| range.is_some()).count();
        if number.class == Class::Float && check != Check::Equality && pinned > 0 {
            _ = writeln!(self.text, "{command} NE{}", " nan".repeat(pinned));
        }
        for (lane, (range, found)) in ranges.iter().zip(found).enumerate() {
            let is_seen = lane < pinned || (whole[0]..=whole[1]).contains(found);
            self.catch_the_driver |=
                is_seen && range.is_some_and(|[low, high]| !(low..=high).contains(found));
        }
    }
}

fn as_amber_reads(number: Number, rank: Rank) -> Rank {
    let is_half = (number.class, number.size) == (Class::Float, 2);
    if is_half && rank.abs() < LEAST_NORMAL_HALF { 0 } else { rank }
}

/// What Amber would read after the driver's run.
fn found(resource: &Declared) -> Vec<Rank> {
    let (number, mut bytes) = (resource.format.number, resource.bytes.to_vec());
    for value in &resource.values {
        if let Some(bits) = value.found {
            value.number.store(&mut bytes, value.offset, bits);
        }
    }
    let read = |bytes| as_amber_reads(number, rank(number, number.load(bytes, 0)));
    bytes.chunks_exact(number.size).map(read).collect()
}

fn ranges(resource: &Declared) -> Ranges {
    let number = resource.format.number;
    let mut ranges = vec![None; resource.bytes.len() / number.size];
    let mut known_bytes = vec![None; resource.bytes.len()];
    for value @ &Value { offset, number: own, .. } in &resource.values {
        let Some(range) = value.range else { continue };
        if own == number && offset.is_multiple_of(number.size) {
            ranges[offset / number.size] = Some(range.map(|end| as_amber_reads(number, end)));
        } else if let Some(bits) = value.only_bits() {
            let bytes = known_bytes[offset..offset + own.size].iter_mut();
            bytes.zip(bits.to_le_bytes()).for_each(|(known, byte)| *known = Some(byte));
        } else if own.size >= number.size && offset.is_multiple_of(number.size) {
            ranges[(offset + own.size) / number.size - 1] = Some(leading_bits(own, range, number));
        }
    }
    for (range, bytes) in ranges.iter_mut().zip(known_bytes.chunks(number.size)) {
        if let Some(bytes) = bytes.iter().copied().collect::<Option<Vec<u8>>>() {
            *range = Some([rank(number, number.load(&bytes, 0)); 2]);
        }
    }
    ranges
}

/// The range of a float's leading bits, read as an `integer`. Floats of one sign are in the order
/// of their bits.
fn leading_bits(float: Number, [low, high]: [Rank; 2], integer: Number) -> [Rank; 2] {
    let leading = |bits: u64| rank(integer, bits >> (8 * (float.size - integer.size)));
    let [of_low, of_high] = [low, high].map(|end| leading(bits_of(float, end)));
    if low > 0 || high < 0 {
        return [of_low.min(of_high), of_low.max(of_high)];
    }
    match integer.class {
        Class::Sint => [extremes(integer)[0], of_high],
        _ => [0, leading(sign_bit(float) | bits_of(float, low))],
    }
}
