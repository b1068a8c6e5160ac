use std::{fs::File, io::Read, path::Path};

use crate::failure::Failure;

const MAX_BYTES: u64 = 32 << 20;

/// A text file, or stdin for `-`. A byte order mark decides the encoding; without one it is UTF-8.
pub fn read_text(path: &Path) -> Result<String, Failure> {
    let problem =
        |what: &dyn std::fmt::Display| Failure::usage(format!("{}: {what}", path.display()));
    let source: Box<dyn Read> = match path.to_str() {
        Some("-") => Box::new(std::io::stdin()),
        _ => Box::new(File::open(path).map_err(|error| problem(&error))?),
    };
    let mut bytes = Vec::new();
    if source.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(|error| problem(&error))? as u64
        > MAX_BYTES
    {
        return Err(problem(&format_args!("the file is larger than {} MiB", MAX_BYTES >> 20)));
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(problem(&"the file is not UTF-8; save it as UTF-8")),
    }
}
