//! Iterators whose item number `k` can be computed from `k`. Their adapters are arithmetic, done before the loop.

use super::Lowering;
use crate::tree::{Expr, Kind, Reference};

#[derive(Clone)]
pub(super) struct Sequence {
    pub(super) count: Expr,
    /// The last item's number, for an inclusive range: the count of a whole 64-bit type saturates.
    pub(super) last: Option<Expr>,
    pub(super) item: Item,
}

#[derive(Clone)]
pub(super) enum Item {
    Number(Progression),
    /// The element at that number, and how it is referred to.
    Element(Expr, Progression, Reference),
    /// The slice that starts there, and its length.
    Slice(Expr, Progression, Expr),
    Pair(Box<[Item; 2]>),
}

/// The numbers `first ± k * stride`. By default they are `k` itself.
#[derive(Clone, Default)]
pub(super) struct Progression {
    pub(super) first: Option<Expr>,
    pub(super) stride: Option<Expr>,
    pub(super) descending: bool,
}

impl Progression {
    fn at(&self, number: Expr) -> Expr {
        let span = number.span;
        let distance =
            self.stride.iter().fold(number, |it, stride| Expr::op("mul", [it, stride.clone()], span));
        let step = if self.descending { "sub" } else { "add" };
        self.first
            .iter()
            .fold(distance, |it, first| Expr::op(step, [first.clone(), Expr::op("cast", [it], span)], span))
    }
}

impl Item {
    pub(super) fn at(&self, number: &Expr) -> Expr {
        let span = number.span;
        match self {
            Self::Number(numbers) => numbers.at(number.clone()),
            Self::Element(array, numbers, reference) => {
                let index = Expr::op("within", [numbers.at(number.clone())], span);
                Kind::Index(array.clone().into(), index.into()).at(span).with(*reference)
            }
            Self::Slice(array, numbers, len) => {
                let start = numbers.at(number.clone());
                Expr::op(
                    "slice",
                    [array.clone(), start.clone(), Expr::op("add", [start, len.clone()], span)],
                    span,
                )
            }
            Self::Pair(both) => Expr::pair(both[0].at(number), both[1].at(number)),
        }
    }

    fn progressions(&mut self) -> Vec<&mut Progression> {
        match self {
            Self::Number(it) | Self::Element(_, it, _) | Self::Slice(_, it, _) => vec![it],
            Self::Pair(both) => both.iter_mut().flat_map(Self::progressions).collect(),
        }
    }
}

/// Each of these is given the values of its arguments in variables.
impl Lowering<'_> {
    fn compute(&mut self, name: &'static str, args: [&Expr; 2], before: &mut Vec<Expr>) -> Expr {
        self.temporary(Expr::op(name, args.map(Expr::clone), args[0].span), before)
    }

    fn start_at(&mut self, it: &mut Sequence, number: &Expr, before: &mut Vec<Expr>) {
        for numbers in it.item.progressions() {
            numbers.first = Some(self.temporary(numbers.at(number.clone()), before));
        }
    }

    pub(super) fn counting(
        &mut self,
        start: Expr,
        end: Expr,
        inclusive: bool,
        before: &mut Vec<Expr>,
    ) -> Sequence {
        let (first, end) = (self.temporary(start, before), self.temporary(end, before));
        let until = self.compute("count_until", [&first, &end], before);
        let (count, last) = if inclusive {
            (self.compute("count_through", [&first, &end], before), Some(until))
        } else {
            (until, None)
        };
        Sequence {
            count,
            last,
            item: Item::Number(Progression { first: Some(first), ..Progression::default() }),
        }
    }

    pub(super) fn reverse(&mut self, it: &mut Sequence, before: &mut Vec<Expr>) {
        let counted = || Expr::op("sub", [it.count.clone(), Expr::size(1, it.count.span)], it.count.span);
        self.start_at(it, &it.last.clone().unwrap_or_else(counted), before);
        it.item.progressions().into_iter().for_each(|numbers| numbers.descending ^= true);
    }

    pub(super) fn step_by(&mut self, it: &mut Sequence, step: &Expr, before: &mut Vec<Expr>) {
        it.last = it.last.take().map(|last| self.compute("div", [&last, step], before));
        it.count = match &it.last {
            // The old count is the lesser only if the range is empty.
            Some(last) => {
                let through = Expr::op("saturating_add", [last.clone(), Expr::size(1, step.span)], step.span);
                self.compute("min", [&it.count, &through], before)
            }
            None => self.compute("div_ceil", [&it.count, step], before),
        };
        for numbers in it.item.progressions() {
            numbers.stride = Some(
                numbers.stride.iter().fold(step.clone(), |a, b| Expr::op("mul", [a, b.clone()], step.span)),
            );
        }
    }

    pub(super) fn skip(&mut self, it: &mut Sequence, count: &Expr, before: &mut Vec<Expr>) {
        self.start_at(it, count, before);
        it.count = self.compute("saturating_sub", [&it.count, count], before);
        it.last = it.last.take().map(|last| self.compute("saturating_sub", [&last, count], before));
    }

    pub(super) fn take(&mut self, it: &mut Sequence, count: &Expr, before: &mut Vec<Expr>) {
        (it.count, it.last) = (self.compute("min", [&it.count, count], before), None);
    }
}
