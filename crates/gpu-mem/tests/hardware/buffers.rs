//! Buffers, slices, fills, casts and access flags.

use gpu_mem::gpu_sys::cl3::memory::{CL_MEM_READ_ONLY, CL_MEM_READ_WRITE, CL_MEM_WRITE_ONLY};
use gpu_mem::gpu_sys::opencl::Mem;
use gpu_mem::raw::Span;
use gpu_mem::{Buffer, Device, DeviceKind, Error, Pitch, Pod, ReadOnly};
use testkit::{Need, On, Result, Suite};

use crate::kernel::{Step, step};
use crate::{assert_same, each, fresh, pattern};

pub fn register(suite: &mut Suite) {
    each(suite, On::All, "buffers::tour", tour);
    each(suite, On::All, "buffers::empty", empty);
    each(suite, On::All, "buffers::fill_any_element", fill_any_element);
    each(suite, On::All, "buffers::casts", casts);
    each(suite, On::OpenCl, "buffers::no_offset_adds_to_the_base_alignment", beyond_the_base_alignment);
    each(suite, On::All, "buffers::bad_input", bad_input);
    each(suite, On::All, "buffers::access_moves_no_bytes", access_moves_no_bytes);
    each(suite, On::OpenCl, "buffers::access_reaches_opencl", access_reaches_opencl);
    each(suite, On::Accelerators, "buffers::beyond_4_gib", |device| across(device, 1 << 32))
        .needs(Need::Gpu)
        .needs(Need::MemoryGiB(24))
        .needs(Need::Unchecked);
    each(suite, On::OpenCl, "buffers::beyond_1_gib", |device| across(device, 1 << 30))
        .needs(Need::MemoryGiB(5))
        .needs(Need::Unchecked);
    suite.once("buffers::unknown_names", || {
        for name in ["", "gpu", "cpu:1", "cuda", "cuda:-1", "cuda:999", "opencl:999", "opencl:x"] {
            let error = Device::open(name).unwrap_err();
            assert!(matches!(&error, Error::UnknownDevice { name: given, .. } if given == name), "{error}");
        }
        assert_eq!(Device::open("cpu")?, Device::open("cpu")?);
        Ok(())
    });
}

fn tour(device: &Device) -> Result {
    let mut buffer: Buffer<f32> = device.zeros(1024)?;
    assert_same(&buffer.to_vec()?, &[0.0; 1024]);
    buffer.write(&[1.0; 1024])?;
    buffer.slice_mut(3..9)?.slice_mut(1..4)?.fill(2.0)?;
    let frozen: Buffer<f32, ReadOnly> = buffer.freeze()?;
    let mut expected = [1.0; 1024];
    expected[4..7].fill(2.0);
    assert_same(&frozen.to_vec()?, &expected);
    let mut buffer: Buffer<f32> = frozen.thaw()?;
    let (front, mut back) = buffer.split_at_mut(512)?;
    back.write(&front)?;
    expected.copy_within(..512, 512);
    assert_same(&buffer.to_vec()?, &expected);
    Ok(())
}

fn empty(device: &Device) -> Result {
    let mut nothing = device.zeros::<u64>(0)?;
    nothing.fill(1)?;
    nothing.write(&[])?;
    assert!(nothing.freeze()?.to_vec()?.is_empty());
    let mut some = device.upload(&[1u8, 2])?;
    some.slice_mut(2..)?.fill(9)?;
    some.slice_mut(1..1)?.write(&device.zeros::<u8>(0)?)?;
    assert_eq!(some.to_vec()?, [1, 2]);
    let mut units = device.zeros::<()>(5)?;
    units.fill(())?;
    assert_eq!(units.slice(1..)?.to_vec()?.len(), 4);
    assert!(device.pinned::<u8>(0)?.is_empty() && device.mapped::<u8>(0)?.host_mut()?.is_empty());
    Ok(())
}

