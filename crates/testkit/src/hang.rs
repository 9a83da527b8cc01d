//! Ending a process that hangs, after showing where its threads are.

use std::process::{self, Command};

/// The report comes from another process, as the thread that hangs may hold any lock of this one. It goes to standard
/// output, as an isolated test's errors are shown only once its process is gone, which a driver can prevent.
const REPORT: &str = r#"
    printf '\n%s\n' "$1" >&2
    echo "The threads of the process that hangs ($PPID):"
    for task in /proc/$PPID/task/*; do
        echo "$(cat $task/comm): $(grep State $task/status), in $(cat $task/wchan)"
    done 2>/dev/null
    debugger=$(command -v gdb || command -v cuda-gdb) &&
        timeout -s KILL 20 "$debugger" -nx -batch -iex 'set debuginfod enabled off' -p $PPID -ex 'thread apply all bt 30' 2>&1
    # A debugger that was killed may have left the process stopped.
    kill -CONT $PPID
"#;

pub(crate) fn abort(why: &str) -> ! {
    if Command::new("sh").args(["-c", REPORT, "sh", why]).status().is_err() {
        eprintln!("\n{why}");
    }
    process::abort()
}
