//! Client certificates and a private CA, over real TLS on loopback.

use std::sync::Arc;

use bptl::{Executor, Task, code, variables};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio_rustls::{
    TlsAcceptor,
    rustls::{
        RootCertStore, ServerConfig, crypto::aws_lc_rs, pki_types::PrivateKeyDer,
        server::WebPkiClientVerifier,
    },
};

use crate::support::*;

fn authority() -> CertifiedIssuer<'static, KeyPair> {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::OrganizationName, "Test CA");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

fn issue(by: &CertifiedIssuer<KeyPair>) -> (rcgen::Certificate, KeyPair) {
    let key = KeyPair::generate().unwrap();
    (CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, by).unwrap(), key)
}

/// Answers `{}` to clients with a certificate from `ca`, and gives its port.
async fn serve(ca: &CertifiedIssuer<'_, KeyPair>) -> u16 {
    let mut roots = RootCertStore::empty();
    roots.add(ca.der().clone()).unwrap();
    let (certificate, key) = issue(ca);
    let provider = Arc::new(aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(
            WebPkiClientVerifier::builder_with_provider(Arc::new(roots), provider).build().unwrap(),
        )
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivateKeyDer::try_from(key.serialize_der()).unwrap(),
        );
    let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(mut stream) = acceptor.accept(socket).await else { continue };
            assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
            stream
                .write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\n{}")
                .await
                .unwrap();
            stream.shutdown().await.unwrap();
        }
    });
    port
}

#[tokio::test]
async fn both_sides_are_verified_and_a_replaced_certificate_is_used() {
    let (ca, stranger, folder) = (authority(), authority(), tempfile::tempdir().unwrap());
    let (port, place) = (serve(&ca).await, folder.path().display());
    let install = |trusted: &CertifiedIssuer<KeyPair>, issuer| {
        let (certificate, key) = issue(issuer);
        for (name, pem) in [
            ("ca", trusted.pem()),
            ("certificate", certificate.pem()),
            ("key", key.serialize_pem()),
        ] {
            std::fs::write(folder.path().join(name), pem).unwrap();
        }
    };
    install(&stranger, &ca);
    let config = format!(
        "[services.acme]\nurl = 'https://127.0.0.1:{port}/'\nread_retries = 0\n\
         tls = {{ ca.file = '{place}/ca', certificate.file = '{place}/certificate', key.file = '{place}/key' }}"
    );
    let executor =
        Executor::builder(toml::from_str(&config).unwrap()).units(acme_units()).build().unwrap();
    let read =
        async || executor.execute(Task::new("acme.read", "1", variables! {})).await.into_result();

    assert_error(read().await, code::UNAVAILABLE, "invalid peer certificate");
    install(&ca, &stranger);
    assert_error(read().await, code::UNAVAILABLE, "acme: GET /things");
    install(&ca, &ca);
    assert_eq!(read().await.unwrap(), variables! {});
}
