//! Digs the cause out of an error's message.

use itertools::Itertools;

use crate::words::shorten;

const MAX_CAUSE_CHARS: usize = 200;
/// The opening words of a message name its cause; later ones are details.
const PATTERN_WORDS: usize = 8;
/// What Spark puts before a message, and after it.
const WRAPPERS: [&str; 3] = [
    "org.apache.spark.api.python.PythonException:",
    "Python Proxy. Return Message:",
    "Job aborted due to stage failure:",
];
const TRAILERS: [&str; 3] = [" Driver stacktrace:", " SQLSTATE: ", " == DataFrame =="];

/// The innermost exception of a message, without what Spark wraps around it.
pub fn root_cause(message: &str) -> String {
    let message = message.split(TRAILERS[0]).next().unwrap_or(message);
    // A bare class, such as `EOFException`, says less than the error around it.
    let message = message.rsplit("Caused by: ").find(|cause| cause.trim().contains(' ')).unwrap_or(message);
    let lost_task = message.split_once("most recent failure: ").and_then(|(_, task)| task.split_once("): "));
    let mut message = lost_task.map_or(message, |(_, cause)| cause);
    for wrapper in WRAPPERS {
        message = message.rsplit(wrapper).next().unwrap_or(message);
    }
    for trailer in TRAILERS {
        message = message.split(trailer).next().unwrap_or(message).trim();
    }
    // YARN opens with ids, and calls the node bad whatever the cause.
    let message = message
        .find("Exit status: ")
        .filter(|_| message.starts_with("Container "))
        .map_or(message, |at| &message[at..]);
    let message = &message
        .replace("The API gave the following brief reason:", "Reason:")
        .replace(" The API gave the following message:", ".");
    let (class, rest) = message.split_at(message.find([':', ' ']).unwrap_or(message.len()));
    let class = if class.ends_with("Exception") || class.ends_with("Error") {
        class.rsplit('.').next().unwrap_or(class)
    } else {
        class
    };
    shorten(&format!("{class}{rest}"), MAX_CAUSE_CHARS)
}

/// What messages of one cause share. They differ in their ids, hosts, paths and values.
pub(super) fn pattern(cause: &str) -> String {
    let words = cause.split(' ').filter(|word| !word.contains(|c: char| c.is_ascii_digit() || "/'\"".contains(c)));
    words.take(PATTERN_WORDS).join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_root_cause_is_dug_out_of_sparks_wrapping() {
        let aborted = "Job aborted due to stage failure: Task 3 in stage 2.0 failed 4 times, most recent failure: Lost task 3.3 \
            in stage 2.0 (TID 19) (host executor 1): java.io.IOException: connection reset Driver stacktrace:";
        assert_eq!(root_cause(aborted), "IOException: connection reset");
        assert_eq!(
            root_cause("org.apache.spark.api.python.PythonException: ValueError: bad row"),
            "ValueError: bad row"
        );
    }
}