fn fill_any_element(device: &Device) -> Result {
    fn check<T: Pod>(device: &Device, value: T) -> Result {
        let size = size_of::<T>();
        // The last length needs several doublings of the uploaded seed.
        for (skip, len) in [(0, 1), (1, 7), (2, 64), (3, 300_000 / size)] {
            let (start, mut expected) = (skip * align_of::<T>(), vec![0xEEu8; (len + 4) * size]);
            let mut buffer = device.upload(&expected)?;
            buffer.slice_mut(start..start + len * size)?.cast_mut()?.fill(value)?;
            expected[start..start + len * size]
                .copy_from_slice(&gpu_mem::bytemuck::bytes_of(&value).repeat(len));
            assert_same(&buffer.to_vec()?, &expected);
        }
        Ok(())
    }
    check(device, 7u8)?;
    check(device, 0x0102u16)?;
    check(device, [1u8, 2])?;
    check(device, [1u8, 2, 3])?;
    check(device, [5u8, 5, 5])?;
    check(device, [1u8, 2, 3, 4])?;
    check(device, 1.5f32)?;
    check(device, 1.5f64)?;
    check(device, [3u32, 3, 3])?;
    check(device, std::array::from_fn::<u8, 301, _>(|i| i as u8))
}

fn casts(device: &Device) -> Result {
    let bytes = device.upload(&[1u8, 0, 0, 0, 2, 0, 0, 0, 3])?;
    assert_eq!(bytes.slice(4..8)?.cast::<u32>()?.to_vec()?, [2]);
    assert!(matches!(bytes.slice(1..5)?.cast::<u32>(), Err(Error::Cast { offset: 1, align: 4, .. })));
    assert!(matches!(bytes.cast::<()>(), Err(Error::Cast { element: 0, .. })));
    let rejected = bytes.into_cast::<u16>().unwrap_err();
    assert!(matches!(rejected.error(), Error::Cast { bytes: 9, element: 2, .. }));
    assert_eq!(rejected.into_inner().into_cast::<[u8; 3]>()?.to_vec()?, [[1, 0, 0], [0, 2, 0], [0, 0, 3]]);
    Ok(())
}

fn beyond_the_base_alignment(device: &Device) -> Result {
    let bytes = device.zeros::<u8>(2 * size_of::<Aligned>())?;
    for offset in (0..size_of::<Aligned>()).step_by(device.info().base_alignment) {
        let cast = bytes.slice(offset..offset + size_of::<Aligned>())?.cast::<Aligned>();
        assert!(matches!(cast, Err(Error::Cast { .. })), "at {offset}");
    }
    Ok(())
}

/// Aligned beyond what any device promises.
#[derive(Clone, Copy, Debug, Pod, gpu_mem::bytemuck::Zeroable)]
#[bytemuck(crate = "gpu_mem::bytemuck")]
#[repr(C, align(8192))]
struct Aligned([u8; 8192]);

fn bad_input(device: &Device) -> Result {
    let mut buffer = device.upload(&[1u32, 2, 3])?;
    assert!(matches!(device.zeros::<u64>(usize::MAX / 4), Err(Error::Overflow { element: 8, .. })));
    assert!(matches!(device.pinned::<u64>(usize::MAX / 4), Err(Error::Overflow { .. })));
    assert!(matches!(
        device.zeros::<u8>(1 << 60),
        Err(Error::NeverFits { requested: 0x1000_0000_0000_0000, .. })
    ));
    assert!(matches!(device.zeros::<Aligned>(1), Err(Error::Invalid(_))));
    assert!(device.pinned::<u8>(1 << 60).unwrap_err().is_out_of_memory());
    assert!(device.mapped::<u8>(1 << 60).unwrap_err().is_out_of_memory());
    assert!(matches!(buffer.slice(2..4), Err(Error::OutOfBounds { start: 2, end: 4, len: 3, .. })));
    assert!(
        buffer.slice(..=usize::MAX).is_err() && buffer.slice(std::ops::Range { start: 2, end: 1 }).is_err()
    );
    assert!(buffer.slice(1..)?.slice(..3).is_err() && buffer.split_at_mut(4).is_err());
    assert!(matches!(buffer.write(&[0; 4]), Err(Error::LengthMismatch { from: 4, to: 3, .. })));
    assert!(matches!(buffer.read(&mut [0; 2]), Err(Error::LengthMismatch { from: 3, to: 2, .. })));

    let other = fresh("cpu")?.queue();
    assert!(matches!(other.fill(&mut buffer, 0), Err(Error::WrongDevice { .. })));
    assert!(matches!(other.copy(&[0; 3], &mut buffer), Err(Error::WrongDevice { .. })));
    let mut kept = device.pinned(3)?;
    kept[1] = 5;
    assert_eq!(other.start_upload(kept, &mut buffer).unwrap_err().into_inner()[..], [0, 5, 0]);
    assert_eq!(buffer.to_vec()?, [1, 2, 3]);
    Ok(())
}

