//! A call that cannot be a link of a chain is a compile error that says what to do.

#[test]
fn each_says_to_write_an_array_first() {
    trybuild::TestCases::new().compile_fail("tests/chain_refusals/*.rs");
}
