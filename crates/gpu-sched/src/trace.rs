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

/// A row of the timeline.
pub(crate) enum Track<'a> {
    /// The thread that is calling.
    Thread,
    /// One of a device's queues, by the device's own clock.
    Queue(&'a Device, usize),
    /// Blocking copies of resident arrays, by the host's clock.
    Arrays(&'a Device),
}

#[derive(Debug)]
struct Output {
    file: BufWriter<File>,
    tracks: HashMap<String, usize>,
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
    /// Schedulers that are alive at once, and name one file, share it.
    pub fn open(path: &Path) -> io::Result<Arc<Self>> {
        type Open = Vec<(PathBuf, Weak<Trace>)>;
        static OPEN: PerProcess<Mutex<Open>> = PerProcess::new();
        let mut open = OPEN.get().lock();
        open.retain(|(_, trace)| trace.strong_count() > 0);
        if let Some(trace) =
            open.iter().find(|(other, _)| other == path).and_then(|(_, trace)| trace.upgrade())
        {
            return Ok(trace);
        }
        let mut file = BufWriter::new(File::create(path)?);
        write!(file, r#"[{{"ph":"M","pid":1,"name":"process_name","args":{{"name":"Tandem"}}}}"#)?;
        let trace = Arc::new(Self {
            began: Instant::now(),
            generation: generation(),
            output: Some(Mutex::new(Output { file, tracks: HashMap::new() })),
        });
        trace.flush();
        open.push((path.to_owned(), Arc::downgrade(&trace)));
        Ok(trace)
    }

    fn output(&self) -> Option<&Mutex<Output>> {
        self.output.as_ref().filter(|_| self.generation == generation())
    }

    pub fn span(&self, track: Track<'_>, name: &str, time: Range<Instant>, (unit, amount): (&str, usize)) {
        let Some(output) = self.output() else { return };
        let track = match track {
            Track::Thread => format!("cpu {:?}", std::thread::current().id()),
            Track::Queue(device, slot) => format!("{device} queue {slot}"),
            Track::Arrays(device) => format!("{device} arrays"),
        };
        let micros = |from: Instant, to: Instant| to.saturating_duration_since(from).as_secs_f64() * 1e6;
        let (start, length) = (micros(self.began, time.start), micros(time.start, time.end));
        let Output { file, tracks } = &mut *output.lock();
        let next = tracks.len() + 1;
        let mut text = String::new();
        let row = *tracks.entry(track).or_insert_with_key(|track| {
            let naming = format!(r#""name":"thread_name","args":{{"name":{}}}"#, quoted(track));
            text = format!(",\n{{\"ph\":\"M\",\"pid\":1,\"tid\":{next},{naming}}}");
            next
        });
        let event = format!(r#""tid":{row},"name":{},"ts":{start:.3},"dur":{length:.3}"#, quoted(name));
        report(write!(file, "{text},\n{{\"ph\":\"X\",\"pid\":1,{event},\"args\":{{\"{unit}\":{amount}}}}}"));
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
