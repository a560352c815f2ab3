//! What the CPU says about itself.
#![allow(unsafe_code)]

use std::arch::x86_64::{__cpuid, CpuidResult};

// Newer compilers than the oldest we support consider the intrinsic safe.
#[allow(unused_unsafe)]
fn cpuid(leaf: u32) -> CpuidResult {
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    unsafe { __cpuid(leaf) }
}

pub(super) fn has_invariant_tsc() -> bool {
    const POWER_MANAGEMENT: u32 = 0x8000_0007;
    cpuid(0x8000_0000).eax >= POWER_MANAGEMENT && cpuid(POWER_MANAGEMENT).edx & (1 << 8) != 0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cpu {
    Amd { family: u32 },
    Intel { family: u32, model: u32 },
    Other,
}

impl Cpu {
    const FIRST_ZEN_FAMILY: u32 = 23;

    pub(super) fn detect() -> Self {
        let CpuidResult { ebx, edx, ecx, .. } = cpuid(0);
        Self::decode([ebx, edx, ecx].map(u32::to_le_bytes).as_flattened(), cpuid(1).eax)
    }

    fn decode(vendor: &[u8], signature: u32) -> Self {
        let base_family = signature >> 8 & 0xF;
        let family = base_family + if base_family == 0xF { signature >> 20 & 0xFF } else { 0 };
        let model = signature >> 4 & 0xF | signature >> 12 & 0xF0;
        match vendor {
            b"AuthenticAMD" => Self::Amd { family },
            b"GenuineIntel" => Self::Intel { family, model },
            _ => Self::Other,
        }
    }

    /// The raw `perf` event that counts hardware interrupts.
    pub(super) fn interrupt_event(self) -> Option<u64> {
        const SANDY_BRIDGE: u32 = 0x2A;
        /// Nehalem, Westmere and early Atom models numbered after Sandy Bridge.
        const OLDER_MODELS: [u32; 5] = [0x2C, 0x2E, 0x2F, 0x35, 0x36];
        match self {
            Self::Amd { family: Self::FIRST_ZEN_FAMILY.. } => Some(0x2C),
            Self::Amd { family: 15.. } => Some(0xCF),
            Self::Intel { family: 6, model }
                if model >= SANDY_BRIDGE && !OLDER_MODELS.contains(&model) =>
            {
                Some(0x01CB)
            }
            // Family 15 is the Pentium 4.
            Self::Intel { family: 16.., .. } => Some(0x01CB),
            _ => None,
        }
    }

    pub(super) fn raw_0420_event(self) -> Option<u64> {
        matches!(self, Self::Amd { family: Self::FIRST_ZEN_FAMILY.. }).then_some(0x0420)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_generation_has_its_events() {
        let amd = |signature| Cpu::decode(b"AuthenticAMD", signature);
        let intel = |signature| Cpu::decode(b"GenuineIntel", signature);
        let (zen_4, bulldozer) = (amd(0x00A1_0F11), amd(0x0060_0F12));
        let (sandy_bridge, westmere) = (intel(0x0002_06A7), intel(0x0002_06C2));

        assert_eq!(zen_4, Cpu::Amd { family: 25 });
        assert_eq!(zen_4.interrupt_event(), Some(0x2C));
        assert_eq!(bulldozer.interrupt_event(), Some(0xCF));
        assert_eq!(sandy_bridge.interrupt_event(), Some(0x01CB));
        assert_eq!(westmere.interrupt_event(), None);
        assert_eq!(zen_4.raw_0420_event(), Some(0x0420));
        assert_eq!(bulldozer.raw_0420_event(), None);
        assert_eq!(sandy_bridge.raw_0420_event(), None);
    }
}
