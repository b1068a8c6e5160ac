//! One long process with a task for each unit that the sandbox can serve, through each door.

use std::time::Instant;

use bptl::{Result, Variables, variables};
use bptl_benches::{Samples, heading, milliseconds, row};
use serde_json::Value;

use crate::{
    Options,
    case::{citizen, employee, file},
    doors::{DOORS, Door, Served, demo_zaaktype},
};

/// The tasks in order. `$name` stands for a variable that an earlier one has set.
#[rustfmt::skip]
fn tasks(origin: &str) -> Vec<(&'static str, Variables)> {
    let (object, bsn) = (|number| format!("{origin}objects/{number}"), "999993653");
    let verzoek = format!("{origin}verzoeken/api/v1/verzoeken/{}", uuid::Uuid::new_v4());
    vec![
        ("core.noop", variables! {}),
        ("brp.is-above-age", variables! { "burgerservicenummer": bsn, "age": 18 }),
        ("brp.get-persoon", variables! { "burgerservicenummer": bsn, "fields": ["naam"] }),
        ("brp.search-personen", variables! { "criteria": { "geslachtsnaam": "Proef", "geboortedatum": "1980-01-01" }, "fields": ["naam"] }),
        ("brp.degree-of-kinship", variables! { "burgerservicenummer1": bsn, "burgerservicenummer2": "999990111" }),
        ("catalogi.find-zaaktype", variables! { "catalogusRSIN": "$organisatieRSIN" }),
        ("catalogi.find-type", variables! { "typeSoort": "statustype", "typeNaam": "Besloten" }),
        ("catalogi.list-typen", variables! { "typeSoort": "roltype" }),
        ("zaken.create-zaak", variables! { "Hoofdbehandelaar": employee("balie-3") }),
        ("zaken.find-zaak", variables! { "bronorganisatie": "$organisatieRSIN", "identificatie": "$zaakIdentificatie" }),
        ("zaken.search-zaken", variables! { "zaakFilter": { "open": true }, "maxZaken": 10 }),
        ("zaken.update-zaak", variables! { "zaakWijziging": { "omschrijving": "Anders" } }),
        ("zaken.set-status", variables! { "statusVolgnummer": 2 }),
        ("zaken.add-rol", variables! { "omschrijving": "Belanghebbende", "betrokkene": citizen() }),
        ("zaken.remove-rol", variables! { "teVerwijderenRol": { "roltype": "Belanghebbende" } }),
        ("zaken.reassign-rol", variables! { "roltype": "Hoofdbehandelaar", "betrokkene": employee("balie-4") }),
        ("zaken.set-eigenschap", variables! { "eigenschap": { "naam": "bedrag", "waarde": 5 } }),
        ("zaken.get-zaak", variables! {}),
        ("zaken.remove-eigenschap", variables! { "eigenschapNaam": "bedrag" }),
        ("zaken.relate-object", variables! { "objectUrl": object(1), "objectType": "adres" }),
        ("zaken.relate-panden", variables! { "panden": [object(2), object(3)] }),
        ("zaken.list-objecten", variables! {}),
        ("zaken.relate-zaak", variables! { "hoofdZaakUrl": "$otherZaak", "aardRelatie": "vervolg" }),
        ("zaken.list-relaties", variables! { "hoofdZaakUrl": "$otherZaak" }),
        ("zaken.suspend-zaak", variables! { "opschortingReden": "Stukken", "opschortingDagen": 14 }),
        ("zaken.resume-zaak", variables! {}),
        ("zaken.extend-zaak", variables! { "verlengingReden": "Advies", "verlengingDagen": 10 }),
        ("zaken.add-notitie", variables! { "notitie": { "onderwerp": "Gebeld", "tekst": "Stukken volgen.", "status": "concept" } }),
        ("zaken.update-notitie", variables! { "notitieWijziging": { "status": "definitief" } }),
        ("documenten.create", variables! { "bestand": file(), "informatieobjecttype": "Aanvraag" }),
        ("documenten.get", variables! {}),
        ("documenten.download", variables! {}),
        ("documenten.update", variables! { "nieuwBestand": file() }),
        ("documenten.set-gebruiksrecht", variables! {}),
        ("documenten.lock", variables! {}),
        ("documenten.unlock", variables! {}),
        ("documenten.get-audittrail", variables! {}),
        ("documenten.relate-object", variables! { "objectUrl": verzoek, "objectType": "verzoek" }),
        ("documenten.list-objecten", variables! {}),
        ("documenten.remove-object", variables! { "objectUrl": object(4) }),
        ("zaken.list-documenten", variables! {}),
        ("zaken.remove-document", variables! {}),
        ("zaken.relate-document", variables! {}),
        ("besluiten.create-besluit", variables! { "besluittype": "Vergunning verleend" }),
        ("besluiten.update-besluit", variables! { "besluitWijziging": { "toelichting": "Herzien" } }),
        ("besluiten.relate-document", variables! {}),
        ("besluiten.get-besluit", variables! {}),
        ("besluiten.list-besluiten", variables! {}),
        ("zaken.set-resultaat", variables! { "omschrijving": "Geweigerd" }),
        ("zaken.remove-resultaat", variables! {}),
        ("zaken.close-zaak", variables! { "omschrijving": "Verleend" }),
    ]
}

