//! `xperf`, on dumps whose totals are known.

use crate::simulated_trace::Machine;
use crate::support::*;
use serde_json::json;

pub const SAMPLE: &str = include_str!("../../../tests/data/xperf.txt");

fn read(dump: impl AsRef<[u8]>, flags: &str) -> Ran {
    Sandbox::new().write("dump.txt", dump).run(&format!("xperf dump.txt {flags}"))
}

#[test]
fn each_process_gets_its_own_share_and_what_was_not_counted_is_not_zero() {
    let counted = |pid: u32, name: &str, cycles: u64, instructions: u64, micros: u64| {
        let counters = json!({"TotalCycles": cycles, "InstructionRetired": instructions});
        json!({"pid": pid, "name": name, "counters": counters, "cpu_time": micros * 1000})
    };
    let expected = json!({"processes": [
        counted(7000, "rustc.exe", 8000, 700, 100),
        counted(0, "Idle", 600, 11, 90),
        counted(16, "=ld (1).exe", 600, 50, 30),
        {"pid": 52, "name": "early.exe", "counters": {}, "cpu_time": 20_000},
        counted(16, "later.exe", 20, 2, 5),
    ]});
    assert_eq!(read(SAMPLE, "--format json").exits(0).tells("early.exe (52) ran").json(), expected);
    read(SAMPLE, "--top 4").prints("missing missing 20.00µs 52 early.exe\nand 1 more");
    read(SAMPLE, "--format csv")
        .prints("pid,name,TotalCycles,InstructionRetired,cpu_time\n7000,rustc.exe,8000,700,100000")
        .prints("16,'=ld (1).exe,600,50,30000\n52,early.exe,,,20000");
}

#[test]
fn a_counter_that_never_moves_gets_a_warning() {
    let with_third = |line: &str| match line.trim_start() {
        pmc if pmc.starts_with("Pmc, Time") => format!("{line}, LLCMisses\n"),
        pmc if pmc.starts_with("Pmc") => format!("{line}, 0\n"),
        _ => format!("{line}\n"),
    };
    let ran = read(SAMPLE.lines().map(with_third).collect::<String>(), "").exits(0);
    assert_eq!(ran.tells("`LLCMisses` never moves").stderr.matches("never moves").count(), 1);
}

#[test]
fn any_counters_on_any_number_of_cpus_add_up() {
    let names = ["BranchMispredictions", "TotalCycles", "LLCMisses", "InstructionRetired"];
    for (seed, cpus) in [1, 2, 24, 300].into_iter().enumerate() {
        let machine = Machine { cpus, counters: &names[seed..], switches: 3000, seed: seed as u64 };
        let mut dump = Vec::new();
        let totals = machine.write_dump(&mut dump).unwrap();
        assert_eq!(machine.totals_in(&read(dump, "--format json").exits(0).json()), totals);
    }
}

#[test]
fn a_dump_saved_in_another_way_reads_alike() {
    let utf_16 = format!("\u{FEFF}{SAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        format!("\u{FEFF}{SAMPLE}"),
        format!("A title\r\n\r\n{SAMPLE}\r\n"),
        SAMPLE.replace("\r\n", "\n"),
        SAMPLE.trim_end().to_owned(),
        SAMPLE.replace("\r\n", ",,\r\n"),
    ];
    let expected = read(SAMPLE, "--format json").json();
    for dump in texts.map(String::into_bytes).into_iter().chain([utf_16]) {
        assert_eq!(read(dump, "--format json").exits(0).json(), expected);
    }
    let sandbox = Sandbox::new();
    let input = std::fs::File::open(sandbox.write("in", SAMPLE).path("in")).unwrap();
    assert_eq!(run(sandbox.mmprof("xperf - --format json").stdin(input)).json(), expected);
}

#[test]
fn what_would_give_wrong_totals_is_refused_with_its_cause() {
    for (from, to, cause) in [
        ("Events Lost: 0", "Events Lost: 12", "lost 12 events"),
        ("Buffers lost: 0", "Buffers lost: 3", "and 3 buffers"),
        ("Buffers lost: 0, ", "", "`Buffers lost:`"),
        (", CPU,", ", Core,", "`CSwitch` is missing the column `CPU`"),
        ("Old Process", "Last Process", "missing the column `Old Process Name ( PID)`"),
        ("ParentPID", "Parent", "`P-Start` is missing the column `ParentPID`"),
        ("Pmc, TimeStamp", "Other, TimeStamp", "missing the event `Pmc`"),
        ("TotalCycles, ", "", "a value whose column is missing"),
        ("TotalCycles", "InstructionRetired", "`InstructionRetired` twice"),
        ("9500, 810", "9500", "missing a column that the header names (at line 22)"),
        ("9500, 810", "9500, 8.1e2", "`8.1e2` is not a whole number"),
        ("9500, 810", "9500, 10", "CPU 0 decreases"),
        ("Pmc,  80", "Gone,  80", "a switch of CPU 129 before this one has no `Pmc`"),
        ("Pmc, 140", "Pmc, 141", "not followed by the `CSwitch` of its time"),
        ("rustc.exe (7000),   0", "rustc.exe,   0", "`rustc.exe` is not a process"),
        ("BeginHeader", "", "not a dump"),
    ] {
        let ran = read(SAMPLE.replace(from, to), "").exits(1).tells("dump.txt").tells(cause);
        assert_eq!(ran.stdout, "");
    }
    Sandbox::new().run("xperf absent.txt").exits(1).tells("absent.txt");
}

#[test]
fn a_cut_dump_is_refused() {
    let after = |text: &str| SAMPLE.find(text).unwrap() + text.len();
    for end in [
        after("BeginHeader\r\n"),
        after("ThreadID, Total"),
        after("EndHeader\r\n"),
        after("Buffers lost: 0"),
        after("PointerSize: 8\r\n"),
        after("9500, 81"),
        after("9500, 810\r\n"),
        after("\"later.e"),
        after("\"later.exe\"\r\n  "),
        after("\"later.exe\"\r\n        Pm"),
        after("later.exe (  16), 12"),
        after("--emit=li"),
        SAMPLE.len() - 3,
        SAMPLE.len() - 1,
    ] {
        read(&SAMPLE[..end], "").exits(1).tells(" truncated");
    }
}
