//! Generates expressions of a given type.

use crate::code::Code;
use crate::scope::{FLOATS, INTEGERS, Place, Scope, Type};

/// Each operator as a kernel spells it, and the method that says the same in ordinary Rust.
pub const WRAPPING: [(&str, &str); 7] = [
    ("+", "wrapping_add"),
    ("-", "wrapping_sub"),
    ("*", "wrapping_mul"),
    ("/", "wrapping_div"),
    ("%", "wrapping_rem"),
    ("<<", "wrapping_shl"),
    (">>", "wrapping_shr"),
];

impl Scope {
    pub fn expression(&mut self, ty: Type, depth: u32) -> Code {
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        match self.rng.u32(0..24) {
            0 | 1 => self.leaf(ty),
            2 | 3 => {
                let parts = [self.expression("bool", depth), self.expression(ty, depth), self.leaf(ty)];
                Code::same("(if $0 { $1 } else { $2 })", &parts)
            }
            4 => Code::same("($0)", &[self.choice(|scope| scope.expression(ty, depth))]),
            5 => Code::same("($0)", &[self.block(1, depth.min(1), |scope| scope.expression(ty, depth))]),
            6 | 7 => match self.place(|place| place.len.is_some()) {
                Some(array) => convert(self.access(&array, depth), array.ty, ty),
                None => self.leaf(ty),
            },
            8 if !self.helpers.is_empty() => {
                let helper = self.pick(&self.helpers.clone());
                let call = self.call(&helper, depth);
                convert(Code::same("$0.0", &[call]), helper.result, ty)
            }
            9 if self.parameters.contains(&"cells") => {
                let offsets = [self.offset(depth), self.offset(0)];
                convert(Code::differing("cells.get($0, $1)", "cells.get($0, $1)?", &offsets), "i32", ty)
            }
            _ if ty == "bool" => self.condition(depth),
            10..=12 => {
                let from = self.any_type();
                convert(self.expression(from, depth), from, ty)
            }
            _ if FLOATS.contains(&ty) => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    pub fn leaf(&mut self, ty: Type) -> Code {
        let exact = !self.one_in(4);
        let place = self.place(|place| place.len.is_none() && (place.ty == ty || !exact));
        match place.or_else(|| self.place(|place| place.len.is_none())) {
            Some(place) if !self.one_in(6) => convert(place.text.into(), place.ty, ty),
            _ => self.literal(ty).into(),
        }
    }

    fn literal(&mut self, ty: Type) -> String {
        let choices: &[&str] = match ty {
            "bool" => &["true", "false"],
            "f32" | "f64" => &[
                "0.0$",
                "(-0.0$)",
                "1.0$",
                "0.1$",
                "(-2.5$)",
                "3e9$",
                "1e-40$",
                "$::MAX",
                "$::NAN",
                "$::INFINITY",
                "$::EPSILON",
                "std::$::consts::PI",
            ],
            _ => &["1$", "2$", "3$", "7$", "33$", "100$", "0$", "$::MAX", "$::MIN", "(!0$)", "(!5$)"],
        };
        self.pick(choices).replace('$', ty)
    }

    /// An integer of type `ty` below `bound`, which is at most 256.
    pub fn below(&mut self, ty: Type, bound: usize, depth: u32) -> Code {
        let from = self.pick(&INTEGERS);
        Code::same(&format!("(($0 as u32 % {bound}) as {ty})"), &[self.expression(from, depth)])
    }

    /// Rarely 1 in a risky program, and otherwise 0.
    fn slip(&mut self, ty: Type) -> Code {
        if self.risky && self.one_in(2) {
            Code::same(&format!("(($0 == 5) as {ty})"), &[self.below("u32", 13, 0)])
        } else {
            format!("0{ty}").into()
        }
    }

    fn offset(&mut self, depth: u32) -> Code {
        if self.one_in(2) {
            return self.rng.i32(-1..=1).to_string().into();
        }
        Code::same("$0 - 1 - $1", &[self.below("i32", 3, depth), self.slip("i32")])
    }

    pub fn index(&mut self, len: usize, depth: u32) -> Code {
        match self.rng.u32(0..5) {
            0 => self.rng.usize(..len).to_string().into(),
            1 => Code::same(&format!("$0.min({})", len - 1), &[self.expression("usize", depth)]),
            // Below zero, the index wraps to the far end of the address space.
            2 => Code::differing(
                "$0 - $1",
                "$0.wrapping_sub($1)",
                &[self.below("usize", len, depth), self.slip("usize")],
            ),
            3 => Code::same("$0 + $1 * 3", &[self.below("usize", len, depth), self.slip("usize")]),
            _ => self.below("usize", len, depth),
        }
    }

    /// The place itself, or one of its elements.
    pub fn access(&mut self, place: &Place, depth: u32) -> Code {
        let Some(len) = place.len else { return place.text.clone().into() };
        let parts = [place.text.clone().into(), self.index(len, depth)];
        Code::differing("$0[$1]", &format!("$0[within($1, {len})?]"), &parts)
    }

    fn divisor(&mut self, ty: Type, depth: u32) -> Code {
        let value = self.expression(ty, depth);
        let value = if self.risky && self.one_in(2) { value } else { Code::same("($0 | 1)", &[value]) };
        Code::differing("$0", "nonzero($0)?", &[value])
    }

    /// The right side of an operator in [`WRAPPING`].
    pub fn right_side(&mut self, operator: &str, ty: Type, depth: u32) -> Code {
        match operator {
            "/" | "%" => self.divisor(ty, depth),
            "<<" | ">>" => {
                let count = self.pick(&INTEGERS);
                Code::differing("$0", "($0 as u32)", &[self.expression(count, depth)])
            }
            _ if self.one_in(6) => self.rng.u8(0..128).to_string().into(),
            _ => self.expression(ty, depth),
        }
    }

    fn integer(&mut self, ty: Type, depth: u32) -> Code {
        let signed = ty.starts_with('i');
        let left = self.expression(ty, depth);
        match self.rng.u32(0..16) {
            0 | 1 => {
                let counts = ["count_ones", "count_zeros", "leading_zeros", "trailing_zeros"];
                convert(Code::same(&format!("$0.{}()", self.pick(&counts)), &[left]), "u32", ty)
            }
            2 => Code::same(
                self.pick(&["(!$0)", "$0.swap_bytes()", "$0.reverse_bits()", "$0.wrapping_neg()"]),
                &[left],
            ),
            3 if signed => {
                let forms = [
                    ("(-$0)", "$0.wrapping_neg()"),
                    ("$0.abs()", "$0.wrapping_abs()"),
                    ("$0.signum()", "$0.signum()"),
                ];
                let (kernel, plain) = self.pick(&forms);
                Code::differing(kernel, plain, &[left])
            }
            4 | 5 => {
                let template = self.pick(&[
                    "($0 & $1)",
                    "($0 | $1)",
                    "($0 ^ $1)",
                    "$0.min($1)",
                    "$0.max($1)",
                    "$0.saturating_add($1)",
                    "$0.saturating_sub($1)",
                    "($0.abs_diff($1) as @)",
                    "($0 ^ $1).clamp(3, 90)",
                ]);
                Code::same(&template.replace('@', ty), &[left, self.expression(ty, depth)])
            }
            6 => {
                let forms = [("rotate_left", ""), ("rotate_right", ""), ("pow", "wrapping_")];
                let (method, prefix) = self.pick(&forms);
                let parts = [left, self.expression("u32", depth)];
                Code::differing(&format!("$0.{method}($1)"), &format!("$0.{prefix}{method}($1)"), &parts)
            }
            7 => {
                let (method, prefix) = match self.pick(&["div_euclid", "rem_euclid", "div_ceil"]) {
                    "div_ceil" if signed => ("rem_euclid", "wrapping_"),
                    "div_ceil" => ("div_ceil", ""),
                    method => (method, "wrapping_"),
                };
                let parts = [left, self.divisor(ty, depth)];
                Code::differing(&format!("$0.{method}($1)"), &format!("$0.{prefix}{method}($1)"), &parts)
            }
            _ => {
                let (operator, method) = self.pick(&WRAPPING);
                let parts = [left, self.right_side(operator, ty, depth)];
                Code::differing(&format!("($0 {operator} $1)"), &format!("$0.{method}($1)"), &parts)
            }
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> Code {
        let (bits, module) = if ty == "f32" { ("u32", "single") } else { ("u64", "double") };
        if self.one_in(20) {
            return Code::same(&format!("{ty}::from_bits($0)"), &[self.expression(bits, depth)]);
        }
        let parts = [self.expression(ty, depth), self.expression(ty, depth), self.leaf(ty)];
        match self.rng.u32(0..16) {
            0..=3 => {
                let methods = [
                    "abs",
                    "sqrt",
                    "floor",
                    "ceil",
                    "trunc",
                    "round",
                    "round_ties_even",
                    "fract",
                    "recip",
                    "signum",
                ];
                Code::same(&format!("$0.{}()", self.pick(&methods)), &parts)
            }
            4 => Code::differing("$0.min($1)", "least($0, $1)", &parts),
            5 => Code::differing("$0.max($1)", "(-least(-$0, -$1))", &parts),
            6 => {
                // For huge angles, `sin` makes the CPU leave its vector loop and run the item again.
                let name = self.pick(&["exp", "ln", "sin", "sin"]);
                Code::differing(&format!("$0.{name}()"), &format!("math::{module}::{name}($0)"), &parts)
            }
            7..=9 => {
                let forms = [
                    "$0.mul_add($1, $2)",
                    "$0.copysign(settle($1))",
                    "(-$0)",
                    "$0.clamp(-1.5, 70.0)",
                    "($0 % $1)",
                ];
                Code::same(self.pick(&forms), &parts)
            }
            _ => Code::same(
                self.pick(&["($0 + $1)", "($0 - $1)", "($0 * $1)", "($0 / $1)", "($0 * $1 + $2)"]),
                &parts,
            ),
        }
    }

    fn condition(&mut self, depth: u32) -> Code {
        match self.rng.u32(0..8) {
            0..=2 => {
                let parts = [self.expression("bool", depth), self.expression("bool", depth)];
                Code::same(
                    self.pick(&["($0 && $1)", "($0 || $1)", "(!$0 && $1)", "($0 ^ $1)", "($0 | $1)"]),
                    &parts,
                )
            }
            3 => {
                let ty = self.pick(&FLOATS);
                let forms =
                    ["$0.is_nan()", "$0.is_finite()", "$0.is_infinite()", "settle($0).is_sign_negative()"];
                Code::same(self.pick(&forms), &[self.expression(ty, depth)])
            }
            _ => {
                let (ty, operator) = (self.number_type(), self.pick(&["<", "<=", ">", ">=", "==", "!="]));
                Code::same(&format!("($0 {operator} $1)"), &[self.expression(ty, depth), self.leaf(ty)])
            }
        }
    }

    /// A `match` with literal, alternative, range, guarded and binding patterns.
    pub fn choice(&mut self, mut arm: impl FnMut(&mut Self) -> Code) -> Code {
        let ty = self.pick(&INTEGERS);
        let (value, guard, name) = (self.below(ty, 9, 0), self.leaf("bool"), self.any_name());
        let (first, second) = (arm(self), arm(self));
        let last = self.nested(|scope| {
            scope.declare_scalar(&name, ty, false);
            arm(scope)
        });
        let (early, late) =
            (self.pick(&["0", "1 | 4", "2..=4 if $1"]), self.pick(&["3..6", "0 | 7..", "8 if $1"]));
        let template = format!("match $0 {{\n{early} => $2,\n{late} => $3,\n{name} => $4,\n}}");
        Code::same(&template, &[value, guard, first, second, last])
    }
}

pub fn convert(value: Code, from: Type, to: Type) -> Code {
    let template = match (from, to) {
        _ if from == to => return value,
        ("f32" | "f64", "bool") => "($0 > 0.5)".into(),
        (_, "bool") => "($0 & 2 == 0)".into(),
        ("bool", "f32" | "f64") => format!("($0 as u8 as {to})"),
        _ => format!("($0 as {to})"),
    };
    Code::same(&template, &[value])
}
