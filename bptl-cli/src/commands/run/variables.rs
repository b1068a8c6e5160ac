//! The file of `--vars`.

use std::{collections::HashSet, fmt, path::Path};

use bptl::{Topic, Variables, did_you_mean, redact, without_values};
use serde::{Deserialize, Deserializer, de};

use crate::{failure::Failure, files::read_text};

pub fn read(path: &Path) -> Result<Variables, Failure> {
    let text = read_text(path)?;
    serde_json::from_str::<UniqueKeys>(&text).and_then(|_| serde_json::from_str(&text)).map_err(
        |error| {
            let problem = without_values(&error.to_string());
            Failure::usage(format!(
                "{}: expected a JSON object of variables: {problem}",
                path.display()
            ))
        },
    )
}

/// A unit ignores variables that it does not know, so a slip in an optional one would go unseen.
pub fn warn_of_near_misses(topic: &Topic, variables: &Variables) {
    let Some(wanted) = topic.wanted_variables() else { return };
    for name in variables.keys().filter(|name| !wanted.contains(name.as_str())) {
        let hint =
            did_you_mean(name, wanted.iter().filter(|wanted| !variables.contains_key(**wanted)));
        if !hint.is_empty() {
            eprintln!("warning: `{}` is not read{hint}", redact(name));
        }
    }
}

/// Any JSON in which no object has a name twice. A parser would silently keep the last.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($type:ty)?)),+) => {$(
        fn $method<E>(self $(, _: $type)?) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> de::Visitor<'de> for UniqueKeys {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut entries: A) -> Result<Self, A::Error> {
        let mut names = HashSet::new();
        while let Some((name, Self)) = entries.next_entry::<String, Self>()? {
            if let Some(name) = names.replace(name) {
                return Err(de::Error::custom(format!("duplicate field `{name}`")));
            }
        }
        Ok(self)
    }
}
