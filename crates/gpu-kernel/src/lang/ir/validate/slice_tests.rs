//! Slices and loose aggregates in programs that are built by hand.

use std::any::TypeId;

use super::expression::USIZE;
use crate::lang::ir::build::{Builder, Term, U32};
use crate::lang::ir::{Aggregate, Check, Expr, ExprKind, Op, Program, Role, Shape, Space, StatementKind, Ty};

const ARRAY: Ty = Ty::Aggregate(0);
const SLICE: Ty = Ty::Aggregate(1);
/// A struct that holds a slice.
const HOLDER: Ty = Ty::Aggregate(2);

/// What the validator says of a function that takes a slice and returns one.
fn verdict(build: impl FnOnce(&mut Program, &mut Builder, Expr)) -> String {
    let shapes = [Shape::Array(U32, 4), Shape::Slice(U32), Shape::Fields([(0, ("all", SLICE))].into())];
    let aggregates =
        shapes.map(|shape| Aggregate { id: TypeId::of::<()>(), name: "", size: 16, align: 4, shape });
    let mut program = Program { aggregates: aggregates.into(), ..Program::default() };
    let mut code = Builder::new("tested", SLICE);
    code.set_can_fail(true);
    let given = code.value("given", SLICE);
    build(&mut program, &mut code, given);
    code.finish(&mut program);
    program.validate().err().unwrap_or_default()
}

fn slice(base: &Expr) -> Expr {
    Expr::op(Op::Slice, vec![base.clone(), 1.of(USIZE), 2.of(USIZE)], SLICE)
}

fn len(slice: &Expr) -> Expr {
    Expr::op(Op::Len, vec![slice.clone()], USIZE)
}

fn second(slice: &Expr) -> Expr {
    Expr::new(ExprKind::Element(slice.clone().into(), 1.of(USIZE).into()), U32)
}

fn check(code: &mut Builder, len: Expr) {
    code.push(StatementKind::Check(Check::Index { index: 1.of(USIZE), len }));
}

#[test]
fn a_check_counts_until_its_slice_changes() {
    let read = |between: fn(&mut Builder, Expr) -> Expr| {
        verdict(|_, code, given| {
            let rest = code.bind_mut("rest", given);
            let count = code.bind("count", len(&rest));
            check(code, count);
            let read = between(code, rest);
            code.bind("element", second(&read));
        })
    };
    fn shorten(code: &mut Builder, rest: Expr) -> Expr {
        code.store(&rest, slice(&rest));
        rest
    }
    assert_eq!(read(|_, rest| rest), "");
    assert!(read(shorten).contains("an index is neither checked"));
    assert!(read(|_, rest| slice(&rest)).contains("an index is neither checked"));
    let copied = read(|code, rest| {
        let copy = code.bind("copy", rest.clone());
        shorten(code, rest);
        copy
    });
    assert_eq!(copied, "");
}

#[test]
fn elements_are_only_read() {
    let problem = verdict(|_, code, given| {
        let own = code.bind_mut("own", given);
        check(code, len(&own));
        code.store(&second(&own), 7);
    });
    assert!(problem.contains("an element of a slice is changed"), "{problem}");
}

#[test]
fn a_slice_does_not_outlive_its_array() {
    // The function returns what `first(a, b)` gives, which is a part of `a`.
    let returned = |is_local_first: bool| {
        verdict(|program, code, given| {
            let mut first = Builder::new("first", SLICE);
            let [a, _] = ["a", "b"].map(|name| first.value(name, SLICE));
            first.give(slice(&a));
            let local = slice(&code.zeroed("local", ARRAY));
            code.give(first.finish(program).call(if is_local_first {
                [local, given]
            } else {
                [given, local]
            }));
        })
    };
    assert_eq!(returned(false), "");
    assert!(returned(true).contains("a slice outlives variable 1 `local`"));

    let lent = verdict(|program, code, _| {
        let mut set = Builder::new("set", Ty::Unit);
        let (holder, to) = (set.parameter("holder", HOLDER, Role::Lent), set.value("to", SLICE));
        set.store(&Expr::new(ExprKind::Field(holder.into(), 0), SLICE), to);
        let (set, outer) = (set.finish(program), code.zeroed("outer", HOLDER));
        code.when(Expr::flag(true), |code| {
            let inner = code.zeroed("inner", ARRAY);
            code.perform(set.call([outer, slice(&inner)]));
        });
    });
    assert!(lent.contains("a slice outlives variable 2 `inner`"), "{lent}");

    let temporary = verdict(|_, code, _| {
        let array = code.zeroed("array", ARRAY);
        code.bind("part", slice(&Expr::flag(true).select(array.clone(), array)));
    });
    assert!(temporary.contains("not stored"), "{temporary}");
}

#[test]
fn loose_types_do_not_come_from_the_host() {
    let constant = verdict(|program, _, _| program.constants.push((HOLDER, vec![0; 16])));
    assert!(constant.contains("constant 0 has no fixed layout"));
    let role = Role::Pointer { space: Space::Global, writes: false };
    let memory = verdict(|_, code, _| drop(code.parameter("table", HOLDER, role)));
    assert!(memory.contains("the elements of `table` have no fixed layout"));
}
