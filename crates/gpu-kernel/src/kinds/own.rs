//! `x: &T` and `x: &mut T`: the item's own element of an array.

use std::ops::Range;
use std::rc::Rc;

use bytemuck::Pod;

use super::kind::{Argument, Declared, Kind, Launch, Source};
use crate::access::Access;
use crate::args::{Args, Footprint, InOut, Input, Name, Operand};
use crate::entry::{Arguments, Entry, Item, Passing, Position, stage_stores};
use crate::error::Error;
use crate::lang::ir::build::{Record, U64};
use crate::lang::ir::{Expr, Primitive, Ty};
use crate::lang::{At, Lanes, Mask};
use crate::shape::Shape;

/// What a `&T` parameter accepts: any [`Input`], or a call of a kernel that returns a `T`.
///
/// # Safety
///
/// `__pass` passes one argument, which gives each item an `Item`.
pub unsafe trait PerItem {
    /// What each item gets.
    type Item: Pod;

    #[doc(hidden)]
    fn __pass<'a>(&'a self, name: &'static str, args: &mut Args<'a>);
}

// SAFETY: the operand has the array's own element type.
#[diagnostic::do_not_recommend]
unsafe impl<A: Input + ?Sized> PerItem for A {
    type Item = A::Item;

    #[inline]
    fn __pass<'a>(&'a self, name: &'static str, args: &mut Args<'a>) {
        args.array(Operand::read(name, self, Access::Own));
    }
}

impl<'a> Args<'a> {
    /// `x: &T`.
    pub fn own<A: PerItem + ?Sized>(&mut self, name: &'static str, source: &'a A) {
        source.__pass(name, self);
    }

    /// `x: &mut T`. `reads` is false if every item assigns all of `*x` before any use of it.
    pub fn own_mut<A: InOut + ?Sized>(&mut self, name: &'static str, array: &'a mut A, reads: bool) {
        let operand = Operand::new::<A::Item>(name, array.update(), Access::Own);
        self.array(Operand { reads, is_overwritten: !reads, writes: true, ..operand });
    }
}

pub(super) struct OwnKind;

/// Whether an operand has the job's shape. A flat array fits any shape of its length.
#[inline(always)]
pub(super) fn check_shape(arg: Argument<'_>, origin: &Name) -> Result<(), String> {
    let (operand, Args { shape, items, .. }) = (arg.operand(), arg.args);
    let other = operand.shape.as_ref().filter(|own| own.dims().len() > 1 && *own != shape);
    if other.is_none() && (operand.len == *items || operand.mapping.is_some()) {
        Ok(())
    } else {
        Err(mismatch(arg, other, origin))
    }
}

#[cold]
fn mismatch(arg: Argument<'_>, own: Option<&Shape>, origin: &Name) -> String {
    let (name, len, Args { shape, items, .. }) = (arg.operand().title(), arg.operand().len, arg.args);
    match own {
        Some(own) => format!("{name} has the shape {own}, but {origin} gives {shape}"),
        None => format!("{name} has {len} elements, but {origin} gives {items} items"),
    }
}

type Place = Rc<dyn Fn(&Item) -> Expr>;

/// Adds an array with one element for each item to an entry point, and gives what finds where an item's is loaded and
/// where it is stored.
pub(crate) fn declare_elements(
    entry: &mut Entry<'_>,
    name: &'static str,
    element: Ty,
    passing: &Passing,
) -> [Place; 2] {
    let array = entry.array(name, element, passing);
    if passing.scale.is_none() {
        let staged = passing.is_staged.then(|| Rc::new(stage_stores(entry, array.clone(), passing)) as Place);
        let own: Place = Rc::new(move |item| array.at(&item.offset));
        return [own.clone(), staged.unwrap_or(own)];
    }
    let [row, plane, first] = ["row", "plane", "first"].map(|name| entry.code.value(name, U64));
    let row = entry.pitch(&row);
    entry.is_mapped = true;
    let own: Place = Rc::new(move |item| {
        let at = Position::fields(item.position());
        array.at(at.z * &plane + at.y * &row + at.x - &first)
    });
    [own.clone(), own]
}

impl Kind for OwnKind {
    #[inline]
    fn check(&self, arg: Argument<'_>, origin: &Name) -> Result<(), String> {
        check_shape(arg, origin)
    }

    #[inline]
    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        arg.operand().stored(items.into())
    }

    #[inline]
    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        let first = launch.array(self, arg)?;
        if let Some(mapping) = arg.operand().mapping() {
            mapping.pitch.into_iter().chain([first]).for_each(|number| launch.word(number));
        }
        Ok(())
    }

    /// The item works on a copy, so that a thread can issue all of its loads before its first store.
    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let [source, target] = declare_elements(entry, param.name, param.element, param.passing);
        let own = entry.register("own", param.element);
        if param.passing.reads {
            let (loaded, held) = (own.clone(), own.clone());
            entry
                .loads
                .push(Box::new(move |code, item| code.store(&loaded.at(&item.register), source(item))));
            entry.holds.push(Box::new(move |code, item| {
                code.perform(Primitive::Hold.of([held.at(&item.register)], Ty::Unit));
            }));
        }
        if param.passing.writes {
            let own = own.clone();
            entry.stores.push(Box::new(move |code, item| code.store(&target(item), own.at(&item.register))));
        }
        Box::new(move |item| vec![own.at(&item.register)])
    }
}

/// `x: &T` and `x: &mut T`.
#[derive(Debug, Clone, Copy)]
pub struct Own<T> {
    held: *mut T,
    first: usize,
    /// The elements of a larger array that lie between the rows of a box, and between its planes.
    gaps: [usize; 2],
}

impl<T: Pod> Own<T> {
    /// Notes where the elements are.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        // SAFETY: the call is running.
        let gaps = unsafe { source.arg.mapping() }.map_or([0; 2], |mapping| {
            let [width, height, _] = mapping.extent;
            [mapping.pitch[0] - width, mapping.pitch[1] - width * height]
        });
        Self { held: source.arg.ptr.cast(), first: source.arg.first, gaps }
    }

    /// All but the first term are the same along a row.
    #[inline(always)]
    fn place(self, at: At) -> usize {
        let at = at.index();
        at.flat().wrapping_add((at.y() * self.gaps[0] + at.z() * self.gaps[1]).wrapping_sub(self.first))
    }

    /// The item's element.
    #[inline(always)]
    pub unsafe fn get(self, at: At) -> T {
        // SAFETY: the element of each of the call's items is held.
        unsafe { *self.held.add(self.place(at)) }
    }

    /// Replaces the item's element.
    #[inline(always)]
    pub unsafe fn set(self, at: At, value: T) {
        // SAFETY: the element is held, and for a `&mut T` nothing else uses it during the call.
        unsafe { *self.held.add(self.place(at)) = value }
    }

    /// The elements of a group that starts at `at`.
    #[inline(always)]
    pub unsafe fn load(self, at: At, mask: &Mask) -> Lanes<T> {
        let mut values = Lanes::zeroed();
        for lane in mask.lanes() {
            // SAFETY: each lane is one of the call's items.
            values.set(lane, unsafe { self.get(at.ahead(lane)) });
        }
        values
    }

    /// Replaces the elements of a group that starts at `at`.
    #[inline(always)]
    pub unsafe fn store(self, at: At, mask: &Mask, values: &Lanes<T>) {
        for lane in mask.lanes() {
            // SAFETY: each lane is one of the call's items.
            unsafe { self.set(at.ahead(lane), values.get(lane)) };
        }
    }
}
