//! Totals by the item of source code that the work was for.

use crate::{EventRef, Filter, Group, ProfilingData, item_path};

impl EventRef<'_> {
    /// The item that the event's first argument names. See [`item_path`].
    pub fn item(&self) -> Option<String> {
        item_path(self.args().first()?)
    }
}

impl ProfilingData {
    /// Totals the intervals that `filter` takes by [item](EventRef::item), by falling own time.
    ///
    /// Work that names no item belongs to the nearest one around it; outside any, its key is
    /// `None`. That is all of it, unless rustc ran with `-Zself-profile-events=default,query-keys`.
    ///
    /// ```
    /// # let mut builder = analyzeme::ProfilingDataBuilder::new();
    /// # builder.interval("Query", "typeck\x1Eapp::main", 1, 0, 100, |b| { b.interval("Query", "layout_of\x1Eu8", 1, 20, 50, |_| {}); });
    /// # let data = builder.into_profiling_data();
    /// let slowest = &data.group_by_item(&analyzeme::Filter::new())[0];
    /// assert_eq!((slowest.key.as_deref(), slowest.own_time), (Some("app::main"), 100));
    /// ```
    pub fn group_by_item(&self, filter: &Filter) -> Vec<Group<Option<String>>> {
        self.group_by_nearest(filter, |event| event.item().map(Some), Some(|| None))
    }
}
