use crate::format::metadata::{TIME_UNITS, Unit, WALL_TIME_NAME};
use crate::setting::{UnknownName, choose};
use std::fmt;
use std::str::FromStr;

/// Every counter, for [`ProfilerBuilder::counter`](crate::ProfilerBuilder::counter). It parses
/// from, and displays as, the name that `MEASUREME_COUNTER` takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CounterKind {
    /// `wall-time`: nanoseconds.
    #[default]
    WallTime,
    /// `instructions:u`: instructions retired in user space.
    Instructions,
    /// `instructions-minus-irqs:u`: the same, less hardware interrupts.
    InstructionsMinusIrqs,
    /// `instructions-minus-r0420:u`: the same, less AMD Zen's raw event `0x0420`.
    InstructionsMinusRaw0420,
    /// `cycles:u`: CPU cycles in user space.
    Cycles,
    /// `cpu-clock`: nanoseconds on a CPU. It needs no hardware counters.
    CpuClock,
    /// `page-faults`: page faults, minor and major. It needs no hardware counters.
    PageFaults,
}

impl CounterKind {
    /// Returns true if two runs of the same code give the same counts.
    pub(crate) fn repeats_exactly(self) -> bool {
        matches!(
            self,
            Self::PageFaults
                | Self::Instructions
                | Self::InstructionsMinusIrqs
                | Self::InstructionsMinusRaw0420
        )
    }

    const ALL: [Self; 7] = [
        Self::WallTime,
        Self::Instructions,
        Self::InstructionsMinusIrqs,
        Self::InstructionsMinusRaw0420,
        Self::Cycles,
        Self::CpuClock,
        Self::PageFaults,
    ];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::WallTime => WALL_TIME_NAME,
            Self::Instructions => "instructions:u",
            Self::InstructionsMinusIrqs => "instructions-minus-irqs:u",
            Self::InstructionsMinusRaw0420 => "instructions-minus-r0420:u",
            Self::Cycles => "cycles:u",
            Self::CpuClock => "cpu-clock",
            Self::PageFaults => "page-faults",
        }
    }

    pub(crate) fn units(self) -> &'static [Unit<'static>] {
        match self {
            Self::WallTime | Self::CpuClock => TIME_UNITS,
            Self::Instructions | Self::InstructionsMinusIrqs | Self::InstructionsMinusRaw0420 => {
                &[Unit { name: "instructions", size: 1 }]
            }
            Self::Cycles => &[Unit { name: "cycles", size: 1 }],
            Self::PageFaults => &[Unit { name: "faults", size: 1 }],
        }
    }
}

impl fmt::Display for CounterKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for CounterKind {
    type Err = UnknownName;

    fn from_str(name: &str) -> Result<Self, UnknownName> {
        choose(name, &Self::ALL, Self::name)
    }
}
