//! Each session's processes, with their memory and their use of the CPU.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use reins_model::{MachineId, ProcessLoad, SessionId, SessionLoad, limits};
use reins_runtimes::SupervisorReport;

const MOST_SESSIONS: usize = 200;
const MOST_NAMED: usize = 8;
const PROGRAM_BYTES: usize = 60;

pub(super) struct Sessions {
    prefix: String,
    last: Instant,
    /// What each session's processes had used by then.
    cpu_ms: HashMap<SessionId, u64>,
}

impl Sessions {
    pub(super) fn open(machine: MachineId) -> Sessions {
        let mut sessions = Sessions { prefix: format!("{machine}:"), last: Instant::now(), cpu_ms: HashMap::new() };
        sessions.read();
        sessions
    }

    /// Those with the most memory first.
    pub(super) fn read(&mut self) -> Vec<SessionLoad> {
        let mut found: BTreeMap<SessionId, Vec<_>> = BTreeMap::new();
        for member in SupervisorReport::census(&self.prefix).into_iter().filter(|member| !member.is_supervisor) {
            let named = member.marker.strip_prefix(&self.prefix).and_then(|rest| rest.split('/').next()?.parse().ok());
            if let Some(session) = named {
                found.entry(session).or_default().push(member);
            }
        }
        let span_ms = std::mem::replace(&mut self.last, Instant::now()).elapsed().as_millis().max(1) as u64;
        let before = std::mem::take(&mut self.cpu_ms);
        let mut loads = Vec::new();
        for (session, mut members) in found {
            let cpu_ms: Option<u64> = members.iter().map(|member| Some(member.used?.cpu_ms)).sum();
            self.cpu_ms.extend(cpu_ms.map(|ms| (session, ms)));
            // Where the sum has fallen, a process took its time with it, and what was used is not known.
            let spent = cpu_ms.zip(before.get(&session)).and_then(|(now, then)| now.checked_sub(*then));
            members.sort_by_key(|member| Reverse(member.used.map(|used| used.memory)));
            let named = members.iter().take(MOST_NAMED).map(|member| ProcessLoad {
                pid: member.pid,
                program: limits::first_line(&member.program, PROGRAM_BYTES),
                memory: member.used.map(|used| used.memory),
            });
            loads.push(SessionLoad {
                session,
                processes: members.len() as u32,
                memory: members.iter().map(|member| Some(member.used?.memory)).sum(),
                cpu_percent: spent.map(|ms| (ms * 100 / span_ms) as u32),
                largest: named.collect(),
            });
        }
        loads.sort_by_key(|load| Reverse(load.memory));
        loads.truncate(MOST_SESSIONS);
        loads
    }
}
