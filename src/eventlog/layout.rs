//! Reads values out of lines that repeat one another's keys, as the task events of a log do.
//!
//! ```text
//! example  {"Stage ID":3,"Task Info":{"Task ID":99,"Host":"a","Accumulables":[...]}}
//! line     {"Stage ID":3,"Task Info":{"Task ID":100,"Host":"a","Accumulables":[....]}}
//! ```
//!
//! The first such line is walked key by key, to learn where its values are. A later line that differs from it only
//! inside values has the same keys, and to compare the two takes a fraction of the time that another walk would.
//! Neither looks inside a value that nobody wants, so a line reads the same whatever came before it.

use std::ops::Range;

use serde::de::DeserializeOwned;

use super::json::{leading_value, parse};

/// A log has one layout for each way in which a task can end and, before Spark 2.0, each set of metrics.
const MAX_LAYOUTS: usize = 16;

/// The keys that lead to a value.
pub(super) type Path = &'static [&'static str];

/// The JSON of one value, which is `null` if the line lacks it.
#[derive(Clone, Copy)]
pub(super) struct Value<'line>(pub &'line [u8]);

impl Value<'_> {
    const NULL: Self = Self(b"null");

    pub(super) fn is_present(self) -> bool {
        self.0 != Self::NULL.0
    }

    pub(super) fn parse<T: DeserializeOwned>(self) -> Option<T> {
        parse(self.0)
    }

    pub(super) fn integer<T: TryFrom<i64>>(self) -> Option<T> {
        atoi_simd::parse::<i64, false, false>(self.0).ok()?.try_into().ok()
    }

    pub(super) fn flag(self) -> Option<bool> {
        [&b"false"[..], b"true"].iter().position(|word| *word == self.0).map(|position| position == 1)
    }

    /// The default if the value is absent, and `None` if `read` cannot read it.
    pub(super) fn or_default<T: Default>(self, read: impl FnOnce(Self) -> Option<T>) -> Option<T> {
        if self.is_present() { read(self) } else { Some(T::default()) }
    }
}

/// Parses a value that is mostly the same as in the line before.
#[derive(Default)]
pub(super) struct Repeated<T> {
    json: Vec<u8>,
    parsed: Option<T>,
}

impl<T: DeserializeOwned + Clone> Repeated<T> {
    pub(super) fn parse(&mut self, value: Value) -> Option<T> {
        if self.json != value.0 {
            value.0.clone_into(&mut self.json);
            self.parsed = value.parse();
        }
        self.parsed.clone()
    }
}

/// The layouts seen lately, the latest first.
pub(super) struct Layouts<const N: usize> {
    wanted: &'static [Path; N],
    known: Vec<Layout>,
}

struct Layout {
    example: Box<[u8]>,
    /// Where each of its values stands, in order, and which of the wanted ones that is.
    values: Vec<(Range<usize>, Option<usize>)>,
}

impl<const N: usize> Layouts<N> {
    pub(super) fn new(wanted: &'static [Path; N]) -> Self {
        Self { wanted, known: Vec::new() }
    }

    /// The wanted values, or `None` if the line is no JSON object.
    #[inline]
    pub(super) fn read<'line>(&mut self, line: &'line [u8]) -> Option<[Value<'line>; N]> {
        let mut values = [Value::NULL; N];
        self.fill(line, &mut values).then_some(values)
    }

    fn fill<'line>(&mut self, line: &'line [u8], values: &mut [Value<'line>]) -> bool {
        for position in 0..self.known.len() {
            if self.known[position].fill(line, values) {
                self.known.swap(0, position);
                return true;
            }
            values.fill(Value::NULL);
        }
        self.known.truncate(MAX_LAYOUTS - 1);
        let Some(layout) = Layout::of(line, self.wanted) else { return false };
        self.known.insert(0, layout);
        self.known[0].fill(line, values)
    }
}

impl Layout {
    fn of(line: &[u8], wanted: &[Path]) -> Option<Self> {
        let mut layout = Self { example: line.into(), values: Vec::new() };
        layout.walk(line, &mut Vec::new(), wanted)?.is_empty().then_some(layout)
    }

