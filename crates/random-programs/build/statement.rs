//! Generates statements. Every variable ends up in the function's hash `h`, so none is computed unseen.

use crate::scope::{CONSTANTS, FLOATS, INTEGERS, Parameter, Place, Scope};
use crate::shape::{Bindings, Shape, list};

impl Scope {
    /// `count` statements, nested at most `depth` deep, and then `tail`.
    pub fn block(&mut self, count: usize, depth: u32, tail: impl FnOnce(&mut Self) -> String) -> String {
        self.nested(|scope| {
            let mut lines: Vec<String> = (0..count).map(|_| scope.statement(depth)).collect();
            if scope.one_in(5) {
                // A constant is in scope before its declaration too.
                let (at, which) = (scope.rng.usize(..=count), scope.rng.usize(..CONSTANTS.len()));
                lines.insert(at, scope.constant_item(which));
                lines.push(format!("h += {} as u64;", scope.pick(&CONSTANTS[which..])));
            }
            lines.extend([scope.absorb(), tail(scope)]);
            lines.retain(|line| !line.is_empty());
            format!("{{\n{}\n}}", lines.join("\n"))
        })
    }

    pub fn constant_item(&mut self, which: usize) -> String {
        let term = self.rng.u32(1..4);
        match self.rng.choice(&CONSTANTS[..which]) {
            Some(earlier) => format!("const {}: u32 = {earlier} + {term};", CONSTANTS[which]),
            None => format!("const {}: u32 = {term};", CONSTANTS[which]),
        }
    }

    /// Adds the variables of the innermost scope to the hash.
    pub fn absorb(&self) -> String {
        let mut terms = Vec::new();
        for place in self.places.iter().filter(|place| place.level == self.level) {
            let elements = place.len.map(|len| (0..len).map(|at| format!("{}[{at}]", place.text)).collect());
            terms.extend(elements.unwrap_or(vec![place.text.clone()]).into_iter().map(
                |text| match place.ty {
                    "u64" => text,
                    "f32" | "f64" => format!("bits({text})"),
                    _ => format!("{text} as u64"),
                },
            ));
        }
        // Short sums, because rustc and the macros recurse into them.
        let sum = |terms: &[String]| terms.iter().fold("h".into(), |sum, it| format!("({sum} * 33 + {it})"));
        terms.chunks(4).map(|terms| format!("h = {};", sum(terms))).collect::<Vec<_>>().join("\n")
    }

    pub fn body(&mut self, depth: u32) -> String {
        self.block(1, depth, |scope| if scope.one_in(4) { scope.exit() } else { String::new() })
    }

    fn statement(&mut self, depth: u32) -> String {
        let size = 1 + depth.min(1);
        let kind = self.rng.u32(0..24);
        match (kind, depth.checked_sub(1)) {
            (0, Some(depth)) => format!("if {} {}", self.expression("bool", 1), self.body(depth)),
            (1, Some(depth)) => {
                format!("if {} {} else {}", self.expression("bool", 1), self.body(depth), self.body(0))
            }
            (2 | 3, Some(_)) => self.choice(|scope| format!("{{ {} {} }}", scope.absorb(), scope.effect())),
            (4..8, Some(depth)) if self.loops => self.repetition(depth),
            (8, _) if !self.labels.is_empty() || self.one_in(3) => self.exit(),
            _ if self.parameters.contains(&"bins") && (8..11).contains(&kind) => {
                format!("bins.add({}, {});", self.index(16, 1), self.expression("u32", 1))
            }
            (10..14, _) if let Some((call, _)) = self.call(1) => format!("h ^= {call}.1;"),
            (23, Some(depth)) if let Some(statement) = self.derive("Statement", depth) => statement,
            (14..19, _) => self.assignment(size),
            _ => self.declaration(size),
        }
    }

    fn declaration(&mut self, size: u32) -> String {
        let (name, shape) = (self.any_name(), self.any_shape());
        match self.rng.u32(0..16) {
            0 if let Some(place) = self.place(|it| !it.mutable && !it.packed && it.len.is_none()) => {
                self.declare_as(name, &format!("(*{name})"), &Shape::Scalar(place.ty), false);
                format!("let {name} = &{};", place.text)
            }
            1 => {
                self.places.retain(|place| place.root != name);
                let value = self.value(&shape, size, Self::expression);
                self.declare(name, &shape, false);
                format!("let {name}: {}; {name} = {value};", self.spell_shape(&shape))
            }
            kind => {
                let (value, mut bindings) = (self.value(&shape, size, Self::expression), Bindings::new());
                let mut pattern = self.pattern(&shape, Some(&mut bindings), false);
                if bindings.is_empty() {
                    (pattern, bindings) = (format!("mut {name}"), vec![(name, shape.clone(), true)]);
                }
                self.bind(&bindings);
                let ty = if kind < 5 { format!(": {}", self.spell_shape(&shape)) } else { String::new() };
                format!("let {pattern}{ty} = {value};")
            }
        }
    }

    pub fn assignment(&mut self, size: u32) -> String {
        let Some(place) = self.place(|place| place.mutable) else { return self.effect() };
        let (target, ty) = (self.access(&place, size - 1), place.ty);
        if self.one_in(6)
            && let Some(other) = self.place(|place| place.mutable)
        {
            let values = [self.expression(ty, size - 1), self.leaf(other.ty)];
            return format!("({target}, {}) = ({});", self.access(&other, 0), list(values));
        }
        let operator = match ty {
            "bool" => self.pick(&["", "^", "|", "&"]),
            "f32" | "f64" => self.pick(&["", "+", "*", "-", "/"]),
            _ => self.pick(&["", "+", "-", "*", "/", "%", "<<", ">>", "^", "|"]),
        };
        format!("{target} {operator}= {};", self.right_side(operator, ty, size))
    }

