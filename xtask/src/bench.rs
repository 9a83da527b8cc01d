//! The `bench` task: running benchmark programs, and gathering their targets, JSON and chart.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use testkit::report;

use crate::chart;
use crate::display::Display;
use crate::outputs::Outputs;
use crate::programs::Program;
use crate::supervisor::{self, Supervisor};

#[derive(Debug, clap::Args)]
pub struct Options {
    /// Fewer rounds and fewer sizes.
    #[arg(long)]
    quick: bool,
    /// Only the groups whose names contain one of these.
    #[arg(long, value_delimiter = ',')]
    filter: Vec<String>,
    /// List the groups and run none.
    #[arg(long)]
    list: bool,
    /// Count a group as hung after this many seconds.
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u64>,
    /// Where to write every sample. The chart goes beside it, as SVG.
    #[arg(long, value_name = "FILE", default_value = "target/bench.json")]
    json: PathBuf,
}

pub fn run(benches: &[Program], options: &Options) -> Result<()> {
    let display = Display::start_if_needed()?;
    let mut results = BTreeMap::new();
    for bench in benches {
        let mut supervisor = Supervisor::new(options.timeout)?;
        supervisor.run(|_| {
            let mut command = Command::new(&bench.path);
            command.args(options.quick.then_some("--quick")).args(options.list.then_some("--list"));
            command.args(&options.filter).envs(display.iter().map(Display::variable));
            Ok(command)
        })?;
        results.insert(&bench.name, supervisor.into_entries());
    }
    if options.list {
        return Ok(());
    }
    let measurements = || results.values().flatten().map(|entry| &entry.measurements);
    ensure!(measurements().next().is_some(), "no group matches {:?}; --list shows them", options.filter);

    let devices = testkit::devices();
    let models: Vec<_> =
        devices.iter().filter(|d| d.is_gpu || d.name == "cpu").map(|d| d.model.as_str()).collect();
    let machine = models.iter().enumerate().filter(|(at, model)| !models[..*at].contains(model));
    let machine = machine.map(|(_, model)| *model).collect::<Vec<_>>().join(", ");
    println!(
        "\n## Targets, on {machine}\n\n{}",
        report::target_table(measurements().flat_map(|m| &m.targets))
    );

    let json = serde_json::json!({ "devices": devices, "quick": options.quick, "benchmarks": results });
    write(&options.json, &serde_json::to_string_pretty(&json)?)?;
    let headlines: Vec<_> = measurements().flat_map(|m| &m.races).filter(|race| race.headline).collect();
    if !headlines.is_empty() {
        let name = Path::new(options.json.file_name().unwrap_or_default()).with_extension("svg");
        let mut outputs = Outputs::in_folder(&options.json.with_file_name(""))?;
        println!(
            "wrote {}",
            outputs.write_beside(&name, chart::draw(&headlines, &machine).as_bytes())?.display()
        );
    }
    let failed: usize = results.iter().map(|(name, entries)| supervisor::print_failures(name, entries)).sum();
    ensure!(failed == 0, "{failed} benchmark groups failed");
    check_targets(measurements().flat_map(|m| &m.targets))
}

/// A target that could not be measured here is not missed.
fn check_targets<'a>(targets: impl Iterator<Item = &'a report::Target>) -> Result<()> {
    let missed: Vec<_> = targets.filter(|it| it.holds == Some(false)).map(|it| it.name.as_str()).collect();
    ensure!(missed.is_empty(), "{} targets were missed:\n{}", missed.len(), missed.join("\n"));
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    let written = fs::create_dir_all(path.with_file_name("")).and_then(|()| fs::write(path, text));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    println!("wrote {}", path.display());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_missed_target_fails() {
        let (bound, figure) = (report::Bound::AtLeast(1.0), report::Figure::Value(1.0));
        let targets = [("held", Some(true)), ("not run", None), ("slow", Some(false))]
            .map(|(name, holds)| report::Target { name: name.into(), bound, figure: figure.clone(), holds });
        assert!(check_targets(targets[..2].iter()).is_ok());
        assert_eq!(check_targets(targets.iter()).unwrap_err().to_string(), "1 targets were missed:\nslow");
    }
}
