//! The four programs as a user of rayon would write them. Each file's lines are counted, so each stands alone.

pub(super) mod conjugate_gradient;
pub(super) mod fluid;
pub(super) mod multigrid;
pub(super) mod plasma;
