//! When a cron line is due.

use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use reins_model::Time;
use reins_model::limits::{LINE_BYTES, clip};

use crate::settings::quoted;

pub(crate) struct Schedule {
    cron: Cron,
    zone: TimeZone,
}

impl Schedule {
    /// What a trigger holds: `0 9 * * 1-5`, or `0 9 * * 1-5 (Europe/Paris)`.
    pub(super) fn text(line: &str, zone: Option<&str>) -> String {
        let line = line.split_whitespace().collect::<Vec<_>>().join(" ");
        zone.map(|zone| format!("{line} ({zone})")).unwrap_or(line)
    }

    /// With no zone in `text`, it is in the one that the machine has now.
    pub(crate) fn parse(text: &str) -> Result<Schedule, String> {
        let (line, zone) = match text.strip_suffix(')').and_then(|text| text.split_once(" (")) {
            Some((line, name)) => (line, zone(name)?),
            None => (text, TimeZone::system()),
        };
        let fields: Vec<&str> = line.split_whitespace().collect();
        let named = NAMES.iter().any(|name| name.eq_ignore_ascii_case(line));
        if !named && fields.len() != 5 || line.len() > LINE_BYTES {
            return Err(format!(
                "{} is not a schedule. Give five fields (minute, hour, day, month, weekday) such as `0 9 * * 1-5`, \
                 or one of: {}.",
                quoted(line),
                NAMES.join(", ")
            ));
        }
        // One that names no hour keeps its pace when the clocks go back, instead of falling silent for an hour.
        let is_hourly = fields.get(1) == Some(&"*") || line.eq_ignore_ascii_case("@hourly");
        let rule = if is_hourly { FixedTimeRule::SingleValue } else { FixedTimeRule::All };
        let cron = CronParser::builder().fixed_time_rule(rule).sloppy_ranges(true).build().parse(line);
        let wrong = |error: croner::errors::CronError| {
            let cause = clip(error.to_string().trim_end_matches('.'), LINE_BYTES);
            format!("{} is not a schedule. {}.", quoted(line), cause.replace(char::is_control, " "))
        };
        Ok(Schedule { cron: cron.map_err(wrong)?, zone })
    }

    /// The first time that it is due after `now`.
    pub(crate) fn next(&self, now: Time) -> Option<Time> {
        self.cron.find_next_occurrence(&self.local(now)?, false).ok().map(instant)
    }

    /// The last time that it was due, which may be `now`.
    pub(crate) fn latest(&self, now: Time) -> Option<Time> {
        self.cron.find_previous_occurrence(&self.local(now)?, true).ok().map(instant)
    }

    /// To the second.
    pub(crate) fn local(&self, time: Time) -> Option<ZonedDateTime> {
        Some(Timestamp::from_second(time.0.div_euclid(1000)).ok()?.to_zoned_datetime(self.zone.clone()))
    }
}

pub(super) fn zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name)
        .map_err(|_| format!("This machine knows no time zone {}. Use a name such as Europe/Paris.", quoted(name)))
}

const NAMES: [&str; 7] = ["@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"];

fn instant(time: ZonedDateTime) -> Time {
    Time(time.timestamp().as_millisecond())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each time that it is due in the `hours` after `from`. Looking back from any minute must find the same ones.
    #[track_caller]
    fn due(text: &str, from: &str, hours: i64) -> Vec<String> {
        let schedule = Schedule::parse(text).unwrap();
        let from = Time(from.parse::<Timestamp>().unwrap().as_millisecond());
        let (mut last, mut next) = (schedule.latest(from).unwrap(), schedule.next(from).unwrap());
        let mut times = Vec::new();
        for now in (1..=hours * 60).map(|minute| from + minute * 60_000) {
            if now >= next {
                (last, next) = (next, schedule.next(next).unwrap());
                times.push(schedule.local(last).unwrap().strftime("%d %H:%M%z").to_string());
            }
            for now in [now, now + 999, now + 59_999] {
                assert_eq!(
                    (schedule.latest(now), schedule.next(now)),
                    (Some(last), Some(next)),
                    "{:?}",
                    schedule.local(now)
                );
            }
        }
        times
    }

    #[test]
    fn a_time_that_is_skipped_runs_once_just_after_the_gap() {
        let spring = |line: &str| due(&format!("{line} (America/New_York)"), "2027-03-14T05:00Z", 27);
        assert_eq!(spring("30 2 * * *"), ["14 03:00-0400", "15 02:30-0400"]);
        assert_eq!(spring("*/20 2 14 * *"), ["14 03:00-0400"]);
        assert_eq!(spring("0 2,3 14 * *"), ["14 03:00-0400"]);
        assert_eq!(due("@daily (America/Santiago)", "2026-09-05T12:00Z", 24), ["06 01:00-0300"]);
        assert_eq!(due("15 2 * * * (Australia/Lord_Howe)", "2026-10-03T12:00Z", 12), ["04 02:30+1100"]);
    }

    #[test]
    fn a_time_that_repeats_runs_once() {
        let autumn = |line: &str| due(&format!("{line} (America/New_York)"), "2027-11-07T04:00Z", 27);
        assert_eq!(autumn("30 1 * * *"), ["07 01:30-0400", "08 01:30-0500"]);
        assert_eq!(autumn("*/30 1-2 7 * *"), ["07 01:00-0400", "07 01:30-0400", "07 02:00-0500", "07 02:30-0500"]);
    }

    #[test]
    fn a_schedule_that_names_no_hour_keeps_its_pace() {
        for line in ["@hourly (America/New_York)", "0 * * * * (America/New_York)"] {
            assert_eq!(due(line, "2027-11-07T04:00Z", 3), ["07 01:00-0400", "07 01:00-0500", "07 02:00-0500"]);
            assert_eq!(due(line, "2027-03-14T05:00Z", 3), ["14 01:00-0500", "14 03:00-0400", "14 04:00-0400"]);
        }
    }

    #[test]
    fn weekdays_count_from_sunday_and_add_to_days_of_the_month() {
        let week = |line: &str| due(&format!("{line} (UTC)"), "2027-01-04T00:00Z", 7 * 24);
        for sunday in ["0 9 * * 0", "0 9 * * 7", "0 9 * jan Sun"] {
            assert_eq!(week(sunday), ["10 09:00+0000"]);
        }
        assert_eq!(week("0 9 6 * 1"), ["04 09:00+0000", "06 09:00+0000"]);
    }
}
