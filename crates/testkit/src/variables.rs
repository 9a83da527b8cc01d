//! The environment variables through which `cargo xtask` steers test and benchmark programs.

/// Drivers whose absence fails a test instead of skipping it: a comma-separated list of `cuda`, `opencl`,
/// `nvrtc`, `egl`, `glx` and `mpi`.
pub const REQUIRE: &str = "TANDEM_TEST_REQUIRE";

/// The checker that this process runs under: [`OCLGRIND`] or [`SANITIZER`].
pub const CHECKER: &str = "TANDEM_TEST_CHECKER";

/// The value of [`CHECKER`] under Oclgrind.
pub const OCLGRIND: &str = "oclgrind";

/// The value of [`CHECKER`] under NVIDIA's compute-sanitizer.
pub const SANITIZER: &str = "compute-sanitizer";

/// When set, only the tests that need NVRTC run: for a second pass with another version of it.
pub const ONLY_NVRTC: &str = "TANDEM_TEST_ONLY_NVRTC";

/// `I/N`: the tests are dealt out to `N` processes, and this one is number `I`, counted from 0.
/// Tests that need the machine [to themselves](crate::Test::alone) are in none of these, but in the part [`ALONE`].
pub const PART: &str = "TANDEM_TEST_PART";

/// The value of [`PART`] for the process that runs once the others have ended.
pub const ALONE: &str = "alone";

/// The file of the [journal](crate::journal). Whatever it already lists is not run again.
pub const JOURNAL: &str = "TANDEM_TEST_JOURNAL";

/// When set, the process ends after a failure on a GPU. A CUDA fault spoils the context for the rest of the
/// process, so the remaining tests mean something only in a new one.
pub const STOP_AFTER_GPU_FAILURE: &str = "TANDEM_TEST_STOP_AFTER_GPU_FAILURE";

/// The parent's device list, as JSON, so that a child process need not wake the drivers to learn it.
pub(crate) const INVENTORY: &str = "TANDEM_TEST_INVENTORY";

/// PoCL's settings for tests: two devices, no signal handler that would hide a division by zero, and no second
/// compilation of each kernel for its work-group size.
pub const POCL: [(&str, &str); 3] = [
    ("POCL_DEVICES", "pthread pthread"),
    ("POCL_SIGFPE_HANDLER", "0"),
    ("POCL_WORK_GROUP_SPECIALIZATION", "0"),
];
