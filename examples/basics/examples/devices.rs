//! Lists the devices of this machine, and says how to mend each API that has none.

fn main() {
    let inventory = gpu_sys::inventory();
    for device in &inventory.devices {
        println!("{:<9} {}", device.name(), device.model);
        let cores = device.cores.map(|cores| format!(" ({cores} cores)")).unwrap_or_default();
        let memory = device.memory as f64 / f64::from(1 << 30);
        let precision = if device.f64 { "f32 and f64" } else { "no f64" };
        println!("{:9} {} compute units{cores}, {memory:.1} GiB, {precision}", "", device.compute_units);
        if device.api != gpu_sys::Api::Cpu {
            let (major, minor) = device.api_version;
            let platform = if device.platform.is_empty() { &device.vendor } else { &device.platform };
            println!("{:9} {platform}, {} {major}.{minor}, driver {}", "", device.api, device.driver_version);
        }
        if let Some((major, minor)) = device.compute_capability {
            println!("{:9} compute capability {major}.{minor}", "");
        }
        if let Some(uuid) = device.uuid {
            println!("{:9} UUID {uuid}", "");
        }
    }
    for problem in &inventory.problems {
        println!("\n{problem}");
    }
}
