//! Making a context current for a while, and putting back what was current before.
//!
//! Guards can be dropped in any order, so the entries of a thread form a list and not a stack. Each
//! remembers what it displaced. The newest restores that when it leaves; an older one passes it on to its
//! successor, so that a context is never restored after its own entry has gone.

use std::cell::RefCell;
use std::rc::Rc;

use gpu_sys::gl::Binding;

use super::displaced::Displaced;
use crate::Result;

type Slot = Rc<RefCell<Option<Displaced>>>;

thread_local! {
    static ENTRIES: RefCell<Vec<Slot>> = const { RefCell::new(Vec::new()) };
}

#[derive(Debug)]
pub(super) struct Entry {
    binding: Binding,
    displaced: Slot,
}

impl Entry {
    /// # Safety
    /// The handles in `binding` must outlive the result, and the context must not be current on another thread.
    pub(super) unsafe fn new(binding: Binding) -> Result<Self> {
        let displaced = Displaced::current();
        let before = displaced.as_ref().map(|displaced| displaced.binding);
        // A caller who has given the context another surface keeps that surface.
        let binding = before.filter(|before| before.context == binding.context).unwrap_or(binding);
        // SAFETY: the caller vouches for `binding`, and `before` was current a moment ago.
        unsafe { Binding::make_current(Some(binding)).inspect_err(|_| drop(Binding::make_current(before))) }?;
        let displaced = Rc::new(RefCell::new(displaced));
        // The list is gone only while the thread ends, when entries nest.
        let _ = ENTRIES.try_with(|entries| entries.borrow_mut().push(displaced.clone()));
        Ok(Self { binding, displaced })
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        let successor = ENTRIES.try_with(|entries| {
            let mut entries = entries.borrow_mut();
            let at = entries.iter().position(|entry| Rc::ptr_eq(entry, &self.displaced))?;
            entries.remove(at);
            entries.get(at).cloned()
        });
        let is_ours =
            |other: Option<Binding>| other.is_some_and(|other| other.context == self.binding.context);
        match successor.ok().flatten() {
            Some(next) if is_ours(next.borrow().as_ref().map(|next| next.binding)) => {
                next.swap(&self.displaced)
            }
            None if is_ours(Binding::current()) => Displaced::restore(self.displaced.take()),
            // The caller has chosen another context since.
            _ => {}
        }
    }
}
