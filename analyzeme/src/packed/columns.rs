//! Stores a column of numbers as byte planes: all lowest bytes, then all second bytes, and so on.
//! Small numbers then produce long runs of zeros, and each plane is entropy-coded separately.

use measureme::format::field;

pub(super) type Column = Vec<u64>;

/// Returns `value - base` in zigzag encoding, which keeps small differences of either sign small.
#[inline(always)]
pub(super) fn difference(value: u64, base: u64) -> u64 {
    let delta = value.wrapping_sub(base) as i64;
    (delta << 1 ^ delta >> 63) as u64
}

#[inline(always)]
pub(super) fn apply_difference(difference: u64, base: u64) -> u64 {
    base.wrapping_add(difference >> 1 ^ (difference & 1).wrapping_neg())
}

/// Writes a `u32` count, a byte for the number of planes, and then the planes.
pub(super) fn write(column: &[u64], bytes: &mut Vec<u8>) {
    let planes =
        (u64::BITS - column.iter().fold(0, |bits, value| bits | value).leading_zeros()).div_ceil(8);
    bytes.extend((column.len() as u32).to_le_bytes());
    bytes.push(planes as u8);
    for plane in 0..planes {
        bytes.extend(column.iter().map(|value| (value >> (8 * plane)) as u8));
    }
}

pub(super) fn read(bytes: &[u8], max_len: usize, column: &mut Column) -> Option<()> {
    let (header, planes) = bytes.split_at_checked(5)?;
    let (len, plane_count) =
        (u32::from_le_bytes(field(header, 0)) as usize, usize::from(header[4]));
    if len > max_len || plane_count > 8 || planes.len() != len * plane_count {
        return None;
    }
    column.clear();
    column.resize(len, 0);
    for (plane, shift) in planes.chunks(len.max(1)).zip((0..).step_by(8)) {
        column.iter_mut().zip(plane).for_each(|(value, &byte)| *value |= u64::from(byte) << shift);
    }
    Some(())
}
