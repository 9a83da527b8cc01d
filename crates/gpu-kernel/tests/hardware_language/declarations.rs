//! A derived C declaration compiles, and puts each field where Rust has it.

use bytemuck::{Pod, Zeroable};
use gpu_kernel::custom::{Custom, Source, Use};
use gpu_kernel::{CStruct, Launcher};
use testkit::{Need, On, Result, Suite};

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable, CStruct)]
#[repr(C)]
struct Pair(i8, u8);

#[derive(Debug, Clone, Copy, PartialEq, Pod, Zeroable, CStruct)]
#[repr(C, align(16))]
struct Record {
    id: u64,
    grid: [[i16; 3]; 2],
    first: Pair,
    rest: [Pair; 3],
    global: f32,
}

#[derive(Clone, Copy, Pod, Zeroable, CStruct)]
#[repr(C, packed)]
struct Packed(u8, [u32; 2]);

const BODY: &str = "r->id += 1ul << 40; r->grid[1][0] = r->first._0; r->rest[2]._1 = 9; r->global_ *= 2;";

fn cuda(declaration: &str) -> String {
    format!(
        "{declaration} extern \"C\" __global__ void edit(Record* r) {{ if (threadIdx.x == 0) {{ {BODY} }} }}"
    )
}

fn edit(device: &str, declaration: &str) -> Result<Record> {
    let opencl = format!(
        "{declaration} kernel void edit(global Record* r) {{ if (get_global_id(0) == 0) {{ {BODY} }} }}"
    );
    let declared = Custom::declare("edit", Source::new().cuda(cuda(declaration)).opencl(opencl));
    // SAFETY: both kernels take one array of records, and the job has the one item that they touch.
    let custom = unsafe { declared.array::<Record>("r", Use::Update).build() }?;
    let mut records = [Record { id: 1, first: Pair(-3, 4), global: 1.5, ..Record::zeroed() }];
    Launcher::new(&gpu_mem::Device::open(device)?).run(custom.call().write(&mut records))?;
    Ok(records[0])
}

/// The declaration as a compiler with another idea of a type's size would read it.
fn mistaken() -> String {
    Record::c_declaration().replace("float global_", "short global_")
}

pub fn register(suite: &mut Suite) {
    suite.each(On::Accelerators, "declarations::layout", |device| {
        let rest = [Pair(0, 0), Pair(0, 0), Pair(0, 9)];
        let expected =
            Record { id: 1 + (1 << 40), grid: [[0; 3], [-3, 0, 0]], first: Pair(-3, 4), rest, global: 3.0 };
        assert_eq!(
            edit(
                &device.name,
                &(Pair::c_declaration() + &Packed::c_declaration() + &Record::c_declaration())
            )?,
            expected
        );
        Ok(())
    });
    let refuses = suite.each(On::Accelerators, "declarations::another_layout", |device| {
        let refusal = edit(&device.name, &mistaken()).expect_err("the layout differs").to_string();
        assert!(refusal.contains("cannot compile"), "{refusal}");
        Ok(())
    });
    // A checker reports the failed build as a finding.
    refuses.needs(Need::Unchecked);
    let compiles = suite.once("declarations::nvrtc", || {
        let compile = |declaration: String| gpu_sys::nvrtc::compile(&cuda(&declaration), &[], &[], (9, 0));
        compile(Packed::c_declaration() + &Record::c_declaration())?;
        let refusal = compile(mistaken()).expect_err("the layout differs").to_string();
        assert!(refusal.contains("Record_global__is_at_28"), "{refusal}");
        Ok(())
    });
    compiles.needs(Need::Nvrtc);
}
