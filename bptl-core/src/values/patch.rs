use std::{borrow::Cow, fmt, marker::PhantomData};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{Value, json};

use crate::{Timestamp, Variables, from_json, schema};

/// Changes to a record, with the fields of `T`. An absent field stays as it is; an empty one is
/// cleared. `T` leaves out the fields that are `None`.
pub struct Patch<T> {
    fields: Variables,
    of: PhantomData<fn() -> T>,
}

impl<T> Patch<T> {
    /// The fields as a PATCH sends them.
    pub fn into_fields(self) -> Variables {
        self.fields
    }
}

/// Whether a record has the values of all these fields, allowing for how servers spell them.
pub fn has_values(record: &Variables, fields: &Variables) -> bool {
    fields.iter().all(|(name, value)| agrees(value, record.get(name).unwrap_or(&Value::Null)))
}

fn agrees(ours: &Value, theirs: &Value) -> bool {
    let instant = |text: &str| {
        text.parse::<Timestamp>().ok().filter(|_| text.contains('T')).map(|it| it.as_microsecond())
    };
    match (ours, theirs) {
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().all(|(name, value)| agrees(value, &theirs[name]))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            // A server may sort a list of records or words, but not the numbers of a coordinate.
            let in_order = ours.iter().zip(theirs).all(|(ours, theirs)| agrees(ours, theirs));
            let is_there = |item: &Value| {
                !item.is_number() && !item.is_array() && theirs.iter().any(|it| agrees(item, it))
            };
            ours.len() == theirs.len() && (in_order || ours.iter().all(is_there))
        }
        (Value::String(ours), Value::String(theirs)) => {
            ours.trim() == theirs.trim()
                || instant(ours).is_some_and(|at| Some(at) == instant(theirs))
        }
        (Value::Number(ours), Value::Number(theirs)) => ours.as_f64() == theirs.as_f64(),
        _ => ours == theirs || crate::bind::is_empty(ours) && crate::bind::is_empty(theirs),
    }
}

/// What clears a field: the ZGW APIs refuse null for text and lists.
fn blank(field: &Value) -> Value {
    match (schema::types(field).next(), field["format"].as_str()) {
        (Some("string"), Some("date" | "date-time")) => Value::Null,
        (Some("string"), _) => json!(""),
        (Some("array"), _) => json!([]),
        _ => Value::Null,
    }
}

impl<T: Serialize> From<T> for Patch<T> {
    fn from(fields: T) -> Self {
        let fields = json!(fields).as_object().cloned().unwrap_or_default();
        Self { fields: fields.into(), of: PhantomData }
    }
}

impl<'de, T: de::DeserializeOwned + Serialize + JsonSchema> Deserialize<'de> for Patch<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let given = Variables::deserialize(from)?;
        let mut patch =
            Self::from(from_json::<T>(given.clone().into()).map_err(de::Error::custom)?);
        let mut cleared = given.into_iter().filter(|(_, value)| value.is_null()).peekable();
        if cleared.peek().is_some() {
            let fields = &schema::of_input::<T>()["properties"];
            patch.fields.extend(cleared.map(|(name, _)| (name.clone(), blank(&fields[name]))));
        }
        Ok(patch)
    }
}

impl<T: JsonSchema> JsonSchema for Patch<T> {
    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        T::json_schema(generator)
    }
}

impl<T> Clone for Patch<T> {
    fn clone(&self) -> Self {
        Self { fields: self.fields.clone(), of: PhantomData }
    }
}

impl<T> fmt::Debug for Patch<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Patch").field(&self.fields).finish()
    }
}
