//! Keeps memory busy while a block's results are merged, by storing those of the block before meanwhile.

use gpu_mem::__private::streaming::{self, LINE};

use crate::tuning::{STREAM_ABOVE, STREAM_BURST_BYTES};

/// Results on their way to an array. All have arrived once it is dropped.
pub(super) struct Behind<'a> {
    left: &'a [u8],
    /// Their place. If they are streamed and any are left, it starts a line.
    to: *mut u8,
    is_streamed: bool,
    /// The bytes that have been asked for and not sent.
    due: usize,
}

impl<'a> Behind<'a> {
    pub const NONE: Self = Self { left: &[], to: std::ptr::dangling_mut(), is_streamed: false, due: 0 };

    /// For an array of `whole` bytes.
    ///
    /// # Safety
    ///
    /// `to` has room for the bytes, which nothing else uses until the result has been dropped.
    pub unsafe fn new(bytes: &'a [u8], to: *mut u8, whole: usize) -> Self {
        let (head, left) = bytes.split_at(bytes.len().min(to.addr().wrapping_neg() % LINE));
        // SAFETY: the caller vouches for the room, which cannot overlap a shared slice.
        unsafe { to.copy_from_nonoverlapping(head.as_ptr(), head.len()) };
        Self { left, to: to.wrapping_add(head.len()), is_streamed: whole > STREAM_ABOVE, due: 0 }
    }

    /// Sends about so many more bytes.
    #[inline(always)]
    pub fn send(&mut self, bytes: usize) {
        self.due += bytes;
        if self.due >= STREAM_BURST_BYTES {
            self.send_lines();
        }
    }

    #[inline(never)]
    fn send_lines(&mut self) {
        let bytes = std::mem::take(&mut self.due).min(self.left.len()) / LINE * LINE;
        if self.is_streamed {
            // SAFETY: they are whole lines of the room, and dropping `self` fences them.
            unsafe { streaming::copy_lines(self.left.as_ptr(), self.to, bytes) };
            (self.left, self.to) = (&self.left[bytes..], self.to.wrapping_add(bytes));
        }
    }
}

impl Drop for Behind<'_> {
    fn drop(&mut self) {
        // SAFETY: this is the rest of the room.
        unsafe {
            if self.is_streamed {
                streaming::copy(self.left.as_ptr(), self.to, self.left.len());
            } else {
                self.to.copy_from_nonoverlapping(self.left.as_ptr(), self.left.len());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_arrives_and_no_other_changes() {
        let bytes = Vec::from_iter((0..1000).map(|at| (at % 251) as u8));
        for (start, whole) in (0..=LINE).flat_map(|start| [(start, 0), (start, STREAM_ABOVE + 1)]) {
            for (len, sends) in [(0, 9), (5, 9), (LINE, 9), (1000, 0), (1000, 9), (1000, 99)] {
                let (mut room, mut right) = ([255; 1200], [255; 1200]);
                // SAFETY: the bytes fit, and the room is not used until `behind` is dropped.
                let mut behind = unsafe { Behind::new(&bytes[..len], room[start..].as_mut_ptr(), whole) };
                (0..sends).for_each(|_| behind.send(40));
                drop(behind);
                right[start..][..len].copy_from_slice(&bytes[..len]);
                assert_eq!(room, right, "{len} bytes at {start}, after {sends} sends");
            }
        }
    }
}
