//! Copies of a 2-D or 3-D box between arrays of different shapes.

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use gpu_sys::Layout;

use crate::backend::Command;
use crate::host::{copy_rows, zeroed_vec};
use crate::raw::Span;
use crate::{Destination, Error, Event, Place, PlaceMut, Queue, Result, Source};

/// How one side of [`Queue::copy_pitched`] is laid out, and where the box starts in it, in elements.
///
/// ```
/// use gpu_mem::Pitch;
///
/// let device = gpu_mem::Device::open("cpu")?;
/// let image = device.upload(&[1, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let mut tile = [0; 4];
/// device.queue().copy_pitched(&image, Pitch::rows(3).at([1, 1]), &mut tile, Pitch::rows(2), [2, 2])?;
/// assert_eq!(tile, [5, 6, 8, 9]);
/// # Ok::<(), gpu_mem::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pitch<const N: usize> {
    width: usize,
    height: Option<usize>,
    origin: [usize; N],
}

impl Pitch<2> {
    /// A 2-D array whose rows are `width` elements apart.
    pub fn rows(width: usize) -> Self {
        Self { width, height: None, origin: [0; 2] }
    }
}

impl Pitch<3> {
    /// A 3-D array whose planes have `height` rows, `width` elements apart.
    pub fn planes(height: usize, width: usize) -> Self {
        Self { width, height: Some(height), origin: [0; 3] }
    }
}

impl<const N: usize> Pitch<N> {
    /// Starts the box at `[y, x]` or `[z, y, x]`.
    #[must_use]
    pub fn at(self, origin: [usize; N]) -> Self {
        Self { origin, ..self }
    }

    /// Checks that a box, which is not empty, lies within an array of `len` elements, and lays it out in bytes.
    fn layout<T>(self, extent: [usize; N], len: usize) -> Result<Layout> {
        let ([z, y, x], [planes, rows, columns]) = (padded(self.origin, 0), padded(extent, 1));
        let within = |start: usize, count: usize, len| match start.checked_add(count) {
            Some(end) if end <= len => Ok(end),
            end => Err(Error::OutOfBounds { start, end: end.unwrap_or(usize::MAX), len }),
        };
        within(x, columns, self.width)?;
        let bottom = within(y, rows, self.height.unwrap_or(usize::MAX))?;
        let height = self.height.unwrap_or(bottom);
        // Saturation can only make a box that is out of bounds stay out of bounds.
        let index = |z: usize, y: usize| {
            z.saturating_mul(height).saturating_add(y).saturating_mul(self.width).saturating_add(x)
        };
        let (first, last_row) = (index(z, y), index(z.saturating_add(planes - 1), bottom - 1));
        within(first, (last_row - first).saturating_add(columns), len)?;
        // A pitch that is never stepped over may be any size, so drivers get the smallest that is valid.
        let (width, height) =
            (if planes * rows == 1 { columns } else { self.width }, if planes == 1 { rows } else { height });
        Ok(Layout { offset: first * size_of::<T>(), row_bytes: width * size_of::<T>(), plane_rows: height })
    }
}

fn padded<const N: usize>(values: [usize; N], with: usize) -> [usize; 3] {
    std::array::from_fn(|i| (i + N).checked_sub(3).map_or(with, |i| values[i]))
}

impl Queue {
    /// Copies a box of `[height, width]` or `[depth, height, width]` elements. The two sides may be wherever
    /// [`Queue::copy`] allows.
    pub fn copy_pitched<T: Pod, const N: usize>(
        &self,
        src: &(impl Source<Item = T> + ?Sized),
        from: Pitch<N>,
        dst: &mut (impl Destination<Item = T> + ?Sized),
        to: Pitch<N>,
        extent: [usize; N],
    ) -> Result<Event> {
        let (src, dst) = (src.__fetch()?, dst.place_mut());
        if extent.contains(&0) || size_of::<T>() == 0 {
            return Ok(self.now());
        }
        let (from, to) = (from.layout::<T>(extent, src.len())?, to.layout::<T>(extent, dst.len())?);
        let [planes, rows, columns] = padded(extent, 1);
        let extent = [planes, rows, columns * size_of::<T>()];
        let (packed, bytes) =
            (Layout { offset: 0, row_bytes: extent[2], plane_rows: rows }, extent.iter().product());
        // Where no single driver call fits, the box is packed beside its source, moved whole, and unpacked.
        // SAFETY: both boxes were checked against their arrays, which the borrows keep valid, apart and free of
        // other use. Each packed copy has `bytes` bytes, is not pinned, and is written before it is read.
        unsafe {
            match (src, dst) {
                (Place::Host(src), PlaceMut::Host(dst)) => {
                    copy_rows((first_byte(src), from), (cast_slice_mut(dst).as_mut_ptr(), to), extent);
                    Ok(self.now())
                }
                (Place::Host(src), PlaceMut::Device(dst)) => {
                    self.check_owns(&dst.span())?;
                    let (mut rows, moved) = (zeroed_vec::<u8>(bytes)?, Span::allocate(dst.device(), bytes)?);
                    copy_rows((first_byte(src), from), (rows.as_mut_ptr(), packed), extent);
                    self.upload_raw(rows.as_ptr(), &moved)?;
                    self.copy_box((&moved, packed), (&dst.span(), to), extent)
                }
                (Place::Device(src), PlaceMut::Host(dst)) => {
                    self.check_owns(&src.span())?;
                    let (mut rows, moved) = (zeroed_vec::<u8>(bytes)?, Span::allocate(src.device(), bytes)?);
                    self.copy_box((&src.span(), from), (&moved, packed), extent)?;
                    let event = self.download_raw(&moved, rows.as_mut_ptr())?;
                    copy_rows((rows.as_mut_ptr(), packed), (cast_slice_mut(dst).as_mut_ptr(), to), extent);
                    Ok(event)
                }
                (Place::Device(src), PlaceMut::Device(dst)) => {
                    let (src, dst) = (src.span(), dst.span());
                    self.check_owns(&src).or_else(|_| self.check_owns(&dst))?;
                    // OpenCL refuses two different pitches within one object.
                    if src.device() == dst.device() && !src.shares_allocation_with(&dst) {
                        return self.copy_box((&src, from), (&dst, to), extent);
                    }
                    let (here, there) =
                        (Span::allocate(src.device(), bytes)?, Span::allocate(dst.device(), bytes)?);
                    self.for_device_of(&src).copy_box((&src, from), (&here, packed), extent)?;
                    self.copy_raw(&here, &there)?;
                    self.for_device_of(&dst).copy_box((&there, packed), (&dst, to), extent)
                }
            }
        }
    }

