//! An item's neighbours in a grid.

use std::fmt;
use std::marker::PhantomData;

use bytemuck::Pod;

use super::at::Zone;
use super::index::{Index, x_first};
use crate::access::{EdgeRule, Edges};
use crate::error::Cause;
use crate::lang::status::Status;
use crate::mapping::{Mapping, Reach};

/// A kernel parameter that gives an item the elements within `R` of its own, along each axis.
///
/// The caller passes an array, and the job needs a shape. Beyond the array's edges a window reads
/// the nearest element, unless the job chooses other [`Edges`].
///
/// ```
/// use gpu_kernel::{Edges, Window, kernel};
///
/// #[kernel]
/// fn slope(height: Window<f32, 1>) -> f32 {
///     0.5 * (height.get(1, 0) - height.get(-1, 0))
/// }
///
/// let heights = [1.0, 2.0, 4.0, 8.0];
/// let first = Window::new(&heights, [4], [0]);
/// assert_eq!(slope::item(first), 0.5);
/// assert_eq!(slope::item(first.edges(Edges::Wrap)), -3.0);
/// ```
#[derive(Clone, Copy)]
pub struct Window<'a, T, const R: usize> {
    grid: Grid<T>,
    at: Index,
    /// The position in the array that it looks round, and where that element would be held.
    centre: [usize; 3],
    own: *const T,
    /// Whether no offset within `R` leaves an axis that is longer than 1, nor the first axis at all.
    interior: bool,
    /// Whether the centre is known to lie in the array. On a grid of another size it may be beyond the end.
    is_centred: bool,
    borrow: PhantomData<&'a [T]>,
}

/// The part of a shaped array that some items can reach.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid<T> {
    /// Element `i` is at `held[i - first]`, or at `held[i + len - first]` if `i < first`.
    pub held: *const T,
    pub first: usize,
    pub len: usize,
    /// What to add, wrapping, to the offset of one of these items' elements to find it in `held`.
    pub shift: usize,
    pub mapping: Mapping,
    /// Whether the mapping is other than that of the job's own shape.
    pub is_mapped: bool,
    pub reach: Reach,
    pub edges: EdgeRule,
    pub outside: T,
}

impl<'a, T: Pod, const R: usize> Window<'a, T, R> {
    /// The window of one item, for a test. `shape` and `position` are as for [`Index::new`].
    ///
    /// # Panics
    ///
    /// If `elements` does not have that shape, or the position is outside it.
    #[track_caller]
    pub fn new<const D: usize>(elements: &'a [T], shape: [usize; D], position: [usize; D]) -> Self {
        let len = shape.iter().try_fold(1usize, |len, &extent| len.checked_mul(extent));
        assert!(len == Some(elements.len()), "{} elements do not have the shape {shape:?}", elements.len());
        let grid = Grid {
            held: elements.as_ptr(),
            first: 0,
            len: elements.len(),
            shift: 0,
            mapping: Mapping::dense(x_first(shape, 1)),
            is_mapped: false,
            reach: Reach::all(R),
            edges: EdgeRule::Clamp,
            outside: T::zeroed(),
        };
        // SAFETY: all of the grid is held and borrowed for `'a`, and `Index::new` checks the position.
        unsafe { Self::from_grid(grid, Index::new(shape, position), Zone::Unmapped) }
    }

    /// # Safety
    ///
    /// The grid holds all that `at` can reach, unchanged, for `'a`. It is in the `zone`, and an interior item's mapping
    /// has no scale.
    #[inline(always)]
    pub(crate) unsafe fn from_grid(grid: Grid<T>, at: Index, zone: Zone) -> Self {
        let Grid { held, shift, mapping, is_mapped, .. } = grid;
        let centre = match zone {
            Zone::Interior => Mapping { step: 1, repeat: 1, ..mapping }.centre(at.axes),
            Zone::Unmapped => at.axes,
            Zone::Any => mapping.centre(at.axes),
        };
        let is_inside = |axis: usize| mapping.interior(axis, R).contains(&centre[axis]);
        let interior = zone == Zone::Interior
            || zone == Zone::Any && is_mapped && is_inside(0) && is_inside(1) && is_inside(2);
        let own = held.wrapping_add(mapping.offset(centre).wrapping_add(shift));
        Self { grid, at, centre, own, interior, is_centred: zone == Zone::Unmapped, borrow: PhantomData }
    }

