//! How an array has been used, which tells the planner what moving it would cost.
//!
//! An array is expected to stay put for as many more jobs as it already has. So a move is made once
//! the time that it would have saved so far equals its cost, which wastes at most that cost again.

use crate::plan::Layout;

#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// The regions of the last job that used it.
    pub layout: Option<Layout>,
    /// The jobs since half of it last moved, or since the host last rewrote that much.
    age: u32,
    moved: usize,
    /// The jobs since the host last read half of it, if it ever did.
    since_read: Option<u32>,
}

impl Usage {
    pub fn moved(&mut self, elements: usize, len: usize) {
        self.moved += elements;
        if self.moved > len / 2 {
            (self.age, self.moved) = (0, 0);
        }
    }

    /// The host is reading or writing some of its `len` elements outside any job.
    pub fn visited(&mut self, elements: usize, len: usize, writes: bool) {
        if writes {
            self.moved(elements, len);
        } else if elements > len / 2 {
            self.since_read = Some(0);
        }
    }

    /// A job is about to use it, with these regions if they are news.
    pub fn used(&mut self, layout: Option<&Layout>) {
        self.age = self.age.saturating_add(1);
        self.since_read = self.since_read.map(|jobs| jobs.saturating_add(1));
        if layout.is_some() {
            self.layout = layout.cloned();
        }
    }

    /// The jobs over which the cost of moving it is spread.
    pub fn jobs_in_place(&self) -> f64 {
        f64::from(self.age) + 1.0
    }

    /// The jobs that it is expected to go through before the host reads it, if the host ever does.
    pub fn jobs_between_reads(&self) -> Option<f64> {
        self.since_read.map(|jobs| f64::from(jobs) + 1.0)
    }
}
