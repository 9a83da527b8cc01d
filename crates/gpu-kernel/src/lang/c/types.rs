//! Writes types, literals and constant tables.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{Names, Unit};
use crate::lang::ir::{Aggregate, Interval, Op, Scalar, Shape, Ty};

/// Numbers on one line of a table.
const PER_LINE: usize = 8;

pub(super) fn scalar_name(scalar: Scalar) -> String {
    match scalar {
        Scalar::Bool => "boolean".into(),
        Scalar::Unsigned(bits) => format!("u{bits}"),
        Scalar::Signed(bits) => format!("i{bits}"),
        Scalar::Float(bits) => format!("f{bits}"),
    }
}

/// The C name of each field, by its key.
fn field_names(fields: &BTreeMap<usize, (&str, Ty)>) -> BTreeMap<usize, String> {
    let mut names = Names::default();
    fields.iter().map(|(&offset, (name, _))| (offset, names.unique(name, "_"))).collect()
}

/// A type's name without its modules: `tuple_f32_point` for `(f32, geometry::Point)`.
fn short_name(name: &str) -> String {
    let name = name.replace("&[", "slice ").replace('(', "tuple ").replace('[', "array ");
    let paths = name.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter));
    paths.filter_map(|path| path.rsplit(':').next()).collect::<Vec<_>>().join(" ")
}

