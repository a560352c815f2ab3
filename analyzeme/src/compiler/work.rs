//! What rustc's labels are part of, in terms that its users know.

use super::Phase;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Work {
    /// Whatever the front end does besides the next seven.
    #[default]
    Checking,
    Macros,
    Types,
    Traits,
    Impls,
    Borrows,
    Constants,
    IncrementalCache,
    Generics,
    Codegen,
    Linking,
    Profiler,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct WorkTimes([u64; Work::ALL.len()]);

impl WorkTimes {
    #[inline(always)]
    pub(crate) fn of(&mut self, work: Work) -> &mut u64 {
        &mut self.0[work as usize]
    }

    pub(crate) fn get(&self, work: Work) -> u64 {
        self.0[work as usize]
    }
}

impl Work {
    pub(crate) const ALL: [Self; 12] = {
        use Work::*;
        [
            Checking,
            Macros,
            Types,
            Traits,
            Impls,
            Borrows,
            Constants,
            IncrementalCache,
            Generics,
            Codegen,
            Linking,
            Profiler,
        ]
    };

    /// The work that an interval with this label starts. Others are part of their parent's.
    ///
    /// Waiting for LLVM's threads counts as codegen, so one thread's work adds up to wall time.
    pub(crate) fn started_by(label: &str) -> Option<Self> {
        Some(match label {
            "macro_expand_crate" | "expand_crate" | "expand_proc_macro" | "expand_invoc" => {
                Self::Macros
            }
            "typeck" | "typeck_root" => Self::Types,
            "evaluate_obligation"
            | "type_op_prove_predicate"
            | "codegen_select_candidate"
            | "normalize_canonicalized_projection"
            | "normalize_canonicalized_projection_ty" => Self::Traits,
            "specialization_graph_of" | "coherent_trait" | "crate_inherent_impls_overlap_check" => {
                Self::Impls
            }
            "mir_borrowck" => Self::Borrows,
            "eval_to_allocation_raw" | "eval_static_initializer" => Self::Constants,
            "collect_and_partition_mono_items" | "items_of_instance" => Self::Generics,
            _ if label.starts_with("incr_comp_") => Self::IncrementalCache,
            _ => match Phase::started_by(label)? {
                Phase::FrontEnd => Self::Checking,
                Phase::Codegen | Phase::Waiting => Self::Codegen,
                Phase::Linking => Self::Linking,
                Phase::Profiler => Self::Profiler,
            },
        })
    }
}
