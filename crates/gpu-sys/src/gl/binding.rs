//! Reading and changing the thread's current context, whoever made it and through whichever window system.

use std::ffi::{c_int, c_uint, c_void};
use std::ptr::null_mut;
use std::sync::LazyLock;

use libloading::Library;

use crate::{Error, Failure, Result};

type Handle = *mut c_void;

/// The interface through which a context was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WindowSystem {
    /// On Linux, with or without a display.
    Egl,
    /// On X11.
    Glx,
    /// On Windows.
    Wgl,
    /// On macOS.
    Cgl,
}

/// A context with the display and the surfaces that it is made current with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// Whose handles they are.
    pub system: WindowSystem,
    /// The `EGLDisplay`, Xlib `Display *` or `HDC`.
    pub display: Handle,
    /// The `EGLContext`, `GLXContext`, `HGLRC` or `CGLContextObj`.
    pub context: Handle,
    /// The surface or drawable for drawing, or null.
    pub draw: Handle,
    /// The surface or drawable for reading, or null.
    pub read: Handle,
}

type Get = unsafe extern "system" fn() -> Handle;

/// How a system reads and sets the rest of a binding. A GLX drawable is an integer as wide as a pointer.
enum Calls {
    Egl { display: Get, surface: unsafe extern "system" fn(c_int) -> Handle, set: SetAll },
    Glx { display: Get, surfaces: [Get; 2], set: SetAll },
    Wgl { display: Get, set: unsafe extern "system" fn(Handle, Handle) -> c_int },
    Cgl { set: unsafe extern "system" fn(Handle) -> c_int },
}

type SetAll = unsafe extern "system" fn(Handle, Handle, Handle, Handle) -> c_uint;

struct Loaded {
    system: WindowSystem,
    context: Get,
    calls: Calls,
    _library: Library,
}

static SYSTEMS: LazyLock<Vec<Loaded>> = LazyLock::new(|| {
    let systems: &[_] = match std::env::consts::OS {
        "windows" => &[WindowSystem::Wgl],
        "macos" => &[WindowSystem::Cgl],
        _ => &[WindowSystem::Egl, WindowSystem::Glx],
    };
    systems.iter().filter_map(|&system| load(system).ok()).collect()
});

fn load(system: WindowSystem) -> Result<Loaded, libloading::Error> {
    // SAFETY: each library runs only its own initialisers, and these are the signatures in its headers.
    unsafe {
        let (library, context) = match system {
            WindowSystem::Egl => (Library::new("libEGL.so.1")?, "eglGetCurrentContext"),
            WindowSystem::Glx => {
                (Library::new("libGL.so.1").or_else(|_| Library::new("libGLX.so.0"))?, "glXGetCurrentContext")
            }
            WindowSystem::Wgl => (Library::new("opengl32.dll")?, "wglGetCurrentContext"),
            WindowSystem::Cgl => {
                (Library::new("/System/Library/Frameworks/OpenGL.framework/OpenGL")?, "CGLGetCurrentContext")
            }
        };
        let get = |name: &str| library.get::<Get>(name).map(|found| *found);
        let calls = match system {
            WindowSystem::Egl => Calls::Egl {
                display: get("eglGetCurrentDisplay")?,
                surface: *library.get("eglGetCurrentSurface")?,
                set: *library.get("eglMakeCurrent")?,
            },
            WindowSystem::Glx => Calls::Glx {
                display: get("glXGetCurrentDisplay")?,
                surfaces: [get("glXGetCurrentDrawable")?, get("glXGetCurrentReadDrawable")?],
                set: *library.get("glXMakeContextCurrent")?,
            },
            WindowSystem::Wgl => {
                Calls::Wgl { display: get("wglGetCurrentDC")?, set: *library.get("wglMakeCurrent")? }
            }
            WindowSystem::Cgl => Calls::Cgl { set: *library.get("CGLSetCurrentContext")? },
        };
        Ok(Loaded { system, context: get(context)?, calls, _library: library })
    }
}

impl Binding {
    /// What is current on the calling thread.
    pub fn current() -> Option<Self> {
        const EGL_DRAW: c_int = 0x3059;
        const EGL_READ: c_int = 0x305A;
        SYSTEMS.iter().find_map(|loaded| {
            // SAFETY: these calls only read the thread's state.
            unsafe {
                let context = Some((loaded.context)()).filter(|context| !context.is_null())?;
                let [display, draw, read] = match loaded.calls {
                    Calls::Egl { display, surface, .. } => [display(), surface(EGL_DRAW), surface(EGL_READ)],
                    Calls::Glx { display, surfaces: [draw, read], .. } => [display(), draw(), read()],
                    Calls::Wgl { display, .. } => [display(), null_mut(), null_mut()],
                    Calls::Cgl { .. } => [null_mut(); 3],
                };
                Some(Self { system: loaded.system, display, context, draw, read })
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
        if let Some(now) = now.filter(|now| next.is_none_or(|next| next.system != now.system)) {
            // SAFETY: the display of a current context is alive.
            unsafe { Self { context: null_mut(), draw: null_mut(), read: null_mut(), ..now }.apply() }?;
        }
        // SAFETY: the caller vouches for the handles.
        next.map_or(Ok(()), |next| unsafe { next.apply() })
    }

    /// # Safety
    /// As for [`Binding::make_current`].
    unsafe fn apply(self) -> Result<()> {
        let loaded =
            SYSTEMS.iter().find(|loaded| loaded.system == self.system).ok_or_else(|| Error::Unavailable {
                what: "OpenGL",
                reason: "its library did not load".into(),
                remedy: "install libglvnd (`libegl1` and `libgl1` on Debian)",
            })?;
        let Self { display, context, draw, read, .. } = self;
        // SAFETY: the caller vouches for the handles.
        let (call, is_current) = unsafe {
            match loaded.calls {
                Calls::Egl { set, .. } => ("eglMakeCurrent", set(display, draw, read, context) != 0),
                Calls::Glx { set, .. } => ("glXMakeContextCurrent", set(display, draw, read, context) != 0),
                Calls::Wgl { set, .. } => ("wglMakeCurrent", set(display, context) != 0),
                Calls::Cgl { set } => ("CGLSetCurrentContext", set(context) == 0),
            }
        };
        is_current.then_some(()).ok_or(Error::Call {
            call,
            code: 0,
            name: "false".into(),
            failure: Failure::Other,
        })
    }
}
