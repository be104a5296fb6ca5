//! Checks the scalar semantics against Rust's own arithmetic, and spellings against decoding.

use num_bigint::BigInt;
use num_integer::Integer;

use super::Operator::*;
use super::meaning::Operation;
use super::*;
use crate::ir::{AttrKind, Context, Dialects, FloatKind, Signedness, Type, TypeKind};

fn known(width: u32, value: i64) -> Constant {
    Constant::Bits(Bits::from_i64(width, value))
}

fn result_lane(operator: Operator, lane: Lane) -> Lane {
    if operator.is_comparison() { Lane::Int(1) } else { lane }
}

/// What Rust computes; `None` for undefined behaviour.
fn native(operator: Operator, a: i8, b: i8) -> Option<Constant> {
    let (x, y) = (a as u8, b as u8);
    let value = match operator {
        Add => a.wrapping_add(b),
        Sub => a.wrapping_sub(b),
        Mul => a.wrapping_mul(b),
        DivS => a.checked_div(b)?,
        RemS => a.checked_rem(b)?,
        DivU => x.checked_div(y)? as i8,
        RemU => x.checked_rem(y)? as i8,
        ModS => a.checked_div(b).map(|_| a.mod_floor(&b))?,
        FloorDivS => a.checked_div(b).map(|_| Integer::div_floor(&a, &b))?,
        CeilDivS => a.checked_div(b).map(|_| Integer::div_ceil(&a, &b))?,
        CeilDivU => x.checked_div(y).map(|_| x.div_ceil(y))? as i8,
        And => a & b,
        Or => a | b,
        Xor => a ^ b,
        Shl | ShrS | ShrU if y >= 8 => return Some(Constant::Poison),
        Shl => a << y,
        ShrS => a >> y,
        ShrU => (x >> y) as i8,
        FunnelShl => (u16::from_be_bytes([x, !x]) << (y % 8) >> 8) as i8,
        FunnelShr => (u16::from_be_bytes([x, !x]) >> (y % 8)) as i8,
        MinS => a.min(b),
        MaxS => a.max(b),
        MinU => x.min(y) as i8,
        MaxU => x.max(y) as i8,
        AddSatS => a.saturating_add(b),
        SubSatS => a.saturating_sub(b),
        AddSatU => x.saturating_add(y) as i8,
        SubSatU => x.saturating_sub(y) as i8,
        Abs => a.wrapping_abs(),
        Ctlz => a.leading_zeros() as i8,
        Cttz => a.trailing_zeros() as i8,
        Ctpop => a.count_ones() as i8,
        BitReverse => a.reverse_bits(),
        _ => {
            let truths = [a == b, a != b, a < b, a <= b, x < y, x <= y];
            return Some(known(1, truths[operator as usize - Eq as usize].into()));
        }
    };
    Some(known(8, value.into()))
}

fn byte_pairs() -> impl Iterator<Item = (i8, i8)> {
    let values = [-128, -127, -77, -9, -2, -1, 0, 1, 2, 3, 7, 8, 9, 64, 100, 127];
    values.into_iter().flat_map(move |a| values.map(|b| (a, b)))
}

#[test]
fn integer_operators_fold_and_run_as_in_rust() {
    let byte = Lane::Int(8);
    for &operator in Operator::ALL.iter().filter(|&&op| op <= LeU && op != ByteSwap) {
        for (a, b) in byte_pairs() {
            let values = if operator.arity() == 3 { [a, !a, b] } else { [a, b, 0] };
            let operands = values.map(|value| known(8, value.into()));
            let (to, expected) = (result_lane(operator, byte), native(operator, a, b));
            let folded = fold(operator, byte, to, &operands[..operator.arity()], None);
            assert_eq!(folded, expected, "{operator:?} {a} {b}");
            let word = eval_word(operator, 8, to.width().unwrap(), values.map(|v| v as u64));
            assert_eq!(
                word,
                expected.and_then(|value| value.bits()?.to_u64()),
                "{operator:?} {a} {b}"
            );
        }
    }
}

