//! Documents and their locks. Only the latest version is kept.

use base64::prelude::*;
use serde_json::{Value, json};

use super::{
    auth::check_sees,
    kinds::Kind,
    problem::{Answer, Problem, refuse_if},
    routes::Handler,
    store::text,
};
use crate::{Client, Reply};

pub(super) const COLLECTION: &str = "enkelvoudiginformatieobjecten";

/// Checks the fields of a new document or version, and takes out its content.
fn take_content(fields: &mut Value) -> Answer<Option<Vec<u8>>> {
    refuse_if(fields["taal"].as_str().is_some_and(|taal| taal.len() < 3), || {
        Problem::invalid("taal", "min_length")
    })?;
    refuse_if(fields["indicatieGebruiksrecht"] == true, || {
        Problem::invalid("indicatieGebruiksrecht", "missing-gebruiksrechten")
    })?;
    let Some(encoded) = fields["inhoud"].as_str() else { return Ok(None) };
    let content = BASE64_STANDARD
        .decode(encoded)
        .map_err(|_| Problem::invalid("inhoud", "incorrect-base64-padding"))?;
    refuse_if(
        fields["bestandsomvang"].as_u64().is_some_and(|size| size != content.len() as u64),
        || Problem::rule("file-size"),
    )?;
    fields["bestandsomvang"] = content.len().into();
    Ok(Some(content))
}

impl Handler<'_> {
    pub fn create_document(&mut self, kind: &Kind, mut document: Value) -> Answer<String> {
        check_sees(self.client, &document)?;
        let content = take_content(&mut document)?;
        let is_same = |other: &Value| {
            ["bronorganisatie", "identificatie"].iter().all(|field| other[field] == document[field])
        };
        refuse_if(self.store.under(COLLECTION, "").any(is_same), || {
            Problem::invalid("identificatie", "identificatie-niet-uniek")
        })?;
        if document["identificatie"] == "" {
            document["identificatie"] =
                self.store.next_number("DOCUMENT", text(&document, "creatiedatum")).into();
        }
        if document["vertrouwelijkheidaanduiding"] == "" {
            let its_type = self.store.follow(&document, "informatieobjecttype");
            document["vertrouwelijkheidaanduiding"] =
                its_type["vertrouwelijkheidaanduiding"].clone();
        }
        let url = self.store.insert(kind, document);
        self.save_version(&url, 1, content);
        Ok(url)
    }

    pub fn update_document(&mut self, url: &str, mut changes: Value) -> Answer {
        let lock = self.store.locks.get(url).ok_or(Problem::rule("unlocked"))?;
        match text(self.request.body()?, "lock") {
            "" => return Err(Problem::rule("missing-lock-id")),
            given => refuse_if(given != lock, || Problem::rule("incorrect-lock-id"))?,
        }
        let content = take_content(&mut changes)?;
        let versie = self.apply(url, changes)["versie"].as_u64().unwrap_or_default() + 1;
        Ok(self.save_version(url, versie, content))
    }

    fn save_version(&mut self, url: &str, versie: u64, content: Option<Vec<u8>>) -> Value {
        self.store.contents.extend(content.map(|content| (url.to_owned(), content)));
        let inhoud = self
            .store
            .contents
            .contains_key(url)
            .then(|| format!("{url}/download?versie={versie}"));
        self.apply(
            url,
            json!({ "versie": versie, "inhoud": inhoud, "beginRegistratie": self.request.now }),
        )
    }

    pub fn download(&self, url: &str) -> Answer<Reply> {
        self.existing(url)?;
        Ok(self.store.contents.get(url).map_or_else(
            || Reply::text(204, ""),
            |content| {
                Reply::text(200, content.clone()).header("content-type", "application/octet-stream")
            },
        ))
    }

    pub fn lock(&mut self, url: &str) -> Answer<String> {
        refuse_if(self.existing(url)?["locked"] == true, || Problem::rule("existing-lock"))?;
        let id = uuid::Uuid::new_v4().simple().to_string();
        self.store.locks.insert(url.to_owned(), id.clone());
        self.apply(url, json!({ "locked": true }));
        Ok(id)
    }

    /// A superuser's unlock works with any id.
    pub fn unlock(&mut self, url: &str) -> Answer<()> {
        self.existing(url)?;
        let is_holder = self.store.locks.get(url).map_or("", String::as_str)
            == text(self.request.body()?, "lock");
        refuse_if(!is_holder && self.client == Client::Limited, || {
            Problem::rule("incorrect-lock-id")
        })?;
        self.store.locks.remove(url);
        self.apply(url, json!({ "locked": false }));
        Ok(())
    }
}
