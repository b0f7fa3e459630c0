//! Reads quantities as people type them, in flags, in `emberlens.toml` and in Spark's settings.

use crate::units::{Bytes, Millis};

/// A value of the settings file as it would be typed after a flag.
pub fn text_of(value: &toml::Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn duration(text: &str) -> Result<Millis, String> {
    parse_duration(text).ok_or_else(|| "expected a time such as 90s, 20m or 1h30m".to_owned())
}

/// Without a unit, Spark reads some sizes as bytes and others as MiB, so one is required.
pub fn size(text: &str) -> Result<Bytes, String> {
    let is_clear = text.contains(char::is_alphabetic) || text.trim() == "0";
    parse_size(text, Bytes(1))
        .filter(|_| is_clear)
        .ok_or_else(|| "expected a size with its unit, such as 512m or 4g".to_owned())
}

pub fn price(text: &str) -> Result<f64, String> {
    let price = text.trim().trim_start_matches(['$', '€', '£']).parse().ok();
    price.filter(|price| (0.0..1e12).contains(price)).ok_or_else(|| "expected a number such as 0.05".to_owned())
}

/// A number that is finite and not negative.
pub fn number(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ShareError {
    #[error("write 1% or 100%")]
    Ambiguous,
    #[error("expected a percentage such as 10%")]
    NoNumber,
    #[error("expected no more than 100%")]
    OverWhole,
}

/// `40%`, `40` or `0.4`. It may be over 100%.
pub fn percentage(text: &str) -> Result<f64, ShareError> {
    let percent = text.trim().strip_suffix('%');
    match number(percent.unwrap_or(text)).ok_or(ShareError::NoNumber)? {
        1.0 if percent.is_none() => Err(ShareError::Ambiguous),
        number if percent.is_some() || number > 1.0 => Ok(number / 100.0),
        fraction => Ok(fraction),
    }
}

/// A [`percentage`] of a whole.
pub fn share(text: &str) -> Result<f64, ShareError> {
    Some(percentage(text)?).filter(|&share| share <= 1.0).ok_or(ShareError::OverWhole)
}

fn number_and_unit(text: &str) -> Option<(f64, String)> {
    let (number, unit) = text.trim().split_at(text.trim().find(char::is_alphabetic).unwrap_or(text.trim().len()));
    Some((number.trim().parse().ok().filter(|number: &f64| *number >= 0.0)?, unit.to_lowercase()))
}

/// `512m`, `4GB` or `1.5 GiB`, all in powers of 1024 as Spark has them. A bare number is in `bare` units.
pub fn parse_size(text: &str, bare: Bytes) -> Option<Bytes> {
    let (number, unit) = number_and_unit(text)?;
    let prefix = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(&unit);
    let power = ["", "k", "m", "g", "t", "p"].iter().position(|known| *known == prefix)?;
    Some(if unit.is_empty() { bare } else { Bytes(1 << (10 * power)) }.scaled(number))
}

/// `500ms`, `90`, `1.5 min` or `1h 30m`. A bare number is seconds.
pub fn parse_duration(text: &str) -> Option<Millis> {
    let text = text.trim();
    let unit_start = text.find(char::is_alphabetic).unwrap_or(text.len());
    let next = text[unit_start..].find(|c: char| c.is_ascii_digit()).map_or(text.len(), |at| unit_start + at);
    let (number, unit) = number_and_unit(&text[..next])?;
    let unit = match unit.as_str() {
        "ms" => 1,
        "" | "s" | "sec" | "secs" | "second" | "seconds" => 1000,
        "m" | "min" | "mins" | "minute" | "minutes" => 60_000,
        "h" | "hr" | "hrs" | "hour" | "hours" => 3_600_000,
        "d" | "day" | "days" => 86_400_000,
        _ => return None,
    };
    // The length bounds the recursion.
    let is_short = text.len() < 64;
    let rest = if next == text.len() {
        Millis::ZERO
    } else if is_short {
        parse_duration(&text[next..])?
    } else {
        return None;
    };
    Some(Millis(unit).scaled(number) + rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_and_times_read_as_spark_and_people_write_them() {
        assert_eq!(parse_size("9486M", Bytes(1)), Some(Bytes::mib(9486)));
        assert_eq!(parse_size("1.5 GiB", Bytes(1)), Some(Bytes::mib(1536)));
        assert_eq!(parse_size("1024", Bytes::mib(1)), Some(Bytes::gib(1)));
        assert_eq!(parse_size("-1", Bytes(1)), None);
        assert_eq!(parse_duration("150"), Some(Millis::seconds(150)));
        assert_eq!(parse_duration("1h 30Min"), Some(Millis::seconds(5400)));
        assert_eq!(parse_duration("5 parsecs"), None);
    }
}
