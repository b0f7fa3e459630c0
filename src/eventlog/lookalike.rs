//! Says what a file seems to be, when it holds no Spark event.

use super::json::text;
use super::lines::Tally;

/// Whether a file that gave no event opens as a log does.
pub fn is_lost_log(opening: &[u8]) -> bool {
    let content = content(opening);
    content.starts_with("{\"Event\"") || content.starts_with(['{', '[']) && content.contains("\"SparkListener")
}

/// Completes "it looks like ...", given the first bytes of a file's text and what reading it came across.
pub fn lookalike(opening: &[u8], tally: &Tally) -> &'static str {
    let content = content(opening);
    let mentions = |words: &[&str]| words.iter().any(|word| content.contains(word));
    let packed: [&[u8]; 5] = [b"\x28\xB5\x2F\xFD", b"LZ4Block", b"\x82SNAPPY", b"\x1F\x8B", b"PK\x03\x04"];
    match opening {
        [] if tally.cut_files + tally.corrupt_blocks > 0 => "a file that is cut off or damaged before its first event",
        _ if content.is_empty() && tally.corrupt_blocks > 0 => {
            "a compressed file that is damaged before its first event"
        }
        _ if content.is_empty() => "an empty file",
        _ if packed.iter().any(|magic| opening.starts_with(magic)) => {
            "a file that was compressed twice (unpack it once)"
        }
        _ if opening.get(257..262) == Some(b"ustar") => "a tar archive (unpack it first)",
        [0x04, 0x22, 0x4D, 0x18, ..] | [b'B', b'Z', b'h', ..] | [0xFD, b'7', b'z', ..] | [b'7', b'z', 0xBC, ..] => {
            "a file in a compression format that Spark does not write (unpack it first)"
        }
        [b'P', b'A', b'R', b'1', ..] => "a Parquet file",
        _ if opening.contains(&0) => "a binary file",
        _ if content.starts_with("{\"Event\"") => "a log that is cut off or damaged before its first event",
        [b'{', ..] if mentions(&["\"appInfo\"", "\"appMetrics\"", "\"hostMap\""]) => {
            "a Sparklens summary, which lacks the tasks that emberlens needs"
        }
        _ if content.starts_with(['{', '[']) && mentions(&["\"SparkListener"]) => {
            "Spark events in reformatted JSON (emberlens needs one event a line: try `jq -c`)"
        }
        _ if content.starts_with('{') && mentions(&["\"schema_version\""]) => "a saved emberlens report",
        _ if content.starts_with(['{', '[']) && mentions(&["\":"]) => "JSON without Spark events",
        _ if content.starts_with("<<<<<<<") => "a file with an unresolved merge conflict",
        _ if content.starts_with("version https://git-lfs") => "a Git LFS pointer (run `git lfs pull`)",
        _ if content.starts_with('<') => "an HTML or XML page, perhaps a failed download",
        _ if mentions(&[" INFO ", " WARN ", " ERROR ", "log4j", "Exception", "Traceback"]) => {
            "the stdout or stderr of a driver or container"
        }
        _ => "plain text",
    }
}

fn content(opening: &[u8]) -> String {
    text(opening).trim_start_matches('\u{feff}').trim_start().to_owned()
}
