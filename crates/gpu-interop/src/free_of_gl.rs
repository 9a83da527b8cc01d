//! The promise that what holds no GL context may change threads.

use crate::{Bridge, BridgeBuilder, NoGl, SharedBuffer, SharedTexture};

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
