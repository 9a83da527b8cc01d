//! A context with no direct state access, as Apple's are. Mesa can be told to make one.

use gpu_interop::Format;
use gpu_interop::glow::{self, HasContext};
use testkit::{Result, Suite};

use crate::rig::{EGL, Rig, refused};

pub fn register(suite: &mut Suite) {
    EGL.test(suite, "old_gl::buffers_and_textures_are_staged", staged)
        .only_if(testkit::devices().iter().all(|device| !device.is_gpu), "the context would not be Mesa's")
        // Mesa hides `GL_ARB_texture_storage` with the other, and this version has it built in.
        .env("MESA_GL_VERSION_OVERRIDE", "4.2")
        .env("MESA_EXTENSION_OVERRIDE", "-GL_ARB_direct_state_access");
}

fn staged(rig: Rig) -> Result {
    let (bridge, values) = (rig.bridge()?, Vec::from_iter(0..35u32));
    let current = bridge.gl()?;
    let gl = current.glow();
    assert!(gl.version().minor == 2 && !gl.supported_extensions().contains("GL_ARB_direct_state_access"));
    // SAFETY: the context is current.
    let (buffer, image, volume) = unsafe {
        let (buffer, image, volume) = (gl.create_buffer()?, gl.create_texture()?, gl.create_texture()?);
        gl.bind_buffer(glow::COPY_WRITE_BUFFER, Some(buffer));
        gl.buffer_data_u8_slice(glow::COPY_WRITE_BUFFER, bytemuck::cast_slice(&values), glow::STATIC_DRAW);
        gl.bind_texture(glow::TEXTURE_3D, Some(volume));
        gl.bind_texture(glow::TEXTURE_2D, Some(image));
        (buffer, image, volume)
    };

    let (mut shared, mut texture) = (bridge.buffer::<u32>(35)?, bridge.texture(7, 5, Format::Rgba8)?);
    assert_eq!([shared.gl()?.to_vec()?, texture.gl()?.to_vec()?], [[0; 35]; 2]);
    shared.gl()?.write(&values)?;
    texture.opencl()?.write(&values)?;
    assert_eq!([shared.opencl()?.to_vec()?, texture.gl()?.to_vec()?], [&values[..]; 2]);
    // SAFETY: the objects outlive the results, and nothing else uses them meanwhile.
    unsafe {
        assert_eq!(bridge.wrap_gl_buffer::<u32>(buffer.0.get())?.opencl()?.to_vec()?, values);
        refused(bridge.wrap_gl_texture(volume.0.get()), &["not a GL_TEXTURE_2D"]);
        let bound = [glow::COPY_WRITE_BUFFER, glow::TEXTURE_BINDING_2D]
            .map(|which| gl.get_parameter_i32(which) as u32);
        assert_eq!(bound, [buffer.0.get(), image.0.get()], "the caller's bindings are back");
    }
    Ok(())
}