/// The milliseconds of each task and, through the library, its requests.
async fn process(door: &Door, origin: &str) -> Result<Vec<(f64, usize)>> {
    let other = door.run("zaken.create-zaak", demo_zaaktype()).await?;
    let mut known = demo_zaaktype().with(variables! { "otherZaak": other["zaakUrl"] });
    let requests = || if let Door::Library(_, line) = door { line.take_count() } else { 0 };
    let mut costs = Vec::new();
    for (unit, mut input) in tasks(origin) {
        for value in input.values_mut() {
            if let Some(name) = value.as_str().and_then(|text| text.strip_prefix('$')) {
                *value = known[name].clone();
            }
        }
        requests();
        let (input, began) = (known.clone().with(input), Instant::now());
        let mut result = door.run(unit, input).await?;
        costs.push((milliseconds(began.elapsed()), requests()));
        result.retain(|name, value| {
            let is_id = name.ends_with("Url")
                || ["informatieobject", "lockId", "zaakIdentificatie"].contains(&name.as_str());
            is_id && name != "rolUrl" && matches!(value, Value::String(_))
        });
        known = known.with(result);
    }
    Ok(costs)
}

pub async fn run(options: &Options) -> Result<()> {
    let (served, rounds) = (Served::start(options, &[], "")?, options.rounds(9));
    let origin = served.admin.origin().to_string();
    let units: Vec<_> = tasks(&origin).into_iter().map(|(unit, _)| unit).collect();
    let (mut times, mut requests) = (vec![<[Samples; 4]>::default(); units.len()], Vec::new());
    let mut memory = 0.0;
    for number in 0..DOORS.len() {
        let door = served.open(number, &units).await?;
        process(&door, &origin).await?;
        for _ in 0..rounds {
            let costs = process(&door, &origin).await?;
            times.iter_mut().zip(&costs).for_each(|(times, (time, _))| times[number].push(*time));
            match &door {
                Door::Library(..) => requests = costs.iter().map(|(_, count)| *count).collect(),
                Door::Worker(worker, _) => memory = worker.peak_megabytes(),
                _ => {}
            }
        }
    }
    heading(
        &format!("One task on the sandbox over HTTP, in ms, {rounds} rounds"),
        &[&["Unit", "Requests, warm"], &DOORS[..]].concat(),
    );
    for ((unit, times), requests) in units.iter().zip(&times).zip(requests) {
        let times = times.iter().map(Samples::to_string);
        row(format_args!("`{unit}`"), [requests.to_string()].into_iter().chain(times));
    }
    let of_door =
        |door: usize| times.iter().map(|it| it[door].median()).collect::<Samples>().to_string();
    row(
        format_args!("All {}", units.len()),
        [String::new()].into_iter().chain((0..4).map(of_door)),
    );
    let all = bptl::units();
    let left =
        all.iter().map(|unit| unit.spec().name.as_str()).filter(|name| !units.contains(name));
    println!("\nThe worker's peak memory: {memory:.1} MB");
    println!("Not timed: {}", left.collect::<Vec<_>>().join(", "));
    Ok(())
}
