//! Checks how slices are made, and follows what is known of their lengths, which change when they are stored to.

use super::expression::{Fact, USIZE};
use super::{Validator, Verdict, require};
use crate::access::Access;
use crate::lang::ir::{Expr, ExprKind, Op, Role, Shape, Space, Ty};

impl Validator<'_> {
    /// `Op::Slice`. Its bounds are taken on trust.
    pub(super) fn slice(&self, args: &[Expr], ty: Ty) -> Verdict {
        let [base, start, len] = args else { return Err("a slice takes three operands".into()) };
        self.value(start, USIZE)?;
        self.value(len, USIZE)?;
        let element = match self.function.role(base) {
            Role::View { access: Access::Whole | Access::Row, .. }
            | Role::Pointer { space: Space::Global, .. } => self.view(base).map(|_| base.ty)?,
            // An array of no bytes is nowhere.
            _ if base.kind == ExprKind::Nothing => ty.sliced(&self.program.aggregates).unwrap_or(Ty::Unit),
            _ => match self.shape(base)? {
                Shape::Slice(element) => *element,
                Shape::Array(element, _) => {
                    let holder = self.program.holder(base);
                    let is_stored = self.program.is_slice(holder) || self.function.storage(holder).is_some();
                    require!(is_stored, "an array that is not stored is sliced");
                    *element
                }
                _ => return Err("a struct is sliced".into()),
            },
        };
        require!(ty.sliced(&self.program.aggregates) == Some(element), "{ty:?} is no slice of {element:?}");
        Ok(())
    }

    /// The slice that `len` takes the length of.
    fn measured<'e>(&self, len: &'e Expr) -> Option<&'e Expr> {
        let ExprKind::Op(Op::Len, args) = &len.kind else { return None };
        args.first().filter(|it| self.program.is_slice(it))
    }

    /// What holds of a number that is below `len`.
    pub(super) fn below(&self, len: &Expr) -> Vec<Fact> {
        let direct =
            self.measured(len).map_or_else(|| Fact::below(len), |it| Some(Fact::InSlice(it.clone())));
        let saved = self.facts_of(len).filter_map(|fact| match fact {
            Fact::LengthOf(slice) => Some(Fact::InSlice(slice.clone())),
            _ => None,
        });
        saved.chain(direct).collect()
    }

    /// Lets a new variable stand for its value in what is known of slices.
    pub(super) fn learn_copy(&mut self, variable: usize, value: &Expr) {
        let copy = ExprKind::Variable(variable);
        let mut learnt =
            Vec::from_iter(self.measured(value).map(|it| (copy.clone(), Fact::LengthOf(it.clone()))));
        for (subject, fact) in self.facts.iter().flatten() {
            let mut renamed = fact.clone();
            let (Fact::InSlice(slice) | Fact::LengthOf(slice)) = &mut renamed else { continue };
            slice.change(&mut |part| {
                if part.kind == value.kind && part.kind != ExprKind::Integer {
                    part.kind = copy.clone();
                }
            });
            if renamed != *fact {
                learnt.push((subject.clone(), renamed));
            }
        }
        self.facts.extend(learnt.into_iter().map(Some));
    }
}
