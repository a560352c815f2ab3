//! The strings that events refer to.
//!
//! A string is a run of parts, each text or a reference to another string, so that a long name can
//! share its pieces. An event may also use a *virtual* id, a number of the caller's own, and get
//! its text later: rustc names its queries that way, once, at the end of a compilation.

mod serializable;
mod writer;

#[doc(inline)]
pub use crate::format::ids::{
    FIRST_REGULAR_STRING_ID, METADATA_STRING_ID, STRING_REF_ENCODED_SIZE, STRING_REF_TAG, StringId,
    TERMINATOR,
};
pub use serializable::{SerializableString, StringComponent};
pub(crate) use writer::StringWriter;

use crate::format::BoxError;
use crate::format::file_header::Header;
use crate::format::page::PageTag;
use crate::sink::{SerializationSink, Trace};
use std::sync::Arc;

/// Writes a string table to two sinks. A [`Profiler`](crate::Profiler) has its own.
pub struct StringTableBuilder {
    writer: StringWriter,
    /// Kept so that they flush no earlier than this is dropped.
    _sinks: [Arc<SerializationSink>; 2],
}

impl StringTableBuilder {
    /// Writes the header of both streams.
    pub fn new(
        data_sink: Arc<SerializationSink>,
        index_sink: Arc<SerializationSink>,
    ) -> Result<StringTableBuilder, BoxError> {
        data_sink.write_bytes_atomic(&Header::current(PageTag::StringData.magic()).to_bytes());
        index_sink.write_bytes_atomic(&Header::current(PageTag::StringIndex.magic()).to_bytes());
        let writer =
            StringWriter::new(Arc::clone(&data_sink.stream), Arc::clone(&index_sink.stream));
        Ok(Self { writer, _sinks: [data_sink, index_sink] })
    }

    /// Stores a string. Equal strings are stored again each time.
    #[inline]
    pub fn alloc<STR: SerializableString + ?Sized>(&self, s: &STR) -> StringId {
        self.writer.alloc(s, &mut Trace::default())
    }

    /// Stores the profile's metadata, a JSON object.
    pub fn alloc_metadata<STR: SerializableString + ?Sized>(&self, s: &STR) {
        self.map_virtual_to_concrete_string(StringId::new(METADATA_STRING_ID), self.alloc(s));
    }

    /// Makes `virtual_id` read as `concrete_id`. The last mapping of an id wins.
    pub fn map_virtual_to_concrete_string(&self, virtual_id: StringId, concrete_id: StringId) {
        self.writer.map(virtual_id, concrete_id, &mut Trace::default());
    }

    /// Makes each of `virtual_ids` read as `concrete_id`, without collecting them.
    pub fn bulk_map_virtual_to_single_concrete_string<I>(
        &self,
        virtual_ids: I,
        concrete_id: StringId,
    ) where
        I: Iterator<Item = StringId> + ExactSizeIterator,
    {
        self.writer.map_all(virtual_ids, concrete_id, &mut Trace::default());
    }
}

impl std::fmt::Debug for StringTableBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("StringTableBuilder").finish_non_exhaustive()
    }
}
