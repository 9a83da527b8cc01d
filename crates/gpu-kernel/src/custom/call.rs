//! Passes arguments to a hand-written kernel, checking each against its declaration.

use std::sync::Arc;

use bytemuck::Pod;

use super::declare::Declaration;
use super::signature::{Declared, Element, Kind, Use};
use crate::access::Access;
use crate::args::{Args, Operand, Rows, RowsMut};
use crate::job::sealed::Sealed;
use crate::job::{IntoJob, Job};
use crate::shape::Shape;
use crate::task::Body;

/// A [`Custom`](super::Custom) kernel with the arguments given so far: its values and arrays, in their declared order.
/// One that does not match is an error when the job is run.
#[derive(Debug)]
#[must_use = "a kernel call does nothing until it is run"]
pub struct CustomCall<'a> {
    kernel: Arc<Declaration>,
    args: Args<'a>,
}

impl<'a> CustomCall<'a> {
    pub(super) fn new(kernel: Arc<Declaration>) -> Self {
        Self { kernel, args: Args::default() }
    }

    /// Passes a value.
    pub fn value<T: Pod>(mut self, value: T) -> Self {
        self.declared(Element::of::<T>(), "a value");
        self.args.value(value);
        self
    }

    /// Passes an array that the kernel only reads.
    pub fn read<A: Rows + ?Sized>(mut self, array: &'a A) -> Self {
        let (array, offsets) = array.read_rows();
        self.check_offsets(offsets.as_ref());
        let (name, used) = self.declared(Element::of::<A::Item>(), role(false, offsets.is_some()));
        self.args.rows(Operand::new::<A::Item>(name, array, used.meaning().0), offsets);
        self
    }

    /// Passes an array that the kernel changes.
    pub fn write<A: RowsMut + ?Sized>(mut self, array: &'a mut A) -> Self {
        let (array, offsets) = array.write_rows();
        self.check_offsets(offsets.as_ref());
        let (name, used) = self.declared(Element::of::<A::Item>(), role(true, offsets.is_some()));
        let operand = Operand::new::<A::Item>(name, array, used.meaning().0);
        self.args.rows(Operand { reads: used.reads(), writes: true, ..operand }, offsets);
        self
    }

    /// Sets the items, as [`Call::over`](crate::Call::over) does.
    pub fn over(mut self, shape: impl Into<Shape>) -> Self {
        self.args.over = Some(shape.into());
        self
    }

    fn check_offsets(&mut self, offsets: Option<&Operand>) {
        if offsets.is_some_and(|offsets| offsets.size != size_of::<usize>()) {
            self.args
                .problem
                .get_or_insert("a custom kernel takes the offsets of ragged rows as `usize`".into());
        }
    }

    /// The next parameter. If the argument does not match it, the job is marked as one that cannot run.
    fn declared(&mut self, given: Element, given_role: &str) -> (&'static str, Use) {
        let position = self.args.params.len();
        let (name, element, used) = match self.kernel.signature.arguments().nth(position) {
            Some(&Declared { name, kind: Kind::Value { element } }) => (name, element, None),
            Some(&Declared { name, kind: Kind::Array { element, used } }) => (name, element, Some(used)),
            _ => {
                self.args.problem.get_or_insert(format!("it takes {position} arguments, but was given more"));
                return ("", Use::Whole);
            }
        };
        let wanted = used
            .map(Use::meaning)
            .map_or("a value", |(access, writes)| role(writes, matches!(access, Access::Ragged { .. })));
        if wanted != given_role || element.id != given.id {
            let (element, given) = (element.name, given.name);
            let problem = format!("`{name}` is {wanted} ({element}), but was given {given_role} ({given})");
            self.args.problem.get_or_insert(problem);
        }
        (name, used.unwrap_or(Use::Whole))
    }
}

fn role(writes: bool, ragged: bool) -> &'static str {
    match (writes, ragged) {
        (false, false) => "an array to read",
        (true, false) => "an array to write",
        (false, true) => "ragged rows to read",
        (true, true) => "ragged rows to write",
    }
}

impl Sealed for CustomCall<'_> {}

impl<'a> IntoJob<'a> for CustomCall<'a> {
    type Value = ();

    fn into_job(mut self) -> Job<'a> {
        if let Some(missing) = self.kernel.signature.arguments().nth(self.args.params.len()) {
            self.args.problem.get_or_insert(format!("no argument was given for `{}`", missing.name));
        }
        Job::new(self.args, Body::Handwritten(self.kernel), ())
    }
}
