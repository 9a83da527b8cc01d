//! A thread's floating-point mode: its rounding, its treatment of denormals, and its traps.

use std::marker::PhantomData;

/// Keeps this thread in the default floating-point mode, and gives the old mode back when dropped.
///
/// Audio code and libraries built with `-ffast-math` leave other modes on, and new threads inherit them. The
/// compiler takes arithmetic to have no effects and may move it past the guard, so put the work behind a call
/// that is not inlined.
#[derive(Debug)]
#[must_use = "the old mode returns when this is dropped"]
pub struct FloatMode {
    /// `None` if the mode was the default already, which is the case that must cost nothing.
    old: Option<register::Bits>,
    this_thread: PhantomData<*const ()>,
}

impl FloatMode {
    /// Rounds to nearest, keeps denormals, and traps on nothing.
    #[inline]
    pub fn standard() -> Self {
        let old = Some(register::read()).filter(|bits| bits & register::CONTROL != register::STANDARD);
        if old.is_some() {
            register::write(register::STANDARD);
        }
        Self { old, this_thread: PhantomData }
    }
}

impl Drop for FloatMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(old) = self.old {
            register::write(old);
        }
    }
}

/// MXCSR. Its low six bits only record exceptions.
#[cfg(target_arch = "x86_64")]
mod register {
    pub type Bits = u32;
    pub const CONTROL: Bits = !0x3f;
    pub const STANDARD: Bits = 0x1f80;

    #[inline]
    pub fn read() -> Bits {
        let mut bits = 0;
        // SAFETY: it writes only `bits`.
        unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread had before.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &raw const bits, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    pub type Bits = u64;
    pub const CONTROL: Bits = !0;
    pub const STANDARD: Bits = 0;

    #[inline]
    pub fn read() -> Bits {
        let bits;
        // SAFETY: it only reads the register.
        unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) bits, options(nostack, preserves_flags)) };
        bits
    }

    #[inline]
    pub fn write(bits: Bits) {
        // SAFETY: the mode is the one that Rust assumes, or the one that this thread had before.
        unsafe { std::arch::asm!("msr fpcr, {}", in(reg) bits, options(nostack, preserves_flags)) };
    }
}

/// On other processors the mode is left as it is.
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod register {
    pub type Bits = u32;
    pub const CONTROL: Bits = !0;
    pub const STANDARD: Bits = 0;

    pub fn read() -> Bits {
        STANDARD
    }

    pub fn write(_: Bits) {}
}
