//! `w: Window<T, R>`: the elements round the item's own, with a rule for what lies beyond the edges.

use std::any::{TypeId, type_name};
use std::ops::Range;
use std::ptr::{self, NonNull};

use bytemuck::Pod;

use super::kind::{Argument, Declared, Kind, Launch, Source};
use super::own::check_shape;
use crate::abi::HostArg;
use crate::access::{Access, EdgeRule, Edges};
use crate::args::{Args, Footprint, HostView, Input, Name, Operand, Param};
use crate::entry::{Arguments, Entry, Header, Module, Position, global};
use crate::error::Error;
use crate::lang::ir::build::{BOOL, Builder, Callee, I32, I64, Record, Term, U32, U64, record};
use crate::lang::ir::{Expr, Op, Role, Ty};
use crate::lang::{At, Grid, Window};
use crate::program::RawArg;

impl<'a> Args<'a> {
    /// `w: Window<T, R>`.
    pub fn window<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A, radius: usize) {
        self.array(Operand::read(name, array, Access::Window { radius, edges: EdgeRule::Clamp }));
    }

    /// Sets the edges of the call's own window called `name`, or of each of its own.
    pub(crate) fn edges<T: Pod>(&mut self, name: Option<&str>, edges: Edges<T>) {
        let (rule, outside) = edges.split();
        let outside = outside.map(|value| self.keep(bytemuck::bytes_of(&value)));
        let mut found = false;
        for param in &self.params {
            let &Param::Array(at) = param else { continue };
            let operand = &mut self.operands[at];
            let Access::Window { edges, .. } = &mut operand.access else { continue };
            if name.is_some_and(|name| name != operand.name) {
                continue;
            }
            found = true;
            if outside.is_some() && operand.element != TypeId::of::<T>() {
                let (name, given) = (operand.name, type_name::<T>());
                self.problem.get_or_insert_with(|| {
                    format!("the window `{name}` does not hold {given}; give it its own `.edges_of(\"{name}\", ..)`")
                });
                continue;
            }
            (*edges, operand.outside) = (rule, outside);
        }
        if !found {
            let which = name.map(|name| format!(" called `{name}`")).unwrap_or_default();
            self.problem.get_or_insert(format!("edges were given, but it has no window{which}"));
        }
    }
}

pub(super) struct WindowKind;

fn settings(access: Access) -> (usize, EdgeRule) {
    let Access::Window { radius, edges } = access else { unreachable!("{access:?} is no window") };
    (radius, edges)
}

impl Kind for WindowKind {
    fn has_job_shape(&self) -> bool {
        true
    }

    fn is_placed(&self) -> bool {
        true
    }

    fn check(&self, arg: Argument<'_>, origin: &Name) -> Result<(), String> {
        check_shape(arg, origin)
    }

    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        if items.is_empty() || items.len() == arg.args.items {
            return items.into();
        }
        let (radius, edges) = settings(arg.access());
        with_halo(arg.args.shape.domain(), radius, edges, items)
    }

    fn on_host(&self, arg: Argument<'_>, views: &[HostView]) -> HostArg {
        let outside = arg.args.outside(arg.operand()).map_or(ptr::null(), <[u8]>::as_ptr);
        HostArg { edges: settings(arg.access()).1, outside, ..arg.elements(views) }
    }

    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        static ZEROS: [u8; 32 << 10] = [0; 32 << 10];
        let (first, operand) = (launch.array(self, arg)?, arg.operand());
        launch.word((launch.items.start + operand.whole - first) % operand.whole);
        let outside = arg.args.outside(operand).or(ZEROS.get(..operand.size)).ok_or_else(|| {
            Error::arguments(operand.name, format!("a window's elements cannot have {} bytes", operand.size))
        })?;
        launch.passed.push(RawArg::bytes(outside));
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let (radius, edges) = settings(param.passing.access);
        entry.radius = entry.radius.max(Some(radius));
        let held = entry.array(param.name, param.element, param.passing);
        let (centre, outside) = (entry.code.value("centre", U64), entry.code.value("outside", param.element));
        let (around, launch) = (around(entry.module), entry.launch.whole.clone());
        Box::new(move |item| {
            let (edges, interior) = (rule(edges), Expr::flag(item.interior));
            let around =
                around.call([launch.clone(), item.position(), &centre + &item.offset, edges, interior]);
            vec![held.clone(), around, outside.clone()]
        })
    }

    fn parts(&self, module: &mut Module, element: Ty, _: bool) -> Vec<(&'static str, Ty, Role)> {
        let around = module.program.record::<Around>();
        vec![("", element, global(false)), ("around", around, Role::Local), ("outside", element, Role::Local)]
    }

    fn lower(&self, module: &mut Module, _: Op, parts: &[Expr], offsets: &[Expr]) -> Expr {
        let args = || parts[1..2].iter().chain(offsets).cloned();
        is_outside(module).call(args()).select(parts[2].clone(), parts[0].at(place(module).call(args())))
    }
}

