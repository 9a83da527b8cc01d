//! What can go wrong in describing, compiling and running a job.

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A job that could not be described, compiled or run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The arguments do not fit together. Nothing was run.
    #[error("cannot run `{kernel}`: {problem}")]
    #[non_exhaustive]
    Arguments {
        /// The kernel's name.
        kernel: String,
        /// What is wrong, with the numbers.
        problem: String,
    },
    /// The offsets of ragged rows are not in order, or not in range.
    #[error("bad row offsets: {problem}")]
    #[non_exhaustive]
    Offsets {
        /// What is wrong, with the numbers.
        problem: String,
    },
    /// An item failed. It would fail on every device.
    #[error("`{kernel}` failed at item {item}: {cause}")]
    #[non_exhaustive]
    Item {
        /// The kernel's name. In a chain, that of the first link to fail in this item.
        kernel: String,
        /// The flat index of the lowest failing item.
        item: usize,
        /// What it did.
        cause: Cause,
    },
    /// A reduction's combine function failed.
    #[error("the reduction of `{kernel}` failed: {cause}")]
    #[non_exhaustive]
    Reduction {
        /// The kernel's name.
        kernel: String,
        /// What the combine function did.
        cause: Cause,
    },
    /// The CPU closure of a custom kernel gave up. Made by [`Error::custom`].
    #[error("{message}")]
    #[non_exhaustive]
    Custom {
        /// What the closure said.
        message: String,
    },
    /// This device cannot run this kernel, though others may.
    #[error("{device} cannot run `{kernel}`: {reason}")]
    #[non_exhaustive]
    Unsupported {
        /// The kernel's name.
        kernel: String,
        /// The device's name.
        device: String,
        /// What it lacks.
        reason: String,
    },
    /// The device's compiler is missing, or refused the source.
    #[error("cannot compile `{kernel}` for {device}: {log}")]
    #[non_exhaustive]
    Compile {
        /// The kernel's name.
        kernel: String,
        /// The device's name.
        device: String,
        /// What the compiler said.
        log: String,
    },
    /// The device failed to allocate, copy or launch.
    #[error(transparent)]
    Device(#[from] gpu_mem::Error),
}

impl Error {
    /// An error for the CPU closure of a custom kernel to return. It ends the job.
    pub fn custom(message: impl std::fmt::Display) -> Self {
        Self::Custom { message: message.to_string() }
    }

    pub(crate) fn arguments(kernel: &str, problem: impl Into<String>) -> Self {
        Self::Arguments { kernel: kernel.to_owned(), problem: problem.into() }
    }

    pub(crate) fn unsupported(kernel: &str, device: impl ToString, reason: impl Into<String>) -> Self {
        Self::Unsupported { kernel: kernel.to_owned(), device: device.to_string(), reason: reason.into() }
    }

    pub(crate) fn item(kernel: &str, item: usize, cause: Cause) -> Self {
        Self::Item { kernel: kernel.to_owned(), item, cause }
    }
}

/// Why an item failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// An index into a slice, row, table of bins or local array was out of range.
    #[error("index {index} is out of range for length {len}")]
    Index {
        /// The index used.
        index: usize,
        /// The length indexed.
        len: usize,
    },
    /// An integer was divided by zero, or its remainder by zero was taken.
    #[error("integer division by zero")]
    DivisionByZero,
    /// A window was read beyond its radius.
    #[error("window offset {offset} is beyond the radius {radius}")]
    Offset {
        /// The first of `dx`, `dy` and `dz` that was too large.
        offset: i32,
        /// The window's radius.
        radius: usize,
    },
    /// A loop used `step_by(0)`.
    #[error("`step_by` with a step of zero")]
    ZeroStep,
    /// An assertion failed, or the item reached something else that panics in plain Rust.
    #[error("{message}, at {file}:{line}")]
    #[non_exhaustive]
    Panic {
        /// What went wrong, such as `assertion failed: x > 0`.
        message: &'static str,
        /// The Rust file.
        file: &'static str,
        /// The line in that file.
        line: u32,
    },
    /// A function called itself, directly or through others.
    #[error(
        "`{function}` calls itself, but kernel code cannot recurse: write a loop, with a local array as its stack"
    )]
    #[non_exhaustive]
    Recursion {
        /// The function's name.
        function: &'static str,
    },
    /// The system refused the stack that a large kernel needs on the CPU. The item is the first that did not run.
    #[error(
        "the system refused a stack of {bytes} bytes: free some memory, or make the kernel's variables smaller"
    )]
    #[non_exhaustive]
    Stack {
        /// The size asked for.
        bytes: usize,
    },
}
