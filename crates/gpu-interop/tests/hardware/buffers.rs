//! Buffers keep their contents from API to API.

use gpu_interop::glow::{self, HasContext};
use gpu_interop::{Bridge, Format, Route};
use gpu_mem::raw::NativeContext;
use gpu_sys::cl3::memory::{CL_MEM_COPY_HOST_PTR, CL_MEM_READ_ONLY};
use gpu_sys::opencl::Mem;
use gpu_sys::sharing::{self, Texels};
use testkit::{Api, Need, Result, Suite};

use crate::rig::{Rig, Side, System, refused, same};
use crate::steps::{Stirrer, guard, name, noise, read, write};

pub fn register(suite: &mut Suite, rig: Rig) {
    rig.test(suite, "buffers::a_thousand_hand_offs", a_thousand_hand_offs);
    rig.test(suite, "buffers::any_size_starts_as_zeros", any_size_starts_as_zeros);
    rig.test(suite, "buffers::a_hand_off_waits_for_running_work", a_hand_off_waits_for_running_work);
    rig.test(suite, "buffers::only_changes_are_staged", only_changes_are_staged);
    rig.test(suite, "buffers::a_direct_gl_read_leaves_nothing_stale", a_direct_gl_read_leaves_nothing_stale);
    if rig.sides.contains(&Side::OpenCl) {
        rig.test(suite, "buffers::a_cl_mem_enters_by_a_copy", a_cl_mem_enters_by_a_copy);
    }
    if rig.sides.len() == 3 && (rig.system == System::Egl || rig.route == Route::GlObject) {
        rig.test(suite, "buffers::above_2_gib", above_2_gib)
            .needs(Need::MemoryGiB(16))
            .needs(Need::Unchecked);
    }
    if rig.sides.len() == 3 && rig.system == System::Egl {
        rig.test(suite, "buffers::without_gl_they_change_threads", without_gl_they_change_threads);
    }
}

fn a_thousand_hand_offs(rig: Rig) -> Result {
    let mut model = vec![0; if rig.nvidia { 100_003 } else { 1003 }];
    let (mut shared, mut stirrer) = (rig.bridge()?.buffer(model.len())?, Stirrer::default());
    assert_eq!(shared.route().taken, rig.route);
    for (turn, side) in rig.walk().take(1001).enumerate() {
        same(&read(&mut shared, side)?, &model, (turn, side))?;
        stirrer.stir(&mut shared, side, &mut model)?;
    }
    let copies = if rig.route.is_zero_copy() { 0 } else { 1000 };
    assert_eq!(shared.staged_bytes(), copies * size_of_val(&model[..]) as u64);
    Ok(())
}

fn any_size_starts_as_zeros(rig: Rig) -> Result {
    let bridge = rig.bridge()?;
    // The repeated size gets recycled memory, and the largest takes three of GL's staging chunks.
    let largest = if rig.system == System::Egl && !testkit::checked() { (22 << 20) + 1 } else { 1 << 20 };
    for len in [0, 1, 7, 4099, 4099, largest] {
        let mut shared = bridge.buffer::<[u8; 3]>(len)?;
        let mut model = vec![0; 3 * len];
        for &side in rig.sides {
            same(read(&mut shared, side)?.as_flattened(), &model, (len, "new", side))?;
        }
        model = noise(len as u64, 3 * len);
        for (turn, side) in rig.walk().take(rig.sides.len() + 1).enumerate() {
            if turn > 0 {
                same(read(&mut shared, side)?.as_flattened(), &model, (len, side))?;
            }
            model.rotate_left(len.min(1));
            write(&mut shared, side, model.as_chunks().0)?;
        }
    }
    Ok(())
}

fn a_hand_off_waits_for_running_work(rig: Rig) -> Result {
    let len = if rig.nvidia && !testkit::checked() { 16 << 20 } else { 1 << 18 };
    let (mut shared, mut stirrer) = (rig.bridge()?.buffer(len)?, Stirrer::default());
    // Stirring is linear in the index, so two elements predict the rest.
    let mut model = [0; 2];
    for side in rig.walk().take(13) {
        (0..20).try_for_each(|_| stirrer.stir(&mut shared, side, &mut model))?;
    }
    let expected = Vec::from_iter((1..=len as u32).map(|place| model[0].wrapping_mul(place)));
    same(&read(&mut shared, Side::Gl)?, &expected, "after 260 kernels")
}

