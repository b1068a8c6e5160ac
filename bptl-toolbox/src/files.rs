//! The files that a task sends along.

use bptl_core::{
    Context, Error, Result,
    files::{FileRef, StagedFile},
};

/// [`Context::stage`], which never takes the description of a document for its file.
pub async fn stage(cx: &Context, file: FileRef) -> Result<StagedFile> {
    let document_id = match &file {
        FileRef::Url(url) => url.path().split_once("/enkelvoudiginformatieobjecten/"),
        _ => None,
    };
    let document_id = document_id.map(|(_, id)| id.trim_end_matches('/').to_owned());
    let staged = cx.stage(file).await?;
    if document_id.as_ref() == Some(&staged.filename) {
        return Err(Error::configuration(
            "the URL of a document needs the `documenten.*` units, and a service that offers `documenten`",
        ));
    }
    Ok(staged)
}
