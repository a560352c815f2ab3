//! A scheduler that writes xperf's dump of itself, and keeps the true totals. The benchmark uses it too.

use std::collections::BTreeMap;
use std::io::{self, Write};

pub struct Machine<'a> {
    pub cpus: usize,
    pub counters: &'a [&'a str],
    pub switches: usize,
    pub seed: u64,
}

/// By the process's name, which is unique: its counts, and last its CPU time in nanoseconds.
pub type Totals = BTreeMap<String, Vec<u64>>;

const PIDS: usize = 40;

impl Machine<'_> {
    pub fn write_dump(&self, out: &mut impl Write) -> io::Result<Totals> {
        write!(
            out,
            "BeginHeader\r\n\
             \x20               P-Start,  TimeStamp,     Process Name ( PID),  ParentPID,  SessionID, Command Line\r\n\
             \x20                 P-End,  TimeStamp,     Process Name ( PID),  ParentPID,  SessionID, Command Line\r\n\
             \x20               CSwitch,  TimeStamp, New Process Name ( PID),    New TID, NPri, NQnt, TmSinceLast, WaitTime, \
             Old Process Name ( PID),    Old TID, OPri, OQnt,        OldState,      Wait Reason, Swapable, InSwitchTime, CPU, IdealProc\r\n\
             \x20                   Pmc,  TimeStamp,   ThreadID, {}\r\n\
             EndHeader\r\n\
             OS Version: 10.0.22631, Trace Size: 64KB, Events Lost: 0, Buffers lost: 0, PointerSize: 8\r\n",
            self.counters.join(", ")
        )?;
        let mut random = fastrand::Rng::with_seed(self.seed);
        let mut names: Vec<_> = (0..PIDS).map(|slot| format!("old{slot}.exe")).collect();
        let shown = |names: &[String], slot: usize| format!("{} ({:4})", names[slot], 4 * slot + 4);
        let mut running = vec![0; self.cpus];
        let mut readings = vec![vec![1 << 40; self.counters.len()]; self.cpus];
        let mut last_switch = vec![None; self.cpus];
        let (mut totals, mut now) = (Totals::new(), 0);

        for step in 0..self.switches {
            now += random.u64(1..50);
            let (cpu, next) = (random.usize(..self.cpus), random.usize(..PIDS));
            if random.u8(..50) == 0 && !running.contains(&next) {
                write!(
                    out,
                    "{:>23}, {now:10}, {:>23}, 4, 1, \"x\"\r\n",
                    "P-End",
                    shown(&names, next)
                )?;
                names[next] = format!("cc (x64), 2, v{step}.exe");
                write!(out, "{:>23}, {now:10}, {:>23}, 4, 1, ", "P-Start", shown(&names, next))?;
                out.write_all(b"\"cc.exe\" --emit=link,metadata caf\xE9.c\r\n")?;
            }
            let mut spent: Vec<_> = self.counters.iter().map(|_| random.u64(..1_000_000)).collect();
            write!(out, "{:>23}, {now:10}, {:10}", "Pmc", 77)?;
            for (reading, more) in readings[cpu].iter_mut().zip(&spent) {
                *reading += more;
                write!(out, ", {reading}")?;
            }
            if random.u8(..100) == 0 {
                write!(out, "\r\nError: Description for thread state (9) could not be found.")?;
            }
            let old = std::mem::replace(&mut running[cpu], next);
            write!(
                out,
                "\r\n{:>23}, {now:10}, {:>23},         77,    8,   -1,          31,        0, {:>23},         78,    8,   -1,         Waiting,          WrQueue, Swapable,     14, {cpu:3},   4\r\n",
                "CSwitch",
                shown(&names, next),
                shown(&names, old),
            )?;
            if let Some(since) = last_switch[cpu].replace(now) {
                spent.push((now - since) * 1000);
                let total = totals.entry(names[old].clone()).or_insert(vec![0; spent.len()]);
                total.iter_mut().zip(spent).for_each(|(total, more)| *total += more);
            }
        }
        Ok(totals)
    }

    /// The same totals, from what `mmprof xperf --format json` printed.
    pub fn totals_in(&self, json: &serde_json::Value) -> Totals {
        let entry = |process: &serde_json::Value| {
            let counts = self.counters.iter().map(|&name| &process["counters"][name]);
            let values = counts.chain([&process["cpu_time"]]).map(|value| value.as_u64().unwrap());
            (process["name"].as_str().unwrap().to_owned(), values.collect())
        };
        json["processes"].as_array().unwrap().iter().map(entry).collect()
    }
}
