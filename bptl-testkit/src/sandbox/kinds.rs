//! The resources that the sandbox has: their fields, and the standard's filters on their lists.

use super::fields::{
    Field,
    Form::{
        self, Any, Choice, Date, Elfproef, Flag, Instant, Link, List, Number, Object, Ref, Text,
    },
    optional, required,
};

pub(super) struct Kind {
    pub api: &'static str,
    pub collection: &'static str,
    /// The field that names the record that it hangs under.
    pub parent: Option<&'static str>,
    pub fields: &'static [Field],
    /// JSON with the fields that only the server sets.
    pub filled: &'static str,
    pub filters: &'static [&'static str],
    pub is_paged: bool,
}

pub(super) fn kind(api: &str, collection: &str) -> Option<&'static Kind> {
    KINDS.iter().find(|kind| kind.api == api && kind.collection == collection)
}

pub(super) const CONFIDENTIALITY: &[&str] = &[
    "openbaar",
    "beperkt_openbaar",
    "intern",
    "zaakvertrouwelijk",
    "vertrouwelijk",
    "confidentieel",
    "geheim",
    "zeer_geheim",
];

const OBJECT_TYPES: &[&str] = &[
    "adres",
    "besluit",
    "buurt",
    "enkelvoudig_document",
    "gemeente",
    "gemeentelijke_openbare_ruimte",
    "huishouden",
    "inrichtingselement",
    "kadastrale_onroerende_zaak",
    "kunstwerkdeel",
    "maatschappelijke_activiteit",
    "medewerker",
    "natuurlijk_persoon",
    "niet_natuurlijk_persoon",
    "openbare_ruimte",
    "organisatorische_eenheid",
    "pand",
    "spoorbaandeel",
    "status",
    "terreindeel",
    "terrein_gebouwd_object",
    "vestiging",
    "waterdeel",
    "wegdeel",
    "wijk",
    "woonplaats",
    "woz_deelobject",
    "woz_object",
    "woz_waarde",
    "zakelijk_recht",
    "overige",
];

const ROLE_KINDS: &[&str] = &[
    "adviseur",
    "behandelaar",
    "belanghebbende",
    "beslisser",
    "initiator",
    "klantcontacter",
    "zaakcoordinator",
    "mede_initiator",
];

const PARTY_KINDS: &[&str] = &[
    "natuurlijk_persoon",
    "niet_natuurlijk_persoon",
    "vestiging",
    "organisatorische_eenheid",
    "medewerker",
];

/// The fields of `betrokkeneIdentificatie` for a kind of party.
#[rustfmt::skip]
pub(super) fn party_fields(kind: &str) -> &'static [Field] {
    match kind {
        "natuurlijk_persoon" => const { &[
            optional("inpBsn", Elfproef), optional("anpIdentificatie", Text(17)), optional("inpA_nummer", Text(10)),
            optional("geslachtsnaam", Text(200)), optional("voorvoegselGeslachtsnaam", Text(80)),
            optional("voorletters", Text(20)), optional("voornamen", Text(200)),
            optional("geslachtsaanduiding", Choice(&["m", "v", "o"])), optional("geboortedatum", Text(18)),
            optional("verblijfsadres", Any), optional("subVerblijfBuitenland", Any),
        ] },
        "niet_natuurlijk_persoon" => const { &[
            optional("innNnpId", Elfproef), optional("annIdentificatie", Text(17)), optional("kvkNummer", Text(8)),
            optional("vestigingsNummer", Text(24)), optional("statutaireNaam", Text(500)),
            optional("innRechtsvorm", Text(50)), optional("bezoekadres", Text(1000)), optional("verblijfsadres", Any),
            optional("subVerblijfBuitenland", Any),
        ] },
        "vestiging" => const { &[
            optional("vestigingsNummer", Text(24)), optional("handelsnaam", List(&Text(625))),
            optional("kvkNummer", Text(8)), optional("verblijfsadres", Any), optional("subVerblijfBuitenland", Any),
        ] },
        "organisatorische_eenheid" => const { &[
            optional("identificatie", Text(255)), optional("naam", Text(255)), optional("isGehuisvestIn", Text(255)),
        ] },
        _ => const { &[
            optional("identificatie", Text(128)), optional("achternaam", Text(200)),
            optional("voorletters", Text(20)), optional("voorvoegselAchternaam", Text(10)),
        ] },
    }
}

