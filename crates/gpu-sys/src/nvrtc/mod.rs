//! NVIDIA's run-time compiler, version 12 or 13. It needs no driver and no GPU.
//!
//! The library is looked for on the loader's path, and where the CUDA toolkit, conda and pip put it. One that supports the
//! machine's GPUs is preferred. `TANDEM_NVRTC`, a file or a folder, overrides the search.

mod library;
mod places;

use std::ffi::{CStr, CString, c_char, c_int};
use std::path::PathBuf;

use self::library::{GetData, GetSize, Nvrtc};
use crate::error::{c_string, c_text};
use crate::{Error, Failure, Result};

/// The version of the loaded compiler, or why there is none.
pub fn version() -> Result<(u32, u32)> {
    Ok(library::get()?.version)
}

/// Fails, with the remedy, unless there is a compiler for GPUs of this compute capability.
#[doc(hidden)]
pub fn supports(compute_capability: (u32, u32)) -> Result<()> {
    target(library::get()?, compute_capability).map(drop)
}

fn target(nvrtc: &Nvrtc, gpu @ (major, minor): (u32, u32)) -> Result<u32> {
    nvrtc.target(gpu).ok_or_else(|| Error::Unavailable {
        what: "NVRTC",
        reason: format!("version {} has dropped GPUs of compute capability {major}.{minor}", nvrtc.version.0),
        remedy: library::INSTALL_12,
    })
}

/// Where `cuda_fp16.h`, CUB and the toolkit's other headers are, if they are installed.
#[doc(hidden)]
pub fn header_folders() -> Vec<PathBuf> {
    let own = library::get().ok().and_then(|nvrtc| nvrtc.folder.clone());
    let others =
        places::installations().into_iter().flat_map(|it| Vec::from_iter(places::library_folders(&it)));
    own.into_iter()
        .chain(others)
        .map(|it| places::headers_beside(&it))
        .find(|it| !it.is_empty())
        .unwrap_or_default()
}

/// Compiles CUDA C into an image that [`Module::load`](crate::cuda::Module::load) takes on a device of the
/// given compute capability. `headers` are the names and texts that the source may include.
///
/// The image is a CUBIN, because a driver older than the compiler rejects its PTX. Only for a GPU that
/// the compiler does not know is it PTX, which that GPU's driver finishes.
pub fn compile(
    source: &str,
    headers: &[(&str, &str)],
    options: &[&str],
    compute_capability: (u32, u32),
) -> Result<Vec<u8>> {
    compile_named(source, headers, options, compute_capability, None).map(|(image, _)| image)
}

/// As [`compile`], and gives the symbol of the kernel that a C++ expression names, such as `scale<float, 4>`.
#[doc(hidden)]
pub fn compile_named(
    source: &str,
    headers: &[(&str, &str)],
    options: &[&str],
    compute_capability: (u32, u32),
    kernel: Option<&str>,
) -> Result<(Vec<u8>, Option<String>)> {
    const COMPILATION_FAILED: [c_int; 2] = [5, 6];
    let _call = crate::process::Call::enter()?;
    let nvrtc = library::get()?;
    let target = target(nvrtc, compute_capability)
        .map_err(|error| Error::Compile { compiler: "NVRTC", log: error.to_string() })?;
    let (target, output) = match target {
        known if (known / 10, known % 10) == compute_capability => {
            (format!("--gpu-architecture=sm_{known}"), nvrtc.cubin)
        }
        older => (format!("--gpu-architecture=compute_{older}"), nvrtc.ptx),
    };
    let kernel = kernel.map(|name| c_string("kernel name", name)).transpose()?;
    let source = c_string("source", source)?;
    let names = Texts::new("header name", headers.iter().map(|header| header.0))?;
    let texts = Texts::new("header", headers.iter().map(|header| header.1))?;
    let options = Texts::new("option", options.iter().copied().chain([target.as_str()]))?;

    let mut program = Program { nvrtc, raw: std::ptr::null_mut() };
    // SAFETY: all the strings end in NUL, and both lists have the stated length.
    let code = unsafe {
        (nvrtc.create)(
            &mut program.raw,
            source.as_ptr(),
            c"kernel.cu".as_ptr(),
            names.len(),
            texts.ptr(),
            names.ptr(),
        )
    };
    program.check("nvrtcCreateProgram", code)?;
    if let Some(kernel) = &kernel {
        // SAFETY: the program is alive, and the name ends in NUL.
        program.check("nvrtcAddNameExpression", unsafe { (nvrtc.add_name)(program.raw, kernel.as_ptr()) })?;
    }
    // SAFETY: the program is alive, and the list has the stated length.
    let code = unsafe { (nvrtc.compile)(program.raw, options.len(), options.ptr()) };
    if let Err(error) = program.check("nvrtcCompileProgram", code) {
        let log = c_text(&program.read("nvrtcGetProgramLog", nvrtc.log)?);
        return Err(match COMPILATION_FAILED.contains(&code) {
            true => Error::Compile { compiler: "NVRTC", log },
            false if log.is_empty() => error,
            false => Error::Compile { compiler: "NVRTC", log: format!("{error}\n{log}") },
        });
    }
    let symbol = kernel.map(|kernel| program.symbol(&kernel)).transpose()?;
    Ok((program.read("nvrtcGetCUBIN", output)?, symbol))
}

/// A list of C strings.
struct Texts {
    pointers: Vec<*const c_char>,
    _owned: Vec<CString>,
}

impl Texts {
    fn new<'a>(what: &str, texts: impl Iterator<Item = &'a str>) -> Result<Self> {
        let owned = texts.map(|text| c_string(what, text)).collect::<Result<Vec<_>>>()?;
        Ok(Self { pointers: owned.iter().map(|text| text.as_ptr()).collect(), _owned: owned })
    }

    fn len(&self) -> c_int {
        self.pointers.len() as c_int
    }

    fn ptr(&self) -> *const *const c_char {
        if self.pointers.is_empty() { std::ptr::null() } else { self.pointers.as_ptr() }
    }
}

struct Program {
    nvrtc: &'static Nvrtc,
    raw: library::Program,
}

impl Program {
    fn check(&self, call: &'static str, code: c_int) -> Result<()> {
        if code == 0 {
            return Ok(());
        }
        // SAFETY: NVRTC returns a static C string for any code.
        let name = unsafe { CStr::from_ptr((self.nvrtc.error_name)(code)) }.to_string_lossy().into_owned();
        Err(Error::Call { call, code, name, failure: Failure::Other })
    }

    fn symbol(&self, kernel: &CStr) -> Result<String> {
        let mut symbol = std::ptr::null();
        // SAFETY: the program is alive, and on success the call stores a C string that lives as long.
        unsafe {
            self.check(
                "nvrtcGetLoweredName",
                (self.nvrtc.lowered_name)(self.raw, kernel.as_ptr(), &mut symbol),
            )?;
            Ok(CStr::from_ptr(symbol).to_string_lossy().into_owned())
        }
    }

    fn read(&self, call: &'static str, (get_size, get_data): (GetSize, GetData)) -> Result<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the program is alive, and the call stores one size.
        self.check(call, unsafe { get_size(self.raw, &mut size) })?;
        let mut data = vec![0; size];
        if size > 0 {
            // SAFETY: `data` has the size that NVRTC asked for.
            self.check(call, unsafe { get_data(self.raw, data.as_mut_ptr()) })?;
        }
        Ok(data)
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        if !self.raw.is_null() {
            // SAFETY: the program is ours and is not used again.
            unsafe { (self.nvrtc.destroy)(&mut self.raw) };
        }
    }
}
