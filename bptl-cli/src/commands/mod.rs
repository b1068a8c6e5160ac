mod demo;
mod run;
mod sandbox;
mod units;

use crate::{Program, failure::Failure};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Handle a whole case on the sandbox, and show what happened
    Demo,
    /// Serve a ZGW and BRP server in memory, to try things on
    Sandbox(sandbox::Sandbox),
    /// Run one task: variables in, result variables out
    #[command(
        after_help = "Exit status: 0 done, 1 permanent failure, 2 usage, 3 business error, 75 transient failure"
    )]
    Run(run::Run),
    /// Show the units, or the reference of one
    Units(units::Units),
}

impl Command {
    pub async fn run(self, program: &Program) -> Result<(), Failure> {
        match self {
            Self::Demo => demo::run().await,
            Self::Sandbox(command) => command.run().await,
            Self::Run(command) => command.run(program).await,
            Self::Units(command) => command.run(program),
        }
    }
}
