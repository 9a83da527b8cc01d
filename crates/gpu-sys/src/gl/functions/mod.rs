//! The GL entry points that glow lacks, or has only with 32-bit sizes, as calls that return `Result`.

mod bound;

use std::ffi::{CStr, c_char, c_void};

use glow::HasContext;

use crate::descriptor::Descriptor;
use crate::{Error, Failure, Result, Uuid};

const UPDATE: &str = "use a desktop OpenGL context of version 3.3 or later";

macro_rules! entry_points {
    ($($method:ident = $name:ident($($arg:ident: $type:ty),*) $(-> $output:ty)? $(, or $bound:path)?;)*) => {
        struct Entries {
            $($method: Option<unsafe extern "system" fn($($type),*) $(-> $output)?>,)*
        }

        impl Entries {
            /// # Safety
            /// `load` must return null or the entry point that it is asked for.
            unsafe fn load(load: &mut impl FnMut(&CStr) -> *const c_void) -> Self {
                Self { $($method: {
                    let name = CStr::from_bytes_until_nul(concat!(stringify!($name), "\0").as_bytes());
                    let entry = name.map_or(std::ptr::null(), &mut *load);
                    // SAFETY: the signature is the registry's for this name, and null becomes `None`.
                    unsafe {
                        std::mem::transmute::<*const c_void, Option<unsafe extern "system" fn($($type),*) $(-> $output)?>>(entry)
                    }
                },)* }
            }
        }

        impl Functions {$(
            #[doc = concat!("`", stringify!($name), "`.")]
            ///
            /// # Safety
            /// The context must be current and have this call, and pointers must be valid for what GL does with them.
            #[allow(clippy::too_many_arguments, unused_parens)]
            pub unsafe fn $method(&self, $($arg: $type),*) -> Result<($($output)?)> {
                #[allow(unused_variables)]
                let arguments = ($($arg,)*);
                $(if !self.has_direct_access {
                    // SAFETY: the caller's promise is the same.
                    return unsafe { $bound(self, arguments) };
                })?
                let entry = self.entries.$method.ok_or_else(|| Error::Unavailable {
                    what: stringify!($name),
                    reason: "the GL driver does not have it".into(),
                    remedy: UPDATE,
                })?;
                // SAFETY: the caller vouches for the context and the arguments.
                unsafe { self.checked(stringify!($name), |_| entry($($arg),*)) }
            }
        )*}
    };
}

entry_points! {
    create_buffers = glCreateBuffers(count: i32, names: *mut u32), or bound::create_buffers;
    buffer_data = glNamedBufferData(buffer: u32, bytes: isize, data: *const c_void, usage: u32), or bound::buffer_data;
    clear_buffer = glClearNamedBufferData(buffer: u32, internal: u32, format: u32, kind: u32, value: *const c_void), or bound::zero_buffer;
    copy_buffer = glCopyNamedBufferSubData(src: u32, dst: u32, src_at: isize, dst_at: isize, bytes: isize), or bound::copy_buffer;
    map_buffer = glMapNamedBufferRange(buffer: u32, at: isize, bytes: isize, access: u32) -> *mut c_void, or bound::map_buffer;
    unmap_buffer = glUnmapNamedBuffer(buffer: u32) -> u8, or bound::unmap_buffer;
    buffer_parameter = glGetNamedBufferParameteri64v(buffer: u32, which: u32, value: *mut i64), or bound::buffer_parameter;
    create_textures = glCreateTextures(target: u32, count: i32, names: *mut u32), or bound::create_textures;
    texture_storage = glTextureStorage2D(texture: u32, levels: i32, internal: u32, width: i32, height: i32), or bound::texture_storage;
    set_texture_parameter = glTextureParameteri(texture: u32, which: u32, value: i32), or bound::set_texture_parameter;
    texture_sub_image = glTextureSubImage2D(texture: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, from: *const c_void), or bound::texture_sub_image;
    texture_image = glGetTextureImage(texture: u32, level: i32, format: u32, kind: u32, room: i32, to: *mut c_void), or bound::texture_image;
    texture_level_parameter = glGetTextureLevelParameteriv(texture: u32, level: i32, which: u32, value: *mut i32), or bound::texture_level_parameter;
    texture_parameter = glGetTextureParameteriv(texture: u32, which: u32, value: *mut i32), or bound::texture_target;
    bound_buffer_data = glBufferData(target: u32, bytes: isize, data: *const c_void, usage: u32);
    bound_copy_buffer = glCopyBufferSubData(src: u32, dst: u32, src_at: isize, dst_at: isize, bytes: isize);
    bound_map_buffer = glMapBufferRange(target: u32, at: isize, bytes: isize, access: u32) -> *mut c_void;
    bound_unmap_buffer = glUnmapBuffer(target: u32) -> u8;
    bound_buffer_parameter = glGetBufferParameteri64v(target: u32, which: u32, value: *mut i64);
    bound_texture_sub_image = glTexSubImage2D(target: u32, level: i32, x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, from: *const c_void);
    bound_texture_image = glGetTexImage(target: u32, level: i32, format: u32, kind: u32, to: *mut c_void);
    bound_texture_level_parameter = glGetTexLevelParameteriv(target: u32, level: i32, which: u32, value: *mut i32);
    memory_barrier = glMemoryBarrier(which: u32);
    create_memory_objects = glCreateMemoryObjectsEXT(count: i32, names: *mut u32);
    delete_memory_objects = glDeleteMemoryObjectsEXT(count: i32, names: *const u32);
    import_memory_fd = glImportMemoryFdEXT(memory: u32, bytes: u64, handle_type: u32, fd: i32);
    buffer_storage_in = glNamedBufferStorageMemEXT(buffer: u32, bytes: isize, memory: u32, at: u64);
    texture_storage_in = glTextureStorageMem2DEXT(texture: u32, levels: i32, internal: u32, width: i32, height: i32, memory: u32, at: u64);
    indexed_bytes = glGetUnsignedBytei_vEXT(which: u32, index: u32, value: *mut u8);
}

