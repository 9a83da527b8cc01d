//! Deals the passes of one loop to the threads of a team, a chunk at a time.
//!
//! Neighbouring threads run neighbouring passes, so their loads are coalesced, and a loop that takes one chunk is straight
//! code, whose loads and terms a compiler keeps in registers for the next loop.
//!
//! A chunk is a node of a reduction's tree, so its size changes no bit. A pass that fails only leaves its number, and the
//! lowest of those is then run again by all threads, which fail together.

use super::team::Team;
use crate::entry::{Module, thread};
use crate::lang::ir::build::{BOOL, Builder, Callee, Term, U32, U64};
use crate::lang::ir::{
    Counter, Expr, ExprKind, Interval, Op, Outcome, Primitive, Role, Sharing, Space, Statement,
    StatementKind, Ty, walk,
};
use crate::tuning::{LARGEST_RESULT_IN_RADIX, WARP};

/// A team, in the code of a function.
pub(super) struct Threads {
    pub team: Team,
    /// Where its threads exchange values, if there are several.
    pub room: Option<Expr>,
    pub has_shuffles: bool,
}

impl Threads {
    /// How many exchange values directly: a warp, or without shuffles all.
    fn near(&self) -> usize {
        self.team.threads.min(if self.has_shuffles { WARP } else { usize::MAX })
    }

    fn sync(&self, code: &mut Builder) {
        code.perform(Primitive::Sync.of([self.team.threads.of(U32)], Ty::Unit));
    }

    /// A value, as this thread has it.
    fn fetch(&self, code: &mut Builder, value: Expr, from: Expr) -> Expr {
        let (other, room) = (code.bind_mut("other", value), self.room.clone().expect("a team has room"));
        code.perform(Primitive::Exchange.of([room, other.clone(), from], Ty::Unit));
        other
    }

    /// A value, as the near thread has it whose number differs by these bits.
    fn across(&self, code: &mut Builder, value: Expr, distance: usize) -> Expr {
        if !self.has_shuffles {
            return self.fetch(code, value, thread() ^ distance);
        }
        let other = code.bind_mut("other", value);
        code.perform(Primitive::Shuffle.of([other.clone(), distance.of(U32), self.near().of(U32)], Ty::Unit));
        other
    }

    /// Gives each of `count` neighbouring threads their values merged in pairs. The merge commutes.
    fn among(&self, code: &mut Builder, value: Expr, count: usize, merge: Merge<'_>) -> Expr {
        (0..count.ilog2()).fold(value, |value, level| {
            let other = self.across(code, value.clone(), 1 << level);
            code.bind("node", merge(value, other))
        })
    }

    /// Merges the values that each run of near threads has.
    fn of_all(&self, code: &mut Builder, value: Expr, merge: Merge<'_>) -> Expr {
        let runs = self.team.threads / self.near();
        if runs == 1 {
            return value;
        }
        let value = self.fetch(code, value, thread() % runs * self.near());
        self.among(code, value, runs, merge)
    }

    /// Merges terms in the order of their numbers, and of their threads before that. At each level two threads trade half
    /// of their nodes, so that a term takes about one shuffle, and not one for each level.
    fn interleaved(&self, code: &mut Builder, mut nodes: Vec<Expr>, merge: Merge<'_>) -> Expr {
        let traded = nodes.len().min(self.near());
        for distance in (0..self.near().ilog2()).map(|level| 1usize << level) {
            let is_upper = (thread() & distance).is_not(0);
            nodes = Vec::from_iter(nodes.chunks(2).map(|pair| {
                let [kept, given] = match pair {
                    [even, odd] => {
                        [[odd, even], [even, odd]].map(|[a, b]| is_upper.clone().select(a.clone(), b))
                    }
                    _ => [pair[0].clone(), pair[0].clone()],
                };
                let other = self.across(code, given, distance);
                code.bind("node", merge(kept, other))
            }));
        }
        // The lowest bits of a thread's number now tell which of the terms' numbers it has.
        in_pairs(&Vec::from_iter(nodes.into_iter().map(|node| self.among(code, node, traded, merge))), merge)
    }
}

type Merge<'a> = &'a dyn Fn(Expr, Expr) -> Expr;

fn in_pairs(nodes: &[Expr], merge: Merge<'_>) -> Expr {
    match nodes.split_at(nodes.len() / 2) {
        ([], [node]) => node.clone(),
        (left, right) => merge(in_pairs(left, merge), in_pairs(right, merge)),
    }
}

/// A loop as it was traced.
pub(super) struct Loop {
    pub id: u32,
    pub counter: Counter,
    pub body: Vec<Statement>,
    pub sharing: Sharing,
    /// Whether a pass is too long to be copied.
    pub is_costly: bool,
}

