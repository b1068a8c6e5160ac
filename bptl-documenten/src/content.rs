//! Getting a document's file, and sending one whole or in parts.

use bptl_core::{
    Error, Result, Url, Variables, code,
    files::{Download, StagedFile},
    http::{Method, StatusCode},
    service::{Request, Upload},
    variables,
};
use serde_json::{Value, json};

use crate::{
    Documenten,
    model::{Document, LockId},
};

/// The error code for a document that has no file, or not all of it yet.
pub const NO_CONTENT: &str = "document-without-content";

impl Documenten {
    /// The file of a document: its latest version, unless the URL has `?versie=`.
    pub async fn download(&self, url: &Url) -> Result<Download> {
        let mut plain = url.clone();
        plain.set_path(url.path().strip_suffix("/download").unwrap_or(url.path()));
        let document = self.version(&plain).await?;
        if !document.has_content() {
            return Err(Error::permanent(
                NO_CONTENT,
                format!("{} has no file, or not all of it yet", document.url),
            ));
        }
        // Pinned, since a new version may come between the two requests.
        let request = self.service().get(&document.url).segment("download");
        let request =
            document.versie.into_iter().fold(request, |it, versie| it.query("versie", versie));
        let mut file = request.download().await?;
        let given = |text: Option<String>| text.filter(|text| !text.is_empty());
        file.filename = given(document.bestandsnaam).unwrap_or(document.titel);
        file.mime_type = given(document.formaat);
        file.length = document.bestandsomvang.or(file.length);
        Ok(file)
    }

    /// Sends `fields` with the file. Past the service's limit the file is only announced, and the
    /// answer lists the parts for [`send_parts`](Self::send_parts).
    pub(crate) async fn send_with_file(
        &self,
        request: impl Fn() -> Request,
        fields: Variables,
        file: &StagedFile,
    ) -> Result<Document> {
        let integriteit =
            json!({ "algoritme": "sha_256", "waarde": file.sha256(), "datum": self.cx().today() });
        let fields =
            fields.with(variables! { "bestandsomvang": file.length(), "integriteit": integriteit });
        let whole = Upload::json(&fields, "inhoud", file);
        if file.length() > 0 && whole.length() <= self.service().config().max_request_bytes {
            match request().upload(whole).json().await {
                Err(error) if error.status() == Some(StatusCode::PAYLOAD_TOO_LARGE) => {}
                result => return result,
            }
        }
        request().body(&fields.with(variables! { "inhoud": Value::Null })).json().await
    }

    /// Sends the parts that `document` still lacks, and gives the lock that will join them.
    pub(crate) async fn send_parts(
        &self,
        document: &Document,
        file: &StagedFile,
    ) -> Result<LockId> {
        let mut parts: Vec<_> = document.bestandsdelen.iter().collect();
        parts.sort_by_key(|part| part.volgnummer);
        let unusable = |problem| {
            Error::bad_response(format!("the bestandsdelen of {} {problem}", document.url))
        };
        let locks = parts.iter().map(|part| &part.lock).chain([&document.lock]);
        let lock = locks
            .flatten()
            .find(|lock| !lock.0.is_empty())
            .ok_or_else(|| unusable("show no lock"))?;
        if parts.iter().try_fold(0, |sum: u64, part| sum.checked_add(part.omvang))
            != Some(file.length())
        {
            return Err(unusable("do not add up to the file"));
        }
        let mut start = 0;
        for part in parts {
            let range = start..start + part.omvang;
            start = range.end;
            if !part.voltooid {
                let form = Upload::form(&[("lock", &lock.0)], "inhoud", file, range);
                let request = self.service().request(Method::PUT, &part.url).changes(&document.url);
                request.upload(form).send().await.map_err(|error| {
                    error.context(format!(
                        "part {} ({} bytes) of {}",
                        part.volgnummer, part.omvang, document.url
                    ))
                })?;
            }
        }
        Ok(lock.clone())
    }
}

/// Fails if the task says that its file has another length.
pub(crate) fn check_length(file: &StagedFile, declared: Option<u64>) -> Result<()> {
    match declared.filter(|declared| *declared != file.length()) {
        Some(declared) => Err(Error::permanent(
            code::FILE_SIZE,
            format!("`bestandsomvang` is {declared}, but the file has {} bytes", file.length()),
        )),
        None => Ok(()),
    }
}

/// Fails unless the version that this task made is of this file: parts of two would make neither.
pub(crate) fn check_same(document: &Document, file: &StagedFile) -> Result<()> {
    let differs = document.bestandsomvang.is_some_and(|length| length != file.length())
        || document.sha256().is_some_and(|sum| sum != file.sha256());
    match differs {
        true => Err(Error::conflict(&document.url, "this task already stored another file")),
        false
            if document.bestandsdelen.is_empty()
                && !document.has_content()
                && file.length() > 0 =>
        {
            Err(Error::conflict(
                &document.url,
                "somebody ended this task's upload before it was whole",
            ))
        }
        false => Ok(()),
    }
}
