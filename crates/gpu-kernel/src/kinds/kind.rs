//! What every kind of parameter answers, and what it is given to answer with.

use std::ops::Range;

use smallvec::SmallVec;

use crate::abi::{Frame, HostArg};
use crate::access::Access;
use crate::args::{Args, DeviceView, Footprint, HostView, Name, Operand, Param};
use crate::entry::{Arguments, Entry, Module, Passing, global};
use crate::error::Error;
use crate::lang::ir::build::U64;
use crate::lang::ir::{Expr, Op, Role, Ty};
use crate::mapping::Mapping;
use crate::program::RawArg;
use crate::shape::Shape;

/// [`Access`] answers for whichever it names. The defaults are those of an array that every item sees whole.
pub(crate) trait Kind: Sized {
    /// Whether an item needs its position for it.
    fn is_placed(&self) -> bool {
        false
    }

    /// The job's shape, if the operand tells it and none with one element for each item does.
    #[inline]
    fn shape(&self, _: &Operand) -> Option<Shape> {
        None
    }

    /// Whether an operand fits the job's shape, which `origin` gave. Earlier operands have been checked.
    #[inline]
    fn check(&self, _: Argument<'_>, _origin: &Name) -> Result<(), String> {
        Ok(())
    }

    /// The elements of the whole array that `items` touch.
    #[inline]
    fn footprint(&self, arg: Argument<'_>, _items: Range<usize>) -> Footprint {
        (0..arg.operand().len).into()
    }

    /// Fills in what its view on the CPU is made from, which starts unused. Copying one would be much of a small job.
    #[inline]
    fn on_host(&self, arg: Argument<'_>, views: &[HostView], host: &mut HostArg) {
        arg.locate(views, host);
    }

    /// The elements of work-group memory that it would like for a copy.
    #[inline]
    fn local_room(&self, _: &Operand) -> usize {
        0
    }

    /// Passes what [`declare`](Self::declare) declares.
    #[inline]
    fn pass<'t>(&self, arg: Argument<'t>, launch: &mut Launch<'t, '_>) -> Result<(), Error> {
        launch.array(self, arg)?;
        launch.word(arg.operand().len);
        Ok(())
    }

    /// Adds its parameters and statements to an entry point. An array starts at the footprint of the launch.
    fn declare(&self, entry: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let parts = vec![entry.array(param.name, param.element, param.passing), entry.code.value("len", U64)];
        Box::new(move |_| parts.clone())
    }

    /// What a function takes in place of a view: the name, type and role of each part. One with no name has the view's.
    /// If the view is indexed, the first points at its elements.
    fn parts(&self, _: &mut Module, element: Ty, writes: bool) -> Vec<(&'static str, Ty, Role)> {
        vec![("", element, global(writes)), ("len", U64, Role::Local)]
    }

    /// An operation on a view, in terms of its parts and the other operands.
    fn lower(&self, _: &mut Module, op: Op, parts: &[Expr], _args: &[Expr]) -> Expr {
        assert_eq!(op, Op::Len, "the validator allows nothing else of this view");
        parts[1].clone()
    }
}

/// The argument of one parameter.
#[derive(Clone, Copy)]
pub(crate) struct Argument<'t> {
    pub args: &'t Args<'t>,
    pub param: Param,
}

impl<'t> Argument<'t> {
    pub fn of_operand(args: &'t Args<'t>, operand: usize) -> Self {
        Self { args, param: Param::Array(operand) }
    }

    pub fn access(self) -> Access {
        self.args.access(self.param)
    }

    /// Its place among the operands.
    #[inline]
    pub fn place(self) -> usize {
        let Param::Array(at) = self.param else { unreachable!("only an array has a place") };
        at
    }

    #[inline]
    pub fn operand(self) -> &'t Operand {
        &self.args.operands[self.place()]
    }

    /// Says where its elements are, and no more.
    #[inline]
    pub fn locate(self, views: &[HostView], host: &mut HostArg) {
        let (operand, view) = (self.operand(), views[self.place()]);
        (host.ptr, host.first, host.len) = (view.ptr, operand.place_in_whole(view.first), operand.whole);
        host.mapping = operand.mapping().map_or(std::ptr::null(), std::ptr::from_ref);
    }
}

/// One parameter of a kernel, for which an entry point is being built.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    pub name: &'static str,
    pub element: Ty,
    pub passing: &'a Passing,
}

/// The arguments of one launch, so far.
pub(crate) struct Launch<'t, 'v> {
    pub items: Range<usize>,
    pub views: &'v [DeviceView],
    pub passed: SmallVec<[RawArg<'t>; 16]>,
}

impl Launch<'_, '_> {
    /// Passes the footprint of the items, and gives the index of its first element in the whole array.
    pub fn array(&mut self, kind: &impl Kind, arg: Argument<'_>) -> Result<usize, Error> {
        let operand = arg.operand();
        let footprint = operand.locate(kind.footprint(arg, self.items.clone()));
        let (span, first) = self.views[arg.place()].part(operand, footprint)?;
        self.passed.push(RawArg::array(span, operand.writes));
        Ok(operand.place_in_whole(first))
    }

    /// Passes a `u64`.
    pub fn word(&mut self, number: usize) {
        self.passed.push(RawArg::Word(number as u64));
    }
}

/// One argument in host memory, with what is needed to read it.
#[derive(Debug, Clone, Copy)]
pub struct Source {
    pub(super) arg: HostArg,
    pub(super) domain: [usize; 3],
    pub(super) first_item: usize,
}

impl Source {
    /// The argument for the parameter at `position`.
    #[inline(always)]
    pub fn new(frame: &Frame<'_>, position: usize, first_item: usize) -> Self {
        Self { arg: frame.args[position], domain: frame.domain, first_item }
    }

    /// Where each item's element is.
    ///
    /// # Safety
    ///
    /// The call that it is of has not ended.
    #[inline(always)]
    pub(super) unsafe fn mapping(&self) -> Mapping {
        // SAFETY: the caller's promise is the same.
        unsafe { self.arg.mapping() }.copied().unwrap_or(Mapping::dense(self.domain))
    }

    /// The start of the elements. An empty array may have no aligned address of its own.
    #[inline(always)]
    pub(super) fn elements<T>(&self) -> *mut T {
        let start = self.arg.ptr.cast::<T>();
        if start.is_null() || !start.is_aligned() { std::ptr::dangling_mut() } else { start }
    }
}
