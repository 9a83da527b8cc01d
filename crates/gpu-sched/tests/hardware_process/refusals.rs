//! A launch that never ran leaves the array that it was to update as it was.

use gpu_kernel::custom::{Custom, Source, Use};
use gpu_sched::Scheduler;
use testkit::{Need, On, Suite};

use crate::double;

pub fn register(suite: &mut Suite) {
    suite
        .each(On::Accelerators, "refusals::a_refused_launch_loses_nothing", |device| {
            let source = Source::new()
                .cuda(r#"extern "C" __global__ void __launch_bounds__(32) clear(unsigned* x) { x[0] = 0; }"#)
                .opencl("kernel __attribute__((reqd_work_group_size(32, 1, 1))) void clear(global uint* x) { x[0] = 0; }");
            let declared = Custom::declare("clear", source).array::<u32>("x", Use::Update).work_group(64);
            // SAFETY: no driver runs it, as its groups are larger than it allows.
            let clear = unsafe { declared.build() }?;
            let sched = Scheduler::builder().cost_cache(None).devices(&device.name).build()?;
            let mut array = sched.zeros::<u32>(4096)?;
            sched.run(double(&[3; 4096]).write(&mut array))?;
            let error = sched.run(clear.call().write(&mut array)).expect_err("it ran").to_string();
            assert!(error.contains("cuLaunchKernel") || error.contains("clEnqueueNDRangeKernel"), "{error}");
            assert!(*array.host()? == [6; 4096]);
            Ok(())
        })
        .needs(Need::Unchecked);
}
