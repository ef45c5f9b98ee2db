//! Reading JSON one entry at a time, so that a bad entry is named and the rest are kept.

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::labels::problem::{Place, Problem};
use crate::labels::text::{self, TextFile};

/// The file's outline, whose entries are still text.
pub fn outline<'a, T: Deserialize<'a>>(file: &'a TextFile) -> Result<T, Problem> {
    serde_json::from_str(&file.text).map_err(|error| {
        file.place.line(error.line().max(1)).problem(format!("the JSON cannot be read: {error}"))
    })
}

/// Each entry with its place, where it is called `kind` and its id.
pub fn entries(
    file: &TextFile,
    list: &[&RawValue],
    kind: &str,
) -> impl Iterator<Item = (Value, Place)> {
    (1..).zip(list).map(move |(position, raw)| {
        // The outline has checked the syntax. Anything else leaves an entry with no fields.
        let entry: Value = serde_json::from_str(raw.get()).unwrap_or_default();
        let name = id(&entry["id"]).unwrap_or_else(|| format!("number {position}"));
        (entry, file.place.line(file.line_of(raw.get())).entry(format!("{kind} {name}")))
    })
}

/// An id or a name. Tools write the same id as `7`, `7.0` and `"7"`.
pub fn id(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string().trim_end_matches(".0").into()),
        _ => None,
    }
}

/// A number, which some tools put in quotes.
pub fn number(value: &Value) -> Result<f32> {
    match value {
        Value::String(digits) => text::number(digits),
        _ => {
            let number = value.as_f64().map(|number| number as f32).filter(|it| it.is_finite());
            number.with_context(|| format!("{value} is not a number"))
        }
    }
}

pub fn is_true(value: &Value) -> bool {
    *value == true || id(value).is_some_and(|flag| text::is_true(&flag))
}

/// The items of an array. Anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
