//! Filling a span with a pattern of any length.

use crate::backend::Command;
use crate::raw::Span;
use crate::{Error, Event, Queue, Result};

/// How much is uploaded where the driver cannot fill. Copies on the device double it from there.
const SEED: usize = 64 << 10;

impl Queue {
    /// Repeats `pattern`, whose length must divide the span's, over `dst`.
    ///
    /// # Safety
    /// No other thread may be queueing a use of `dst`.
    pub unsafe fn fill_raw(&self, dst: &Span, pattern: &[u8]) -> Result<Event> {
        self.check_owns(dst)?;
        let bytes = dst.len();
        if !bytes.is_multiple_of(pattern.len()) {
            return Err(Error::Invalid(format!(
                "a pattern of {} bytes does not tile {bytes} bytes",
                pattern.len()
            )));
        }
        if bytes == 0 {
            return Ok(self.now());
        }
        // SAFETY: the caller's promise is passed on, and each copy goes from the filled front to the bytes after it.
        unsafe {
            let (mut event, mut filled) = self.fill_front(dst, pattern)?;
            while filled < bytes {
                let more = filled.min(bytes - filled);
                event = self.copy_raw(&dst.part(0..more), &dst.part(filled..filled + more))?;
                filled += more;
            }
            Ok(event)
        }
    }

    /// Fills as many whole patterns as one command can, and gives their size.
    ///
    /// # Safety
    /// As for [`Queue::fill_raw`], with a span that is not empty and that the pattern tiles.
    unsafe fn fill_front(&self, dst: &Span, pattern: &[u8]) -> Result<(Event, usize)> {
        let reach = self.device.native().command_reach().saturating_sub(dst.range().start);
        let bytes = if dst.len() <= reach { dst.len() } else { reach - reach % (4 * pattern.len()) };
        let word: [u8; 4] = std::array::from_fn(|i| pattern[i % pattern.len()]);
        // The widest word that the address, the size and the pattern all allow is the fastest.
        let fits = |&width: &usize| {
            bytes > 0
                && (dst.alignment_bits(0) | bytes).is_multiple_of(width)
                && (0..pattern.len() * width).all(|i| pattern[i % pattern.len()] == word[i % width])
        };
        if let Some(width) = [4, 2, 1].into_iter().find(fits) {
            let command = Command::Fill { dst: dst.address(), bytes, pattern: &word[..width] };
            // SAFETY: the command stays within the span, and the caller vouches for the rest.
            return Ok((unsafe { self.run(&[(dst, true)], command) }?, bytes));
        }
        let seed = pattern.repeat(SEED.min(dst.len()).div_ceil(pattern.len()));
        // SAFETY: the seed is not pinned, so it has been read when the upload returns.
        Ok((unsafe { self.upload_raw(seed.as_ptr(), &dst.part(0..seed.len())) }?, seed.len()))
    }
}