impl Unit<'_> {
    /// The name of a type, which is declared if this is its first use.
    pub(super) fn ty(&mut self, ty: Ty) -> String {
        match ty {
            // A parameter of a type with no bytes is there, but is never read.
            Ty::Unit => "u8".into(),
            Ty::Scalar(scalar) => {
                self.needs_f64 |= scalar == Scalar::Float(64);
                scalar_name(scalar)
            }
            Ty::Aggregate(at) => {
                if !self.types.contains_key(&at) || self.incomplete.contains(&at) {
                    self.declare_aggregate(at);
                }
                self.types[&at].clone()
            }
        }
    }

    /// The name of a type that is pointed at. A loose one gets its members later, as they may hold this very pointer.
    pub(super) fn pointee(&mut self, ty: Ty) -> String {
        let (Ty::Aggregate(at), true) = (ty, ty.is_loose(&self.program.aggregates)) else {
            return self.ty(ty);
        };
        if !self.types.contains_key(&at) {
            let name = self.type_name(&self.program.aggregates[at]);
            let _ = writeln!(self.declarations, "typedef struct {name} {name};");
            self.types.insert(at, name);
            self.incomplete.insert(at);
        }
        self.types[&at].clone()
    }

    fn type_name(&mut self, aggregate: &Aggregate) -> String {
        self.names.unique(&short_name(aggregate.name), "_type")
    }

    /// The name of a field.
    pub(super) fn member(&self, whole: Ty, key: usize) -> String {
        match whole.shape(&self.program.aggregates) {
            Some(Shape::Fields(fields) | Shape::Loose(fields)) => field_names(fields).remove(&key),
            _ => None,
        }
        .expect("the validator has found the field")
    }

    fn declare_aggregate(&mut self, at: usize) {
        let aggregate = &self.program.aggregates[at];
        let is_loose = Ty::Aggregate(at).is_loose(&self.program.aggregates);
        let (members, is_packed) = match &aggregate.shape {
            Shape::Array(element, len) => (format!(" {} at[{len}];", self.ty(*element)), false),
            Shape::Slice(element) => (self.slice_members(*element), false),
            Shape::Fields(fields) if !is_loose => self.placed_members(aggregate, fields),
            // C has no empty struct.
            Shape::Loose(members) if members.is_empty() => (" u8 unused;".into(), false),
            Shape::Fields(members) | Shape::Loose(members) => {
                let named = members.values().zip(field_names(members).into_values());
                (named.map(|(&(_, ty), name)| format!(" {} {name};", self.ty(ty))).collect(), false)
            }
        };
        if self.incomplete.remove(&at) {
            let _ = writeln!(self.declarations, "struct {} {{{members} }};", self.types[&at]);
            return;
        }
        let name = self.type_name(aggregate);
        let layout = if is_loose {
            String::new()
        } else {
            crate::lang::c_struct::layout(aggregate.align, is_packed) + " "
        };
        let _ = writeln!(self.declarations, "typedef struct {layout}{{{members} }} {name};");
        self.types.insert(at, name);
    }

    /// The members that put each field at rustc's offset, and whether they must be packed for that.
    fn placed_members(
        &mut self,
        aggregate: &Aggregate,
        fields: &BTreeMap<usize, (&str, Ty)>,
    ) -> (String, bool) {
        let (mut members, mut is_packed, mut end) = (String::new(), false, 0);
        for ((&offset, &(_, ty)), name) in fields.iter().zip(field_names(fields).into_values()) {
            let _ = write!(members, "{} {} {name};", filler(end, offset, aggregate.align), self.ty(ty));
            let (size, align) = ty.layout(&self.program.aggregates);
            is_packed |= align > aggregate.align || offset % align != 0;
            end = offset + size;
        }
        (members + &filler(end, aggregate.size, aggregate.align), is_packed)
    }

    /// A constant array or struct. It is spelled as words, as C has no constant NaN in both dialects.
    pub(super) fn constant(&mut self, at: usize) -> String {
        let (ty, bytes) = &self.program.constants[at];
        if self.constants.insert(at) {
            let (name, size) = (self.ty(*ty), ty.layout(&self.program.aggregates).1.min(8));
            let word = Scalar::Unsigned(size as u32 * 8);
            let suffix = self.suffix(word);
            let words = bytes.chunks(size).map(|bytes| {
                let digits: String = bytes.iter().rev().map(|byte| format!("{byte:02x}")).collect();
                format!("0x{digits}{suffix},")
            });
            let words: Vec<String> = words.collect();
            let lines: String =
                words.chunks(PER_LINE).map(|line| format!("    {}\n", line.join(" "))).collect();
            let (word, space, len) =
                (scalar_name(word), self.choose("static __device__ const", "__constant"), words.len());
            let _ = writeln!(
                self.declarations,
                "typedef union {{ {word} words[{len}]; {name} value; }} words{at};"
            );
            let _ = writeln!(self.declarations, "{space} words{at} table{at} = {{{{\n{lines}}}}};");
        }
        format!("table{at}.value")
    }

    fn suffix(&self, scalar: Scalar) -> &'static str {
        match scalar {
            Scalar::Unsigned(32) => "u",
            Scalar::Unsigned(64) => self.choose("ull", "ul"),
            Scalar::Signed(64) => self.choose("ll", "l"),
            Scalar::Float(32) => "f",
            _ => "",
        }
    }

    pub(super) fn integer(&self, value: i128, scalar: Scalar) -> String {
        let suffix = self.suffix(scalar);
        match value {
            0x1_0000.. if matches!(scalar, Scalar::Unsigned(_)) => format!("{value:#x}{suffix}"),
            0.. => format!("{value}{suffix}"),
            // C has no negative literals, and the lowest value's magnitude is out of range.
            _ if value == Interval::of(Ty::Scalar(scalar)).low => format!("({}{suffix} - 1)", value + 1),
            _ => format!("({value}{suffix})"),
        }
    }

    /// The shortest decimal that rounds to these bits.
    pub(super) fn float(&mut self, bits: u64, scalar: Scalar) -> String {
        self.ty(Ty::Scalar(scalar));
        let (digits, is_finite) = match scalar.bits() {
            32 => (format!("{:?}", f32::from_bits(bits as u32)), f32::from_bits(bits as u32).is_finite()),
            _ => (format!("{:?}", f64::from_bits(bits)), f64::from_bits(bits).is_finite()),
        };
        let (suffix, word) = (self.suffix(scalar), Scalar::Unsigned(scalar.bits()));
        if !is_finite {
            let from_bits = self.intrinsic(Op::FromBits, &[word], scalar);
            return format!("{from_bits}({})", self.integer(bits.into(), word));
        }
        if digits.starts_with('-') { format!("({digits}{suffix})") } else { format!("{digits}{suffix}") }
    }
}

/// A member that covers bytes which the kernel only copies, in the widest words that fit.
fn filler(start: usize, end: usize, align: usize) -> String {
    let word = 1 << (start | end | align | 8).trailing_zeros();
    if start == end {
        String::new()
    } else {
        format!(" u{} unused{start}[{}];", word * 8, (end - start) / word)
    }
}
