//! How a launch reports its lowest failing item: five words that threads lower atomically, and what the host reads.

use super::module::Module;
use super::parts::global;
use crate::error::Cause;
use crate::lang::ir::build::{Builder, Callee, U32, U64};
use crate::lang::ir::{Expr, Primitive, Site, Ty};

/// The words start as all ones. Each takes the offset in its upper half, so the lowest failing item wins all five.
/// Their lower halves hold the code with the link above it, and then the halves of the cause's two numbers.
pub(crate) const STATUS_BYTES: usize = 5 * size_of::<u64>();
const CODE_BITS: usize = 8;

/// Offsets from here up stand for merges, so that any failing item outranks them.
pub(crate) const FIRST_MERGE: u32 = 1 << 31;

/// Whether a call since the last `Catch` has failed.
pub(crate) fn has_failed(failed: bool) -> Expr {
    let code = Primitive::FaultCode.of([], U32);
    if failed { code.is_not(0) } else { code.is(0) }
}

/// The status words, in device code.
#[derive(Debug, Clone)]
pub(crate) struct Status {
    words: Expr,
    report: Callee,
}

impl Status {
    pub fn new(module: &mut Module, words: &Expr) -> Self {
        let report = module.function("report", Ty::Unit, |_, code| {
            let status = code.parameter("status", U64, global(true));
            let [offset, what] = ["offset", "what"].map(|name| code.value(name, U32));
            let numbers = ["first", "second"].map(|name| code.value(name, U64));
            let key = code.bind("key", offset.cast(U64) << 32);
            let halves = numbers.iter().flat_map(|number| [number.cast(U32).cast(U64), number >> 32]);
            for (at, half) in [what.cast(U64)].into_iter().chain(halves).enumerate() {
                code.perform(Primitive::AtomicMin.of([status.advanced(at), &key | half], Ty::Unit));
            }
        });
        Self { words: words.clone(), report }
    }

    /// Reports what was caught, if anything was, as a failure of that link at `offset`.
    pub fn report(&self, code: &mut Builder, offset: Expr, link: Option<&Expr>) {
        let cause = Primitive::FaultCode.of([], U32);
        let what = link.map_or(cause.clone(), |link| link << CODE_BITS | cause);
        let [first, second] = [Primitive::FaultFirst, Primitive::FaultSecond].map(|it| it.of([], U64));
        let call = self.report.call([self.words.clone(), offset, what, first, second]);
        code.when(has_failed(true), |code| code.perform(call));
    }

    /// The offset, the link and the cause that the words hold, if anything failed. The sites are the program's.
    pub fn read(bytes: &[u8], sites: &[Site]) -> Option<(u32, usize, Cause)> {
        let words: [u64; 5] = bytemuck::pod_read_unaligned(&bytes[..STATUS_BYTES]);
        let whole = |at: usize| words[at] & 0xffff_ffff | words[at + 1] << 32;
        // The codes are those of the prelude.
        let cause = match words[0] % (1 << CODE_BITS) {
            1 => Cause::Index { index: whole(1) as usize, len: whole(3) as usize },
            2 => Cause::DivisionByZero,
            3 => Cause::Offset { offset: whole(1) as i32, radius: whole(3) as usize },
            4 => Cause::ZeroStep,
            5 => {
                let unknown = Site { message: "the device reported an unknown assertion", file: "", line: 0 };
                let Site { message, file, line } = sites.get(whole(1) as usize).copied().unwrap_or(unknown);
                Cause::Panic { message, file, line }
            }
            _ => return None,
        };
        Some(((words[0] >> 32) as u32, words[0] as u32 as usize >> CODE_BITS, cause))
    }
}
