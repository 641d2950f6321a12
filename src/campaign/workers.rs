//! The loop that owns the store. It hands jobs to threads, and applies the events that come back.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::config::{Limits, Notice};
use super::jobs::{self, Context, Done, Experience, Held, Tester};
use super::minimize::{Outcome, minimize};
use super::report::{self, Scope};
use super::schedule::{Job, MOST_OPEN_FINDINGS, Schedule, Survey, survey};
use super::steering::Steering;
use super::store::{Event, News, Store, Topic};
use super::triage::{Budget, Knowledge};
use crate::parallel::STACK_BYTES;
use crate::system::clock;

const TICK: Duration = Duration::from_millis(250);
const SAVE_EVERY: Duration = Duration::from_secs(1);
/// The counts in the report are this old at most. A new finding gets there with the next save.
const PUBLISH_EVERY: Duration = Duration::from_secs(15);
/// Workers wait while the loop saves, so it may take no more than one part in so many of the time.
const PARTS_OF_THE_TIME: u32 = 20;

const UNFINISHED: &str = "a test that may be a hang was still running when the time was up; the \
same command goes on with it, and needs a longer --time or a shorter --timeout";

type Work = Box<dyn FnOnce() -> Result<Done> + Send>;

/// Threads are never joined, so that one which is stuck in a test cannot hold up the end.
fn spawn_workers(
    count: usize,
    answers: &Sender<(Job, Result<Done>)>,
) -> Result<Sender<(Job, Work)>> {
    let (sender, receiver) = mpsc::channel::<(Job, Work)>();
    let receiver = Arc::new(Mutex::new(receiver));
    for _ in 0..count {
        let (receiver, answers) = (receiver.clone(), answers.clone());
        let next = move || receiver.lock().unwrap_or_else(PoisonError::into_inner).recv();
        let serve = move || {
            while let Ok((job, work)) = next() {
                let done = catch_unwind(AssertUnwindSafe(work));
                _ = answers.send((
                    job,
                    done.unwrap_or(Ok(Done { has_panicked: true, ..Done::default() })),
                ));
            }
        };
        std::thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(serve)
            .context("cannot start a thread")?;
    }
    Ok(sender)
}

pub(super) struct Loop<'a> {
    store: &'a mut Store,
    context: Arc<Context>,
    schedule: Schedule,
    notify: &'a dyn Fn(Notice),
    start: Instant,
    /// The seconds of earlier starts.
    earlier: f64,
    survey: Survey,
    knowledge: Arc<Knowledge>,
    has_news: bool,
    /// Whether this start has reduced a finding that counts for the exit status.
    has_finished_finding: bool,
    held: Vec<Held>,
    steering: Steering,
}

impl<'a> Loop<'a> {
    pub(super) fn new(
        store: &'a mut Store,
        context: Context,
        schedule: Schedule,
        notify: &'a dyn Fn(Notice),
    ) -> Self {
        let (survey, knowledge) = survey(&store.runs[0], &context.known);
        let (context, knowledge, earlier) =
            (Arc::new(context), Arc::new(knowledge), store.runs[0].seconds);
        Self {
            store,
            context,
            schedule,
            notify,
            start: clock::now(),
            earlier,
            survey,
            knowledge,
            has_news: false,
            has_finished_finding: false,
            held: Vec::new(),
            steering: Steering::default(),
        }
    }

    fn elapsed(&self) -> Duration {
        clock::now() - self.start
    }

    /// An error means that the campaign has not done what it was asked to.
    pub(super) fn run(&mut self, limits: Limits) -> Result<()> {
        let (answer, answers) = mpsc::channel();
        let workers = spawn_workers(limits.jobs.get(), &answer)?;
        let (mut running, mut testing, mut is_incomplete) = (0, 0, false);
        let (mut next_tick, mut next_save, mut next_publish) = (TICK, SAVE_EVERY, PUBLISH_EVERY);
        loop {
            while running < limits.jobs.get()
                && let Some(job) = self.schedule.next(
                    &self.store.runs[0],
                    &self.survey,
                    self.held.len(),
                    clock::now() - self.start,
                )
            {
                running += 1;
                testing += usize::from(!matches!(job, Job::Minimize { .. }));
                let work = self.work_for(&job)?;
                workers.send((job, work)).map_err(|_| anyhow!("the workers have gone"))?;
            }
            if running == 0 || self.schedule.is_overdue(self.elapsed()) {
                break;
            }
            let answer = answers.recv_timeout(TICK);
            let now = self.elapsed();
            self.store.runs[0].seconds = self.earlier + now.as_secs_f64();
            if let Ok((job, done)) = answer {
                running -= 1;
                match job {
                    Job::Minimize { id, .. } => _ = self.schedule.busy.remove(&id),
                    _ => testing -= 1,
                }
                let Done { events, held, lessons, has_panicked } = done?;
                is_incomplete |= has_panicked;
                self.held.extend(held.map(|held| *held));
                lessons.into_iter().for_each(|lesson| self.steering.learn(lesson));
                self.apply(events)?;
                if limits.stops_on_finding && self.has_finished_finding {
                    return Ok(());
                }
            }
            if now >= next_tick {
                self.show_progress();
                next_tick = now + TICK;
            }
            if now >= next_save {
                if std::mem::take(&mut self.has_news) || now >= next_publish {
                    report::publish(self.store, &self.context.known, Scope::Shard)?;
                    next_publish = now + PUBLISH_EVERY;
                } else {
                    self.store.save()?;
                }
                next_save = now + SAVE_EVERY.max((self.elapsed() - now) * PARTS_OF_THE_TIME);
            }
        }
        if self.survey.open_findings >= MOST_OPEN_FINDINGS {
            bail!("the search has stopped at {MOST_OPEN_FINDINGS} open findings; fix or mute some");
        }
        ensure!(
            !is_incomplete,
            "a bug in spirv-fuzz has cut a job short, so a failure may be missing"
        );
        ensure!(testing == 0 && !self.schedule.has_originals_left(), UNFINISHED);
        Ok(())
    }

