//! The arguments of a call, gathered one parameter at a time.

use std::any::TypeId;
use std::marker::PhantomData;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::array::{InOut, Input, Memory, Output, RawArray, Rows, RowsMut};
use super::{Edges, Shape};
use crate::abi::EdgeRule;
use crate::task::{Access, Operand, Param};

/// What `#[kernel]` fills in: one method call per parameter, in order.
#[derive(Debug, Default)]
pub struct Args<'a> {
    pub(crate) params: SmallVec<[Param; 8]>,
    /// On the heap, which costs less than moving them along with the job.
    pub(crate) operands: Vec<Operand>,
    /// The bytes of the value parameters and of constant edges.
    pub(crate) values: SmallVec<[u8; 64]>,
    pub(crate) over: Option<Shape>,
    /// The first mistake in passing arguments or setting edges. It is reported when the job is run.
    pub(crate) problem: Option<String>,
    borrow: PhantomData<&'a ()>,
}

impl<'a> Args<'a> {
    /// `x: T`.
    pub fn value<T: Pod>(&mut self, value: T) {
        let bytes = self.store(&value);
        self.params.push(Param::Value(bytes));
    }

    /// `at: Index`.
    pub fn index(&mut self) {
        self.params.push(Param::Index);
    }

    /// `x: &T`.
    pub fn own<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A) {
        self.param(Operand::new::<A::Item>(name, array.__read(), Access::Own));
    }

    /// `x: &mut T`. `reads` is false if every item assigns all of `*x` before any use of it.
    pub fn own_mut<A: InOut + ?Sized>(&mut self, name: &'static str, array: &'a mut A, reads: bool) {
        let operand = Operand::new::<A::Item>(name, array.update(), Access::Own);
        self.param(Operand { reads, writes: true, ..operand });
    }

    /// `x: &[T]`.
    pub fn whole<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A) {
        self.param(Operand::new::<A::Item>(name, array.__read(), Access::Whole));
    }

    /// `w: Window<T, R>`.
    pub fn window<A: Input + ?Sized>(&mut self, name: &'static str, array: &'a A, radius: usize) {
        let access = Access::Window { radius, edges: EdgeRule::Clamp };
        self.param(Operand::new::<A::Item>(name, array.__read(), access));
    }

    /// `r: Row<T>`.
    pub fn row<A: Rows + ?Sized>(&mut self, name: &'static str, rows: &'a A) {
        let (array, offsets) = rows.read_rows();
        let access = self.row_access(name, offsets);
        self.param(Operand::new::<A::Item>(name, array, access));
    }

    /// `r: RowMut<T>`.
    pub fn row_mut<A: RowsMut + ?Sized>(&mut self, name: &'static str, rows: &'a mut A) {
        let (array, offsets) = rows.write_rows();
        let access = self.row_access(name, offsets);
        self.param(Operand { writes: true, ..Operand::new::<A::Item>(name, array, access) });
    }

    /// `h: Bins<T>`, where `T` is an integer of 32 or 64 bits.
    pub fn bins<A: InOut + ?Sized>(&mut self, name: &'static str, array: &'a mut A) {
        self.param(Operand { writes: true, ..Operand::new::<A::Item>(name, array.update(), Access::Bins) });
    }

    /// Adds the array that takes the returned values, and gives its place among the operands.
    pub(crate) fn destination<A: Output + ?Sized>(&mut self, array: &'a mut A) -> usize {
        let operand = Operand::new::<A::Item>("the destination", array.__write(), Access::Own);
        self.operands.push(Operand { reads: false, writes: true, ..operand });
        self.operands.len() - 1
    }

    /// Sets the edges of the window called `name`, or of every window.
    pub(crate) fn edges<T: Pod>(&mut self, name: Option<&str>, edges: Edges<T>) {
        let (rule, outside) = edges.split();
        let outside = outside.map(|value| self.store(&value).start);
        let mut found = false;
        for operand in self.operands.iter_mut().filter(|operand| name.is_none_or(|name| name == operand.name))
        {
            let Access::Window { edges, .. } = &mut operand.access else { continue };
            found = true;
            if outside.is_some() && operand.element != TypeId::of::<T>() {
                self.problem.get_or_insert_with(|| {
                    let (name, given) = (operand.name, std::any::type_name::<T>());
                    format!("the window `{name}` does not hold {given}; give it its own `.edges_of(\"{name}\", ..)`")
                });
            }
            *edges = rule;
            operand.outside = outside;
        }
        if !found {
            let which = name.map(|name| format!(" called `{name}`")).unwrap_or_default();
            self.problem.get_or_insert(format!("edges were given, but it has no window{which}"));
        }
    }

    fn store<T: Pod>(&mut self, value: &T) -> std::ops::Range<usize> {
        let start = self.values.len();
        self.values.extend_from_slice(bytemuck::bytes_of(value));
        start..self.values.len()
    }

    pub(crate) fn param(&mut self, operand: Operand) {
        self.params.push(Param::Array(self.operands.len()));
        self.operands.push(operand);
    }

    /// Rows that share their offsets, as the values and columns of a sparse matrix do, share one operand.
    pub(crate) fn row_access(&mut self, name: &'static str, offsets: Option<&'a [usize]>) -> Access {
        let Some(offsets) = offsets else { return Access::Row { len: 0 } };
        let address = offsets.as_ptr().cast_mut().cast::<u8>();
        let known = self.operands.iter().position(|operand| {
            operand.access == Access::Offsets
                && operand.len == offsets.len()
                && matches!(operand.memory, Memory::Host(other) if other == address)
        });
        let offsets = known.unwrap_or_else(|| {
            let array = RawArray { memory: Memory::Host(address), len: offsets.len(), shape: None };
            self.operands.push(Operand::new::<usize>(name, array, Access::Offsets));
            self.operands.len() - 1
        });
        Access::Ragged { offsets }
    }
}
