//! Running jobs over the ranks.

mod bins;
mod copies;
mod exchange;
mod plan;
mod stages;
mod task;
