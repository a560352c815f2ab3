//! What can be stored as a string, and its encoding.

use crate::format::ids::{STRING_REF_ENCODED_SIZE, STRING_REF_TAG, StringId, TERMINATOR};

/// One part of a string.
#[derive(Clone, Copy, Debug)]
pub enum StringComponent<'s> {
    /// Text.
    Value(&'s str),
    /// The value of another string, which may be virtual.
    Ref(StringId),
}

/// Lets the table recognise this crate's implementations. No other crate can name it.
#[derive(Debug)]
pub enum Shape<'a> {
    Text(&'a str),
    Components,
    /// The caller's own code, which may panic or call the profiler.
    Foreign,
}

/// A value that can write itself in the string table's encoding.
pub trait SerializableString {
    /// Returns the length of the encoding, its [`TERMINATOR`] included.
    fn serialized_size(&self) -> usize;

    /// Writes the encoding to `bytes`, whose length is [`Self::serialized_size`].
    fn serialize(&self, bytes: &mut [u8]);

    #[doc(hidden)]
    #[inline]
    fn __shape(&self) -> Shape<'_> {
        Shape::Foreign
    }
}

impl SerializableString for str {
    #[inline]
    fn serialized_size(&self) -> usize {
        self.len() + 1
    }

    #[inline]
    fn serialize(&self, bytes: &mut [u8]) {
        [StringComponent::Value(self)].serialize(bytes);
    }

    #[inline]
    fn __shape(&self) -> Shape<'_> {
        Shape::Text(self)
    }
}

impl SerializableString for [StringComponent<'_>] {
    #[inline]
    fn serialized_size(&self) -> usize {
        let sizes = self.iter().map(|component| match component {
            StringComponent::Value(text) => text.len(),
            StringComponent::Ref(_) => STRING_REF_ENCODED_SIZE,
        });
        sizes.sum::<usize>() + 1
    }

    #[inline]
    fn serialize(&self, bytes: &mut [u8]) {
        let mut position = 0;
        let mut put = |part: &[u8]| {
            bytes[position..][..part.len()].copy_from_slice(part);
            position += part.len();
        };
        for component in self {
            match component {
                StringComponent::Value(text) => put(text.as_bytes()),
                StringComponent::Ref(id) => {
                    put(&[STRING_REF_TAG]);
                    put(&id.stored().as_u64().to_le_bytes());
                }
            }
        }
        put(&[TERMINATOR]);
    }

    #[inline]
    fn __shape(&self) -> Shape<'_> {
        Shape::Components
    }
}

impl<const N: usize> SerializableString for [StringComponent<'_>; N] {
    #[inline]
    fn serialized_size(&self) -> usize {
        self.as_slice().serialized_size()
    }

    #[inline]
    fn serialize(&self, bytes: &mut [u8]) {
        self.as_slice().serialize(bytes);
    }

    #[inline]
    fn __shape(&self) -> Shape<'_> {
        Shape::Components
    }
}
