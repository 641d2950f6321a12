//! Random expressions, rearranged as Vulkan allows, must stay within the bounds of their originals.

use std::fmt;

use super::precision::power_of_two;
use super::{Precision, Real, Value};
use crate::random::Random;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Sign {
    Plus,
    Times,
    Over,
    Less,
}
use Sign::*;

#[derive(Clone, Debug, PartialEq)]
enum Expression {
    Number(f64),
    Pair(Box<Self>, Sign, Box<Self>),
}
use Expression::*;

fn pair(a: &Expression, sign: Sign, b: &Expression) -> Expression {
    Pair(a.clone().into(), sign, b.clone().into())
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Number(number) => write!(f, "{number:e}"),
            Pair(a, sign, b) => write!(f, "({a} {} {b})", ["+", "*", "/", "<"][*sign as usize]),
        }
    }
}

/// How a device computes.
#[derive(Clone, Copy, Debug)]
struct Device {
    precision: Precision,
    flushes: bool,
    fuses: bool,
}

impl Device {
    fn round(self, number: f64) -> f64 {
        let rounded = self.precision.round(number);
        let is_denormal = rounded.abs() < power_of_two(self.precision.least_exponent());
        if self.flushes && is_denormal { 0.0 } else { rounded }
    }
}

impl Expression {
    /// Its numbers come from a short list, so that terms cancel and share factors.
    fn draw(random: &mut Random, numbers: &[f64], size: u32) -> Self {
        if size == 1 {
            return Number(
                random.pick(numbers).unwrap() * if random.chance(30) { -1.0 } else { 1.0 },
            );
        }
        let left = random.range(1..=size - 1);
        let [a, b] = [left, size - left].map(|size| Self::draw(random, numbers, size));
        pair(&a, random.pick(&[Plus, Plus, Plus, Times, Times, Times, Over]).unwrap(), &b)
    }

    fn parts(&self) -> Option<(&Self, Sign, &Self)> {
        let Pair(a, sign, b) = self else { return None };
        Some((a, *sign, b))
    }

    /// Each step goes through a `Value`, as in a run.
    fn bounds(&self, precision: Precision) -> Value {
        let (a, sign, b) = match self {
            Number(number) => return Value::exact(precision.encode(*number)),
            Pair(a, sign, b) => (a, sign, b),
        };
        let [a, b] = [a, b].map(|side| Real::new(side.bounds(precision), precision));
        match sign {
            Plus => (a + b).value(),
            Times => (a * b).value(),
            Over => (a / b).value(),
            Less => a.is_less(b),
        }
    }

    fn run(&self, device: Device) -> f64 {
        let (a, sign, b) = match self {
            Number(number) => return device.round(*number),
            Pair(a, sign, b) => (a, sign, b.run(device)),
        };
        device.round(match (sign, a.parts()) {
            (Plus, Some((x, Times, y))) if device.fuses => x.run(device) * y.run(device) + b,
            (Plus, _) => a.run(device) + b,
            (Times, _) => a.run(device) * b,
            (Over, _) => a.run(device) / b,
            (Less, _) => f64::from(a.run(device) < b),
        })
    }

    fn negated(&self) -> Self {
        match self {
            Number(number) => Number(-number),
            Pair(a, Plus, b) => pair(&a.negated(), Plus, &b.negated()),
            Pair(a, sign, b) => pair(&a.negated(), *sign, b),
        }
    }