/// The entry points of one context: glow's, and the others that sharing needs.
pub struct Functions {
    glow: glow::Context,
    entries: Entries,
    /// Whether its calls can name their objects. Apple's and other old contexts have to bind them.
    has_direct_access: bool,
}

impl Functions {
    /// Loads the entry points of the current context.
    ///
    /// # Safety
    /// `load` must return null or the current context's entry point of that name.
    pub unsafe fn load(mut load: impl FnMut(&CStr) -> *const c_void) -> Result<Self> {
        type GetString = unsafe extern "system" fn(u32) -> *const c_char;
        let unavailable = |reason| Error::Unavailable { what: "OpenGL", reason, remedy: UPDATE };
        // SAFETY: this is `glGetString`'s signature, and it returns null or a C string. glow, which panics
        // without a version, is loaded only once there is one.
        let (glow, entries) = unsafe {
            let get = std::mem::transmute::<*const c_void, Option<GetString>>(load(c"glGetString"));
            if get.is_none_or(|get| get(glow::VERSION).is_null()) {
                return Err(unavailable("glGetString gave no version for the current context".into()));
            }
            (glow::Context::from_loader_function_cstr(&mut load), Entries::load(&mut load))
        };
        let glow::Version { major, minor, is_embedded, .. } = *glow.version();
        let has_direct_access =
            (major, minor) >= (4, 5) || glow.supported_extensions().contains("GL_ARB_direct_state_access");
        if is_embedded || (major, minor) < (3, 3) && !has_direct_access {
            let flavour = if is_embedded { "OpenGL ES" } else { "OpenGL" };
            return Err(unavailable(format!("the context is {flavour} {major}.{minor}")));
        }
        Ok(Self { glow, entries, has_direct_access })
    }

    /// glow's entry points.
    pub fn glow(&self) -> &glow::Context {
        &self.glow
    }

    /// Whether the context lists an extension, such as `GL_EXT_memory_object_fd`.
    pub fn has_extension(&self, name: &str) -> bool {
        self.glow.supported_extensions().contains(name)
    }

    /// Runs `work`, and reports the error flag that it raised as a failure of `call`. Flags raised earlier are lost.
    ///
    /// # Safety
    /// The context must be current.
    pub unsafe fn checked<T>(&self, call: &'static str, work: impl FnOnce(&glow::Context) -> T) -> Result<T> {
        // SAFETY: the context is current.
        let flag = || unsafe { self.glow.get_error() };
        // GL keeps a flag for each kind of error, and a lost context raises one for ever.
        let _cleared = (0..8).any(|_| flag() == glow::NO_ERROR);
        let output = work(&self.glow);
        let code = flag();
        let (name, failure) = match code {
            glow::NO_ERROR => return Ok(output),
            glow::OUT_OF_MEMORY => ("GL_OUT_OF_MEMORY", Failure::OutOfMemory),
            glow::CONTEXT_LOST => ("GL_CONTEXT_LOST", Failure::DeviceLost),
            glow::INVALID_ENUM => ("GL_INVALID_ENUM", Failure::Other),
            glow::INVALID_VALUE => ("GL_INVALID_VALUE", Failure::Other),
            glow::INVALID_OPERATION => ("GL_INVALID_OPERATION", Failure::Other),
            _ => ("an unknown error", Failure::Other),
        };
        Err(Error::Call { call, code: code as i32, name: name.into(), failure })
    }

    /// The identity of the device that renders, if the driver gives one.
    ///
    /// # Safety
    /// The context must be current.
    pub unsafe fn device_uuid(&self) -> Option<Uuid> {
        const DEVICE_UUID: u32 = 0x9597;
        let mut uuid = [0; 16];
        // SAFETY: the extension has the call, which stores 16 bytes.
        let known = self.has_extension("GL_EXT_memory_object")
            && unsafe { self.indexed_bytes(DEVICE_UUID, 0, uuid.as_mut_ptr()) }.is_ok();
        (known && uuid != [0; 16]).then_some(Uuid(uuid))
    }

    /// Gives the memory object `memory` the allocation behind `fd`.
    ///
    /// # Safety
    /// The context must be current and list `GL_EXT_memory_object_fd`. `fd` must be an opaque descriptor of
    /// an allocation of `bytes` on the context's device.
    pub unsafe fn import_memory(&self, memory: u32, bytes: usize, fd: Descriptor) -> Result<()> {
        const OPAQUE_FD: u32 = 0x9586;
        // SAFETY: the caller vouches for the context and the descriptor.
        unsafe { self.import_memory_fd(memory, bytes as u64, OPAQUE_FD, fd.0) }?;
        fd.imported();
        Ok(())
    }
}

impl std::fmt::Debug for Functions {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Functions").field("version", self.glow.version()).finish_non_exhaustive()
    }
}