#[test]
fn flags_give_poison_where_the_exact_result_is_lost() {
    let is_poison = |operator, flags, a: i8, b: i8| {
        let op = Operation { operator, flags, from: Lane::Int(8), to: Lane::Int(8) };
        evaluate(op, &[known(8, a.into()), known(8, b.into())], 64).unwrap().result.poison
    };
    for (a, b) in byte_pairs() {
        let (x, y) = (a as u8, b as u8);
        let scaled = |value: i32| (y < 8).then(|| value << y);
        let cases = [
            (Add, Flags::NSW, a.checked_add(b).is_none()),
            (Add, Flags::NUW, x.checked_add(y).is_none()),
            (Sub, Flags::NSW, a.checked_sub(b).is_none()),
            (Sub, Flags::NUW, x.checked_sub(y).is_none()),
            (Mul, Flags::NSW, a.checked_mul(b).is_none()),
            (Mul, Flags::NUW, x.checked_mul(y).is_none()),
            (Shl, Flags::NSW, scaled(a.into()).is_none_or(|exact| i8::try_from(exact).is_err())),
            (Shl, Flags::NUW, scaled(x.into()).is_none_or(|exact| exact > 255)),
            (ShrU, Flags::EXACT, y >= 8 || x.trailing_zeros() < y.into()),
            (DivU, Flags::EXACT, !x.is_multiple_of(y)),
            (Or, Flags::DISJOINT, a & b != 0),
        ];
        for (operator, flags, expected) in cases {
            assert_eq!(
                is_poison(operator, flags, a, b),
                expected,
                "{operator:?} {flags:?} {a} {b}"
            );
        }
    }
}

#[test]
fn bits_of_any_width_compute_as_integers_do() {
    for width in [1, 63, 64, 65, 127, 128, 129, 300] {
        let wrap = |value: BigInt| Bits::from_bigint(width, &value);
        let numbers = [0, 1, -1, 7, -12345].map(|value| Bits::from_i64(width, value));
        let values = [&numbers[..], &[Bits::min_signed(width), Bits::max_signed(width)]].concat();
        for (a, b) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b))) {
            let (x, y) = (a.to_bigint(true), b.to_bigint(true));
            assert_eq!(
                (a.add(b), a.sub(b), a.mul(b)),
                (wrap(&x + &y), wrap(&x - &y), wrap(&x * &y))
            );
            assert_eq!(
                (a.and(b), a.xor(b), a.ashr(3)),
                (wrap(&x & &y), wrap(&x ^ &y), wrap(&x >> 3))
            );
            assert_eq!((a.slt(b), a.ult(b)), (x < y, a.to_biguint() < b.to_biguint()));
            assert_eq!(a.resize(width + 70, true).to_bigint(true), x);
            assert_eq!(a.reverse(1).leading_zeros(), a.trailing_zeros());
            if !b.is_zero() {
                assert_eq!((a.sdiv(b), a.srem(b)), (wrap(&x / &y), wrap(&x % &y)));
            }
        }
    }
}

#[test]
fn floats_fold_as_the_hardware_computes() {
    let single = Lane::Float(FloatKind::F32);
    let float = |value: f32| Constant::Bits(Bits::from_u64(32, value.to_bits().into()));
    let sizes = [0.0, 1e-45, 0.1, 0.5, 1.0, 2.5, 3.0, 1e9, f32::MAX, f32::INFINITY, f32::NAN];
    let values = [sizes, sizes.map(|size| -size)].concat();
    for (a, b) in values.iter().flat_map(|&a| values.iter().map(move |&b| (a, b))) {
        let run = |operator: Operator, to| {
            fold(operator, single, to, &[float(a), float(b), float(a)][..operator.arity()], None)
                .unwrap()
        };
        let numbers = [
            (FAdd, a + b),
            (FSub, a - b),
            (FMul, a * b),
            (FDiv, a / b),
            (FRem, a % b),
            (Fma, a.mul_add(b, a)),
            (Sqrt, a.sqrt()),
            (CopySign, a.copysign(b)),
            (Floor, a.floor()),
            (Ceil, a.ceil()),
            (Round, a.round()),
            (RoundEven, a.round_ties_even()),
        ];
        for (operator, expected) in numbers {
            let got =
                f32::from_bits(run(operator, single).bits().unwrap().to_u64().unwrap() as u32);
            let same = got.to_bits() == expected.to_bits() || got.is_nan() && expected.is_nan();
            assert!(same, "{operator:?} {a} {b}: {got}");
        }
        let unordered = a.is_nan() || b.is_nan();
        let truths = [
            (FOEq, a == b),
            (FOLt, a < b),
            (FOLe, a <= b),
            (FUNe, a != b),
            (FULt, a < b || unordered),
        ];
        for (operator, expected) in truths {
            assert_eq!(
                run(operator, Lane::Int(1)),
                known(1, expected.into()),
                "{operator:?} {a} {b}"
            );
        }
        let integer = |fits| if fits { known(8, a as i64) } else { Constant::Poison };
        assert_eq!(run(FToS, Lane::Int(8)), integer(a > -129.0 && a < 128.0));
        assert_eq!(run(FToU, Lane::Int(8)), integer(a > -1.0 && a < 256.0));
    }
    assert_eq!(fold(FMinNum, single, single, &[float(0.0), float(-0.0)], None), None);
    assert_eq!(fold(FMinimum, single, single, &[float(0.0), float(-0.0)], None), Some(float(-0.0)));
    assert_eq!(
        fold(FMaxNum, single, single, &[float(f32::NAN), float(2.0)], None),
        Some(float(2.0))
    );
    assert_eq!(fold(FMulAdd, single, single, &[0.1, 10.0, -1.0].map(float), None), None);
    assert_eq!(fold(Exp, single, single, &[float(1.0)], None), None);
}

