//! Writes the version of a function that runs many items at once on the CPU.
//!
//! A compiler vectorises a loop over items only if no loop is inside it. So the code between the
//! function's loops becomes a *pass*: a plain loop over the lanes, around the same scalar code as in
//! `item`. Variables that live from one pass to another are kept in arrays with one element a lane.

mod plan;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Ident;

use self::plan::{Counter, Plan, Step};
use crate::function::{callee, local};
use crate::scalar::{Scalar, lane_label, numbered, range};
use crate::signature::{Access, Signature};
use crate::tree::{Body, Expr, Kind, VarId};

/// The function from a lane to a parameter's value, or the lanes of a `&mut` parameter.
pub(crate) fn parameter(id: VarId) -> Ident {
    local(&format!("p{id}"))
}

/// Whether computing a shared value failed.
pub(crate) fn status_of(id: VarId) -> Ident {
    local(&format!("s{id}"))
}

fn array(id: VarId) -> Ident {
    local(&format!("a{id}"))
}

/// A block that returns the lanes' results, unless the function's variables are too large for lanes.
/// A kernel's value parameters are the same for all items; a helper's need not be.
pub(crate) fn lanes(signature: &Signature, body: &Body, is_kernel: bool, lift_calls: bool) -> TokenStream {
    let params = signature.params.len();
    let is_uniform = |&id: &VarId| match body.variables[id].access {
        Access::Value => is_kernel && !body.variables[id].mutable,
        access => access == Access::Table,
    };
    let plan = Plan::new(&body.variables, &body.root, (0..params).filter(is_uniform).collect(), lift_calls);
    let writer = Writer::new(&plan, params);
    if writer.kept.iter().any(|&id| plan.variables[id].access.is_view()) {
        return TokenStream::new();
    }
    let (mask, lane, result) = (local("mask"), local("lane"), array(plan.result));
    let (mut declarations, mut fits, mut start) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &writer.kept {
        let (array, parameter, variable) = (array(id), parameter(id), &plan.variables[id]);
        if variable.access == Access::ElementMut {
            start.push(quote!(let #array = #parameter;));
            continue;
        }
        let ty = if id == plan.result { Some(&signature.output) } else { variable.ty.as_ref() };
        let ty = ty.map_or(quote!(_), |ty| quote!(#ty));
        declarations.push(quote!(let mut #array = __lang::Lanes::<#ty>::zeroed();));
        fits.push(quote!(#array.fits()));
        start.extend(
            (id < params).then(|| quote!(for #lane in #mask.lanes() { #array[#lane] = #parameter(#lane); })),
        );
    }
    for &id in plan.uniform.range(..params) {
        let (variable, parameter) = (numbered(id), parameter(id));
        start.push(quote!(let #variable = #parameter(0);));
    }
    let steps = writer.steps(&plan.steps);
    quote!({
        #(#declarations)*
        if #(#fits)&&* {
            let mut #mask = #mask.enter();
            #(#start)*
            #steps
            return #result;
        }
    })
}

struct Writer<'a> {
    plan: &'a Plan,
    params: usize,
    /// The variables that have an array.
    kept: BTreeSet<VarId>,
    /// The variables that are indexed at run time, which are used in place and not copied.
    indexed: BTreeSet<VarId>,
}

fn is_in_pass(step: &Step) -> bool {
    matches!(step, Step::Run(_) | Step::Wake(_) | Step::Share(..))
}

/// The runs of statements that no lane can join midway: each is one Rust block.
fn pieces(steps: &[Step]) -> impl Iterator<Item = Vec<&Expr>> {
    let runs = steps.split(|step| !matches!(step, Step::Run(_) | Step::Share(..)));
    runs.map(|run| {
        run.iter().filter_map(|step| if let Step::Run(expr) = step { Some(expr) } else { None }).collect()
    })
}

/// The variables that some statements mention, declare and change.
#[derive(Default)]
struct Uses {
    mentioned: BTreeSet<VarId>,
    declared: BTreeSet<VarId>,
    changed: BTreeSet<VarId>,
    indexed: BTreeSet<VarId>,
}

impl Uses {
    fn of<'e>(statements: impl IntoIterator<Item = &'e Expr>) -> Self {
        let mut uses = Self::default();
        for statement in statements {
            statement.walk(&mut |it| match &it.kind {
                Kind::Var(id) => uses.mentioned.extend([id]),
                Kind::Let(id, _) => uses.declared.extend([id]),
                Kind::For(it) => uses.declared.extend([it.counter]),
                Kind::Assign { place, .. } | Kind::Lend(place) => uses.changed.extend(place.root()),
                Kind::Index(base, index) if index.integer().is_none() => uses.indexed.extend(base.root()),
                _ => {}
            });
        }
        uses.mentioned.extend(&uses.declared);
        uses.changed.extend(&uses.declared);
        uses
    }
}

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan, params: usize) -> Self {
        let mut this = Self { plan, params, kept: BTreeSet::from([plan.result]), indexed: BTreeSet::new() };
        this.survey(&plan.steps);
        this.kept.retain(|&id| !plan.uniform.contains(&id) && (id >= params || plan.variables[id].mutable));
        this
    }

    fn survey(&mut self, steps: &[Step]) {
        for piece in pieces(steps) {
            let uses = Uses::of(piece);
            self.kept.extend(uses.mentioned.difference(&uses.declared));
            self.indexed.extend(uses.indexed);
        }
        for step in steps {
            match step {
                Step::Loop(_, body) => self.survey(body),
                Step::Call { result, args, .. } => self.kept.extend(args.iter().chain([result])),
                _ => {}
            }
        }
    }

    fn scalar(&self) -> Scalar<'a> {
        Scalar::lane(&self.plan.variables, &self.kept & &self.indexed, self.kept.clone())
    }

    fn steps(&self, steps: &[Step]) -> TokenStream {
        let (cx, mask, result) = (local("cx"), local("mask"), array(self.plan.result));
        let written = steps.chunk_by(|a, b| is_in_pass(a) && is_in_pass(b)).map(|steps| match &steps[0] {
            Step::Loop(counter, body) => {
                let head =
                    counter.as_ref().map_or(quote!(loop), |&Counter { variable, start, end, inclusive }| {
                        let [variable, start, end] = [variable, start, end].map(numbered);
                        let range = range(quote!(#start), quote!(#end), inclusive, Span::call_site());
                        quote!(for #variable in #range)
                    });
                let body = self.steps(body);
                quote!(#head { #body if !#mask.any() { break; } })
            }
            Step::Call { result, callee: id, generics, args } => {
                let (result, callee, lane) = (array(*result), callee(*id), local("lane"));
                let args = args.iter().map(|&id| self.read(id));
                quote!(#result = #callee::lanes #generics(#cx, &#mask, #(|#lane| #args),*);)
            }
            _ => self.pass(steps),
        });
        quote!(#(#written if #cx.failed() { return #result; })*)
    }

    /// A variable's value in the current lane.
    fn read(&self, id: VarId) -> TokenStream {
        let (lane, variable, array, parameter) = (local("lane"), numbered(id), array(id), parameter(id));
        match (self.plan.uniform.contains(&id), self.kept.contains(&id)) {
            (true, _) => quote!(#variable),
            (_, true) => quote!(#array[#lane]),
            _ => quote!(#parameter(#lane)),
        }
    }

    fn pass(&self, steps: &[Step]) -> TokenStream {
        let [cx, mask, lane, state, failed] = ["cx", "mask", "lane", "state", "failed"].map(local);
        let shared = steps.iter().filter_map(|step| {
            let Step::Share(id, value) = step else { return None };
            let (status, variable, value) = (status_of(*id), numbered(*id), self.scalar().expr(value));
            let ty = self.plan.variables[*id].ty.iter();
            Some(quote!(let #status = #cx.fresh(); let #variable #(: #ty)* = { let #cx = &#status; #value };))
        });
        // Copying in and out unconditionally turns masked loads and stores into blends.
        let uses = Uses::of(pieces(steps).flatten());
        let (mut before, mut after) = (BTreeMap::new(), Vec::new());
        for &id in uses.mentioned.difference(&self.plan.uniform) {
            let (variable, stored) = (numbered(id), self.read(id));
            if self.kept.contains(&id) && self.indexed.contains(&id) {
                before.insert(id, quote!(let #variable = &mut #stored;));
            } else if self.kept.contains(&id) || id < self.params {
                before.insert(id, quote!(let mut #variable = #stored;));
                after.extend(uses.changed.contains(&id).then(|| quote!(#stored = #variable;)));
            }
        }
        let (before, label) = (before.into_values(), lane_label());
        let mut wakes =
            steps.iter().filter_map(|step| if let Step::Wake(point) = step { Some(point) } else { None });
        let pieces = pieces(steps).map(|piece| {
            let statements = piece.iter().map(|statement| self.scalar().expr(statement));
            let run = (!piece.is_empty()).then(|| quote!(if #state == 0 { #label: { #(#statements;)* } }));
            let wake = wakes.next().map(|point| quote!(if #state == #point { #state = 0; }));
            quote!(#run #wake)
        });
        quote! {
            #(#shared)*
            let mut #failed = false;
            for #lane in #mask.lanes() {
                let #cx = &#cx.fresh();
                let mut #state = #mask[#lane];
                #(#before)*
                #(#pieces)*
                #(#after)*
                #mask[#lane] = #state;
                #failed |= #cx.failed();
            }
            #cx.give_up_if(#failed);
        }
    }
}
