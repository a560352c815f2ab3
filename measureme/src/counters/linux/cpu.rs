//! Which raw events a CPU has.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cpu {
    Amd { family: u32 },
    Intel { family: u32, model: u32 },
    Other,
}

const FIRST_ZEN_FAMILY: u32 = 23;
const SANDY_BRIDGE: u32 = 0x2A;
/// Nehalem and Westmere models that are numbered after Sandy Bridge.
const OLDER_BIG_CORES: [u32; 3] = [0x2C, 0x2E, 0x2F];
/// Atom and Xeon Phi. On Silvermont, Airmont and Phi, the big cores' event counts stalls.
const SMALL_CORES: [u32; 21] = [
    0x35, 0x36, 0x37, 0x4A, 0x4C, 0x4D, 0x57, 0x5A, 0x5C, 0x5D, 0x5F, 0x75, 0x7A, 0x85, 0x86, 0x96,
    0x9C, 0xAF, 0xB6, 0xBE, 0xDD,
];

impl Cpu {
    /// Identifies a CPU from the vendor's name and the signature that `cpuid` returns.
    pub(super) fn decode(vendor: &[u8], signature: u32) -> Self {
        let base_family = signature >> 8 & 0xF;
        let family = base_family + if base_family == 0xF { signature >> 20 & 0xFF } else { 0 };
        let model = signature >> 4 & 0xF | signature >> 12 & 0xF0;
        match vendor {
            b"AuthenticAMD" => Self::Amd { family },
            b"GenuineIntel" => Self::Intel { family, model },
            _ => Self::Other,
        }
    }

    fn is_zen(self) -> bool {
        matches!(self, Self::Amd { family: FIRST_ZEN_FAMILY.. })
    }

    /// Returns the event that counts hardware interrupts. On a hybrid, the kernel counts a raw
    /// event on the big cores alone.
    pub(super) fn interrupt_event(self) -> Option<u64> {
        match self {
            Self::Amd { family: FIRST_ZEN_FAMILY.. } => Some(0x2C),
            Self::Amd { family: 15.. } => Some(0xCF),
            Self::Intel { family: 6, model: model @ SANDY_BRIDGE.. }
                if !OLDER_BIG_CORES.contains(&model) && !SMALL_CORES.contains(&model) =>
            {
                Some(0x01CB)
            }
            // Family 15 is the Pentium 4.
            Self::Intel { family: 16.., .. } => Some(0x01CB),
            _ => None,
        }
    }

    pub(super) fn raw_0420_event(self) -> Option<u64> {
        self.is_zen().then_some(0x0420)
    }

    /// Returns the event that counts atomic instructions which Zen's SpecLockMap ran speculatively.
    /// Undoing one leaves the count of instructions too high.
    pub(super) fn speculative_lock_event(self) -> Option<u64> {
        self.is_zen().then_some(0x0825)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn intel(model: u32) -> Cpu {
        Cpu::decode(b"GenuineIntel", (model >> 4) << 16 | 0x600 | (model & 0xF) << 4)
    }

    #[test]
    fn only_intels_big_cores_count_interrupts() {
        for model in [0x2A, 0x3C, 0x55, 0x8F, 0x97] {
            assert_eq!(intel(model).interrupt_event(), Some(0x01CB), "{model:x}");
        }
        for model in [0x1A, 0x2C, 0x37, 0x4A, 0x4C, 0x4D, 0x5A, 0x5D, 0x57, 0x85, 0xBE] {
            assert_eq!(intel(model).interrupt_event(), None, "{model:x}");
        }
    }

    #[test]
    fn only_zen_has_its_three_events() {
        let events =
            |cpu: Cpu| [cpu.interrupt_event(), cpu.raw_0420_event(), cpu.speculative_lock_event()];
        let amd = |signature| Cpu::decode(b"AuthenticAMD", signature);
        let (zen_4, bulldozer) = (amd(0x00A1_0F11), amd(0x0060_0F12));
        assert_eq!(zen_4, Cpu::Amd { family: 25 });
        assert_eq!(events(zen_4), [Some(0x2C), Some(0x0420), Some(0x0825)]);
        assert_eq!(events(bulldozer), [Some(0xCF), None, None]);
        assert_eq!(events(intel(0x55)), [Some(0x01CB), None, None]);
        assert_eq!(events(Cpu::Other), [None; 3]);
    }
}
