//! The kernel language on every device and in every CPU loop, against ordinary Rust.

mod arithmetic;
mod control;
mod data;
mod declarations;
mod failures;
mod layouts;
mod limits;
mod names;
mod sizes;
mod target;
mod views;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    arithmetic::register(&mut suite);
    control::register(&mut suite);
    data::register(&mut suite);
    declarations::register(&mut suite);
    failures::register(&mut suite);
    layouts::register(&mut suite);
    limits::register(&mut suite);
    names::register(&mut suite);
    sizes::register(&mut suite);
    views::register(&mut suite);
    suite.run()
}
