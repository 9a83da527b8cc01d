//! Rust outside the kernel language is one compile error, at the right place, that says what to do.

#[test]
fn each_mistake_is_one_error() {
    trybuild::TestCases::new().compile_fail("tests/refusals/*.rs");
}
