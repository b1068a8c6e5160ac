//! The sandbox's BRP and the units, against the official field lists, test persons and mock.

use std::collections::{BTreeMap, BTreeSet};

use bptl::{
    Context, Result, Spec, Variables,
    brp::{BRP, Brp},
    testkit::{Sandbox, TestHost},
    variables,
};
use serde_json::{Value, json};

use crate::support::*;

fn sample(name: &str) -> String {
    let folder = std::env::var("BPTL_TEST_SAMPLES").unwrap();
    std::fs::read_to_string(format!("{folder}/brp/{name}")).unwrap()
}

fn parsed<T: serde::de::DeserializeOwned>(name: &str) -> T {
    serde_json::from_str(&sample(name)).unwrap()
}

/// A host whose unit `ask` sends any request to the BRP.
async fn with_brp() -> (TestHost, Sandbox) {
    let unit = Spec::new("ask").needs(BRP).function(|cx: Context, query: Variables| async move {
        Brp::of(&cx)?.service().post("personen").body(&query).read_only().send().await.map(drop)
    });
    let host = builder().unit(unit).build().await.unwrap();
    let sandbox = host.backend().as_sandbox().unwrap().clone();
    (host, sandbox)
}

async fn ask(host: &TestHost, query: &Value) -> (u16, Value) {
    let _ = host.run("ask", serde_json::from_value(query.clone()).unwrap()).await;
    let exchange = host.take_requests().pop().unwrap();
    (exchange.status.unwrap(), exchange.answer)
}

#[tokio::test]
#[ignore = "needs BPTL_TEST_SAMPLES"]
async fn each_kind_of_request_takes_exactly_its_listed_fields() {
    let (host, _) = with_brp().await;
    let kinds = [
        (
            "Persoon",
            json!({ "type": "RaadpleegMetBurgerservicenummer", "burgerservicenummer": [BSN] }),
        ),
        (
            "PersoonBeperkt",
            json!({ "type": "ZoekMetPostcodeEnHuisnummer", "postcode": "1234AB", "huisnummer": 1 }),
        ),
        (
            "GezagPersoonBeperkt",
            json!({ "type": "ZoekMetAdresseerbaarObjectIdentificatie", "adresseerbaarObjectIdentificatie": "0999010000000001" }),
        ),
    ];
    let listed = |kind: &str| -> BTreeSet<String> {
        sample(&format!("fields-{kind}.csv"))
            .lines()
            .skip(1)
            .map(|it| it.trim().to_owned())
            .collect()
    };
    // Every listed path, and each with a last name that belongs elsewhere.
    let mut paths = listed("Persoon");
    for name in ["land", "volledigeNaam", "geslacht", "jaar", "inOnderzoek"] {
        paths.extend(listed("Persoon").iter().map(|path| format!("{path}.{name}")));
    }
    paths.extend(["anummer", "opschortingBijhouding", "rni"].map(str::to_owned));
    let paths = Vec::from_iter(paths);
    for (kind, mut query) in kinds {
        let mut taken = BTreeSet::new();
        for paths in paths.chunks(130) {
            query["fields"] = json!(paths);
            let refused = ask(&host, &query).await.1["invalidParams"].to_string();
            let is_taken = |(at, _): &(usize, _)| !refused.contains(&format!("fields[{at}]"));
            taken.extend(paths.iter().cloned().enumerate().filter(is_taken).map(|(_, path)| path));
        }
        assert_eq!(Vec::from_iter(taken.symmetric_difference(&listed(kind))), [""; 0], "{kind}");
    }
}

