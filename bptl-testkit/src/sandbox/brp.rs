//! The BRP's look-up by BSN.

use bptl_core::AMSTERDAM;
use jiff::civil::Date;
use serde_json::{Value, json};

use super::{
    Sandbox,
    problem::{Answer, Problem, refuse_if},
    request::Request,
    store::{Store, text},
};

pub(super) const ROOT: &str = "haalcentraal/api/brp/";
pub(super) const KEY_HEADER: &str = "x-api-key";

const BY_BSN: &str = "RaadpleegMetBurgerservicenummer";
const GROUPS: &[&str] = &[
    "aNummer",
    "adressering",
    "burgerservicenummer",
    "datumEersteInschrijvingGBA",
    "datumInschrijvingInGemeente",
    "europeesKiesrecht",
    "geboorte",
    "gemeenteVanInschrijving",
    "geslacht",
    "gezag",
    "immigratie",
    "indicatieCurateleRegister",
    "kinderen",
    "leeftijd",
    "naam",
    "nationaliteiten",
    "ouders",
    "overlijden",
    "partners",
    "uitsluitingKiesrecht",
    "verblijfplaats",
    "verblijfstitel",
];
const UNASKED: [&str; 2] = ["geheimhoudingPersoonsgegevens", "opschortingBijhouding"];

pub(super) fn add_person(store: &mut Store, person: Value) {
    store.persons.insert(text(&person, "burgerservicenummer").to_owned(), person);
}

/// An invented family in the range of BSNs that is kept for tests, and two persons without an age.
pub(super) fn add_test_persons(store: &mut Store) {
    let family: [(&str, &str, &[&str]); 9] = [
        ("999990019", "1921-03-05", &[]),
        ("999990020", "1944-06-17", &["999990019"]),
        ("999990032", "1946-09-23", &["999990019"]),
        ("999990044", "1967-01-30", &["999990020"]),
        ("999990056", "1969-11-02", &["999990032"]),
        ("999993653", "1990-04-12", &["999990044"]),
        ("999990068", "1962-08-08", &[]),
        ("999990081", "1991-12-24", &["999990068"]),
        ("999990093", "2020-02-29", &["999993653", "999990081"]),
    ];
    let relative = |bsn: &str| json!({ "burgerservicenummer": bsn });
    for (bsn, born, parents) in family {
        let children: Vec<_> = family
            .iter()
            .filter(|child| child.2.contains(&bsn))
            .map(|child| relative(child.0))
            .collect();
        // Everybody has two parents; most of those have no BSN.
        let parents: Vec<_> = parents
            .iter()
            .copied()
            .map(relative)
            .chain(std::iter::repeat(json!({})))
            .take(2)
            .collect();
        let geboorte = json!({ "datum": { "type": "Datum", "datum": born, "langFormaat": born } });
        add_person(
            store,
            json!({ "burgerservicenummer": bsn, "geboorte": geboorte, "ouders": parents, "kinderen": children }),
        );
    }
    let year_only =
        json!({ "datum": { "type": "JaarDatum", "jaar": 1975, "langFormaat": "1975" } });
    add_person(store, json!({ "burgerservicenummer": "999990111", "geboorte": year_only }));
    let born =
        json!({ "datum": { "type": "Datum", "datum": "1930-05-01", "langFormaat": "1 mei 1930" } });
    let deceased = json!({ "reden": { "code": "O", "omschrijving": "overlijden" } });
    add_person(
        store,
        json!({ "burgerservicenummer": "999990123", "geboorte": born, "opschortingBijhouding": deceased }),
    );
}

pub(super) fn answer(store: &Store, request: &Request) -> Answer {
    refuse_if(request.header(KEY_HEADER) != Some(Sandbox::BRP_KEY), || {
        Problem::new(401, "authentication", "The key is refused.")
    })?;
    refuse_if(request.method != "POST", || {
        Problem::new(405, "methodNotAllowed", "Only POST is allowed.")
    })?;
    let query = request.body()?;
    refuse_if(query["type"] != BY_BSN, || Problem::invalid("type", "value"))?;
    let is_bsn = |bsn: &str| bsn.len() == 9 && bsn.bytes().all(|byte| byte.is_ascii_digit());
    let bsns = texts(query, "burgerservicenummer", 20, is_bsn)?;
    let fields = texts(query, "fields", 130, |path| {
        path.split('.').next().is_some_and(|group| GROUPS.contains(&group))
    })?;
    let today = AMSTERDAM.to_datetime(request.now).date();
    // Not in the order of the request, as with the real one.
    let personen = bsns.iter().rev().filter_map(|bsn| store.persons.get(*bsn)).map(|person| {
        let mut person = person.clone();
        if let Some(age) = age(&person, today) {
            person["leeftijd"] = age.into();
        }
        select(&person, &[&fields[..], &UNASKED].concat())
    });
    Ok(json!({ "type": BY_BSN, "personen": personen.collect::<Vec<_>>() }))
}

fn texts<'a>(
    query: &'a Value,
    name: &str,
    most: usize,
    is_valid: impl Fn(&str) -> bool,
) -> Answer<Vec<&'a str>> {
    let items = query[name].as_array().ok_or(Problem::invalid(name, "required"))?;
    refuse_if(items.is_empty(), || Problem::invalid(name, "minItems"))?;
    refuse_if(items.len() > most, || Problem::invalid(name, "maxItems"))?;
    let valid = items.iter().map(|item| item.as_str().filter(|item| is_valid(item)));
    valid.collect::<Option<_>>().ok_or(Problem::invalid(name, "pattern"))
}

fn age(person: &Value, today: Date) -> Option<i16> {
    let birth = &person["geboorte"]["datum"];
    let born = match text(birth, "type") {
        _ if person["opschortingBijhouding"]["reden"]["code"] == "O" => return None,
        "Datum" => text(birth, "datum").parse().ok()?,
        "JaarMaandDatum" if birth["maand"] != today.month() => Date::new(
            birth["jaar"].as_i64()?.try_into().ok()?,
            birth["maand"].as_i64()?.try_into().ok()?,
            1,
        )
        .ok()?,
        _ => return None,
    };
    let is_before_birthday = (today.month(), today.day()) < (born.month(), born.day());
    Some(today.year() - born.year() - i16::from(is_before_birthday))
}

/// Only the parts that the dotted `paths` name.
fn select(value: &Value, paths: &[&str]) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| select(item, paths)).collect(),
        Value::Object(fields) => {
            let chosen = fields.iter().filter_map(|(name, value)| {
                let inner: Vec<_> = paths
                    .iter()
                    .filter_map(|path| path.strip_prefix(name.as_str())?.strip_prefix('.'))
                    .collect();
                match paths.contains(&name.as_str()) {
                    true => Some((name.clone(), value.clone())),
                    false => (!inner.is_empty()).then(|| (name.clone(), select(value, &inner))),
                }
            });
            Value::Object(chosen.collect())
        }
        other => other.clone(),
    }
}