    /// Notes the values of the object that `rest` of the example starts with, and returns what follows it.
    fn walk<'line>(&mut self, rest: &'line [u8], path: &mut Vec<String>, wanted: &[Path]) -> Option<&'line [u8]> {
        let after =
            |sign: &[u8], text: &'line [u8]| Some(text.trim_ascii_start().strip_prefix(sign)?.trim_ascii_start());
        let mut rest = after(b"{", rest)?;
        while !rest.starts_with(b"}") {
            let key = leading_value(rest)?;
            path.push(parse(key)?);
            rest = after(b":", &rest[key.len()..])?;
            if wanted.iter().any(|wanted| wanted.len() > path.len() && wanted[..path.len()] == path[..]) {
                rest = after(b"null", rest).or_else(|| self.walk(rest, path, wanted))?;
            } else {
                let (start, length) = (self.example.len() - rest.len(), leading_value(rest)?.len());
                self.values.push((start..start + length, wanted.iter().position(|wanted| wanted[..] == path[..])));
                rest = &rest[length..];
            }
            path.pop();
            rest = after(b",", rest).or(after(b"", rest).filter(|rest| rest.starts_with(b"}")))?;
        }
        after(b"}", rest)
    }

    fn fill<'line>(&self, line: &'line [u8], values: &mut [Value<'line>]) -> bool {
        // The example from `from` on and the `rest` of the line are alike until `differs_at`.
        let (mut from, mut rest, mut differs_at) = (0, line, common_length(&self.example, line));
        for (range, place) in &self.values {
            let value = if differs_at > range.end {
                &rest[range.start - from..range.end - from]
            } else if differs_at >= range.start {
                let from_value = &rest[range.start - from..];
                let Some(value) = leading_value(from_value) else { return false };
                (from, rest) = (range.end, &from_value[value.len()..]);
                differs_at = from + common_length(&self.example[from..], rest);
                value
            } else {
                return false;
            };
            if let Some(place) = *place {
                values[place] = Value(value);
            }
        }
        differs_at == self.example.len() && rest.len() == differs_at - from
    }
}

fn common_length(one: &[u8], other: &[u8]) -> usize {
    const WORD: usize = size_of::<u128>();
    let mut length = 0;
    for (one, other) in one.as_chunks::<WORD>().0.iter().zip(other.as_chunks::<WORD>().0) {
        match u128::from_le_bytes(*one) ^ u128::from_le_bytes(*other) {
            0 => length += WORD,
            difference => return length + difference.trailing_zeros() as usize / 8,
        }
    }
    length + one[length..].iter().zip(&other[length..]).take_while(|(one, other)| one == other).count()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::eventlog::json::tests::awkward_json;

    const WANTED: [Path; 3] = [&["a"], &["in", "a"], &["in", "z"]];

    fn line() -> impl Strategy<Value = serde_json::Value> {
        let fields =
            || prop::collection::btree_map("[amz]", awkward_json(), 0..3).prop_map(serde_json::Value::from_iter);
        (fields(), prop::option::of(fields())).prop_map(|(mut outer, inner)| {
            outer["in"] = json!(inner);
            outer
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_line_reads_the_same_whatever_came_before(lines in prop::collection::vec((line(), any::<bool>()), 1..30)) {
            let mut layouts = Layouts::new(&WANTED);
            for (line, pretty) in lines {
                let text = if pretty { format!("{line:#}") } else { line.to_string() };
                let found = layouts.read(text.as_bytes()).unwrap().map(|value| value.parse::<serde_json::Value>().unwrap());
                prop_assert_eq!(found.each_ref(), [&line["a"], &line["in"]["a"], &line["in"]["z"]]);
            }
        }
    }

    #[test]
    fn damage_inside_a_value_reads_the_same_in_a_first_and_a_later_line() {
        let (sound, damaged) = (br#"{"m":[1],"z":false,"a":1}"#, br#"{"m":[1;],"z":falsf,"a":2}"#);
        let (mut first, mut later) = (Layouts::new(&WANTED), Layouts::new(&WANTED));
        later.read(sound).unwrap();
        assert_eq!([&mut first, &mut later].map(|layouts| layouts.read(damaged).unwrap()[0].integer()), [Some(2); 2]);
    }

    #[test]
    fn a_cut_or_spliced_line_fits_no_layout() {
        let (mut layouts, whole) = (Layouts::new(&WANTED), r#"{"a":12,"in":{"m":[{"x":"y"}],"z":"text"}}"#);
        assert_eq!(layouts.read(whole.as_bytes()).unwrap()[0].integer(), Some(12));
        for cut in 1..whole.len() {
            assert!(layouts.read(&whole.as_bytes()[..cut]).is_none());
            assert!(layouts.read(format!("{}{whole}", &whole[..cut]).as_bytes()).is_none(), "{cut}");
        }
    }
}
