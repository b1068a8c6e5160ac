use bptl_core::{
    Url,
    http::{HeaderMap, Method, request::Parts},
};
use jiff::Timestamp;
use serde_json::Value;

use super::{
    problem::{Answer, Problem, refuse_if},
    store::LOCAL,
};

pub(super) struct Request {
    pub method: Method,
    pub path: String,
    pub query: Vec<(String, String)>,
    pub now: Timestamp,
    pub standard_only: bool,
    headers: HeaderMap,
    host: String,
    /// The scheme and host by which the server was asked.
    origin: String,
    body: Option<Value>,
}

impl Request {
    pub fn new(head: Parts, body: &[u8], now: Timestamp, standard_only: bool) -> Self {
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok());
        let host = header("host")
            .or(head.uri.authority().map(|it| it.as_str()))
            .unwrap_or("localhost")
            .to_owned();
        let scheme = header("x-forwarded-proto").or(head.uri.scheme_str()).unwrap_or("http");
        Self {
            origin: format!("{scheme}://{host}"),
            host,
            path: head.uri.path().to_owned(),
            query: url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect(),
            body: serde_json::from_slice(if body.is_empty() { b"{}" } else { body }).ok(),
            method: head.method,
            headers: head.headers,
            now,
            standard_only,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// An empty value is no filter.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.query
            .iter()
            .rfind(|(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    pub fn body(&self) -> Answer<&Value> {
        let is_json =
            self.header("content-type").is_none_or(|kind| kind.starts_with("application/json"));
        refuse_if(!is_json, || {
            Problem::new(415, "unsupported_media_type", "Only JSON is accepted.")
        })?;
        let body = self.body.as_ref().ok_or(Problem::new(
            400,
            "parse_error",
            "The request is not JSON.",
        ))?;
        if body.is_object() { Ok(body) } else { Err(Problem::rule("invalid")) }
    }

    /// The stored form of the URL that was asked for.
    pub fn local_url(&self) -> String {
        format!("{LOCAL}{}", self.path)
    }

    /// The stored form of a URL with this request's host. Any other spelling is a stranger.
    pub fn localize(&self, url: &str) -> Option<String> {
        let url = Url::parse(url).ok()?;
        let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
        (host == self.host).then(|| format!("{LOCAL}{}", url.path()))
    }

    /// Spells each stored URL with this request's origin.
    pub fn spell(&self, value: &mut Value) {
        match value {
            Value::String(text) if text.starts_with(LOCAL) => {
                text.replace_range(..LOCAL.len(), &self.origin)
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.spell(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.spell(field)),
            _ => {}
        }
    }
}
