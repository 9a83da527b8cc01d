//! What a device lacks is named, and no chain of operators is too long to write.

use super::limits::Limits;
use super::source::write;
use super::variant::Variant;
use crate::args::Code;
use crate::job::Job;
use crate::lang::c::{Dialect, Features};
use crate::lang::private::{FunctionId, Op, Tracer, ops};
use crate::task::Body;
use crate::{Bins, IntoJob, Max, Pod, kernel};

fn source<V: Pod>(job: Job<'_, V>, limits: Limits) -> Result<(String, usize), String> {
    let task = job.into_task().unwrap();
    let Body::Generated(code, destination) = task.body else { panic!("it is generated") };
    let written = write(&Variant::new(code, destination, &task.args), Dialect::OpenCl, &limits)?;
    Ok((written.text, written.tables.len()))
}

#[kernel]
fn halve(x: &f64, table: &[f64]) -> f64 {
    table[*x as usize] / 2.0
}

#[test]
fn a_device_that_lacks_a_feature_is_told_which() {
    let lack = |limits| source(halve(&[0.0], &[0.0]).sum(), limits).err().unwrap_or_default();
    assert!(lack(Limits { has_f64: false, ..Limits::USUAL }).contains("f64"));
    // The header, five arrays with their offsets, and a length.
    assert!(
        lack(Limits { parameters: 191, ..Limits::USUAL })
            .contains("take 192 bytes, and the device has room for 191")
    );
    assert_eq!(lack(Limits { parameters: 192, ..Limits::USUAL }), "");
}

#[kernel]
fn count(at: &u32, counts: Bins<u64>) {
    counts.add(*at as usize, 1);
}

#[kernel]
fn highest(x: &u64, tops: Bins<u64, Max>) {
    tops.add(0, *x);
}

#[kernel]
fn pick(at: &u32, table: &[f32]) -> f32 {
    if *at == 0 { 1.0 } else { table[*at as usize] }
}

#[kernel]
fn third(x: &f32) -> f32 {
    *x / 3.0
}

#[test]
fn a_kernel_needs_only_what_it_uses() {
    let limits = Limits {
        features: Features { atomics64: false, exact_division: false, shortcuts: false },
        has_f64: false,
        ..Limits::USUAL
    };
    let needs = |job: Job<'_>| {
        let task = job.into_task().unwrap();
        let Body::Generated(code, destination) = task.body else { panic!("it is generated") };
        let written = write(&Variant::new(code, destination, &task.args), Dialect::OpenCl, &limits)?;
        assert!(!written.text.contains("#define TDM_ATOMICS64"));
        Ok::<_, String>((written.needs_denormals, written.text.contains("tdm_divide")))
    };
    assert_eq!(needs(count(&[0], &mut [0]).into_job()), Ok((false, false)));
    assert_eq!(needs(pick(&[0], &[0.0]).write(&mut [0.0])), Ok((false, false)));
    assert_eq!(needs(third(&[0.0]).write(&mut [0.0])), Ok((true, true)));
    assert!(needs(highest(&[0], &mut [0]).into_job()).unwrap_err().contains("64-bit atomics"));
}

const FIRST: [u32; 256] = [0x1234_5678; 256];
const SECOND: [u32; 256] = [0x0bad_cafe; 256];

#[kernel]
fn two_tables(at: &u8) -> u32 {
    FIRST[*at as usize] + SECOND[*at as usize]
}

#[test]
fn constants_beyond_the_constant_memory_become_buffers() {
    let job = || two_tables(&[0]).sum();
    for (constants, buffers) in [(4096, 0), (2048, 1), (1024, 2)] {
        let (text, tables) = source(job(), Limits { constants, ..Limits::USUAL }).unwrap();
        let printed = ["0x12345678", "0x0badcafe"].iter().filter(|word| text.contains(*word)).count();
        assert_eq!((tables, printed), (buffers, 2 - buffers));
    }
    let lack = source(job(), Limits { constants: 0, allocation: 1000, ..Limits::USUAL }).unwrap_err();
    assert!(lack.contains("takes 1024 bytes, and the device allocates at most 1000"), "{lack}");
}

/// `x - x - x - ..`, with more terms than rustc would parse.
fn long_chain(t: &Tracer) -> FunctionId {
    t.own_function::<i32>("long_chain", |t| {
        let x = t.value_parameter::<i32>("x", false);
        let term = || t.load(t.place(x));
        t.give((0..20_000).fold(term(), |rest, _| t.apply2(Op::Sub, ops::sub, rest, term())));
    })
}

#[test]
fn a_long_chain_of_operators_is_written_with_shallow_brackets() {
    let task = crate::each(&[0i32]).sum().into_task().unwrap();
    let Body::Generated(code, destination) = task.body else { panic!("it is generated") };
    let code = Box::leak(Box::new(Code { define: long_chain, ..*code }));
    let text =
        write(&Variant::new(code, destination, &task.args), Dialect::OpenCl, &Limits::USUAL).unwrap().text;
    let depths = text.chars().scan(0, |depth, letter| {
        *depth += i32::from(letter == '(') - i32::from(letter == ')');
        Some(*depth)
    });
    assert!(depths.max() < Some(100));
    assert_eq!(text.matches("i32_sub(").count(), 20_001);
}
