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

/// The C name of each field, by offset.
pub(super) fn field_names(fields: &BTreeMap<usize, (&str, Ty)>) -> BTreeMap<usize, String> {
    let mut names = Names::default();
    fields.iter().map(|(&offset, (name, _))| (offset, names.unique(name, "_"))).collect()
}

/// A type's name without its modules: `tuple_f32_point` for `(f32, geometry::Point)`.
fn short_name(name: &str) -> String {
    let name = name.replace('(', "tuple ").replace('[', "array ");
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
            Ty::Aggregate(at) => self.types.get(&at).cloned().unwrap_or_else(|| {
                let name = self.declare_aggregate(&self.program.aggregates[at]);
                self.types.insert(at, name.clone());
                name
            }),
        }
    }

    fn declare_aggregate(&mut self, aggregate: &Aggregate) -> String {
        let (mut members, mut is_packed) = (String::new(), false);
        match &aggregate.shape {
            Shape::Array(element, len) => members = format!(" {} at[{len}];", self.ty(*element)),
            Shape::Loose(_) | Shape::Slice(_) => todo!(),
            Shape::Fields(fields) => {
                let mut end = 0;
                for ((&offset, &(_, ty)), name) in fields.iter().zip(field_names(fields).into_values()) {
                    let _ =
                        write!(members, "{} {} {name};", filler(end, offset, aggregate.align), self.ty(ty));
                    let (size, align) = ty.layout(&self.program.aggregates);
                    is_packed |= align > aggregate.align || offset % align != 0;
                    end = offset + size;
                }
                members += &filler(end, aggregate.size, aggregate.align);
            }
        }
        let (name, align) = (self.names.unique(&short_name(aggregate.name), "_type"), aggregate.align);
        let layout = crate::lang::c_struct::layout(align, is_packed);
        let _ = writeln!(self.declarations, "typedef struct {layout} {{{members} }} {name};");
        name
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
