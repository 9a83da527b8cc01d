//! The types of the IR.

use std::any::TypeId;
use std::collections::BTreeMap;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ty {
    /// Any type with no bytes.
    Unit,
    Scalar(Scalar),
    /// An index into the program's aggregates.
    Aggregate(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scalar {
    Bool,
    /// Each of these has its number of bits.
    Unsigned(u32),
    Signed(u32),
    Float(u32),
}

/// A type with parts. It is laid out as rustc laid it out, unless it [is loose](Ty::is_loose). Then its size is only an
/// estimate.
#[derive(Debug)]
pub struct Aggregate {
    pub id: TypeId,
    pub name: &'static str,
    pub size: usize,
    pub align: usize,
    pub shape: Shape,
}

/// What the kernel's use of an aggregate has shown of it. The rest is bytes that are only copied.
#[derive(Debug)]
pub enum Shape {
    /// Names and types, by offset.
    Fields(BTreeMap<usize, (&'static str, Ty)>),
    Array(Ty, usize),
    /// Just these members, wherever the C compiler puts them. The keys are any numbers, and names may repeat.
    Loose(BTreeMap<usize, (&'static str, Ty)>),
    /// A `&[T]`, with the type of its elements. Zeros are an empty one.
    Slice(Ty),
}

impl Scalar {
    pub const USIZE: Self = Self::Unsigned(usize::BITS);

    #[inline(always)]
    pub fn of<T>() -> Option<Self> {
        macro_rules! among {
            ($($ty:ty),*) => {
                [$(TypeId::of::<$ty>()),*].contains(&typeid::of::<T>())
            };
        }
        let bits = size_of::<T>().saturating_mul(8) as u32;
        let kinds = [
            (among!(bool), Self::Bool),
            (among!(u8, u16, u32, u64, usize), Self::Unsigned(bits)),
            (among!(i8, i16, i32, i64, isize), Self::Signed(bits)),
            (among!(f32, f64), Self::Float(bits)),
        ];
        kinds.into_iter().find_map(|(matches, scalar)| matches.then_some(scalar))
    }

    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 8,
            Self::Unsigned(bits) | Self::Signed(bits) | Self::Float(bits) => bits,
        }
    }
}

impl Ty {
    pub fn is_float(self) -> bool {
        matches!(self, Self::Scalar(Scalar::Float(_)))
    }

    pub fn shape(self, aggregates: &[Aggregate]) -> Option<&Shape> {
        if let Self::Aggregate(at) = self { aggregates.get(at).map(|it| &it.shape) } else { None }
    }

    /// The type of its elements, if it is a slice.
    pub fn sliced(self, aggregates: &[Aggregate]) -> Option<Self> {
        if let Some(Shape::Slice(element)) = self.shape(aggregates) { Some(*element) } else { None }
    }

    /// Whether the C compiler lays it out, so that the host can neither write nor read its bytes.
    pub fn is_loose(self, aggregates: &[Aggregate]) -> bool {
        self.shape(aggregates).is_some_and(|shape| match shape {
            Shape::Loose(_) | Shape::Slice(_) => true,
            Shape::Fields(fields) => fields.values().any(|(_, ty)| ty.is_loose(aggregates)),
            Shape::Array(element, _) => element.is_loose(aggregates),
        })
    }

    /// The most bytes that it takes on a device, where the variants of an enum do not share their room.
    pub fn device_size(self, aggregates: &[Aggregate]) -> usize {
        let padded = |ty: Self| {
            let align = ty.layout(aggregates).1.max(8);
            ty.device_size(aggregates).saturating_add(align - 1) / align * align
        };
        match self.shape(aggregates).filter(|_| self.is_loose(aggregates)) {
            Some(Shape::Fields(members) | Shape::Loose(members)) => {
                members.values().map(|it| padded(it.1)).fold(0, usize::saturating_add)
            }
            Some(Shape::Array(element, len)) => element.device_size(aggregates).saturating_mul(*len),
            // Three pointers, a length, and which pointer is set.
            Some(Shape::Slice(_)) => 5 * size_of::<u64>(),
            None => self.layout(aggregates).0,
        }
    }

    /// Its size and its alignment.
    pub fn layout(self, aggregates: &[Aggregate]) -> (usize, usize) {
        match self {
            Self::Unit => (0, 1),
            Self::Scalar(scalar) => (scalar.bits() as usize / 8, scalar.bits() as usize / 8),
            Self::Aggregate(at) => (aggregates[at].size, aggregates[at].align),
        }
    }
}
