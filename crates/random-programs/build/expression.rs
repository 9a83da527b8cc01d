//! Generates expressions of a given type. Each is in brackets if an operator beside it could split it.

use crate::scope::{CONSTANTS, FLOATS, INTEGERS, Place, Scope, Type, alias};

/// It rounds up as an `f32`, but down by way of an `f64`.
const ABOVE_A_TIE: &str = "(1.00000005960464477540 as F32 as #)";

impl Scope {
    pub fn expression(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        // What can fail is more common where it may.
        let kind = if self.risky && self.one_in(6) { self.rng.u32(10..16) } else { self.rng.u32(0..40) };
        match kind {
            0..3 => self.leaf(ty),
            3 | 4 => {
                let (condition, then) = (self.expression("bool", depth), self.expression(ty, depth));
                format!("(if {condition} {{ {then} }} else {{ {} }})", self.leaf(ty))
            }
            5 | 6 if self.is_locked => self.leaf(ty),
            5 => format!("({})", self.choice(|scope| scope.leaf(ty))),
            6 => format!("({})", self.block(1, depth.min(1), |scope| scope.leaf(ty))),
            7..10 => self.with_effect(ty, depth),
            10..13 if let Some(array) = self.place(|place| place.len.is_some()) => {
                let element = self.access(&array, depth);
                self.convert(element, array.ty, ty)
            }
            13 if let Some((call, result)) = self.call(depth) => {
                self.convert(format!("{call}.0"), result, ty)
            }
            14 | 15 if self.parameters.contains(&"cells") => {
                let cell = format!("cells.get({}, {})", self.offset(depth), self.offset(0));
                self.convert(cell, "i32", ty)
            }
            38 | 39 if let Some(value) = self.derive("Value", depth) => self.convert(value, "u32", ty),
            _ if ty == "bool" => self.condition(depth),
            16..20 => {
                let from = self.any_type();
                let value = self.expression(from, depth);
                self.convert(value, from, ty)
            }
            _ if FLOATS.contains(&ty) => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    /// An expression that changes a variable. One with a loop is taken out of its statement when it runs in lanes.
    pub fn with_effect(&mut self, ty: Type, depth: u32) -> String {
        let effect = self.effect();
        self.labelled(|scope, label| {
            // A `break` with no label would be an error here, or would need a value.
            scope.labels.clear();
            let value = scope.expression(ty, depth);
            match scope.rng.u32(0..4) {
                0 if scope.loops => format!("(loop {{ {effect} break {value}; }})"),
                1 if scope.loops => {
                    let (condition, early) = (scope.leaf("bool"), scope.leaf(ty));
                    format!("({label}: {{ {effect} if {condition} {{ break {label} ({early}); }} {value} }})")
                }
                _ => format!("({{ {effect} {value} }})"),
            }
        })
    }

    pub fn leaf(&mut self, ty: Type) -> String {
        let exact = !self.one_in(3);
        let place = self.place(|place| place.len.is_none() && (place.ty == ty || !exact));
        match place.or_else(|| self.place(|place| place.len.is_none())) {
            Some(place) if !self.one_in(5) => {
                if place.mutable {
                    self.watched = Some(place.text.clone());
                }
                self.convert(place.text, place.ty, ty)
            }
            _ => self.literal(ty),
        }
    }

    fn literal(&mut self, ty: Type) -> String {
        let constant = self.pick(&CONSTANTS);
        let choices: &[&str] = match (ty, self.rng.u32(0..4)) {
            ("bool", _) => &["true", "false"],
            (_, 0) => return format!("({} as {})", self.bare_literal(ty), self.pick(&[ty, &alias(ty)])),
            ("f32" | "f64", 1) => &["#::MAX", "#::NAN", "#::INFINITY", "#::EPSILON", "std::#::consts::PI"],
            ("f32" | "f64", _) => &["0.0#", "(-0.0#)", "1.0#", ABOVE_A_TIE, "(-2.5#)", "3e9#", "1e-40#"],
            // `$sum` is `K + 2`, and stays in one piece.
            (_, 1) if self.in_macro && self.rng.bool() => {
                return self.convert("($sum * 3)".into(), "u32", ty);
            }
            (_, 1) if self.one_in(4) => return format!("(const {{ {constant} as {ty} + 1 }})"),
            (_, 1) => return self.convert(constant.into(), "u32", ty),
            _ => &["1#", "2#", "3#", "7#", "33#", "100#", "0#", "#::MAX", "#::MIN", "(!0#)", "(!5#)"],
        };
        self.pick(choices).replace('#', ty)
    }

    /// A literal with no suffix, for which it matters that a cast to `ty` gives it that type.
    fn bare_literal(&mut self, ty: Type) -> String {
        let bits = ty[1..].parse().unwrap_or(usize::BITS);
        match ty.as_bytes()[0] {
            // Just above halfway between two `f32`, but exactly halfway as an `f64`.
            b'f' => format!("{:.30}1", 1.0 + f64::from(2 * self.rng.u16(..) as u32 + 1) / f64::from(1 << 24)),
            b'u' => format!("{:#x}", self.rng.u64(..) >> (64 - bits)),
            _ => (self.rng.i64(..) >> (64 - bits)).to_string(),
        }
    }

    pub fn convert(&mut self, value: String, from: Type, to: Type) -> String {
        match (from, to) {
            _ if from == to => value,
            ("f32" | "f64", "bool") => format!("({value} > 0.5)"),
            (_, "bool") => format!("({value} & 2 == 0)"),
            ("bool", "f32" | "f64") => format!("({value} as u8 as {to})"),
            _ => format!("({value} as {})", self.spell(to)),
        }
    }

    /// An integer of type `ty` from 0 to below `bound`, which is at most 128.
    pub fn below(&mut self, ty: Type, bound: usize, depth: u32) -> String {
        let from = if ty.starts_with('u') { ty } else { "u32" };
        let value = format!("({} % {bound})", self.expression(from, depth));
        self.convert(value, from, ty)
    }

    /// Whether to write what fails for a few items.
    fn slips(&mut self) -> bool {
        self.risky && !self.one_in(4)
    }

    fn offset(&mut self, depth: u32) -> String {
        match self.slips() {
            true => format!("1 - {} / 9", self.below("i32", 28, depth)),
            false if self.rng.bool() => self.rng.i32(-1..=1).to_string(),
            false => format!("{} - 1", self.below("i32", 3, depth)),
        }
    }

    pub fn index(&mut self, len: usize, depth: u32) -> String {
        match (self.slips(), self.rng.u32(0..5)) {
            // Below zero, the index wraps to the far end of the address space.
            (true, 0 | 1) => format!("{} - {} / 3", len - 1, self.below("usize", 3 * len + 1, depth)),
            (true, _) => format!("{} / 3", self.below("usize", 3 * len + 1, depth)),
            (_, 0) => self.rng.usize(..len).to_string(),
            (_, 1) => format!("{}.min({})", self.expression("usize", depth), len - 1),
            _ => self.below("usize", len, depth),
        }
    }

    /// The place itself, or one of its elements.
    pub fn access(&mut self, place: &Place, depth: u32) -> String {
        place.len.map_or(place.text.clone(), |len| format!("{}[{}]", place.text, self.index(len, depth)))
    }

    pub fn right_side(&mut self, operator: &str, ty: Type, depth: u32) -> String {
        match operator {
            _ if !INTEGERS.contains(&ty) => self.expression(ty, depth),
            "/" | "%" if !self.slips() => format!("({} | 1)", self.expression(ty, depth)),
            "<<" | ">>" => {
                let count = self.pick(&INTEGERS);
                self.expression(count, depth)
            }
            _ if self.one_in(6) => self.rng.u8(1..128).to_string(),
            _ => self.expression(ty, depth),
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (signed, a) = (ty.starts_with('i'), self.expression(ty, depth));
        match self.rng.u32(0..18) {
            0 => {
                let method = self.pick(&["count_ones", "count_zeros", "leading_zeros", "trailing_zeros"]);
                self.convert(format!("{a}.{method}()"), "u32", ty)
            }
            1 => format!(
                "{a}.{}",
                self.pick(&["swap_bytes()", "reverse_bits()", "wrapping_neg()", "clamp(3, 90)"])
            ),
            2 if signed => format!("{a}.{}()", self.pick(&["abs", "signum"])),
            2 | 3 => format!("({}{a})", if signed && !self.one_in(3) { '-' } else { '!' }),
            4 | 5 => {
                let method = self.pick(&["min", "max", "saturating_add", "saturating_sub", "abs_diff"]);
                let call = format!("{a}.{method}({})", self.expression(ty, depth));
                if method == "abs_diff" { format!("({call} as {ty})") } else { call }
            }
            6 => {
                let method = self.pick(&["rotate_left", "rotate_right", "pow"]);
                format!("{a}.{method}({})", self.expression("u32", depth))
            }
            7 | 8 => {
                let methods = ["wrapping_div", "wrapping_rem", "div_euclid", "rem_euclid", "div_ceil"];
                let method = self.pick(&methods[..if signed { 4 } else { 5 }]);
                format!("{a}.{method}({})", self.right_side("/", ty, depth))
            }
            _ => {
                let operator = self.pick(&["+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^"]);
                format!("({a} {operator} {})", self.right_side(operator, ty, depth))
            }
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let (bits, module) = if ty == "f32" { ("u32", "single") } else { ("u64", "double") };
        let (a, b, c) = (self.expression(ty, depth), self.expression(ty, depth), self.leaf(ty));
        #[rustfmt::skip]
        let methods =
            ["abs", "sqrt", "floor", "ceil", "trunc", "round", "round_ties_even", "fract", "recip", "signum"];
        match self.rng.u32(0..32) {
            0..8 => format!("{a}.{}()", self.pick(&methods)),
            8..12 => format!("{}({a}, {b})", self.pick(&["least", "greatest"])),
            // For huge angles, `sin` makes the CPU leave its vector loop and run the item again.
            12 => format!("{module}::{}({a})", self.pick(&["exp", "ln", "sin", "sin"])),
            13 => format!("{ty}::from_bits({})", self.expression(bits, depth)),
            14 => format!("{a}.mul_add({b}, {c})"),
            15 => format!("{a}.copysign(settle({b}))"),
            16 => format!("(-{a})"),
            17 => format!("{a}.clamp(-1.5, 70.0)"),
            18 => format!("({a} % {b})"),
            19 | 20 => format!("({a} * {b} + {c})"),
            _ => format!("({a} {} {b})", self.pick(&["+", "-", "*", "/"])),
        }
    }

    fn condition(&mut self, depth: u32) -> String {
        match self.rng.u32(0..8) {
            0..3 => {
                let (a, operator) =
                    (self.expression("bool", depth), self.pick(&["&&", "||", "&& !", "^", "|"]));
                format!("({a} {operator} {})", self.expression("bool", depth))
            }
            3 => {
                let ty = self.pick(&FLOATS);
                let a = self.expression(ty, depth);
                match self.pick(&["is_nan", "is_finite", "is_infinite", "is_sign_negative"]) {
                    "is_sign_negative" => format!("settle({a}).is_sign_negative()"),
                    method => format!("{a}.{method}()"),
                }
            }
            _ => {
                let (ty, operator) = (self.any_type(), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
                format!("({} {operator} {})", self.leaf(ty), self.expression(ty, depth))
            }
        }
    }
}
