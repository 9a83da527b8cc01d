//! Where a bridge gets its context.

use std::rc::Rc;

use gpu_sys::Uuid;

use super::Context;
use crate::Result;

#[derive(Debug)]
pub(crate) enum Source {
    Headless,
    Glx,
    Callers(Result<Rc<Context>>),
}

impl Source {
    /// Opens the context, on the GPU `near` if there is a choice.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub(crate) fn open(self, near: Option<Uuid>) -> Result<Rc<Context>> {
        match self {
            #[cfg(target_os = "linux")]
            Self::Headless => super::egl::open(near),
            #[cfg(target_os = "linux")]
            Self::Glx => super::glx::open(),
            #[cfg(not(target_os = "linux"))]
            Self::Headless | Self::Glx => Err(crate::Error::NoGlContext {
                system: std::env::consts::OS,
                reason: "a bridge makes a context of its own only on Linux".into(),
                remedy: "make one current, and pass it with `current_gl`",
            }),
            Self::Callers(context) => context,
        }
    }
}