    /// A job gets all that it needs of the state, so no worker ever looks at the store.
    fn work_for(&mut self, job: &Job) -> Result<Work> {
        let (run, context, knowledge) =
            (&self.store.runs[0], self.context.clone(), self.knowledge.clone());
        Ok(match job.clone() {
            Job::Original(index, lane) => {
                Box::new(move || Tester::new(context, knowledge, 0).original(index, lane))
            }
            Job::Test { position } => {
                let number = run.plan.number(position);
                let experience = Vec::from_iter(run.toolchain.routes.iter().map(|route| {
                    let score = run.scores.get(&route.label);
                    let learnt = score.map(|it| it.support.withheld(number)).unwrap_or_default();
                    let is_tested = score.is_some_and(|it| it.counted > 0);
                    Experience { lacking: &route.unsupported | &learnt, is_tested }
                }));
                let seed = run.plan.test_seed(number);
                let (tester, course) =
                    (Tester::new(context, knowledge, seed), self.steering.course(seed));
                Box::new(move || tester.search((position, number), &experience, course))
            }
            Job::Validate => {
                let held = std::mem::take(&mut self.held);
                Box::new(move || jobs::release(held, &knowledge))
            }
            Job::Minimize { id, deadline } => {
                let sample = run.samples.iter().find(|sample| sample.id == id);
                let sample = sample.context("a sample has gone")?.clone();
                let files = self.store.files_of(&sample)?;
                let deadline = deadline.and_then(|end| self.start.checked_add(end));
                Box::new(move || {
                    let Context { inputs, .. } = &*context;
                    let budget =
                        Budget::new(inputs.corpus.test_time(&sample.details.shader), deadline);
                    let start = Instant::now();
                    let outcome = minimize(&sample, files, &inputs.toolchain, &knowledge, &budget)?;
                    let (shader, seed, calls) =
                        (&sample.details.shader, sample.details.seed, budget.calls());
                    let what = match &outcome {
                        Outcome::Improved(details, _) => format!("it is {}", details.title()),
                        Outcome::Repeat(_) => {
                            "dropped, as it needs a trigger that is known by now".into()
                        }
                        Outcome::Old => "dropped, as the base fails alike".to_owned(),
                        Outcome::Helpers => "dropped, as it is a helper's fault".to_owned(),
                        Outcome::Gone => "it passes now".to_owned(),
                        Outcome::Stuck(reason) => format!("it stays as it is, as {reason}"),
                    };
                    log::info!(
                        "'{shader}' with seed {seed}, kept as {id}, after {calls} calls in {:.1?}: {what}",
                        start.elapsed()
                    );
                    Ok(Done {
                        events: vec![Event::Minimized { id, outcome, calls }],
                        ..Done::default()
                    })
                })
            }
        })
    }

    fn apply(&mut self, events: Vec<Event>) -> Result<()> {
        let (known, mut is_stale) = (&self.context.known, false);
        let has_base = self.context.inputs.toolchain.base.is_some();
        for event in events {
            self.has_news |= matches!(event, Event::Kept { .. } | Event::Minimized { .. });
            is_stale |= matches!(
                event,
                Event::Kept { .. } | Event::Minimized { .. } | Event::Repeated { .. }
            ) || matches!(&event, Event::Tallied { tally, .. } if tally.topic == Topic::Old);
            match self.store.apply(event)? {
                // Beside a base, only the reduced module tells whether a failure is a finding.
                Some(News::Found(signature)) if !known.mutes(&signature) && !has_base => {
                    (self.notify)(Notice::Found(&signature.to_string()));
                }
                Some(News::Finished(name)) => {
                    for finding in self
                        .store
                        .findings()
                        .iter()
                        .filter(|it| it.name == name && it.is_open(known))
                    {
                        let reduced = finding.shown().details.reduced.as_ref();
                        let instructions = reduced.map_or(0, |reduced| reduced.instructions);
                        (self.notify)(Notice::Reduced { title: &finding.title, instructions });
                        self.has_finished_finding = true;
                    }
                }
                Some(News::OwnFault(it)) => {
                    let (shader, seed, message) = (it.shader, it.seed, it.message);
                    let what =
                        format!("a bug in spirv-fuzz, on '{shader}' with seed {seed}: {message}");
                    (self.notify)(Notice::Warning(&what));
                }
                _ => {}
            }
        }
        if is_stale {
            let (survey, knowledge) = survey(&self.store.runs[0], known);
            (self.survey, self.knowledge) = (survey, Arc::new(knowledge));
        }
        Ok(())
    }

    fn show_progress(&self) {
        let runs = &self.store.runs;
        (self.notify)(Notice::Progress {
            elapsed: self.elapsed(),
            tests: runs[0].tested.count(),
            findings: self.survey.open_findings,
            reducing: self.schedule.busy.len(),
            routes: &report::yields(runs, &self.store.findings(), &self.context.known),
        });
    }
}
