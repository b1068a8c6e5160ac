use bptl_core::{Error, Result};
use rusqlite::{Connection, TransactionBehavior};

/// The format's version is the number of these that have run. Add to the end; change none.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1-journal-and-locks.sql")];
/// "BPTL"
const APPLICATION_ID: i32 = 0x4250_544C;

pub(crate) fn migrate(connection: &mut Connection) -> Result<()> {
    let transaction = connection
        .transaction_with_behavior(TransactionBehavior::Immediate)
        .map_err(Error::configuration)?;
    let number = |sql| {
        transaction.query_row(sql, [], |row| row.get::<_, i32>(0)).map_err(Error::configuration)
    };
    if number("PRAGMA application_id")? != APPLICATION_ID
        && number("SELECT count(*) FROM sqlite_schema")? > 0
    {
        return Err(Error::configuration("this database belongs to another program"));
    }
    let (version, latest) = (number("PRAGMA user_version")?, MIGRATIONS.len());
    let Some(pending) = MIGRATIONS.get(version as usize..) else {
        return Err(Error::configuration(format!(
            "it has format {version}, from a later release; this one reads up to {latest}"
        )));
    };
    let stamp =
        format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {latest};");
    transaction
        .execute_batch(&(pending.concat() + &stamp))
        .and_then(|()| transaction.commit())
        .map_err(Error::configuration)
}
