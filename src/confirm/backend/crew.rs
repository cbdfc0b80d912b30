//! Worker processes that stay alive from one order to the next, until one fails them.

use std::io::BufReader;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::process;
use super::protocol::{Reply, WorkOrder, receive, send};
use crate::confirm::job::TrialOutcome;

type ReplyWithBytes = (Reply, Vec<u8>);

pub struct Worker {
    child: Child,
    orders: Sender<(WorkOrder, Vec<u8>)>,
    answers: Receiver<ReplyWithBytes>,
    /// It has been told to open the device, and nobody has read the answer.
    is_opening: bool,
}

impl Worker {
    fn start() -> Result<Self, String> {
        let program = std::env::current_exe()
            .map_err(|error| format!("cannot find acclint itself: {error}"))?;
        let mut command = Command::new(program);
        command.arg("worker").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        command.envs(without_stubs().map(|it| ("LD_LIBRARY_PATH", it)));
        let ((orders, pending), (done, answers)) = (channel::<(WorkOrder, Vec<u8>)>(), channel());
        let (report_start, started) = channel();
        // A thread does the talking, so that a worker that hangs can be given up. It also starts the
        // process, which would otherwise end with the thread that first asked.
        let talk = move || {
            let mut child = process::start(&mut command);
            let pipes = child.as_mut().ok().and_then(|it| it.stdin.take().zip(it.stdout.take()));
            report_start.send(child).ok()?;
            let (mut input, output) = pipes?;
            let mut output = BufReader::new(output);
            pending.into_iter().try_for_each(|(order, bytes)| {
                send(&mut input, &order, &bytes).ok()?;
                done.send(receive(&mut output).ok()??).ok()
            })
        };
        std::thread::Builder::new().spawn(talk).map_err(|error| error.to_string())?;
        let child = started.recv().map_err(|error| error.to_string())??;
        Ok(Self { child, orders, answers, is_opening: false })
    }

    /// A context takes longer to make than most experiments take to run, so it is begun ahead of need.
    fn opening() -> Option<Self> {
        let mut worker = Self::start().ok()?;
        worker.orders.send((WorkOrder::Open, Vec::new())).ok()?;
        worker.is_opening = true;
        Some(worker)
    }

    /// An outer error means that the worker is of no more use.
    fn ask(
        &mut self,
        order: WorkOrder,
        bytes: Vec<u8>,
        time_limit: Duration,
    ) -> Result<ReplyWithBytes, String> {
        const POLL: Duration = Duration::from_millis(20);
        const ENDED: &str = "the experiment's process ended with no answer";
        self.orders.send((order, bytes)).map_err(|_| ENDED)?;
        let start = Instant::now();
        loop {
            match self.answers.recv_timeout(POLL) {
                Ok(_) if self.is_opening => self.is_opening = false,
                Ok(answer) => return Ok(answer),
                Err(RecvTimeoutError::Disconnected) => return Err(ENDED.into()),
                Err(_) if start.elapsed() > time_limit => {
                    return Err(format!(
                        "the experiment took more than {} s",
                        time_limit.as_secs()
                    ));
                }
                Err(_) => process::may_go_on()?,
            }
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        process::end(&mut self.child);
    }
}

/// The library path less the folders that have only the linker's stub of the driver, which would be loaded in its place.
fn without_stubs() -> Option<std::ffi::OsString> {
    let has_stub = |it: &PathBuf| {
        it.join("libcuda.so").exists()
            && (it.ends_with("stubs") || !it.join("libcuda.so.1").exists())
    };
    let listed = std::env::var_os("LD_LIBRARY_PATH")?;
    std::env::join_paths(std::env::split_paths(&listed).filter(|it| !has_stub(it))).ok()
}

/// So many workers at most. A place holds `None` until one is needed there.
pub struct Crew {
    idle: Mutex<Vec<Option<Worker>>>,
    freed: Condvar,
}

impl Crew {
    pub fn new(size: usize) -> Self {
        Self { idle: Mutex::new((0..size).map(|_| None).collect()), freed: Condvar::new() }
    }

    /// Waits for a free place, and starts a worker there if it has none.
    pub fn ask(
        &self,
        order: WorkOrder,
        bytes: Vec<u8>,
        time_limit: Duration,
    ) -> Result<(String, Vec<u8>), String> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut idle =
            self.freed.wait_while(idle, |it| it.is_empty()).unwrap_or_else(PoisonError::into_inner);
        let mut place = idle.pop().flatten();
        drop(idle);
        let is_fault =
            |line: &str| matches!(TrialOutcome::read(line), Some(TrialOutcome::Fault(_)));
        let is_run = matches!(order, WorkOrder::Run { .. });
        let answer = (|| {
            if !matches!(order, WorkOrder::Open) {
                process::may_go_on()?;
            }
            let mut worker = place.take().map_or_else(Worker::start, Ok)?;
            let (reply, bytes) = worker.ask(order, bytes, time_limit)?;
            // A fault leaves a context unusable.
            let is_spent = is_run && reply.as_ref().map_or(true, |it| it.lines().any(is_fault));
            place = if is_spent { Worker::opening() } else { Some(worker) };
            Ok((reply?, bytes))
        })();
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        // Workers that are ready are taken first, and empty places last.
        let readiness = |it: &Option<Worker>| it.as_ref().map(|worker| !worker.is_opening);
        let at = idle.partition_point(|it| readiness(it) <= readiness(&place));
        idle.insert(at, place);
        self.freed.notify_one();
        answer
    }
}
