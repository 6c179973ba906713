//! Reads the system's table of processes.

#[cfg(not(target_os = "linux"))]
pub(crate) use portable::Table;
#[cfg(target_os = "linux")]
pub(crate) use procfs::Table;
use reins_model::Time;

/// An id alone is not a name: ids are used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Name {
    pub(crate) started: u64,
    pub(crate) pid: i32,
}

impl Name {
    pub(crate) fn started_at(self) -> Time {
        let started = self.started.cast_signed();
        if !cfg!(target_os = "linux") {
            return Time(started * 1000);
        }
        // Linux counts hundredths of a second since it booted.
        let uptime = std::fs::read_to_string("/proc/uptime").unwrap_or_default();
        let seconds: f64 = uptime.split(' ').next().and_then(|it| it.parse().ok()).unwrap_or_default();
        Time(Time::from(std::time::SystemTime::now()).0 - (seconds * 1000.0) as i64 + started * 10)
    }
}

/// A live process. A zombie is not one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Row {
    pub(crate) name: Name,
    pub(crate) parent: i32,
    pub(crate) session: i32,
}

/// What a process has used.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Used {
    /// On Linux this includes the children that it has reaped, which a reading can otherwise miss.
    pub cpu_ms: u64,
    /// Resident, in bytes.
    pub memory: u64,
}

/// Straight from `/proc`, which keeps little in memory and has finer start times than `sysinfo`.
#[cfg(target_os = "linux")]
mod procfs {
    use std::collections::HashSet;
    use std::fs;
    use std::os::unix::fs::DirEntryExt;
    use std::path::PathBuf;

    use super::{Name, Row, Used};

    #[derive(Default)]
    pub(crate) struct Table {
        /// The processes that were too old at the last reading, by id and by the inode of their folder, which is new
        /// when an id is used again.
        old: HashSet<(i32, u64)>,
    }

    impl Table {
        /// Those that started no earlier than `oldest`, which is the same at each call.
        pub(crate) fn rows(&mut self, oldest: u64) -> Vec<Row> {
            let (mut rows, was_old) = (Vec::new(), std::mem::take(&mut self.old));
            for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
                let Some(pid) = entry.file_name().to_str().and_then(|name| name.parse().ok()) else { continue };
                let key = (pid, entry.ino());
                let is_old = was_old.contains(&key)
                    || self.row(pid).is_some_and(|row| {
                        rows.extend((row.name.started >= oldest).then_some(row));
                        row.name.started < oldest
                    });
                // The kernel gives 1 when it has made no inode.
                self.old.extend((is_old && key.1 > 1).then_some(key));
            }
            rows
        }

        pub(crate) fn row(&mut self, pid: i32) -> Option<Row> {
            let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
            // The program's name comes first, and can hold any byte.
            let after_name = stat.iter().rposition(|&byte| byte == b')')? + 1;
            let fields: Vec<_> = str::from_utf8(&stat[after_name..]).ok()?.split_ascii_whitespace().collect();
            let (state, threads) = (*fields.first()?, *fields.get(17)?);
            // A process whose first thread has left shows as a zombie while its other threads run on.
            if state == "X" || (state == "Z" && matches!(threads, "0" | "1")) {
                return None;
            }
            Some(Row {
                name: Name { started: fields.get(19)?.parse().ok()?, pid },
                parent: fields[1].parse().ok()?,
                session: fields[3].parse().ok()?,
            })
        }

        pub(crate) fn used(&self, pid: i32) -> Option<Used> {
            let read =
                |file| Some(String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/{file}")).ok()?).into_owned());
            let (stat, status) = (read("stat")?, read("status")?);
            let times = stat.rsplit_once(')')?.1.split_ascii_whitespace().skip(11).take(4);
            let hundredths: u64 = times.map(|time| time.parse::<u64>().ok()).sum::<Option<_>>()?;
            let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
            let kib: u64 = resident.split_ascii_whitespace().next()?.parse().ok()?;
            Some(Used { cpu_ms: hundredths * 10, memory: kib << 10 })
        }

        pub(crate) fn arguments(&self, pid: i32) -> Vec<String> {
            strings(pid, "cmdline")
        }

        pub(crate) fn environment(&self, pid: i32) -> Vec<String> {
            strings(pid, "environ")
        }

        pub(crate) fn dir(&self, pid: i32) -> Option<PathBuf> {
            fs::read_link(format!("/proc/{pid}/cwd")).ok()
        }
    }

