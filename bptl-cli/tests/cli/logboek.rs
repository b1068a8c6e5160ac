use crate::support::*;

#[test]
fn a_run_keeps_the_records_that_no_collector_took() {
    let sandbox = Sandbox::start(&[]);
    // The sandbox is no collector, and answers 404.
    let table = format!(
        "[logboek]\ncollector.url = '{}'\nkey = '{}'\nspool = 'spool'\nactivity = 'https://register.example/1'",
        sandbox.origin(),
        "k".repeat(32)
    );
    sandbox.edit_config(|text| format!("{text}\n{table}"));
    let ran =
        sandbox.run("brp.is-above-age", r#"{"burgerservicenummer": "999993653", "age": 18}"#, &[]);
    assert!(ran.stderr.starts_with("warning: records wait in the spool"), "{}", ran.stderr);
    assert!(ran.succeeded().contains("true"));

    let mut files = std::fs::read_dir(sandbox.config.with_file_name("spool")).unwrap();
    let batch = std::fs::read_to_string(files.next().unwrap().unwrap().path()).unwrap();
    assert!(batch.contains("dpl.core.data_subject_id") && !batch.contains("999993653"), "{batch}");
}
