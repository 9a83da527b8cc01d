//! Breaks a sound program in one way at a time.

use crate::access::Access;
use crate::lang::ir::build::{Builder, Term, U32, U64};
use crate::lang::ir::{
    Check, EntryPoint, Expr, ExprKind, Function, Interval, Op, Primitive, Program, Role, Scalar, Shape,
    Space, Statement, StatementKind, Ty, walk,
};
use crate::lang::trace::Tracer;
use crate::{Bins, Kernel, Window, kernel, kernel_fn};

#[kernel_fn]
fn divide(total: &mut u32, by: u32) {
    *total /= by;
}

#[kernel]
fn sound(n: &u32, table: &[u32], near: Window<u32, 1>, seen: Bins<u32>) -> u32 {
    let mut at = *n as usize;
    let mut total = table[at];
    let pair = (total, 1u8);
    for k in 0..table.len() {
        if table[k] == 0 {
            break;
        }
        at += 1;
    }
    divide(&mut total, pair.0);
    seen.add(at, near.get(total as i32, 0));
    [1, 2, 3, 4][at % 4]
}

fn traced() -> Program {
    let tracer = Tracer::default();
    sound::define(&tracer);
    tracer.into_program()
}

/// `spoil` gets the program, whose functions are `divide` and `sound`.
#[track_caller]
fn refused(expected: &str, spoil: impl FnOnce(&mut Program)) {
    let mut program = traced();
    assert_eq!(program.validate(), Ok(()));
    spoil(&mut program);
    let problem = program.validate().expect_err("the program was accepted");
    assert!(problem.contains(expected), "{problem:?} does not say {expected:?}");
}

fn find(function: &Function, wanted: impl Fn(&StatementKind) -> bool) -> usize {
    function.body.iter().position(|it| wanted(&it.kind)).expect("there is such a statement")
}

fn remove(function: &mut Function, wanted: impl Fn(&StatementKind) -> bool) -> Statement {
    function.body.remove(find(function, wanted))
}

fn variable(function: &Function, name: &str) -> Expr {
    let at = function.variables.iter().position(|it| it.name == name).expect("there is such a variable");
    Expr::new(ExprKind::Variable(at), function.variables[at].ty)
}

fn insert(function: &mut Function, at: usize, kind: StatementKind) {
    function.body.insert(at, Statement { kind, line: 0 });
}

fn is_index_check(statement: &StatementKind) -> bool {
    matches!(statement, StatementKind::Check(Check::Index { .. }))
}

#[test]
fn every_check_is_needed() {
    refused("an index is neither checked", |it| drop(remove(&mut it.functions[1], is_index_check)));
    refused("an index is neither checked", |it| {
        let body = &mut it.functions[1].body;
        body.remove(body.iter().rposition(|it| is_index_check(&it.kind)).unwrap());
    });
    refused("an offset is neither checked", |it| {
        remove(&mut it.functions[1], |it| matches!(it, StatementKind::Check(Check::Offset { .. })));
    });
    refused("a divisor is neither checked nor known not to be zero, in `divide` at line", |it| {
        remove(&mut it.functions[0], |it| matches!(it, StatementKind::Check(_)));
    });
    refused("a failure of `divide` is ignored", |it| {
        remove(&mut it.functions[1], |it| matches!(it, StatementKind::Propagate));
    });
    refused("a function that cannot fail has a check", |it| it.functions[0].can_fail = false);
}

#[test]
fn a_check_counts_only_while_it_holds() {
    let change = |function: &Function| StatementKind::Store {
        place: variable(function, "at"),
        value: Expr::integer(9, Scalar::USIZE),
    };
    refused("an index is neither checked", |it| {
        let function = &mut it.functions[1];
        insert(function, find(function, is_index_check) + 1, change(function));
    });
    // The second pass of a loop sees what the first changed.
    refused("an index is neither checked", |it| {
        let function = &mut it.functions[1];
        let at = find(function, is_index_check) + 1;
        let body = vec![function.body.remove(at), Statement { kind: change(function), line: 0 }];
        insert(function, at, StatementKind::Loop { id: 9, counter: None, body });
    });
    refused("an index is neither checked", |it| {
        let function = &mut it.functions[1];
        let at = find(function, is_index_check);
        let (condition, then) = (Expr::integer(0, Scalar::Bool), vec![function.body.remove(at)]);
        insert(function, at, StatementKind::If { condition, then, otherwise: Vec::new() });
    });
    refused("an index is neither checked", |it| {
        for statement in &mut it.functions[1].body {
            if let StatementKind::Loop { counter: Some(counter), .. } = &mut statement.kind {
                counter.inclusive = true;
            }
        }
        let counter = variable(&it.functions[1], "k");
        it.functions[1].change(|expr| {
            if expr.kind == counter.kind {
                *expr = counter.clone();
            }
        });
    });
}

#[test]
fn ranges_are_derived_again() {
    refused("is taken to be in", |it| {
        it.functions[1].change(|expr| {
            if let ExprKind::Op(Op::Rem, args) = &mut expr.kind {
                args[1].range = Interval::point(5);
            }
        });
    });
}