    /// # Safety
    /// As for [`Queue::copy_raw`], with both spans on this queue's device and each box within its span.
    unsafe fn copy_box(
        &self,
        src: (&Span, Layout),
        dst: (&Span, Layout),
        extent: [usize; 3],
    ) -> Result<Event> {
        let is_near = |(span, at): (&Span, Layout)| {
            let end = (span.range().start + at.offset).saturating_add(padded_len(at, extent));
            self.device.native().takes_box(at, end, span.allocation_len())
        };
        if !(is_near(src) && is_near(dst)) {
            // SAFETY: the caller's promise is passed on.
            return unsafe { self.copy_far_box(src, dst, extent) };
        }
        let side = |(span, layout): (&Span, Layout)| {
            (span.address().handle, Layout { offset: span.address().offset + layout.offset, ..layout })
        };
        // SAFETY: the command stays within these spans, and the caller vouches for the rest.
        unsafe {
            self.run(
                &[(src.0, false), (dst.0, true)],
                Command::Pitched { src: side(src), dst: side(dst), extent },
            )
        }
    }

    /// Copies a box that the driver cannot reach, in parts that plain copies bring to the front of scratch memory.
    ///
    /// # Safety
    /// As for [`Queue::copy_box`].
    unsafe fn copy_far_box(
        &self,
        src: (&Span, Layout),
        dst: (&Span, Layout),
        extent: [usize; 3],
    ) -> Result<Event> {
        const LARGEST_SCRATCH: usize = 32 << 20;
        let [planes, rows, _] = extent;
        let [from, to] = [src, dst].map(|(span, at)| span.part(window(at, extent)));
        // SAFETY: every part lies within the caller's spans, and the bytes between the destination's rows are
        // written back as they were read.
        unsafe {
            if planes * rows == 1 {
                return self.copy_raw(&from, &to);
            }
            if from.len().max(to.len()) > LARGEST_SCRATCH {
                let axis = usize::from(planes == 1);
                let (half, mut front, mut back) = (extent[axis] / 2, extent, extent);
                (front[axis], back[axis]) = (half, extent[axis] - half);
                let skip = |at: Layout| Layout {
                    offset: at.offset + half * at.row_bytes * [at.plane_rows, 1][axis],
                    ..at
                };
                self.copy_far_box(src, dst, front)?;
                return self.copy_far_box((src.0, skip(src.1)), (dst.0, skip(dst.1)), back);
            }
            let scratch = |at: Layout| {
                let at =
                    Layout { offset: 0, plane_rows: if planes == 1 { rows } else { at.plane_rows }, ..at };
                Span::allocate(&self.device, padded_len(at, extent)).map(|span| (span, at))
            };
            let ((read, read_at), (written, written_at)) = (scratch(src.1)?, scratch(dst.1)?);
            let (read, written) = (read.part(0..from.len()), written.part(0..to.len()));
            self.copy_raw(&from, &read)?;
            self.copy_raw(&to, &written)?;
            self.copy_box((&read, read_at), (&written, written_at), extent)?;
            self.copy_raw(&written, &to)
        }
    }
}

/// The bytes from a box's first to its last.
fn window(at: Layout, [planes, rows, bytes]: [usize; 3]) -> std::ops::Range<usize> {
    at.offset..at.offset + ((planes - 1) * at.plane_rows + rows - 1) * at.row_bytes + bytes
}

/// The bytes of a box's planes, with the padding after the last row.
fn padded_len(at: Layout, [planes, ..]: [usize; 3]) -> usize {
    planes.saturating_mul(at.plane_rows).saturating_mul(at.row_bytes)
}

fn first_byte<T: Pod>(values: &[T]) -> *mut u8 {
    cast_slice::<T, u8>(values).as_ptr().cast_mut()
}
