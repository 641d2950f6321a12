use spirv::GlslStd450Op;

use super::*;
use crate::ir::{Numeric, Op, Scalar};
use crate::random::Random;

fn real(number: f32) -> Real {
    Real::constant(number.into(), Precision::SINGLE)
}

/// Small multiples of a power of two, or any floats of a moderate size.
fn numbers(random: &mut Random) -> Vec<f32> {
    let is_simple = random.coin();
    let number = |_| match is_simple {
        true => (random.range(0..=64) as f32 - 32.0) / 8.0,
        false => f32::from_bits(random.word() & 0x83ff_ffff | 0x3c00_0000),
    };
    (0..6).map(number).collect()
}

#[test]
fn bounds_hold_however_a_compiler_rearranges() {
    let (mut random, mut exact) = (Random::new(1), 0);
    for _ in 0..4000 {
        let mut terms = numbers(&mut random);
        let factor = terms.pop().unwrap();
        let sum = terms.iter().map(|&term| real(term)).reduce(|sum, term| sum + term).unwrap();
        let product = sum * real(factor);
        exact += u32::from(product.is_point());
        random.shuffle(&mut terms);
        let reordered = terms.iter().sum::<f32>() * factor;
        let distributed = terms.iter().map(|term| term * factor).sum();
        let fused = terms.iter().fold(0.0, |sum, term| term.mul_add(factor, sum));
        for found in [reordered, distributed, fused, product.plain as f32] {
            assert!((product.low..=product.high).contains(&found.into()), "{found} {product:?}");
        }
    }
    assert!(exact > 1500, "only {exact} were seen to be exact");
}

#[test]
fn no_operands_make_an_operation_panic() {
    let core = (0..5000).filter_map(Op::from_u32).map(Operation::Core);
    let glsl = (0..100).filter_map(GlslStd450Op::from_u32).map(Operation::Glsl);
    let mut random = Random::new(2);
    let mut numeric = || Numeric {
        scalar: random.pick(&[Scalar::Bool, Scalar::Int { signed: true }, Scalar::Float]).unwrap(),
        width: random.pick(&[0, 8, 16, 32, 32, 64, 64]).unwrap(),
        lanes: random.range(0..=4),
    };
    let mut random = Random::new(3);
    for operation in core.chain(glsl).filter(|operation| operation.is_computed()) {
        for _ in 0..150 {
            let mut lanes = || -> Lanes {
                let count = random.pick(&[0, 1, 1, 2, 3, 4, 9, 16]).unwrap();
                let bits =
                    |_| [0, 1, 32, 1 << 31, 1 << 63, u64::MAX, random.bits()][random.below(7)];
                (0..count).map(bits).map(Value::exact).collect()
            };
            let values = [(); 4].map(|()| lanes());
            let operands = values.each_ref().map(|lanes| Operand { numeric: numeric(), lanes });
            let mut computation =
                Computation::new(operation, numeric(), &operands[..random.below(5)]);
            computation.decorations.no_signed_wrap = random.coin();
            computation.decorations.is_relaxed = random.coin();
            assert!(computation.evaluate().0.len() <= 256, "{operation}");
        }
    }
}

#[test]
fn integer_dot_products_extend_and_saturate() {
    let (byte, word) =
        (Numeric { width: 8, lanes: 2, ..Numeric::UINT }, Numeric { width: 16, ..Numeric::UINT });
    for (op, accumulator, expected) in [
        (Op::SDot, 0, 2 + 3 * 4),
        (Op::UDot, 0, 255 * 254 + 3 * 4),
        (Op::SUDot, 0, -254 + 3 * 4),
        (Op::SDotAccSat, 0x7ffe, 0x7fff),
        (Op::UDotAccSat, 0x7ffe, 0xffff),
        (Op::SUDotAccSat, 0x8001, -0x8000),
    ] {
        let lanes = [[255, 3], [254, 4], [accumulator; 2]].map(|lanes| lanes.map(Value::exact));
        let operands = [(byte, &lanes[0][..]), (byte, &lanes[1]), (word, &lanes[2][..1])];
        let operands = operands.map(|(numeric, lanes)| Operand { numeric, lanes });
        let (result, _) = Computation::new(Operation::Core(op), word, &operands).evaluate();
        assert_eq!(result[..], [Value::exact(expected as u16 as u64)], "{op:?}");
    }
}
