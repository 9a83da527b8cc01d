//! `.sum()` and the other reductions: how results become nodes of the tree that `partial` describes, on the CPU.

use std::any::{TypeId, type_name};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ops::Range;

use bytemuck::Pod;

use super::partial::{Merges, Partial, tiling};
use crate::error::{Cause, Error};
use crate::lang::ir::Expr;
use crate::lang::ir::build::{Builder, Callee};
use crate::lang::{Combine, Define, Elementwise, Merge, Sum, apart, define_merge};
use crate::tuning::FOLD_BLOCK_BYTES;

/// Computes some items, and puts their results at an address.
type Run<'r> = &'r mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>;
type Root = fn(Partial, usize) -> Result<Option<Vec<u8>>, Cause>;

/// One item's result, in device code.
pub(crate) struct Leaf {
    pub result: Expr,
    pub item: Expr,
    /// Whether it is the thread's first. The others follow in the order of their items.
    pub is_first: Expr,
}

/// One kind of reduction, for one type of result.
pub(crate) trait Reduce: Merges {
    type Result: Copy;

    /// Builds the IR of `merge`.
    const DEFINE: Define;

    /// The node of a power of two of results, from item `first` on. `spare` has room for half as many.
    fn fold(
        results: &mut [Self::Result],
        spare: &mut [MaybeUninit<Self::Result>],
        first: usize,
    ) -> Result<Self::Node, Cause>;

    /// If it commutes: merges a result into the node at `place`, in device code.
    fn absorb(code: &mut Builder, merge: Callee, place: &Expr, Leaf { result, is_first, .. }: Leaf) {
        let leaf = result.cast(place.ty);
        code.store(place, is_first.select(leaf.clone(), merge.call([place.clone(), leaf])));
    }
}

/// A [`Reduce`] with its types erased.
#[derive(Debug)]
pub(crate) struct Reduction {
    id: TypeId,
    pub path: fn() -> &'static str,
    pub commutes: bool,
    pub node_size: usize,
    pub define: Define,
    pub absorb: fn(&mut Builder, Callee, &Expr, Leaf),
    /// It must be given what writes results of its type.
    pub run: unsafe fn(&str, Range<usize>, &mut Partial, Run<'_>) -> Result<(), Error>,
    /// [`Partial`]'s methods for it.
    pub merged: fn(&Partial) -> Result<Partial, Cause>,
    pub root: Root,
}

impl Reduction {
    pub fn of<R: Reduce>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<R>(),
                path: type_name::<R>,
                commutes: R::COMMUTES,
                node_size: size_of::<R::Node>(),
                define: R::DEFINE,
                absorb: R::absorb,
                run: reduce::<R>,
                merged: Partial::merged::<R>,
                root: Partial::root::<R>,
            }
        }
    }
}

impl PartialEq for Reduction {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Eq for Reduction {}

/// # Safety
///
/// Unless `run` fails, it writes an `R::Result` for each item that it is given.
unsafe fn reduce<R: Reduce>(
    kernel: &str,
    items: Range<usize>,
    partial: &mut Partial,
    run: Run<'_>,
) -> Result<(), Error> {
    let block = 1 << (FOLD_BLOCK_BYTES / size_of::<R::Result>().max(1)).min(items.len()).max(1).ilog2();
    let mut scratch = Box::<[R::Result]>::new_uninit_slice(block + block / 2);
    let (results, spare) = scratch.split_at_mut(block);
    // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
    let mut merged = Ok(());
    for node in tiling(items, block) {
        run(node.start..node.start + node.len, results.as_mut_ptr().cast())?;
        // SAFETY: `run` has just written them.
        let results = unsafe { results[..node.len].assume_init_mut() };
        merged = merged
            .and_then(|()| {
                apart(
                    #[inline(always)]
                    || R::fold(results, spare, node.start),
                )
            })
            .and_then(|value| partial.push_merged::<R>(node, value));
    }
    merged.map_err(|cause| Error::Reduction { kernel: kernel.to_owned(), cause })
}

/// Folds neighbours level by level, between two buffers so that each level vectorises.
#[inline(always)]
fn in_order<M: Merges>(
    results: &mut [M::Node],
    spare: &mut [MaybeUninit<M::Node>],
) -> Result<M::Node, Cause> {
    #[inline(always)]
    fn level<'a, M: Merges>(
        from: &[M::Node],
        to: &'a mut [MaybeUninit<M::Node>],
    ) -> Result<&'a mut [M::Node], Cause> {
        let to = &mut to[..from.len() / 2];
        for (parent, &[left, right]) in to.iter_mut().zip(from.as_chunks().0) {
            parent.write(M::merge(left, right)?);
        }
        // SAFETY: there is a pair for each.
        Ok(unsafe { to.assume_init_mut() })
    }

    let (mut from, mut to) = (results, spare);
    while from.len() > 1 {
        let parents = level::<M>(from, to)?;
        // SAFETY: only `level` writes there, and only values.
        (from, to) = (parents, unsafe { &mut *(std::ptr::from_mut(from) as *mut [MaybeUninit<M::Node>]) });
    }
    Ok(from[0])
}

