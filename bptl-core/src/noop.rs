use crate::{Context, Result, Spec, WorkUnit, async_trait};

/// `core.noop`: completes at once and sets nothing.
#[derive(Debug, Clone, Copy)]
pub struct Noop;

#[async_trait]
impl WorkUnit for Noop {
    type Input = ();
    type Output = ();

    fn spec(&self) -> Spec {
        Spec::new("core.noop")
            .alias("dummy")
            .summary("Completes at once and sets nothing. Use it to try a connection to an engine.")
    }

    async fn perform(&self, _: &Context, (): ()) -> Result<()> {
        Ok(())
    }
}
