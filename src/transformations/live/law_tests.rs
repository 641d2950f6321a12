use super::super::formula::Node;
use super::*;
use crate::random::Random;
use crate::semantics::{Computation, Danger, Lanes, Operand, Operation, Value};

/// The most lanes that one computation takes.
const LANES: usize = 16;

/// The value of a law for one `x` and each of `ys`. Every operation on the way must be defined.
fn evaluate(law: &Law, formula: &Formula, x: u64, ys: &[u64; LANES]) -> Lanes {
    let numeric = formula.number.with_lanes(LANES as u32);
    let mut values: Vec<Lanes> = Vec::new();
    for node in &formula.nodes {
        let lanes = match node {
            Node::X => Lanes::from_elem(Value::exact(x), LANES),
            Node::Y => ys.iter().map(|&y| Value::exact(y)).collect(),
            Node::Constant(bits) => Lanes::from_elem(Value::exact(*bits), LANES),
            Node::Apply(Operation::Core(crate::ir::Op::Select), positions) => {
                let [condition, a, b] = [0, 1, 2].map(|at| &values[usize::from(positions[at])]);
                (0..LANES).map(|at| if condition[at].bits == 1 { a[at] } else { b[at] }).collect()
            }
            Node::Apply(operation, positions) => {
                let operand = |&at: &u8| Operand { numeric, lanes: &values[usize::from(at)] };
                let operands: Vec<Operand> = positions.iter().map(operand).collect();
                let (lanes, danger) = Computation::new(*operation, numeric, &operands).evaluate();
                let is_defined = danger == Danger::None && lanes.iter().all(|it| it.is_exact());
                assert!(is_defined, "{operation} in {} for x = {x}, y in {ys:?}", law.text);
                lanes
            }
        };
        values.push(lanes);
    }
    values.pop().unwrap()
}

/// Checks all laws on every pair of `values`.
fn check(width: u32, values: &[u64]) {
    let number = Numeric { width, ..Numeric::UINT };
    let (groups, []) = values.as_chunks::<LANES>() else { panic!("a value would be left out") };
    let check_law = |law: &Law, formula: Formula, expected: fn(u64) -> u64| {
        let groups = if formula.reads_y() { groups } else { &groups[..1] };
        for (&x, ys) in values.iter().flat_map(|x| groups.iter().map(move |ys| (x, ys))) {
            let holds = evaluate(law, &formula, x, ys).iter().all(|it| it.bits == expected(x));
            assert!(holds, "{} at {width} bits for x = {x}, y in {ys:?}", law.text);
        }
    };
    for law in IDENTITIES {
        check_law(law, law.formula(number), |x| x);
    }
    for law in TRUTHS {
        check_law(law, law.formula(number), |_| 1);
    }
}

#[test]
fn every_law_holds_for_all_values_of_8_bits() {
    check(8, &Vec::from_iter(0..256));
}

#[test]
fn every_law_holds_at_the_edges_of_wider_types() {
    let mut random = Random::new(0);
    for width in [16, 32, 64] {
        let mask = u64::MAX >> (64 - width);
        let edges = [0, u64::from(width), 1 << (width / 2), 1 << (width - 1)];
        let near =
            edges.into_iter().flat_map(|edge| (-2..2).map(move |by| edge.wrapping_add_signed(by)));
        let values = near.chain((0..32).map(|_| random.bits())).map(|bits| bits & mask);
        check(width, &values.collect::<Vec<_>>());
    }
}

#[test]
fn every_truth_can_be_negated() {
    for law in TRUTHS {
        let mut formula = law.formula(Numeric::UINT);
        formula.negate().unwrap();
        assert!(evaluate(law, &formula, 5, &[9; LANES]).iter().all(|it| it.bits == 0));
    }
}

/// Stored sequences rely on each law as it is. A new law leaves these figures alone.
#[test]
fn no_law_changes() {
    let fingerprint = |laws: &[Law], last| {
        assert!(laws.is_sorted_by(|a, b| a.number < b.number));
        let released = laws.iter().filter(|law| law.number <= last);
        let nodes =
            released.map(|law| format!("{} {:?}", law.number, law.formula(Numeric::UINT).nodes));
        let text: String = nodes.collect();
        text.bytes().fold(0u32, |hash, byte| hash.wrapping_mul(31).wrapping_add(byte.into()))
    };
    assert_eq!([fingerprint(IDENTITIES, 127), fingerprint(TRUTHS, 48)], [2066633021, 2611684080]);
}
