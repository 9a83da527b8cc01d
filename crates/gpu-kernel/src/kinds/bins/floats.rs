//! The device code that adds a float's digits to its bin, as `digits` does on the CPU.
//!
//! Work-group memory has fast atomics of only 32 bits, so a cell that overflows there hands the excess to the table.

use super::super::kind::Declared;
use super::gather;
use crate::digits::{DIGIT, DIGIT_MASK, Format, Planes};
use crate::entry::{Arguments, Entry, Module, global};
use crate::lang::ir::build::{Builder, Callee, I32, I64, Record, Term, U32, U64, record};
use crate::lang::ir::{Expr, Op, Primitive, Role, Space, StatementKind, Ty};

record! {
    /// [`Planes`], as device code has them.
    struct Layout, LayoutFields {
        bins: u64 = U64,
        stride: u64 = U64,
        mask: u64 = U64,
        low: u32 = U32,
        count: u32 = U32,
    }
}

const _: () = assert!(size_of::<Layout>() == size_of::<Planes>());

pub(super) fn declare(entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
    let table = entry.array(param.name, I64, param.passing);
    let planes = entry.module.parameter::<Layout>(&mut entry.code, "planes");
    let mut parts = vec![table.clone(), planes.bins, planes.whole];
    if param.passing.room > 0 {
        let (room, cells) = (2 * param.passing.room as usize, planes.stride * planes.count.cast(U64));
        parts.push(gather(entry, U32, room, &cells, move |cell, sum| {
            add_to(&table, cell, sum.cast(I32).cast(I64))
        }));
    }
    Box::new(move |_| parts.clone())
}

pub(super) fn parts(module: &mut Module) -> Vec<(&'static str, Ty, Role)> {
    let planes = ("planes", module.program.record::<Layout>(), Role::Local);
    let local =
        module.has_local_room.then_some(("local", U32, Role::Pointer { space: Space::Local, writes: true }));
    [("", I64, global(true)), ("len", U64, Role::Local), planes].into_iter().chain(local).collect()
}

fn add_to(table: &Expr, cell: &Expr, amount: Expr) -> Expr {
    Primitive::AtomicAdd.of([table.advanced(cell), amount], Ty::Unit)
}

/// Declares the parts, and then the bin.
fn parameters(module: &mut Module, code: &mut Builder) -> Vec<Expr> {
    let all = parts(module).into_iter().chain([("bin", U64, Role::Local)]);
    all.map(|(name, ty, role)| code.parameter(name, ty, role)).collect()
}

