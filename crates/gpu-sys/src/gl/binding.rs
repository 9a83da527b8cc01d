//! Reading and changing the thread's current context, whoever made it and through whichever window system.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Failure, Result};

type Handle = *mut c_void;

/// A context with the display and the surfaces that it is made current with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Whether the handles are GLX's. Otherwise they are EGL's.
    pub glx: bool,
    /// The `EGLDisplay` or Xlib `Display *`.
    pub display: Handle,
    /// The `EGLContext` or `GLXContext`.
    pub context: Handle,
    /// The surface or drawable for drawing, or null.
    pub draw: Handle,
    /// The surface or drawable for reading, or null.
    pub read: Handle,
}

/// The calls that EGL and GLX have in common. A GLX drawable is an integer as wide as a pointer.
struct System {
    context: unsafe extern "C" fn() -> Handle,
    display: unsafe extern "C" fn() -> Handle,
    make_current: unsafe extern "C" fn(Handle, Handle, Handle, Handle) -> c_uint,
    surfaces: Surfaces,
    _library: Library,
}

enum Surfaces {
    Egl(unsafe extern "C" fn(c_int) -> Handle),
    Glx([unsafe extern "C" fn() -> Handle; 2]),
}

static EGL: LazyLock<Option<System>> = LazyLock::new(|| {
    // SAFETY: the library runs only its own initialisers, and these are the signatures in `egl.h`.
    unsafe {
        let library = Library::new("libEGL.so.1").ok()?;
        Some(System {
            context: *library.get("eglGetCurrentContext").ok()?,
            display: *library.get("eglGetCurrentDisplay").ok()?,
            make_current: *library.get("eglMakeCurrent").ok()?,
            surfaces: Surfaces::Egl(*library.get("eglGetCurrentSurface").ok()?),
            _library: library,
        })
    }
});

static GLX: LazyLock<Option<System>> = LazyLock::new(|| {
    // SAFETY: the library runs only its own initialisers, and these are the signatures in `glx.h`.
    unsafe {
        let library = Library::new("libGL.so.1").or_else(|_| Library::new("libGLX.so.0")).ok()?;
        Some(System {
            context: *library.get("glXGetCurrentContext").ok()?,
            display: *library.get("glXGetCurrentDisplay").ok()?,
            make_current: *library.get("glXMakeContextCurrent").ok()?,
            surfaces: Surfaces::Glx([
                *library.get("glXGetCurrentDrawable").ok()?,
                *library.get("glXGetCurrentReadDrawable").ok()?,
            ]),
            _library: library,
        })
    }
});

impl Binding {
    /// What is current on the calling thread.
    pub fn current() -> Option<Self> {
        const EGL_DRAW: c_int = 0x3059;
        const EGL_READ: c_int = 0x305A;
        [(false, &EGL), (true, &GLX)].into_iter().find_map(|(glx, system)| {
            let system = system.as_ref()?;
            // SAFETY: these calls only read the thread's state.
            unsafe {
                let context = Some((system.context)()).filter(|context| !context.is_null())?;
                let [draw, read] = match system.surfaces {
                    Surfaces::Egl(surface) => [surface(EGL_DRAW), surface(EGL_READ)],
                    Surfaces::Glx([draw, read]) => [draw(), read()],
                };
                Some(Self { glx, display: (system.display)(), context, draw, read })
            }
        })
    }

    /// Makes `next` current on the calling thread, or nothing if it is `None`.
    ///
    /// # Safety
    /// The handles in `next` must be alive, and the context must not be current on another thread.
    pub unsafe fn make_current(next: Option<Self>) -> Result<()> {
        let now = Self::current();
        if now == next {
            return Ok(());
        }
        // The dispatch library refuses an EGL context while a GLX one is current, and the reverse.
        if let Some(now) = now.filter(|now| next.is_none_or(|next| next.glx != now.glx)) {
            // SAFETY: the display of a current context is alive.
            unsafe { Self { context: null_mut(), draw: null_mut(), read: null_mut(), ..now }.apply() }?;
        }
        // SAFETY: the caller vouches for the handles.
        next.map_or(Ok(()), |next| unsafe { next.apply() })
    }

    /// # Safety
    /// As for [`Binding::make_current`].
    unsafe fn apply(self) -> Result<()> {
        let (system, call) =
            if self.glx { (&GLX, "glXMakeContextCurrent") } else { (&EGL, "eglMakeCurrent") };
        let system = system.as_ref().ok_or_else(|| Error::Unavailable {
            what: call,
            reason: "its library did not load".into(),
            remedy: "install libglvnd (`libegl1` and `libgl1` on Debian)",
        })?;
        // SAFETY: the caller vouches for the handles.
        match unsafe { (system.make_current)(self.display, self.draw, self.read, self.context) } {
            0 => Err(Error::Call { call, code: 0, name: "false".into(), failure: Failure::Other }),
            _ => Ok(()),
        }
    }
}
