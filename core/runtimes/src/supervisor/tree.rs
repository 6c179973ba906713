//! Finds the processes of a run, by their parents and by a marker in their environment, and ends them.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::leftovers;
use super::table::{Name, Row, Table, Used};

/// The variable that every process of a run inherits.
pub const MARKER: &str = "REINS_RUN";

pub(crate) enum Marker {
    Exactly(String),
    Prefix(String),
}

/// A process of a run.
#[derive(Clone, Debug)]
pub struct Member {
    /// That of its topmost ancestor in the run, since a command can change its own.
    pub marker: String,
    pub pid: i32,
    /// With `pid`, it names the process.
    pub started: u64,
    /// Without its arguments, which can hold secrets.
    pub program: String,
    pub is_supervisor: bool,
    pub is_runtime: bool,
    /// Neither the supervisor, nor the runtime or one of its helpers.
    pub is_command: bool,
    pub used: Option<Used>,
}

pub(crate) struct Tree {
    table: Table,
    marker: Marker,
    this: i32,
    /// Whether this process's own children belong.
    rooted_here: bool,
    /// No member started before this. Nothing that a run starts is older than its supervisor.
    oldest: u64,
    /// Once a member, always one: that is how a process is followed after it loses both parent and marker.
    known: HashSet<Name>,
    /// Read and found unmarked, so that following a run does not read every environment on the machine each time.
    strangers: HashSet<Name>,
}

impl Tree {
    pub(crate) fn marked(marker: Marker) -> Tree {
        Tree {
            table: Table::default(),
            marker,
            this: std::process::id().cast_signed(),
            rooted_here: false,
            oldest: 0,
            known: HashSet::new(),
            strangers: HashSet::new(),
        }
    }

    pub(super) fn below_this_process(marker: Marker) -> Tree {
        let mut tree = Tree::marked(marker);
        let oldest = tree.table.row(tree.this).map_or(0, |this| this.name.started);
        Tree { rooted_here: true, oldest, ..tree }
    }

    /// Kills every member, and returns when they are gone. One that refuses signals (under `sudo`) is left.
    pub(crate) fn kill(&mut self) {
        let (mut frozen, mut untouchable) = (HashSet::new(), HashSet::new());
        let mut pause = Duration::from_millis(1);
        // A process can gain the marker when it executes a program.
        self.strangers.clear();
        // Reading the table is not atomic: it can miss the child of a process that forks and leaves meanwhile.
        let mut empty_readings = 0;
        while empty_readings < 2 {
            let mut names: Vec<_> = self.members().iter().map(|row| row.name).collect();
            names.retain(|name| !untouchable.contains(name));
            if names.is_empty() {
                empty_readings += 1;
                continue;
            }
            empty_readings = 0;
            // All are frozen before any is killed, so that none forks a child whose parent is then gone.
            let all_frozen = names.iter().all(|name| frozen.contains(name));
            for name in names {
                if self.send(name, if all_frozen { Signal::KILL } else { Signal::STOP }).is_err() {
                    untouchable.insert(name);
                }
                frozen.insert(name);
            }
            if all_frozen {
                std::thread::sleep(pause);
                pause = (pause * 2).min(Duration::from_millis(100));
            }
        }
    }

    pub(super) fn signal(&mut self, rows: &[Row], signal: Signal) {
        for row in rows {
            let _ = self.send(row.name, signal);
        }
    }

    /// The marked processes, the known ones and their descendants, oldest first.
    pub(super) fn members(&mut self) -> Vec<Row> {
        let rows = self.table.rows(self.oldest);
        let mut strangers = HashSet::new();
        for row in rows.iter().filter(|row| row.name.pid != self.this) {
            if self.known.contains(&row.name) {
                continue;
            }
            if !self.strangers.contains(&row.name) && self.is_marked(row.name.pid) {
                self.known.insert(row.name);
            } else {
                strangers.insert(row.name);
            }
        }
        self.strangers = strangers;
        self.follow_parents(rows)
    }

