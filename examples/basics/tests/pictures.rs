//! `denoise` on every kind of picture file, and on files that are none.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use anyhow::Result;
use examples_basics::denoise::{denoise, test_card, verify};
use examples_basics::picture::Picture;
use gpu_sched::Scheduler;
use image::codecs::jpeg::JpegEncoder;
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Rgba, RgbaImage};

/// Does what the example does with a file of these bytes, and returns the file it writes.
fn filter(input: &[u8], output_name: &str) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    let (from, to) = (folder.path().join("input.dat"), folder.path().join(output_name));
    fs::write(&from, input)?;
    let mut picture = Picture::open(&from)?;
    let (clean, _) = denoise(&Scheduler::builder().devices("cpu").build()?, &picture.pixels, 25.0)?;
    verify(&picture.pixels, &clean, 25.0)?;
    picture.pixels = clean;
    picture.save(&to)?;
    Ok(fs::read(to)?)
}

fn file(image: impl Into<DynamicImage>, format: ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image.into().write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

fn filtered(input: &[u8]) -> DynamicImage {
    image::load_from_memory(&filter(input, "output.png").unwrap()).unwrap()
}

fn card(noise: u8) -> DynamicImage {
    test_card(64, 40, noise).into()
}

fn mean_error(a: &DynamicImage, b: &DynamicImage) -> f64 {
    let (a, b) = (a.to_rgb8(), b.to_rgb8());
    a.iter().zip(b.iter()).map(|(a, b)| f64::from(a.abs_diff(*b))).sum::<f64>() / a.len() as f64
}

#[test]
fn noise_goes_and_edges_stay() {
    let clean = filtered(&file(card(20), ImageFormat::Png));
    assert!(mean_error(&clean, &card(0)) < mean_error(&card(20), &card(0)) / 2.0);
    assert!(mean_error(&filtered(&file(card(0), ImageFormat::Png)), &card(0)) < 0.1);
}

#[test]
fn grey_stays_grey_and_alpha_stays_alpha() {
    let cases: [(DynamicImage, _); 5] = [
        (card(20).to_luma8().into(), ColorType::L8),
        (card(20).to_luma16().into(), ColorType::L8),
        (card(20).to_luma_alpha8().into(), ColorType::La8),
        (card(20).to_rgb8().into(), ColorType::Rgb8),
        (card(20).to_rgba16().into(), ColorType::Rgba8),
    ];
    for (input, expected) in cases {
        let output = filtered(&file(input.clone(), ImageFormat::Png));
        assert_eq!(output.color(), expected);
        assert!(mean_error(&output, &input) < 12.0, "{:?}", input.color());
    }
}

#[test]
fn a_palette_with_a_transparent_entry_is_expanded() {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, 4, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_depth(png::BitDepth::Two);
    encoder.set_palette(&[255, 0, 0, 0, 0, 255, 9, 9, 9][..]);
    encoder.set_trns(&[255, 255, 0][..]);
    encoder.write_header().unwrap().write_image_data(&[0b00_01_10_00]).unwrap();
    let expected = [[255, 0, 0, 255], [0, 0, 255, 255], [9, 9, 9, 0], [255, 0, 0, 255]];
    assert_eq!(filtered(&bytes).into_rgba8().into_raw(), expected.concat());
}

#[test]
fn invisible_pixels_do_not_tint_visible_ones() {
    let input = RgbaImage::from_fn(9, 9, |x, _| {
        Rgba(if x % 2 == 0 { [100, 100, 100, 128] } else { [120, 90, 110, 0] })
    });
    assert_eq!(filtered(&file(input.clone(), ImageFormat::Png)).into_rgba8(), input);
}

#[test]
fn pictures_smaller_than_the_window_work() {
    for (width, height) in [(1, 1), (1, 9), (9, 1), (2, 3)] {
        let flat = RgbaImage::from_pixel(width, height, Rgba([1, 128, 255, 7]));
        assert_eq!(filtered(&file(flat.clone(), ImageFormat::Png)).into_rgba8(), flat);
    }
}

#[test]
fn jpeg_goes_in_and_comes_out() {
    for input in [DynamicImage::from(card(0).to_rgb8()), card(0).to_luma8().into()] {
        let bytes = filter(&file(input.clone(), ImageFormat::Jpeg), "output.JPG").unwrap();
        let output = image::load_from_memory_with_format(&bytes, ImageFormat::Jpeg).unwrap();
        assert_eq!(output.color(), input.color());
        assert!(mean_error(&output, &input) < 3.0);
    }
}

#[test]
fn a_photo_is_turned_upright_and_keeps_its_colour_profile() {
    // One Exif entry: tag 0x112 (orientation), one 16-bit number, 6 (turn a quarter clockwise).
    let exif = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let profile = vec![7; 200];
    let mut input = Vec::new();
    let mut encoder = JpegEncoder::new(&mut input);
    encoder.set_exif_metadata(exif.into()).unwrap();
    encoder.set_icc_profile(profile.clone()).unwrap();
    card(0).to_rgb8().write_with_encoder(encoder).unwrap();

    let output = filter(&input, "output.png").unwrap();
    assert!(mean_error(&image::load_from_memory(&output).unwrap(), &card(0).rotate90()) < 3.0);
    let mut decoder = ImageReader::with_format(Cursor::new(output), ImageFormat::Png).into_decoder().unwrap();
    assert_eq!(decoder.icc_profile().unwrap(), Some(profile));
}

#[test]
fn unreadable_files_are_errors_that_name_them() {
    let png = file(card(20), ImageFormat::Png);
    for input in [&b""[..], b"not a picture", &png[..png.len() / 2]] {
        let error = filter(input, "output.png").unwrap_err().to_string();
        assert!(error.starts_with("cannot read") && error.contains("input.dat"), "{error}");
    }
    assert!(Picture::open(Path::new("no/such.png")).unwrap_err().to_string().contains("no/such.png"));
}

#[test]
fn a_header_that_claims_terabytes_is_refused() {
    let mut bytes = Vec::new();
    let mut writer = png::Encoder::new(&mut bytes, 2_000_000, 2_000_000).write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &[0; 8]).unwrap();
    drop(writer);
    let error = format!("{:#}", filter(&bytes, "output.png").unwrap_err());
    assert!(error.contains("2000000×2000000"), "{error}");
}

#[test]
fn outputs_that_cannot_be_written_say_why() {
    let translucent = file(RgbaImage::from_pixel(2, 2, Rgba([9; 4])), ImageFormat::Png);
    for (name, why) in [("a.jpg", "transparency"), ("a.txt", "must end in"), ("no/a.png", "cannot write")] {
        let error = format!("{:#}", filter(&translucent, name).unwrap_err());
        assert!(error.contains(why), "{error}");
    }
    assert!(filter(&file(card(0), ImageFormat::Png), "opaque.jpg").is_ok());
}
