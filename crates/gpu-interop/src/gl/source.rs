//! Where a bridge gets its context.

use std::rc::Rc;

use gpu_sys::Uuid;

use super::{Context, egl, glx};
use crate::Result;

#[derive(Debug)]
pub(crate) enum Source {
    Headless,
    Glx,
    Callers(Result<Rc<Context>>),
}

impl Source {
    /// Opens the context, on the GPU `near` if there is a choice.
    pub(crate) fn open(self, near: Option<Uuid>) -> Result<Rc<Context>> {
        match self {
            Self::Headless => egl::open(near),
            Self::Glx => glx::open(),
            Self::Callers(context) => context,
        }
    }
}