    /// The known processes and their descendants. Under a subreaper, that is everything the runtime forked.
    pub(super) fn descendants(&mut self) -> Vec<Row> {
        let rows = self.table.rows(self.oldest);
        self.follow_parents(rows)
    }

    pub(super) fn census(&mut self) -> Vec<Member> {
        let rows = self.members();
        let parents: HashMap<i32, i32> = rows.iter().map(|row| (row.name.pid, row.parent)).collect();
        let top = |pid: i32| {
            let line = std::iter::successors(Some(pid), |pid| parents.get(pid).copied());
            line.take(rows.len()).take_while(|pid| parents.contains_key(pid)).last().unwrap_or(pid)
        };
        let mut census = Vec::new();
        for root in rows.iter().map(|row| row.name.pid).filter(|&pid| top(pid) == pid) {
            let Some(marker) = self.marker_of(root) else { continue };
            let supervised = self.arguments(root).get(1).is_some_and(|word| word == super::SUBCOMMAND);
            // A supervisor's other children are orphans that it adopted, and so are younger.
            let runtime = rows.iter().find(|row| supervised && row.parent == root).map(|row| row.name.pid);
            let helpers = runtime.map(|runtime| leftovers::helpers(&rows, runtime)).unwrap_or_default();
            for Name { started, pid } in rows.iter().map(|row| row.name).filter(|name| top(name.pid) == root) {
                let path = self.arguments(pid).into_iter().next().unwrap_or_default();
                let program = path.split(' ').next().and_then(|path| path.rsplit('/').next()).unwrap_or_default();
                let is_supervisor = supervised && pid == root;
                census.push(Member {
                    marker: marker.clone(),
                    pid,
                    started,
                    program: program.to_owned(),
                    is_supervisor,
                    is_runtime: runtime == Some(pid),
                    is_command: !is_supervisor && !helpers.contains(&pid),
                    used: self.table.used(pid),
                });
            }
        }
        census
    }

    pub(super) fn arguments(&self, pid: i32) -> Vec<String> {
        self.table.arguments(pid)
    }

    fn follow_parents(&mut self, mut rest: Vec<Row>) -> Vec<Row> {
        let mut parents: HashSet<i32> = self.rooted_here.then_some(self.this).into_iter().collect();
        let mut members = Vec::new();
        rest.retain(|row| row.name.pid != self.this);
        loop {
            let found = members.len();
            members.extend(rest.extract_if(.., |row| self.known.contains(&row.name) || parents.contains(&row.parent)));
            if members.len() == found {
                break;
            }
            parents.extend(members[found..].iter().map(|row| row.name.pid));
        }
        self.known = members.iter().map(|row| row.name).collect();
        members.sort_by_key(|row| row.name);
        members
    }

    fn marker_of(&self, pid: i32) -> Option<String> {
        let environment = self.table.environment(pid);
        environment.iter().find_map(|entry| Some(entry.strip_prefix(MARKER)?.strip_prefix('=')?.to_owned()))
    }

    fn is_marked(&self, pid: i32) -> bool {
        let environment = self.table.environment(pid);
        let mut values = environment.iter().filter_map(|entry| entry.strip_prefix(MARKER)?.strip_prefix('='));
        values.any(|value| match &self.marker {
            Marker::Exactly(marker) => value == marker,
            Marker::Prefix(prefix) => value.starts_with(prefix),
        })
    }

    pub(super) fn is_alive(&mut self, name: Name) -> bool {
        self.table.row(name.pid).is_some_and(|row| row.name == name)
    }

    fn send(&mut self, name: Name, signal: Signal) -> rustix::io::Result<()> {
        match Pid::from_raw(name.pid) {
            Some(pid) if self.is_alive(name) => kill_process(pid, signal),
            _ => Ok(()),
        }
    }
}
