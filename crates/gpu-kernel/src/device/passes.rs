//! Deals the passes of one loop to the threads of a team, a chunk at a time.
//!
//! Neighbouring threads run neighbouring passes, so their loads are coalesced, and a loop that takes one chunk is straight
//! code, whose loads and terms a compiler keeps in registers for the next loop.
//!
//! A chunk is a node of a reduction's tree, so its size changes no bit. A pass that fails only leaves its number, and the
//! lowest of those is then run again by all threads, which fail together.

use super::accesses::{is_a_length, read_once, soften, write};
use super::threads::{Merge, Threads};
use crate::entry::{Module, thread};
use crate::lang::ir::build::{BOOL, Builder, Callee, Term, U32, U64};
use crate::lang::ir::{
    Counter, Expr, ExprKind, Interval, Op, Outcome, Role, Sharing, Space, Statement, StatementKind, walk,
};
use crate::tuning::{CHUNKS_BETWEEN_CHECKS, LARGEST_RESULT_IN_RADIX, LARGEST_TEAM};

/// A loop as it was traced.
pub(super) struct Loop {
    pub id: u32,
    pub counter: Counter,
    pub body: Vec<Statement>,
    pub sharing: Sharing,
    /// Whether a pass is too long to be copied.
    pub is_costly: bool,
    /// Whether nothing else reads what the passes read in turn.
    pub reads_once: bool,
}

/// The same, while a team runs it.
struct Shared<'a> {
    threads: &'a Threads,
    counter: &'a Counter,
    /// A pass, and the value that it then has.
    body: &'a [Statement],
    value: &'a Expr,
    /// The first of those that this thread helps with, and how many there are from there.
    passes: [Expr; 2],
    /// The passes of a thread in a chunk, those of all near threads, and the distance to their next chunk.
    each: usize,
    chunk: usize,
    step: usize,
    /// The place in a chunk of a thread's first pass, and the distance to its next.
    own: Expr,
    stride: usize,
    /// If a pass can fail while others are under way.
    failures: Option<Failures>,
}

struct Failures {
    /// The lowest pass that has failed in this thread, or else `none`.
    lowest: Expr,
    none: Expr,
    /// Whether the pass that is running has had no bad index.
    is_valid: Expr,
    /// Whether the range could have wrapped, so that running all of it after a failure might take years. Near threads then
    /// stop once one of them has failed. The rest of a larger team learn of that only at their own end.
    is_open_ended: bool,
}

impl Failures {
    /// The lowest in any near thread.
    fn of_near(&self, code: &mut Builder, threads: &Threads) -> Expr {
        threads.among(code, self.lowest.clone(), threads.near(), &|one, other| one.least(other))
    }
}

/// The statements of a pass, and the place and the value of its last.
fn parts(body: &[Statement]) -> (&[Statement], &Expr, &Expr) {
    let Some((Statement { kind: StatementKind::Store { place, value }, .. }, pass)) = body.split_last()
    else {
        unreachable!("a pass ends in a store")
    };
    (pass, place, value)
}

