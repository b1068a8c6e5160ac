use crate::{Program, failure::Failure};

#[derive(clap::Args)]
pub struct Init {}

impl Init {
    pub async fn run(self, _: &Program) -> Result<(), Failure> {
        Err(Failure::usage("this command is not built yet"))
    }
}
