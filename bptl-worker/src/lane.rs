//! One series of fetches: for all topics of an engine, or for one that must be asked for apart.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex},
    time::Duration,
};

use bptl_core::{Error, Lease, duration::back_off, redact};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    time::{Instant, sleep, timeout},
};

use crate::{
    Engine, EngineHealth, Fetch, Job, Polling, Subscription, delivery::Delivery, worker::Shared,
};

/// Under a backlog, a fetch waits this long for more slots, so that it is not made for each task.
const LINGER: Duration = Duration::from_millis(10);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);
/// A failing engine is logged at first, and then at every so many tries.
const LOG_EVERY: u32 = 20;

/// What the lanes of one engine share.
pub(crate) struct Source<E> {
    pub name: String,
    pub engine: Arc<E>,
    pub polling: Polling,
    pub slots: Arc<Semaphore>,
    pub lanes: usize,
    /// The ids of the jobs that are being worked on.
    pub running: Mutex<HashSet<String>>,
}

pub(crate) struct Lane<E> {
    shared: Arc<Shared>,
    source: Arc<Source<E>>,
    number: usize,
    worker_id: Arc<str>,
    topics: Vec<Arc<Subscription>>,
    /// The topic's own limit.
    limit: Arc<Semaphore>,
    capacity: usize,
}

/// Room for as many jobs as each permit counts: under the topic's limit, and in the engine's slots.
pub(crate) struct Room([OwnedSemaphorePermit; 2]);

impl Room {
    fn size(&self) -> usize {
        self.0[0].num_permits()
    }

    fn split(&mut self) -> Option<Self> {
        Some(Self([self.0[0].split(1)?, self.0[1].split(1)?]))
    }

    fn merge(&mut self, Self(more): Self) {
        self.0.iter_mut().zip(more).for_each(|(own, more)| own.merge(more));
    }
}

impl<E: Engine> Lane<E> {
    pub fn new(
        shared: Arc<Shared>,
        source: Arc<Source<E>>,
        number: usize,
        worker_id: Arc<str>,
        topics: Vec<Arc<Subscription>>,
    ) -> Self {
        let Polling { limits, concurrency, .. } = &source.polling;
        let capacity = limits.get(&topics[0].topic).unwrap_or(concurrency).min(concurrency).get();
        Self {
            limit: Arc::new(Semaphore::new(capacity)),
            capacity,
            shared,
            source,
            number,
            worker_id,
            topics,
        }
    }

    pub async fn run(self) {
        self.shared.closing.run_until_cancelled(self.poll()).await;
        self.shared.health.set(&self.source.name, self.number, EngineHealth::Stopped);
    }

    async fn poll(&self) {
        let Source { engine, polling, lanes, .. } = &*self.source;
        let is_alone = *lanes == 1;
        // A waiting poll holds a slot. With too many lanes for that, they take turns instead.
        let may_wait =
            engine.abilities().long_poll && (is_alone || lanes * 2 <= polling.concurrency.get());
        let (mut is_up, mut had_jobs, mut was_full, mut failures) = (false, false, false, 0);
        loop {
            let mut room = self.room(1).await;
            if was_full && self.capacity > 3 {
                timeout(LINGER, self.room(self.capacity / 2 - 1))
                    .await
                    .into_iter()
                    .for_each(|more| room.merge(more));
            }
            if had_jobs || is_alone && may_wait {
                let free =
                    self.limit.available_permits().min(self.source.slots.available_permits());
                futures_util::FutureExt::now_or_never(self.room(free))
                    .into_iter()
                    .for_each(|more| room.merge(more));
            }
            // The first fetch does not wait, so that readiness is known at once.
            let waits = may_wait && is_up && (is_alone || !had_jobs);
            let wait = if waits { polling.long_poll } else { Duration::ZERO };
            let (asked, most) = (Instant::now(), room.size());
            let jobs = match engine
                .fetch(Fetch { worker_id: &self.worker_id, topics: &self.topics, most, wait })
                .await
            {
                Ok(jobs) => jobs,
                Err(error) => {
                    drop(room);
                    self.note_failure(&error, failures).await;
                    (is_up, had_jobs, was_full, failures) = (false, false, false, failures + 1);
                    continue;
                }
            };
            if !is_up && self.shared.health.set(&self.source.name, self.number, EngineHealth::Up) {
                tracing::info!(engine = self.source.name, "the engine answers");
            }
            (is_up, had_jobs, was_full, failures) = (true, !jobs.is_empty(), jobs.len() == most, 0);
            // A job that came at the end of a wait was locked then, less the time on the way back.
            let locked = Instant::now()
                .checked_sub(polling.lease / 10)
                .map_or(asked, |locked| locked.max(asked));
            jobs.into_iter()
                .for_each(|job| self.start(job, room.split(), if waits { locked } else { asked }));
            drop(room);
            // The jobs' first requests go out before the next fetch, which would delay them.
            tokio::task::yield_now().await;
            if !had_jobs && (waits || !may_wait) {
                tokio::time::sleep_until(asked + polling.poll_interval).await;
            }
        }
    }

    async fn room(&self, size: usize) -> Room {
        let take = |from: &Arc<Semaphore>| from.clone().acquire_many_owned(size as u32);
        Room([
            take(&self.limit).await.expect("never closed"),
            take(&self.source.slots).await.expect("never closed"),
        ])
    }

    async fn note_failure(&self, error: &Error, earlier: u32) {
        let engine = &self.source.name;
        let has_changed =
            self.shared.health.set(engine, self.number, EngineHealth::Down(error.to_string()));
        if has_changed || earlier % LOG_EVERY == LOG_EVERY - 1 {
            let problem = if error.code() == bptl_core::code::FORBIDDEN {
                "refuses the credentials"
            } else {
                "gives no work"
            };
            tracing::error!(
                engine,
                "the engine {problem}, and is asked again until it does: {error}"
            );
        }
        sleep(
            back_off(FIRST_PAUSE, earlier, LONGEST_PAUSE)
                .max(error.retry_after().unwrap_or_default().min(LONGEST_PAUSE)),
        )
        .await;
    }

    fn start(&self, mut job: Job<E::Ticket>, room: Option<Room>, locked: Instant) {
        let source = &self.source;
        if !source.running.lock().expect("no holder panics").insert(job.task.id.clone()) {
            let task = redact(&job.task.id);
            return tracing::warn!(engine = source.name, topic = job.task.topic, %task, "a running task came again, since its lease ended");
        }
        // An engine that hands out more than was asked, or another topic, gets that job back.
        let subscription = self.topics.iter().find(|it| it.topic == job.task.topic);
        let room = room.filter(|_| subscription.is_some());
        let subscription = subscription.unwrap_or(&self.topics[0]).clone();
        let lease = Lease::until(locked + subscription.lease);
        let has_too_long = |wanted| {
            let usual =
                self.shared.executor.topic(&subscription.topic).map(|it| it.config().timeout);
            !source.engine.abilities().renews && usual.is_ok_and(|usual| wanted > usual)
        };
        if job.task.options.timeout.is_some_and(has_too_long) {
            job.unreadable.get_or_insert(Error::configuration(
                "this engine cannot extend a lease, so a model's `timeout` cannot be longer than its topic's: raise that",
            ));
        }
        job.task.engine.clone_from(&source.name);
        job.task.lease = Some(lease.clone());
        job.task.stop = Some(self.shared.stop.clone());
        let delivery = Delivery {
            shared: self.shared.clone(),
            source: source.clone(),
            subscription,
            lease,
            id: Some(job.task.id.clone()),
            room,
        };
        self.shared.jobs.spawn(delivery.run(job));
    }
}