impl Loop {
    /// If an item `revisits` the rows that it fills, its threads wait for one another around that.
    pub fn write(self, module: &Module, code: &mut Builder, threads: &Threads, revisits: bool) {
        let Self { id, counter, body: traced, sharing, is_costly, reads_once } = self;
        let Sharing { outcome, is_independent, is_fast, .. } = sharing;
        let (count, is_ordered) = (threads.team.threads, outcome == Outcome::MergesInPairs);
        if count == 1 && !is_ordered {
            return code.push(StatementKind::Loop { id, counter: Some(counter), body: traced });
        }
        let can_fail = walk::statements(&traced)
            .any(|it| matches!(it, StatementKind::Check(_) | StatementKind::Propagate));
        let number = if counter.end.range.within(Interval::of(U32)) { U32 } else { U64 };
        let none = (Interval::of(number).high as usize).of(number);
        let is_wide = parts(&traced).1.ty.layout(&module.program.aggregates).0 > LARGEST_RESULT_IN_RADIX;
        let each = if is_independent && !is_costly && !is_wide { threads.team.each } else { 1 };
        let failures = (can_fail && count * each > 1).then(|| Failures {
            lowest: code.bind_mut("lowest", none.clone()),
            none,
            is_valid: code.zeroed("is_valid", BOOL),
            is_open_ended: !is_a_length(code.function(), &counter.end)
                && counter.end.range.low != counter.end.range.high,
        });
        let mut softened = traced.clone();
        if let Some(failures) = failures.as_ref().filter(|_| !is_costly) {
            soften(code.function(), &mut softened, &failures.is_valid, module.program.lengths());
        }
        // Scattered teams share their cache lines with others.
        if reads_once && threads.team.is_one_of_tiers && !threads.team.is_scattered() {
            read_once(code.function(), &mut softened, counter.variable);
        }

        let (body, place, value) = parts(&softened);
        let (_, align) = place.ty.layout(&module.program.aggregates);
        // Without shuffles a thread has neighbouring terms, so that it exchanges only their node. So has one of a scattered
        // team, whose first load then asks for all of its row.
        let is_blocked = is_ordered && (!threads.has_shuffles || threads.team.is_scattered());
        let near = threads.near();
        let own = thread() % near * if is_blocked { each } else { 1 };
        let (run, runs, chunk) = (thread() % count / near, count / near, near * each);
        let all =
            code.bind("all", Expr::op(Op::CountUntil, vec![counter.start.clone(), counter.end.clone()], U64));
        // The runs of near threads take chunks in turn. In a tree each takes one node, so that they meet only at the end.
        let has_nodes = is_ordered && runs > 1;
        let mut span = chunk.of(U64);
        if has_nodes {
            let last = ((all.most(1) - 1) / runs).most(chunk - 1);
            span = code.bind("span", 1.of(U64) << (64.of(U32) - Expr::op(Op::LeadingZeros, vec![last], U32)));
        }
        // Where the length is known, this shows a compiler at once that there is one whole chunk.
        let (is_one, start) = (code.bind("is_one", all.is(chunk * runs)), run.cast(U64) * &span);
        let skipped = code.bind("skipped", is_one.clone().select(start.clone(), start.least(&all)));
        let left = is_one
            .select(chunk.of(U64), if has_nodes { (all - &skipped).least(span) } else { all - &skipped });
        let shared = Shared {
            threads,
            counter: &counter,
            body,
            value: if outcome == Outcome::Fills { value } else { value.kind.parts()[1] },
            passes: [&counter.start + skipped, left],
            each,
            chunk,
            step: if is_ordered { chunk } else { chunk * runs },
            own: code.bind("own", own),
            stride: if is_blocked { 1 } else { near },
            failures,
        };
        let merge = |left, right| {
            let ExprKind::Call(id, _) = value.kind else { unreachable!("a term is merged by a call") };
            Callee { id, output: place.ty }.call([left, right])
        };
        match outcome {
            Outcome::Fills => {
                revisits.then(|| threads.sync(code));
                shared.fill(code, place.kind.parts()[0]);
                revisits.then(|| threads.sync(code));
            }
            Outcome::Merges => shared.merge(code, place, &merge),
            Outcome::MergesInPairs => shared.merge_in_pairs(code, place, &merge),
        }
        // Two threads merge the same values in opposite orders, and would branch apart if one fused a product or kept another
        // NaN. In 32 bits CUDA makes only one NaN.
        if outcome != Outcome::Fills && count > 1 && (is_fast || align > 4 || !threads.has_shuffles) {
            let agreed = threads.of_first(code, place.clone());
            code.store(place, agreed);
        }
        if let Some(failures) = &shared.failures {
            let near = failures.of_near(code, threads);
            let lowest = threads.of_all(code, near, &|one, other| one.least(other));
            code.when(lowest.is_not(&failures.none), |code| {
                code.first_pass(shared.from(lowest.cast(U64)), parts(&traced).0, false, |_| {});
            });
        }
    }
}

