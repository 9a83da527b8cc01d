//! The size and format of what is shared.

use std::fmt;

// Unlike the rest of this module it is stable, since gpu-interop exports it.
/// What one texel holds. Shaders and OpenCL kernels see 8-bit channels as floats from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// One `u8`.
    R8,
    /// Four `u8`s.
    Rgba8,
    /// One `f32`.
    R32Float,
    /// Four `f32`s.
    Rgba32Float,
}

impl Format {
    /// Every format.
    pub const ALL: &'static [Self] = &[Self::R8, Self::Rgba8, Self::R32Float, Self::Rgba32Float];

    /// The number of channels.
    pub fn channels(self) -> usize {
        if matches!(self, Self::R8 | Self::R32Float) { 1 } else { 4 }
    }

    /// Whether a channel is stored as a float, and not as an integer.
    pub fn is_float(self) -> bool {
        matches!(self, Self::R32Float | Self::Rgba32Float)
    }

    /// The size of one texel in bytes.
    pub fn texel_bytes(self) -> usize {
        self.channels() * if self.is_float() { 4 } else { 1 }
    }
}

/// The size and format of a 2-D image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texels {
    /// Texels in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
    /// What a texel holds.
    pub format: Format,
}

impl Texels {
    /// The size of one packed row.
    pub fn row_bytes(self) -> usize {
        self.width.saturating_mul(self.format.texel_bytes())
    }

    /// The size of all the rows, packed.
    pub fn bytes(self) -> usize {
        self.row_bytes().saturating_mul(self.height)
    }
}

/// A buffer of so many bytes, or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// A buffer, and its size in bytes.
    Buffer(usize),
    /// A 2-D image.
    Image(Texels),
}

impl Shape {
    /// The size of the contents, packed.
    pub fn bytes(self) -> usize {
        match self {
            Self::Buffer(bytes) => bytes,
            Self::Image(texels) => texels.bytes(),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer(bytes) => write!(f, "a buffer of {bytes} bytes"),
            Self::Image(Texels { width, height, format }) => {
                write!(f, "a {width}×{height} {format:?} texture")
            }
        }
    }
}