/// The same, while a team runs it.
struct Shared<'a> {
    counter: &'a Counter,
    /// A pass, and the value that it then has.
    body: &'a [Statement],
    value: &'a Expr,
    team: Team,
    /// The place in a chunk of a thread's first pass, and the distance to its next.
    own: Expr,
    stride: usize,
    /// The lowest pass that has failed in this thread, if any can and there are other threads.
    lowest: Option<Expr>,
}

impl Loop {
    /// If an item `revisits` the rows that it fills, its threads wait for one another around that.
    pub fn write(self, module: &Module, code: &mut Builder, threads: &Threads, revisits: bool) {
        let Self { id, counter, body, sharing: Sharing { outcome, is_independent }, is_costly } = self;
        let (Team { threads: count, each }, is_ordered) = (threads.team, outcome == Outcome::MergesInPairs);
        if count == 1 && !is_ordered {
            return code.push(StatementKind::Loop { id, counter: Some(counter), body });
        }
        let Some((Statement { kind: StatementKind::Store { place, value }, .. }, body)) = body.split_last()
        else {
            unreachable!("a pass ends in a store")
        };
        let is_wide = place.ty.layout(&module.program.aggregates).0 > LARGEST_RESULT_IN_RADIX;
        let each = if is_independent && !is_costly && !is_wide { each } else { 1 };
        // Without shuffles a thread has neighbouring terms, so that it exchanges only their node.
        let (near, is_blocked) = (threads.near(), is_ordered && !threads.has_shuffles);
        let own =
            thread() % count / near * (near * each) + thread() % near * if is_blocked { each } else { 1 };
        let can_fail =
            walk::statements(body).any(|it| matches!(it, StatementKind::Check(_) | StatementKind::Propagate));
        let number = if counter.end.range.within(Interval::of(U32)) { U32 } else { U64 };
        let none = (Interval::of(number).high as usize).of(number);
        let shared = Shared {
            counter: &counter,
            body,
            value: if outcome == Outcome::Fills { value } else { value.kind.parts()[1] },
            team: Team { threads: count, each },
            own: code.bind("own", own),
            stride: if is_blocked { 1 } else { near },
            lowest: (can_fail && count > 1).then(|| code.bind_mut("lowest", none.clone())),
        };
        match &value.kind {
            _ if outcome == Outcome::Fills => {
                revisits.then(|| threads.sync(code));
                shared.fill(code, place.kind.parts()[0]);
                revisits.then(|| threads.sync(code));
            }
            &ExprKind::Call(id, _) => {
                let merge = |left, right| Callee { id, output: place.ty }.call([left, right]);
                if is_ordered {
                    shared.merge_in_pairs(code, threads, place, &merge)
                } else {
                    shared.merge(code, threads, place, &merge)
                }
            }
            _ => unreachable!("a term is merged by a call"),
        }
        if let Some(own) = &shared.lowest {
            let least = |one: Expr, other| one.least(other);
            let near = threads.among(code, own.clone(), near, &least);
            let lowest = threads.of_all(code, near, &least);
            code.when(lowest.is_not(none), |code| {
                code.first_pass(shared.from(lowest.cast(U64)), body, false, |_| {})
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

    /// Runs one pass and, unless that fails, stores its value.
    fn pass(&self, code: &mut Builder, pass: Expr, to: &Expr) {
        let pass = code.bind("pass", pass);
        let passed = self.lowest.as_ref().map(|_| code.zeroed("passed", BOOL));
        code.first_pass(self.from(pass.clone()), self.body, passed.is_some(), |code| {
            code.store(to, self.value);
            passed.iter().for_each(|passed| code.store(passed, Expr::flag(true)));
        });
        if let Some((lowest, passed)) = self.lowest.as_ref().zip(passed) {
            code.when(passed.is(0), |code| code.store(lowest, lowest.least(pass.cast(lowest.ty))));
        }
    }

    /// Gives `chunk` the first pass of each, and how many are left from there.
    fn chunks(&self, code: &mut Builder, chunk: impl FnOnce(&mut Builder, &Expr, &Expr)) {
        let Counter { start, end, .. } = self.counter;
        let left = code.bind_mut("left", Expr::op(Op::CountUntil, vec![start.clone(), end.clone()], U64));
        let first = code.bind_mut("first", start.clone());
        code.repeat_while(left.is_not(0), |code| {
            chunk(code, &first, &left);
            code.store(&first, &first + self.team.chunk());
            code.store(&left, &left - left.least(self.team.chunk()));
        });
    }

    fn registers(&self, code: &mut Builder, name: &'static str, len: usize) -> Expr {
        let array = code.variable(name, self.value.ty, Role::Array { space: Space::Private, len }, true);
        code.reserve(&array);
        array
    }

    /// Gives `body` the number and the pass of each of the thread's, in a whole chunk.
    fn each(&self, code: &mut Builder, first: &Expr, body: impl FnOnce(&mut Builder, &Expr, Expr)) {
        code.count("k", self.team.each, true, |code, k| {
            body(code, k, first + self.own.cast(U64) + (k * self.stride).cast(U64))
        });
    }

    fn fill(&self, code: &mut Builder, row: &Expr) {
        self.chunks(code, |code, first, left| {
            // All loads come before any store, even if they are from the same row.
            let whole = |code: &mut Builder| {
                let values = self.registers(code, "values", self.team.each);
                self.each(code, first, |code, k, pass| self.pass(code, pass, &values.at(k)));
                self.each(code, first, |code, k, pass| {
                    let has_passed = self
                        .lowest
                        .as_ref()
                        .map_or(Expr::flag(true), |lowest| pass.cast(lowest.ty).below(lowest));
                    code.when(has_passed, |code| code.store(&row.at(pass), values.at(k)));
                });
            };
            code.branch(left.at_least(self.team.chunk()), whole, |code| {
                self.each(code, first, |code, k, pass| {
                    let is_there = (&self.own + k * self.stride).below(left.cast(U32));
                    code.when(is_there, |code| self.pass(code, pass.clone(), &row.at(pass)));
                });
            });
        });
    }

    /// The thread's terms in a chunk. Beyond the end it runs the last pass again, so that no load waits for a branch.
    fn terms(&self, code: &mut Builder, first: &Expr, left: &Expr, neutral: &Expr) -> Vec<Expr> {
        let terms = self.registers(code, "terms", self.team.each);
        let whole = |code: &mut Builder| {
            self.each(code, first, |code, k, pass| {
                code.store(&terms.at(k), neutral);
                self.pass(code, pass, &terms.at(k));
            });
        };
        let cut = |code: &mut Builder| {
            code.count("k", self.team.each, true, |code, k| {
                let (at, term) =
                    (code.bind("at", &self.own + k * self.stride), code.bind_mut("term", neutral.clone()));
                self.pass(code, first + at.least(left.cast(U32) - 1).cast(U64), &term);
                code.store(&terms.at(k), at.below(left.cast(U32)).select(term, neutral));
            });
        };
        if self.team.chunk() == 1 {
            whole(code)
        } else {
            code.branch(left.at_least(self.team.chunk()), whole, cut)
        }
        (0..self.team.each).map(|k| terms.at(k)).collect()
    }

    fn merge(&self, code: &mut Builder, threads: &Threads, total: &Expr, merge: Merge<'_>) {
        let neutral = code.bind("neutral", total.clone());
        self.chunks(code, |code, first, left| {
            let terms = self.terms(code, first, left, &neutral);
            code.store(total, merge(total.clone(), in_pairs(&terms, merge)));
        });
        let near = threads.among(code, total.clone(), threads.near(), merge);
        let all = threads.of_all(code, near, merge);
        code.store(total, all);
    }

    fn merge_in_pairs(&self, code: &mut Builder, threads: &Threads, total: &Expr, merge: Merge<'_>) {
        const DEEPEST: usize = usize::BITS as usize;
        // The nodes of the chunks so far, one for each bit of their number.
        let (neutral, nodes) = (code.bind("neutral", total.clone()), self.registers(code, "nodes", DEEPEST));
        let (chunks, depth) = (code.zeroed("chunks", U64), code.zeroed("depth", U32));
        self.chunks(code, |code, first, left| {
            let terms = self.terms(code, first, left, &neutral);
            let near = if self.stride == 1 {
                let own = code.bind("node", in_pairs(&terms, merge));
                threads.among(code, own, threads.near(), merge)
            } else {
                threads.interleaved(code, terms, merge)
            };
            let all = threads.of_all(code, near, merge);
            code.store(total, all);
            let (is_last, bits) = (left.at_most(self.team.chunk()), code.bind_mut("bits", chunks.clone()));
            code.repeat_while(depth.is_not(0).and(is_last.clone().or((&bits % 2).is(1))), |code| {
                code.store(&depth, &depth - 1);
                code.store(&bits, &bits / 2);
                code.store(total, merge(nodes.at(&depth % DEEPEST), total.clone()));
            });
            code.when(left.above(self.team.chunk()), |code| code.store(&nodes.at(&depth % DEEPEST), total));
            code.store(&depth, &depth + 1);
            code.store(&chunks, &chunks + 1);
        });
    }
}
