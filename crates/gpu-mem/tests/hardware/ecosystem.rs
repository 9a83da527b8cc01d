//! Working with cudarc and opencl3, in both directions.

use std::sync::Arc;

use gpu_mem::cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg, sys};
use gpu_mem::cudarc::nvrtc::Ptx;
use gpu_mem::gpu_sys::opencl::handles;
use gpu_mem::opencl3::command_queue::CommandQueue;
use gpu_mem::opencl3::kernel::{ExecuteKernel, Kernel};
use gpu_mem::opencl3::{self, context::Context, program::Program};
use gpu_mem::raw::Span;
use gpu_mem::{Buffer, Device, Error};
use testkit::{On, Result, Suite};

use crate::each;
use crate::kernel::{OPENCL, PTX, slow_rounds, step};
use crate::ordering::Busy;

pub fn register(suite: &mut Suite) {
    suite
        .each(On::OpenCl, "ecosystem::a_made_up_queue_is_refused", |device| {
            let (platform, id) = handles(Device::open(&device.name)?.info().index)?;
            let (zeros, table) = ([0usize; 64], [0x1234usize; 64]);
            let object = [table.as_ptr(); 64];
            let memory = [zeros.as_ptr().cast_mut().cast(), object.as_ptr().cast_mut().cast()];
            let unmapped = [0, 8, usize::MAX - 3].map(std::ptr::without_provenance_mut);
            for raw in unmapped.into_iter().chain(memory).chain([platform, id]) {
                let queue = std::mem::ManuallyDrop::new(CommandQueue::new(raw, 3));
                let error = Device::builder().adopt_opencl_queue(&queue).expect_err("it was adopted");
                assert!(error.to_string().contains("is not a live OpenCL queue"), "{error}");
            }
            Ok(())
        })
        .needs(testkit::Need::Unchecked);
    each(suite, On::Cuda, "ecosystem::cudarc_kernel", cudarc_kernel);
    each(suite, On::Cuda, "ecosystem::cudarc_on_another_stream", cudarc_on_another_stream);
    each(suite, On::Cuda, "ecosystem::waits_outlast_a_capture_elsewhere", waits_beside_a_capture);
    each(suite, On::OpenCl, "ecosystem::opencl3_kernel", |device| opencl3_kernel(device, false));
    each(suite, On::OpenCl, "ecosystem::a_wait_does_not_end_a_loan", |device| opencl3_kernel(device, true));
    each(suite, On::All, "ecosystem::foreign_memory", foreign_memory);
}

/// Forgetting a loan leaks its buffer, which a leak checker would report.
fn forget_unless_checked<T>(loan: T) {
    if !testkit::checked() {
        std::mem::forget(loan);
    }
}

fn cudarc_kernel(device: &Device) -> Result {
    let context = CudaContext::new(device.info().index)?;
    let (stream, function) =
        (context.new_stream()?, context.load_module(Ptx::from_src(PTX))?.load_function("step")?);
    // SAFETY: neither stream is captured.
    let adopt = |stream| unsafe { Device::builder().adopt_cuda_stream(stream) };
    assert!(adopt(context.per_thread_stream()).is_err());
    let device = adopt(stream.clone())?;
    let (queue, other, mut out, mut back) =
        (device.queue(), device.new_queue()?, device.zeros::<u32>(4)?, [0; 4]);
    let busy = Busy::start(&device)?;
    // SAFETY: they go only to a kernel on the queue's stream.
    let (from, to) = unsafe { (queue.cuda_arg(&busy.out)?, queue.cuda_arg_mut(&mut out)?) };
    let rounds = slow_rounds();
    let shape = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (4, 1, 1), shared_mem_bytes: 0 };
    // SAFETY: the arguments match the kernel, which touches four elements of each buffer.
    unsafe { stream.launch_builder(&function).arg(&from).arg(&to).arg(&4u32).arg(&rounds).launch(shape) }?;
    forget_unless_checked(to);
    other.copy(&out, &mut back)?;
    assert_eq!(back, [step(busy.result, rounds); 4]);
    // SAFETY: the argument is not used.
    assert!(matches!(unsafe { queue.cuda_arg(&back) }, Err(Error::Invalid(_))));
    assert!(queue.opencl_arg(&out).is_err());
    Ok(())
}

