//! When a photo was taken, by the clock of the place.

use std::{fmt, str::FromStr, sync::LazyLock};

use anyhow::{Context, Result};
use jiff::{
    Timestamp, ToSpan,
    civil::{Date, Time},
    tz::Offset,
};
use regex_lite::{Captures, Regex};

/// Year first, with or without separators, and perhaps a time and an offset from UTC.
const PATTERN: &str = r"(\d{4})[-_.:/]?(\d\d)[-_.:/]?(\d\d)(?:(?:[T_ .-]| at )?(\d\d)[-_.:h]?(\d\d)(?:[-_.:m]?(\d\d)(?:\.?\d{1,6})?)?(Z|[+-]\d\d:\d\d)?)?";
/// A clock that reads earlier than this was never set.
const FIRST_YEAR: i16 = 2005;
/// A clock that goes back this many days, into a January, has lost its setting.
const RESET_DAYS: i32 = 180;

/// A local date, with as much more as is known.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct When {
    pub date: Date,
    pub time: Option<Time>,
    /// From UTC, as `Z` or `+08:00`.
    pub offset: Option<String>,
}

impl When {
    /// The first date in a file's name or a path, and the byte at which it starts.
    pub(crate) fn within(name: &str) -> Option<(Self, usize)> {
        static WITHIN: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(&format!(r"(?:^|\D){PATTERN}(?:\D|$)")).expect("it is sound")
        });
        let dated = |parts: Captures| {
            // What follows a date may be a counter, and no time.
            let day = || [&parts[1], &parts[2], &parts[3]].concat().parse().ok();
            Some((Self::from_parts(&parts).or_else(day)?, parts.get(1)?.start()))
        };
        // A run of digits, such as a serial number, is a date only if it is a recent one.
        WITHIN
            .captures_iter(name)
            .filter_map(dated)
            .find(|(own, _): &(Self, _)| (1970..2100).contains(&own.date.year()))
    }

    fn from_parts(parts: &Captures) -> Option<Self> {
        let number = |place| parts.get(place)?.as_str().parse::<i8>().ok();
        let date = Date::new(parts[1].parse().ok()?, number(2)?, number(3)?).ok()?;
        let time = number(4)
            .zip(number(5))
            .map(|(hour, minute)| Time::new(hour, minute, number(6).unwrap_or(0), 0));
        Some(Self {
            date,
            time: time.transpose().ok()?,
            offset: parts.get(7).map(|own| own.as_str().into()),
        })
    }

    /// Why a camera that wrote this cannot be believed, given the latest date that it wrote before.
    pub(crate) fn doubt(&self, latest: Option<Date>) -> Option<String> {
        let today = Offset::UTC.to_datetime(Timestamp::now()).date();
        let has_gone_back = latest.is_some_and(|own| {
            self.date.month() == 1 && self.date < own.saturating_sub(RESET_DAYS.days())
        });
        if self.date > today.saturating_add(2.days()) {
            Some(format!("its clock reads {self}, which is in the future"))
        } else {
            (self.date.year() < FIRST_YEAR || has_gone_back)
                .then(|| format!("its clock reads {self}, and seems to have been reset"))
        }
    }
}

impl FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        static WHOLE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(&format!("^{PATTERN}$")).expect("it is sound"));
        let when = WHOLE.captures(text.trim()).as_ref().and_then(Self::from_parts);
        when.context("write a time with the year first, as 2026-07-14 or 2026-07-14T09:12")
    }
}

/// ISO 8601, in which a site's photos sort by their time.
impl fmt::Display for When {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let time = self.time.map(|time| format!("T{time}")).unwrap_or_default();
        write!(f, "{}{time}{}", self.date, self.offset.as_deref().unwrap_or_default())
    }
}

/// The day of a time that the survey holds.
pub fn day_of(taken_at: &str) -> Result<Date> {
    Ok(taken_at.get(..10).unwrap_or_default().parse()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_from_the_names_that_cameras_and_phones_give() {
        for (name, expected) in [
            ("0a5bb6f4.2020-06-30_20-41-05.jpg", Some("2020-06-30T20:41:05")),
            ("IMG_20260714_091203.jpg", Some("2026-07-14T09:12:03")),
            ("PXL_20260714_091203123.jpg", Some("2026-07-14T09:12:03")),
            ("WhatsApp Image 2026-07-14 at 09.12.03.jpeg", Some("2026-07-14T09:12:03")),
            ("IMG-20260714-WA0001.jpg", Some("2026-07-14")),
            ("north_20260714_0060.jpg", Some("2026-07-14")),
            ("20260714-4821.jpg", Some("2026-07-14")),
            ("traps/2026/07/14", Some("2026-07-14")),
            ("07-08-2026.jpg", None),
            ("IP007000217.jpg", None),
            ("00120315.jpg", None),
            ("2026-02-30.jpg", None),
        ] {
            assert_eq!(
                When::within(name).map(|(own, _)| own.to_string()).as_deref(),
                expected,
                "{name}"
            );
        }
        assert_eq!(
            "2026-07-14 09:12+08:00".parse::<When>().unwrap().to_string(),
            "2026-07-14T09:12:00+08:00"
        );
    }

    #[test]
    fn a_clock_that_was_reset_or_runs_ahead_is_doubted() {
        let doubt = |text: &str, latest: Option<&str>| {
            text.parse::<When>().unwrap().doubt(latest.map(|own| own.parse().unwrap()))
        };
        assert!(doubt("2000-01-01", None).is_some() && doubt("2099-06-01", None).is_some());
        assert!(doubt("2018-01-03", Some("2026-07-01")).is_some());
        assert_eq!(
            [doubt("2018-01-03", None), doubt("2025-07-01", Some("2026-07-01"))],
            [None, None]
        );
    }
}
