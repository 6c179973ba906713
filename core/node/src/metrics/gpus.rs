//! What a machine tells of its GPUs with no privileges: sysfs for AMD, `nvidia-smi`, and `ioreg` on a Mac.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use reins_model::{Gpu, Memory};

const NVIDIA: [&str; 3] = [
    "nvidia-smi",
    "--query-gpu=name,utilization.gpu,memory.used,memory.total,temperature.gpu",
    "--format=csv,noheader,nounits",
];
const IOREG: [&str; 8] = ["/usr/sbin/ioreg", "-r", "-d", "1", "-w", "0", "-c", "IOAccelerator"];
/// A driver that hangs must not hold back the other readings for long.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Gpus {
    /// The program is not installed, so it is not tried again while this watch lasts.
    is_missing: bool,
}

impl Gpus {
    pub(super) async fn read(&mut self) -> Vec<Gpu> {
        if cfg!(target_os = "macos") {
            return from_ioreg(&self.run(&IOREG).await.unwrap_or_default());
        }
        let mut gpus =
            tokio::task::spawn_blocking(|| from_sysfs(Path::new("/sys/class/drm"))).await.unwrap_or_default();
        gpus.extend(from_nvidia(&self.run(&NVIDIA).await.unwrap_or_default()));
        gpus
    }

    async fn run(&mut self, words: &[&str]) -> Option<String> {
        let (program, args) = words.split_first().filter(|_| !self.is_missing)?;
        let mut command = tokio::process::Command::new(program);
        let running = command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let child = running.kill_on_drop(true).spawn();
        self.is_missing = child.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::NotFound);
        let output = tokio::time::timeout(PATIENCE, child.ok()?.wait_with_output()).await.ok()?.ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn from_sysfs(drm: &Path) -> Vec<Gpu> {
    let number = |path: &Path| std::fs::read_to_string(path).ok()?.trim().parse::<u64>().ok();
    let listed = |folder: &Path| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut cards: Vec<String> = listed(drm).filter_map(|entry| entry.file_name().into_string().ok()).collect();
    // Connectors are listed beside their cards, as card0-DP-1.
    cards.retain(|name| name.strip_prefix("card").is_some_and(|index| index.parse::<u32>().is_ok()));
    cards.sort();
    let read = |name: String| {
        let device = drm.join(&name).join("device");
        let percent = number(&device.join("gpu_busy_percent"))?.try_into().ok();
        let [used, total] = ["mem_info_vram_used", "mem_info_vram_total"].map(|file| number(&device.join(file)));
        let millidegrees = listed(&device.join("hwmon")).find_map(|sensor| number(&sensor.path().join("temp1_input")));
        let celsius = millidegrees.and_then(|milli| (milli / 1000).try_into().ok());
        Some(Gpu { name, percent, memory: used.zip(total).map(|(used, total)| Memory { used, total }), celsius })
    };
    cards.into_iter().filter_map(read).collect()
}

/// A figure that the card lacks reads `[N/A]`.
fn from_nvidia(csv: &str) -> Vec<Gpu> {
    let read = |line: &str| {
        let fields: Vec<&str> = line.rsplitn(5, ',').map(str::trim).collect();
        let [celsius, total, used, percent, name] = fields[..] else { return None };
        let bytes = |mebibytes: &str| mebibytes.parse::<u64>().ok()?.checked_mul(1 << 20);
        let memory = bytes(used).zip(bytes(total)).map(|(used, total)| Memory { used, total });
        Some(Gpu { name: name.to_owned(), percent: percent.parse().ok(), memory, celsius: celsius.parse().ok() })
    };
    csv.lines().filter_map(read).collect()
}

fn from_ioreg(listing: &str) -> Vec<Gpu> {
    let read = |entry: &str| {
        let after = |key: &str| Some(entry.split_once(key)?.1);
        let percent = after("\"Device Utilization %\"=")?.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok();
        let name = after("\"model\" = \"").and_then(|rest| rest.split('"').next()).or(entry.split(' ').next())?;
        Some(Gpu { name: name.to_owned(), percent, memory: None, celsius: None })
    };
    listing.split("+-o ").filter_map(read).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(name: &str, percent: Option<u8>, memory: Option<(u64, u64)>, celsius: Option<u8>) -> Gpu {
        Gpu { name: name.into(), percent, memory: memory.map(|(used, total)| Memory { used, total }), celsius }
    }

    #[test]
    fn a_figure_that_nvidia_smi_lacks_is_absent() {
        let read = from_nvidia("Big Card, 37, 1, 8, 61\nOdd, Card, [N/A], [N/A], 4, 40\nNo devices were found\n");
        let wanted =
            [gpu("Big Card", Some(37), Some((1 << 20, 8 << 20)), Some(61)), gpu("Odd, Card", None, None, Some(40))];
        assert_eq!(read, wanted);
    }

    #[test]
    fn ioreg_gives_each_accelerator_that_has_a_figure() {
        let listing = "+-o AGX  <class AGX>\n {\n \"model\" = \"Apple M2\"\n \"PerformanceStatistics\" = \
            {\"Tiler Utilization %\"=3,\"Device Utilization %\"=19}\n }\n+-o Mute  <class Mute>\n {\n }\n";
        assert_eq!(from_ioreg(listing), [gpu("Apple M2", Some(19), None, None)]);
    }

    #[test]
    fn sysfs_gives_cards_and_not_their_connectors() {
        let drm = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("card1/device/gpu_busy_percent", "12\n"),
            ("card1/device/hwmon/hwmon4/temp1_input", "48000\n"),
            ("card1-DP-1/device/gpu_busy_percent", "12\n"),
            ("card0/device/vendor", "0x8086\n"),
        ] {
            let path = drm.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(from_sysfs(drm.path()), [gpu("card1", Some(12), None, Some(48))]);
    }
}
