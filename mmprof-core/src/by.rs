//! The keys by which a summary can group its rows.

use analyzeme::Filter;

/// What the rows of a summary are keyed by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// The activity or query.
    #[default]
    Label,
    /// The same, but the queries that rustc runs only to print query keys count for the activity
    /// that prints them, as they do by item.
    Activity,
    /// The [item of source code](crate::ItemRow), or what the work is if it has none.
    Item,
    /// The crate.
    Crate,
    /// The thread id, followed by its name in brackets if it has one.
    Thread,
    /// The kind of event.
    Kind,
    /// The event's arguments, with commas between several.
    Arg,
}

impl By {
    /// Its name in lower case, such as `label`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Label => "label",
            Self::Activity => "activity",
            Self::Item => "item",
            Self::Crate => "crate",
            Self::Thread => "thread",
            Self::Kind => "kind",
            Self::Arg => "arg",
        }
    }

    /// Whether a saved summary can give such rows under `filter`, in place of its profile.
    #[doc(hidden)]
    pub fn saved_summary_suffices(self, filter: &Filter) -> bool {
        matches!(self, Self::Label | Self::Crate) && filter.is_plain()
    }
}
