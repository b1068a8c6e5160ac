//! The last line of defence for text that others wrote. Our own messages quote no personal values.

use std::{borrow::Cow, sync::LazyLock};

use regex_lite::{Captures, Regex};

use crate::values::passes_eleven_test;

// UUIDs and percent escapes are matched first and kept: their digits are not part of a number.
static CANDIDATES: LazyLock<Regex> = LazyLock::new(|| {
    let uuid = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
    let grouped = r"\d{4}[. -]\d{2}[. -]\d{3}|\d{3}[. -]\d{3}[. -]\d{3}|\d{3}[. -]\d{2}[. -]\d{4}";
    Regex::new(&format!(r"{uuid}|%[0-9a-fA-F]{{2}}|\b(?:{grouped})\b|\d+"))
        .expect("a valid pattern")
});

static QUOTED_VALUES: LazyLock<Regex> = LazyLock::new(|| {
    let quoted = r#"(string) "(?:[^"\\]|\\.)*"|(integer|floating point|character|boolean) `[^`]*`|(variant) `(?:[^`]{25}|[^`]*\s)[^`]*`"#;
    Regex::new(quoted).expect("a valid pattern")
});

/// Masks whatever may be a BSN: nine digits, or eight that pass the eleven test.
///
/// ```
/// assert_eq!(bptl_core::redact("no person 999993653"), "no person [BSN]");
/// ```
pub fn redact(text: &str) -> Cow<'_, str> {
    // Most ids of tasks are UUIDs, and the pattern would be a large part of a task's cost.
    if is_uuid(text) || text.bytes().filter(u8::is_ascii_digit).count() < 8 {
        return text.into();
    }
    CANDIDATES.replace_all(text, |found: &Captures| {
        let found = &found[0];
        let is_bsn = match found.len() {
            8 => passes_eleven_test(found),
            9 => true,
            11 => found.contains(['.', ' ', '-']),
            _ => false,
        };
        if is_bsn { "[BSN]".to_owned() } else { found.to_owned() }
    })
}

pub(crate) fn is_uuid(text: &str) -> bool {
    let is_hexadecimal = text.bytes().all(|byte| byte == b'-' || byte.is_ascii_hexdigit());
    is_hexadecimal && text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
}

/// Drops the rejected value from one of serde's messages, which may quote a secret.
pub fn without_values(serde_message: &str) -> String {
    redact(&QUOTED_VALUES.replace_all(serde_message, "$1$2$3")).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_each_spelling_of_a_bsn() {
        let masked = redact("999993653, bsn=012345672&x, 12345672, 999 993 653, p%20999993653");
        assert_eq!(masked, "[BSN], bsn=[BSN]&x, [BSN], [BSN], p%20[BSN]");
    }

    #[test]
    fn keeps_zaak_numbers_and_uuids() {
        let text = "ZAAK-2027-0000000001 at /zaken/12345672-1111-4111-8111-a999993653bc";
        assert_eq!(redact(text), text);
    }

    #[test]
    fn drops_what_serde_quotes() {
        let message = r#"invalid type: string "hunter\"2", expected a map"#;
        assert_eq!(without_values(message), "invalid type: string, expected a map");
    }
}
