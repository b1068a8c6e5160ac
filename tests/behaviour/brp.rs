//! The BRP units, on the sandbox only.

use bptl::{Result, code, testkit::TestHost, variables};
use serde_json::{Value, json};

use crate::{cases, support::*};

cases!(
    an_age_is_reached_on_the_birthday,
    a_bsn_regains_its_zero_or_is_refused,
    kinship_goes_through_a_common_ancestor
);

async fn is_above(host: &TestHost, bsn: impl Into<Value>, age: u32) -> Result<Value> {
    let variables = variables! { "burgerservicenummer": bsn.into(), "age": age.to_string() };
    Ok(host.run("brp.is-above-age", variables).await?["isAboveAge"].take())
}

async fn an_age_is_reached_on_the_birthday(host: TestHost) -> Result<()> {
    let clock = host.backend().as_sandbox().unwrap().clock();
    for (now, wanted) in [("2027-04-11T23:59:00+02:00", false), ("2027-04-12T00:01:00+02:00", true)]
    {
        clock.set(now.parse().unwrap());
        assert_eq!(is_above(&host, BSN, 37).await?, wanted);
    }
    for without_age in ["999990111", "999990123"] {
        assert_eq!(is_above(&host, without_age, 18).await?, Value::Null);
    }
    assert!(
        host.requests()
            .iter()
            .all(|request| request.body["fields"] == json!(["burgerservicenummer", "leeftijd"]))
    );
    Ok(())
}

async fn a_bsn_regains_its_zero_or_is_refused(host: TestHost) -> Result<()> {
    let born = json!({ "datum": { "type": "Datum", "datum": "2000-01-01" } });
    host.backend()
        .as_sandbox()
        .unwrap()
        .add_person(json!({ "burgerservicenummer": "012345672", "geboorte": born }));
    for spelling in [json!(12345672), json!("12345672"), json!(" 0123.45.672 ")] {
        assert_eq!(is_above(&host, spelling, 18).await?, true);
    }
    for (bsn, wanted) in [
        ("1234", code::INVALID_INPUT),
        ("12345673", code::INVALID_INPUT),
        ("999990135", "person-not-found"),
    ] {
        let error = refused(
            &host,
            "IsAboveAge",
            variables! { "burgerservicenummer": bsn, "age": 18 },
            wanted,
        )
        .await;
        assert!(
            !format!("{error:?}").contains(bsn)
                && error.to_string().contains("`burgerservicenummer`"),
            "{error}"
        );
    }
    assert_eq!(host.requests().len(), 4, "a malformed BSN is not sent");
    Ok(())
}

async fn kinship_goes_through_a_common_ancestor(host: TestHost) -> Result<()> {
    // A has B and C; B has D; C has E; D has F; G has H; F and H together have I.
    let [a, b, c, d, e, f] = ["999990019", "999990020", "999990032", "999990044", "999990056", BSN];
    let [g, h, i] = ["999990068", "999990081", "999990093"];
    let related =
        [(a, b, 1), (b, c, 2), (a, d, 2), (c, d, 3), (a, f, 3), (a, i, 4), (d, e, 4), (c, f, 4)];
    let unrelated = [(f, h), (d, h), (d, g), (b, h), (e, f), (a, a)];
    let related = related.map(|(one, other, degree)| (one, other, json!(degree)));
    for (one, other, wanted) in
        related.into_iter().chain(unrelated.map(|(one, other)| (one, other, Value::Null)))
    {
        for (first, second) in [(one, other), (other, one)] {
            let before = host.requests().len();
            let result = host
                .run(
                    "brp.degree-of-kinship",
                    variables! { "burgerservicenummer1": first, "burgerservicenummer2": second },
                )
                .await?;
            assert_eq!(result["kinship"], wanted, "{first} and {second}");
            assert!(host.requests().len() - before <= 2);
        }
    }

    // Two half-sisters whose father has a BSN that finds nobody.
    for bsn in ["999990135", "999990147"] {
        let sister = json!({ "burgerservicenummer": bsn, "ouders": [{ "burgerservicenummer": "999990159" }, {}] });
        host.backend().as_sandbox().unwrap().add_person(sister);
    }
    for (other, wanted) in [("999990147", json!(2)), (a, Value::Null)] {
        let result = host
            .run(
                "brp.degree-of-kinship",
                variables! { "burgerservicenummer1": "999990135", "burgerservicenummer2": other },
            )
            .await?;
        assert_eq!(result["kinship"], wanted);
    }
    Ok(())
}