fn cudarc_on_another_stream(device: &Device) -> Result {
    let (queue, stream) = (device.queue(), CudaContext::new(device.info().index)?.new_stream()?);
    let mut out = device.zeros::<u32>(4)?;
    let busy = Busy::start(device)?;
    // SAFETY: the copy stays within the device's context.
    unsafe { stream.memcpy_dtod(&queue.cuda_arg(&busy.out)?, &mut queue.cuda_arg_mut(&mut out)?) }?;
    assert_eq!(out.to_vec()?, [busy.result; 4]);
    Ok(())
}

/// A wait that the driver refused would return with the work still running, and spoil the capture too.
fn waits_beside_a_capture(device: &Device) -> Result {
    let (stream, busy) = (CudaContext::new(device.info().index)?.new_stream()?, Busy::start(device)?);
    let event = busy.queue.record()?;
    stream.begin_capture(sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL)?;
    let waits = [event.is_done().map(drop), event.wait(), busy.queue.finish()];
    stream.end_capture(sys::CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH)?;
    assert!(waits.iter().all(|wait| wait.is_ok()), "{waits:?}");
    assert_eq!(busy.out.to_vec()?, [busy.result; 4]);
    Ok(())
}

fn opencl3_kernel(device: &Device, wait_during_loan: bool) -> Result {
    let context = Context::from_device(&opencl3::device::Device::new(handles(device.info().index)?.1))?;
    let theirs = CommandQueue::create_default(&context, 0)?;
    let kernel = Kernel::create(&Program::create_and_build_from_source(&context, OPENCL, "")?, "step_all")?;
    let device = Device::builder().adopt_opencl_queue(&theirs)?;
    let (queue, other, mut out, mut back) =
        (device.queue(), device.new_queue()?, device.zeros::<u32>(4)?, [0; 4]);
    assert_eq!(queue.opencl_queue(), Some(theirs.get()));
    let (busy, mut tail, rounds) = (Busy::start(&device)?, out.slice_mut(1..)?, slow_rounds());
    let watcher = tail.span();
    let (from, to) = (queue.opencl_arg(&busy.out)?, queue.opencl_arg_mut(&mut tail)?);
    if wait_during_loan {
        watcher.wait()?;
    }
    // SAFETY: the arguments match the kernel, which touches three elements of each lent range.
    unsafe {
        let mut launch = ExecuteKernel::new(&kernel);
        launch.set_arg(&from.mem()).set_arg(&0u32).set_arg(&to.mem()).set_arg(&(to.byte_offset() as u32 / 4));
        launch
            .set_arg(&3u32)
            .set_arg(&rounds)
            .set_global_work_size(64)
            .set_local_work_size(64)
            .enqueue_nd_range(&theirs)?;
    }
    forget_unless_checked(to);
    other.copy(&out, &mut back)?;
    let result = step(busy.result, rounds);
    assert_eq!(back, [0, result, result, result]);
    // SAFETY: the argument is not used.
    assert!(unsafe { queue.cuda_arg(&out) }.is_err());
    Ok(())
}

fn foreign_memory(device: &Device) -> Result {
    let lender = Arc::new(device.zeros::<u32>(4)?);
    lender.wait()?;
    let span = lender.span();
    let cuda = span.cuda_ptr().map(|ptr| std::ptr::without_provenance_mut(ptr as usize));
    let handle = span.host_ptr().or(cuda).or(span.cl_mem().map(|(mem, _)| mem.cast())).unwrap();
    // SAFETY: the owner keeps the 16 bytes alive, and they are read through it only after the wrapper is gone.
    let mut wrapper: Buffer<u32> =
        unsafe { Buffer::from_span(Span::from_foreign(device, handle, 16, lender.clone()), 4) };
    let busy = Busy::start(device)?;
    busy.queue.copy(&busy.out, &mut wrapper)?;
    drop(wrapper);
    assert_eq!((Arc::strong_count(&lender), lender.to_vec()?), (1, vec![busy.result; 4]));
    Ok(())
}