/// Whatever the edge rule, a neighbour lies within `radius` slabs along the outermost axis, counted round
/// the end if it wraps. Clamping and mirroring never move a coordinate further than its offset does, so
/// there it also lies within `radius` steps along every axis, which matters for a range that starts or ends
/// inside a slab.
fn with_halo(domain: [usize; 3], radius: usize, edges: EdgeRule, items: Range<usize>) -> Footprint {
    let [width, height, depth] = domain;
    let len = width * height * depth;
    let slab = if depth > 1 {
        width * height
    } else if height > 1 {
        width
    } else {
        1
    };
    let (start, end) = (items.start / slab * slab, items.end.next_multiple_of(slab));
    let halo = radius.saturating_mul(slab).min(len);
    if edges == EdgeRule::Wrap {
        let count = (end - start).saturating_add(halo).saturating_add(halo);
        return if count >= len {
            (0..len).into()
        } else {
            Footprint { first: (start + len - halo) % len, count }
        };
    }
    let step =
        usize::from(width > 1) + usize::from(height > 1) * width + usize::from(depth > 1) * width * height;
    let reach = radius.saturating_mul(step).min(len);
    let first = start.saturating_sub(halo).max(items.start.saturating_sub(reach));
    (first..(end + halo).min(items.end + reach).min(len)).into()
}

/// `w: Window<T, R>`.
#[derive(Debug, Clone, Copy)]
pub struct Windows<T, const R: usize>(Grid<T>);

impl<T: Pod, const R: usize> Windows<T, R> {
    /// Notes where the elements are, and what lies beyond them.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        let HostArg { ptr, first, len, edges, outside, .. } = source.arg;
        // SAFETY: `outside` is null or points at the bytes of a `T`.
        let outside = NonNull::new(outside.cast_mut()).map(|value| unsafe { value.cast().read_unaligned() });
        let outside = outside.unwrap_or(T::zeroed());
        // The call's items are held in one piece, so all lie on the same side of the array's end.
        let shift = if source.first_item < first { len - first } else { first.wrapping_neg() };
        Self(Grid { held: ptr.cast(), first, shift, extents: source.domain, edges, outside })
    }

    /// The item's window.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> Window<'a, T, R> {
        // SAFETY: the item's footprint is held, and the loops work out `interior` for the largest radius.
        unsafe { Window::from_grid(self.0, at.index(), at.is_interior()) }
    }
}

record! {
    /// Where an item's window lies. The last two are constants once the item is inlined, so the interior has no checks.
    struct Around, AroundFields {
        x: i64 = I64,
        y: i64 = I64,
        z: i64 = I64,
        width: i64 = I64,
        height: i64 = I64,
        depth: i64 = I64,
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

/// `(Header, Position, centre: u64, edges: i32, interior: bool) -> Around`.
fn around(module: &mut Module) -> Callee {
    let ty = module.program.record::<Around>();
    module.function("around", ty, |module, code| {
        let (launch, at) =
            (module.parameter::<Header>(code, "launch"), module.parameter::<Position>(code, "at"));
        let (centre, edges) = (code.value("centre", U64), code.value("edges", I32));
        let (interior, w) = (code.value("interior", BOOL), Around::fields(code.zeroed("w", ty)));
        // In the type of a column's step, the compiler sees which loads of a column are the same.
        let is_narrow = !module.layout.is_line() && !module.layout.wide;
        let width = if is_narrow { launch.width.cast(U32) } else { launch.width };
        let places = [w.x, w.y, w.z, w.width, w.height, w.depth, w.centre, w.edges, w.interior];
        let values = [at.x, at.y, at.z, width, launch.height, launch.depth, centre, edges, interior];
        places.iter().zip(values).for_each(|(place, value)| code.store(place, value.cast(place.ty)));
        code.give(w.whole);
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
        let along_no_axis = offsets.iter().zip(module.layout.axes).filter(|(_, is_there)| !is_there);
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
        let ((w, offsets), axes, step) = (parameters(module, code), module.layout.axes, step(module));
        let [dx, dy, dz] = offsets.each_ref().map(|by| by.cast(I64));
        let plain = [dx, dy * &w.width, dz * &w.width * &w.height].into_iter().zip(axes).filter(|it| it.1);
        let plain = plain.fold(w.centre.clone(), |at, (distance, _)| at + distance);
        code.when(w.interior.is_not(0), |code| code.give(plain));

        let [right, down, back] = [0, 1, 2].map(|axis| {
            let (from, len) = w.axes()[axis];
            let to = step.call([&w.edges, from, &offsets[axis], len].map(Expr::clone));
            code.bind(["right", "down", "back"][axis], if axes[axis] { to - from } else { 0.of(I64) })
        });
        let at = code.bind("at", &w.centre + (back * &w.height + down) * &w.width + right);
        code.when(w.edges.is_not(rule(EdgeRule::Wrap)), |code| code.give(at.clone()));
        // What is held may go round the array's end.
        let len = code.bind("len", &w.width * &w.height * &w.depth);
        code.give(at.below(0).select(&at + &len, at.at_least(&len).select(&at - &len, &at)));
    })
}

/// `(edges, from, by, len) -> i64`: where a step ends, on an axis that is longer than 1.
fn step(module: &mut Module) -> Callee {
    module.function("step", I64, |_, code| {
        let (edges, from) = (code.value("edges", I32), code.value("from", I64));
        let (by, len) = (code.value("by", I32), code.value("len", I64));
        let at = code.bind_mut("at", from + by.cast(I64));
        code.when(edges.is(rule(EdgeRule::Clamp)).or(edges.is(rule(EdgeRule::Constant))), |code| {
            let forwards = by.above(0).and(at.at_least(&len)).select(&len - 1, &at);
            code.give(by.below(0).select(at.below(0).select(0.of(I64), &at), forwards));
        });
        code.when(by.is(0).or(at.cast(U64).below(len.cast(U64))), |code| code.give(at.clone()));
        let period = code.bind("period", edges.is(rule(EdgeRule::Wrap)).select(len.clone(), (&len - 1) * 2));
        code.store(&at, &at % &period);
        code.when(at.below(0), |code| code.store(&at, &at + &period));
        code.give(at.below(&len).select(at.clone(), &period - &at));
    })
}
