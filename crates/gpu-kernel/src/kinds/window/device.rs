//! The device code of windows.

use super::super::kind::Declared;
use crate::access::EdgeRule;
use crate::entry::{Arguments, Entry, Header, Module, Position, PositionFields};
use crate::lang::ir::build::{BOOL, Builder, Callee, I32, I64, Record, Term, U32, U64, record};
use crate::lang::ir::{Expr, Ty};

record! {
    /// Where an item's window lies. The last two are constants once the item is inlined, so the interior has no checks.
    struct Around, AroundFields {
        x: i64 = I64,
        y: i64 = I64,
        z: i64 = I64,
        width: i64 = I64,
        height: i64 = I64,
        depth: i64 = I64,
        /// The elements from one row to the next, from one plane to the next, and from the first to beyond the last.
        row: i64 = I64,
        plane: i64 = I64,
        len: i64 = I64,
        /// Where the item's own element is held.
        centre: i64 = I64,
        edges: i32 = I32,
        interior: i32 = I32,
    }
}

impl AroundFields {
    /// The position and the length along each axis.
    fn axes(&self) -> [(&Expr, &Expr); 3] {
        [(&self.x, &self.width), (&self.y, &self.height), (&self.z, &self.depth)]
    }
}

fn rule(edges: EdgeRule) -> Expr {
    (edges as usize).of(I32)
}

pub(super) fn around_type(module: &mut Module) -> Ty {
    module.program.record::<Around>()
}

pub(super) fn declare(
    entry: &mut Entry<'_>,
    param: Declared<'_>,
    (radius, edges): (usize, EdgeRule),
) -> Arguments {
    let held = entry.array(param.name, param.element, param.passing);
    let (function, grid) = match param.passing.scale {
        None => {
            entry.radius = entry.radius.max(Some(radius));
            (around(entry.module), vec![entry.launch.whole.clone(), entry.code.value("centre", U64)])
        }
        Some(scale) => {
            let mut numbers = MAPPING.map(|name| entry.code.value(name, U64));
            numbers[3] = entry.pitch(&numbers[3]);
            if !entry.module.layout.is_regridded {
                // A box has its origin at its corner, and then positions are known to fit 32 bits.
                numbers[5..8].fill(0.of(U64));
            }
            let mut grid = Vec::from(numbers.clone());
            grid.extend(scale.map(|by| (by as usize).of(U64)));
            let (scale, axes) = (scale.map(|by| by as usize), entry.module.layout.window_axes);
            entry.radius = entry.radius.max(Some(0));
            entry
                .insides
                .push(Box::new(move |at, further| is_inside(&numbers, scale, axes, radius, at, further)));
            (mapped(entry.module), grid)
        }
    };
    let (outside, is_mapped) = (entry.code.value("outside", param.element), param.passing.scale.is_some());
    Box::new(move |item| {
        let mut args = grid.clone();
        if !is_mapped {
            args[1] = &args[1] + &item.offset;
        }
        args.extend([item.position(), rule(edges), Expr::flag(item.interior)]);
        vec![held.clone(), function.call(args), outside.clone()]
    })
}

/// `w.get3(dx, dy, dz)`.
pub(super) fn get(module: &mut Module, parts: &[Expr], offsets: &[Expr]) -> Expr {
    let args = || parts[1..2].iter().chain(offsets).cloned();
    is_outside(module).call(args()).select(parts[2].clone(), parts[0].at(place(module).call(args())))
}

/// What a launch passes for a window that has a mapping.
const MAPPING: [&str; 10] =
    ["width", "height", "depth", "row", "plane", "left", "top", "front", "len", "first"];

/// Whether such a window reaches no edge, for the items from `at` to so much further to the right and down.
fn is_inside(
    [width, height, depth, _, _, left, top, front, ..]: &[Expr; 10],
    [step, repeat]: [usize; 2],
    axes: [bool; 3],
    radius: usize,
    at: &PositionFields,
    [right, down]: [usize; 2],
) -> Expr {
    let all = [(&at.x, right, left, width), (&at.y, down, top, height), (&at.z, 0, front, depth)];
    let inside = all.into_iter().zip(axes).filter(|it| it.1).map(|((at, further, origin, len), _)| {
        let [from, to] = [at.clone(), at + further].map(|at| origin + at * step / repeat);
        from.at_least(radius).and((to + radius).below(len))
    });
    inside.fold(Expr::flag(true), Expr::and)
}

/// `(MAPPING.., step, repeat, Position, edges: i32, interior: bool) -> Around`.
fn mapped(module: &mut Module) -> Callee {
    let ty = around_type(module);
    module.function("around_mapped", ty, |module, code| {
        let [width, height, depth, row, plane, left, top, front, len, first] =
            MAPPING.map(|it| code.value(it, U64));
        let [step, repeat] = ["step", "repeat"].map(|name| code.value(name, U64));
        let at = module.parameter::<Position>(code, "at");
        let (edges, interior) = (code.value("edges", I32), code.value("interior", BOOL));
        let [x, y, z] = [("x", at.x, left), ("y", at.y, top), ("z", at.z, front)]
            .map(|(name, at, origin)| code.bind(name, origin + at * &step / &repeat));
        let offset = code.bind("offset", &z * &plane + &y * &row + &x);
        let goes_round = edges.is(rule(EdgeRule::Wrap)).and(offset.below(&first));
        let centre = goes_round.select(&offset + &len, &offset) - first;
        give(code, ty, [x, y, z, width, height, depth, row, plane, len, centre, edges, interior]);
    })
}

