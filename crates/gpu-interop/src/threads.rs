//! Which bridges may change threads: those with no GL context.

use std::marker::PhantomData;

/// Marks a bridge with a GL context. It stays on its thread, and so does all that it makes.
///
/// ```compile_fail,E0277
/// fn elsewhere(bridge: gpu_interop::Bridge<gpu_interop::WithGl>) {
///     std::thread::spawn(move || drop(bridge));
/// }
/// ```
/// ```compile_fail,E0277
/// fn elsewhere(shared: &mut gpu_interop::SharedBuffer<f32>) {
///     std::thread::scope(|scope| drop(scope.spawn(|| shared.len())));
/// }
/// ```
/// ```compile_fail,E0277
/// fn elsewhere(texture: gpu_interop::SharedTexture) {
///     std::thread::spawn(move || drop(texture));
/// }
/// ```
/// ```compile_fail,E0277
/// fn elsewhere(guard: gpu_interop::GlBuffer<'_, f32>) {
///     std::thread::scope(|scope| drop(scope.spawn(move || guard.name())));
/// }
/// ```
#[derive(Debug)]
pub struct WithGl(PhantomData<*const ()>);

/// Marks a bridge between CUDA and OpenCL alone. It is `Send` and `Sync`, and so is all that it makes.
///
/// ```
/// fn elsewhere(shared: gpu_interop::SharedBuffer<f32, gpu_interop::NoGl>) {
///     std::thread::spawn(move || drop(shared));
/// }
/// ```
/// It has no GL guards:
/// ```compile_fail,E0599
/// fn draw(mut shared: gpu_interop::SharedBuffer<f32, gpu_interop::NoGl>) {
///     shared.gl();
/// }
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub struct NoGl;
