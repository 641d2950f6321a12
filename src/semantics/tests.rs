use spirv::GlslStd450Op;

use super::*;
use crate::ir::{Numeric, Op, Scalar};
use crate::random::Random;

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

#[test]
fn a_relaxed_operation_is_open_where_sixteen_bits_give_another_result() {
    for (op, arguments, is_exact) in [
        (Op::ShiftRightLogical, &[2, 15][..], true),
        (Op::ShiftRightLogical, &[2, 16], false),
        (Op::BitFieldUExtract, &[2, 8, 8], true),
        (Op::BitFieldUExtract, &[2, 8, 9], false),
        (Op::SDiv, &[30_000, 7], true),
        (Op::SDiv, &[40_000, 7], false),
        (Op::BitReverse, &[0], true),
    ] {
        let values = Vec::from_iter(arguments.iter().map(|&bits| [Value::exact(bits)]));
        let operands =
            Vec::from_iter(values.iter().map(|lanes| Operand { numeric: Numeric::UINT, lanes }));
        let mut computation = Computation::new(Operation::Core(op), Numeric::UINT, &operands);
        computation.decorations.is_relaxed = true;
        assert_eq!(computation.evaluate().0[0].is_exact(), is_exact, "{op:?} of {arguments:?}");
    }
}
