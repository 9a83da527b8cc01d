//! The shape of one launch.

/// The work-groups of a launch and the threads of each, innermost axis first.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Grid {
    pub groups: [usize; 3],
    pub threads: [usize; 3],
    #[cfg_attr(not(feature = "opencl"), expect(dead_code))]
    pub rank: usize,
}

impl Grid {
    pub fn line(groups: usize, threads: usize) -> Self {
        Self { groups: [groups, 1, 1], threads: [threads, 1, 1], rank: 1 }
    }
}
