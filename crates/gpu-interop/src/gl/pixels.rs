//! Copies between a GL texture and a GL buffer, which leave the pixel-transfer state as it was.

use std::ptr::null_mut;

use gpu_sys::gl::glow::{self, HasContext, NativeBuffer};
use gpu_sys::sharing::Texels;

use super::{Object, signed};
use crate::Result;

/// The state that one direction of transfer reads, with the values that mean packed rows.
struct State {
    target: u32,
    binding: u32,
    packed: [(u32, i32); 5],
}

const PACK: State = State {
    target: glow::PIXEL_PACK_BUFFER,
    binding: glow::PIXEL_PACK_BUFFER_BINDING,
    packed: [
        (glow::PACK_ALIGNMENT, 1),
        (glow::PACK_ROW_LENGTH, 0),
        (glow::PACK_SKIP_ROWS, 0),
        (glow::PACK_SKIP_PIXELS, 0),
        (glow::PACK_SWAP_BYTES, 0),
    ],
};

const UNPACK: State = State {
    target: glow::PIXEL_UNPACK_BUFFER,
    binding: glow::PIXEL_UNPACK_BUFFER_BINDING,
    packed: [
        (glow::UNPACK_ALIGNMENT, 1),
        (glow::UNPACK_ROW_LENGTH, 0),
        (glow::UNPACK_SKIP_ROWS, 0),
        (glow::UNPACK_SKIP_PIXELS, 0),
        (glow::UNPACK_SWAP_BYTES, 0),
    ],
};

impl Object {
    /// Copies this texture from packed rows in `buffer`, of the same context, or to them if `inward` is false.
    pub(crate) fn copy_texels(&self, texels: Texels, buffer: &Object, inward: bool) -> Result<()> {
        let state = if inward { UNPACK } else { PACK };
        let channels = if texels.format.channels() == 1 { glow::RED } else { glow::RGBA };
        let kind = if texels.format.is_float() { glow::FLOAT } else { glow::UNSIGNED_BYTE };
        let functions = self.context.enter()?;
        let gl = functions.glow();
        // SAFETY: the context is current. The copy runs only once the buffer is bound, so its pointer is an
        // offset, and GL checks the buffer's size.
        unsafe {
            let bound = gl.get_parameter_buffer(state.binding);
            let saved = state.packed.map(|(which, _)| (which, gl.get_parameter_i32(which)));
            let set = |buffer, values: [(u32, i32); 5]| {
                functions.checked("glBindBuffer", |gl| {
                    gl.bind_buffer(state.target, buffer);
                    values.into_iter().for_each(|(which, value)| gl.pixel_store_i32(which, value));
                })
            };
            let copied = set(Some(NativeBuffer(buffer.name)), state.packed).and_then(|()| {
                if inward {
                    let (width, height) = (signed(texels.width), signed(texels.height));
                    functions.texture_sub_image(
                        self.name.get(),
                        0,
                        0,
                        0,
                        width,
                        height,
                        channels,
                        kind,
                        null_mut(),
                    )
                } else {
                    functions.texture_image(self.name.get(), 0, channels, kind, i32::MAX, null_mut())
                }
            });
            Ok(copied.and(set(bound, saved))?)
        }
    }
}
