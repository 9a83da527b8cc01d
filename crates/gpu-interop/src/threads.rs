//! Which bridges may change threads: those with no GL context.

use std::marker::PhantomData;

use crate::{Bridge, BridgeBuilder, SharedBuffer, SharedTexture};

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

macro_rules! free_of_gl {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        // SAFETY: only the GL context and the objects that need it are bound to a thread. The builder's
        // methods that add a context change the marker, so these values hold neither.
        unsafe impl<$($generics)*> Send for $type {}
        // SAFETY: as for `Send`; everything else in them is `Sync`.
        unsafe impl<$($generics)*> Sync for $type {}
    )*};
}

free_of_gl! {
    [] BridgeBuilder<NoGl>;
    [] Bridge<NoGl>;
    [T: Send + Sync] SharedBuffer<T, NoGl>;
    [] SharedTexture<NoGl>;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BufferGuard, Error, Routing, TextureGuard};

    fn crosses_threads<T: Send + Sync>() {}

    /// What the `unsafe impl`s rest on, and what a scheduler's threads are given.
    const _: [fn(); 9] = [
        crosses_threads::<crate::view::View>,
        crosses_threads::<crate::route::Facts>,
        crosses_threads::<Routing>,
        crosses_threads::<Error>,
        crosses_threads::<Bridge<NoGl>>,
        crosses_threads::<SharedBuffer<f32, NoGl>>,
        crosses_threads::<SharedTexture<NoGl>>,
        crosses_threads::<BufferGuard<'_, f32>>,
        crosses_threads::<TextureGuard<'_, ()>>,
    ];
}
