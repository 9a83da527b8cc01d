//! A timeline of uploads, kernels and downloads, in the JSON format that Perfetto opens.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Instant;

use gpu_mem::__private::process::{PerProcess, generation};
use gpu_mem::Device;
use parking_lot::Mutex;

/// Where in the timeline a span goes.
pub(crate) enum Track<'a> {
    /// The thread that is calling.
    Thread,
    /// One of a device's queues, by the device's own clock.
    Queue { device: &'a Device, scheduler: u64, slot: usize },
    /// Blocking copies of resident arrays, by the host's clock.
    Arrays(&'a Device),
}

#[derive(Debug)]
struct Row {
    id: usize,
    /// Each scheduler has queues of its own on a device.
    scheduler: Option<u64>,
    /// The end of the span that was written last.
    ended: Instant,
}

#[derive(Debug)]
struct Output {
    file: BufWriter<File>,
    /// Perfetto drops or nests spans that overlap in a row, so a track has as many rows as keep its spans apart.
    tracks: HashMap<String, Vec<Row>>,
    rows: usize,
}

#[derive(Debug)]
pub(crate) struct Trace {
    began: Instant,
    /// The process that opened it. A forked child shares the file's position, and must write nothing.
    generation: u32,
    /// `None` only while it is dropped.
    output: Option<Mutex<Output>>,
}

impl Trace {
    /// Schedulers that are alive at once, and name one file by any path, share it.
    pub fn open(path: &Path) -> io::Result<Arc<Self>> {
        type Open = Vec<(PathBuf, Weak<Trace>)>;
        static OPEN: PerProcess<Mutex<Open>> = PerProcess::new();
        let mut open = OPEN.get().lock();
        open.retain(|(_, trace)| trace.strong_count() > 0);
        let resolved = || path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let wanted = resolved();
        if let Some(trace) =
            open.iter().find(|(other, _)| *other == wanted).and_then(|(_, trace)| trace.upgrade())
        {
            return Ok(trace);
        }
        let mut file = BufWriter::new(File::create(path)?);
        write!(file, r#"[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"Tandem"}}}}"#)?;
        let trace = Arc::new(Self {
            began: Instant::now(),
            generation: generation(),
            output: Some(Mutex::new(Output { file, tracks: HashMap::new(), rows: 0 })),
        });
        trace.flush();
        // Only a file that exists can be resolved.
        open.push((resolved(), Arc::downgrade(&trace)));
        Ok(trace)
    }

    fn output(&self) -> Option<&Mutex<Output>> {
        self.output.as_ref().filter(|_| self.generation == generation())
    }

    pub fn span(&self, track: Track<'_>, name: &str, time: Range<Instant>, (unit, amount): (&str, usize)) {
        let Some(output) = self.output() else { return };
        // A thread's spans nest as its calls do.
        let nests = matches!(track, Track::Thread);
        let (track, scheduler) = match track {
            Track::Thread => (format!("cpu {:?}", std::thread::current().id()), None),
            Track::Queue { device, scheduler, slot } => (format!("{device} queue {slot}"), Some(scheduler)),
            Track::Arrays(device) => (format!("{device} arrays"), None),
        };
        let micros = |from: Instant, to: Instant| to.saturating_duration_since(from).as_secs_f64() * 1e6;
        let (start, length) = (micros(self.began, time.start), micros(time.start, time.end));
        let Output { file, tracks, rows } = &mut *output.lock();
        let (own, mut text) = (tracks.entry(track.clone()).or_default(), String::new());
        let free =
            own.iter().position(|row| row.scheduler == scheduler && (nests || row.ended <= time.start));
        let at = free.unwrap_or_else(|| {
            *rows += 1;
            let title = if own.is_empty() { track } else { format!("{track} #{}", own.len() + 1) };
            let naming = format!(r#""name":"thread_name","args":{{"name":{}}}"#, quoted(&title));
            text = format!(",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{rows},{naming}}}");
            own.push(Row { id: *rows, scheduler, ended: time.end });
            own.len() - 1
        });
        own[at].ended = time.end;
        let event =
            format!(r#""tid":{},"name":{},"ts":{start:.3},"dur":{length:.3}"#, own[at].id, quoted(name));
        text += &format!(",\n{{\"ph\":\"X\",\"pid\":1,{event},\"args\":{{\"{unit}\":{amount}}}}}");
        // With one write the buffer empties only between events, so a process that ends in a job leaves none in half.
        report(file.write_all(text.as_bytes()));
    }

    /// Leaves the file complete, with a closing bracket that the next event overwrites.
    pub fn flush(&self) {
        let Some(output) = self.output() else { return };
        let file = &mut output.lock().file;
        report(file.write_all(b"]").and_then(|()| file.seek(SeekFrom::Current(-1)).map(drop)));
    }
}

impl Drop for Trace {
    fn drop(&mut self) {
        self.flush();
        if self.output().is_none() {
            // Dropping it would write out what the parent had buffered.
            std::mem::forget(self.output.take());
        }
    }
}

fn report(written: io::Result<()>) {
    if let Err(error) = written {
        tracing::warn!(%error, "cannot write the trace");
    }
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace(|c: char| c == '"' || c == '\\' || c.is_control(), "_"))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use serde_json::Value;

    use super::*;

    fn add(trace: &Trace, track: Track<'_>, micros: Range<u64>) {
        let at = |micros| trace.began + Duration::from_micros(micros);
        trace.span(track, "step", at(micros.start)..at(micros.end), ("items", 1));
    }

    /// The name of each span's row.
    fn rows(json: &str) -> Vec<String> {
        let events: Vec<Value> = serde_json::from_str(json).unwrap();
        let naming = |span: &Value| events.iter().find(|it| it["ph"] == "M" && it["tid"] == span["tid"]);
        let spans = events.iter().filter(|it| it["ph"] == "X");
        spans.map(|span| naming(span).unwrap()["args"]["name"].as_str().unwrap().to_owned()).collect()
    }

    #[test]
    fn copies_that_overlap_get_rows_of_their_own() -> anyhow::Result<()> {
        let (file, device) = (tempfile::NamedTempFile::new()?, Device::builder().open("cpu")?);
        let trace = Trace::open(file.path())?;
        [2..4, 3..5, 1..6, 4..7].into_iter().for_each(|time| add(&trace, Track::Arrays(&device), time));
        [2..4, 1..6].into_iter().for_each(|time| add(&trace, Track::Thread, time));
        drop(trace);
        let rows = rows(&std::fs::read_to_string(file)?);
        assert_eq!(rows[..4], ["", " #2", " #3", ""].map(|end| format!("{device} arrays{end}")));
        assert_eq!(rows[4], rows[5]);
        Ok(())
    }

    #[test]
    fn two_paths_to_a_file_share_its_trace() -> anyhow::Result<()> {
        let folder = tempfile::tempdir()?;
        std::fs::create_dir(folder.path().join("below"))?;
        let open = |path| Trace::open(&folder.path().join(path));
        let first = open("below/../trace.json")?;
        assert!(Arc::ptr_eq(&first, &open("trace.json")?));
        assert!(Arc::ptr_eq(&first, &open("below/../trace.json")?));
        assert!(!Arc::ptr_eq(&first, &open("below/trace.json")?));
        Ok(())
    }

    #[test]
    fn a_trace_that_is_cut_off_has_whole_events() -> anyhow::Result<()> {
        let file = tempfile::NamedTempFile::new()?;
        let (trace, mut written) = (Trace::open(file.path())?, 0);
        for round in 0..10 {
            (0..150).for_each(|at| add(&trace, Track::Thread, round * at..round * at + 1));
            written = rows(&format!("{}]", std::fs::read_to_string(&file)?.trim_end_matches(']'))).len();
        }
        assert!(written > 0);
        Ok(())
    }
}
