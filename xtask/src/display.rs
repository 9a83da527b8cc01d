//! A virtual X display for GLX tests, on machines that have no real one.

use std::env;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result, ensure};

/// An Xvfb server that lives as long as this value.
#[derive(Debug)]
pub struct Display {
    server: Child,
    name: String,
}

impl Display {
    /// Starts Xvfb, unless there is a display already or it is not installed.
    pub fn start_if_needed() -> Result<Option<Self>> {
        if env::var_os("DISPLAY").is_some() || which::which("Xvfb").is_err() {
            return Ok(None);
        }
        // With `-displayfd` it takes a free number, and prints that once it accepts clients.
        let mut server = Command::new("Xvfb")
            .args(["-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "1280x720x24"])
            .stdout(Stdio::piped())
            .spawn()
            .context("cannot start Xvfb")?;
        let output = server.stdout.take().context("Xvfb has no output")?;
        let mut display = Self { server, name: ":".into() };
        ensure!(
            BufReader::new(output).read_line(&mut display.name)? > 0,
            "Xvfb ended without opening a display"
        );
        display.name = display.name.trim().to_owned();
        Ok(Some(display))
    }

    /// The environment variable that leads clients to it.
    pub fn variable(&self) -> (&'static str, OsString) {
        ("DISPLAY", self.name.clone().into())
    }
}

impl Drop for Display {
    fn drop(&mut self) {
        // Either fails only if the server has already gone.
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
