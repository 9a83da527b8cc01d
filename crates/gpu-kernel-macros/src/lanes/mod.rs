//! Writes the version of a function that runs many items at once on the CPU.
//!
//! A compiler vectorises a loop over items only if no loop is inside it. So the code between the
//! function's loops becomes a *pass*: a plain loop over the lanes, around the same scalar code as in
//! `item`. Variables that live from one pass to another are kept in arrays with one element a lane.

mod cuts;
mod nest;
mod plan;
mod probe;
mod uses;
mod waiting;

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Ident, Lifetime};

pub(crate) use self::cuts::cuts;
use self::nest::nested;
pub(crate) use self::plan::can_lift;
use self::plan::{Counter, End, FINISHED, Loop, Plan, Step};
use self::probe::probe;
use self::uses::Uses;
use self::waiting::{Waiting, packed_by};
use crate::names::{called, finder, local, numbered, parameter, same_of, status_of};
use crate::scalar::{Scalar, inline, lane_label, range, statically, tied};
use crate::signature::{Form, Signature};
use crate::tree::{Body, Callee, Expr, Kind, VarId, Variable};

fn array(id: VarId) -> Ident {
    local(&format!("a{id}"))
}

/// The label of the block around a function's versions in lanes.
pub(crate) fn done_label() -> Lifetime {
    Lifetime::new("'done", Span::mixed_site())
}

