//! Assembles one source text from the runtime, the translation, the inputs and the trials.

use std::fmt::Write;

use super::inputs::Layout;
use super::job::{DeviceSource, Job, Trial};
use super::text::{indented, inert};
use super::translate::{Result, Translator, constant_count};

const DEVICE_RUNTIME: [&str; 7] = [
    include_str!("runtime/platform.h"),
    include_str!("runtime/math.h"),
    include_str!("runtime/memory.h"),
    include_str!("runtime/thread.h"),
    include_str!("runtime/region.h"),
    include_str!("runtime/cuda.h"),
    include_str!("runtime/inputs.h"),
];
const HOST_RUNTIME: &str = include_str!("runtime/host.h");
const MAIN: &str = include_str!("runtime/main.h");
const RULE: &str =
    "// ================================================================================\n";

/// The shared memory that the runtime keeps: for handing values to a team, and for warps.
const RESERVED_SHARED: i64 = 512;
const SHARED_PER_LANE: i64 = 16;

/// A launch's shape.
#[derive(Clone, Copy)]
pub struct Geometry {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// `None` where the source does not say.
    pub dynamic_shared: Option<i64>,
}

/// Everything that a program is made of.
pub struct ProgramParts<'a, 'b> {
    pub translator: &'b mut Translator<'a>,
    pub layout: &'b Layout,
    pub written: &'b str,
    pub repaired: Option<&'b str>,
    /// `None` for a compute region.
    pub launch: Option<Geometry>,
    /// What each probe is called in the program's own output.
    pub places: Vec<String>,
}

fn dim3([x, y, z]: [u32; 3]) -> String {
    format!("{{{x}u, {y}u, {z}u}}")
}

fn in_namespace(code: &str) -> String {
    format!("namespace acl {{\n\n{}\n}}  // namespace acl\n\n", indented(code))
}

impl ProgramParts<'_, '_> {
    pub fn assemble(mut self, trials: Vec<Trial>) -> Result<Job> {
        let (shared_constants, shared_bytes) = self.shared_memory(&trials);
        let Layout { fields, code, index_limit, .. } = self.layout;
        let mut types = self.translator.records.definitions()?;
        types += &format!("struct Inputs {{\n{fields}}};\n");
        types +=
            "ACL_FN const Inputs& inputs(const Thread& t) { return *(Inputs*)t.trial.arena; }\n";
        let mut own = format!("{shared_constants}namespace written {{\n{}}}\n\n", self.written);
        let mut run = "written::run(t);".to_string();
        if let Some(repaired) = self.repaired {
            own += &format!("namespace repaired {{\n{repaired}}}\n\n");
            run = format!("if (trial.settings.repaired) repaired::run(t); else {run}");
        }
        if let Some(Geometry { grid, block, .. }) = self.launch {
            let uses = self.translator.uses;
            let meets = uses.barriers || uses.warps;
            run = format!(
                "launch(t, {}, {}, {meets}, {}, [&] {{ {run} }});",
                dim3(grid),
                dim3(block),
                uses.warps
            );
        }
        own += &format!("ACL_KERNEL void acl_run(Trial trial) {{\nThread t(trial);\n{run}\n}}\n");
        let inputs = format!(
            "const Long INDEX_LIMIT = {index_limit};\n\n\
             ACL_KERNEL void acl_inputs(Trial trial) {{\nMaker m(trial);\nInputs& in = *(Inputs*)trial.arena;\n{code}}}\n"
        );
        let prelude = format!(
            "{}\n{RULE}// THE TRANSLATED CODE AND ITS INPUTS\n{RULE}\n{}",
            DEVICE_RUNTIME.join("\n"),
            in_namespace(&types)
        );
        let device_source =
            DeviceSource { prelude, code: in_namespace(&own), inputs: in_namespace(&inputs) };
        let mut job = Job {
            device_source,
            host_source: String::new(),
            trials,
            arena_bytes: self.layout.arena_bytes as usize,
            subject_bytes: self.layout.subject_bytes.unwrap_or(0) as usize,
            shared_bytes: shared_bytes.try_into().unwrap_or(u32::MAX),
            phases: self.translator.phases,
        };
        job.host_source = format!(
            "{HOST_RUNTIME}\nnamespace acl {{\n\n{}\n}}  // namespace acl\n\n{MAIN}",
            self.tables(&job)
        );
        Ok(job)
    }