const ZAAK: Field = required("zaak", Ref("zaken"));
const ZAAKTYPE: Field = required("zaaktype", Ref("zaaktypen"));
const CATALOGUS: Field = required("catalogus", Ref("catalogussen"));
const OMSCHRIJVING: Field = required("omschrijving", Text(80));
const BEGIN: Field = required("beginGeldigheid", Date);
const EINDE: Field = optional("eindeGeldigheid", Date);
const NOMINATIE: Field = optional("archiefnominatie", Choice(&["blijvend_bewaren", "vernietigen"]));
const KENMERK: Form = Object(&[required("kenmerk", Text(40)), required("bron", Text(40))]);
const RELATIE: Form = Object(&[
    required("url", Ref("zaken")),
    required("aardRelatie", Choice(&["vervolg", "onderwerp", "bijdrage", "overig"])),
    optional("overigeRelatie", Text(100)),
    optional("toelichting", Text(255)),
]);
const SPECIFICATIE: Form = Object(&[
    required("formaat", Choice(&["tekst", "getal", "datum", "datum_tijd"])),
    required("lengte", Text(14)),
    required("kardinaliteit", Text(3)),
    optional("waardenverzameling", List(&Text(100))),
]);

const CATALOGI: Kind = Kind {
    api: "catalogi",
    collection: "",
    parent: None,
    fields: &[],
    filled: r#"{"beginObject": null, "eindeObject": null}"#,
    filters: &["zaaktype", "zaaktypeIdentificatie", "status"],
    is_paged: true,
};
const OF_ZAAKTYPE: Kind = Kind { parent: Some("zaaktype"), ..CATALOGI };
const OF_ZAAK: Kind =
    Kind { api: "zaken", parent: Some("zaak"), filled: "{}", filters: &[], ..CATALOGI };

