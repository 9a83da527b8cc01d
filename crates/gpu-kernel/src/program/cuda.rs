//! Compiles and launches with NVRTC and the CUDA driver.

use std::ffi::c_void;
use std::path::Path;

use gpu_sys::cuda::{Context, Function, Launch, Module, Stream};
use gpu_sys::nvrtc;
use smallvec::SmallVec;

use super::source::CudaCode;
use super::unit::Unit;
use super::{Grid, RawArg, Refusal, Source, headers};

/// Division, square root and denormals are already as in Rust by default.
const EXACT: &str = "--fmad=false";
/// What a kernel may use without asking for more.
const DEFAULT_SHARED_BYTES: usize = 48 << 10;

/// The module, and the symbol that its kernel has if `name` is taken as an expression of C++.
pub(super) fn compile(
    context: &Context,
    name: &str,
    source: &Source,
    is_expression: bool,
) -> Result<(Module, String), Refusal> {
    let code = match &source.cuda {
        Some(CudaCode::C(code)) => code,
        Some(CudaCode::Ptx(text))
            if text.starts_with(|c: char| c.is_ascii_graphic() || c.is_whitespace()) && text.is_ascii() =>
        {
            // SAFETY: text that starts so is no binary image, so the driver parses it as PTX.
            return Ok((unsafe { Module::load(context, text.as_bytes()) }?, name.into()));
        }
        Some(CudaCode::Ptx(_)) => return Err(Refusal::Unsupported("its PTX is not ASCII text".into())),
        None => return Err(Refusal::Unsupported("it has no CUDA version".into())),
    };
    let capability = context.info().compute_capability.unwrap_or_default();
    let expression = is_expression.then_some(name);
    let target = format!("sm {capability:?}, NVRTC {:?}, {expression:?}", nvrtc::version()?);
    let (mut unit, mut folders) = (Unit::new(name, "cu", code, source, target), source.folders.clone());
    // Ours would hide the user's own headers of the same names.
    let options = source.cuda_options.iter();
    let named = options.filter_map(|it| it.strip_prefix("--include-path").or(it.strip_prefix("-I")));
    let own = source.folders.iter().map(AsRef::as_ref);
    let own = Vec::from_iter(own.chain(named.map(|it| Path::new(it.trim_start_matches([' ', '='])))));
    let is_free = |unit: &Unit<'_>, header: &str| {
        unit.headers.iter().all(|own| own.0 != header)
            && own.iter().all(|folder| !folder.join(header).exists())
    };
    if unit.lacks_headers() {
        unit.headers.extend(Vec::from_iter(headers::standard().filter(|it| is_free(&unit, it.0))));
    }
    if unit.lacks_headers() {
        unit.headers.extend(is_free(&unit, headers::CUB.0).then_some(headers::CUB));
        folders.extend(nvrtc::header_folders());
    }
    let folders = Vec::from_iter(folders.iter().map(|folder| format!("--include-path={}", folder.display())));
    let is_debugged = std::env::var_os("TANDEM_CUDA_DEBUG").is_some_and(|value| value == "1");
    unit.options.push(if is_debugged { "--device-debug" } else { "--generate-line-info" });
    unit.options.extend((!source.fast).then_some(EXACT));
    unit.options.extend(source.cuda_options.iter().map(String::as_str));
    unit.options.extend(folders.iter().map(String::as_str));
    // What is kept is the symbol, a zero and the image.
    let load = |kept: &[u8]| {
        let (symbol, image) = kept.split_at(kept.iter().position(|&byte| byte == 0).map_or(0, |end| end + 1));
        // SAFETY: the image is NVRTC's output, directly or from the private cache, whose checksum vouches for it.
        Ok((unsafe { Module::load(context, image) }?, String::from_utf8_lossy(symbol).replace('\0', "")))
    };
    unit.cached(load, |text| {
        let (image, symbol) =
            nvrtc::compile_named(text, &unit.headers, &unit.options, capability, expression)?;
        let kept = [symbol.unwrap_or_default().as_bytes(), &[0], &image].concat();
        Ok((load(&kept)?, Some(kept)))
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
