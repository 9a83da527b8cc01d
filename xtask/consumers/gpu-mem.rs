//! A user's program on gpu-mem alone.

use gpu_mem::{Buffer, Device, ReadOnly};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::open("cpu")?;
    let mut buffer: Buffer<f32> = device.zeros(1024)?;
    buffer.write(&[1.0; 1024])?;
    buffer.slice_mut(3..9)?.slice_mut(1..4)?.fill(2.0)?;
    let frozen: Buffer<f32, ReadOnly> = buffer.freeze()?;
    assert_eq!(frozen.to_vec()?[3..8], [1.0, 2.0, 2.0, 2.0, 1.0]);
    Ok(())
}