    fn strings(pid: i32, file: &str) -> Vec<String> {
        let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
        String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
    }
}

#[cfg(any(test, not(target_os = "linux")))]
mod portable {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

    use super::{Name, Row, Used};

    #[derive(Default)]
    pub(crate) struct Table(Option<System>);

    impl Table {
        pub(crate) fn rows(&mut self, oldest: u64) -> Vec<Row> {
            self.0 = self.0.take().or_else(|| System::new().ok());
            let Some(system) = &mut self.0 else { return Vec::new() };
            system.refresh_processes_specifics(ProcessesToUpdate::All, true, basics());
            system.processes().values().filter_map(row).filter(|row| row.name.started >= oldest).collect()
        }

        pub(crate) fn row(&mut self, pid: i32) -> Option<Row> {
            inspect(pid, basics(), row)?
        }

        pub(crate) fn used(&self, pid: i32) -> Option<Used> {
            let used = |process: &Process| Used { cpu_ms: process.accumulated_cpu_time(), memory: process.memory() };
            // Another user's process reads as zeros.
            inspect(pid, basics().with_cpu().with_memory(), used).filter(|used| used.memory > 0)
        }

        pub(crate) fn arguments(&self, pid: i32) -> Vec<String> {
            inspect(pid, basics().with_cmd(UpdateKind::Always), |process| strings(process.cmd())).unwrap_or_default()
        }

        pub(crate) fn environment(&self, pid: i32) -> Vec<String> {
            let kind = basics().with_environ(UpdateKind::Always);
            inspect(pid, kind, |process| strings(process.environ())).unwrap_or_default()
        }

        pub(crate) fn dir(&self, pid: i32) -> Option<PathBuf> {
            inspect(pid, basics().with_cwd(UpdateKind::Always), |process| process.cwd().map(Into::into))?
        }
    }

    fn basics() -> ProcessRefreshKind {
        ProcessRefreshKind::nothing().without_tasks()
    }

    /// Through a table of its own, so that no process's environment stays in memory.
    fn inspect<T>(pid: i32, kind: ProcessRefreshKind, read: impl FnOnce(&Process) -> T) -> Option<T> {
        let (mut system, pid) = (System::new().ok()?, Pid::from_u32(pid.cast_unsigned()));
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), true, kind);
        system.process(pid).map(read)
    }

    fn row(process: &Process) -> Option<Row> {
        let id = |pid: Pid| pid.as_u32().cast_signed();
        (process.status() != ProcessStatus::Zombie).then(|| Row {
            name: Name { started: process.start_time(), pid: id(process.pid()) },
            parent: process.parent().map_or(0, id),
            session: process.session_id().map_or(0, id),
        })
    }

    fn strings(strings: &[OsString]) -> Vec<String> {
        strings.iter().map(|string| string.to_string_lossy().into_owned()).collect()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Read;
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn the_portable_table_sees_a_process_as_the_native_one_does() {
        let script = "echo; read line";
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).env_clear().env("COLOUR", "red").stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let pid = child.id().cast_signed();
        let (mut native, mut portable) = (Table::default(), portable::Table::default());

        let row = portable.rows(0).into_iter().find(|row| row.name.pid == pid).unwrap();
        let native_row = native.row(pid).unwrap();
        assert_eq!(portable.row(pid), Some(row));
        assert_eq!((row.parent, row.session), (std::process::id().cast_signed(), native_row.session));
        assert_eq!(native_row.parent, row.parent);
        for _ in 0..2 {
            let young = native.rows(native_row.name.started);
            assert!(young.contains(&native_row) && young.iter().all(|row| row.name.started >= native_row.name.started));
        }
        for arguments in [portable.arguments(pid), native.arguments(pid)] {
            assert_eq!(arguments[1..], ["-c", script]);
        }
        assert_eq!([portable.environment(pid), native.environment(pid)], [["COLOUR=red"]; 2]);
        let here = std::env::current_dir().ok();
        assert_eq!((portable.dir(pid), native.dir(pid)), (here.clone(), here));
        for used in [portable.used(pid), native.used(pid)] {
            assert!((64 << 10..64 << 20).contains(&used.unwrap().memory));
        }

        child.kill().unwrap();
        child.wait().unwrap();
        assert_eq!((portable.row(pid), native.row(pid)), (None, None));
    }
}
