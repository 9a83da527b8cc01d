//! Stopping the drivers before any exit handler runs.
//!
//! `atexit` cannot do that. Handlers run newest first, and a driver adds one for each C++ static that it builds on
//! first use, even in the middle of a compilation: those would be destroyed under the thread that ours waits for.
//! Two things do come before every handler:
//!
//! - the destructors of the exiting thread's thread-locals, which serve when the main thread exits or returns;
//! - the call of `exit` itself, which serves for every other thread. This file defines a weak, hidden `exit`, which
//!   only the code linked into the same binary sees, and which goes on to the C library's.
//!
//! If the drivers do not become idle in time, no handler can safely run, and the process ends without them.

use std::cell::Cell;
use std::ffi::{c_int, c_void};

use super::call::stop;

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
    fn fcloseall() -> c_int;
}

thread_local! {
    /// Only the main thread has one. It is that thread's first, so the program's own are dropped before it.
    static AT_MAINS_END: StopOnDrop = const { StopOnDrop };
    static IS_MAIN: Cell<bool> = const { Cell::new(false) };
}

struct StopOnDrop;

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if !stop() {
            // SAFETY: the handler ignores its argument. It is the newest, so it runs next, and is given the code.
            unsafe { on_exit(end_now, std::ptr::null_mut()) };
        }
    }
}

/// Runs when the program is loaded.
#[used]
#[unsafe(link_section = ".init_array")]
static WATCH_EXITS: extern "C" fn() = {
    extern "C" fn register() {
        // SAFETY: both calls only read an id.
        if unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() } {
            AT_MAINS_END.with(|_| IS_MAIN.set(true));
        }
        // This reference has the linker keep the symbol.
        std::hint::black_box(define_exit as extern "C" fn(c_int) -> !);
    }
    register
};

/// Stable Rust has no other way to make a symbol weak or hidden.
// SAFETY: it only jumps to a function of the same signature.
#[unsafe(naked)]
extern "C" fn define_exit(code: c_int) -> ! {
    std::arch::naked_asm!(
        ".weak exit",
        ".hidden exit",
        ".type exit, %function",
        "exit:",
        #[cfg(target_arch = "x86_64")]
        "jmp {0}",
        #[cfg(target_arch = "aarch64")]
        "b {0}",
        sym stop_and_exit,
    )
}

extern "C" fn stop_and_exit(code: c_int) -> ! {
    if IS_MAIN.get() || stop() {
        // SAFETY: ours is hidden, so this finds the C library's `exit`, which has this signature.
        unsafe {
            let found = libc::dlsym(libc::RTLD_DEFAULT, c"exit".as_ptr());
            if let Some(exit) = std::mem::transmute::<*mut c_void, Option<extern "C" fn(c_int) -> !>>(found) {
                exit(code);
            }
        }
    }
    end_now(code, std::ptr::null_mut());
    unreachable!("the process has ended")
}

extern "C" fn end_now(code: c_int, _: *mut c_void) {
    // SAFETY: this is how `exit` itself ends. Unlike `fflush`, the first call waits for no stream's lock.
    unsafe {
        fcloseall();
        libc::_exit(code);
    }
}
