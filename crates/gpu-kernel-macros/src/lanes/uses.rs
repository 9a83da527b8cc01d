//! Finds what the statements of a pass do with variables.

use std::collections::BTreeSet;

use crate::tree::{Expr, Kind, VarId};

#[derive(Default)]
pub(super) struct Uses {
    pub(super) mentioned: BTreeSet<VarId>,
    pub(super) declared: BTreeSet<VarId>,
    pub(super) changed: BTreeSet<VarId>,
    /// The arrays with an index that is not known at compile time.
    pub(super) indexed: BTreeSet<VarId>,
}

impl Uses {
    pub(super) fn of<'e>(statements: impl IntoIterator<Item = &'e Expr>) -> Self {
        let (mut uses, mut unrolled) = (Self::default(), BTreeSet::new());
        for statement in statements {
            statement.walk(&mut |it| match &it.kind {
                Kind::Var(id) => uses.mentioned.extend([id]),
                Kind::Let(id, _) => uses.declared.extend([id]),
                Kind::Closure(params, _) => uses.declared.extend(params),
                Kind::For(it) => {
                    uses.declared.insert(it.counter);
                    unrolled.extend(it.unrolled.map(|_| it.counter));
                }
                Kind::Assign { place, .. } | Kind::Lend(place) => uses.changed.extend(place.root()),
                Kind::Index(array, index) => {
                    let varies = index.any(&|it| match it.kind {
                        Kind::Var(id) => !unrolled.contains(&id),
                        ref kind => matches!(kind, Kind::Shared(..)),
                    });
                    uses.indexed.extend(array.variable().filter(|_| varies));
                }
                _ => {}
            });
        }
        uses.mentioned.extend(&uses.declared);
        uses.changed.extend(&uses.declared);
        uses
    }
}
