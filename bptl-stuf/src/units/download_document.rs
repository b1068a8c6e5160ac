//! `stuf.download-document`

use bptl_core::{Context, Error, File, Result, Spec, WorkUnit, async_trait, code};
use bptl_documenten::NO_CONTENT;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use super::get_document::Input;
use crate::ZDS;

/// Gets the file of a document in a zaaksysteem.
#[derive(Debug, Clone, Copy)]
pub struct DownloadDocument;

/// The variables that [`DownloadDocument`] sets.
#[derive(Clone, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Output {
    /// The file, unless the host takes it as a stream.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bestand: Option<File>,
    /// Its name.
    pub bestandsnaam: String,
    /// Its media type.
    pub formaat: Option<String>,
    /// Its length in bytes.
    pub bestandsomvang: u64,
}

/// `[units."stuf.download-document"]`
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    max_variable_bytes: Option<u64>,
}

#[async_trait]
impl WorkUnit for DownloadDocument {
    type Input = Input;
    type Output = Output;

    fn spec(&self) -> Spec {
        Spec::new("stuf.download-document")
            .summary("Gets the file of a document in a zaaksysteem.")
            .needs(ZDS)
            .error(NO_CONTENT, "The answer has no `inhoud`.")
            .error(code::FILE_SIZE, "The file is past a limit, or too large for a variable.")
            .settings::<Settings>()
    }

    async fn perform(&self, cx: &Context, input: Input) -> Result<Output> {
        let document = input.read(cx).await?;
        let formaat = document.media_type();
        let mut file = document
            .file
            .ok_or_else(|| Error::permanent(NO_CONTENT, "the answer has no `inhoud`"))?;
        file.mime_type.clone_from(&formaat);
        let (bestandsnaam, limit) =
            (file.filename.clone(), cx.settings::<Settings>()?.max_variable_bytes);
        let (bestand, bestandsomvang) = cx.deliver(file.into(), limit.unwrap_or(10 << 20)).await?;
        Ok(Output { bestand, bestandsnaam, formaat, bestandsomvang })
    }
}
