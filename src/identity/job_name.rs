//! The name of a recurring job, from the name of one of its runs.

use std::sync::LazyLock;

use regex::Regex;

use crate::patterns::constant;

/// A name without what changes from run to run. Short numbers stay: `q72` and `step-2` name jobs, not runs.
pub fn job_name(name: &str) -> String {
    static STEPS: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        let (uuid, date) = (
            "[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}",
            r"\d{4}[-_/.]\d\d?[-_/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d{8,}",
        );
        let time = r"[T _:-]\d\d(?:[-:_.]?\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?";
        let steps = [
            (uuid.to_owned(), "*"),
            (r"(^|[^a-z0-9])(?:[a-f]+\d|\d+[a-f])[0-9a-f]{6,}($|[^a-z0-9])".to_owned(), "$1*$2"),
            (format!(r"(?:{date})(?:{time})?(?:\d*[0-9a-f]{{4,}})?|\d{{4}}-\d\d\b|\d{{5,}}"), "*"),
            (
                r"((?:run|session|attempt|try|batch|id)[-_ =:]?|#)\d+|(^|[^a-z0-9])\d{3,}($|[^a-z0-9])".to_owned(),
                "$1$2*$3",
            ),
            (r"[(\[]?\*(?:[-_ .:/+]*\*)*[)\]]?".to_owned(), "*"),
        ];
        steps.map(|(source, with)| (constant(&format!("(?i){source}")), with))
    });
    if !name.contains(|c: char| c.is_ascii_digit()) {
        return name.to_owned();
    }
    let masked = STEPS.iter().fold(name.to_owned(), |name, (mark, with)| mark.replace_all(&name, *with).into_owned());
    let trimmed = masked.trim_matches(|c| "*-_ .:/#=@".contains(c));
    (if trimmed.is_empty() { name } else { trimmed }).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_and_ids_go_and_the_rest_of_a_name_stays() {
        for (name, job) in [
            ("orders-daily-2027-01-02", "orders-daily"),
            ("orders_20270102_eu", "orders_*_eu"),
            ("orders20270102T0300", "orders"),
            ("Load [2027-01-02T03:00:00+00:00]", "Load"),
            ("hourly-2016-10-05:21", "hourly"),
            ("billing 2027-01", "billing"),
            ("ingest-12345678-e89b-12d3-a456-426614174000", "ingest"),
            ("nativespark-sales-jr_0a1b2c3d4e5f60718293a4b5c6d7e8f9", "nativespark-sales-jr"),
            ("livy-session-7", "livy-session"),
            ("export run 42 (1798900320)", "export run"),
            ("tpcds-q72", "tpcds-q72"),
            ("step-2 of s3-copy", "step-2 of s3-copy"),
            ("20270102", "20270102"),
        ] {
            assert_eq!(job_name(name), job);
        }
    }
}