/// Returns the `Around` that has these fields.
fn give(code: &mut Builder, ty: Ty, values: [Expr; 12]) {
    let w = Around::fields(code.zeroed("w", ty));
    let places =
        [w.x, w.y, w.z, w.width, w.height, w.depth, w.row, w.plane, w.len, w.centre, w.edges, w.interior];
    places.iter().zip(values).for_each(|(place, value)| code.store(place, value.cast(place.ty)));
    code.give(w.whole);
}

/// `(Header, centre: u64, Position, edges: i32, interior: bool) -> Around`, for a window on the job's own grid.
fn around(module: &mut Module) -> Callee {
    let ty = around_type(module);
    module.function("around", ty, |module, code| {
        let (launch, centre) = (module.parameter::<Header>(code, "launch"), code.value("centre", U64));
        let at = module.parameter::<Position>(code, "at");
        let (edges, interior) = (code.value("edges", I32), code.value("interior", BOOL));
        // In the type of a column's step, the compiler sees which loads of a column are the same.
        let is_narrow = !module.layout.is_line() && !module.layout.wide;
        let row = code.bind("row", if is_narrow { launch.width.cast(U32).cast(U64) } else { launch.width });
        let plane = code.bind("plane", &row * &launch.height);
        let (width, len) = (row.clone(), &plane * &launch.depth);
        let (height, depth) = (launch.height, launch.depth);
        give(code, ty, [at.x, at.y, at.z, width, height, depth, row, plane, len, centre, edges, interior]);
    })
}

fn parameters(module: &mut Module, code: &mut Builder) -> (AroundFields, [Expr; 3]) {
    (module.parameter::<Around>(code, "w"), ["dx", "dy", "dz"].map(|name| code.value(name, I32)))
}

/// `(Around, dx, dy, dz) -> bool`: whether that neighbour is the constant beyond the edges.
fn is_outside(module: &mut Module) -> Callee {
    module.function("is_outside", BOOL, |module, code| {
        let (w, offsets) = parameters(module, code);
        code.when(w.edges.is_not(rule(EdgeRule::Constant)), |code| code.give(Expr::flag(false)));
        let along_no_axis = offsets.iter().zip(module.layout.window_axes).filter(|(_, is_there)| !is_there);
        let leaves = along_no_axis.map(|(by, _)| by.is_not(0)).fold(Expr::flag(false), Expr::or);
        code.when(w.interior.is_not(0), |code| code.give(leaves));
        let axes = w.axes().into_iter().zip(&offsets);
        let beyond = axes.map(|((from, len), by)| (from + by.cast(I64)).cast(U64).at_least(len.cast(U64)));
        code.give(beyond.fold(Expr::flag(false), Expr::or));
    })
}

/// `(Around, dx, dy, dz) -> i64`: where that neighbour is held.
fn place(module: &mut Module) -> Callee {
    module.function("neighbour", I64, |module, code| {
        let ((w, offsets), axes, step) = (parameters(module, code), module.layout.window_axes, step(module));
        let [dx, dy, dz] = offsets.each_ref().map(|by| by.cast(I64));
        let plain = [dx, dy * &w.row, dz * &w.plane].into_iter().zip(axes).filter(|it| it.1);
        let plain = plain.fold(w.centre.clone(), |at, (distance, _)| at + distance);
        code.when(w.interior.is_not(0), |code| code.give(plain));

        let [right, down, back] = [0, 1, 2].map(|axis| {
            let (from, len) = w.axes()[axis];
            let to = step.call([&w.edges, from, &offsets[axis], len].map(Expr::clone));
            code.bind(["right", "down", "back"][axis], if axes[axis] { to - from } else { 0.of(I64) })
        });
        let at = code.bind("at", &w.centre + back * &w.plane + down * &w.row + right);
        code.when(w.edges.is_not(rule(EdgeRule::Wrap)), |code| code.give(at.clone()));
        // What is held may go round the array's end.
        code.give(at.below(0).select(&at + &w.len, at.at_least(&w.len).select(&at - &w.len, &at)));
    })
}

/// `(edges, from, by, len) -> i64`: where a step ends. Unless a window is on a grid of its own, the axis is longer than 1
/// and `from` lies on it.
fn step(module: &mut Module) -> Callee {
    module.function("step", I64, |module, code| {
        let is_on_axis = Expr::flag(!module.layout.is_regridded);
        let unless_on_axis = |test: Expr| if is_on_axis.is_integer(1) { test } else { Expr::flag(true) };
        let (edges, from) = (code.value("edges", I32), code.value("from", I64));
        let (by, len) = (code.value("by", I32), code.value("len", I64));
        let at = code.bind_mut("at", from + by.cast(I64));
        code.when(edges.is(rule(EdgeRule::Clamp)).or(edges.is(rule(EdgeRule::Constant))), |code| {
            let forwards = unless_on_axis(by.above(0)).and(at.at_least(&len)).select(&len - 1, &at);
            code.give(unless_on_axis(by.below(0)).and(at.below(0)).select(0.of(I64), forwards));
        });
        code.when(is_on_axis.clone().and(by.is(0)).or(at.cast(U64).below(len.cast(U64))), |code| {
            code.give(at.clone())
        });
        let period = code
            .bind("period", edges.is(rule(EdgeRule::Wrap)).or(len.is(1)).select(len.clone(), (&len - 1) * 2));
        code.store(&at, &at % &period);
        code.when(at.below(0), |code| code.store(&at, &at + &period));
        code.give(at.below(&len).select(at.clone(), &period - &at));
    })
}