#[test]
fn types_must_agree() {
    refused("does not give", |it| {
        it.functions[0].change(|expr| {
            if let ExprKind::Op(op @ Op::Div, _) = &mut expr.kind {
                *op = Op::Copysign;
            }
        });
    });
    refused("is used as Scalar(Float(32))", |it| it.functions[1].output = Ty::Scalar(Scalar::Float(32)));
    refused("there is no field", |it| {
        it.functions[1].change(|expr| {
            if let ExprKind::Field(_, offset) = &mut expr.kind {
                *offset += 1;
            }
        });
    });
    refused("do not fill", |it| {
        for aggregate in &mut it.aggregates {
            if let Shape::Array(_, len) = &mut aggregate.shape {
                *len += 1;
            }
        }
    });
    refused("ends beyond", |it| {
        it.aggregates.iter_mut().filter(|it| matches!(it.shape, Shape::Fields(_))).for_each(|it| it.size = 1);
    });
}

#[test]
fn names_must_be_in_scope() {
    refused("is not in scope", |it| {
        remove(&mut it.functions[1], |it| matches!(it, StatementKind::Declare(..)));
    });
    refused("is not in scope", |it| {
        let function = &mut it.functions[1];
        let kind = StatementKind::Store { place: variable(function, "at"), value: variable(function, "k") };
        insert(function, function.body.len(), kind);
    });
    refused("which is not around it", |it| {
        let function = &mut it.functions[1];
        let target = walk::statements(&function.body).find_map(|it| match it {
            StatementKind::Break(id) => Some(*id),
            _ => None,
        });
        insert(function, 0, StatementKind::Break(target.unwrap()));
    });
}

#[test]
fn only_places_are_changed() {
    let store = |function: &mut Function, place: Expr| {
        let value = Expr::integer(0, Scalar::Unsigned(32));
        insert(function, find(function, is_index_check) + 1, StatementKind::Store { place, value });
    };
    refused("`n` is changed, but is read-only", |it| {
        let place = variable(&it.functions[1], "n");
        store(&mut it.functions[1], place);
    });
    refused("`table` is changed, but is read-only", |it| {
        let [table, at] = ["table", "at"].map(|name| variable(&it.functions[1], name));
        let ty = table.ty;
        store(&mut it.functions[1], Expr::new(ExprKind::Element(table.into(), at.into()), ty));
    });
    refused("not a variable is changed", |it| {
        store(&mut it.functions[1], Expr::integer(1, Scalar::Unsigned(32)));
    });
}

#[test]
fn calls_must_match() {
    let calls = |change: fn(&mut usize, &mut Vec<Expr>)| {
        move |program: &mut Program| {
            program.functions[1].change(|expr| {
                if let ExprKind::Call(callee, args) = &mut expr.kind {
                    change(callee, args);
                }
            });
        }
    };
    refused("`divide` takes 2 arguments, not 1", calls(|_, args| drop(args.pop())));
    refused("called before it is defined", calls(|callee, _| *callee = 1));
    refused(
        "`divide` takes Scalar(Unsigned(32)), not",
        calls(|_, args| args[1] = Expr::integer(1, Scalar::Bool)),
    );
    refused("is used as a value", |it| {
        it.functions[0].variables[1].role =
            Role::View { access: Access::Bins(crate::access::Rule::Sum), writes: true }
    });
}

/// What the validator says of an entry point that has a table to read, and then what `build` adds.
fn entry_point(build: impl FnOnce(&mut Program, &mut Builder, Expr)) -> String {
    let (mut program, mut code) = (Program::default(), Builder::new("run", Ty::Unit));
    let table = code.parameter("table", U32, Role::Pointer { space: Space::Global, writes: false });
    build(&mut program, &mut code, table);
    let function = code.finish(&mut program).id;
    program.entries.push(EntryPoint { function, symbol: "run".into(), threads: 1, groups: None });
    program.validate().err().unwrap_or_default()
}

#[test]
fn entry_points_are_checked_too() {
    let array = |code: &mut Builder, space| {
        let array = code.variable("array", U32, Role::Array { space, len: 4 }, true);
        code.reserve(&array);
        array
    };
    let copy = |end| {
        entry_point(|_, code, table| {
            let own = array(code, Space::Private);
            code.count("k", end, true, |code, k| code.store(&own.at(k), table.at(k)));
        })
    };
    assert_eq!(copy(4), "");
    assert!(copy(5).contains("an index may pass 4 elements"));
    assert!(entry_point(|_, code, table| code.store(&table.at(0), 1)).contains("read-only"));
    let add =
        entry_point(|_, code, table| code.perform(Primitive::AtomicAdd.of([table, 1.of(U32)], Ty::Unit)));
    assert!(add.contains("does not apply to this memory"));
    let nested =
        entry_point(|_, code, _| code.when(Expr::flag(true), |code| drop(array(code, Space::Local))));
    assert!(nested.contains("cannot be reserved here"));
    let read = entry_point(|_, code, _| drop(code.bind("first", Primitive::FaultFirst.of([], U64))));
    assert!(read.contains("none is caught"));
    assert!(entry_point(|_, code, _| code.set_can_fail(true)).contains("the host cannot launch"));
    let call = |can_fail, space| {
        entry_point(|program, code, table| {
            let mut callee = Builder::new("callee", Ty::Unit);
            callee.parameter("at", U32, Role::Pointer { space, writes: false });
            callee.set_can_fail(can_fail);
            code.perform(callee.finish(program).call([table.advanced(1)]));
        })
    };
    assert_eq!(call(false, Space::Global), "");
    assert!(call(true, Space::Global).contains("a failure of `callee` is ignored"));
    assert!(call(false, Space::Local).contains("another kind of pointer"));
}
