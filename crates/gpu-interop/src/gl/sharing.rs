//! The OpenCL context that shares with a GL context, and must not outlive it.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::mem::ManuallyDrop;

use gpu_mem::Device;
use gpu_sys::opencl::Context;
use gpu_sys::sharing::opencl as sharing;

/// The objects that keep a GL context alive.
type Native = Option<Box<dyn Any>>;

/// The OpenCL context made for a GL context, since sharing can be asked for only when a context is made.
#[derive(Debug, Default)]
pub(crate) struct GlSharing(pub(crate) OnceCell<(Device, Context)>);

impl GlSharing {
    /// Lets go of the context, and frees `gl`, without which it is undefined. If a caller's clone of the device
    /// keeps the context alive, a later call frees `gl`.
    pub(crate) fn close(self, gl: Native) {
        thread_local! {
            // What is still in use when the thread ends is never freed: by then the GL driver may have ended its
            // own part of the thread, which releasing an OpenCL context that shares with GL needs.
            static OUTLIVED: RefCell<Vec<ManuallyDrop<(Context, Native)>>> = RefCell::default();
        }
        let mut open = OUTLIVED.try_with(RefCell::take).unwrap_or_default();
        open.extend(self.0.into_inner().map(|(_, counted)| ManuallyDrop::new((counted, gl))));
        for unused in open.extract_if(.., |pair| sharing::references(&pair.0) == Ok(1)) {
            drop(ManuallyDrop::into_inner(unused));
        }
        let _ = OUTLIVED.try_with(|outlived| outlived.replace(open));
    }
}
