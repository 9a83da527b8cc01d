//! `w: Window<T, R>`: the elements round the item's own, with a rule for what lies beyond the edges.

mod device;
mod halo;

use std::any::{TypeId, type_name};
use std::ops::Range;
use std::ptr::{self, NonNull};

use bytemuck::Pod;

use super::kind::{Argument, Declared, Kind, Launch, Source};
use super::own::check_shape;
use crate::abi::HostArg;
use crate::access::{Access, EdgeRule, Edges};
use crate::args::{Args, Footprint, HostView, Input, Name, Operand, Param, Regrid};
use crate::entry::{Arguments, Entry, Module, global};
use crate::error::Error;
use crate::lang::ir::{Expr, Op, Role, Ty};
use crate::lang::{At, Grid, Window};
use crate::mapping::{Mapping, Reach, position};
use crate::program::RawArg;

impl<'a> Args<'a> {
    /// `w: Window<T, R>`.
    pub fn window<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A, radius: usize) {
        self.array(Operand::read(name, array, Access::Window { radius, edges: EdgeRule::Clamp }));
    }

    /// Narrows each window to what its parameter can reach.
    #[inline]
    pub(crate) fn limit_reaches(&mut self, reaches: &[Reach]) {
        for (param, &reach) in self.params.iter().zip(reaches) {
            if let &Param::Array(at) = param {
                self.operands[at].reach = reach;
            }
        }
    }

    /// Changes how the call's own window called `name` follows the items.
    pub(crate) fn regrid(&mut self, name: &str, change: impl FnOnce(&mut Regrid)) {
        let is_it = |at: &usize| self.operands[*at].name == name && self.operands[*at].has_halo();
        let mut arrays =
            self.params.iter().filter_map(|it| if let Param::Array(at) = it { Some(*at) } else { None });
        match arrays.find(is_it) {
            Some(at) => {
                change(
                    self.operands[at]
                        .regrid
                        .get_or_insert(Regrid { origin: None, step: 1, repeat: 1 }.into()),
                );
            }
            None => drop(self.problem.get_or_insert(format!("it has no window called `{name}`"))),
        }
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
    fn is_placed(&self) -> bool {
        true
    }

    fn check(&self, arg: Argument<'_>, origin: &Name) -> Result<(), String> {
        // A grid of its own was checked when it was given its mapping.
        if arg.operand().regrid.is_some() { Ok(()) } else { check_shape(arg, origin) }
    }

    fn footprint(&self, arg: Argument<'_>, items: Range<usize>) -> Footprint {
        let operand = arg.operand();
        if items.is_empty() || (items.len() == arg.args.items && operand.regrid.is_none()) {
            return operand.stored(items.into());
        }
        operand.stored(halo::with_halo(operand, settings(arg.access()), arg.args.shape.domain(), items))
    }

    fn on_host(&self, arg: Argument<'_>, views: &[HostView], host: &mut HostArg) {
        arg.locate(views, host);
        host.outside = arg.args.outside(arg.operand()).map_or(ptr::null(), <[u8]>::as_ptr);
        (host.edges, host.reach) = (settings(arg.access()).1, arg.operand().reach);
    }

    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        static ZEROS: [u8; 32 << 10] = [0; 32 << 10];
        let (first, operand) = (launch.array(self, arg)?, arg.operand());
        match operand.mapping() {
            None => launch.word((launch.items.start + operand.whole - first) % operand.whole),
            Some(Mapping { extent, pitch, origin, .. }) => {
                let numbers = extent.iter().chain(pitch).chain(origin).copied();
                numbers.chain([operand.whole, first]).for_each(|number| launch.word(number));
            }
        }
        let outside = arg.args.outside(operand).or(ZEROS.get(..operand.size)).ok_or_else(|| {
            Error::arguments(operand.name, format!("a window's elements cannot have {} bytes", operand.size))
        })?;
        launch.passed.push(RawArg::bytes(outside));
        Ok(())
    }

    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        device::declare(entry, param, settings(param.passing.access))
    }

    fn parts(&self, module: &mut Module, element: Ty, _: bool) -> Vec<(&'static str, Ty, Role)> {
        let around = device::around_type(module);
        vec![("", element, global(false)), ("around", around, Role::Local), ("outside", element, Role::Local)]
    }

    fn lower(&self, module: &mut Module, _: Op, parts: &[Expr], offsets: &[Expr]) -> Expr {
        device::get(module, parts, offsets)
    }
}

/// `w: Window<T, R>`.
#[derive(Debug, Clone, Copy)]
pub struct Windows<T, const R: usize>(Grid<T>);

impl<T: Pod, const R: usize> Windows<T, R> {
    /// Notes where the elements are, and what lies beyond them.
    #[inline(always)]
    pub unsafe fn new(source: Source) -> Self {
        let HostArg { ptr, first, len, edges, outside, reach, .. } = source.arg;
        // SAFETY: `outside` is null or points at the bytes of a `T`.
        let outside = NonNull::new(outside.cast_mut()).map(|value| unsafe { value.cast().read_unaligned() });
        let outside = outside.unwrap_or(T::zeroed());
        // SAFETY: the call is running.
        let (mapping, is_mapped) = (unsafe { source.mapping() }, !source.arg.mapping.is_null());
        // The centres of the call's items are held in one piece, so all lie on the same side of the array's end.
        let mut centre = source.first_item;
        if is_mapped {
            let at = mapping.centre(position(source.domain, centre));
            centre = mapping.offset([0, 1, 2].map(|axis| at[axis].min(mapping.extent[axis] - 1)));
        }
        let shift = if centre < first { len - first } else { first.wrapping_neg() };
        Self(Grid { held: ptr.cast(), first, len, shift, mapping, is_mapped, reach, edges, outside })
    }

    /// The item's window.
    #[inline(always)]
    pub unsafe fn get<'a>(self, at: At) -> Window<'a, T, R> {
        // SAFETY: the item's footprint is held, and the loops work out `interior` for the largest radius.
        unsafe { Window::from_grid(self.0, at.index(), at.zone()) }
    }
}
