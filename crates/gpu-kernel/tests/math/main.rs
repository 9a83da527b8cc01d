//! Checks the kernel math and random numbers against independent answers.

mod accuracy;
mod arguments;
mod random;
mod special_values;
