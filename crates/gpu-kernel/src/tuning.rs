//! The numbers that were chosen and not derived, each with its reason.

// Writing C.

/// The stack on which a kernel is traced and written. A long chain of operators or `match` arms is as deep a tree, and
/// a debug build copies constant tables onto the stack. Only the pages that are touched cost memory.
pub(crate) const SOURCE_STACK_BYTES: usize = 1 << 30;
/// Clang refuses brackets that nest more than 256 deep, and one level of an expression can take three.
pub(crate) const DEEPEST_EXPRESSION: usize = 64;
/// The most expressions in a function that is inlined at each of several calls. The longest math function has a
/// fraction of this, and beside that much work a call costs nothing.
pub(crate) const LARGEST_COPIED_FUNCTION: usize = 4000;
/// A constant of up to this many bytes is printed, so that the compiler can fold reads of it. A bigger one would only
/// slow the compiler down.
pub(crate) const LARGEST_PRINTED_TABLE: usize = 16 << 10;
/// The constant memory that every full OpenCL 1.2 device has, and every CUDA device.
pub(crate) const USUAL_CONSTANT_BYTES: usize = 64 << 10;

// Limits of devices.

/// A driver for CPUs keeps the variables of a whole work-group on one thread's stack, and crashes if that overflows.
/// Such a stack has 2 MiB or more.
pub(crate) const GROUP_STACK_BYTES: usize = 1 << 20;
/// The local memory of a thread on NVIDIA's GPUs. No interface reports it, and other makers allow less.
pub(crate) const THREAD_PRIVATE_BYTES: usize = 512 << 10;
