//! OpenID Connect's code flow, with PKCE.
//!
//! The ID token comes straight from the token endpoint over TLS, which stands in for its signature
//! (OpenID Connect Core, 3.1.3.7, step 6). No token from a browser is ever read.

use base64::prelude::*;
use bptl_core::{
    Error, Key, Result, Url, Variables,
    http::{HeaderValue, Method, header},
    internal::{is_exposed, oauth_basic},
    jiff::Timestamp,
    service::{Auth, Call, Endpoint, ServiceConfig},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use url::form_urlencoded;

use super::{Session, User};
use crate::pages::{OidcConfig, Role};

pub(super) const CALLBACK: &str = "/ui/sign-in/callback";
const CLOCK_SKEW_SECONDS: f64 = 60.0;

pub(super) struct Oidc {
    config: OidcConfig,
    callback: Url,
    provider: OnceCell<Provider>,
}

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    userinfo_endpoint: Option<Url>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

/// One secret in the browser's cookie gives the state, the nonce and PKCE's verifier.
pub(super) fn state_of(secret: &str) -> String {
    Key::of(&[b"state", secret.as_bytes()]).to_string()
}

fn nonce_of(secret: &str) -> String {
    Key::of(&[b"nonce", secret.as_bytes()]).to_string()
}

impl Oidc {
    pub fn new(config: OidcConfig, site: Option<&Url>) -> Result<Self> {
        let site = site.ok_or_else(|| {
            Error::configuration("it needs the public address of the pages, as `url` in [pages]")
        })?;
        if config.operators.is_empty() && config.viewers.is_empty() && config.staff.is_empty() {
            return Err(Error::configuration(
                "nobody would get in: list values of the `claim` under `operators`, `viewers` or `staff`",
            ));
        }
        if is_exposed(&config.issuer) {
            return Err(Error::configuration("`issuer` must use https"));
        }
        config.client_secret.check()?;
        let oidc = Self {
            config,
            callback: site.join(CALLBACK).map_err(Error::configuration)?,
            provider: OnceCell::new(),
        };
        oidc.endpoint(&oidc.config.issuer).and(Ok(oidc))
    }

    pub async fn authorization_url(&self, secret: &str) -> Result<Url> {
        let mut url = self.provider().await?.authorization_endpoint.clone();
        let others = self.config.scopes.iter().filter(|scope| *scope != "openid");
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &self.config.client_id),
            ("redirect_uri", self.callback.as_str()),
            ("scope", &others.fold("openid".to_owned(), |all, scope| all + " " + scope)),
            ("state", &state_of(secret)),
            ("nonce", &nonce_of(secret)),
            ("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(secret))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(url)
    }

    /// The session that a code is good for, or `None` when its person has no role here.
    pub async fn redeem(&self, code: &str, secret: &str) -> Result<Option<Session>> {
        let (provider, claim) = (self.provider().await?, &self.config.claim);
        let tokens = self.tokens(provider, code, secret).await?;
        let mut claims = read_id_token(
            &tokens.id_token,
            &provider.issuer,
            &self.config.client_id,
            &nonce_of(secret),
        )?;
        let needed = [claim, &self.config.user_claim];
        let lacks_one = needed.iter().any(|claim| values_of(&claims, claim).is_empty());
        if let Some(url) = provider.userinfo_endpoint.as_ref().filter(|_| lacks_one) {
            let call = authorized(Method::GET, url, format!("Bearer {}", tokens.access_token))?;
            let more: Variables = self.send(&call).await?;
            if more.get("sub") != claims.get("sub") {
                return Err(Error::bad_response("the provider's userinfo is about somebody else"));
            }
            claims = claims.with(more);
        }
        let text = |name| Some(claims.get(name)?.as_str()?.to_owned());
        let id = text(self.config.user_claim.as_str())
            .filter(|id| !id.trim().is_empty())
            .ok_or_else(|| {
                Error::configuration(format!("the provider gives no `{}`", self.config.user_claim))
            })?;
        let groups = values_of(&claims, claim);
        // Anybody can type an address in their own profile.
        let is_unproven = needed.iter().any(|it| *it == "email")
            && claims.get("email_verified") != Some(&true.into());
        if is_unproven || self.role(&groups).is_none() {
            tracing::warn!(subject = %bptl_core::redact(&id), claim, values = groups.len(), "a sign-in was refused: the claim gives no role");
            return Ok(None);
        }
        tracing::info!(subject = %bptl_core::redact(&id), "signed in");
        let name = ["name", "preferred_username", "email"]
            .into_iter()
            .find_map(text)
            .unwrap_or(id.clone());
        Ok(Some(Session::Oidc { issuer: self.config.issuer.to_string(), id, name, groups }))
    }

    pub fn user(&self, session: Session) -> Option<User> {
        let Session::Oidc { issuer, id, name, groups } = session else { return None };
        let role = self.role(&groups).filter(|_| issuer == self.config.issuer.as_str())?;
        Some(User { id, name, groups, role })
    }

    fn role(&self, groups: &[String]) -> Option<Role> {
        let lists = [
            (&self.config.operators, Role::Operator),
            (&self.config.viewers, Role::Viewer),
            (&self.config.staff, Role::Staff),
        ];
        lists
            .into_iter()
            .find(|(list, _)| list.iter().any(|it| groups.contains(it)))
            .map(|(_, role)| role)
    }

    async fn provider(&self) -> Result<&Provider> {
        let issuer = self.config.issuer.as_str().trim_end_matches('/');
        let discover = async || {
            let url = format!("{issuer}/.well-known/openid-configuration")
                .parse()
                .map_err(Error::configuration)?;
            let provider: Provider = self.send(&Call::new(Method::GET, url)).await?;
            match provider.issuer.trim_end_matches('/') == issuer {
                true => Ok(provider),
                false => Err(Error::configuration(format!(
                    "the provider calls itself {}: make that the `issuer`",
                    provider.issuer
                ))),
            }
        };
        self.provider.get_or_try_init(discover).await
    }

    async fn tokens(&self, provider: &Provider, code: &str, secret: &str) -> Result<Tokens> {
        let basic = oauth_basic(&self.config.client_id, &self.config.client_secret.expose().await?);
        let mut call = authorized(Method::POST, &provider.token_endpoint, basic)?;
        call.headers.insert(
            header::CONTENT_TYPE,
            HeaderValue::from_static("application/x-www-form-urlencoded"),
        );
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", self.callback.as_str()),
            ("code_verifier", secret),
        ];
        call.body =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish().into();
        self.send(&call).await
    }

    async fn send<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        self.endpoint(&call.url)?.send(call).await?.json()
    }

    /// It refuses plain HTTP to another machine.
    fn endpoint(&self, url: &Url) -> Result<Endpoint> {
        let mut service =
            ServiceConfig::new(url.origin().ascii_serialization().parse()?, Auth::None);
        service.tls = self.config.tls.clone();
        Endpoint::new("oidc", service, &[], None)
    }
}