#[tokio::test]
#[ignore = "needs BPTL_TEST_SAMPLES"]
async fn ages_follow_the_official_cases() -> Result<()> {
    let (host, sandbox) = with_brp().await;
    for case in parsed::<Value>("age-cases.json")["cases"].as_array().unwrap() {
        let mut person =
            json!({ "burgerservicenummer": BSN, "geboorte": { "datum": case["birth_date"] } });
        if case["deceased"] == true {
            person["opschortingBijhouding"] = json!({ "reden": { "code": "O" } });
        }
        sandbox.add_person(person);
        sandbox.clock().set(format!("{}T12:00:00Z", text(&case["today"])).parse().unwrap());
        let input = variables! { "burgerservicenummer": BSN, "fields": "leeftijd", "age": 20 };
        let found = host.run("brp.get-persoon", input.clone()).await?;
        assert_eq!(found["persoon"]["leeftijd"], case["age"], "{}", case["name"]);
        let is_above = host.run("brp.is-above-age", input).await?["isAboveAge"].as_bool();
        assert_eq!(is_above, case["age"].as_u64().map(|age| age >= 20));
    }
    Ok(())
}

fn merge(into: &mut Value, more: &Value) {
    match more {
        Value::Object(fields) => {
            *into = if into.is_object() { into.take() } else { json!({}) };
            fields.iter().for_each(|(name, value)| merge(&mut into[name], value));
        }
        other => *into = other.clone(),
    }
}

/// The sandbox gets all that the mock ever told of a person, and must tell as much or as little.
#[tokio::test]
#[ignore = "needs BPTL_TEST_SAMPLES"]
async fn the_sandbox_answers_as_the_official_mock_did() {
    let (host, sandbox) = with_brp().await;
    let exchanges: Vec<Value> = parsed("mock-exchanges.json");
    let mut persons = BTreeMap::new();
    for exchange in &exchanges {
        for person in exchange["response"]["personen"].as_array().into_iter().flatten() {
            let asked = &exchange["request"]["burgerservicenummer"][0];
            let bsn = person.get("burgerservicenummer").unwrap_or(asked);
            merge(
                persons.entry(text(bsn)).or_insert(json!({ "burgerservicenummer": bsn })),
                person,
            );
        }
    }
    persons.into_values().for_each(|person| sandbox.add_person(person));
    for exchange in &exchanges {
        let ((status, answer), wanted) =
            (ask(&host, &exchange["request"]).await, &exchange["response"]);
        assert_eq!(status, exchange["status"]);
        for part in ["/personen", "/code", "/invalidParams/0/name", "/invalidParams/0/code"] {
            assert_eq!(answer.pointer(part), wanted.pointer(part), "{}", exchange["request"]);
        }
    }
}

/// The register writes zeros for the parts of a date that it does not know.
fn date(digits: &str) -> Value {
    let [year, month, day] = [0..4, 4..6, 6..8].map(|part| digits[part].parse::<u16>().unwrap());
    match (year, month, day) {
        (0, ..) => json!({ "type": "DatumOnbekend", "onbekend": true }),
        (_, 0, _) => json!({ "type": "JaarDatum", "jaar": year }),
        (.., 0) => json!({ "type": "JaarMaandDatum", "jaar": year, "maand": month }),
        _ => json!({ "type": "Datum", "datum": format!("{year:04}-{month:02}-{day:02}") }),
    }
}

/// Elements 03.10, 03.00 and 00.00 of category 01 each cover the date of birth.
fn is_birth_doubted(record: &Value) -> bool {
    let code = record["persoonInOnderzoek"]["aanduidingGegevensInOnderzoek"].as_str();
    matches!(code, Some("010000" | "010300" | "010310"))
}

fn has_left(record: &Value) -> bool {
    record["verblijfplaats"]["inOnderzoek"]["aanduidingGegevensInOnderzoek"] == "089999"
}

