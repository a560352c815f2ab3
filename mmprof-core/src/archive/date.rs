//! The date of a build.

use super::error::{ArchiveError, Result};
use chrono::{DateTime, Datelike, SecondsFormat, SubsecRound, Utc};
use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

/// A timestamp from 1970 to 9999, formatted as RFC 3339 in UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Date(DateTime<Utc>);

impl Date {
    fn new(moment: DateTime<Utc>) -> Result<Self> {
        (1970..=9999)
            .contains(&moment.year())
            .then_some(Self(moment))
            .ok_or(ArchiveError::DateOutOfRange)
    }

    /// Truncates the date to whole seconds, for display.
    pub fn to_the_second(self) -> Self {
        Self(self.0.trunc_subsecs(0))
    }

    /// Returns the calendar day, such as `2026-03-14`.
    pub fn day(self) -> String {
        self.0.date_naive().to_string()
    }

    pub fn micros_since_epoch(self) -> i64 {
        self.0.timestamp_micros()
    }
}

/// A time outside the supported range becomes the Unix epoch.
impl From<SystemTime> for Date {
    fn from(time: SystemTime) -> Self {
        let since = time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let moment = DateTime::from_timestamp(since.as_secs() as i64, since.subsec_nanos());
        moment.and_then(|moment| Self::new(moment).ok()).unwrap_or_default()
    }
}

impl FromStr for Date {
    type Err = ArchiveError;

    fn from_str(text: &str) -> Result<Self> {
        let moment = DateTime::parse_from_rfc3339(text)
            .map_err(|cause| ArchiveError::NotADate(cause.into()))?;
        Self::new(moment.to_utc())
    }
}

impl TryFrom<String> for Date {
    type Error = ArchiveError;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.to_rfc3339_opts(SecondsFormat::AutoSi, true).fmt(f)
    }
}

impl From<Date> for String {
    fn from(date: Date) -> Self {
        date.to_string()
    }
}
