//! Encodes protobuf messages.
//!
//! `prost` does the same, but its derive macro and a second version of `syn` take a third as long
//! to build as all of upstream's `analyzeme`.

const VARINT: u32 = 0;
const LENGTH_DELIMITED: u32 = 2;

/// A value that can be a field of a message.
pub(super) trait Field {
    /// Appends the value as the field `number`.
    fn encode(&self, number: u32, output: &mut Vec<u8>);

    /// Returns true if protobuf omits this value from a field that is not optional.
    fn is_default(&self) -> bool {
        false
    }
}

#[inline]
fn varint(mut value: u64, output: &mut Vec<u8>) {
    while value >= 0x80 {
        output.push(value as u8 | 0x80);
        value >>= 7;
    }
    output.push(value as u8);
}

/// Appends the field `number`, with the bytes that `contents` appends.
#[inline]
pub(super) fn length_delimited(
    number: u32,
    output: &mut Vec<u8>,
    contents: impl FnOnce(&mut Vec<u8>),
) {
    varint((number << 3 | LENGTH_DELIMITED).into(), output);
    // Nearly every length fits in one byte.
    let len_offset = output.len();
    output.push(0);
    contents(output);
    match output.len() - len_offset - 1 {
        len @ ..0x80 => output[len_offset] = len as u8,
        len => {
            let mut prefix = Vec::new();
            varint(len as u64, &mut prefix);
            output.splice(len_offset..=len_offset, prefix);
        }
    }
}

macro_rules! integer_fields {
    ($($integer:ty),*) => {$(
        impl Field for $integer {
            #[inline]
            fn encode(&self, number: u32, output: &mut Vec<u8>) {
                varint((number << 3 | VARINT).into(), output);
                varint(*self as u64, output);
            }

            fn is_default(&self) -> bool {
                *self == 0
            }
        }
    )*};
}

integer_fields!(u32, u64, i32, i64);

impl Field for Box<[u8]> {
    fn encode(&self, number: u32, output: &mut Vec<u8>) {
        length_delimited(number, output, |output| output.extend_from_slice(self));
    }
}

impl Field for String {
    fn encode(&self, number: u32, output: &mut Vec<u8>) {
        length_delimited(number, output, |output| output.extend_from_slice(self.as_bytes()));
    }

    fn is_default(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Field> Field for Option<T> {
    #[inline]
    fn encode(&self, number: u32, output: &mut Vec<u8>) {
        self.iter().for_each(|value| value.encode(number, output));
    }
}

impl<T: Field> Field for Vec<T> {
    fn encode(&self, number: u32, output: &mut Vec<u8>) {
        self.iter().for_each(|value| value.encode(number, output));
    }
}

/// Defines structs that encode as messages. Each field is written `number => name: Type`.
macro_rules! messages {
    ($($(#[$meta:meta])* struct $name:ident { $($number:literal => $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Default)]
        pub(super) struct $name {
            $(pub $field: $type,)*
        }

        impl super::wire::Field for $name {
            fn encode(&self, number: u32, output: &mut Vec<u8>) {
                super::wire::length_delimited(number, output, |_output| {
                    $(if !self.$field.is_default() {
                        self.$field.encode($number, _output);
                    })*
                });
            }
        }
    )*};
}

pub(super) use messages;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lengths_and_negative_numbers_use_several_bytes() {
        let mut bytes = Vec::new();
        "x".repeat(300).encode(29, &mut bytes);
        assert_eq!(bytes, [&[0xEA, 1, 0xAC, 2][..], &[b'x'; 300]].concat());

        bytes.clear();
        (-1_i32).encode(1, &mut bytes);
        assert_eq!(bytes, [&[8][..], &[0xFF; 9], &[1]].concat());
    }
}
