//! The library's stripes.

#[path = "../../../src/plan/stripes.rs"]
mod stripes;
#[path = "../../../src/plan/work.rs"]
mod work;

pub(crate) use stripes::Stripes;
pub(crate) use work::Work;
