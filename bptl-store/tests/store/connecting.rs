use std::{fs, os::unix::fs::PermissionsExt};

use bptl_core::{Entry, Journal, Result, Secret};
use bptl_store::{Store, StoreConfig};

use crate::{TestDatabase, databases::psql, key, servers::Server};

pub async fn tls_checks_the_server_and_a_password_stays_secret() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let certify = || rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let (own, strange) = (certify(), certify());
    let rules =
        "host all postgres 127.0.0.1/32 trust\nhostssl all bptl 127.0.0.1/32 scram-sha-256\n";
    let files = [
        ("ssl_cert_file", own.cert.pem()),
        ("ssl_key_file", own.signing_key.serialize_pem()),
        ("hba_file", rules.into()),
    ];
    let [certificate, key, rules] = files.map(|(setting, content)| {
        let path = folder.path().join(setting);
        fs::write(&path, content)
            .and(fs::set_permissions(&path, fs::Permissions::from_mode(0o600)))
            .unwrap();
        format!("{setting}={}", path.display())
    });
    let server = Server::start(folder.path(), &["ssl=on", &certificate, &key, &rules]);
    psql(
        &server.url("127.0.0.1"),
        "CREATE USER bptl PASSWORD 'hunter2@/%'; ALTER DATABASE postgres OWNER TO bptl",
    );

    let open = |host: &str, query: &str, ca: Option<String>, password: &str| {
        let mut config =
            StoreConfig::new(server.url(host).replace("//postgres@", "//bptl@") + query);
        (config.tls.ca, config.password) = (ca.map(Secret::from), Some(password.into()));
        Store::open(&config)
    };
    open("localhost", "?sslmode=verify-full", Some(own.cert.pem()), "hunter2@/%")?.ping().await?;
    for (refused, part) in [
        (open("localhost", "", Some(own.cert.pem()), "hunter2"), "password authentication failed"),
        (open("127.0.0.1", "", Some(own.cert.pem()), "hunter2@/%"), "certificate"),
        (open("localhost", "", Some(strange.cert.pem()), "hunter2@/%"), "certificate"),
        (open("localhost", "?sslmode=require", None, "hunter2@/%"), "certificate"),
    ] {
        let error = refused.unwrap_err().to_string();
        assert!(error.contains(part) && !error.contains("hunter2"), "{error}");
    }
    Ok(())
}

pub async fn a_statement_has_a_time_out_on_the_server() -> Result<()> {
    let database = TestDatabase::postgres();
    let store = database.open()?;
    store.put(key("first"), Entry::Started).await?;
    // A default is worked out in the session that writes the row.
    database.run(
        "ALTER TABLE bptl_journal ADD setting TEXT DEFAULT current_setting('statement_timeout')",
    );
    store.put(key("second"), Entry::Started).await?;
    let setting = format!("SELECT setting FROM bptl_journal WHERE key = '{}'", key("second"));
    assert_eq!(database.read(&setting).trim(), "10s");
    Ok(())
}
