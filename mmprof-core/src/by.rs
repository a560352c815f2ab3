//! The keys by which a summary can group its rows.

use analyzeme::Filter;

/// What the rows of a summary are keyed by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum By {
    /// The activity or query.
    #[default]
    Label,
    /// Like `Label`, but queries that rustc runs only to print query keys count toward the activity
    /// that prints them, as they do for `Item`.
    Activity,
    /// The [item of source code](crate::ItemRow), or the kind of work if there is no item.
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
    /// Returns the name in lower case, such as `label`.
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

    /// Returns true if a saved summary can provide these rows under `filter`, without its profile.
    #[doc(hidden)]
    pub fn saved_summary_suffices(self, filter: &Filter) -> bool {
        matches!(self, Self::Label | Self::Crate) && filter.is_plain()
    }
}
