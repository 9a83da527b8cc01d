//! The arguments of a call, gathered one parameter at a time.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::code::Code;
use super::operand::Operand;
use crate::access::Access;
use crate::relay::Relay;
use crate::shape::Shape;

/// Where the argument of one parameter is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Param {
    /// Among the value bytes.
    Value { start: u32, len: u32 },
    /// It is this operand.
    Array(usize),
    /// It is the item's position.
    Index,
    /// This link returns it.
    Link(usize),
}

/// A call whose values a later one reads in place of an array.
#[derive(Debug, Clone)]
pub(crate) struct Link {
    pub code: &'static Code,
    pub params: SmallVec<[Param; 8]>,
    pub over: Option<Shape>,
    /// The address of the call, which is borrowed. It shows when one call is passed twice. It is 0 for the job's own
    /// call, when the library has added a link behind it.
    pub lender: usize,
}

/// What `#[kernel]` fills in: one method call per parameter, in order. Each kind of parameter has its method.
#[derive(Debug, Clone)]
pub struct Args<'a> {
    pub(crate) params: SmallVec<[Param; 8]>,
    /// The inner calls of a chain, in the order in which an item runs them. They use the same operands and values.
    pub(crate) links: Vec<Link>,
    /// On the heap, which costs less than moving them along with the job.
    pub(crate) operands: Vec<Operand>,
    /// The bytes of the value parameters and of constant edges.
    pub(crate) values: SmallVec<[u8; 64]>,
    /// What the destination takes, if it is tiled.
    pub(crate) extras: Vec<Param>,
    /// If it is a scan or a filter of one pass, for the CPU.
    pub(crate) relay: Option<Arc<Relay>>,
    /// Every piece starts at a multiple of this, and also runs `overlap` items beyond its end.
    pub(crate) granule: usize,
    pub(crate) overlap: usize,
    pub(crate) over: Option<Shape>,
    /// The first mistake in passing arguments or setting edges. It is reported when the job is run.
    pub(crate) problem: Option<String>,
    /// The job's shape and its number of items, once the arguments have been checked.
    pub(crate) shape: Shape,
    pub(crate) items: usize,
    borrow: PhantomData<&'a ()>,
}

impl Default for Args<'_> {
    #[inline]
    fn default() -> Self {
        let (params, links, operands, values) = Default::default();
        let shape = Shape::from(0);
        Self {
            params,
            links,
            operands,
            values,
            extras: Vec::new(),
            relay: None,
            granule: 1,
            overlap: 0,
            over: None,
            problem: None,
            shape,
            items: 0,
            borrow: PhantomData,
        }
    }
}

impl Args<'_> {
    /// Keeps some bytes among the values, and gives their start.
    #[inline]
    pub(crate) fn keep(&mut self, bytes: &[u8]) -> usize {
        self.values.extend_from_slice(bytes);
        self.values.len() - bytes.len()
    }

    /// Keeps the bytes of a value parameter. No stack could have held 2^32 of them.
    #[inline]
    pub(crate) fn value_of(&mut self, bytes: &[u8]) -> Param {
        Param::Value { start: self.keep(bytes) as u32, len: bytes.len() as u32 }
    }

    /// The bytes of a parameter, if it is a value.
    #[inline]
    pub(crate) fn bytes(&self, param: Param) -> Option<&[u8]> {
        let Param::Value { start, len } = param else { return None };
        Some(&self.values[start as usize..][..len as usize])
    }

    /// Adds an operand, and gives its place.
    #[inline]
    pub(crate) fn operand(&mut self, operand: Operand) -> usize {
        self.operands.push(operand);
        self.operands.len() - 1
    }

    /// Passes an operand for the next parameter.
    #[inline]
    pub(crate) fn array(&mut self, operand: Operand) {
        let at = self.operand(operand);
        self.params.push(Param::Array(at));
    }

    /// The items that are run for a piece.
    #[inline]
    pub(crate) fn with_overlap(&self, items: Range<usize>) -> Range<usize> {
        items.start..self.items.min(items.end.saturating_add(self.overlap))
    }

    /// Each link, and then the call's own.
    pub(crate) fn codes(&self, last: &'static Code) -> impl Iterator<Item = &'static Code> {
        self.links.iter().map(|link| link.code).chain([last])
    }

    /// The parameters of each link, and then the call's own.
    pub(crate) fn all_params(&self) -> impl Iterator<Item = Param> + Clone {
        self.links.iter().flat_map(|link| &link.params).chain(&self.params).copied()
    }

    #[inline]
    pub(crate) fn access(&self, param: Param) -> Access {
        match param {
            Param::Value { .. } => Access::Value,
            Param::Array(at) => self.operands[at].access,
            Param::Index => Access::Index,
            Param::Link(link) => Access::Link(link),
        }
    }

    /// The operand that takes the result of a reduction, if one does.
    pub(crate) fn total(&self) -> Option<usize> {
        self.operands.len().checked_sub(1).filter(|&last| self.operands[last].access == Access::Total)
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        self.operands.iter().any(|operand| operand.mapping.is_some())
    }

    /// The bytes of an operand's constant edge, if it has one.
    pub(crate) fn outside(&self, operand: &Operand) -> Option<&[u8]> {
        operand.outside.map(|start| &self.values[start..][..operand.size])
    }
}
