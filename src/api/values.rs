//! Reads option values as people type them.

use super::question::MIN_HEAP;
use crate::fleet::EntryStatus;
use crate::parse::parse_duration;
pub(crate) use crate::parse::{duration, price, size};
use crate::report::{Amount, Fix, FixKind, MAX_PARTITIONS};
use crate::simulation::MAX_EXECUTORS;
use crate::timeline::Moment;
use crate::units::{Bytes, Millis, StageId, Timestamp};
use crate::words::{number, plain_key};

pub(crate) fn heap(text: &str) -> Result<Bytes, String> {
    Some(size(text)?).filter(|&heap| heap >= MIN_HEAP).ok_or_else(|| "Spark needs a heap of at least 450m".to_owned())
}

/// A date, or a date and time, in UTC unless it has an offset.
pub(crate) fn timestamp(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse::<jiff::civil::DateTime>().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(in_utc)?.as_millisecond().try_into().ok().map(Timestamp)
}

pub(crate) fn window(text: &str) -> Result<(Option<Moment>, Option<Moment>), String> {
    let moment = |text: &str| match (parse_duration(text), timestamp(text)) {
        _ if text.trim().is_empty() => Ok(None),
        (Some(offset), _) => Ok(Some(Moment::SinceStart(offset))),
        (_, Some(time)) => Ok(Some(Moment::At(time))),
        _ => Err(format!(
            "`{text}` is neither a time since the start, such as 10m, nor a date, such as 2027-01-02T09:00"
        )),
    };
    let (start, end) = text.split_once("..").ok_or("expected START..END, such as 10m..25m")?;
    match (moment(start)?, moment(end)?) {
        (Some(start), Some(end)) if start.is_at_or_after(end) => Err("the start must come before the end".to_owned()),
        window => Ok(window),
    }
}

/// `8`, `150%`, `4..16`, `4-16` or `50%..200%:25`.
pub(crate) fn executors(text: &str) -> Result<(Amount, Amount, Option<u32>), String> {
    let whole = |text: &str| {
        let count = text.trim().parse::<u64>().ok().filter(|&count| count > 0);
        count
            .map(|count| count.min(u32::MAX.into()) as u32)
            .ok_or("expected a count such as 8, a percentage such as 150% or a range such as 4..16".to_owned())
    };
    let amount = |text: &str, is_percent: bool| match whole(text.trim().trim_end_matches('%'))? {
        percent if is_percent || text.trim().ends_with('%') => Ok(Amount::Percent(percent)),
        count if count <= MAX_EXECUTORS => Ok(Amount::Count(count)),
        _ => Err(format!("the limit is {} executors", number(MAX_EXECUTORS.into()))),
    };
    let (range, step) = text.split_once(':').map_or((text, None), |(range, step)| (range, Some(step)));
    let (first, last) =
        range.split_once("..=").or(range.split_once("..")).or(range.split_once('-')).unwrap_or((range, range));
    // In `100-150%` the sign is meant for both ends.
    match (amount(first, last.trim().ends_with('%'))?, amount(last, false)?) {
        (Amount::Count(first), Amount::Count(last)) | (Amount::Percent(first), Amount::Percent(last))
            if first > last =>
        {
            Err("a range goes from the smaller to the larger".to_owned())
        }
        (first, last) => Ok((first, last, step.map(|step| whole(step.trim_end_matches('%'))).transpose()?)),
    }
}

fn stages(text: &str) -> Result<Vec<StageId>, String> {
    text.split(',').map(|id| id.trim().parse().map(StageId).map_err(|_| format!("`{id}` is not a stage id"))).collect()
}

/// `skew`, `skew,gc`, or `skew=3,7` for those stages alone.
pub(crate) fn fixes(text: &str) -> Result<Vec<Fix>, String> {
    let (names, stages) = match text.split_once(['=', ':']) {
        Some((names, ids)) => (names, stages(ids)?),
        None => (text, Vec::new()),
    };
    let fix = |name: &str| {
        let kind = match plain_key(name).as_str() {
            "skew" | "data-skew" => FixKind::Skew,
            "gc" => FixKind::Gc,
            "failures" | "task-failures" => FixKind::Failures,
            "driver" | "driver-bound" if stages.is_empty() => FixKind::Driver,
            "driver" | "driver-bound" => return Err("the driver's work belongs to no stage".to_owned()),
            _ => return Err("expected skew, gc, failures or driver".to_owned()),
        };
        Ok(Fix { kind, stages: stages.clone() })
    };
    names.split(',').map(fix).collect()
}

/// `3=400`, `3,7=400` or `all=400`.
pub(crate) fn partitions(text: &str) -> Result<Fix, String> {
    let (ids, count) = text.split_once('=').ok_or("expected STAGE=N, such as 3=400")?;
    let count = count.trim().parse().ok().filter(|count| (1..=MAX_PARTITIONS).contains(count));
    let count = count.ok_or_else(|| format!("N must be between 1 and {}", number(MAX_PARTITIONS.into())))?;
    Ok(Fix {
        kind: FixKind::Partitions(count),
        stages: if ids.trim().eq_ignore_ascii_case("all") { Vec::new() } else { stages(ids)? },
    })
}

/// An unset shell variable gives an empty text, which would match everything or nothing.
pub(crate) fn name(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("it is empty") } else { Ok(text.to_owned()) }
}

pub(crate) fn positive_duration(text: &str) -> Result<Millis, String> {
    Some(duration(text)?).filter(|&time| time > Millis::ZERO).ok_or_else(|| "it must be longer than zero".to_owned())
}

/// `3x`, `3` or `300%`.
pub(crate) fn factor(text: &str) -> Result<f64, &'static str> {
    let text = text.trim().to_lowercase();
    let factor = match text.strip_suffix('%') {
        Some(percent) => crate::parse::number(percent).map(|percent| percent / 100.0),
        None => crate::parse::number(text.trim_end_matches(['x', '×'])),
    };
    factor.ok_or("expected a factor such as 3x or 50%")
}

/// A date, or a time ago.
pub(crate) fn since(text: &str) -> Result<Timestamp, String> {
    // A bare number could be a year, and would be taken for seconds.
    let ago = duration(text).ok().filter(|_| text.contains(char::is_alphabetic));
    let time = timestamp(text).or(ago.map(|ago| Timestamp(Timestamp::now().0.saturating_sub(ago.0))));
    time.ok_or_else(|| {
        "expected a date such as 2027-01-02 or 2027-01-02T09:00, or a time ago such as 7d or 12h".to_owned()
    })
}

/// A date without a time includes that day.
pub(crate) fn until(text: &str) -> Result<Timestamp, String> {
    const DAY: Millis = Millis::seconds(24 * 3600);
    let is_day = text.trim().chars().all(|c| c.is_ascii_digit() || c == '-');
    since(text).map(|time| if is_day { time + DAY } else { time })
}

pub(crate) fn status(text: &str) -> Result<EntryStatus, String> {
    match plain_key(text).as_str() {
        "ok" => Ok(EntryStatus::Ok),
        "partial" => Ok(EntryStatus::Partial),
        "unreadable" => Ok(EntryStatus::Unreadable),
        _ => Err("expected ok, partial or unreadable".to_owned()),
    }
}