/// From the register's form to that of an answer, as far as these tests read it.
fn as_answer(record: &Value) -> Value {
    let (mut person, stay) = (record.clone(), &record["verblijfplaats"]);
    if let Some(digits) = record["geboorte"]["datum"].as_str() {
        person["geboorte"]["datum"] = date(digits);
    }
    if is_birth_doubted(record) {
        person["geboorte"]["inOnderzoek"] = json!({ "datum": true });
    }
    if let Some(secrecy) = person.get_mut("geheimhoudingPersoonsgegevens") {
        *secrecy = true.into();
    }
    let number = stay["huisnummer"].as_str().map(|number| number.parse::<u32>().unwrap());
    let address = json!({ "postcode": stay["postcode"], "huisnummer": number });
    person["verblijfplaats"] = json!({ "type": "Adres", "verblijfadres": address });
    if has_left(record) {
        person["verblijfplaats"]["indicatieVastgesteldVerblijftNietOpAdres"] = true.into();
    }
    person
}

#[tokio::test]
#[ignore = "needs BPTL_TEST_SAMPLES"]
async fn no_warning_about_an_official_test_person_is_lost() -> Result<()> {
    let (host, sandbox) = with_brp().await;
    let records: Vec<Value> = parsed("test-data.json");
    records.iter().for_each(|record| sandbox.add_person(as_answer(record)));
    let mut seen = BTreeSet::new();
    for record in &records {
        let (bsn, reason) =
            (&record["burgerservicenummer"], &record["opschortingBijhouding"]["reden"]["code"]);
        let fields = "geboorte.datum, leeftijd, verblijfplaats";
        let input = variables! { "burgerservicenummer": bsn, "fields": fields };
        let found = host.run("brp.get-persoon", input).await?;
        let flags = [
            ("geheimhouding", record["geheimhoudingPersoonsgegevens"].is_string()),
            ("overleden", record["overlijden"].is_object()),
            ("verblijftNietOpAdres", has_left(record)),
        ];
        for (flag, wanted) in flags {
            assert_eq!(found[flag], wanted, "{flag} of {bsn}");
            seen.extend(wanted.then_some(flag));
        }
        assert_eq!(found["opschorting"], *reason);
        let doubted = if is_birth_doubted(record) {
            json!(["geboorte.datum", "leeftijd"])
        } else {
            json!([])
        };
        assert_eq!(found["inOnderzoek"], doubted);

        let born = record["geboorte"]["datum"].as_str();
        assert_eq!(found["persoon"]["geboorte"]["datum"], json!(born.map(date)));
        if reason == "O" || born.is_none_or(|born| born.ends_with("0000")) {
            assert_eq!(found["persoon"].get("leeftijd"), None);
        }
    }
    assert_eq!(seen.len(), 3);
    Ok(())
}

#[tokio::test]
#[ignore = "needs BPTL_TEST_SAMPLES"]
async fn a_search_finds_the_living_at_each_official_test_address() {
    let (host, sandbox) = with_brp().await;
    let mut addresses: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for record in parsed::<Vec<Value>>("test-data.json") {
        sandbox.add_person(as_answer(&record));
        let stay = &record["verblijfplaats"];
        if let (Some(postcode), Some(number)) =
            (stay["postcode"].as_str(), stay["huisnummer"].as_str())
        {
            let living =
                record["overlijden"].is_null().then(|| text(&record["burgerservicenummer"]));
            addresses.entry((postcode.to_owned(), number.to_owned())).or_default().extend(living);
        }
    }
    assert!(addresses.len() > 100);
    for ((postcode, number), living) in addresses {
        let criteria = json!({ "postcode": postcode, "huisnummer": number });
        let input = variables! { "criteria": criteria, "fields": "naam" };
        let result = host.run("brp.search-personen", input).await;
        if living.len() > 30 {
            assert_error(result, "too-many-persons", "add a criterion");
            continue;
        }
        let result = result.unwrap_or_else(|error| panic!("{criteria}: {error}"));
        let found = result["personen"].as_array().unwrap().iter();
        assert_eq!(
            BTreeSet::from_iter(found.map(|it| text(&it["persoon"]["burgerservicenummer"]))),
            living
        );
    }
}