fn access_moves_no_bytes(device: &Device) -> Result {
    let (queue, mut kernel) = (device.queue(), Step::new(device)?);
    let (mut input, mut output) = (device.zeros(1000)?, device.zeros(1000)?);
    // Later rounds write through one view and read through another that the driver has seen before.
    for round in 0..3 {
        let values = pattern(1000, round);
        input.write(&values)?;
        let (before, place) = (device.stats(), (input.span().cuda_ptr(), input.span().host_ptr()));
        let (frozen, mut write_only) = (input.freeze()?, output.into_write_only()?);
        assert_eq!((device.stats(), (frozen.span().cuda_ptr(), frozen.span().host_ptr())), (before, place));
        kernel.launch(&queue, frozen.as_slice(), write_only.as_slice_mut(), 2)?;
        (input, output) = (frozen.thaw()?, write_only.thaw()?);
        assert_same(&output.to_vec()?, &values.iter().map(|&value| step(value, 2)).collect::<Vec<_>>());
    }
    Ok(())
}

fn access_reaches_opencl(device: &Device) -> Result {
    let access = |span: Span| -> Result<u64> {
        // SAFETY: the span keeps the object alive.
        let flags = unsafe { Mem::retain(span.cl_mem().unwrap().0) }?.flags()?;
        Ok(flags & (CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY))
    };
    let frozen = device.zeros::<u8>(100)?.freeze()?;
    assert_eq!(access(frozen.slice(3..)?.span())?, CL_MEM_READ_ONLY);
    let write_only = frozen.into_write_only()?;
    assert_eq!(access(write_only.span())?, CL_MEM_WRITE_ONLY);
    assert_eq!(access(write_only.thaw()?.span())?, CL_MEM_READ_WRITE);
    let mut mapped = device.mapped::<u8>(100)?;
    assert_eq!(access(mapped.as_slice().span())?, CL_MEM_READ_ONLY);
    assert_eq!(access(mapped.as_slice_mut().span())?, CL_MEM_READ_WRITE);
    Ok(())
}

/// Works on both sides of `edge`, an offset at which some driver's arithmetic gives out.
fn across(device: &Device, edge: usize) -> Result {
    let ends = |buffer: &Buffer<u8>| -> Result<Vec<u8>> {
        Ok([buffer.slice(..2)?.to_vec()?, buffer.slice(edge - 3..)?.to_vec()?].concat())
    };
    let mut buffer = device.zeros::<u8>(edge + 9)?;
    assert_eq!(ends(&buffer)?, [0; 14]);
    buffer.slice_mut(1..)?.fill(7)?;
    buffer.slice_mut(edge - 2..edge + 1)?.fill(1)?;
    buffer.slice_mut(edge + 2..edge + 4)?.fill(2)?;
    buffer.slice_mut(edge + 7..)?.write(&[8, 9])?;
    assert_eq!(ends(&buffer)?, [0, 7, 7, 1, 1, 1, 7, 2, 2, 7, 7, 7, 8, 9]);
    let mut column = [0; 2];
    device.queue().copy_pitched(
        &buffer.slice(edge..)?,
        Pitch::rows(3),
        &mut column,
        Pitch::rows(1),
        [2, 1],
    )?;
    assert_eq!(column, [1, 2]);
    // A box that spans the whole buffer: two planes of two rows, the last of which starts at the edge.
    let (apart, mut corners) = (Pitch::planes(2, edge / 3).at([0, 0, edge % 3]), [0; 8]);
    let (packed, queue) = (Pitch::planes(2, 2), device.queue());
    queue.copy_pitched(&[11, 12, 13, 14, 15, 16, 17, 18], packed, &mut buffer, apart, [2, 2, 2])?;
    queue.copy_pitched(&buffer, apart, &mut corners, packed, [2, 2, 2])?;
    assert_eq!(
        (corners, buffer.slice(edge - 1..edge + 3)?.to_vec()?),
        ([11, 12, 13, 14, 15, 16, 17, 18], vec![1, 17, 18, 2])
    );
    queue.copy_pitched(&buffer, Pitch::rows(edge + 7).at([0, 1]), &mut column, Pitch::rows(1), [2, 1])?;
    assert_eq!(column, [buffer.slice(1..2)?.to_vec()?[0], 9]);
    if device.info().kind == DeviceKind::Gpu {
        assert_eq!(ends(&device.upload(&buffer)?)?, ends(&buffer)?);
    }
    Ok(())
}
