//! Compiles and launches with NVRTC and the CUDA driver.

use std::ffi::c_void;

use gpu_sys::cuda::{Context, Function, Launch, Module, Stream};
use gpu_sys::nvrtc;
use smallvec::SmallVec;

use super::source::CudaCode;
use super::unit::Unit;
use super::{Grid, RawArg, Refusal, Source};

/// Division, square root and denormals are already as in Rust by default.
const EXACT: &str = "--fmad=false";
/// What a kernel may use without asking for more.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

pub(super) fn compile(context: &Context, name: &str, source: &Source) -> Result<Module, Refusal> {
    let code = match &source.cuda {
        Some(CudaCode::C(code)) => code,
        Some(CudaCode::Ptx(text))
            if text.starts_with(|c: char| c.is_ascii_graphic() || c.is_whitespace()) && text.is_ascii() =>
        {
            // SAFETY: text that starts so is no binary image, so the driver parses it as PTX.
            return Ok(unsafe { Module::load(context, text.as_bytes()) }?);
        }
        Some(CudaCode::Ptx(_)) => return Err(Refusal::Unsupported("its PTX is not ASCII text".into())),
        None => return Err(Refusal::Unsupported("it has no CUDA version".into())),
    };
    let capability = context.info().compute_capability.unwrap_or_default();
    let mut unit =
        Unit::new(name, "cu", code, source, format!("sm {capability:?}, NVRTC {:?}", nvrtc::version()?));
    let is_debugged = std::env::var_os("TANDEM_CUDA_DEBUG").is_some_and(|value| value == "1");
    unit.options.push(if is_debugged { "--device-debug" } else { "--generate-line-info" });
    unit.options.extend((!source.fast).then_some(EXACT));
    unit.options.extend(source.cuda_options.iter().map(String::as_str));
    // SAFETY: the image is NVRTC's output, directly or from the private cache, whose checksum vouches for it.
    let load = |image: &[u8]| unsafe { Module::load(context, image) };
    unit.cached(load, |text| {
        let image = nvrtc::compile(text, &unit.headers, &unit.options, capability)?;
        Ok((load(&image)?, Some(image)))
    })
}

/// # Safety
///
/// As for [`Function::launch`], and every span is on the stream's device.
pub(super) unsafe fn launch(
    function: &Function,
    stream: &Stream,
    grid: Grid,
    args: &[RawArg<'_>],
) -> gpu_sys::Result<()> {
    let mut shared = 0usize;
    let mut addresses = SmallVec::<[u64; 16]>::from_elem(0, args.len());
    let mut pointers = SmallVec::<[*mut c_void; 16]>::new();
    for (arg, address) in args.iter().zip(&mut addresses) {
        match arg {
            RawArg::Bytes(bytes) => pointers.push(bytes.as_ptr().cast_mut().cast()),
            RawArg::Word(word) => pointers.push(std::ptr::from_ref(word).cast_mut().cast()),
            RawArg::Array { span, .. } => {
                *address = span.cuda_ptr().unwrap_or_default();
                pointers.push(std::ptr::from_mut(address).cast());
            }
            RawArg::Local(bytes) => shared = shared.saturating_add(*bytes),
        }
    }
    // The driver refuses sizes that saturate.
    let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    if shared > DEFAULT_SHARED_BYTES {
        function.allow_shared_bytes(narrow(shared))?;
    }
    let mut shape = Launch::new(grid.groups.map(narrow), grid.threads.map(narrow));
    shape.shared_bytes = narrow(shared);
    // SAFETY: each pointer leads to its argument's bytes, which the driver only copies; the caller vouches for
    // the rest.
    unsafe { function.launch(stream, shape, &mut pointers) }
}
