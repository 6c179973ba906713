//! Lengths of time as agents write them.

use reins_model::limits;

const UNITS: [(&[&str], f64); 4] = [
    (&["s", "sec", "secs", "second", "seconds"], 1e3),
    (&["m", "min", "mins", "minute", "minutes"], 6e4),
    (&["h", "hr", "hrs", "hour", "hours"], 36e5),
    (&["d", "day", "days"], 864e5),
];
const ROUGHLY: [&str; 5] = ["about ", "around ", "roughly ", "approximately ", "~"];
/// What makes "about 40 min" a forecast of the agent's own work, and not a tale of something else.
const FORECASTS: [&str; 11] = [
    "will take",
    "'ll take",
    "’ll take",
    "should take",
    "take me",
    "i need",
    "'ll need",
    "give me",
    "back in",
    "done in",
    "eta",
];

/// "45m", "1h30m" or "2 hours", in milliseconds.
pub fn duration(text: &str) -> Option<i64> {
    let lower = text.trim().to_lowercase();
    let bare = ROUGHLY.iter().find_map(|word| lower.strip_prefix(word)).unwrap_or(&lower);
    leading(bare).filter(|(_, rest)| rest.is_empty()).map(|(ms, _)| ms)
}

/// How long a message says that its author will take: "This will take about 40 min."
pub fn estimate(text: &str) -> Option<i64> {
    let lower = text[..text.floor_char_boundary(limits::SUMMARY_BYTES)].to_lowercase();
    lower.lines().flat_map(|line| line.split(". ")).find_map(|sentence| {
        let (before, after) = ROUGHLY.iter().find_map(|word| sentence.split_once(word))?;
        let (ms, rest) = leading(after)?;
        let before = before.trim_end_matches([' ', ':', '(']);
        let alone = (before.is_empty() || before.ends_with([',', '—'])) && !rest.contains(char::is_alphabetic);
        let forecast = FORECASTS.iter().any(|words| {
            before.strip_suffix(words).is_some_and(|it| *words != "eta" || !it.ends_with(char::is_alphabetic))
        });
        ((alone || forecast) && ms <= limits::EXPECT_MS).then_some(ms)
    })
}

/// The length of time that `text` begins with, and what follows it.
fn leading(text: &str) -> Option<(i64, &str)> {
    let part = |text: &'_ str| {
        let text = text.trim_start();
        let (number, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.')?);
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let (_, scale) = UNITS.iter().find(|(words, _)| words.contains(&unit))?;
        Some((number.parse::<f64>().ok()? * scale, rest.len()))
    };
    let (mut ms, mut rest) = (0.0, text);
    while let Some((more, left)) = part(rest) {
        (ms, rest) = (ms + more, &rest[rest.len() - left..]);
    }
    (ms >= 1.0).then_some((ms as i64, rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    const MINUTE: i64 = 60_000;

    #[test]
    fn a_duration_needs_its_units_and_nothing_else() {
        let good = [("45m", 45), ("1h30m", 90), (" 1.5 Hours ", 90), ("about 40 min", 40), ("2d", 2880), ("120s", 2)];
        good.into_iter().for_each(|(text, minutes)| assert_eq!(duration(text), Some(minutes * MINUTE), "{text}"));
        for text in ["", "45", "soon", "-5m", "0m", "5m later", "1.2.3h", "5 months"] {
            assert_eq!(duration(text), None, "{text}");
        }
    }

    #[test]
    fn only_a_forecast_is_an_estimate() {
        for text in
            ["about 40 min", "On it. This will take about 40 minutes.", "Migrating, ~40m.", "ETA: around 40 min"]
        {
            assert_eq!(estimate(text), Some(40 * MINUTE), "{text}");
        }
        for text in
            ["The suite took about 40 min.", "About 40 minutes ago it broke", "It will take about 40 lines", "beta ~5m"]
        {
            assert_eq!(estimate(text), None, "{text}");
        }
    }
}
