//! The two sweeps of a scan on the CPU. Each level of the tree has a run of its own, so that all loops vectorise.

use std::hint::black_box;

use bytemuck::Pod;
use smallvec::SmallVec;

use super::super::behind::Behind;
use super::super::reduction::Reduce;
use crate::ahead::Ahead;
use crate::error::Cause;
use crate::lang::apart;
use crate::tuning::{LARGEST_RESULT_IN_LANES, VECTOR_LANES};

/// Makes the tree over some values in `room`, which is as long, and gives its top.
pub(super) fn sweep_up<'a, T: Pod, Q: Reduce<Node = T>>(
    mut top: &'a [T],
    mut room: &'a mut [T],
    mut ahead: Ahead,
) -> Result<T, Cause> {
    apart(
        #[inline(always)]
        move || {
            while top.len() > 1 {
                let parents;
                (parents, room) = room.split_at_mut(top.len() / 2);
                update(
                    parents,
                    top.as_chunks().0,
                    #[inline(always)]
                    |_, [left, right]| Q::merge(left, right),
                    #[inline(always)]
                    || ahead.fetch(VECTOR_LANES),
                )?;
                top = parents;
            }
            Ok(top[0])
        },
    )
}

/// Replaces each value by its prefix, given that tree, what comes before them, and the last prefix if that is known.
pub(super) fn sweep_down<'a, T: Pod, Q: Reduce<Node = T>>(
    mut top: &'a mut [T],
    mut room: &'a mut [T],
    [carry, end]: [Option<T>; 2],
    mut behind: Behind<'_>,
) -> Result<(), Cause> {
    let mut levels = SmallVec::<[&mut [T]; 16]>::new();
    while top.len() > 1 {
        let parents;
        (parents, room) = room.split_at_mut(top.len() / 2);
        levels.push(std::mem::replace(&mut top, parents));
    }
    let carried = |node| carry.map_or(Ok(node), |carry| Q::merge(carry, node));
    top[0] = end.map_or_else(|| carried(top[0]), Ok)?;
    while let Some(nodes) = levels.pop() {
        // A parent's prefix is that of its right child, and comes before the node that follows.
        nodes[0] = carried(nodes[0])?;
        let (pairs, last) = nodes[1..].as_chunks_mut();
        apart(
            #[inline(always)]
            || {
                update(
                    pairs,
                    top,
                    #[inline(always)]
                    |[_, next], parent| Ok([parent, Q::merge(parent, next)?]),
                    #[inline(always)]
                    || behind.send(VECTOR_LANES * size_of::<T>()),
                )
            },
        )?;
        last.fill(top[top.len() - 1]);
        top = nodes;
    }
    Ok(())
}

/// Has `step` replace each node, given its counterpart on the next level. It calls `meanwhile` after each vector.
#[inline(always)]
fn update<A: Copy, B: Copy>(
    nodes: &mut [A],
    others: &[B],
    step: impl Fn(A, B) -> Result<A, Cause> + Copy,
    mut meanwhile: impl FnMut(),
) -> Result<(), Cause> {
    let mut done = 0;
    if size_of::<A>().min(size_of::<B>()) <= LARGEST_RESULT_IN_LANES {
        for (nodes, others) in nodes.as_chunks_mut().0.iter_mut().zip(others.as_chunks().0) {
            update_lanes(nodes, others, step)?;
            meanwhile();
            done += VECTOR_LANES;
        }
    }
    for (node, &other) in nodes[done..].iter_mut().zip(&others[done..]) {
        *node = step(*node, other)?;
    }
    Ok(())
}

/// A run of a fixed length becomes shuffles, as in [`in_pairs`](crate::lang::in_pairs). It is inlined only if optimised, so
/// that its frame is made only for values that are small.
#[cfg_attr(not(debug_assertions), inline(always))]
fn update_lanes<A: Copy, B: Copy>(
    nodes: &mut [A; VECTOR_LANES],
    others: &[B; VECTOR_LANES],
    step: impl Fn(A, B) -> Result<A, Cause>,
) -> Result<(), Cause> {
    let mut made = *nodes;
    for at in 0..VECTOR_LANES {
        made[at] = step(made[at], others[at])?;
    }
    *nodes = made;
    black_box(());
    Ok(())
}