/// A block that gives the lanes their results and leaves [`done_label`], unless its variables are too large for lanes.
pub(crate) fn lanes(signature: &Signature, body: &Body, is_kernel: bool, lift_calls: bool) -> TokenStream {
    let params = signature.params.len();
    let plan = Plan::new(&body.variables, &body.root, params, is_kernel, lift_calls);
    let writer = Writer::new(&plan, params, is_kernel);
    if writer.kept.iter().any(|&id| plan.variables[id].form.is_view()) {
        return TokenStream::new();
    }
    let [group, mask, lane, results] = ["group", "mask", "lane", "results"].map(local);
    let (mut declarations, mut fits, mut start) = (Vec::new(), Vec::new(), Vec::new());
    for &id in &writer.kept {
        let (array, parameter, variable) = (array(id), parameter(id), &plan.variables[id]);
        if variable.form == Form::ElementMut {
            let lent = (!is_kernel).then(|| quote!(.lent()));
            start.push(quote!(let mut #array = #parameter #lent;));
            continue;
        }
        let ty = variable.ty.as_ref().map_or(quote!(_), |ty| quote!(#ty));
        declarations.push(match id == plan.result {
            true => quote!(let #array = &mut *#results;),
            false => quote!(let mut #array = #group.lanes::<#ty>();),
        });
        let is_used = if id < params { writer.uses_array(id) } else { quote!(true) };
        fits.push(quote!((!#is_used || #array.fits())));
        let passed = (id < params).then(|| writer.passed(id));
        start.extend(passed.map(
            |passed| quote!(if #is_used { for #lane in #mask.lanes() { #array.keep(#lane, #passed); } }),
        ));
    }
    // A helper runs in lanes only if they all have the same slices.
    let (mut shared, mut patterns) = (Vec::new(), Vec::new());
    for &id in plan.uniform.range(..params) {
        let (variable, parameter, ty) = (numbered(id), parameter(id), &plan.variables[id].ty);
        if is_kernel {
            start.push(quote!(let #variable = #parameter(0);));
        } else {
            shared.push(quote!(#parameter.same()));
            patterns.push(quote!(::core::option::Option::Some(#variable)));
            start.push(quote!(let #variable: #ty = __lang::AsSlice::as_slice(#variable);));
        }
    }
    // All of a kernel's lanes run at first; a helper may be called by only some.
    let mut waiting = Waiting((!is_kernel).then_some(FINISHED).into_iter().collect());
    let (steps, done) = (writer.steps(&plan.steps, None, &mut waiting), done_label());
    quote!({
        #(#declarations)*
        if let (true, #(#patterns,)*) = (#(#fits)&&*, #(#shared,)*) {
            let mut #mask = #mask.enter();
            #(#start)*
            #steps
            break #done;
        }
    })
}

struct Writer<'a> {
    plan: &'a Plan,
    params: usize,
    is_kernel: bool,
    /// The variables that have an array.
    kept: BTreeSet<VarId>,
    /// The variables that are indexed at run time, which are used in place and not copied.
    indexed: BTreeSet<VarId>,
    /// The arguments of helpers that run in lanes.
    passed_on: BTreeSet<VarId>,
    /// The variables that some loop packs.
    packed: BTreeSet<VarId>,
    /// How many `let`s each variable has. Code that the front end has copied has several.
    lets: BTreeMap<VarId, usize>,
}

fn is_in_pass(step: &Step) -> bool {
    matches!(step, Step::Run(_) | Step::Wake(_) | Step::Share(..) | Step::ShareIfSame(..))
}

/// The runs of statements that no lane can join midway: each is one Rust block.
fn pieces(steps: &[Step]) -> impl Iterator<Item = Vec<&Expr>> {
    let runs = steps.split(|step| !matches!(step, Step::Run(_) | Step::Share(..) | Step::ShareIfSame(..)));
    runs.map(|run| {
        run.iter().filter_map(|step| if let Step::Run(expr) = step { Some(expr) } else { None }).collect()
    })
}

impl<'a> Writer<'a> {
    fn new(plan: &'a Plan, params: usize, is_kernel: bool) -> Self {
        let (kept, [indexed, passed_on, packed]) = (BTreeSet::from([plan.result]), Default::default());
        let mut this =
            Self { plan, params, is_kernel, kept, indexed, passed_on, packed, lets: BTreeMap::new() };
        this.survey(&plan.steps);
        // A parameter is read from where it is, unless it changes or moves, or lanes make it cheaper to index or to pass on.
        let is_read_in_place = |id: VarId| {
            let (variable, is_copied) = (&plan.variables[id], is_kernel && this.passed_on.contains(&id));
            id < params
                && !variable.mutable
                && !this.packed.contains(&id)
                && (variable.form.is_view() || !this.indexed.contains(&id) && !is_copied)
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
                Step::Run(statement) => statement.walk(&mut |it| {
                    if let Kind::Let(id, _) = it.kind {
                        *self.lets.entry(id).or_default() += 1;
                    }
                }),
                Step::Loop(it) => {
                    self.packed.extend(packed_by(self.plan, it).into_iter().flatten());
                    self.survey(&it.body);
                }
                Step::Call { result, args, .. } => {
                    self.passed_on.extend(args.iter().map(|arg| arg.0));
                    self.kept.extend(args.iter().map(|arg| arg.0).chain([*result]));
                }
                _ => {}
            }
        }
    }

    /// Whether a parameter is the library's `Arg`. Otherwise it is a function of the lane.
    fn is_arg(&self, id: VarId) -> bool {
        id < self.params && !self.is_kernel && !self.plan.variables[id].form.is_view()
    }

    fn scalar(&self) -> Scalar<'a> {
        let cells = self.kept.iter().copied().chain((0..self.params).filter(|&id| self.is_arg(id)));
        Scalar::lane(&self.plan.variables, cells.collect(), &self.kept & &self.indexed)
    }

    fn steps(&self, steps: &[Step], probe: Option<&[Step]>, waiting: &mut Waiting) -> TokenStream {
        let (cx, done) = (local("cx"), done_label());
        let written = steps.chunk_by(|a, b| is_in_pass(a) && is_in_pass(b)).map(|steps| match &steps[0] {
            Step::Cut => TokenStream::new(),
            Step::Loop(it) => self.repeat(it, waiting),
            Step::Call { result, callee, generics, args } => self.call(*result, callee, generics, args),
            _ => self.pass(steps, probe, waiting),
        });
        quote!(#(#written if #cx.failed() { break #done; })*)
    }

    /// A loop narrows the mask before each pass in which more lanes may wait than before, and ends when all do.
    fn repeat(&self, it @ Loop { counter, body, .. }: &Loop, waiting: &mut Waiting) -> TokenStream {
        let [mask, outer, next, is_first, last] = ["mask", "outer", "next", "is_first", "last"].map(local);
        let mut own = Waiting::default();
        own.follow(body);
        let (mut before, mut head, mut count) = (TokenStream::new(), quote!(loop), TokenStream::new());
        let mut may_leave = quote!(false);
        match counter.as_ref() {
            Some(&Counter { variable, start, end: End::Same(end, inclusive) }) => {
                let [variable, start, end] = [variable, start, end].map(numbered);
                let range = range(quote!(#start), quote!(#end), inclusive, Span::call_site());
                head = quote!(for #variable in #range);
            }
            Some(&Counter { variable, start, end: End::Each(end, point) }) => {
                let [variable, start] = [variable, start].map(numbered);
                before = quote!(let mut #next = #start;);
                count = quote!(let #variable = #next; #next = __lang::nth(#next, 1););
                if let Some(same) = self.same(end) {
                    count.extend(quote!(if #same.is_some_and(|#last| #variable >= #last) { break; }));
                    may_leave = quote!(#same.is_none());
                    own.0.remove(&point);
                }
            }
            None => {}
        }
        waiting.follow(body);
        let may_leave = if own.0.is_empty() { may_leave } else { quote!(true) };
        let [start, narrow, end] = if waiting.0.is_empty() { Default::default() } else { self.narrowing(it) };
        let (probe, prober) = (probe(self.plan, it), local("probe"));
        before.extend(probe.is_some().then(|| quote!(let mut #prober = __lang::Probe::new(&#mask);)));
        let body = self.steps(body, probe.as_deref(), waiting);
        quote! {
            let (#outer, mut #is_first) = (#mask.focus, true);
            #start
            #before
            #head { if ::core::mem::take(&mut #is_first) || #may_leave { #narrow } #count #body }
            #end
            #mask.focus = #outer;
        }
    }

    /// What a loop does about lanes that wait: before it, at the start of a pass, and after it.
    fn narrowing(&self, it: &Loop) -> [TokenStream; 3] {
        let [mask, swaps, pairs, pair] = ["mask", "swaps", "pairs", "pair"].map(local);
        let Some(moved) = packed_by(self.plan, it) else {
            return [quote!(), quote!(if !#mask.narrow() { break; }), quote!()];
        };
        let each = moved.intersection(&self.kept).map(|&id| {
            let (array, is_used) = (array(id), self.uses_array(id));
            quote!(if #is_used { #array.swap(#pair); })
        });
        let follow = quote!(for &#pair in #pairs { #(#each)* });
        [
            quote!(let mut #swaps = __lang::Swaps::NONE;),
            quote!(let ::core::option::Option::Some(#pairs) = #mask.pack(&mut #swaps) else { break }; #follow),
            quote!(let #pairs = #mask.unpack(&mut #swaps); #follow),
        ]
    }

    /// A variable's one value in an `Option`, if it may have the same in all lanes.
    fn same(&self, id: VarId) -> Option<TokenStream> {
        let (parameter, same) = (parameter(id), same_of(id));
        let same = if id < self.params { quote!(#parameter.same()) } else { quote!(#same) };
        self.plan.maybe_uniform.contains(&id).then_some(same)
    }

    /// Whether a variable's array is read. If all lanes have one value, it is only to be indexed.
    fn uses_array(&self, id: VarId) -> TokenStream {
        self.same(id)
            .filter(|_| !self.indexed.contains(&id))
            .map_or(quote!(true), |same| quote!(#same.is_none()))
    }

    fn call(
        &self,
        result: VarId,
        callee: &Callee,
        generics: &TokenStream,
        args: &[(VarId, bool)],
    ) -> TokenStream {
        let ([cx, mask, receiver, it], result) = (["cx", "mask", "receiver", "it"].map(local), array(result));
        let args = Vec::from_iter(args.iter().map(|&(id, is_lent)| self.argument(id, is_lent)));
        let Callee::Method(name, id) = callee else {
            let found = statically(callee, called, Span::call_site());
            return quote!(#found.lanes #generics(#cx, &#mask, #(#args,)* &mut #result););
        };
        let (finder, first, rest) = (finder(name), &args[0], &args[1..]);
        let found = tied(quote!(__lang::found(#receiver.ty(), |#it| (&*#it).#finder())), *id);
        quote!(match #first { #receiver => #found.lanes #generics(#cx, &#mask, #receiver, #(#rest,)* &mut #result) };)
    }

    fn argument(&self, id: VarId, is_lent: bool) -> TokenStream {
        let (lane, variable, array, parameter) = (local("lane"), numbered(id), array(id), parameter(id));
        let (Variable { form, mutable, .. }, is_kept) = (&self.plan.variables[id], self.kept.contains(&id));
        match self.plan.uniform.contains(&id) {
            _ if is_lent => quote!(&mut __lang::Arg::Lent(&mut #array)),
            true => quote!(&__lang::Arg::Same(&#variable)),
            _ if form.is_view() => quote!(|#lane| #parameter(#lane)),
            _ if self.is_arg(id) && !mutable && !self.packed.contains(&id) => quote!(#parameter),
            _ if is_kept && let Some(same) = self.same(id) => quote!(&__lang::Arg::either(&#same, &#array)),
            _ => quote!(&__lang::Arg::Each(&#array)),
        }
    }

    /// What the current lane was passed for a parameter, as the library's `Held`.
    fn passed(&self, id: VarId) -> TokenStream {
        let (lane, parameter) = (local("lane"), parameter(id));
        if self.is_arg(id) {
            quote!(#parameter.held(#lane))
        } else {
            quote!(__lang::Held::new(#parameter(#lane)))
        }
    }

    /// What a pass starts with for a variable that was there before it.
    fn read(&self, id: VarId) -> TokenStream {
        let (lane, array, parameter) = (local("lane"), array(id), parameter(id));
        match self.kept.contains(&id) {
            true if let Some(same) = self.same(id) => {
                quote!(__lang::Arg::either(&#same, &#array).held(#lane))
            }
            true => quote!(#array.held(#lane)),
            false if self.is_arg(id) => self.passed(id),
            false => quote!(#parameter(#lane)),
        }
    }

    /// Computes a value once for all lanes, with a status of its own.
    fn share(&self, step: &Step) -> Option<TokenStream> {
        let (Step::Share(id, value) | Step::ShareIfSame(id, value)) = step else { return None };
        let (cx, status, ty) = (local("cx"), status_of(*id), self.plan.variables[*id].ty.iter());
        let tokens = Scalar::lane(&self.plan.variables, BTreeSet::new(), BTreeSet::new()).expr(value);
        let rows = (0..self.params).filter(|&id| self.plan.variables[id].form.is_row() && value.mentions(id));
        let (rows, of_lane) = (rows.clone().map(numbered), rows.map(parameter));
        let tokens = quote!({ let #cx = &#status; #(let #rows = #of_lane(0);)* #tokens });
        let start = quote!(let #status = #cx.fresh(););
        if let Step::Share(..) = step {
            let variable = numbered(*id);
            return Some(quote!(#start let #variable #(: #ty)* = #tokens;));
        }
        let sources = &Uses::of([value]).mentioned - &self.plan.uniform;
        let (same, names, some) =
            (same_of(*id), sources.iter().copied().map(numbered), quote!(::core::option::Option::Some));
        let sources = sources.iter().map(|&id| self.same(id));
        let none = quote!(::core::option::Option::None);
        Some(
            quote!(#start let #same = if let (#(#some(#names),)*) = (#(#sources,)*) { #some(#tokens) } else { #none };),
        )
    }

    fn pass(&self, steps: &[Step], probe: Option<&[Step]>, waiting: &mut Waiting) -> TokenStream {
        let [cx, mask, run, lane, failed, blender, prober] =
            ["cx", "mask", "run", "lane", "failed", "blender", "probe"].map(local);
        let (shared, inline) = (steps.iter().filter_map(|step| self.share(step)), inline());
        let runs = match probe.map(|probe| self.lane(probe, &mut waiting.clone())) {
            Some((code, _)) => quote!(#mask.runs_of(#prober.focus(&#mask, #inline |#cx, #lane| { #code }))),
            None => quote!(#mask.runs()),
        };
        let (code, stores) = self.lane(steps, waiting);
        quote! {
            #(#shared)*
            let (mut #failed, #blender) = (false, #mask.blender());
            for #run in #runs {
                for #lane in #run {
                    // In a function of its own, what a variant leaves unset is not taken from the lane before.
                    #failed |= __lang::once(#inline || {
                        let #cx = &#cx.fresh();
                        #code
                        #stores
                        #cx.failed()
                    });
                }
            }
            #cx.give_up_if(#failed);
        }
    }

    /// What one lane does in a pass, on copies of its variables, and the stores of those copies.
    fn lane(&self, steps: &[Step], waiting: &mut Waiting) -> (TokenStream, TokenStream) {
        let [mask, lane, state, blender] = ["mask", "lane", "state", "blender"].map(local);
        let (before_pass, mut own) = (waiting.0.clone(), Waiting::default());
        let pieces = self.write_pieces(steps, waiting);
        own.follow(steps);
        // A lane that waits only within the pass leaves no trace in the mask.
        let changes_mask = !own.0.is_empty() || waiting.0 != before_pass;
        let first_state = if before_pass.is_empty() { quote!(0u32) } else { quote!(#mask[#lane]) };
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
            // A lane that waits over a variable's only `let` never reads it, so there is nothing to keep for it.
            if is_kept && uses.declared.contains(&id) && self.lets.get(&id) == Some(&1) {
                before.push(quote!(let mut #variable = #array.forgotten();));
                after.push(quote!(#array.keep(#lane, #variable);));
                continue;
            }
            before.extend((is_kept || id < self.params).then(|| quote!(let mut #variable = #stored;)));
            after.extend(
                (is_kept && is_changed).then(|| quote!(#array.keep(#lane, #blender.blended(#variable));)),
            );
        }
        after.extend(
            changes_mask.then(|| quote!(#mask[#lane] = #blender.blended(__lang::Held::new(#state)).get();)),
        );
        let pieces = pieces.into_iter().map(|Piece { is_masked, statements, wake }| {
            let (guard, label, wake) =
                (is_masked.then(|| quote!(if #state == 0)), lane_label(), wake.into_iter());
            quote!(#guard { #label: { #(#statements;)* } } #(if #state == #wake { #state = 0; })*)
        });
        (quote!(let mut #state = #first_state; #(#before)* #(#pieces)*), quote!(#(#after)*))
    }

    fn write_pieces(&self, steps: &[Step], waiting: &mut Waiting) -> Vec<Piece> {
        let mut wakes =
            steps.iter().filter_map(|step| if let Step::Wake(point) = step { Some(*point) } else { None });
        let written = pieces(steps).map(|piece| {
            let is_masked = !waiting.0.is_empty();
            piece.iter().for_each(|statement| waiting.run(statement));
            let wake = wakes.next().filter(|point| waiting.0.remove(point));
            let piece = wake.into_iter().fold(piece.into_iter().cloned().collect(), nested);
            let statements = piece.iter().map(|statement| self.scalar().expr(statement)).collect();
            Piece { is_masked, statements, wake }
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
