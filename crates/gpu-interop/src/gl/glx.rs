//! A GLX context on the X server that `DISPLAY` names, with no window.

use std::ffi::{c_int, c_void};
use std::num::NonZeroU32;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use glutin::api::glx::display::Display;
use glutin::config::ConfigSurfaceTypes;
use glutin::context::{AsRawContext, RawContext};
use glutin::display::GlDisplay;
use glutin::surface::{AsRawSurface, PbufferSurface, RawSurface, SurfaceAttributesBuilder};
use gpu_sys::gl::{Binding, WindowSystem};
use raw_window_handle::XlibDisplayHandle;
use x11_dl::xlib::{self, XErrorEvent, Xlib};

use super::Context;
use super::displaced::ErrorHandler;
use crate::{Error, Result};

type Hook = Box<dyn Fn(*mut c_void, *mut c_void) -> bool + Send + Sync>;

static CONNECTION: AtomicPtr<xlib::Display> = AtomicPtr::new(std::ptr::null_mut());
static EARLIER_HANDLER: OnceLock<Option<ErrorHandler>> = OnceLock::new();
static GLUTIN_HOOK: OnceLock<Hook> = OnceLock::new();

fn unavailable(reason: impl ToString) -> Error {
    Error::NoGlContext {
        system: "GLX",
        reason: reason.to_string(),
        remedy: "install libGL and libX11 and point DISPLAY at an X server (Xvfb will do), or use `headless_gl`",
    }
}

pub(super) fn open() -> Result<Rc<Context>> {
    let display = display()?;
    let (config, native) = super::egl::create(&display, ConfigSurfaceTypes::PBUFFER).map_err(unavailable)?;
    let size = SurfaceAttributesBuilder::<PbufferSurface>::new().build(NonZeroU32::MIN, NonZeroU32::MIN);
    // SAFETY: the configuration is this display's and supports pixel buffers.
    let surface = unsafe { display.create_pbuffer_surface(&config, &size) }.map_err(unavailable)?;
    let (RawContext::Glx(context), RawSurface::Glx(drawable)) = (native.raw_context(), surface.raw_surface())
    else {
        return Err(unavailable("glutin gave handles of another window system"));
    };
    let drawable = std::ptr::without_provenance_mut(drawable as usize);
    let binding = Binding {
        system: WindowSystem::Glx,
        display: CONNECTION.load(Ordering::Acquire).cast(),
        context: context.cast_mut(),
        draw: drawable,
        read: drawable,
    };
    // SAFETY: the connection is never closed, and the result owns the context and the surface.
    unsafe {
        Context::new(
            binding,
            |name| display.get_proc_address(name),
            Some(Box::new((native, surface, SyncOnDrop))),
        )
    }
}

/// Has the server act on what was asked of it so far. The connection is never closed, so the requests that destroy a
/// context would otherwise wait in Xlib's buffer for the next call, which may be a driver's exit handler.
struct SyncOnDrop;

impl Drop for SyncOnDrop {
    fn drop(&mut self) {
        if let Ok(x) = Xlib::open() {
            // SAFETY: this value is made only once the connection is open, and that is never closed.
            unsafe { (x.XSync)(CONNECTION.load(Ordering::Acquire), 0) };
        }
    }
}

/// One connection serves the process and stays open, because drivers keep pointers to it.
fn display() -> Result<Display> {
    static DISPLAY: Mutex<Option<Display>> = Mutex::new(None);
    let mut cached = DISPLAY.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(display) = &*cached {
        return Ok(display.clone());
    }
    let x = Xlib::open().map_err(unavailable)?;
    let keep_hook = Box::new(|hook| drop(GLUTIN_HOOK.set(hook)));
    // SAFETY: x11-dl never unloads the library; the connection is checked and then stays open; and
    // `on_error` calls the hook as glutin requires.
    let display = unsafe {
        if CONNECTION.load(Ordering::Acquire).is_null() {
            (x.XInitThreads)();
            CONNECTION.store((x.XOpenDisplay)(std::ptr::null()), Ordering::Release);
        }
        let connection = NonNull::new(CONNECTION.load(Ordering::Acquire)).ok_or_else(|| {
            unavailable(match std::env::var_os("DISPLAY") {
                Some(name) => format!("the X display {} did not open", name.display()),
                None => "DISPLAY is not set".into(),
            })
        })?;
        EARLIER_HANDLER.get_or_init(|| (x.XSetErrorHandler)(Some(on_error)));
        let handle = XlibDisplayHandle::new(Some(connection.cast()), (x.XDefaultScreen)(connection.as_ptr()));
        Display::new(handle.into(), keep_hook).map_err(unavailable)?
    };
    Ok(cached.insert(display).clone())
}

/// Xlib's own handler ends the process. Errors on our connection fail the call that caused them instead.
unsafe extern "C" fn on_error(connection: *mut xlib::Display, event: *mut XErrorEvent) -> c_int {
    if connection != CONNECTION.load(Ordering::Acquire) {
        // SAFETY: these are the arguments that Xlib would have given that handler.
        return EARLIER_HANDLER
            .get()
            .copied()
            .flatten()
            .map_or(0, |handler| unsafe { handler(connection, event) });
    }
    if let Some(hook) = GLUTIN_HOOK.get() {
        hook(connection.cast(), event.cast());
    }
    0
}
