//! Formulas whose value is known, and defined, for all `x` and `y` of any width.
//!
//! Stored sequences name a law by its number and fix the order of its operations, so a law may be
//! added but never changed. `>>` is the logical shift, and `sar` the arithmetic one.

use spirv::GlslStd450Op::*;

use super::formula::{Definition, Formula, Term};
use crate::ir::Op::{BitCount, BitFieldInsert, BitFieldSExtract, BitFieldUExtract, BitReverse};
use crate::ir::{Id, Numeric};

pub(crate) struct Law {
    pub number: u32,
    /// As it is written below.
    pub text: &'static str,
    definition: Definition,
}

impl Law {
    pub(crate) fn formula(&self, number: Numeric) -> Formula {
        Formula::new(number, self.definition)
    }
}

pub(super) fn find(laws: &'static [Law], number: u32) -> Option<&'static Law> {
    laws.iter().find(|law| law.number == number)
}

/// A law in words, for any number.
pub(super) fn text(laws: &'static [Law], number: u32) -> String {
    let words = |law: &Law| law.text.split_whitespace().collect::<Vec<_>>().join(" ");
    find(laws, number).map_or_else(|| format!("law {number}"), |law| format!("`{}`", words(law)))
}

/// The end of a description, if the step names a `y`.
pub(super) fn with_y(y: Id) -> String {
    if y == 0 { String::new() } else { format!(", with y = %{y}") }
}

macro_rules! laws {
    (|$x:ident, $y:ident| $($number:literal => $formula:expr,)*) => {
        &[$(Law {
            number: $number,
            text: stringify!($formula),
            definition: |$x, #[allow(unused_variables)] $y| $formula,
        }),*]
    };
}

/// Three times this is 1, at any width.
const THIRD: i64 = 0xaaaa_aaaa_aaaa_aaab_u64 as i64;

/// Each equals `x`.
pub(crate) const IDENTITIES: &[Law] = laws! { |x, y|
    // An operation under its inverse.
    1 => (x + y) - y,
    2 => (x - y) + y,
    3 => y - (y - x),
    4 => (x ^ y) ^ y,
    5 => !!x,
    6 => -(-x),
    7 => -!x - 1,
    8 => !-x + 1,
    9 => -(y - x) + y,
    10 => x * 3 * THIRD,
    11 => -x * -1,
    12 => x * (y + 1) - x * y,
    // Bits.
    20 => (x & y) | (x & !y),
    21 => (x | y) & (x | !y),
    22 => x | (x & y),
    23 => x & (y | x),
    24 => !(!x | y) ^ (x & y),
    25 => (x & y) + (x | y) - y,
    26 => (x ^ y) + ((x & y) << 1) - y,
    27 => (x | y) - (!x & y),
    28 => (x & (x - 1)) | (x & -x),
    29 => x + x.op(BitCount, &[]) + (!x).op(BitCount, &[]) - x.width(),
    30 => x.op(BitReverse, &[]).op(BitReverse, &[]),
    // Division, by what cannot be 0 or -1.
    40 => x.udiv(1),
    41 => x.sdiv(1),
    42 => { let d = y | 1; x.udiv(d) * d + x.umod(d) },
    43 => { let (n, d) = (x & x.max(), positive(y)); (n.sdiv(d) * d + n.srem(d)) | (x & x.min()) },
    44 => { let (n, d) = (x & x.max(), positive(y)); (n.smod(d) + d * n.sdiv(d)) | (x & x.min()) },
    45 => x.sdiv(2) * 2 + x.slt(0).select(-(x & 1), x & 1),
    46 => (x.udiv(8) << 3) | x.umod(8),
    47 => (x & -2).sdiv(-2) * -2 + (x & 1),
    // Shifts.
    60 => { let s = amount(y); (x >> s << s) | (x & ((x.constant(1) << s) - 1)) },
    61 => { let s = amount(y); (x.sar(s) << s) + (x & !(x.constant(-1) << s)) },
    62 => { let s = amount(y); (x << s >> s) | (x & !(x.constant(-1) >> s)) },
    63 => { let (s, t) = (amount(y), amount(-y)); let r = (x << s) | (x >> t); (r >> s) | (r << t) },
    64 => { let sign = x.sar(x.width() - 1); ((x ^ sign) - sign) * (sign | 1) },
    65 => { let half = x.width() / 2; let mixed = x ^ (x >> half); mixed ^ (mixed >> half) },
    66 => (x << 1 >> 1) | (x >> (x.width() - 1) << (x.width() - 1)),
    // Comparisons.
    80 => x.equals(y).select(y, x),
    81 => x.differs(y).select(x, y),
    82 => { let c = x.slt(y); c.select(x, y) + c.select(y, x) - y },
    83 => x.uge(y).select(x, y) ^ y.ugt(x).select(x, y) ^ y,
    84 => x.sgt(x.min()).select(x, x.min()),
    85 => x.sge(x.max()).select(x.max(), x),
    86 => x.ult(-1).select(x, -1),
    87 => x.ule(0).select(0, x),
    88 => x.sle(y).select(y - (y - x), y + (x - y)),
    // Bit fields.
    100 => x.op(BitFieldUExtract, &[x.constant(0), x.constant(x.width())]),
    101 => x.op(BitFieldSExtract, &[x.constant(0), x.constant(x.width())]),
    102 => y.op(BitFieldInsert, &[x, x.constant(0), x.constant(x.width())]),
    103 => x.op(BitFieldInsert, &[y, amount(y), x.constant(0)]),
    104 => {
        let (at, n) = field(y);
        x.op(BitFieldInsert, &[x.op(BitFieldUExtract, &[at, n]), at, n])
    },
    105 => {
        let (at, n) = field(y);
        let spoilt = x.op(BitFieldInsert, &[y, at, n]);
        spoilt.op(BitFieldInsert, &[x.op(BitFieldSExtract, &[at, n]), at, n])
    },
    // GLSL.std.450.
    120 => x.glsl(UMin, &[y]) + x.glsl(UMax, &[y]) - y,
    121 => x.glsl(SMin, &[y]) ^ y.glsl(SMax, &[x]) ^ y,
    122 => x.glsl(SMin, &[x.glsl(SMax, &[y])]),
    123 => x.glsl(UMax, &[y.glsl(UMin, &[x])]),
    124 => x.glsl(UClamp, &[x & y, x | y]),
    125 => x.glsl(SClamp, &[x.glsl(SMin, &[y]), x.constant(x.max())]),
    126 => y.glsl(SClamp, &[x, x]),
    127 => x.glsl(SAbs, &[]) * x.glsl(SSign, &[]),
};

/// Each is true, and ends in a comparison.
pub(crate) const TRUTHS: &[Law] = laws! { |x, y|
    // What squares and products are, modulo a power of two.
    1 => ((x * (x + 1)) & 1).equals(0),
    2 => ((x * x) & 2).equals(0),
    3 => (x * x).differs(y * y * 7 - 1),
    4 => { let odd = x | 1; ((odd * odd) & 7).equals(1) },
    5 => ((x * x * x - x) & 1).equals(0),
    6 => ((x * x + y * y) & 3).differs(3),
    // Bits and sums.
    20 => (x ^ y).differs(x + y + 1),
    21 => ((x | y) - (x & y)).equals(x ^ y),
    22 => ((x | y) + (x & y)).equals(x + y),
    23 => x.differs(x + (y | 1)),
    24 => (x + x).differs(!(y + y)),
    // Order.
    40 => (x | y).uge(x & y),
    41 => (x & -x).ule(x),
    42 => (x & (x - 1)).ule(x),
    43 => (x >> amount(y)).ule(x),
    44 => { let d = y | 1; x.umod(d).ult(d) },
    45 => x.udiv(y | 1).ule(x),
    46 => (x ^ x.sar(1)).sge(0),
    47 => (x & x.max()).sgt(y | x.min()),
    48 => { let d = positive(y); (x & x.max()).srem(d).slt(d) },
};

/// An odd number that is positive even if it is read as signed.
fn positive(y: Term) -> Term {
    (y & y.max()) | 1
}

/// An amount to shift by.
fn amount(y: Term) -> Term {
    y & (y.width() - 1)
}

/// The offset and the count of a bit field that fits.
fn field(y: Term) -> (Term, Term) {
    let half = y.width() / 2;
    (y & (half - 1), y.constant(half))
}

#[cfg(test)]
#[path = "law_tests.rs"]
mod tests;