    /// Where each shared variable lies, and the size of a block's shared memory.
    fn shared_memory(&mut self, trials: &[Trial]) -> (String, i64) {
        const UNKNOWN_DYNAMIC_SHARED: i64 = 46 << 10;
        let lanes = trials
            .iter()
            .map(|trial| trial.block.iter().fold(1, |all, n| (all * i64::from(*n)).min(1024)));
        let mut end = RESERVED_SHARED
            + if self.translator.uses.warps {
                SHARED_PER_LANE * lanes.max().unwrap_or(0)
            } else {
                0
            };
        let mut places = Vec::new();
        for (symbol, _) in &self.translator.shared {
            let count = constant_count(&symbol.ty).filter(|_| !symbol.attributes.dynamic_shared);
            let bytes = count.map(|count| {
                count.saturating_mul(self.translator.records.bytes(&symbol.ty)).min(1 << 30)
            });
            places.push(bytes.map(|bytes| (end, bytes)));
            end += (bytes.unwrap_or(0) + 15) / 16 * 16;
        }
        let needed =
            if places.contains(&None) { (UNKNOWN_DYNAMIC_SHARED - end).max(16 << 10) } else { 0 };
        let dynamic = self
            .launch
            .and_then(|launch| launch.dynamic_shared)
            .unwrap_or(needed)
            .clamp(0, 1 << 30);
        let constant = |(at, place): (usize, &Option<(i64, i64)>)| {
            let (start, bytes) = place.unwrap_or((end, dynamic));
            format!("const Long SHARED_START_{at} = {start}, SHARED_BYTES_{at} = {bytes};\n")
        };
        (places.iter().enumerate().map(constant).collect(), end + dynamic)
    }

    fn tables(&self, job: &Job) -> String {
        let Job { arena_bytes, subject_bytes, shared_bytes, phases, .. } = job;
        let mut out = format!(
            "const Long ARENA_BYTES = {arena_bytes}, SUBJECT_BYTES = {subject_bytes}, SHARED_MEMORY = {shared_bytes}, PHASES = {phases};\n\n"
        );
        out += "const Plan plans[] = {\n";
        for trial in &job.trials {
            let settings: Vec<_> = trial.settings().iter().map(i64::to_string).collect();
            let (name, grid, block) = (inert(&trial.name), dim3(trial.grid), dim3(trial.block));
            writeln!(
                out,
                "    {{\"{name}\", {{{}}}, {grid}, {block}, {}}},",
                settings.join(", "),
                trial.compare
            )
            .ok();
        }
        out += "};\n\nconst char* const sites[] = {\n";
        out.extend(self.places.iter().map(|place| format!("    \"{}\",\n", inert(place))));
        out += "    nullptr,\n};\n\nconst Named named[] = {\n";
        out.extend(self.layout.named.iter().map(|(name, ty, offset, bytes)| {
            format!("    {{\"{name}\", \"{ty}\", {offset}, {bytes}}},\n")
        }));
        out + "    {},\n};\n"
    }
}

/// The program that `--emit` writes and the CPU back end builds.
pub fn standalone(job: &Job, heading: &[String]) -> String {
    let heading: String = heading.iter().map(|line| format!("// {}\n", inert(line))).collect();
    let DeviceSource { prelude, code, inputs } = &job.device_source;
    format!(
        "{heading}//\n\
         // Written by acclint. Search for THE TRANSLATED CODE; the rest is its runtime.\n\
         //   on a GPU:  nvcc -std=c++17 -arch=native -w FILE.cu && ./a.out\n\
         //   on a CPU:  c++ -std=c++17 -x c++ -O1 -w -fwrapv -fno-strict-aliasing FILE.cu && ./a.out\n\
         // It exits with 1 if a trial fails.\n\n{prelude}{code}{inputs}{}",
        job.host_source
    )
}
