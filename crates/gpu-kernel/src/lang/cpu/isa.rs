//! Picks the instruction set at run time, and compiles a loop once for each.

use std::cell::Cell;
use std::sync::LazyLock;

/// How the CPU runs items. All ways give the same bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum CpuLoop {
    /// One at a time, in the kernel's `item`. Debug builds use this, so that breakpoints work.
    Scalar,
    /// In vectors, with the instructions that the program was built for.
    Baseline,
    /// In vectors, with AVX2 and FMA.
    Avx2,
    /// In vectors, with AVX-512.
    Avx512,
}

thread_local! {
    static CHOSEN: Cell<Option<CpuLoop>> = const { Cell::new(None) };
}

static BEST: LazyLock<CpuLoop> = LazyLock::new(detect);

impl CpuLoop {
    /// Every way that this processor has.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Scalar, Self::Baseline, Self::Avx2, Self::Avx512].into_iter().filter(|way| *way <= *BEST)
    }

    /// The way that this thread runs what has no `debug`.
    pub(crate) fn current() -> Self {
        Supported::current(false).0
    }

    /// For tests: the kernels that `work` runs on this thread run this way, or the best that there is.
    pub fn during<R>(self, work: impl FnOnce() -> R) -> R {
        let before = CHOSEN.replace(Some(self));
        let result = work();
        CHOSEN.set(before);
        result
    }
}

/// A way to run that this processor has.
#[derive(Clone, Copy)]
pub(super) struct Supported(CpuLoop);

impl Supported {
    #[inline]
    pub(super) fn current(debug: bool) -> Self {
        Self(CHOSEN.get().unwrap_or(if debug { CpuLoop::Scalar } else { CpuLoop::Avx512 }).min(*BEST))
    }

    pub(super) fn is_scalar(self) -> bool {
        self.0 == CpuLoop::Scalar
    }

    /// Calls `work`, which is inlined into one function per instruction set. `out` is a parameter of
    /// those so that the compiler knows that it overlaps nothing that `work` reads.
    #[inline(always)]
    pub(super) fn run<T, R>(self, out: &mut [T], work: impl FnOnce(&mut [T]) -> R) -> R {
        match self.0 {
            // SAFETY: `self` is at most `BEST`, for which these features were detected.
            #[cfg(target_arch = "x86_64")]
            CpuLoop::Avx512 => unsafe { avx512(out, work) },
            // SAFETY: as above; `detect` finds AVX-512 only beside these.
            #[cfg(target_arch = "x86_64")]
            CpuLoop::Avx2 => unsafe { avx2(out, work) },
            _ => baseline(out, work),
        }
    }
}

#[inline(never)]
fn baseline<T, R>(out: &mut [T], work: impl FnOnce(&mut [T]) -> R) -> R {
    work(out)
}

/// Defines a level's function and its test from one list of features.
#[cfg(target_arch = "x86_64")]
macro_rules! level {
    ($run:ident, $detected:ident: $($feature:tt)*) => {
        $(#[target_feature(enable = $feature)])*
        #[inline(never)]
        fn $run<T, R>(out: &mut [T], work: impl FnOnce(&mut [T]) -> R) -> R {
            work(out)
        }

        fn $detected() -> bool {
            $(is_x86_feature_detected!($feature))&&*
        }
    };
}

#[cfg(target_arch = "x86_64")]
level!(avx2, has_avx2: "avx2" "fma" "bmi1" "bmi2" "lzcnt" "popcnt");
#[cfg(target_arch = "x86_64")]
level!(avx512, has_avx512: "avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl" "bmi1" "bmi2" "lzcnt" "popcnt");

fn detect() -> CpuLoop {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        return if has_avx512() { CpuLoop::Avx512 } else { CpuLoop::Avx2 };
    }
    CpuLoop::Baseline
}
