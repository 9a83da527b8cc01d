//! The queue's safe copy and fill.

use bytemuck::bytes_of;

use super::check_lengths;
use crate::host::parallel;
use crate::{Destination, Event, Place, PlaceMut, Queue, Result, Source};

impl Queue {
    /// Copies `src` to `dst`, which must be of one length. Each may be on the host or on any device; if either
    /// is on a device, one must be on this queue's.
    ///
    /// Host memory is only borrowed, so this call is done with it when it returns. To overlap transfers with
    /// other work, hand over pinned memory to [`Queue::start_upload`] or [`Queue::start_download`].
    pub fn copy<S, D>(&self, src: &S, dst: &mut D) -> Result<Event>
    where
        S: Source + ?Sized,
        D: Destination<Item = S::Item> + ?Sized,
    {
        let (src, dst) = (src.__fetch()?, dst.place_mut());
        check_lengths(src.len(), dst.len())?;
        // SAFETY: the borrows keep both sides valid, apart and free of other use until this returns, and by
        // then a transfer that uses host memory directly has been waited for.
        let (event, uses_host) = unsafe {
            match (src, dst) {
                _ if size_of::<S::Item>() == 0 => (self.now(), false),
                (Place::Host(src), PlaceMut::Host(dst)) => {
                    parallel::copy(src.as_ptr().cast(), dst.as_mut_ptr().cast(), size_of_val(src));
                    (self.now(), false)
                }
                (Place::Host(src), PlaceMut::Device(dst)) => {
                    self.upload_by_route(src.as_ptr().cast(), &dst.span())?
                }
                (Place::Device(src), PlaceMut::Host(dst)) => {
                    (self.download_raw(&src.span(), dst.as_mut_ptr().cast())?, true)
                }
                (Place::Device(src), PlaceMut::Device(dst)) => {
                    (self.copy_raw(&src.span(), &dst.span())?, false)
                }
            }
        };
        if uses_host {
            event.wait()?;
        }
        Ok(event)
    }

    /// Sets every element of `dst`, which is on the host or on this queue's device, to `value`.
    pub fn fill<D: Destination + ?Sized>(&self, dst: &mut D, value: D::Item) -> Result<Event> {
        match dst.place_mut() {
            PlaceMut::Host(values) => {
                values.fill(value);
                Ok(self.now())
            }
            // SAFETY: the borrow is exclusive.
            PlaceMut::Device(slice) => unsafe { self.fill_raw(&slice.span(), bytes_of(&value)) },
        }
    }
}