#[test]
fn an_index_folds_only_if_both_widths_agree() {
    let index = |operator, a, b, bits| {
        let to = result_lane(operator, Lane::Index);
        fold(operator, Lane::Index, to, &[known(64, a), known(64, b)], bits)
    };
    assert_eq!(index(Mul, 1 << 20, 1 << 20, None), Some(known(64, 1 << 40)));
    assert_eq!(index(DivU, 1 << 32, 2, None), None);
    assert_eq!(index(DivU, 1 << 32, 2, Some(64)), Some(known(64, 1 << 31)));
    assert_eq!(index(Shl, 1, 40, None), None);
    assert_eq!(index(LtS, 0, 1 << 31, None), None);
    assert_eq!(index(LtS, 0, 1 << 31, Some(32)), Some(known(1, 0)));
}

#[test]
fn a_division_is_safe_only_if_no_operand_can_trap() {
    let safe = |operator, lane: Lane, a: Option<i64>, b: Option<i64>| {
        let [a, b] =
            [a, b].map(|value| value.map(|value| Bits::from_i64(lane.width().unwrap(), value)));
        is_safe(operator, lane, &[a.as_ref(), b.as_ref()])
    };
    let int = Lane::Int(32);
    assert!(safe(DivS, int, None, Some(7)) && safe(DivU, int, None, Some(-1)));
    assert!(safe(RemS, int, Some(5), Some(-1)) && safe(Shl, int, None, None));
    assert!(!safe(RemS, int, None, Some(-1)) && !safe(DivU, int, Some(1), None));
    assert!(!safe(DivU, Lane::Index, None, Some(1 << 32)));
}

#[test]
fn select_ignores_poison_that_it_does_not_choose() {
    let select = |condition| {
        fold(Select, Lane::Int(1), Lane::Int(8), &[condition, known(8, 3), Constant::Poison], None)
    };
    assert_eq!(select(known(1, 1)), Some(known(8, 3)));
    assert_eq!(select(known(1, 0)), Some(Constant::Poison));
    assert_eq!(select(Constant::Poison), Some(Constant::Poison));
}

fn sample_types(cx: &Context) -> Vec<Type> {
    let signed = cx.intern_type(TypeKind::Int { width: 32, sign: Signedness::Signed });
    let floats = [FloatKind::F32, FloatKind::F64].map(|kind| cx.intern_type(TypeKind::Float(kind)));
    let vector = |element| {
        cx.intern_type(TypeKind::Vector { shape: [4].into(), scalable: [false].into(), element })
    };
    let scalars =
        [Type::I1, cx.int_type(32), cx.int_type(64), signed, Type::INDEX, floats[0], floats[1]];
    [scalars, scalars.map(vector)].concat()
}

#[test]
fn every_spelling_decodes_to_its_operator_and_flags() {
    let cx = &Context::new(Dialects::default());
    let types = sample_types(cx);
    for &operator in Operator::ALL {
        let mut count = 0;
        let pairs = types.iter().flat_map(|&from| types.iter().map(move |&to| (from, to)));
        for (family, (from, to)) in pairs.flat_map(|pair| Family::ALL.map(|family| (family, pair)))
        {
            for (name, properties, operands) in
                spellings(cx, family, operator, Flags::all(), from, to)
            {
                let inputs = (0..3).filter(|&at| operands.contains(&Operand::Input(at)));
                let types: Vec<_> = inputs
                    .map(|at| if at > 0 && operator.is_select() { to } else { from })
                    .collect();
                let decode = |properties| decode_op(cx, name, properties, &types, &[to]).unwrap();
                let scalar = decode(properties);
                // On `i1`, SPIR-V has one op for both.
                assert!(scalar.operator == operator || (scalar.operator, operator) == (Xor, Ne));
                assert_eq!(scalar.operands, operands);
                assert!([Flags::empty(), operator.possible_flags()].contains(&scalar.flags));
                let kept = Flags::NUW | Flags::NNAN | Flags::REASSOC;
                assert_eq!(
                    decode(with_flags(cx, name, properties, kept)).flags,
                    scalar.flags & kept
                );
                assert!(
                    cx.facts(name).traits.contains(crate::ir::Traits::KNOWN),
                    "{}",
                    cx.name(name)
                );
                count += 1;
            }
        }
        assert!(count > 0, "{operator:?} has no spelling");
    }
}

