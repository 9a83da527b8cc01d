//! When, during a job, to wake the devices that are not ready.

use crate::tuning::{COMPILE_SECONDS, DRIVER_SECONDS, START_SECONDS};

pub(crate) struct WakeRule {
    /// The time into the job, and the least that it must then have left.
    at: f64,
    ahead: f64,
}

impl WakeRule {
    /// The kernel has had `spent` seconds of work, and this job is `predicted` to add more.
    pub fn new(drivers_started: bool, spent: f64, predicted: f64) -> Self {
        if drivers_started {
            Self { at: COMPILE_SECONDS - spent - predicted, ahead: 0.0 }
        } else if spent >= START_SECONDS || predicted >= DRIVER_SECONDS {
            Self { at: 0.0, ahead: 0.0 }
        } else {
            // A job that ends before the drivers could help leaves them to the next one, if there is any.
            Self { at: START_SECONDS, ahead: DRIVER_SECONDS }
        }
    }

    /// `done` is the share of the job that has run.
    pub fn is_due(&self, now: f64, done: f64) -> bool {
        now >= self.at && now * (1.0 - done) >= self.ahead * done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is due at any time during a steady job of this length.
    fn is_due_within(rule: &WakeRule, seconds: f64) -> bool {
        (0..100).map(|percent| f64::from(percent) / 100.0).any(|done| rule.is_due(done * seconds, done))
    }

    #[test]
    fn drivers_start_for_a_long_job_or_for_a_repeated_one() {
        assert!(!is_due_within(&WakeRule::new(false, 0.0, 0.03), 0.1));
        assert!(is_due_within(&WakeRule::new(false, 0.0, 0.03), 1.0));
        assert!(WakeRule::new(false, 0.1, 0.1).is_due(0.0, 0.0));
        assert!(WakeRule::new(false, 0.0, 1.0).is_due(0.0, 0.0));
    }

    #[test]
    fn started_drivers_compile_for_all_but_a_trifle() {
        assert!(is_due_within(&WakeRule::new(true, 0.0, 0.0), 0.01));
        assert!(!is_due_within(&WakeRule::new(true, 0.0, 0.0), 0.001));
    }
}
