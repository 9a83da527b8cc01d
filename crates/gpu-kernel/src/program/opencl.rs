//! Compiles and launches with an OpenCL driver.

use std::cell::Cell;

use gpu_mem::Queue as DeviceQueue;
use gpu_mem::raw::Span;
use gpu_sys::cl3::memory::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use gpu_sys::opencl::{Context, Kernel, Mem, Program, Queue};
use parking_lot::Mutex;

use super::rounding::lack;
use super::search_path::SearchPath;
use super::unit::Unit;
use super::{Grid, RawArg, Refusal, Source};

pub(super) fn compile(context: &Context, name: &str, source: &Source) -> Result<Program, Refusal> {
    let code =
        source.opencl.as_ref().ok_or_else(|| Refusal::Unsupported("it has no OpenCL version".into()))?;
    let info = context.info();
    let target = format!("{} on {} {}", info.model, info.platform, info.driver_version);
    let mut unit = Unit::new(name, "cl", code, source, target);
    if let Some(lack) = lack(info, source) {
        return Err(Refusal::Unsupported(lack));
    }
    if !source.fast {
        unit.text.insert_str(0, "#pragma OPENCL FP_CONTRACT OFF\n#line 1\n");
        unit.options
            .extend(info.correctly_rounded_divide.then_some("-cl-fp32-correctly-rounded-divide-sqrt"));
    }
    unit.options.extend(source.opencl_options.iter().map(String::as_str));
    let options = unit.options.join(" ");
    // This tells the cache that files may be read.
    unit.options.extend(source.folders.first().map(|_| "-I"));
    // SAFETY: the binary comes from the private cache, whose checksum shows that it is the driver's own.
    let load = |binary: &[u8]| unsafe { Program::from_binary(context, binary, &options) };
    unit.cached(load, |text| {
        let search =
            text.contains("include").then(|| SearchPath::new(&unit.headers, &source.folders)).transpose();
        let search =
            search.map_err(|error| gpu_sys::Error::Invalid(format!("cannot write its headers: {error}")))?;
        let include = search.as_ref().map_or("", |search| &search.options);
        let program = Program::from_source(context, text, &format!("{options} {include}"))?;
        let binary = program.binary().ok();
        Ok((program, binary))
    })
}

/// A buffer object that starts where a span does, for kernels that take no offset.
pub(super) enum Start {
    /// A sub-buffer, which must be aligned and cannot be made of another.
    View(Mem),
    /// A copy, to be copied back if the kernel writes it.
    Copy(Span),
}

impl Start {
    /// `None` if the span's own object will do, as it does at its start unless another of `args` is a later part of it.
    ///
    /// # Safety
    ///
    /// No other thread is queueing a write to the span.
    pub unsafe fn new(
        queue: &DeviceQueue,
        span: &Span,
        args: &[RawArg<'_>],
    ) -> Result<Option<Self>, gpu_mem::Error> {
        let place = |span: &Span| span.cl_mem().filter(|_| !span.is_empty());
        let places = || {
            args.iter()
                .flat_map(|arg| [false, true].map(|writes| Some((place(arg.span(writes)?)?, writes))))
                .flatten()
        };
        let Some((mem, offset)) = place(span) else { return Ok(None) };
        let parts = || places().filter(|&((other, _), _)| other == mem);
        if offset == 0 && !(parts().any(|((_, at), _)| at > 0) && parts().any(|(_, writes)| writes)) {
            return Ok(None);
        }
        let failed = |error| gpu_mem::Error::driver(span.device().info(), error);
        // SAFETY: the span keeps its object alive.
        let mem = unsafe { Mem::retain(mem) }.map_err(failed)?;
        // A read-only or write-only object is itself a sub-buffer.
        let is_root = mem.flags().map_err(failed)? & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) == 0;
        if is_root && offset.is_multiple_of(span.device().info().base_alignment) {
            // So may a foreign one be, which only the driver knows.
            if let Ok(view) = mem.sub_buffer(0, offset, span.len()) {
                return Ok(Some(Self::View(view)));
            }
        }
        let copy = Span::allocate(span.device(), span.len())?;
        // SAFETY: the copy is new, and the caller vouches for the span.
        unsafe { queue.copy_raw(span, &copy) }?;
        Ok(Some(Self::Copy(copy)))
    }
}

/// # Safety
///
/// As for [`Kernel::launch`]. The arguments match the parameters, and every span is on the queue's device.
/// `views` has the objects to pass in place of some arguments' own. `queued` is set once the driver has
/// accepted the kernel, since an error may still follow.
pub(super) unsafe fn launch(
    kernel: &mut Kernel,
    queue: &Queue,
    grid: Grid,
    args: &[RawArg<'_>],
    views: &[(usize, Mem)],
    queued: &Cell<bool>,
) -> gpu_sys::Result<()> {
    let mut indices = 0..;
    let mut next = || indices.next().unwrap_or_default();
    for (at, arg) in args.iter().enumerate() {
        // SAFETY: the caller vouches for each parameter's kind, and the spans and views outlive the launch.
        unsafe {
            match arg {
                RawArg::Word(word) => kernel.set_bytes(next(), &word.to_ne_bytes())?,
                RawArg::Bytes(bytes) => kernel.set_bytes(next(), bytes)?,
                RawArg::Local(bytes) => kernel.set_local(next(), *bytes)?,
                RawArg::Array { span, with_offset, .. } => {
                    let (mem, offset) = span.cl_mem().unwrap_or((std::ptr::null_mut(), 0));
                    let view = views.iter().find(|(of, _)| *of == at).map(|(_, view)| view.raw());
                    kernel.set_mem(next(), view.unwrap_or(mem))?;
                    if *with_offset {
                        kernel.set_bytes(next(), &(offset as u64).to_ne_bytes())?;
                    }
                }
            }
        }
    }
    let global: [usize; 3] = std::array::from_fn(|axis| grid.groups[axis].saturating_mul(grid.threads[axis]));
    // PoCL counts a kernel's users by its latest grid, and aborts if a wider launch overlaps a narrower one,
    // even on another of its devices. So there, one launch at a time runs to its end.
    static POCL: Mutex<()> = Mutex::new(());
    let turn = (queue.context().info().platform == "Portable Computing Language").then(|| POCL.lock());
    // SAFETY: the caller vouches for what the kernel does.
    unsafe { kernel.launch(queue, &global[..grid.rank], Some(&grid.threads[..grid.rank])) }?;
    queued.set(true);
    turn.map_or(Ok(()), |_turn| queue.finish())
}
