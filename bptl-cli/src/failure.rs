use std::{fmt::Display, io::Write, process::ExitCode};

use bptl::redact;

/// Why the program ends with another status than 0.
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    pub fn permanent(message: impl Display) -> Self {
        Self { status: 1, message: message.to_string() }
    }

    /// The command line, or a file that it names, is wrong.
    pub fn usage(message: impl Display) -> Self {
        Self { status: 2, message: message.to_string() }
    }

    pub fn business(message: impl Display) -> Self {
        Self { status: 3, message: message.to_string() }
    }

    /// 75 is `EX_TEMPFAIL`.
    pub fn transient(message: impl Display) -> Self {
        Self { status: 75, message: message.to_string() }
    }

    pub fn message(&self) -> &str {
        &self.message
    }

    pub fn report(self) -> ExitCode {
        eprintln!("error: {}", redact(&self.message));
        self.status.into()
    }
}

/// Writes a line to stdout. A reader that has left, such as `head`, is no failure.
pub fn print(text: impl Display) -> Result<(), Failure> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(Failure::permanent(error))
        }
        _ => Ok(()),
    }
}