fn only_changes_are_staged(rig: Rig) -> Result {
    let mut shared = rig.bridge()?.buffer::<u8>(100)?;
    let per_change = if rig.route.is_zero_copy() { 0 } else { 100 * (rig.sides.len() as u64 - 1) };
    for (changes, &writer) in (1..).zip(rig.sides) {
        write(&mut shared, writer, &[changes; 100])?;
        for side in rig.walk().take(7) {
            same(&read(&mut shared, side)?, &[changes; 100], (writer, side))?;
        }
        assert_eq!(shared.staged_bytes(), u64::from(changes) * per_change);
    }
    Ok(())
}

fn a_direct_gl_read_leaves_nothing_stale(rig: Rig) -> Result {
    let mut model = vec![0; 4096];
    let (mut shared, mut stirrer) = (rig.bridge()?.buffer(model.len())?, Stirrer::default());
    for (turn, side) in rig.walk().take(12).enumerate() {
        let guard = shared.gl()?;
        // SAFETY: the context is current, and GL checks the range.
        unsafe {
            guard.glow().bind_buffer(glow::COPY_READ_BUFFER, Some(glow::NativeBuffer(name(guard.name()))));
            guard.glow().get_buffer_sub_data(glow::COPY_READ_BUFFER, 0, &mut [0; 1024]);
        }
        drop(guard);
        stirrer.stir(&mut shared, side, &mut model)?;
        same(&read(&mut shared, Side::Gl)?, &model, (turn, side))?;
    }
    Ok(())
}

fn a_cl_mem_enters_by_a_copy(rig: Rig) -> Result {
    let (bridge, device) = (rig.bridge()?, rig.device(Api::OpenCl)?);
    let values = noise(1, 4004);
    let NativeContext::OpenCl(context) = device.native() else { return Err("not OpenCL".into()) };
    let flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
    // SAFETY: the driver only reads the values, during the call.
    let own = unsafe { Mem::with_host_ptr(context, flags, values.len(), values.as_ptr().cast_mut()) }?;
    let image = sharing::opencl::image(context, Texels { width: 4, height: 4, format: Format::R8 })?;
    // SAFETY: both objects are alive, and the one that is copied is initialised.
    let mut shared = unsafe {
        refused(bridge.copy_cl_mem::<u64>(own.raw()), &["4004 bytes", "8 bytes"]);
        refused(bridge.copy_cl_mem::<u8>(image.raw()), &["not a buffer", &device.to_string()]);
        bridge.copy_cl_mem::<u8>(own.raw())?
    };
    drop(own);
    rig.sides.iter().try_for_each(|&side| same(&read(&mut shared, side)?, &values, side))
}

fn above_2_gib(rig: Rig) -> Result {
    const LEN: usize = (9 << 26) + 5;
    let mut shared = rig.bridge()?.buffer::<u32>(LEN)?;
    let mut all = guard(&mut shared, rig.sides[0])?;
    all.fill(7)?;
    all.slice_mut(LEN - 3..)?.fill(8)?;
    let mut values = read(&mut shared, Side::Gl)?;
    assert_eq!(
        (values.iter().position(|&value| value != 7), &values[LEN - 3..]),
        (Some(LEN - 3), &[8; 3][..])
    );
    values[LEN - 2] = 9;
    write(&mut shared, Side::Gl, &values)?;
    for &side in rig.sides.iter().filter(|&&side| side != Side::Gl) {
        same(&guard(&mut shared, side)?.slice(LEN - 4..)?.to_vec()?, &[7, 8, 9, 8], side)?;
    }
    Ok(())
}

fn without_gl_they_change_threads(rig: Rig) -> Result {
    let builder = Bridge::builder().opencl(&rig.device(Api::OpenCl)?).cuda(&rig.device(Api::Cuda)?);
    let bridge = if rig.route == Route::HostStaged { builder.route(rig.route) } else { builder }.build()?;
    let mut shared = bridge.buffer::<u32>(5000)?;
    assert_eq!(shared.route().taken, rig.route, "{}", shared.route());
    for turn in 1..=20 {
        shared.opencl()?.fill(turn)?;
        let work = move || -> gpu_interop::Result<_> {
            assert_eq!(shared.cuda()?.to_vec()?, [turn; 5000]);
            shared.cuda()?.fill(!turn)?;
            Ok(shared)
        };
        shared = std::thread::spawn(work).join().expect("CUDA saw OpenCL's values")?;
        same(&shared.opencl()?.to_vec()?, &[!turn; 5000], turn)?;
    }
    Ok(())
}
