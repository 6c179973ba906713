//! Figures in words, and the scales that they are drawn on.

/// "45 s", "7 min 12 s", "3 h 5 min".
pub(crate) fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, 0, 0) if ms > 0 => "under 1 s".into(),
        (0, 0, seconds) => format!("{seconds} s"),
        (0, minutes, 0) => format!("{minutes} min"),
        (0, minutes, seconds) => format!("{minutes} min {seconds} s"),
        (hours, 0, _) => format!("{hours} h"),
        (hours, minutes, _) => format!("{hours} h {minutes} min"),
    }
}

pub(crate) fn cost(microdollars: u64) -> String {
    match microdollars {
        1..5000 => "under $0.01".into(),
        _ => format!("${:.2}", microdollars as f64 / 1e6),
    }
}

/// "950", "12.3k", "2M".
pub(crate) fn number(count: u64) -> String {
    let (unit, letter) = match count {
        0..1000 => return count.to_string(),
        1000..999_950 => (1e3, 'k'),
        999_950..999_950_000 => (1e6, 'M'),
        _ => (1e9, 'B'),
    };
    format!("{}{letter}", format!("{:.1}", count as f64 / unit).trim_end_matches(".0"))
}

pub(super) fn bytes(bytes: u64) -> String {
    match bytes >> 20 {
        0 => format!("{} KiB", bytes >> 10),
        mebibytes @ 1..1024 => format!("{mebibytes} MiB"),
        _ => format!("{:.1} GiB", bytes as f64 / f64::from(1 << 30)),
    }
}

/// The least round step of which two reach `most`.
pub(super) fn step(most: u64) -> u64 {
    let rounds = (0..19).flat_map(|power| [1, 2, 3, 5].map(|digit| digit * 10_u64.pow(power)));
    rounds.into_iter().find(|step| step * 2 >= most).unwrap_or(u64::MAX / 2)
}

/// The same for milliseconds, whose round numbers are the clock's.
pub(super) fn time_step(most: u64) -> u64 {
    let mut rounds = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800].into_iter().map(|seconds| seconds * 1000);
    rounds.find(|step| step * 2 >= most).unwrap_or_else(|| step(most.div_ceil(3_600_000)).saturating_mul(3_600_000))
}
