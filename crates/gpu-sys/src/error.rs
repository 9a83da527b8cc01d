//! What a driver can refuse, and why.

/// The result of a driver call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A missing driver, a failed call or a failed compile.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A library, one of its entry points or a device is not there.
    #[error("{what} is unavailable: {reason}; {remedy}")]
    #[non_exhaustive]
    Unavailable {
        /// `CUDA`, `NVRTC`, `OpenCL`, or the name of an entry point.
        what: &'static str,
        /// What was tried and what happened.
        reason: String,
        /// What the user can do about it.
        remedy: &'static str,
    },
    /// The driver returned an error code.
    #[error("{call} failed with {name} ({code})")]
    #[non_exhaustive]
    Call {
        /// The entry point, as the vendor's manual spells it.
        call: &'static str,
        /// The code it returned.
        code: i32,
        /// The code's symbolic name.
        name: String,
        /// What the code means for the caller.
        failure: Failure,
    },
    /// A compiler rejected the source.
    #[error("{compiler} could not compile the program:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// `NVRTC`, `the CUDA driver` or `OpenCL`.
        compiler: &'static str,
        /// The compiler's own messages.
        log: String,
    },
    /// An argument cannot be given to the driver.
    #[error("{0}")]
    Invalid(String),
    /// The drivers can no longer be used in this process, for this reason.
    #[doc(hidden)]
    #[error("{0}")]
    Stopped(&'static str),
}

/// What a failed call means for the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Failure {
    /// There was no room. The call may succeed once memory has been freed.
    OutOfMemory,
    /// The context is dead: its memory is gone and every later call fails.
    DeviceLost,
    /// This call failed, and the device is still usable.
    Other,
}

impl Error {
    /// For gpu-mem's injected faults.
    #[doc(hidden)]
    pub fn __injected(name: String, failure: Failure) -> Self {
        Self::Call { call: "an injected fault", code: -1, name, failure }
    }

    /// What this error means for the caller.
    pub fn failure(&self) -> Failure {
        match self {
            Self::Call { failure, .. } => *failure,
            Self::Stopped(_) => Failure::DeviceLost,
            _ => Failure::Other,
        }
    }
}

/// Copies `text` for a C function.
#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) fn c_string(what: &str, text: &str) -> Result<std::ffi::CString> {
    std::ffi::CString::new(text)
        .map_err(|e| Error::Invalid(format!("the {what} has a NUL character at byte {}", e.nul_position())))
}

/// Reads the text that a C function left in `bytes`.
#[cfg(any(feature = "cudarc", feature = "opencl"))]
pub(crate) fn c_text(bytes: &[u8]) -> String {
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text).trim().to_owned()
}
