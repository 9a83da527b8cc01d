//! A user's program on gpu-interop alone. It needs an OpenCL device and EGL.

use gpu_interop::Bridge;
use gpu_interop::gpu_mem::Device;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::open("opencl:0")?;
    let bridge = Bridge::builder().opencl(&device).headless_gl().build()?;
    let mut shared = bridge.buffer::<f32>(1024)?;
    shared.opencl()?.fill(1.5)?;
    assert_ne!(shared.gl()?.name(), 0);
    assert_eq!(shared.opencl()?.to_vec()?, [1.5; 1024]);
    println!("{}", shared.route());
    Ok(())
}
