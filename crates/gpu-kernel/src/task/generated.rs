//! A `#[kernel]` and its reduction, as a table of functions.

use std::any::{TypeId, type_name};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use bytemuck::Pod;

use super::{Partial, tiling};
use crate::abi::{Combine, Dialect, Frame, ItemSource, Kernel};
use crate::error::{Cause, Error};
use crate::lang;

/// Runs a range of items on this thread. The pointer is the first item's place in the destination.
type Run = unsafe fn(&Frame<'_>, Range<usize>, *mut u8, &mut Partial) -> Result<(), Error>;

type Root = fn(Partial, usize) -> Result<Option<Vec<u8>>, Cause>;

/// [`Partial`]'s methods for one combine function.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Reduction {
    pub merged: fn(&Partial) -> Result<Partial, Cause>,
    pub root: Root,
}

/// Everything about a generated kernel that depends on its types.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Generated {
    pub name: &'static str,
    /// Tells kernels and reductions apart within this process.
    pub id: TypeId,
    /// The operand that takes the returned values.
    pub destination: Option<usize>,
    pub output_size: usize,
    pub run: Run,
    pub reduction: Option<Reduction>,
    pub source: fn(Dialect) -> ItemSource,
    path: &'static str,
    hash: u64,
}

impl Generated {
    pub fn map<K: Kernel>(destination: Option<usize>) -> Self {
        Self {
            name: K::NAME,
            id: TypeId::of::<K>(),
            destination,
            output_size: size_of::<K::Output>(),
            run: super::streaming::map::<K>,
            reduction: None,
            source: lang::source::<K>,
            path: type_name::<K>(),
            hash: K::HASH,
        }
    }

    pub fn reduction<K: Kernel, C: Combine<K::Output>>() -> Self {
        Self {
            name: K::NAME,
            id: TypeId::of::<(K, C)>(),
            destination: None,
            output_size: size_of::<K::Output>(),
            run: reduce::<K, C>,
            reduction: Some(Reduction {
                merged: Partial::merged::<K::Output, C>,
                root: Partial::root::<K::Output, C>,
            }),
            source: lang::reduction_source::<K, C>,
            path: type_name::<(K, C)>(),
            hash: K::HASH,
        }
    }

    pub fn key(&self) -> u64 {
        BuildHasherDefault::<DefaultHasher>::default().hash_one((self.path, self.hash))
    }
}

/// The results of one node stay in the first-level cache until they are folded.
const BLOCK_BYTES: usize = 8 << 10;

/// # Safety
///
/// As for [`Kernel::run`], less its demands on `out`.
unsafe fn reduce<K: Kernel, C: Combine<K::Output>>(
    frame: &Frame<'_>,
    items: Range<usize>,
    _: *mut u8,
    partial: &mut Partial,
) -> Result<(), Error> {
    let block = 1 << (BLOCK_BYTES / size_of::<K::Output>().max(1)).min(items.len()).max(1).ilog2();
    let mut scratch = bytemuck::zeroed_vec::<K::Output>(block + block / 2);
    let (results, spare) = scratch.split_at_mut(block);
    // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
    let mut merged = Ok(());
    for node in tiling(items, block) {
        // SAFETY: the caller vouches for the frame, and `results` has room for `block >= node.len` values.
        unsafe { K::run(frame, node.start..node.start + node.len, results.as_mut_ptr()) }
            .map_err(|fault| Error::item(K::NAME, fault))?;
        merged = merged
            .and_then(|()| fold::<_, C>(&mut results[..node.len], spare))
            .and_then(|value| partial.push_merged::<_, C>(node, value));
    }
    merged.map_err(|cause| Error::Reduction { kernel: K::NAME.to_owned(), cause })
}

/// Folds a power of two of values level by level, between two buffers so that each level vectorises.
fn fold<'a, T: Pod, C: Combine<T>>(mut from: &'a mut [T], mut to: &'a mut [T]) -> Result<T, Cause> {
    while from.len() > 1 {
        to = &mut to[..from.len() / 2];
        for (parent, &[left, right]) in to.iter_mut().zip(from.as_chunks().0) {
            *parent = C::combine(left, right)?;
        }
        std::mem::swap(&mut from, &mut to);
    }
    Ok(from[0])
}