    /// The same window with other edges, for a test.
    #[must_use]
    pub fn edges(mut self, edges: Edges<T>) -> Self {
        let (rule, outside) = edges.split();
        (self.grid.edges, self.grid.outside) = (rule, outside.unwrap_or(self.grid.outside));
        self
    }

    /// The element `dx` columns to the right and `dy` rows down.
    ///
    /// # Panics
    ///
    /// On the host, if an offset is beyond `R`. In a kernel the item fails instead.
    #[track_caller]
    pub fn get(&self, dx: i32, dy: i32) -> T {
        self.get3(dx, dy, 0)
    }

    /// As [`get`](Self::get), and `dz` layers further in.
    #[track_caller]
    pub fn get3(&self, dx: i32, dy: i32, dz: i32) -> T {
        let cx = &Status::exact();
        cx.or_panic("Window::get", self.read(cx, [dx, dy, dz]))
    }

    #[inline(always)]
    pub(in crate::lang) fn read(&self, cx: &Status, [dx, dy, dz]: [i32; 3]) -> T {
        let (dx, dy, dz) = (Self::allowed(cx, dx), Self::allowed(cx, dy), Self::allowed(cx, dz));
        let Grid { held, first, len, mapping, reach, edges, outside, .. } = self.grid;
        // No item goes beyond its reach. A lane that is not running, or an item that has failed, might.
        let within = |by: isize, axis: usize| {
            if by < 0 {
                by.max(reach.low[axis] as isize)
            } else if by > 0 {
                by.min(reach.high[axis] as isize)
            } else {
                0
            }
        };
        let (down, inwards) = (within(dy, 0), within(dz, 1));
        let [width, height, depth] = mapping.extent;
        if self.interior {
            let row = if height == 1 { 0 } else { mapping.pitch[0] as isize };
            let layer = if depth == 1 { 0 } else { mapping.pitch[1] as isize };
            // SAFETY: an interior item's neighbours are held, at plain offsets from its own element.
            let element = unsafe { *self.own.offset(dx + down * row + inwards * layer) };
            let beyond = (dy != 0 && height == 1) | (dz != 0 && depth == 1);
            return if beyond & (edges == EdgeRule::Constant) { outside } else { element };
        }
        let [x, y, z] = self.centre;
        let step = |at, offset, extent| {
            if offset == 0 && self.is_centred { Some(at) } else { step(at, offset, extent, edges) }
        };
        let (Some(x), Some(y), Some(z)) =
            (step(x, dx, width), step(y, down, height), step(z, inwards, depth))
        else {
            return outside;
        };
        let offset = mapping.offset([x, y, z]);
        let position = if offset < first { offset + len - first } else { offset - first };
        // SAFETY: the element is in the grid and within this item's reach, so it is held.
        unsafe { *held.add(position) }
    }

    /// `offset`, or 0 after failing the item.
    #[inline(always)]
    fn allowed(cx: &Status, offset: i32) -> isize {
        if offset.unsigned_abs() as usize > R {
            cx.fail(Cause::Offset { offset, radius: R });
            return 0;
        }
        offset as isize
    }
}

/// Where `offset` from `at` leads along an axis, or nothing for the constant outside.
#[inline(always)]
fn step(at: usize, offset: isize, extent: usize, edges: EdgeRule) -> Option<usize> {
    let to = at.wrapping_add_signed(offset);
    if to < extent { Some(to) } else { past_edge(to as isize, extent as isize, edges) }
}

#[inline]
fn past_edge(to: isize, extent: isize, edges: EdgeRule) -> Option<usize> {
    let inside = match edges {
        EdgeRule::Constant => return None,
        EdgeRule::Clamp => to.clamp(0, extent - 1),
        EdgeRule::Wrap => to.rem_euclid(extent),
        EdgeRule::Mirror => {
            let period = (2 * (extent - 1)).max(1);
            let phase = to.rem_euclid(period);
            phase.min(period - phase)
        }
    };
    Some(inside as usize)
}

impl<T, const R: usize> fmt::Debug for Window<'_, T, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Window");
        fields
            .field("radius", &R)
            .field("at", &self.at)
            .field("edges", &self.grid.edges)
            .finish_non_exhaustive()
    }
}
