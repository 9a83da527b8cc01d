//! A call that is passed for `x: &T`: a link of a chain, whose values are computed on the spot.
//!
//! The outer call takes over the link's arguments, so that a chain is one list of operands. On the CPU a link's values
//! are a short array, which the next link reads as it would any other. On a device they are variables.

use super::kind::{Argument, Declared, Kind, Launch};
use crate::abi::HostArg;
use crate::access::Access;
use crate::args::{Args, Code, HostView, Link, Operand, Param};
use crate::entry::{Arguments, Entry};
use crate::error::Error;

impl<'a> Args<'a> {
    /// Passes the call of `code` that has the arguments `call`.
    pub(crate) fn link(&mut self, code: &'static Code, call: &'a Args<'_>) {
        if let (None, Some(problem)) = (&self.problem, &call.problem) {
            self.problem = Some(format!("in `{}`, {problem}", code.name));
        }
        let lender = std::ptr::from_ref(call).addr();
        let last = Link { code, params: call.params.clone(), over: call.over, lender };
        let mut places = Vec::with_capacity(call.links.len() + 1);
        for link in call.links.iter().chain([&last]) {
            places.push(self.links.iter().position(|known| known.lender == link.lender).unwrap_or_else(
                || {
                    let params = link.params.iter().map(|&param| match param {
                        Param::Value { .. } => self.value_of(call.bytes(param).unwrap_or_default()),
                        Param::Array(at) => Param::Array(self.adopt(call, at, link.code)),
                        Param::Index => Param::Index,
                        Param::Link(earlier) => Param::Link(places[earlier]),
                    });
                    let params = params.collect();
                    self.links.push(Link { params, ..*link });
                    self.links.len() - 1
                },
            ));
        }
        self.params.push(Param::Link(places[call.links.len()]));
    }

    /// Makes the call of `code` that these arguments are for the last inner link, and passes it to the next.
    pub(crate) fn then(&mut self, code: &'static Code) {
        self.links.push(Link { code, params: std::mem::take(&mut self.params), over: None, lender: 0 });
        self.params.push(Param::Link(self.links.len() - 1));
    }

    fn adopt(&mut self, call: &Args<'_>, at: usize, link: &'static Code) -> usize {
        let operand = &call.operands[at];
        let companion = operand.companion.map(|at| self.adopt(call, at, link));
        let outside = call.outside(operand).map(|bytes| self.keep(bytes));
        self.operand(Operand { link: Some(link), companion, outside, ..operand.clone() })
    }

    /// Makes one operand of each array that several links of a chain read alike, so that it is moved only once.
    #[inline]
    pub(crate) fn share_operands(&mut self) {
        if !self.links.is_empty() {
            self.merge_operands();
        }
    }

    fn merge_operands(&mut self) {
        let mut places: Vec<usize> = Vec::with_capacity(self.operands.len());
        for mut operand in std::mem::take(&mut self.operands) {
            operand.companion = operand.companion.map(|at| places[at]);
            let is_same =
                |known: &Operand| known.is_same_as(&operand) && self.outside(known) == self.outside(&operand);
            let known = self.operands.iter().position(is_same);
            let reach = operand.reach;
            let place = known.unwrap_or_else(|| self.operand(operand));
            self.operands[place].reach = self.operands[place].reach.union(reach);
            places.push(place);
        }
        for param in self.links.iter_mut().flat_map(|link| &mut link.params).chain(&mut self.params) {
            if let Param::Array(at) = param {
                *at = places[*at];
            }
        }
    }
}

pub(super) struct LinkKind;

impl Kind for LinkKind {
    /// Whoever runs the chain points this at each block of values.
    fn on_host(&self, _: Argument<'_>, _: &[HostView], _: &mut HostArg) {}

    fn pass<'t>(&self, _: Argument<'t>, _: &mut Launch<'t, '_>) -> Result<(), Error> {
        Ok(())
    }

    fn declare(&self, _: &mut Entry<'_>, param: Declared<'_>) -> Arguments {
        let Access::Link(link) = param.passing.access else { unreachable!("this kind is that of links") };
        Box::new(move |item| vec![item.results[link].clone()])
    }
}