#[rustfmt::skip]
static KINDS: &[Kind] = &[
    Kind {
        collection: "catalogussen",
        fields: &[required("domein", Text(5)), required("rsin", Elfproef), required("contactpersoonBeheerNaam", Text(40))],
        filled: r#"{"zaaktypen": [], "besluittypen": [], "informatieobjecttypen": [],
            "besluittypeOmschrijving": [], "informatieobjecttypeOmschrijving": []}"#,
        filters: &["domein", "rsin"],
        ..CATALOGI
    },
    Kind {
        collection: "zaaktypen",
        fields: &[
            CATALOGUS, OMSCHRIJVING, BEGIN, EINDE, required("identificatie", Text(50)), required("versiedatum", Date),
            required("vertrouwelijkheidaanduiding", Choice(CONFIDENTIALITY)), required("doel", Text(1000)),
            required("aanleiding", Text(1000)), required("indicatieInternOfExtern", Choice(&["intern", "extern"])),
            required("handelingInitiator", Text(20)), required("handelingBehandelaar", Text(20)),
            required("onderwerp", Text(80)), required("verantwoordelijke", Text(50)), required("doorlooptijd", Text(20)),
            optional("servicenorm", Any), optional("verlengingstermijn", Any), required("referentieproces", Any),
            required("opschortingEnAanhoudingMogelijk", Flag), required("verlengingMogelijk", Flag),
            required("publicatieIndicatie", Flag), required("productenOfDiensten", List(&Link)),
            required("besluittypen", List(&Ref("besluittypen"))), required("gerelateerdeZaaktypen", List(&Any)),
        ],
        filled: r#"{"concept": true, "beginObject": null, "eindeObject": null, "statustypen": [], "roltypen": [],
            "resultaattypen": [], "eigenschappen": [], "informatieobjecttypen": [], "zaakobjecttypen": [],
            "deelzaaktypen": [], "deelzaaktypeIdentificaties": [], "besluittypeOmschrijving": [],
            "informatieobjecttypeOmschrijving": [], "resultaattypeOmschrijving": []}"#,
        filters: &["catalogus", "identificatie", "status", "datumGeldigheid"],
        ..CATALOGI
    },
    Kind {
        collection: "informatieobjecttypen",
        fields: &[
            CATALOGUS, OMSCHRIJVING, BEGIN, EINDE, required("informatieobjectcategorie", Text(80)),
            required("vertrouwelijkheidaanduiding", Choice(CONFIDENTIALITY)),
        ],
        filled: r#"{"concept": true, "beginObject": null, "eindeObject": null, "zaaktypen": [], "besluittypen": []}"#,
        filters: &["catalogus", "omschrijving", "status", "datumGeldigheid"],
        ..CATALOGI
    },
    Kind {
        collection: "besluittypen",
        fields: &[
            CATALOGUS, OMSCHRIJVING, BEGIN, EINDE, required("publicatieIndicatie", Flag),
            required("informatieobjecttypen", List(&Ref("informatieobjecttypen"))),
        ],
        filled: r#"{"concept": true, "beginObject": null, "eindeObject": null, "zaaktypen": []}"#,
        filters: &["catalogus", "omschrijving", "status", "datumGeldigheid"],
        ..CATALOGI
    },
    Kind {
        collection: "statustypen",
        fields: &[ZAAKTYPE, OMSCHRIJVING, required("volgnummer", Number)],
        filled: r#"{"beginObject": null, "eindeObject": null, "eigenschappen": [], "zaakobjecttypen": []}"#,
        ..OF_ZAAKTYPE
    },
    Kind {
        collection: "roltypen",
        fields: &[ZAAKTYPE, required("omschrijving", Text(100)), required("omschrijvingGeneriek", Choice(ROLE_KINDS))],
        filters: &["zaaktype", "zaaktypeIdentificatie", "status", "omschrijvingGeneriek"],
        ..OF_ZAAKTYPE
    },
    Kind {
        collection: "resultaattypen",
        fields: &[
            ZAAKTYPE, NOMINATIE, required("omschrijving", Text(30)), required("resultaattypeomschrijving", Link),
            required("selectielijstklasse", Link), optional("archiefactietermijn", Any),
        ],
        filled: r#"{"beginObject": null, "eindeObject": null, "omschrijvingGeneriek": "Afgedaan",
            "besluittypeOmschrijving": [], "informatieobjecttypeOmschrijving": []}"#,
        ..OF_ZAAKTYPE
    },
    Kind {
        collection: "eigenschappen",
        fields: &[ZAAKTYPE, required("naam", Text(20)), required("definitie", Text(255)), required("specificatie", SPECIFICATIE)],
        ..OF_ZAAKTYPE
    },
    Kind {
        collection: "zaaktype-informatieobjecttypen",
        fields: &[
            ZAAKTYPE, required("informatieobjecttype", Ref("informatieobjecttypen")), required("volgnummer", Number),
            required("richting", Choice(&["inkomend", "intern", "uitgaand"])),
        ],
        filters: &["zaaktype", "informatieobjecttype", "status"],
        ..OF_ZAAKTYPE
    },
    Kind {
        collection: "zaken",
        parent: None,
        fields: &[
            ZAAKTYPE, NOMINATIE, optional("identificatie", Text(40)), required("bronorganisatie", Elfproef),
            required("verantwoordelijkeOrganisatie", Elfproef), optional("opdrachtgevendeOrganisatie", Elfproef),
            optional("omschrijving", Text(80)), optional("toelichting", Text(1000)), optional("registratiedatum", Date),
            required("startdatum", Date), optional("einddatumGepland", Date), optional("publicatiedatum", Date),
            optional("uiterlijkeEinddatumAfdoening", Date), optional("communicatiekanaal", Link),
            optional("communicatiekanaalNaam", Text(250)), optional("productenOfDiensten", List(&Link)),
            optional("vertrouwelijkheidaanduiding", Choice(CONFIDENTIALITY)),
            optional("betalingsindicatie", Choice(&["nvt", "nog_niet", "gedeeltelijk", "geheel", "gefactureerd", "gecrediteerd", "betaald"])),
            optional("laatsteBetaaldatum", Instant), optional("zaakgeometrie", Any),
            optional("verlenging", Object(&[required("reden", Text(200)), required("duur", Text(20))])),
            optional("opschorting", Object(&[required("indicatie", Flag), optional("reden", Text(200))])),
            optional("selectielijstklasse", Link), optional("hoofdzaak", Ref("zaken")),
            optional("relevanteAndereZaken", List(&RELATIE)), optional("kenmerken", List(&KENMERK)),
            optional("archiefactiedatum", Date), optional("startdatumBewaartermijn", Date),
            optional("processobjectaard", Text(200)), optional("processobject", Any),
        ],
        filled: r#"{"einddatum": null, "status": null, "resultaat": null, "rollen": [], "eigenschappen": [], "deelzaken": [],
            "zaakobjecten": [], "zaakinformatieobjecten": [], "betalingsindicatieWeergave": "",
            "archiefstatus": "nog_te_archiveren"}"#,
        filters: &[
            "identificatie", "bronorganisatie", "zaaktype", "startdatum", "startdatum__gt", "startdatum__gte",
            "startdatum__lt", "startdatum__lte", "registratiedatum", "registratiedatum__gt", "registratiedatum__lt",
            "einddatum", "einddatum__gt", "einddatum__lt", "einddatum__isnull",
        ],
        ..OF_ZAAK
    },
    Kind {
        collection: "statussen",
        fields: &[
            ZAAK, required("statustype", Ref("statustypen")), required("datumStatusGezet", Instant),
            optional("statustoelichting", Text(1000)),
        ],
        filled: r#"{"zaakinformatieobjecten": []}"#,
        filters: &["zaak", "statustype", "indicatieLaatstGezetteStatus"],
        ..OF_ZAAK
    },
    Kind {
        collection: "rollen",
        fields: &[
            ZAAK, required("roltype", Ref("roltypen")), optional("betrokkene", Link),
            required("betrokkeneType", Choice(PARTY_KINDS)), required("roltoelichting", Text(1000)),
            optional("indicatieMachtiging", Choice(&["gemachtigde", "machtiginggever"])),
            optional("betrokkeneIdentificatie", Any),
        ],
        filled: r#"{"statussen": []}"#,
        filters: &["zaak", "roltype", "betrokkene", "betrokkeneType", "omschrijving", "omschrijvingGeneriek"],
        ..OF_ZAAK
    },
    Kind {
        collection: "resultaten",
        fields: &[ZAAK, required("resultaattype", Ref("resultaattypen")), optional("toelichting", Text(1000))],
        filters: &["zaak", "resultaattype"],
        ..OF_ZAAK
    },
    Kind {
        collection: "zaakeigenschappen",
        fields: &[ZAAK, required("eigenschap", Ref("eigenschappen")), required("waarde", Text(usize::MAX))],
        is_paged: false,
        ..OF_ZAAK
    },
    Kind {
        collection: "zaakobjecten",
        fields: &[
            ZAAK, optional("object", Link), required("objectType", Choice(OBJECT_TYPES)),
            optional("objectTypeOverige", Text(100)), optional("objectTypeOverigeDefinitie", Any),
            optional("relatieomschrijving", Text(80)), optional("objectIdentificatie", Any),
        ],
        filters: &["zaak", "object", "objectType"],
        ..OF_ZAAK
    },
    Kind {
        collection: "zaakinformatieobjecten",
        fields: &[
            ZAAK, required("informatieobject", Ref("enkelvoudiginformatieobjecten")), optional("titel", Text(200)),
            optional("beschrijving", Text(usize::MAX)),
        ],
        filled: r#"{"aardRelatieWeergave": "Hoort bij, omgekeerd: kent"}"#,
        filters: &["zaak", "informatieobject"],
        is_paged: false,
        ..OF_ZAAK
    },
    Kind {
        api: "documenten",
        collection: "enkelvoudiginformatieobjecten",
        parent: None,
        fields: &[
            optional("identificatie", Text(40)), required("bronorganisatie", Elfproef), required("creatiedatum", Date),
            required("titel", Text(200)), required("auteur", Text(200)), required("taal", Text(3)),
            optional("vertrouwelijkheidaanduiding", Choice(CONFIDENTIALITY)), optional("formaat", Text(255)),
            optional("status", Choice(&["in_bewerking", "ter_vaststelling", "definitief", "gearchiveerd"])),
            optional("bestandsnaam", Text(255)), optional("inhoud", Any), optional("bestandsomvang", Number),
            optional("beschrijving", Text(1000)), optional("indicatieGebruiksrecht", Flag),
            optional("trefwoorden", List(&Text(100))), required("informatieobjecttype", Ref("informatieobjecttypen")),
        ],
        filled: r#"{"versie": 1, "locked": false, "bestandsdelen": []}"#,
        filters: &["identificatie", "bronorganisatie", "trefwoorden"],
        is_paged: true,
    },
];
