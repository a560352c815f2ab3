//! The event kinds that rustc records and that summaries treat specially.

/// An interval in which a query ran.
pub const QUERY_EVENT_KIND: &str = "Query";
/// An interval of any other compiler work.
pub const GENERIC_ACTIVITY_EVENT_KIND: &str = "GenericActivity";
/// An interval spent loading a query's result from the incremental cache.
pub const INCREMENTAL_LOAD_RESULT_EVENT_KIND: &str = "IncrementalLoadResult";
/// An interval spent hashing a query's result for the incremental cache.
pub const INCREMENTAL_RESULT_HASHING_EVENT_KIND: &str = "IncrementalResultHashing";
/// An interval spent waiting for another thread to finish the same query.
pub const QUERY_BLOCKED_EVENT_KIND: &str = "QueryBlocked";
/// An instant at which a query was answered from memory.
pub const QUERY_CACHE_HIT_EVENT_KIND: &str = "QueryCacheHit";
/// An integer: how often a query was answered from memory.
pub const QUERY_CACHE_HIT_COUNT_EVENT_KIND: &str = "QueryCacheHitCount";
/// An integer: the size in bytes of something the compiler wrote.
pub const ARTIFACT_SIZE_EVENT_KIND: &str = "ArtifactSize";