fn authorized(method: Method, url: &Url, credentials: String) -> Result<Call> {
    let mut value = HeaderValue::try_from(credentials).map_err(Error::bad_response)?;
    value.set_sensitive(true);
    let mut call = Call::new(method, url.clone());
    call.headers.insert(header::AUTHORIZATION, value);
    Ok(call)
}

/// A claim may be named by a URL, which has dots of its own.
fn values_of(claims: &Variables, claim: &str) -> Vec<String> {
    match claims.get(claim).cloned().or_else(|| claims.pick(claim)) {
        Some(Value::String(only)) => vec![only],
        Some(Value::Array(all)) => {
            all.iter().filter_map(Value::as_str).map(str::to_owned).collect()
        }
        _ => Vec::new(),
    }
}

fn read_id_token(token: &str, issuer: &str, client_id: &str, nonce: &str) -> Result<Variables> {
    let payload =
        token.split('.').nth(1).and_then(|payload| BASE64_URL_SAFE_NO_PAD.decode(payload).ok());
    let claims: Variables =
        payload.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
    let (text, audience) =
        (|name| claims.get(name).and_then(Value::as_str), values_of(&claims, "aud"));
    let expiry = claims.get("exp").and_then(Value::as_f64).unwrap_or_default();
    let checks = [
        ("iss", text("iss") == Some(issuer)),
        ("aud", audience.iter().any(|it| it == client_id)),
        ("azp", text("azp").map_or(audience.len() == 1, |party| party == client_id)),
        ("exp", expiry + CLOCK_SKEW_SECONDS > Timestamp::now().as_second() as f64),
        ("nonce", text("nonce") == Some(nonce)),
        ("sub", text("sub").is_some_and(|id| !id.is_empty())),
    ];
    match checks.into_iter().find(|(_, holds)| !holds) {
        Some((claim, _)) => Err(Error::bad_response(format!("the ID token has a wrong `{claim}`"))),
        None => Ok(claims),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_claim_of_an_id_token_is_checked() {
        let read = |name: &str, value| {
            let mut claims =
                json!({ "iss": "i", "aud": "us", "exp": 1e11, "nonce": "n", "sub": "s" });
            claims[name] = value;
            read_id_token(
                &format!("e30.{}.x", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())),
                "i",
                "us",
                "n",
            )
        };
        assert!(read("aud", json!(["us"])).is_ok() && read("aud", json!(["us", "them"])).is_err());
        for name in ["iss", "aud", "azp", "exp", "nonce", "sub"] {
            let error = read(name, if name == "exp" { json!(1e9) } else { json!("") }).unwrap_err();
            assert!(error.to_string().contains(&format!("`{name}`")), "{error}");
        }
    }
}
