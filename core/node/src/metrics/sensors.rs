//! A machine's CPU, memory and temperature.

use reins_model::{Load, MachineId, Memory};
use sysinfo::{Components, System};

use super::sessions::Sessions;

/// A sensor that is not wired up reads zero, or far outside this.
const PLAUSIBLE_CELSIUS: std::ops::Range<f32> = 1.0..150.0;

/// Everything here blocks.
pub(super) struct Sensors {
    system: Option<System>,
    components: Option<Components>,
    sessions: Sessions,
}

impl Sensors {
    pub(super) fn open(machine: MachineId) -> Sensors {
        let mut system = System::new().ok();
        system.iter_mut().for_each(System::refresh_cpu_usage);
        Sensors { system, components: Components::new_with_refreshed_list().ok(), sessions: Sessions::open(machine) }
    }

    pub(super) fn read(&mut self) -> Load {
        let mut load = Load { sessions: self.sessions.read(), ..Load::default() };
        if let Some(system) = &mut self.system {
            system.refresh_cpu_usage();
            system.refresh_memory();
            load.cores = Some(system.cpus().len() as u32).filter(|cores| *cores > 0);
            let usage = Some(system.global_cpu_usage()).filter(|usage| usage.is_finite() && load.cores.is_some());
            load.cpu_percent = usage.map(|usage| usage.round().min(100.0) as u8);
            load.memory =
                Some(Memory { used: system.used_memory(), total: system.total_memory() }).filter(|it| it.total > 0);
        }
        if let Some(components) = &mut self.components {
            components.refresh(true);
            let readings =
                components.iter().filter_map(|it| it.temperature()).filter(|it| PLAUSIBLE_CELSIUS.contains(it));
            load.celsius = readings.map(|celsius| celsius.round() as u8).max();
        }
        load
    }
}