#[test]
fn spirv_gets_only_ops_that_any_module_may_have() {
    let cx = &Context::new(Dialects::default());
    let (unsigned, signed) = (sample_types(cx)[1], sample_types(cx)[3]);
    let name = |operator, ty| spelling(cx, Family::Spirv, operator, ty, ty);
    assert_eq!((name(DivU, unsigned), name(DivU, signed)), (Some("spirv.UDiv"), None));
    assert_eq!((name(And, Type::I1), name(Add, Type::I1)), (Some("spirv.LogicalAnd"), None));
    assert_eq!(
        (name(MinS, signed), name(RemS, signed), name(Add, cx.int_type(7))),
        (None, None, None)
    );
    let ones = Bits::ones(32);
    let not = spell(cx, Family::Spirv, Xor, Flags::empty(), signed, signed, &[Some(&ones), None])
        .unwrap();
    assert_eq!((cx.name(not.name), &not.operands[..]), ("spirv.Not", &[1][..]));
}

#[test]
fn spirv_operands_of_mixed_signedness_have_a_uniform_form() {
    let cx = &Context::new(Dialects::default());
    let (unsigned, long, signed) = (sample_types(cx)[1], sample_types(cx)[2], sample_types(cx)[3]);
    let uniform = |name, operands: [Type; 2], result| {
        uniform_operands(cx, cx.intern_name(name), crate::ir::Attr::EMPTY, &operands, &[result])
            .map(|types| types.to_vec())
    };
    assert_eq!(
        uniform("spirv.ShiftRightLogical", [unsigned, signed], unsigned),
        Some(vec![unsigned; 2])
    );
    assert_eq!(uniform("spirv.ULessThan", [signed, unsigned], Type::I1), Some(vec![signed; 2]));
    assert_eq!(uniform("spirv.ShiftLeftLogical", [long, signed], long), None);
    assert_eq!(uniform("spirv.IAdd", [signed, signed], signed), None);
}

#[test]
fn a_comparison_puts_its_constant_on_the_right() {
    let cx = &Context::new(Dialects::default());
    let operands = [Some(&Bits::one(32)), None];
    let spelled =
        spell(cx, Family::Llvm, LtU, Flags::empty(), cx.int_type(32), Type::I1, &operands).unwrap();
    let predicate = cx.entry(spelled.properties, "predicate").and_then(|value| cx.int(value));
    assert_eq!((predicate, &spelled.operands[..]), (Some(8), &[1, 0][..]));
}

#[test]
fn an_op_with_more_to_say_is_not_decoded() {
    let cx = &Context::new(Dialects::default());
    let (single, double) = (sample_types(cx)[5], sample_types(cx)[6]);
    let with = |key: &str| cx.dict(vec![(key.into(), cx.intern_attr(AttrKind::Unit))]);
    let none = crate::ir::Attr::EMPTY;
    assert!(decode_parts(cx, "arith.truncf", none, none, &[double], single).is_some());
    assert!(
        decode_parts(cx, "arith.truncf", with("roundingmode"), none, &[double], single).is_none()
    );
    assert!(
        decode_parts(cx, "spirv.FAdd", none, with("no_contraction"), &[single; 2], single)
            .is_none()
    );
}

#[test]
fn every_spelled_constant_decodes_to_itself() {
    let cx = &Context::new(Dialects::default());
    let mut count = 0;
    for (ty, family) in
        sample_types(cx).into_iter().flat_map(|ty| Family::ALL.map(|family| (ty, family)))
    {
        for constant in [known(Lane::of(cx, ty).width().unwrap(), -1), Constant::Poison] {
            let Some(op) = spell_constant(cx, family, &constant, ty) else { continue };
            assert_eq!(decode_constant_op(cx, op.name, op.properties, &[ty]).unwrap().0, constant);
            count += 1;
        }
    }
    assert!(count > 80);
}
