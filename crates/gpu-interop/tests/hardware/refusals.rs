//! Which route is chosen, and what bad input is told.

use gpu_interop::{Bridge, Error, Format, Route};
use gpu_mem::Device;
use testkit::{Api, Need, On, Result, Suite};

use crate::rig::{EGL, GLX, NVIDIA, Rig, Side, open, refused, same};
use crate::steps::{read, write};

pub fn register(suite: &mut Suite) {
    let software = EGL.listed(Api::OpenCl).is_some_and(|device| !device.is_gpu);
    for rig in [EGL, GLX] {
        rig.test(suite, "refusals::a_cpu_driver_is_staged", a_cpu_driver_is_staged)
            .only_if(software, "OpenCL is a GPU's");
    }
    EGL.test(suite, "refusals::bad_sizes", bad_sizes);
    NVIDIA.test(suite, "refusals::bad_sizes", bad_sizes);
    NVIDIA.test(suite, "refusals::glx_after_egl", glx_after_egl).needs(Need::Glx).isolated();
    NVIDIA.test(suite, "refusals::one_gpu_takes_external_memory", one_gpu_takes_external_memory);
    NVIDIA
        .test(suite, "refusals::two_devices_are_staged", two_devices_are_staged)
        .only_if(software, "no OpenCL driver for the CPU");
    suite.each(On::OpenCl, "refusals::bad_builders", bad_builders);
    suite
        .each(On::OpenCl, "refusals::no_egl_driver", no_egl_driver)
        .env("__EGL_VENDOR_LIBRARY_FILENAMES", "/dev/null")
        .needs(Need::Unchecked);
    suite.each(On::OpenCl, "refusals::no_x_display", no_x_display).env("DISPLAY", "").needs(Need::Unchecked);
}

fn a_cpu_driver_is_staged(rig: Rig) -> Result {
    let (builder, device) =
        (|| rig.devices().map(|devices| rig.with_gl(devices)), rig.device(Api::OpenCl)?.to_string());
    let bridge = builder()?.build()?;
    let routing = bridge.buffer::<u8>(1)?.route().clone();
    assert_eq!(&routing, bridge.route());
    assert_eq!(routing.taken, Route::HostStaged);
    assert_eq!(Vec::from_iter(routing.closed.iter().map(|closed| closed.route)), Route::ALL[..2]);
    assert!(routing.closed.iter().all(|closed| closed.reason.contains(&device)), "{routing}");
    for strict in [
        builder()?.require_zero_copy(),
        builder()?.route(Route::GlObject),
        builder()?.route(Route::ExternalMemory),
    ] {
        assert!(matches!(refused(strict.build(), &[&device, "the caller"]), Error::NoRoute { .. }));
    }
    refused(builder()?.route(Route::GlObject).build(), &[&device, "OpenGL (", "driver"]);
    assert_eq!(bridge.buffer::<u8>(1)?.cuda().err(), Some(Error::NotInBridge("CUDA")));
    Ok(())
}

fn bad_sizes(rig: Rig) -> Result {
    let bridge = rig.with_gl(rig.devices()?).build()?;
    refused(bridge.buffer::<u64>(usize::MAX), &["18446744073709551615 elements of 8 bytes"]);
    refused(bridge.buffer::<()>(3), &["0 bytes"]);
    assert!(refused(bridge.buffer::<u8>(1 << 45), &["cannot allocate"]).is_out_of_memory());
    refused(bridge.texture(0, 5, Format::R8), &["0×5"]);
    refused(bridge.texture(usize::MAX, usize::MAX, Format::Rgba32Float), &["each side"]);
    refused(bridge.texture(1 << 20, 1, Format::R8), &["1048576×1", "failed"]);
    let (mut shared, mut texture) = (bridge.buffer::<u16>(3)?, bridge.texture(3, 1, Format::R8)?);
    refused(shared.gl()?.write(&[1, 2]), &["4 bytes", "6 bytes"]);
    refused(texture.gl()?.to_vec::<u16>(), &["3×1", "2 bytes"]);
    refused(texture.opencl()?.to_vec::<u16>(), &["3×1", "2 bytes"]);
    write(&mut shared, Side::OpenCl, &[1, 2, 3])?;
    same(&read(&mut shared, Side::Gl)?, &[1, 2, 3], "after the refusals")
}

fn one_gpu_takes_external_memory(rig: Rig) -> Result {
    let bridge = rig.devices()?.headless_gl().build()?;
    assert_eq!(bridge.buffer::<u8>(1)?.route().to_string(), "external memory (zero-copy)");
    refused(rig.devices()?.headless_gl().route(Route::GlObject).build(), &["only under GLX"]);
    refused(rig.devices()?.route(Route::GlObject).build(), &["no GL context"]);
    Ok(())
}

/// The second window system either works or is refused with the remedy, and the first goes on working.
fn glx_after_egl(rig: Rig) -> Result {
    let cuda = rig.device(Api::Cuda)?;
    let builder = || Bridge::builder().cuda(&cuda).route(Route::GlObject);
    let mut buffers = vec![builder().headless_gl().build()?.buffer::<u8>(9)?];
    match builder().glx().build()?.buffer(9) {
        Ok(shared) => buffers.push(shared),
        failed => eprintln!("{}", refused(failed, &["under EGL", "use one of EGL and GLX"])),
    }
    buffers.iter_mut().try_for_each(|shared| {
        write(shared, Side::Cuda, &[5; 9])?;
        same(&read(shared, Side::Gl)?, &[5; 9], "through a GL object")
    })
}

fn two_devices_are_staged(rig: Rig) -> Result {
    let (cpu, gpu) = (EGL.device(Api::OpenCl)?, rig.device(Api::Cuda)?);
    let mut shared = Bridge::builder().opencl(&cpu).cuda(&gpu).headless_gl().build()?.buffer::<u8>(9)?;
    let said = shared.route().to_string();
    assert!(
        said.starts_with("host staged") && said.contains(&cpu.to_string()) && said.contains(&gpu.to_string()),
        "{said}"
    );
    for (turn, side) in (0..).zip(rig.walk().take(7)) {
        same(&read(&mut shared, side)?, &[turn; 9], side)?;
        write(&mut shared, side, &[turn + 1; 9])?;
    }
    Ok(())
}

fn bad_builders(device: &testkit::Device) -> Result {
    let device = open(device)?;
    refused(Bridge::builder().build(), &["two of", "has 0"]);
    refused(Bridge::builder().opencl(&device).build(), &["two of", "has 1"]);
    refused(Bridge::builder().opencl(&device).cuda(&device).build(), &[&device.to_string(), "cuda device"]);
    refused(Bridge::builder().opencl(&Device::open("cpu")?).headless_gl().build(), &["cpu", "opencl device"]);
    // SAFETY: no context is current, so the loader is not called.
    let builder = unsafe { Bridge::builder().opencl(&device).current_gl(|_| std::ptr::null()) };
    refused(builder.build(), &["no GL context is current"]);
    Ok(())
}

fn no_egl_driver(device: &testkit::Device) -> Result {
    refused(
        Bridge::builder().opencl(&open(device)?).headless_gl().build(),
        &["no GL context from EGL", "libegl1"],
    );
    Ok(())
}

fn no_x_display(device: &testkit::Device) -> Result {
    refused(Bridge::builder().opencl(&open(device)?).glx().build(), &["no GL context from GLX", "DISPLAY"]);
    Ok(())
}
