//! The kernel language on every device and in every CPU loop, against ordinary Rust.

mod arithmetic;
mod closures;
mod control;
mod cuts;
mod data;
mod declarations;
mod divergence;
mod enums;
mod failures;
mod iterators;
mod layouts;
mod limits;
mod methods;
mod names;
mod panics;
mod sizes;
mod slices;
mod target;
mod views;

fn main() -> std::process::ExitCode {
    let mut suite = testkit::Suite::new();
    arithmetic::register(&mut suite);
    control::register(&mut suite);
    cuts::register(&mut suite);
    data::register(&mut suite);
    declarations::register(&mut suite);
    failures::register(&mut suite);
    layouts::register(&mut suite);
    limits::register(&mut suite);
    names::register(&mut suite);
    sizes::register(&mut suite);
    closures::register(&mut suite);
    divergence::register(&mut suite);
    enums::register(&mut suite);
    iterators::register(&mut suite);
    methods::register(&mut suite);
    panics::register(&mut suite);
    slices::register(&mut suite);
    views::register(&mut suite);
    suite.run()
}
