//! Rust outside the kernel language is one compile error, at the right place, that says what to do.

#[test]
#[cfg_attr(
    not(all(feature = "glam", feature = "half", feature = "num-complex")),
    ignore = "rustc's words depend on the features: use --all-features"
)]
fn each_mistake_is_one_error() {
    trybuild::TestCases::new().compile_fail("tests/refusals/*.rs");
}
