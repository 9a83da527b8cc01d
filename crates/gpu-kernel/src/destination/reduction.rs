//! `.sum()` and the other reductions: how results become nodes of the tree that `partial` describes, on the CPU.

use std::any::{TypeId, type_name};
use std::hint::black_box;
use std::marker::PhantomData;
use std::mem::transmute_copy;
use std::ops::Range;

use bytemuck::Pod;

use super::partial::{Merges, Node, Partial, tiling};
use crate::abi::Frame;
use crate::ahead::Ahead;
use crate::error::{Cause, Error};
use crate::lang::ir::Expr;
use crate::lang::ir::build::{Builder, Callee};
use crate::lang::{
    Block, Combine, Define, Elementwise, Kernel, Merge, Sum, apart, define_merge, in_pairs, run_merging,
};
use crate::tuning::{
    FOLD_BLOCK_BYTES, ITEMS_MERGED_AT_ONCE, LANES, LARGEST_RESULT_IN_LANES, MERGING_PREFETCH_BYTES,
};

/// Computes some items, and puts their results at an address.
type Run<'r> = &'r mut dyn FnMut(Range<usize>, *mut u8) -> Result<(), Error>;
/// [`run_merging`], given the address and the number of the nodes.
type RunMerging = unsafe fn(&Frame<'_>, usize, *mut u8, usize, Ahead) -> bool;
/// It is given the frame of a kernel that is no chain.
type RunPiece = unsafe fn(
    (&str, Option<(&Frame<'_>, RunMerging)>),
    Range<usize>,
    Ahead,
    &mut Partial,
    Run<'_>,
) -> Result<(), Error>;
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
    /// Whether that is the library's, which ends and cannot fail whatever it is given.
    const IS_BUILT_IN: bool = true;

    /// The node of a power of two of results, from item `first` on. It may change them.
    fn fold(results: &mut [Self::Result], first: usize, ahead: Ahead) -> Result<Self::Node, Cause>;

    /// Whether a result is a node, and [`merge_results`](Self::merge_results) merges two.
    const MERGES_RESULTS: bool = false;

    fn merge_results(_: Self::Result, _: Self::Result) -> Self::Result {
        unreachable!("its results are no nodes")
    }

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
    pub run: RunPiece,
    pub run_merging: RunMerging,
    /// [`Partial`]'s methods for it.
    pub merged: fn(&Partial) -> Result<Partial, Cause>,
    pub root: Root,
}

impl Reduction {
    /// `R` takes what `K` returns.
    pub fn of<K: Kernel, R: Reduce>() -> &'static Self {
        const {
            &Self {
                id: TypeId::of::<R>(),
                path: type_name::<R>,
                commutes: R::COMMUTES,
                node_size: size_of::<R::Node>(),
                define: R::DEFINE,
                absorb: R::absorb,
                run: reduce::<R>,
                run_merging: merging::<K, R>,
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
/// As for [`run_merging`], with room for so many results of `K`, which are those of `R`.
unsafe fn merging<K: Kernel, R: Reduce>(
    frame: &Frame<'_>,
    first: usize,
    nodes: *mut u8,
    len: usize,
    ahead: Ahead,
) -> bool {
    let mut ahead = ahead.skip(first).further(MERGING_PREFETCH_BYTES);
    // SAFETY: the caller vouches for the room, and that the two types are one.
    R::MERGES_RESULTS
        && unsafe {
            run_merging::<K>(
                frame,
                first,
                std::slice::from_raw_parts_mut(nodes.cast(), len),
                #[inline(always)]
                |left, right| {
                    transmute_copy(&R::merge_results(transmute_copy(&left), transmute_copy(&right)))
                },
                #[inline(always)]
                move |items| ahead.fetch(items),
            )
        }
}

/// # Safety
///
/// Unless `run` fails, it writes an `R::Result` for each item that it is given. So would the frame's kernel.
unsafe fn reduce<R: Reduce>(
    (kernel, mut merging): (&str, Option<(&Frame<'_>, RunMerging)>),
    mut items: Range<usize>,
    ahead: Ahead,
    partial: &mut Partial,
    run: Run<'_>,
) -> Result<(), Error> {
    let mut block = Box::new_uninit();
    let results = Block::<R::Result>::places(&mut block);
    // A failing item outranks a failing merge wherever the job was cut, so the items go on after one.
    let mut merged = Ok(());
    while let Some(whole) = tiling(items.clone(), results.len() * ITEMS_MERGED_AT_ONCE).next() {
        let (start, room, merges) =
            (whole.start, results.as_mut_ptr().cast(), whole.len / ITEMS_MERGED_AT_ONCE);
        // SAFETY: they are among the items, and there is room for that many.
        merging.take_if(|(frame, run)| merges >= LANES && !unsafe { run(frame, start, room, merges, ahead) });
        let (node, len, ahead) = if merging.is_some() && merges >= LANES {
            (whole, merges, Ahead::NONE)
        } else {
            let len = whole.len.min(results.len());
            run(start..start + len, room)?;
            (Node { start, len }, len, ahead.skip(start + len))
        };
        // SAFETY: they have just been written.
        let results = unsafe { results[..len].assume_init_mut() };
        merged = merged
            .and_then(|()| {
                apart(
                    #[inline(always)]
                    || R::fold(results, start, ahead),
                )
            })
            .and_then(|value| partial.push_merged::<R>(node, value));
        items.start += node.len;
    }
    merged.map_err(|cause| Error::Reduction { kernel: kernel.to_owned(), cause })
}

#[inline(always)]
fn in_order<M: Merges>(results: &mut [M::Node], by_lanes: bool, mut ahead: Ahead) -> Result<M::Node, Cause> {
    in_pairs(
        results,
        by_lanes,
        #[inline(always)]
        |left, right| M::merge(left, right),
        #[inline(always)]
        |items| ahead.fetch(items),
    )
}

/// Folds the second half onto the first, again and again, which needs no shuffles.
#[inline(always)]
fn in_any_order<M: Merges>(mut results: &mut [M::Node], mut ahead: Ahead) -> Result<M::Node, Cause> {
    while results.len() > 1 {
        let upper;
        (results, upper) = results.split_at_mut(results.len() / 2);
        let ((lefts, left_rest), (rights, right_rest)) =
            (results.as_chunks_mut::<LANES>(), upper.as_chunks::<LANES>());
        for (left, right) in lefts.iter_mut().zip(rights) {
            for (left, right) in left.iter_mut().zip(right) {
                *left = M::merge(*left, *right)?;
            }
            ahead.fetch(LANES);
            black_box(());
        }
        for (left, right) in left_rest.iter_mut().zip(right_rest) {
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
    const IS_BUILT_IN: bool = false;

    #[inline(always)]
    fn fold(results: &mut [T], _: usize, ahead: Ahead) -> Result<T, Cause> {
        in_order::<Self>(results, size_of::<T>() <= LARGEST_RESULT_IN_LANES, ahead)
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
    const MERGES_RESULTS: bool = true;

    #[inline(always)]
    fn merge_results(left: T, right: T) -> T {
        left.__merge::<M>(right)
    }

    #[inline(always)]
    fn fold(results: &mut [T], _: usize, ahead: Ahead) -> Result<T, Cause> {
        // The parts of a larger one fill a vector by themselves.
        if Self::COMMUTES {
            in_any_order::<Self>(results, ahead)
        } else {
            in_order::<Self>(results, size_of::<T>() < 16, ahead)
        }
    }
}

impl Reduce for Count {
    type Result = bool;
    const DEFINE: Define = define_merge::<Sum, usize>;

    #[inline(always)]
    fn fold(results: &mut [bool], _: usize, _: Ahead) -> Result<usize, Cause> {
        const { assert!(FOLD_BLOCK_BYTES <= u16::MAX as usize) };
        Ok(results.iter().fold(0u16, |count, &it| count.wrapping_add(it.into())).into())
    }
}
