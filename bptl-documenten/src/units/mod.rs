//! The units of the Documenten API. Each module has a unit with its `Input` and `Output`.

pub mod create;
pub mod download;
#[cfg(feature = "generate")]
pub mod generate;
pub mod get;
pub mod get_audittrail;
pub mod list_objecten;
pub mod lock;
pub mod relate_object;
pub mod remove_object;
pub mod set_gebruiksrecht;
pub mod unlock;
pub mod update;

use bptl_core::AnyUnit;

/// All `documenten.*` units.
pub fn units() -> Vec<AnyUnit> {
    vec![
        create::Create.into(),
        download::Download.into(),
        #[cfg(feature = "generate")]
        generate::Generate.into(),
        get::Get.into(),
        get_audittrail::GetAudittrail.into(),
        list_objecten::ListObjecten.into(),
        lock::Lock.into(),
        relate_object::RelateObject.into(),
        remove_object::RemoveObject.into(),
        set_gebruiksrecht::SetGebruiksrecht.into(),
        unlock::Unlock.into(),
        update::Update.into(),
    ]
}
