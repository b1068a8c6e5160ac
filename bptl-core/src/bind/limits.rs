use serde_json::Value;

use crate::{Error, Result, Variables};

/// Refuses variables past [`Variables::MAX_BYTES`] or [`Variables::MAX_DEPTH`].
pub(crate) fn check_limits<'a>(
    named: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Result<()> {
    let mut bytes = 0;
    for (name, value) in named {
        let Some(size) = size(value, Variables::MAX_DEPTH) else {
            let limit = Variables::MAX_DEPTH;
            return Err(Error::invalid_input(format!(
                "`{name}` is nested deeper than {limit} levels"
            )));
        };
        bytes += size;
        if bytes > Variables::MAX_BYTES {
            let limit = Variables::MAX_BYTES >> 20;
            return Err(Error::invalid_input(format!(
                "`{name}` takes the variables past {limit} MiB"
            )));
        }
    }
    Ok(())
}

/// About the length as JSON; `None` when nested deeper than `levels`.
fn size(value: &Value, levels: usize) -> Option<usize> {
    let inner = |value| size(value, levels.checked_sub(1)?);
    let content = match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(inner).sum::<Option<_>>()?,
        Value::Object(fields) => fields
            .iter()
            .map(|(name, value)| Some(name.len() + inner(value)?))
            .sum::<Option<_>>()?,
        _ => 0,
    };
    Some(content + 3)
}
