//! Says what a file seems to be, when it holds no Spark event.

use super::json::text;
use super::lines::Tally;

/// How compressed files and archives start: first those that are read, then lz4's own frames, 7z, rar and `compress`.
const READ_PACKINGS: [&[u8]; 8] =
    [b"\x28\xB5\x2F\xFD", b"LZ4Block", b"\x82SNAPPY", b"ZV\x01", b"\x1F\x8B", b"PK\x03\x04", b"BZh", b"\xFD7zXZ"];
const OTHER_PACKINGS: [&[u8]; 5] = [b"\x04\x22\x4D\x18", b"7z\xBC\xAF", b"Rar!", b"\x1F\x9D", b"\xFF\x06\0\0sNaPpY"];

fn starts_with_any(opening: &[u8], magics: &[&[u8]]) -> bool {
    magics.iter().any(|magic| opening.starts_with(magic))
}

fn is_packed(opening: &[u8]) -> bool {
    starts_with_any(opening, &READ_PACKINGS) || starts_with_any(opening, &OTHER_PACKINGS)
}

fn is_tar(opening: &[u8]) -> bool {
    opening.get(257..262) == Some(b"ustar")
}

fn is_array_of_events(content: &str) -> bool {
    content.strip_prefix('[').is_some_and(|rest| rest.trim_start().starts_with('{'))
        && content.contains("\"SparkListener")
}

/// Whether some of a file's lines may pass for events, though the file as a whole is no log.
pub fn is_container(opening: &[u8]) -> bool {
    is_tar(opening) || is_array_of_events(&content(opening))
}

/// Whether a file that gave no event may have held a log.
pub fn is_lost_log(opening: &[u8], tally: &Tally) -> bool {
    let content = content(opening);
    let is_cut_off = opening.is_empty() && tally.cut_files + tally.corrupt_blocks > 0;
    let is_pointer = content.starts_with("version https://git-lfs");
    let has_events = content.starts_with("{\"Event\"") || content.contains("\"SparkListener");
    has_events || is_cut_off || is_pointer || is_packed(opening) || is_tar(opening)
}

/// Whether a line that is no event is where `cat` put a second log: packed, or with its JSON laid out otherwise.
pub(super) fn opens_another_log(line: &[u8]) -> bool {
    let has_start = || memchr::memmem::find(line, b"\"SparkListenerApplicationStart\"").is_some();
    is_packed(line) || line.contains(&0) && !line.starts_with(b"{") && line.last() != Some(&0) || has_start()
}

/// Completes "it looks like ...", given the first bytes of a file's text and what reading it came across.
pub fn lookalike(opening: &[u8], tally: &Tally) -> &'static str {
    let content = content(opening);
    let mentions = |words: &[&str]| words.iter().any(|word| content.contains(word));
    match opening {
        [] if tally.cut_files + tally.corrupt_blocks > 0 => "a file that is cut off or damaged before its first event",
        _ if content.is_empty() && tally.corrupt_blocks > 0 => {
            "a compressed file that is damaged before its first event"
        }
        _ if content.is_empty() => "an empty file",
        _ if starts_with_any(opening, &READ_PACKINGS) => "a file that was compressed twice (unpack it once)",
        _ if is_tar(opening) => "a compressed tar archive (unpack it first)",
        _ if is_packed(opening) => "a file in a compression format that Spark does not write (unpack it first)",
        [b'P', b'A', b'R', b'1', ..] => "a Parquet file",
        _ if opening.contains(&0) => "a binary file",
        _ if content.starts_with("{\"Event\"") => "a log that is cut off or damaged before its first event",
        [b'{', ..] if mentions(&["\"appInfo\"", "\"appMetrics\"", "\"hostMap\""]) => {
            "a Sparklens summary that is compressed (unpack it first)"
        }
        _ if is_array_of_events(&content) => {
            "a JSON array of Spark events (put each on a line of its own with `jq -c '.[]'`)"
        }
        _ if content.starts_with('{') && mentions(&["\"SparkListener"]) => {
            "Spark events in indented JSON (put each on a line of its own with `jq -c .`)"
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