/// Folds the second half onto the first, again and again, which needs no shuffles.
#[inline(always)]
fn in_any_order<M: Merges>(mut results: &mut [M::Node]) -> Result<M::Node, Cause> {
    while results.len() > 1 {
        let upper;
        (results, upper) = results.split_at_mut(results.len() / 2);
        for (left, right) in results.iter_mut().zip(upper) {
            *left = M::merge(*left, *right)?;
        }
    }
    Ok(results[0])
}

/// `.reduce::<C>(..)`.
pub(crate) struct With<T, C>(PhantomData<(T, C)>);

// SAFETY: the node is `Pod`.
unsafe impl<T: Pod, C: Combine<T>> Merges for With<T, C> {
    type Node = T;
    const COMMUTES: bool = false;

    #[inline(always)]
    fn merge(left: T, right: T) -> Result<T, Cause> {
        C::combine(left, right)
    }

    fn write(node: &T, bytes: &mut [u8]) {
        bytes.copy_from_slice(bytemuck::bytes_of(node));
    }
}

impl<T: Pod, C: Combine<T>> Reduce for With<T, C> {
    type Result = T;
    const DEFINE: Define = C::define;

    #[inline(always)]
    fn fold(results: &mut [T], spare: &mut [MaybeUninit<T>], _: usize) -> Result<T, Cause> {
        in_order::<Self>(results, spare)
    }
}

/// `.sum()`, `.min()` and `.max()` of results that are an `R`, as nodes that are a `T`.
pub(crate) struct BuiltIn<T, M, R = T>(PhantomData<(T, M, R)>);

/// `.count()`.
pub(crate) type Count = BuiltIn<usize, Sum, bool>;

// SAFETY: `Elementwise` vouches for the node.
unsafe impl<T: Elementwise, M: Merge, R: 'static> Merges for BuiltIn<T, M, R> {
    type Node = T;
    const COMMUTES: bool = !(M::ROUNDS && T::__HAS_FLOATS);

    #[inline(always)]
    fn merge(left: T, right: T) -> Result<T, Cause> {
        Ok(left.__merge::<M>(right))
    }

    fn write(node: &T, bytes: &mut [u8]) {
        node.__write(bytes);
    }
}

impl<T: Elementwise, M: Merge> Reduce for BuiltIn<T, M> {
    type Result = T;
    const DEFINE: Define = define_merge::<M, T>;

    #[inline(always)]
    fn fold(results: &mut [T], spare: &mut [MaybeUninit<T>], _: usize) -> Result<T, Cause> {
        if Self::COMMUTES { in_any_order::<Self>(results) } else { in_order::<Self>(results, spare) }
    }
}

impl Reduce for Count {
    type Result = bool;
    const DEFINE: Define = define_merge::<Sum, usize>;

    #[inline(always)]
    fn fold(results: &mut [bool], _: &mut [MaybeUninit<bool>], _: usize) -> Result<usize, Cause> {
        const { assert!(FOLD_BLOCK_BYTES <= u16::MAX as usize) };
        Ok(results.iter().fold(0u16, |count, &it| count.wrapping_add(it.into())).into())
    }
}
