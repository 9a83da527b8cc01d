//! Writes the version of a function that runs many items at once on the CPU.
//!
//! A compiler vectorises a loop over items only if no loop is inside it. So the code between the
//! function's loops becomes a *pass*: a plain loop over the lanes, around the same scalar code as in
//! `item`. Variables that live from one pass to another are kept in arrays with one element a lane.

mod plan;
mod uses;

use std::collections::BTreeSet;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::Ident;

use self::plan::{Counter, FINISHED, Plan, Step};
use self::uses::{Uses, Waiting};
use crate::names::{called, local, status_of};
use crate::scalar::{Scalar, lane_label, numbered, range};
use crate::signature::{Form, Signature};
use crate::tree::{Body, Expr, VarId};

/// The function from a lane to a parameter's value, or the lanes of a `&mut` parameter.
pub(crate) fn parameter(id: VarId) -> Ident {
    local(&format!("p{id}"))
}

fn array(id: VarId) -> Ident {
    local(&format!("a{id}"))
}

/// A block that returns the lanes' results, unless the function's variables are too large for lanes.
/// A kernel's value parameters are the same for all items; a helper's need not be.
pub(crate) fn lanes(signature: &Signature, body: &Body, is_kernel: bool, lift_calls: bool) -> TokenStream {
    let params = signature.params.len();
    let is_uniform = |&id: &VarId| match body.variables[id].form {
        Form::Value => is_kernel && !body.variables[id].mutable,
        form => form.is_table(),
    };
    let plan = Plan::new(&body.variables, &body.root, (0..params).filter(is_uniform).collect(), lift_calls);
    let writer = Writer::new(&plan, params);
    if writer.kept.iter().any(|&id| plan.variables[id].form.is_view()) {
        return TokenStream::new();
    }
    let (mask, lane, result) = (local("mask"), local("lane"), array(plan.result));
    let (mut declarations, mut fits, mut start) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &writer.kept {
        let (array, parameter, variable) = (array(id), parameter(id), &plan.variables[id]);
        if variable.form == Form::ElementMut {
            start.push(quote!(let #array = #parameter;));
            continue;
        }
        let ty = if id == plan.result { Some(&signature.output) } else { variable.ty.as_ref() };
        let ty = ty.map_or(quote!(_), |ty| quote!(#ty));
        declarations.push(quote!(let mut #array = __lang::Lanes::<#ty>::zeroed();));
        fits.push(quote!(#array.fits()));
        start.extend(
            (id < params)
                .then(|| quote!(for #lane in #mask.lanes() { #array.set(#lane, #parameter(#lane)); })),
        );
    }
    for &id in plan.uniform.range(..params) {
        let (variable, parameter) = (numbered(id), parameter(id));
        start.push(quote!(let #variable = #parameter(0);));
    }
    // All of a kernel's lanes run at first; a helper may be called by only some.
    let mut waiting = Waiting((!is_kernel).then_some(FINISHED).into_iter().collect());
    let steps = writer.steps(&plan.steps, &mut waiting);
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

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan, params: usize) -> Self {
        let mut this = Self { plan, params, kept: BTreeSet::from([plan.result]), indexed: BTreeSet::new() };
        this.survey(&plan.steps);
        // A parameter is read from where it is, unless it changes or lanes make it cheaper to index.
        let is_read_in_place = |id: VarId| {
            let variable = &plan.variables[id];
            id < params && !variable.mutable && (variable.form.is_view() || !this.indexed.contains(&id))
        };
        this.kept.retain(|&id| !plan.uniform.contains(&id) && !is_read_in_place(id));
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

    fn steps(&self, steps: &[Step], waiting: &mut Waiting) -> TokenStream {
        let (cx, mask, result) = (local("cx"), local("mask"), array(self.plan.result));
        let written = steps.chunk_by(|a, b| is_in_pass(a) && is_in_pass(b)).map(|steps| match &steps[0] {
            Step::Loop(counter, body) => {
                let head =
                    counter.as_ref().map_or(quote!(loop), |&Counter { variable, start, end, inclusive }| {
                        let [variable, start, end] = [variable, start, end].map(numbered);
                        let range = range(quote!(#start), quote!(#end), inclusive, Span::call_site());
                        quote!(for #variable in #range)
                    });
                waiting.follow(body);
                let exit = (!waiting.0.is_empty()).then(|| quote!(if !#mask.narrow() { break; }));
                let (body, outer) = (self.steps(body, waiting), local("outer"));
                quote!(let #outer = #mask.focus; #head { #exit #body } #mask.focus = #outer;)
            }
            Step::Call { result, callee: id, generics, args } => {
                let (result, callee, lane) = (array(*result), called(*id), local("lane"));
                let args = args.iter().map(|&id| self.read(id));
                quote!(#result = #callee::lanes #generics(#cx, &#mask, #(|#lane| #args),*);)
            }
            _ => self.pass(steps, waiting),
        });
        quote!(#(#written if #cx.failed() { return #result; })*)
    }

    /// A variable's value in the current lane.
    fn read(&self, id: VarId) -> TokenStream {
        let (lane, variable, array, parameter) = (local("lane"), numbered(id), array(id), parameter(id));
        match (self.plan.uniform.contains(&id), self.kept.contains(&id)) {
            (true, _) => quote!(#variable),
            (_, true) => quote!(#array.get(#lane)),
            _ => quote!(#parameter(#lane)),
        }
    }

    fn pass(&self, steps: &[Step], waiting: &mut Waiting) -> TokenStream {
        let [cx, mask, run, lane, state, failed, blender] =
            ["cx", "mask", "run", "lane", "state", "failed", "blender"].map(local);
        let shared = steps.iter().filter_map(|step| {
            let Step::Share(id, value) = step else { return None };
            let (status, variable, value) = (status_of(*id), numbered(*id), self.scalar().expr(value));
            let ty = self.plan.variables[*id].ty.iter();
            Some(quote!(let #status = #cx.fresh(); let #variable #(: #ty)* = { let #cx = &#status; #value };))
        });
        let pieces = self.write_pieces(steps, waiting);
        let has_mask =
            !waiting.0.is_empty() || pieces.iter().any(|piece| piece.is_masked || piece.wake.is_some());
        // Copying in and out unconditionally turns masked loads and stores into blends.
        let uses = Uses::of(self::pieces(steps).flatten());
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &id in uses.mentioned.difference(&self.plan.uniform) {
            let (variable, array, stored) = (numbered(id), array(id), self.read(id));
            let (is_kept, is_changed) = (self.kept.contains(&id), uses.changed.contains(&id));
            if is_kept && self.indexed.contains(&id) {
                before.push(quote!(let mut #variable = #array.slot(#lane);));
                continue;
            }
            before.extend((is_kept || id < self.params).then(|| quote!(let mut #variable = #stored;)));
            after.extend(
                (is_kept && is_changed).then(|| quote!(#array.set(#lane, #blender.blended(#variable));)),
            );
        }
        after.extend(has_mask.then(|| quote!(#mask[#lane] = #blender.blended(#state);)));
        let pieces = pieces.into_iter().map(|Piece { is_masked, statements, wake }| {
            let (guard, label, wake) =
                (is_masked.then(|| quote!(if #state == 0)), lane_label(), wake.into_iter());
            quote!(#guard { #label: { #(#statements;)* } } #(if #state == #wake { #state = 0; })*)
        });
        quote! {
            #(#shared)*
            let (mut #failed, #blender) = (false, #mask.blender());
            for #run in #mask.runs() {
                for #lane in #run {
                    let #cx = &#cx.fresh();
                    let mut #state = #mask[#lane];
                    #(#before)*
                    #(#pieces)*
                    #(#after)*
                    #failed |= #cx.failed();
                }
            }
            #cx.give_up_if(#failed);
        }
    }

    fn write_pieces(&self, steps: &[Step], waiting: &mut Waiting) -> Vec<Piece> {
        let mut wakes =
            steps.iter().filter_map(|step| if let Step::Wake(point) = step { Some(*point) } else { None });
        let written = pieces(steps).map(|piece| {
            let is_masked = !waiting.0.is_empty();
            piece.iter().for_each(|statement| waiting.run(statement));
            let statements = piece.iter().map(|statement| self.scalar().expr(statement)).collect();
            Piece { is_masked, statements, wake: wakes.next().filter(|point| waiting.0.remove(point)) }
        });
        written.filter(|piece| !piece.statements.is_empty() || piece.wake.is_some()).collect()
    }
}

/// Statements that a lane runs unless it waits, and the point whose lanes are woken after them.
struct Piece {
    is_masked: bool,
    statements: Vec<TokenStream>,
    wake: Option<u32>,
}
