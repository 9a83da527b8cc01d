//! Generates statements. Every variable ends up in the function's `hash`, so none is computed unseen.

use crate::code::Code;
use crate::expression::{WRAPPING, convert};
use crate::scope::{FLOATS, Helper, INTEGERS, Scope, Type};

impl Scope {
    /// `count` statements, nested at most `depth` deep, and then `tail`.
    pub fn block(&mut self, count: usize, depth: u32, tail: impl FnOnce(&mut Self) -> Code) -> Code {
        self.nested(|scope| {
            let outer: Vec<_> = scope.places.iter().map(|place| (place.text.clone(), place.ty)).collect();
            let mut lines: Vec<Code> = (0..count).map(|_| scope.statement(depth)).collect();
            for place in scope.places.iter().filter(|place| !outer.contains(&(place.text.clone(), place.ty)))
            {
                lines.push(match place.len {
                    None => absorb(&place.text, place.ty),
                    Some(len) => {
                        Code::join((0..len).map(|i| absorb(&format!("{}[{i}]", place.text), place.ty)), " ")
                    }
                });
            }
            lines.push(tail(scope));
            Code::same("{\n$0\n}", &[Code::join(lines, "\n")])
        })
    }

    fn body(&mut self, depth: u32) -> Code {
        let count = self.rng.usize(1..=2);
        self.block(count, depth, |scope| if scope.one_in(3) { scope.exit() } else { Code::default() })
    }

    fn statement(&mut self, depth: u32) -> Code {
        let size = 1 + depth.min(2);
        match (self.rng.u32(0..16), depth.checked_sub(1)) {
            (0 | 1, Some(depth)) => {
                let parts = [self.expression("bool", size), self.body(depth), self.body(depth)];
                Code::same(self.pick(&["if $0 $1", "if $0 $1 else $2"]), &parts)
            }
            (2, Some(depth)) => self.choice(|scope| scope.block(1, depth.min(1), |_| Code::default())),
            (3..=6, Some(depth)) if self.loops => self.repetition(depth),
            (7, _) if !self.labels.is_empty() || self.one_in(3) => self.exit(),
            (8, _) if self.parameters.contains(&"bins") => {
                let parts = [self.index(16, 1), self.expression("u32", 1)];
                Code::differing(
                    "bins.add($0, $1);",
                    "{ let entry = ($0, $1); add_to_bin(bins, entry)?; }",
                    &parts,
                )
            }
            (8..=12, _) => self.assignment(size),
            _ => self.declaration(size),
        }
    }

    fn declaration(&mut self, size: u32) -> Code {
        let (name, ty, other) = (self.any_name(), self.any_type(), self.number_type());
        let mutable = !self.one_in(3);
        let pattern = if mutable { format!("mut {name}") } else { name.clone() };
        let (value, parts) = match self.rng.u32(0..10) {
            0 => (Code::same("[$0; 3]", &[self.expression(ty, size)]), vec![("$", ty, Some(3))]),
            1 => {
                let elements =
                    [self.expression(ty, size), self.leaf(ty), self.leaf(ty), self.expression(ty, 1)];
                (Code::same("[$0, $1, $2, $3]", &elements), vec![("$", ty, Some(4))])
            }
            2 => {
                let fields = [self.expression(ty, size), self.expression(other, 1)];
                (Code::same("($0, $1)", &fields), vec![("$.0", ty, None), ("$.1", other, None)])
            }
            3 => {
                let fields = [self.expression("i32", size), self.expression("f32", 1)];
                (
                    Code::same("Pair { int: $0, float: $1 }", &fields),
                    vec![("$.int", "i32", None), ("$.float", "f32", None)],
                )
            }
            4 | 5 if !self.helpers.is_empty() => {
                let helper = self.pick(&self.helpers.clone());
                let call = self.call(&helper, 1);
                self.declare_scalar(&name, helper.result, mutable);
                return Code::same(
                    &format!("let ({pattern}, inner) = $0; hash = mix(hash, inner);"),
                    &[call],
                );
            }
            _ => (self.expression(ty, size), vec![("$", ty, None)]),
        };
        self.declare(&name, mutable, &parts);
        Code::same(&format!("let {pattern} = $0;"), &[value])
    }

    fn assignment(&mut self, size: u32) -> Code {
        let Some(place) = self.place(|place| place.mutable) else { return self.declaration(size) };
        let (target, ty) = (self.access(&place, 1), place.ty);
        if INTEGERS.contains(&ty) && !self.one_in(3) {
            let (operator, method) = self.pick(&WRAPPING);
            let plain = format!("{{ let right = $1; let left = &mut $0; *left = left.{method}(right); }}");
            return Code::differing(
                &format!("$0 {operator}= $1;"),
                &plain,
                &[target, self.right_side(operator, ty, size)],
            );
        }
        let operator = if FLOATS.contains(&ty) {
            self.pick(&["", "+", "*", "-", "/"])
        } else {
            self.pick(&["", "^", "|"])
        };
        Code::same(&format!("$0 {operator}= $1;"), &[target, self.expression(ty, size)])
    }