    /// A short statement that changes something, most often what has just been read.
    pub fn effect(&mut self) -> String {
        let watched = self.watched.clone().filter(|_| !self.one_in(4));
        let place = self.place(|it| it.mutable && it.len.is_none() && Some(&it.text) == watched.as_ref());
        match place.or_else(|| self.place(|it| it.mutable && it.len.is_none())) {
            Some(place) if place.ty == "bool" => format!("{} ^= true;", place.text),
            Some(place) if FLOATS.contains(&place.ty) => format!("{} -= 1.5;", place.text),
            Some(place) if place.ty == "usize" && self.rng.bool() => format!("advance(&mut {});", place.text),
            Some(place) => format!("{} += {};", place.text, self.rng.u8(1..4)),
            None if self.is_locked => String::new(),
            None => "h += 1;".into(),
        }
    }

    /// A call of a helper, and the type of the first half of its result.
    pub fn call(&mut self, depth: u32) -> Option<(String, &'static str)> {
        let helper = self.rng.choice(&self.helpers)?.clone();
        self.nested(|scope| {
            let (mut arguments, mut has_lent) = (Vec::new(), false);
            for parameter in &helper.parameters {
                arguments.push(match parameter {
                    Parameter::Value(shape) if has_lent && !scope.one_in(4) => {
                        scope.value(shape, 0, Self::with_effect)
                    }
                    Parameter::Value(shape) => scope.value(shape, depth, Self::expression),
                    Parameter::Lent(ty) => {
                        let element = !scope.one_in(3);
                        let fits = |it: &Place| it.mutable && !it.packed && it.ty == *ty;
                        let place = scope.place(|it| fits(it) && it.len.is_some() == element)?;
                        // An index that later arguments can change.
                        let index =
                            scope.place(|it| it.mutable && it.len.is_none() && INTEGERS.contains(&it.ty));
                        let lent = match (place.len, index) {
                            (Some(len), Some(index)) if !scope.one_in(4) => {
                                format!(
                                    "{}[{} as usize % {len}]",
                                    place.text,
                                    scope.watched.insert(index.text)
                                )
                            }
                            _ => scope.access(&place, 0),
                        };
                        // It is borrowed until the call.
                        scope.places.retain(|it| it.root != place.root);
                        has_lent = true;
                        format!("&mut {lent}")
                    }
                });
            }
            Some((format!("{}({})", helper.name, list(arguments)), helper.result))
        })
    }

    /// What the function returns at this point.
    pub fn outcome(&mut self) -> String {
        match self.closure {
            Some("()") => String::new(),
            Some(ty) => self.leaf(ty),
            None => self.result.map_or("h".into(), |ty| format!("({}, h)", self.leaf(ty))),
        }
    }

    /// A `break`, `continue` or `return` that only some items take.
    fn exit(&mut self) -> String {
        match self.rng.choice(self.labels.clone()) {
            Some(label) if !self.one_in(6) => {
                let (jump, label) = (self.pick(&["break", "continue"]), self.pick(&[label, ""]));
                format!("if {} {{ {jump} {label}; }}", self.expression("bool", 1))
            }
            _ => format!("if {} == 1 {{ return {}; }}", self.below("u8", 5, 0), self.outcome()),
        }
    }

    pub fn repetition(&mut self, depth: u32) -> String {
        let (counter, ty) = (self.any_name(), self.pick(&INTEGERS));
        let (start, end) = (self.below(ty, 4, 0), self.below(ty, 9, 0));
        let step = format!("{} + {}", self.below("usize", 3, 0), u8::from(!(self.risky && self.one_in(3))));
        let array = self.place(|it| it.len.is_some_and(|len| len < 8) && !it.mutable && !it.packed);
        let constant = self.pick(&CONSTANTS);
        // Ranges of wide integers do not know their length, so they cannot be reversed after a step.
        let reversed = if ty.ends_with('8') || ty.ends_with("16") { ".rev()" } else { "" };
        self.labelled(|scope, label| {
            let each = |range: String| (ty, format!("{label}: for {counter} in {range} {{"));
            let kind = scope.rng.u32(0..14);
            let (ty, head) = match kind {
                0 | 1 => (ty, format!("let mut {counter} = {start}; {label}: while {counter} < 7")),
                2 => (
                    ty,
                    format!("let mut {counter} = {end}; {label}: loop {{ if {counter} == 0 {{ break; }}"),
                ),
                3 if let Some(array) = array => {
                    (array.ty, format!("{label}: for &{counter} in {}.iter().rev() {{", array.text))
                }
                4 => ("u32", each(format!("0..{constant}")).1),
                5 => each(format!("0{ty}..3")),
                6 => each(format!("1{ty}..=19")),
                7 => each(format!("({start}..={end}).rev()")),
                8 => each(format!("({start}..{end}).step_by({step})")),
                9 => each(format!("({start}..={end}).step_by({step}){reversed}")),
                10 => each(format!("({ty}::MAX - {start})..={ty}::MAX")),
                11 => each(format!("({ty}::MIN..{ty}::MIN + {end}).rev().step_by({step})")),
                _ => each(format!("{start}..{end}")),
            };
            scope.declare(counter, &Shape::Scalar(ty), false);
            let head = match kind {
                0 | 1 => format!("{head} && {} {{ {counter} += 1;", scope.leaf("bool")),
                2 => format!("{head} {counter} -= 1;"),
                _ => head,
            };
            scope.labels.push(label);
            format!("{{ {head}\n{}\n{} }} }}", scope.absorb(), scope.body(depth))
        })
    }
}
