//! Making a context current again that its owner may have destroyed meanwhile, with its surfaces or its display.
//!
//! EGL checks all of those handles. Under GLX, libglvnd checks the context and the X server the drawables, but they
//! tell Xlib's error handler, which ends the process; and nothing checks the display. So errors are caught for the
//! length of the call, and Xlib is asked to tell us when the display closes.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use gpu_sys::gl::{Binding, WindowSystem};
use x11_dl::glx::{GLX_WIDTH, Glx};
use x11_dl::xlib::{Display, XErrorEvent, XExtCodes, XID, Xlib};

pub(super) type ErrorHandler = unsafe extern "C" fn(*mut Display, *mut XErrorEvent) -> c_int;

static XLIB: LazyLock<Option<Xlib>> = LazyLock::new(|| Xlib::open().ok());
static GLX: LazyLock<Option<Glx>> = LazyLock::new(|| Glx::open().ok());
/// The handler that `catch` stands in for.
static REPLACED: Mutex<Option<ErrorHandler>> = Mutex::new(None);

thread_local! {
    /// Set while this thread makes a call that may fail: whether it has caused an X error.
    static FAILED: Cell<Option<bool>> = const { Cell::new(None) };
}

/// The open displays that we have met, by address, each with a number that no later one at that address has.
fn open_displays() -> MutexGuard<'static, BTreeMap<usize, u64>> {
    static OPEN: Mutex<BTreeMap<usize, u64>> = Mutex::new(BTreeMap::new());
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A context that was current.
#[derive(Clone, Copy, Debug)]
pub(super) struct Displaced {
    pub binding: Binding,
    /// Its X display's number among the open ones.
    display: Option<u64>,
}

impl Displaced {
    /// What is current on this thread now.
    pub fn current() -> Option<Self> {
        let binding = Binding::current()?;
        let is_glx = binding.system == WindowSystem::Glx;
        // SAFETY: the display of a current context is open.
        let display = if is_glx { unsafe { watch(binding.display.cast()) } } else { None };
        Some(Self { binding, display })
    }

    /// Makes it current, or nothing if there was none or it is gone.
    pub fn restore(displaced: Option<Self>) {
        if !displaced.is_some_and(Self::make_current) {
            // SAFETY: no handle is passed.
            let _ = unsafe { Binding::make_current(None) };
        }
    }

    fn make_current(self) -> bool {
        // SAFETY: it is called for EGL, which checks every handle; for a context that is current, which takes no
        // call; or with the display open and X errors caught, when libglvnd and the server check the rest.
        let make_current = || unsafe { Binding::make_current(Some(self.binding)) }.is_ok();
        if self.binding.system != WindowSystem::Glx || Binding::current() == Some(self.binding) {
            return make_current();
        }
        // The lock holds up a thread that is closing the display, and lets one thread at a time swap the handler.
        let (open, display) = (open_displays(), self.binding.display.cast::<Display>());
        let is_open = open.get(&display.addr()).is_some_and(|&number| Some(number) == self.display);
        let Some(x) = XLIB.as_ref().filter(|_| is_open) else { return false };
        // SAFETY: the display is open, and `catch` is an error handler.
        unsafe {
            // The caller's own errors still go to the caller's handler.
            (x.XSync)(display, 0);
            let replaced = {
                let mut slot = REPLACED.lock().unwrap_or_else(PoisonError::into_inner);
                *slot = (x.XSetErrorHandler)(Some(catch));
                *slot
            };
            let exists = |drawable: *mut c_void| {
                drawable.is_null() || drawable_exists(x, display, drawable.addr() as _)
            };
            let made = exists(self.binding.draw)
                && exists(self.binding.read)
                && without_error(x, display, make_current);
            (x.XSetErrorHandler)(replaced);
            made
        }
    }
}

/// Whether `call` says that it succeeded, and causes no X error.
///
/// # Safety
/// The display must be open, and `catch` the error handler.
unsafe fn without_error(x: &Xlib, display: *mut Display, call: impl FnOnce() -> bool) -> bool {
    FAILED.set(Some(false));
    let succeeded = call();
    // SAFETY: the caller vouches for the display.
    unsafe { (x.XSync)(display, 0) };
    FAILED.take() == Some(false) && succeeded
}

/// Mesa crashes on a drawable that is gone, so the server is asked first. X itself knows only of plain windows and
/// pixmaps, and GLX may know only of its own drawables.
///
/// # Safety
/// As for [`without_error`].
unsafe fn drawable_exists(x: &Xlib, display: *mut Display, drawable: XID) -> bool {
    let (mut root, mut at, mut size) = (0, 0, 0);
    let (at, size) = (&raw mut at, &raw mut size);
    // SAFETY: the caller's promise is passed on, and each call stores only integers.
    unsafe {
        without_error(x, display, || {
            (x.XGetGeometry)(display, drawable, &mut root, at, at, size, size, size, size) != 0
        }) || without_error(x, display, || {
            GLX.as_ref().inspect(|glx| (glx.glXQueryDrawable)(display, drawable, GLX_WIDTH, size));
            true
        })
    }
}

/// Lists the display until it closes, and gives its number.
///
/// # Safety
/// The display must be open.
unsafe fn watch(display: *mut Display) -> Option<u64> {
    static NUMBERS: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C" fn closing(display: *mut Display, _: *mut XExtCodes) -> c_int {
        open_displays().remove(&display.addr());
        0
    }
    let (x, mut open) = (XLIB.as_ref()?, open_displays());
    if let Some(&number) = open.get(&display.addr()) {
        return Some(number);
    }
    // SAFETY: the caller vouches for the display, which owns the record of the extension.
    unsafe { (x.XESetCloseDisplay)(display, (x.XAddExtension)(display).as_ref()?.extension, Some(closing)) };
    Some(*open.entry(display.addr()).or_insert(NUMBERS.fetch_add(1, Ordering::Relaxed)))
}

unsafe extern "C" fn catch(display: *mut Display, event: *mut XErrorEvent) -> c_int {
    if FAILED.get().is_some() {
        FAILED.set(Some(true));
        return 0;
    }
    let replaced = *REPLACED.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: these are the arguments that Xlib would have given that handler.
    replaced.map_or(0, |handler| unsafe { handler(display, event) })
}