    /// What one law of exact arithmetic makes of the outermost operation.
    fn rewrites(&self) -> Vec<Self> {
        let Some((left, sign, c)) = self.parts() else { return Vec::new() };
        let mut all = match sign {
            Plus | Times => vec![pair(c, sign, left)],
            Over if *left != Number(1.0) => vec![pair(left, Times, &pair(&Number(1.0), Over, c))],
            Over => Vec::new(),
            Less => vec![pair(&c.negated(), Less, &left.negated())],
        };
        if let (Over, Some((x, Times, y))) = (sign, c.parts()) {
            all.push(pair(&pair(left, Over, x), Over, y));
        }
        let Some((a, inner, b)) = left.parts() else { return all };
        all.extend(match (inner, sign, c.parts()) {
            (Plus, Plus, _) | (Times, Times, _) => Some(pair(a, sign, &pair(b, sign, c))),
            (Plus, Times | Over, _) => Some(pair(&pair(a, sign, c), Plus, &pair(b, sign, c))),
            (Times | Over, Plus, Some((x, other, y))) if other == inner && y == b => {
                Some(pair(&pair(a, Plus, x), inner, b))
            }
            (Times, Over, _) | (Over, Times, _) => Some(pair(&pair(a, sign, c), inner, b)),
            (Over, Over, _) => Some(pair(a, Over, &pair(b, Times, c))),
            (Plus, Less, _) => Some(pair(a, Less, &pair(c, Plus, &b.negated()))),
            _ => None,
        });
        all
    }

    fn rewritten(&self, random: &mut Random) -> Self {
        let Some((a, sign, b)) = self.parts() else { return self.clone() };
        let mut here = self.rewrites();
        match random.below(4) {
            0 => pair(&a.rewritten(random), sign, b),
            1 => pair(a, sign, &b.rewritten(random)),
            _ if here.is_empty() => self.clone(),
            _ => here.swap_remove(random.below(here.len())),
        }
    }
}

/// Simple, ordinary, huge or tiny, and then perhaps with a close neighbour.
fn numbers(random: &mut Random, precision: Precision) -> Vec<f64> {
    let (digits, range) = (precision.digits(), -precision.least_exponent());
    let mut numbers = Vec::new();
    let is_tame = random.coin();
    for _ in 0..3 {
        let significand = match random.below(3) {
            0 => 1.0 + f64::from(random.word()) / power_of_two(32),
            _ => f64::from(random.range(0..=7)) / 4.0,
        };
        let scale = match random.below(if is_tame { 3 } else { 5 }) {
            0 | 1 => 0,
            2 => digits,
            3 => range / 2,
            _ => range,
        };
        let power = (scale - random.range(0..=3) as i32) * if random.coin() { 1 } else { -1 };
        let number = precision.round(significand * power_of_two(power));
        numbers.push(number);
        if random.chance(25) {
            numbers.push(precision.round(number + precision.ulp(number)));
        }
    }
    numbers
}

#[test]
fn bounds_hold_however_a_compiler_rearranges() {
    const CASES: u32 = 30_000;
    let mut random = Random::new(1);
    let (mut exact, mut bounded, mut changed) = (0, 0, 0);
    for _ in 0..CASES {
        let precision = if random.coin() { Precision::HALF } else { Precision::SINGLE };
        let numbers = numbers(&mut random, precision);
        let (size, compares) = (random.range(2..=6), random.chance(25));
        let mut original = Expression::draw(&mut random, &numbers, size);
        if compares {
            original =
                pair(&original, Less, &Expression::draw(&mut random, &numbers, 1 + size % 2));
        }
        let value = original.bounds(precision);
        let allowed = match compares {
            true if !value.is_exact() => continue,
            true => Real::constant(value.bits as f64, precision),
            false => Real::new(value, precision),
        };
        if !allowed.is_bounded() {
            continue;
        }
        *if allowed.is_point() { &mut exact } else { &mut bounded } += 1;
        let mut other = original.clone();
        for _ in 0..12 {
            let device = Device { precision, flushes: random.coin(), fuses: random.coin() };
            let found = other.run(device);
            let Real { low, high, .. } = allowed;
            assert!(
                (low..=high).contains(&found),
                "{original} is from {low:e} to {high:e}, but {other} is {found:e} on {device:?}"
            );
            changed += u32::from(found != allowed.plain);
            other = other.rewritten(&mut random);
        }
    }
    // Bounds that said nothing, or rewrites that changed nothing, would pass as well.
    assert!(exact > CASES / 5 && bounded > CASES / 5, "{exact} exact, {bounded} bounded");
    assert!(changed > CASES / 5, "only {changed} results changed");
}
