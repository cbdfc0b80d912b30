//! What `confirm` and its worker processes say to each other: a line of JSON, then some bytes.

use std::io::{self, BufRead, Read, Write};
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::confirm::job::Job;

#[derive(Serialize, Deserialize)]
pub enum WorkOrder {
    /// Opens the device, and answers with its [`Device`].
    Open,
    /// The bytes are the source, and those of the answer are machine code.
    Compile { nvrtc: PathBuf, architecture: String },
    /// The bytes are the machine code of the job's code, then that of its inputs.
    /// The answer has a line for each trial that ran.
    Run { job: Job, code_bytes: usize },
}

#[derive(Serialize, Deserialize)]
pub struct Device {
    pub name: String,
    /// As in `sm_90`.
    pub capability: i32,
    /// The driver's CUDA version, as in 12040.
    pub cuda: i32,
    pub reads_pageable_memory: bool,
}

/// The text of an answer, or why there is none.
pub type Reply = Result<String, String>;

pub fn send(out: &mut impl Write, head: &impl Serialize, bytes: &[u8]) -> io::Result<()> {
    let mut message = serde_json::to_vec(&(head, bytes.len()))?;
    message.push(b'\n');
    message.extend_from_slice(bytes);
    out.write_all(&message).and_then(|()| out.flush())
}

/// `None` at the end of the input.
pub fn receive<T: DeserializeOwned>(input: &mut impl BufRead) -> io::Result<Option<(T, Vec<u8>)>> {
    let (mut line, mut bytes) = (String::new(), Vec::new());
    if input.read_line(&mut line)? == 0 {
        return Ok(None);
    }
    let (head, length): (T, u64) = serde_json::from_str(&line)?;
    let is_whole = input.by_ref().take(length).read_to_end(&mut bytes)? as u64 == length;
    is_whole.then_some(Some((head, bytes))).ok_or(io::ErrorKind::UnexpectedEof.into())
}
