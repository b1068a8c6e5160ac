//! Reports on their way from tasks to the spool.

use std::{
    io,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use bptl_core::Report;

use crate::{records::Records, spool::Spool};

/// About a megabyte, which is well under a collector's limit for one request.
const RECORDS_PER_BATCH: usize = 1500;
/// Past this many, the disk is not keeping up.
const MAX_REPORTS: usize = 20_000;

pub(crate) struct Queue {
    pub records: Records,
    spool: Spool,
    reports: Mutex<Vec<Arc<Report>>>,
    /// Held while saving, so that a save returns only when all earlier reports are on the disk.
    saving: Mutex<()>,
    is_failing: AtomicBool,
}

impl Queue {
    pub fn new(records: Records, spool: Spool) -> Self {
        let (reports, saving, is_failing) = Default::default();
        Self { records, spool, reports, saving, is_failing }
    }

    pub fn push(&self, report: Arc<Report>) {
        self.reports.lock().expect("no holder panics").push(report);
    }

    pub fn has_room(&self) -> bool {
        !self.is_failing.load(Relaxed)
            && self.reports.lock().expect("no holder panics").len() < MAX_REPORTS
    }

    /// Moves all reports to the spool. Those that cannot be written stay here.
    pub fn save(&self) -> io::Result<()> {
        let _turn = self.saving.lock().expect("no holder panics");
        let mut reports = std::mem::take(&mut *self.reports.lock().expect("no holder panics"));
        let result = self.write(&mut reports);
        self.is_failing.store(result.is_err(), Relaxed);
        self.reports.lock().expect("no holder panics").splice(..0, reports);
        result
    }

    fn write(&self, reports: &mut Vec<Arc<Report>>) -> io::Result<()> {
        while !reports.is_empty() {
            let (mut records, mut taken) = (Vec::new(), 0);
            while taken < reports.len() && records.len() < RECORDS_PER_BATCH {
                records.extend(self.records.of(&reports[taken]));
                taken += 1;
            }
            for batch in records.chunks(RECORDS_PER_BATCH) {
                self.spool.add(&self.records.request(batch))?;
            }
            reports.drain(..taken);
        }
        Ok(())
    }
}

/// For a program that ends without closing its Logboek, and for tasks that end after that.
impl Drop for Queue {
    fn drop(&mut self) {
        if let Err(error) = self.save() {
            tracing::error!("records for the Logboek are lost: its spool failed: {error}");
        }
    }
}