    pub fn call(&mut self, helper: &Helper, depth: u32) -> Code {
        let mut arguments: Vec<Code> =
            helper.parameters.iter().map(|ty| self.expression(ty, depth)).collect();
        let mut template = "$0".to_owned();
        if let Some(ty) = helper.lends {
            let lent = match self.place(|place| place.mutable && place.ty == ty) {
                Some(place) => self.access(&place, 0),
                None => {
                    template = "({ let mut spare = $1; $0 })".into();
                    "spare".into()
                }
            };
            arguments.push(Code::same("&mut $0", &[lent]));
        }
        let call =
            Code::differing("$0($1)", "$0($1)?", &[helper.name.clone().into(), Code::join(arguments, ", ")]);
        // The outer `spare` is never among the arguments, so an inner one may shadow it.
        Code::same(&template, &[call, self.leaf(helper.lends.unwrap_or("u8"))])
    }

    /// What the function returns at this point.
    pub fn outcome(&mut self) -> Code {
        let value =
            self.result.map_or("hash".into(), |ty| Code::same("($0, hash)", &[self.expression(ty, 1)]));
        Code::differing("$0", "Ok($0)", &[value])
    }

    /// A `break`, `continue` or `return` that only some items take.
    fn exit(&mut self) -> Code {
        let condition = self.expression("bool", 1);
        match self.rng.choice(self.labels.clone()) {
            Some(label) if !self.one_in(6) => {
                let jump = self.pick(&["break", "continue"]);
                let label = if self.one_in(2) { &label } else { "" };
                Code::same(&format!("if $0 {{ {jump} {label}; }}"), &[condition])
            }
            _ => Code::same(
                "if $0 && $1 == 1 { return $2; }",
                &[condition, self.below("u8", 3, 0), self.outcome()],
            ),
        }
    }

    fn repetition(&mut self, depth: u32) -> Code {
        let (counter, ty) = (self.fresh_name(), self.pick(&INTEGERS));
        let label = format!("'{counter}");
        let (start, end) = (self.below(ty, 4, 0), self.below(ty, 9, 1));
        let step = Code::same("$0 + 1", &[self.below("usize", 3, 0)]);
        // An exit in a `while` condition would belong to no loop.
        let labels = std::mem::take(&mut self.labels);
        let condition = self.expression("bool", 1);
        self.labels = labels;
        let array = self.place(|place| place.len.is_some() && !place.mutable && place.ty == ty);
        let body = self.nested(|scope| {
            scope.labels.push(label.clone());
            scope.declare_scalar(&counter, ty, false);
            Code::same("$0\n$1", &[absorb(&counter, ty), scope.body(depth)])
        });
        let template = match array {
            Some(array) => format!("@: for &# in {}.iter().rev() {{ $4 }}", array.text),
            None => self
                .pick(&[
                    "@: for # in 0~..3 { $4 }",
                    "@: for # in 1~..=19 { $4 }",
                    "@: for # in $0..$1 { $4 }",
                    "@: for # in ($0..=$1).rev() { $4 }",
                    "@: for # in ($0..$1).step_by($2) { $4 }",
                    "@: for # in ($0..=$1).step_by($2).rev() { $4 }",
                    "@: for # in (~::MAX - $0)..=~::MAX { $4 }",
                    "@: for # in (~::MIN..~::MIN + $1).rev().step_by($2) { $4 }",
                    "let mut # = $0; @: while # < 7 && $3 { # += 1; $4 }",
                    "let mut # = $1; @: loop { if # == 0 { break; } # -= 1; $4 }",
                ])
                .to_owned(),
        };
        // Ranges of 64-bit integers do not know their length, so they cannot be reversed after a step.
        let template = if ty.ends_with("64") || ty.ends_with("size") {
            template.replace("($2).rev()", "($2)")
        } else {
            template
        };
        let template =
            if ty.ends_with("32") { template.replace("..=$1).step_by", "..$1).step_by") } else { template };
        let template = template.replace('@', &label).replace('#', &counter).replace('~', ty);
        Code::same(&template, &[start, end, step, condition, body])
    }
}

fn absorb(text: &str, ty: Type) -> Code {
    let bits = if FLOATS.contains(&ty) {
        format!("(settle({text}).to_bits() as u64)").into()
    } else {
        convert(text.into(), ty, "u64")
    };
    Code::same("hash = mix(hash, $0);", &[bits])
}
