//! A hand-written kernel whose declaration has been vouched for.

use std::sync::Arc;

use super::call::CustomCall;
use super::declare::Declaration;
use super::signature::Signature;
use crate::error::Error;
use crate::program::Source;

/// A hand-written kernel that the scheduler can split.
///
/// Each piece is launched as if it were the whole problem: thread ids start at zero, each array starts at the
/// piece's part of it, and [`Quantity::Count`](super::Quantity::Count) is the piece's length. So a kernel can be split unmodified if it
/// uses its global id only to index its own elements and to compare with the count, and its work-groups do
/// not depend on one another. One that needs its true position adds [`Quantity::First`](super::Quantity::First).
/// Any other runs [`unsplit`](Declaration::unsplit).
///
/// ```
/// use gpu_kernel::Launcher;
/// use gpu_kernel::custom::{Custom, Quantity, Source, Use};
///
/// let source = Source::new()
///     .cuda(r#"extern "C" __global__ void saxpy(int n, float a, const float* x, float* y) {
///         int i = blockIdx.x * blockDim.x + threadIdx.x;
///         if (i < n) y[i] += a * x[i];
///     }"#)
///     .opencl("kernel void saxpy(int n, float a, global const float* x, global float* y) {
///         int i = get_global_id(0);
///         if (i < n) y[i] += a * x[i];
///     }");
/// let declared = Custom::declare("saxpy", source)
///     .number::<i32>(Quantity::Count)
///     .value::<f32>("a")
///     .array::<f32>("x", Use::Read)
///     .array::<f32>("y", Use::Update)
///     .cpu(|piece| {
///         let a = piece.value::<f32>("a")?;
///         for (y, x) in piece.write::<f32>("y")?.iter_mut().zip(piece.read::<f32>("x")?) {
///             *y += a * x;
///         }
///         Ok(())
///     });
/// // SAFETY: both kernels take these parameters, and thread `i < n` touches only `x[i]` and `y[i]`.
/// let saxpy = unsafe { declared.build() }?;
///
/// let (x, mut y) = (vec![1.0f32; 100], vec![2.0f32; 100]);
/// Launcher::new(&gpu_mem::Device::open("cpu")?).run(saxpy.call().value(3.0f32).read(&x).write(&mut y))?;
/// assert_eq!(y, [5.0; 100]);
/// # Ok::<(), gpu_kernel::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Custom(Arc<Declaration>);

impl Custom {
    /// Starts to declare the kernel of `source` that is called `name`. In CUDA that may be a C++ name, such as
    /// `scale<float, 4>`, whose OpenCL version is then called `scale`.
    pub fn declare(name: impl Into<String>, source: Source) -> Declaration {
        let signature = Signature { name: name.into(), params: Vec::new() };
        Declaration {
            signature,
            source,
            work_group: 256.into(),
            items_per_group: None,
            is_unsplit: false,
            cpu: None,
        }
    }

    /// Starts a job: pass the values and arrays next.
    pub fn call<'a>(&self) -> CustomCall<'a> {
        CustomCall::new(self.0.clone())
    }
}

impl Declaration {
    /// Ends the declaration. Running the kernel is safe from here on.
    ///
    /// # Errors
    ///
    /// If the declaration contradicts itself.
    ///
    /// # Safety
    ///
    /// The device kernels take the declared parameters, with Rust's layout. For all arguments that a caller
    /// could pass, they end, have no undefined behaviour, and touch only what each [`Use`](super::Use) allows. The last
    /// work-group of a piece may have more threads than items: those must touch no array of their own.
    pub unsafe fn build(self) -> Result<Custom, Error> {
        self.check_itself().map_err(|problem| Error::arguments(&self.signature.name, problem))?;
        Ok(Custom(Arc::new(self)))
    }
}
