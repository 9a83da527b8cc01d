//! Reading a PNG or JPEG file as RGBA, and writing it back as the kind of picture it was.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits, RgbaImage,
};

/// A damaged header can claim any size, so larger pictures are refused before they are allocated.
const MOST_BYTES: u64 = 4 << 30;

/// A picture at 8 bits a channel, the right way up.
#[derive(Debug)]
pub struct Picture {
    /// Its pixels.
    pub pixels: RgbaImage,
    /// What the file held. A palette counts as colour.
    pub color: ColorType,
    profile: Option<Vec<u8>>,
}

impl Picture {
    /// Reads a file, whatever its name ends in.
    pub fn open(path: &Path) -> Result<Self> {
        Self::decode(path).with_context(|| format!("cannot read {} as a PNG or JPEG picture", path.display()))
    }

    fn decode(path: &Path) -> Result<Self> {
        let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
        let mut limits = Limits::no_limits();
        limits.max_alloc = Some(MOST_BYTES);
        let (width, height) = decoder.dimensions();
        limits.reserve(decoder.total_bytes()).with_context(|| format!("it has {width}×{height} pixels"))?;
        let (orientation, profile) = (decoder.orientation()?, decoder.icc_profile()?);
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        // A CMYK file is decoded to RGB, which its profile no longer describes.
        let profile = profile.filter(|profile| profile.get(16..20) != Some(b"CMYK"));
        Ok(Self { color: image.color(), pixels: image.into_rgba8(), profile })
    }

    /// Writes a PNG or JPEG file, as its name says. Grey stays grey and alpha is kept.
    pub fn save(self, path: &Path) -> Result<()> {
        let written = self.encode(path).and_then(|bytes| Ok(fs::write(path, bytes)?));
        written.with_context(|| format!("cannot write {}", path.display()))
    }

    fn encode(self, path: &Path) -> Result<Vec<u8>> {
        let format = ImageFormat::from_path(path).ok();
        let opaque = self.pixels.pixels().all(|pixel| pixel[3] == u8::MAX);
        let alpha = self.color.has_alpha() && !(opaque && format == Some(ImageFormat::Jpeg));
        let rgba = DynamicImage::from(self.pixels);
        let image = match (self.color.has_color(), alpha) {
            (true, true) => rgba,
            (true, false) => rgba.into_rgb8().into(),
            (false, true) => rgba.into_luma_alpha8().into(),
            (false, false) => rgba.into_luma8().into(),
        };
        let mut bytes = Vec::new();
        match format {
            Some(ImageFormat::Png) => write(&image, self.profile, PngEncoder::new(&mut bytes))?,
            Some(ImageFormat::Jpeg) if alpha => {
                bail!("JPEG cannot hold this picture's transparency; use .png")
            }
            Some(ImageFormat::Jpeg) => {
                write(&image, self.profile, JpegEncoder::new_with_quality(&mut bytes, 95))?
            }
            _ => bail!("the name must end in .png, .jpg or .jpeg"),
        }
        Ok(bytes)
    }
}

fn write(image: &DynamicImage, profile: Option<Vec<u8>>, mut encoder: impl ImageEncoder) -> Result<()> {
    if let Some(profile) = profile {
        encoder.set_icc_profile(profile)?;
    }
    Ok(image.write_with_encoder(encoder)?)
}
