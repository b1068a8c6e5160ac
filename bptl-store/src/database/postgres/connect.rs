use std::{net::IpAddr, pin::Pin, sync::Arc};

use bptl_core::{Error, Result, Secret, service::TlsConfig};
use deadpool_postgres::{ConfigConnectImpl, Connect};
use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio::task::JoinHandle;
use tokio_postgres::{
    Client, Config,
    config::{Host, SslMode},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{StoreConfig, database::warn_if_failed};

/// Whatever the server's default is, a confirmed entry must be on its disk. And a statement that we
/// have given up on must end there too.
const SESSION: &str = "SET statement_timeout = '10s';
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'";

pub(super) struct Connector {
    tls: TlsConfig,
    /// For as long as the files are half replaced.
    first_tls: ClientConfig,
    password: Option<Secret>,
}

pub(super) async fn read(url: &str, config: &StoreConfig) -> Result<(Config, Connector)> {
    // Here TLS always checks the server's name and certificate.
    let url = url.replace("sslmode=verify-full", "sslmode=require");
    let mut settings: Config = url.parse().map_err(|_| {
        Error::configuration(
            "`url` is not like postgres://USER@HOST:PORT/DATABASE?sslmode=verify-full (or disable); \
             give a password as `password`, and a CA as `tls.ca`",
        )
    })?;
    if settings.get_ssl_mode() == SslMode::Prefer {
        let is_local = settings.get_hosts().iter().all(is_local)
            && settings.get_hostaddrs().iter().all(IpAddr::is_loopback);
        let is_plain = is_local && config.tls.ca.is_none();
        settings.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
    }
    if settings.get_application_name().is_none() {
        settings.application_name("bptl");
    }
    config.password.iter().try_for_each(Secret::check)?;
    let uses_tls = settings.get_ssl_mode() != SslMode::Disable;
    let first_tls = tls(&config.tls, uses_tls).await.map_err(|error| error.context("`tls`"))?;
    Ok((
        settings,
        Connector { tls: config.tls.clone(), first_tls, password: config.password.clone() },
    ))
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => bptl_core::internal::is_loopback(name),
        #[cfg(unix)]
        Host::Unix(_) => true,
    }
}

async fn tls(config: &TlsConfig, is_used: bool) -> Result<ClientConfig> {
    let certificates = |pem: &str| {
        let all: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem.as_bytes()).collect();
        all.ok()
            .filter(|all| !all.is_empty())
            .ok_or_else(|| Error::configuration("no certificate in PEM"))
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(match &config.ca {
        Some(ca) => certificates(&ca.expose().await?)?,
        None if is_used => rustls_native_certs::load_native_certs().certs,
        None => Vec::new(),
    });
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(Error::configuration)?
        .with_root_certificates(roots);
    let Some(certificate) = &config.certificate else { return Ok(builder.with_no_client_auth()) };
    let key = config.key.as_ref().unwrap_or(certificate).expose().await?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes())
        .map_err(|_| Error::configuration("no private key in PEM"))?;
    let chain = certificates(&certificate.expose().await?)?;
    builder.with_client_auth_cert(chain, key).map_err(Error::configuration)
}

type Connected = Result<(Client, JoinHandle<()>), tokio_postgres::Error>;

impl Connect for Connector {
    /// The password and certificates are read each time, so a replaced file takes effect.
    fn connect(&self, settings: &Config) -> Pin<Box<dyn Future<Output = Connected> + Send + '_>> {
        let mut settings = settings.clone();
        Box::pin(async move {
            if let Some(password) = &self.password {
                warn_if_failed(
                    password.expose().await.map(|password| _ = settings.password(password)),
                );
            }
            let current = tls(&self.tls, settings.get_ssl_mode() != SslMode::Disable).await;
            let tls = MakeRustlsConnect::new(current.unwrap_or_else(|_| self.first_tls.clone()));
            let (client, connection) = ConfigConnectImpl { tls }.connect(&settings).await?;
            client.batch_execute(SESSION).await?;
            Ok((client, connection))
        })
    }
}
