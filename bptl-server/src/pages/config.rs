use std::{collections::BTreeMap, time::Duration};

use bptl_core::{
    Secret, Url, duration,
    service::{Root, TlsConfig},
};
use serde::Deserialize;

/// The `[pages]` table. Without an account or `oidc` nobody gets in.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PagesConfig {
    /// The address at which browsers reach this program. `oidc` needs it.
    pub url: Option<Root>,
    /// Allows signing in over plain HTTP from another machine.
    pub allow_http: bool,
    /// How long a sign-in lasts. Default 8 hours.
    #[serde(with = "duration")]
    pub session: Duration,
    /// Those who sign in with a password, by name.
    pub accounts: BTreeMap<String, AccountConfig>,
    /// The organisation's OpenID Connect provider.
    pub oidc: Option<OidcConfig>,
}

impl Default for PagesConfig {
    fn default() -> Self {
        let session = Duration::from_secs(8 * 3600);
        Self { url: None, allow_http: false, session, accounts: BTreeMap::new(), oidc: None }
    }
}

/// A `[pages.accounts.NAME]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountConfig {
    /// At least 12 characters. Changing it ends the account's sessions.
    pub password: Secret,
    /// What the account may do.
    #[serde(default)]
    pub role: Role,
}

/// What a person may do.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Look.
    #[default]
    Viewer,
    /// Also act, such as retrying an incident.
    Operator,
}

/// The `[pages.oidc]` table.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OidcConfig {
    /// The provider, as its tokens name it.
    pub issuer: Url,
    /// Our name there.
    pub client_id: String,
    /// Our secret there.
    pub client_secret: Secret,
    /// The scopes beside `openid`. Default `profile` and `email`.
    #[serde(default = "usual_scopes")]
    pub scopes: Vec<String>,
    /// The claim, or dotted path, that decides who gets in. Default `groups`.
    #[serde(default = "usual_claim")]
    pub claim: String,
    /// The values of that claim that make an operator.
    #[serde(default)]
    pub operators: Vec<String>,
    /// Those that make a viewer.
    #[serde(default)]
    pub viewers: Vec<String>,
    /// A private CA or a client certificate.
    #[serde(default)]
    pub tls: TlsConfig,
}

fn usual_scopes() -> Vec<String> {
    vec!["profile".to_owned(), "email".to_owned()]
}

fn usual_claim() -> String {
    "groups".to_owned()
}