impl Shared<'_> {
    /// The counter from this pass on, with all that was known of it.
    fn from(&self, pass: Expr) -> Counter {
        let least = self.counter.start.range.low as usize;
        Counter { start: if least > 0 { pass.most(least) } else { pass }, ..self.counter.clone() }
    }

    /// Runs one pass, and gives its value, which is anything if it fails.
    fn pass(&self, code: &mut Builder, pass: Expr) -> Expr {
        let (pass, value) = (code.bind("pass", pass), code.zeroed("value", self.value.ty));
        let Some(Failures { lowest, is_valid, .. }) = &self.failures else {
            code.first_pass(self.from(pass), self.body, false, |code| code.store(&value, self.value));
            return value;
        };
        let has_passed = code.zeroed("has_passed", BOOL);
        code.store(is_valid, Expr::flag(true));
        code.first_pass(self.from(pass.clone()), self.body, true, |code| {
            code.store(&value, self.value);
            code.store(&has_passed, is_valid);
        });
        code.store(lowest, has_passed.select(lowest.clone(), lowest.least(pass.cast(lowest.ty))));
        value
    }

    /// Gives `chunk` the first pass of each, and how many are left from there. With one way out, at its end, a compiler
    /// sees early that a known length needs no loop.
    fn chunks(&self, code: &mut Builder, chunk: impl FnOnce(&mut Builder, &Expr, &Expr)) {
        let (first, left) =
            (code.bind_mut("first", self.passes[0].clone()), code.bind_mut("left", self.passes[1].clone()));
        code.when(left.is_not(0), |code| {
            code.repeat_until(|code| {
                chunk(code, &first, &left);
                let is_last = code.bind("is_last", left.at_most(self.step));
                code.store(&first, &first + self.step);
                code.store(&left, &left - self.step);
                if let Some(failures) = self.failures.as_ref().filter(|it| it.is_open_ended) {
                    let is_due = (&left / self.step % CHUNKS_BETWEEN_CHECKS).is(CHUNKS_BETWEEN_CHECKS - 1);
                    code.when(is_last.is(0).and(is_due), |code| {
                        let lowest = failures.of_near(code, self.threads);
                        code.when(lowest.is_not(&failures.none), |code| code.store(&left, self.chunk));
                    });
                }
                is_last
            });
        });
    }

    /// The place in a chunk of each of the thread's passes, and the pass. Addresses lie at constant distances.
    fn places(&self, first: &Expr) -> impl Iterator<Item = (Expr, Expr)> {
        let steps = (0..self.each).map(|k| k * self.stride);
        steps.map(move |step| (&self.own + step, first + self.own.cast(U64) + step))
    }

    fn fill(&self, code: &mut Builder, row: &Expr) {
        // Only such a team has rows too long for its registers, which the results would push out of the cache.
        let is_streamed = self.threads.team.threads == LARGEST_TEAM;
        let store = |code: &mut Builder, pass: Expr, value: Expr| {
            let store = |code: &mut Builder| write(code, (row, &pass), value, is_streamed);
            match &self.failures {
                // The pass that is run again must find its element unchanged.
                Some(Failures { lowest, .. }) => code.when(pass.cast(lowest.ty).below(lowest), store),
                None => store(code),
            }
        };
        self.chunks(code, |code, first, left| {
            // All loads come before any store, even if they are from the same row.
            let whole = |code: &mut Builder| {
                let values = Vec::from_iter(self.places(first).map(|(_, pass)| self.pass(code, pass)));
                self.places(first).zip(values).for_each(|((_, pass), value)| store(code, pass, value));
            };
            code.branch(left.at_least(self.chunk), whole, |code| {
                for (at, pass) in self.places(first) {
                    code.when(at.below(left.cast(U32)), |code| {
                        let value = self.pass(code, pass.clone());
                        store(code, pass, value);
                    });
                }
            });
        });
    }

    /// The thread's terms in a chunk, or with `merge` their one node. Beyond the end it runs the last pass again, so that no
    /// load waits for a branch.
    fn terms(
        &self,
        code: &mut Builder,
        [first, left, neutral]: [&Expr; 3],
        merge: Option<Merge<'_>>,
    ) -> Vec<Expr> {
        let count = if merge.is_some() { 1 } else { self.each };
        let terms = Vec::from_iter((0..count).map(|_| code.zeroed("term", self.value.ty)));
        let run = |code: &mut Builder, is_cut: bool| {
            let (mut nodes, len) = (Vec::new(), left.least(self.chunk).cast(U32));
            for (number, (at, pass)) in self.places(first).enumerate() {
                let term = if is_cut {
                    let value = self.pass(code, first + at.least(&len - 1).cast(U64));
                    code.bind("term", at.below(&len).select(value, neutral))
                } else {
                    self.pass(code, pass)
                };
                // Merging as soon as it can keeps few registers in use.
                let lefts =
                    nodes.drain(nodes.len() - merge.map_or(0, |_| number.trailing_ones() as usize)..).rev();
                let node = lefts
                    .zip(merge.iter().cycle())
                    .fold(term, |right, (left, merge)| code.bind("node", merge(left, right)));
                nodes.push(node);
            }
            terms.iter().zip(nodes).for_each(|(term, node)| code.store(term, node));
        };
        if self.chunk == 1 {
            run(code, false);
        } else if self.threads.team.is_scattered() {
            // Some team of the warp is almost always cut short, and the others would wait for it.
            run(code, true);
        } else {
            code.branch(left.at_least(self.chunk), |code| run(code, false), |code| run(code, true));
        }
        terms
    }

    fn merge(&self, code: &mut Builder, total: &Expr, merge: Merge<'_>) {
        let (threads, neutral) = (self.threads, code.bind("neutral", total.clone()));
        self.chunks(code, |code, first, left| {
            let node = self.terms(code, [first, left, &neutral], Some(merge)).remove(0);
            code.store(total, merge(total.clone(), node));
        });
        let near = threads.among(code, total.clone(), threads.near(), merge);
        let all = threads.of_all(code, near, merge);
        code.store(total, all);
    }

    fn merge_in_pairs(&self, code: &mut Builder, total: &Expr, merge: Merge<'_>) {
        const DEEPEST: usize = usize::BITS as usize;
        let threads = self.threads;
        // The nodes of the *batches* so far, one for each bit of their number. They are in memory, and no load is under way
        // while a thread waits for them. So threads that have shuffles first keep a batch of chunks' nodes, one each.
        let batch = if threads.has_shuffles { threads.near() } else { 1 };
        let nodes =
            code.variable("nodes", total.ty, Role::Array { space: Space::Private, len: DEEPEST }, true);
        code.reserve(&nodes);
        let neutral = code.bind("neutral", total.clone());
        let (chunks, depth) = (code.zeroed("chunks", U64), code.zeroed("depth", U32));
        let kept = code.bind_mut("kept", neutral.clone());
        self.chunks(code, |code, first, left| {
            let terms = self.terms(code, [first, left, &neutral], (self.stride == 1).then_some(merge));
            let node = threads.interleaved(code, terms, merge);
            code.store(total, node);
            let (is_last, turn) = (left.at_most(self.chunk), code.bind("turn", chunks.cast(U32) % batch));
            code.store(&kept, turn.is(thread() % batch).select(total.clone(), kept.clone()));
            code.when(is_last.clone().or(turn.is(batch - 1)), |code| {
                code.when(turn.is_not(0), |code| {
                    let node = threads.among(code, kept.clone(), batch, merge);
                    code.store(total, node);
                });
                code.store(&kept, &neutral);
                let bits = code.bind_mut("bits", &chunks / batch);
                code.push(StatementKind::Unroll(false));
                code.repeat_while(depth.is_not(0).and(is_last.clone().or((&bits % 2).is(1))), |code| {
                    code.store(&depth, &depth - 1);
                    code.store(&bits, &bits / 2);
                    code.store(total, merge(nodes.at(&depth % DEEPEST), total.clone()));
                });
                code.when(left.above(self.chunk), |code| code.store(&nodes.at(&depth % DEEPEST), total));
                code.store(&depth, &depth + 1);
            });
            code.store(&chunks, &chunks + 1);
        });
        let all = threads.of_all(code, total.clone(), merge);
        code.store(total, all);
    }
}
