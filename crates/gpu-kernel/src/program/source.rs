//! Hand-written device code, with what is needed to compile it.

use std::fmt::Display;
use std::path::PathBuf;

/// A program in CUDA C or PTX, in OpenCL C, or in both. A device compiles the one that it understands.
///
/// Its arithmetic matches Rust's unless it is [`fast`](Self::fast): multiplies and adds are not fused,
/// division and square root are correctly rounded, and denormals are kept. It can
/// `#include "tandem.h"`, which has a work-group's asynchronous copy of structs.
///
/// ```
/// use gpu_kernel::custom::Source;
///
/// let source = Source::new()
///     .define("SCALE", "2.0f")
///     .cuda(r#"extern "C" __global__ void scale(float* x) { x[threadIdx.x] *= SCALE; }"#)
///     .opencl("kernel void scale(global float* x) { x[get_local_id(0)] *= SCALE; }");
/// # let _ = source;
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct Source {
    pub(super) cuda: Option<CudaCode>,
    pub(super) opencl: Option<String>,
    pub(super) file_name: Option<String>,
    pub(super) defines: String,
    pub(super) folders: Vec<PathBuf>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) cuda_options: Vec<String>,
    pub(super) opencl_options: Vec<String>,
    pub(super) fast: bool,
    /// `None` for a user's code, which is judged by its text.
    pub(crate) needs: Option<Needs>,
}

/// What some OpenCL devices lack, and a program needs to give the same bits as Rust.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Needs {
    pub denormals: bool,
    /// Correctly rounded division and square root.
    pub division: bool,
    pub f64: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum CudaCode {
    C(String),
    Ptx(String),
}

impl Source {
    /// A program with no code yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the CUDA C++. Compiling it needs NVRTC. A kernel is named as C++ would name it, such as `tools::scale<float, 4>`.
    ///
    /// It may include `<stdint.h>`, `<math.h>` and their like, and the toolkit's headers if those are installed.
    pub fn cuda(mut self, text: impl Into<String>) -> Self {
        self.cuda = Some(CudaCode::C(text.into()));
        self
    }

    /// Sets PTX for CUDA devices, in place of CUDA C. Defines, headers and options do not apply to it.
    pub fn ptx(mut self, text: impl Into<String>) -> Self {
        self.cuda = Some(CudaCode::Ptx(text.into()));
        self
    }

    /// Sets the OpenCL C.
    pub fn opencl(mut self, text: impl Into<String>) -> Self {
        self.opencl = Some(text.into());
        self
    }

    /// Gives the code a name, for the compilers' messages.
    pub fn file_name(mut self, name: impl Into<String>) -> Self {
        self.file_name = Some(name.into());
        self
    }

    /// Defines a macro in both languages.
    pub fn define(mut self, name: &str, value: impl Display) -> Self {
        self.defines += &format!("#define {name} {value}\n");
        self
    }

    /// Gives the text that `#include "name"` stands for, in both languages.
    pub fn include(mut self, name: impl Into<String>, text: impl Into<String>) -> Self {
        let name = name.into();
        self.headers.retain(|(other, _)| *other != name);
        self.headers.push((name, text.into()));
        self
    }

    /// Adds a folder to look for headers in, in both languages.
    pub fn include_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folders.push(folder.into());
        self
    }

    /// Passes an option to NVRTC.
    pub fn cuda_option(mut self, option: impl Into<String>) -> Self {
        self.cuda_options.push(option.into());
        self
    }

    /// Passes an option to the OpenCL compiler.
    pub fn opencl_option(mut self, option: impl Into<String>) -> Self {
        self.opencl_options.push(option.into());
        self
    }

    /// Leaves arithmetic to the compiler's defaults and your options. Devices may then differ in the last bits.
    pub fn fast(mut self) -> Self {
        self.fast = true;
        self
    }
}
