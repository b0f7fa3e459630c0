//! Reads option values as people type them.

use crate::report::{Amount, Fix, FixKind, MAX_PARTITIONS};
use crate::simulation::MAX_EXECUTORS;
use crate::timeline::{Moment, parse_duration, parse_size};
use crate::units::{Bytes, Millis, StageId, Timestamp};
use crate::words::{number, plain_key};

/// A value of the settings file as it would be typed after a flag.
pub(super) fn text_of(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn duration(text: &str) -> Result<Millis, String> {
    parse_duration(text).ok_or_else(|| "expected a time such as 90s, 20m or 1h30m".to_owned())
}

/// Without a unit, Spark reads some sizes as bytes and others as MiB, so one is required.
pub(super) fn size(text: &str) -> Result<Bytes, String> {
    let is_clear = text.contains(char::is_alphabetic) || text.trim() == "0";
    parse_size(text, Bytes(1))
        .filter(|_| is_clear)
        .ok_or_else(|| "expected a size with its unit, such as 512m or 4g".to_owned())
}

/// Spark refuses to start an executor with less than one and a half times the 300 MiB that it reserves.
pub(super) fn heap(text: &str) -> Result<Bytes, String> {
    Some(size(text)?)
        .filter(|&heap| heap >= Bytes::mib(450))
        .ok_or_else(|| "Spark needs a heap of at least 450m".to_owned())
}

pub(super) fn price(text: &str) -> Result<f64, String> {
    let price = text.trim().trim_start_matches(['$', '€', '£']).parse().ok();
    price.filter(|price| (0.0..1e12).contains(price)).ok_or_else(|| "expected a number such as 0.05".to_owned())
}

/// A date, or a date and time, in UTC unless it has an offset.
pub(super) fn timestamp(text: &str) -> Option<Timestamp> {
    let text = text.trim();
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse::<jiff::civil::DateTime>().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(in_utc)?.as_millisecond().try_into().ok().map(Timestamp)
}

pub(super) fn window(text: &str) -> Result<(Option<Moment>, Option<Moment>), String> {
    let moment = |text: &str| match (parse_duration(text), timestamp(text)) {
        _ if text.trim().is_empty() => Ok(None),
        (Some(offset), _) => Ok(Some(Moment::SinceStart(offset))),
        (_, Some(time)) => Ok(Some(Moment::At(time))),
        _ => Err(format!(
            "`{text}` is neither a time since the start, such as 10m, nor a date, such as 2027-01-02T09:00"
        )),
    };
    let (start, end) = text.split_once("..").ok_or("expected START..END, such as 10m..25m")?;
    Ok((moment(start)?, moment(end)?))
}

/// `8`, `150%`, `4..16`, `4-16` or `50%..200%:25`.
pub(super) fn executors(text: &str) -> Result<(Amount, Amount, Option<u32>), String> {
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
pub(super) fn fixes(text: &str) -> Result<Vec<Fix>, String> {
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
pub(super) fn partitions(text: &str) -> Result<Fix, String> {
    let (ids, count) = text.split_once('=').ok_or("expected STAGE=N, such as 3=400")?;
    let count = count.trim().parse().ok().filter(|count| (1..=MAX_PARTITIONS).contains(count));
    let count = count.ok_or_else(|| format!("N must be between 1 and {}", number(MAX_PARTITIONS.into())))?;
    Ok(Fix {
        kind: FixKind::Partitions(count),
        stages: if ids.trim().eq_ignore_ascii_case("all") { Vec::new() } else { stages(ids)? },
    })
}
