//! Telling a forked child from its parent. The child has the parent's memory and locks, but none of its other threads.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

static GENERATION: AtomicU32 = AtomicU32::new(0);

/// A number that is different in a forked child from what it was in the parent.
#[inline]
pub fn generation() -> u32 {
    GENERATION.load(Ordering::Relaxed)
}

/// Runs when the program is loaded, so that no fork goes unseen.
#[cfg(all(unix, not(miri)))]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static WATCH_FORKS: extern "C" fn() = {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
        super::call::note_fork();
    }
    extern "C" fn register() {
        // SAFETY: the handler only changes atomics, which a child may do at once.
        unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    }
    register
};

/// A static value that a forked child makes anew, since the parent's may be locked for good. None is ever dropped.
#[derive(Debug)]
pub struct PerProcess<T>(AtomicPtr<(u32, T)>, PhantomData<T>);

impl<T: Default + Send + Sync> PerProcess<T> {
    /// No value yet.
    #[expect(clippy::new_without_default, reason = "it is only for statics")]
    pub const fn new() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    /// This process's value, which starts as the default.
    pub fn get(&self) -> &T {
        loop {
            let seen = self.0.load(Ordering::Acquire);
            // SAFETY: a pointer that was stored is never freed.
            if let Some((_, value)) = unsafe { seen.as_ref() }.filter(|(made_in, _)| *made_in == generation())
            {
                return value;
            }
            let new = Box::into_raw(Box::new((generation(), T::default())));
            if self.0.compare_exchange(seen, new, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: nobody else has seen this box.
                drop(unsafe { Box::from_raw(new) });
            }
        }
    }
}