/// `bins.add(bin, amount)`.
pub(super) fn add(module: &mut Module, parts: &[Expr], bin: &Expr, amount: &Expr) -> Expr {
    let is_single = amount.ty.layout(&[]).0 == 4;
    let (format, name, word) =
        if is_single { (Format::of(4), "deposit32", U32) } else { (Format::of(8), "deposit64", U64) };
    let function = module.function(name, Ty::Unit, |module, code| {
        let (put, target, bits) = (put(module), parameters(module, code), code.value("bits", word));
        let (planes, highest) = (Layout::fields(target[2].clone()), (1usize << format.exponent) - 1);
        let put = |code: &mut Builder, at: Expr, digit: Expr| {
            code.perform(put.call(target.iter().cloned().chain([at, digit])));
        };
        let exponent = code.bind("exponent", (&bits >> format.fraction as usize).cast(U32) & highest);
        let fraction = code.bind("fraction", &bits & ((1usize << format.fraction) - 1));
        let sign = code.bind("sign", &bits >> (format.fraction + format.exponent) as usize);
        let (normal, place) = (&fraction | 1usize << format.fraction, code.bind("place", &exponent - 1));
        let (at, is_survey) =
            (code.bind("at", &place / DIGIT as usize - &planes.low), planes.mask.is_not(usize::MAX));

        // A normal value whose planes are all there takes half the instructions of any other.
        let usual = is_survey.clone().select(0.of(U32), &planes.count - (format.span() as usize - 1));
        code.when(place.below(highest - 1).and(at.below(usual)), |code| {
            for (next, digit) in digits(code, format, [&sign, &normal, &place]).into_iter().enumerate() {
                put(code, &at + next, digit);
            }
            code.push(StatementKind::Return(None));
        });

        let put_if_there = |code: &mut Builder, plane: Expr, digit: Expr| {
            let at = code.bind("at", plane - &planes.low);
            code.when(at.below(&planes.count), |code| {
                put(code, at, is_survey.clone().select(1.of(I32), digit))
            });
        };
        code.when(exponent.is(highest), |code| {
            for side in [0, 1] {
                let counts = fraction.is_not(0).or(sign.is(side)).cast(I32);
                put_if_there(code, (format.infinities() as usize + side).of(U32), counts);
            }
            code.push(StatementKind::Return(None));
        });
        let magnitude = code.bind("magnitude", exponent.is(0).select(fraction, normal));
        let leaves_no_trace = magnitude.is(0).and(sign.is_not(0).or(is_survey.clone()));
        code.when(leaves_no_trace, |code| code.push(StatementKind::Return(None)));
        let place = code.bind("place", exponent.is(0).select(0.of(U32), place));
        let plane = code.bind("plane", magnitude.is(0).select(planes.low.clone(), &place / DIGIT as usize));
        for (next, digit) in digits(code, format, [&sign, &magnitude, &place]).into_iter().enumerate() {
            put_if_there(code, &plane + next, digit);
        }
    });
    function
        .call(parts.iter().cloned().chain([bin.clone(), Expr::op(Op::ToBits, vec![amount.clone()], word)]))
}

/// The digits of a finite value, from the lowest. Its `magnitude` starts at bit `place` of all planes.
fn digits(code: &mut Builder, format: Format, [sign, magnitude, place]: [&Expr; 3]) -> Vec<Expr> {
    let (signed, span) = (if magnitude.ty == U32 { I32 } else { I64 }, format.span() as usize);
    let shift = code.bind("shift", place % DIGIT as usize);
    let value =
        code.bind("value", sign.is(0).select(magnitude.cast(signed), 0.of(signed) - magnitude.cast(signed)));
    let lowest = (((value.cast(U32) << &shift) - 1) & DIGIT_MASK as usize) + 1;
    let rest = code.bind("rest", (value - 1) >> ((DIGIT as usize).of(U32) - shift));
    let higher = (1..span).map(|next| {
        let digit = &rest >> (DIGIT as usize * (next - 1));
        if next + 1 < span { digit & DIGIT_MASK as usize } else { digit }
    });
    [lowest].into_iter().chain(higher).map(|digit| digit.cast(I32)).collect()
}

/// `(parts.., bin, at, amount)`: adds to a bin's cell in the plane that is so far into the table.
fn put(module: &mut Module) -> Callee {
    module.function("add_digit", Ty::Unit, |module, code| {
        let (target, at, amount) =
            (parameters(module, code), code.value("at", U32), code.value("amount", I32));
        let (planes, bin) = (Layout::fields(target[2].clone()), &target[target.len() - 1]);
        let index = if module.has_local_room { U32 } else { U64 };
        let cell = code.bind(
            "cell",
            at.cast(index) * planes.stride.cast(index) + (bin.cast(index) & planes.mask.cast(index)),
        );
        if !module.has_local_room {
            return code
                .when(amount.is_not(0), |code| code.perform(add_to(&target[0], &cell, amount.cast(I64))));
        }
        let old =
            code.bind("old", Primitive::FetchAdd.of([target[3].advanced(&cell), amount.cast(U32)], U32));
        let new = code.bind("new", &old + amount.cast(U32));
        code.when(((old ^ &new) & (amount.cast(U32) ^ new)).cast(I32).below(0), |code| {
            let excess = ((amount.cast(I64) >> 63) | 1) << 32;
            code.perform(add_to(&target[0], &cell, excess));
        });
    })
}
